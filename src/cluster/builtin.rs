//! What Kubernetes makes by itself, and a cluster file therefore need not list.

use std::sync::Arc;

use super::Cluster;
use crate::model::kind::Origin;
use crate::model::policy::{Namespace, PriorityClass};
use crate::model::{Kind, Labels, Meta, Object};

impl Cluster {
    /// A cluster to be filled from files that describe all of it.
    pub fn described_in_full() -> Self {
        let mut cluster = Self::default();
        Kind::ALL.iter().filter(|kind| kind.origin() != Origin::Outside).for_each(|kind| cluster.mark_known(*kind));
        let named = |name: &str| Meta { name: name.to_owned(), ..Meta::default() };
        for name in ["default", "kube-system", "kube-public", "kube-node-lease"] {
            let labels = Labels::from_iter([("kubernetes.io/metadata.name", name.to_owned())]);
            cluster.insert(Object::Namespace(Arc::new(Namespace { metadata: Meta { labels, ..named(name) } })));
        }
        for (name, value) in [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)] {
            let class = PriorityClass { metadata: named(name), value, ..PriorityClass::default() };
            cluster.insert(Object::PriorityClass(Arc::new(class)));
        }
        cluster
    }
}
