//! The indexed picture of a cluster.
//!
//! All of it is held in persistent maps, so a clone shares everything and costs next to nothing. The webhook's
//! readers keep a version while watches make the next, and laying files or fresh reads over it copies nothing.

mod addresses;
mod builtin;
pub mod clock;
mod dependents;
pub mod dry_runs;
mod foreign_nodes;
pub mod indexes;
pub mod knowledge;
mod operator_resources;
mod pod_info;
pub mod pods;
mod queries;
pub mod record;
mod references;
mod removed_nodes;
mod revisions;
pub mod scheduler;
mod store;
pub mod unhealthy;
pub mod unread;
pub mod view;
pub mod work_limit;

use std::sync::Arc;

use foregate_model::kinds::kind::KindSource;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, Meta, Object, ObjectRef};
use imbl::OrdMap;
use jiff::Timestamp;

use self::addresses::Addresses;
use self::clock::Clock;
use self::dry_runs::PodDryRun;
use self::foreign_nodes::ForeignNodes;
use self::indexes::key;
use self::knowledge::{Knowledge, SetAside};
use self::operator_resources::CustomResourceIndex;
use self::pods::PodIndex;
use self::removed_nodes::RemovedNodes;
use self::revisions::Revisions;
use self::store::{Store, TypedStore};
use self::unhealthy::UnhealthyPods;
use self::unread::UnreadInput;
pub use self::view::{Lookup, View};

/// The default is a cluster of which nothing is known.
#[derive(Clone)]
pub struct Cluster {
    /// By kind. Workloads in their own right share the first; copies that controllers make are only in `pods` and `revisions`.
    stores: [Store; Kind::ALL.len()],
    /// The nodes, and the pods on them.
    pub pods: PodIndex,
    pub unhealthy: UnhealthyPods,
    pub revisions: Revisions,
    pub addresses: Addresses,
    pub operator_resources: CustomResourceIndex,
    pub(crate) removed_nodes: RemovedNodes,
    foreign_nodes: ForeignNodes,
    /// By workload. Only the private copy of one review or one check has any.
    pub dry_runs: OrdMap<ObjectRef, PodDryRun>,
    /// The API server's version, such as `v1.34.3-eks-113cf36`.
    pub version: Option<Arc<str>>,
    /// When this picture was true. Rules have no clock.
    pub as_of: Timestamp,
    /// Set for files, whose statuses are older than `as_of`.
    pub recorded: Option<Clock>,
    /// When the facts from AWS were read; `None` if they came from a file, or not at all.
    pub aws_read_at: Option<Timestamp>,
    pub knowledge: Knowledge,
    /// What a check was given but could not read.
    pub unread: Option<Arc<UnreadInput>>,
    /// Makes every hint come back empty, so that the rules' tests can show that hints change no verdict.
    pub hides_hints: bool,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            stores: std::array::from_fn(|_| Store::default()),
            pods: PodIndex::default(),
            unhealthy: UnhealthyPods::default(),
            revisions: Revisions::default(),
            addresses: Addresses::default(),
            operator_resources: CustomResourceIndex::default(),
            removed_nodes: RemovedNodes::default(),
            foreign_nodes: ForeignNodes::default(),
            dry_runs: OrdMap::new(),
            version: None,
            as_of: Timestamp::default(),
            recorded: None,
            aws_read_at: None,
            knowledge: Knowledge::default(),
            unread: None,
            hides_hints: false,
        }
    }
}

macro_rules! typed_stores {
    ($($kind:ident $(as $name:literal)? $(($module:ident::$projection:ident) $(in $store:ident)?)?: $($column:tt),*;)*) => {
        // Most kinds are reached only through a view.
        #[allow(dead_code)]
        impl Cluster {$($($(
            pub fn $store(&self) -> TypedStore<'_, foregate_model::kinds::$module::$projection> {
                let store = self.store(Kind::$kind);
                TypedStore { store, projection: |object| if let Object::$kind(object) = object { Some(object) } else { None } }
            }
        )?)?)*}
    };
}
foregate_model::with_kinds!(typed_stores);

fn store_of(kind: Kind) -> usize {
    (if kind.is_workload() { Kind::Deployment } else { kind }) as usize
}

impl Cluster {
    fn store(&self, kind: Kind) -> &Store {
        &self.stores[store_of(kind)]
    }

