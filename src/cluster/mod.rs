//! The indexed picture of a cluster.
//!
//! All of it is held in persistent maps, so a clone shares everything and costs next to nothing. The webhook's
//! readers keep a version while watches make the next, and laying files or fresh reads over it copies nothing.

mod addresses;
mod builtin;
mod indexes;
pub mod pods;
mod queries;
mod revisions;
mod shape;
pub mod store;

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use jiff::Timestamp;

use self::addresses::Addresses;
use self::pods::Pods;
use self::revisions::Revisions;
use self::store::Store;
use crate::model::workload::Workload;
use crate::model::{Kind, Object, ObjectRef};

macro_rules! cluster {
    ($($kind:ident($projection:ty) in $store:ident,)*) => {
        /// The default is a cluster of which nothing is known.
        #[derive(Clone, Default)]
        pub struct Cluster {
            $(pub $store: Store<$projection>,)*
            /// Workloads in their own right. Copies that controllers make are only in `pods` and `revisions`.
            pub workloads: Store<Workload>,
            /// The nodes, and the pods on them.
            pub pods: Pods,
            pub revisions: Revisions,
            pub addresses: Addresses,
            /// Namespaces that hold objects of unknown kinds, behind which there may be an operator.
            pub with_custom_resources: OrdSet<String>,
            /// The API server's version, such as `v1.34.3-eks-113cf36`.
            pub version: Option<Arc<str>>,
            /// When this picture was true. Rules have no clock.
            pub as_of: Timestamp,
            /// When the facts from AWS were read; `None` if they came from a file, or not at all.
            pub aws_read_at: Option<Timestamp>,
            /// Kinds that were read in full, and why some others were not.
            read: OrdMap<Kind, Result<(), Arc<str>>>,
        }

        impl Cluster {
            /// Adds an object, in place of any with the same identity.
            pub fn insert(&mut self, object: Object) {
                match object {
                    $(Object::$kind(object) => self.$store.insert(object),)*
                    Object::Node(node) => {
                        self.addresses.insert_node(&node);
                        self.pods.insert_node(node);
                    }
                    Object::ControllerRevision(revision) => {
                        self.revisions.insert(Kind::ControllerRevision, &revision.metadata, &revision.data.spec.template);
                    }
                    Object::Workload(workload) => self.insert_workload(workload),
                }
            }

            pub fn remove(&mut self, id: &ObjectRef) {
                match id.kind {
                    $(Kind::$kind => self.$store.remove(&id.namespace, &id.name),)*
                    Kind::Node => {
                        self.pods.host(&id.name).into_iter().for_each(|(node, _)| self.addresses.remove_node(node));
                        self.pods.remove_node(&id.name);
                    }
                    _ => self.remove_workload(id),
                }
            }

            /// The identity of everything stored of a kind, in one namespace or (if empty) in all.
            pub fn ids(&self, kind: Kind, namespace: &str) -> Vec<ObjectRef> {
                match kind {
                    $(Kind::$kind => self.$store.within(namespace).map(|each| ObjectRef::of(kind, &each.metadata)).collect(),)*
                    Kind::Node => self.pods.nodes().map(|node| ObjectRef::of(kind, &node.metadata)).collect(),
                    _ => self.workload_ids(kind, namespace),
                }
            }

            /// Whether exactly this object is stored. Those that are not kept whole never are.
            pub fn holds(&self, object: &Object) -> bool {
                let (namespace, name) = (&object.meta().namespace, &object.meta().name);
                match object {
                    $(Object::$kind(object) => self.$store.get(namespace, name) == Some(object),)*
                    Object::Workload(workload) => self.workload(workload.kind, namespace, name) == Some(workload),
                    _ => false,
                }
            }

            /// Every object that is kept whole, in one namespace or (if empty) in the whole cluster.
            pub fn objects<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = Object> + 'a {
                let nodes = self.pods.nodes().filter(|_| namespace.is_empty()).cloned().map(Object::Node);
                let all: Vec<Box<dyn Iterator<Item = Object> + 'a>> = vec![
                    Box::new(nodes),
                    Box::new(self.workloads.within(namespace).cloned().map(Object::Workload)),
                    $(Box::new(self.$store.within(namespace).cloned().map(Object::$kind)),)*
                ];
                all.into_iter().flatten()
            }
        }
    };
}
crate::model::object::with_plain_kinds!(cluster);

impl Cluster {
    /// Whether a kind was read in full, so that what is not here does not exist.
    pub fn knows(&self, kind: Kind) -> bool {
        matches!(self.read.get(&kind), Some(Ok(())))
    }

    /// Why a kind is not known, if it is not.
    pub fn why_unknown(&self, kind: Kind) -> Option<String> {
        match self.read.get(&kind) {
            Some(Ok(())) => None,
            Some(Err(why)) if kind == Kind::ClusterConfig => Some(format!("Fargate profiles are unknown: {why}")),
            Some(Err(why)) => Some(format!("{} could not be read: {why}", kind.plural())),
            None if kind == Kind::ClusterConfig => {
                Some("Fargate profiles and node groups are unknown without an eksctl file or --eks-cluster".to_owned())
            }
            None if kind == Kind::AwsNetwork => Some("the AWS account is not read without --eks-cluster".to_owned()),
            None => Some("no cluster was given".to_owned()),
        }
    }

    /// Whether reading a kind was tried, with or without success.
    pub fn has_tried(&self, kind: Kind) -> bool {
        self.read.contains_key(&kind)
    }

    pub fn mark_known(&mut self, kind: Kind) {
        self.read.insert(kind, Ok(()));
    }

    pub fn mark_unreadable(&mut self, kind: Kind, why: &str) {
        self.read.insert(kind, Err(why.into()));
    }

    fn insert_workload(&mut self, workload: Arc<Workload>) {
        match workload.kind {
            Kind::Pod => {
                self.pods.insert_pod(&workload);
                self.addresses.insert_pod(&workload);
            }
            Kind::ReplicaSet => self.revisions.insert(workload.kind, &workload.metadata, &workload.spec.template),
            _ => {}
        }
        if workload.is_derived() {
            // It may have been an orphan until now.
            self.workloads.remove(workload.namespace(), &store::workload_key(workload.kind, &workload.metadata.name));
        } else {
            self.workloads.insert(workload);
        }
    }

    fn remove_workload(&mut self, id: &ObjectRef) {
        match id.kind {
            Kind::Pod => {
                self.pods.remove_pod(&id.namespace, &id.name);
                self.addresses.remove_pod(&id.namespace, &id.name);
            }
            Kind::ReplicaSet | Kind::ControllerRevision => self.revisions.remove(id),
            _ => {}
        }
        self.workloads.remove(&id.namespace, &store::workload_key(id.kind, &id.name));
    }

    fn workload_ids(&self, kind: Kind, namespace: &str) -> Vec<ObjectRef> {
        let whole = self.workloads.within(namespace).filter(|each| each.kind == kind).map(|each| each.id());
        let others = match kind {
            Kind::Pod => self.pods.ids().collect(),
            _ => self.revisions.ids(kind, namespace),
        };
        whole.chain(others.into_iter().filter(|id| namespace.is_empty() || id.namespace == namespace)).collect()
    }
}
