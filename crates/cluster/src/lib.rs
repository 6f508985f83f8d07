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
pub mod references;
mod removed_nodes;
pub mod repository;
mod revisions;
pub mod scheduler;
mod store;
pub mod unhealthy;
pub mod unread;
pub mod view;
pub mod work_limit;

use std::sync::Arc;

use foregate_model::kinds::custom_resource::CustomResource;
use foregate_model::kinds::kind::KindSource;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::reply::{ProxyRequest, Reply};
use foregate_model::{Kind, KindSet, KindTable, Meta, Object, ObjectRef};
use imbl::OrdMap;
use jiff::Timestamp;

use self::addresses::Addresses;
use self::clock::Clock;
use self::dry_runs::PodDryRun;
use self::foreign_nodes::ForeignNodes;
use self::indexes::{key, workload_key};
use self::knowledge::{Knowledge, SetAside};
use self::operator_resources::CustomResourceIndex;
pub use self::operator_resources::Sought;
use self::pods::PodIndex;
use self::removed_nodes::RemovedNodes;
use self::repository::Repository;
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
    /// Those of the kinds that have only a row. Their groups of pods are among the workloads.
    declared_stores: OrdMap<Kind, Store>,
    /// The kinds of which some object has made others.
    makers: KindSet,
    /// The kinds that can be read into it.
    pub kinds: KindTable,
    /// The nodes, and the pods on them.
    pub pods: PodIndex,
    pub unhealthy: UnhealthyPods,
    pub revisions: Revisions,
    pub addresses: Addresses,
    operator_resources: CustomResourceIndex,
    pub(crate) removed_nodes: RemovedNodes,
    foreign_nodes: ForeignNodes,
    /// By workload. Only the private copy of one review or one check has any.
    pub dry_runs: OrdMap<ObjectRef, PodDryRun>,
    /// What the programs have answered. Set only for `--probe`.
    pub replies: Option<OrdMap<ProxyRequest, Reply>>,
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
    /// Set while a root is checked.
    pub repository: Option<Arc<Repository>>,
    /// Makes every hint come back empty, so that the rules' tests can show that hints change no verdict.
    pub hides_hints: bool,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            stores: std::array::from_fn(|_| Store::default()),
            declared_stores: OrdMap::new(),
            makers: KindSet::NONE,
            kinds: KindTable::default(),
            pods: PodIndex::default(),
            unhealthy: UnhealthyPods::default(),
            revisions: Revisions::default(),
            addresses: Addresses::default(),
            operator_resources: CustomResourceIndex::default(),
            removed_nodes: RemovedNodes::default(),
            foreign_nodes: ForeignNodes::default(),
            dry_runs: OrdMap::new(),
            replies: None,
            version: None,
            as_of: Timestamp::default(),
            recorded: None,
            aws_read_at: None,
            knowledge: Knowledge::default(),
            unread: None,
            repository: None,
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
    if kind.is_workload() { Kind::Deployment.position() } else { kind.position() }
}

impl Cluster {
    /// A cluster of which nothing is known yet.
    pub fn of_kinds(kinds: &KindTable) -> Self {
        Self { kinds: kinds.clone(), ..Self::default() }
    }

    fn store(&self, kind: Kind) -> &Store {
        let declared = if kind.is_declared() { self.declared_stores.get(&kind) } else { None };
        declared.unwrap_or(&self.stores[store_of(kind)])
    }

    fn store_mut(&mut self, kind: Kind) -> &mut Store {
        if kind.is_declared() {
            self.declared_stores.entry(kind).or_default()
        } else {
            &mut self.stores[store_of(kind)]
        }
    }

    fn all_stores(&self) -> impl Iterator<Item = &Store> {
        self.stores.iter().chain(self.declared_stores.values())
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
        self.operator_resources.insert(object.kind(), object.meta(), &self.kinds);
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
                let template = &revision.data.spec.template;
                self.revisions.insert(Kind::ControllerRevision, &revision.metadata, template, revision.revision);
            }
            Object::Workload(workload) => self.insert_workload(workload),
            Object::Other(_) => {}
            other => self.insert_with_its_pods(other),
        }
    }

    fn insert_with_its_pods(&mut self, object: Object) {
        let kind = object.kind();
        if !object.meta().makes().is_empty() {
            self.makers.insert(kind);
        }
        self.remove_pod_groups(kind, &object.meta().namespace, &object.meta().name);
        for group in object.pod_groups() {
            self.store_mut(Kind::Deployment).insert(group);
        }
        self.store_mut(kind).insert(object);
    }

    fn remove_pod_groups(&mut self, kind: Kind, namespace: &str, name: &str) {
        if kind.row().is_none() {
            return;
        }
        let count = self.stored(kind, namespace, name).map_or(0, |object| object.meta().pod_groups().len());
        for position in 0..count {
            self.store_mut(Kind::Deployment).remove(namespace, &workload_key(kind, name, position));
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

    /// Notes a custom resource of a file, whose operator may make objects for it.
    pub fn add_custom_resource(&mut self, resource: &CustomResource) {
        self.operator_resources.add(resource, &self.kinds);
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
        self.remove_pod_groups(id.kind, &id.namespace, &id.name);
        self.store_mut(id.kind).remove(&id.namespace, &key(id.kind, &id.name));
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
        let is_whole = |object: &&Object| object.as_workload().is_none_or(|workload| workload.source.is_none());
        nodes.chain(self.all_stores().flat_map(|store| store.within(namespace)).filter(is_whole).cloned())
    }

    fn insert_workload(&mut self, workload: Arc<Workload>) {
        match workload.kind {
            Kind::Pod => {
                self.pods.insert_pod(&workload);
                self.addresses.insert_pod(&workload);
                self.unhealthy.insert(&workload);
            }
            Kind::Job => self.unhealthy.insert(&workload),
            Kind::ReplicaSet => {
                self.revisions.insert(workload.kind, &workload.metadata, &workload.spec.template, workload.revision())
            }
            _ => {}
        }
        if workload.is_derived() {
            // It may have been an orphan until now.
            self.store_mut(workload.kind).remove(workload.namespace(), &key(workload.kind, &workload.metadata.name));
        } else {
            self.store_mut(Kind::Deployment).insert(Object::Workload(workload));
        }
    }
}
