//! The indexed picture of a cluster.
//!
//! All of it is held in persistent maps, so a clone shares everything and costs next to nothing. The webhook's
//! readers keep a version while watches make the next, and laying files or fresh reads over it copies nothing.

mod addresses;
mod builtin;
pub mod indexes;
pub mod pods;
mod queries;
mod revisions;
mod shape;
pub mod store;

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use jiff::Timestamp;

use self::addresses::Addresses;
use self::indexes::key;
use self::pods::Pods;
use self::revisions::Revisions;
use self::store::{Shelf, Store};
use crate::model::workload::Workload;
use crate::model::{Kind, Object, ObjectRef};

/// The default is a cluster of which nothing is known.
#[derive(Clone)]
pub struct Cluster {
    /// By kind. Workloads in their own right share the first; copies that controllers make are only in `pods` and `revisions`.
    stores: [Store; Kind::ALL.len()],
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

impl Default for Cluster {
    fn default() -> Self {
        Self {
            stores: std::array::from_fn(|_| Store::default()),
            pods: Pods::default(),
            revisions: Revisions::default(),
            addresses: Addresses::default(),
            with_custom_resources: OrdSet::default(),
            version: None,
            as_of: Timestamp::default(),
            aws_read_at: None,
            read: OrdMap::default(),
        }
    }
}

macro_rules! shelves {
    ($($kind:ident $(as $name:literal)? $(($module:ident::$projection:ident) $(in $store:ident)?)?: $($column:tt),*;)*) => {
        // Most kinds are reached only through a view.
        #[allow(dead_code)]
        impl Cluster {$($($(
            pub fn $store(&self) -> Shelf<'_, crate::model::$module::$projection> {
                let store = self.store(Kind::$kind);
                Shelf { store, projection: |object| if let Object::$kind(object) = object { Some(object) } else { None } }
            }
        )?)?)*}
    };
}
crate::model::table::with_kinds!(shelves);

const fn store_of(kind: Kind) -> usize {
    (if kind.is_workload() { Kind::Deployment } else { kind }) as usize
}

impl Cluster {
    fn store(&self, kind: Kind) -> &Store {
        &self.stores[store_of(kind)]
    }

    pub fn workloads(&self) -> Shelf<'_, Workload> {
        Shelf { store: self.store(Kind::Deployment), projection: Object::as_workload }
    }

    /// Adds an object, in place of any with the same identity.
    pub fn insert(&mut self, object: Object) {
        match object {
            Object::Node(node) => {
                self.addresses.insert_node(&node);
                self.pods.insert_node(node);
            }
            Object::ControllerRevision(revision) => {
                self.revisions.insert(Kind::ControllerRevision, &revision.metadata, &revision.data.spec.template);
            }
            Object::Workload(workload) => self.insert_workload(workload),
            other => self.stores[store_of(other.kind())].insert(other),
        }
    }

    pub fn remove(&mut self, id: &ObjectRef) {
        match id.kind {
            Kind::Node => {
                self.pods.host(&id.name).into_iter().for_each(|(node, _)| self.addresses.remove_node(node));
                self.pods.remove_node(&id.name);
            }
            Kind::Pod => {
                self.pods.remove_pod(&id.namespace, &id.name);
                self.addresses.remove_pod(&id.namespace, &id.name);
            }
            Kind::ReplicaSet | Kind::ControllerRevision => self.revisions.remove(id),
            _ => {}
        }
        self.stores[store_of(id.kind)].remove(&id.namespace, &key(id.kind, &id.name));
    }

    /// An object that is kept whole in a store.
    pub fn stored(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Object> {
        self.store(kind).get(namespace, &key(kind, name))
    }

    /// The objects of a kind that are kept whole in a store, in one namespace or (if empty) in all.
    pub fn stored_in<'a>(&'a self, kind: Kind, namespace: &str) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.store(kind).within(namespace).filter(move |object| object.kind() == kind)
    }

    /// The identity of everything of a kind, however it is kept.
    pub fn ids(&self, kind: Kind) -> Vec<ObjectRef> {
        let others = match kind {
            Kind::Node => self.pods.nodes().map(|node| ObjectRef::of(kind, &node.metadata)).collect(),
            Kind::Pod => self.pods.ids().collect(),
            _ => self.revisions.ids(kind),
        };
        self.stored_in(kind, "").map(Object::id).chain(others).collect()
    }

    /// Every object that is kept whole, in one namespace or (if empty) in the whole cluster.
    pub fn objects<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = Object> + 'a {
        let nodes = self.pods.nodes().filter(|_| namespace.is_empty()).cloned().map(Object::Node);
        nodes.chain(self.stores.iter().flat_map(|store| store.within(namespace)).cloned())
    }
}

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
            self.stores[store_of(workload.kind)]
                .remove(workload.namespace(), &key(workload.kind, &workload.metadata.name));
        } else {
            self.stores[store_of(workload.kind)].insert(Object::Workload(workload));
        }
    }
}