    /// For a question of the engine or of a command, whose reads nobody needs to know.
    pub fn with_view<T>(&self, read: impl FnOnce(View) -> T) -> T {
        read(View::new(self, &record::Record::default(), &work_limit::WorkLimit::new(work_limit::WorkLimit::FULL)))
    }

    pub fn workloads(&self) -> TypedStore<'_, Workload> {
        TypedStore { store: self.store(Kind::Deployment), projection: Object::as_workload }
    }

    fn metadata(&self, kind: Kind) -> TypedStore<'_, Meta> {
        TypedStore { store: self.store(kind), projection: |object| Some(object.meta()) }
    }

    /// Adds an object, in place of any with the same identity.
    pub fn insert(&mut self, object: Object) {
        self.operator_resources.insert(object.kind(), object.meta());
        if !self.knowledge.set_aside.is_empty() {
            self.knowledge.set_aside.remove(&object.id());
        }
        match object {
            Object::Node(node) => {
                self.addresses.insert_node(&node);
                self.foreign_nodes.insert(&node);
                self.pods.insert_node(node);
            }
            Object::ControllerRevision(revision) => {
                self.revisions.insert(Kind::ControllerRevision, &revision.metadata, &revision.data.spec.template);
            }
            Object::Workload(workload) => self.insert_workload(workload),
            Object::Other(_) => {}
            other => self.stores[store_of(other.kind())].insert(other),
        }
    }

    /// Adds an object from a file or from AWS. What comes from outside the API server is known only by being there.
    pub fn add(&mut self, object: Object) {
        match &object {
            Object::ClusterConfig(config) => {
                self.knowledge.mark(Kind::ClusterConfig, config.profiles_unread.clone().map_or(Ok(()), Err));
            }
            other if other.kind().origin() == KindSource::Outside => self.knowledge.mark_known(other.kind()),
            _ => {}
        }
        self.insert(object);
    }

    /// Adds what was read from the API server. An object that could not be read is unknown, and spoils no other.
    pub fn put(&mut self, read: Result<Object, SetAside>) {
        match read {
            Ok(object) => self.insert(object),
            Err(unparsed) => {
                self.remove(&unparsed.id);
                self.knowledge.set_aside.insert(unparsed.id.clone(), Arc::new(unparsed));
            }
        }
    }

    /// Removes what a watch has seen go.
    pub fn on_delete(&mut self, id: &ObjectRef) {
        if let Some((node, _)) = self.pods.node_info(&id.name)
            && id.kind == Kind::Node
        {
            self.removed_nodes.insert(node, self.as_of);
        }
        self.remove(id);
    }

    pub fn remove(&mut self, id: &ObjectRef) {
        self.operator_resources.remove(id.kind, &id.namespace, &id.name);
        self.knowledge.set_aside.remove(id);
        self.unhealthy.remove(id.kind, &id.namespace, &id.name);
        match id.kind {
            Kind::Node => {
                if let Some((node, _)) = self.pods.node_info(&id.name) {
                    self.addresses.remove_node(node);
                }
                self.pods.remove_node(&id.name);
                self.foreign_nodes.remove(&id.name);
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

    pub fn indexed(&self, kind: Kind, index_key: indexes::IndexKey) -> &[Object] {
        self.store(kind).bucket(index_key)
    }

    /// The identity of everything of a kind, however it is kept.
    pub fn ids(&self, kind: Kind) -> Vec<ObjectRef> {
        let others = match kind {
            Kind::Node => self.pods.nodes().map(|node| ObjectRef::of(kind, &node.metadata)).collect(),
            Kind::Pod => self.pods.ids().collect(),
            _ => self.revisions.ids(kind),
        };
        let unparsed = self.knowledge.set_aside.keys().filter(|id| id.kind == kind).cloned();
        self.stored_in(kind, "").map(Object::id).chain(others).chain(self.unhealthy.ids(kind)).chain(unparsed).collect()
    }

    /// Every object that is kept whole, in one namespace or (if empty) in the whole cluster.
    pub fn objects<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = Object> + 'a {
        let nodes = self.pods.nodes().filter(|_| namespace.is_empty()).cloned().map(Object::Node);
        nodes.chain(self.stores.iter().flat_map(|store| store.within(namespace)).cloned())
    }

    fn insert_workload(&mut self, workload: Arc<Workload>) {
        match workload.kind {
            Kind::Pod => {
                self.pods.insert_pod(&workload);
                self.addresses.insert_pod(&workload);
                self.unhealthy.insert(&workload);
            }
            Kind::Job => self.unhealthy.insert(&workload),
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
