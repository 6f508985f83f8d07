//! Questions that span objects or kinds, answered from the indexes and in a stable order.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;
use std::sync::Arc;

use foregate_model::findings::platform::ForeignPlatform;
use foregate_model::kinds::autoscaler::AutoscalerStatus;
use foregate_model::kinds::disruption::PodDisruptionBudget;
use foregate_model::kinds::eksctl::FargateProfile;
use foregate_model::kinds::gateway_route::GatewayRoute;
use foregate_model::kinds::ingress::Ingress;
use foregate_model::kinds::kind::Trait;
use foregate_model::kinds::node::Node;
use foregate_model::kinds::service::Service;
use foregate_model::kinds::storage::{PersistentVolume, PersistentVolumeClaim, StorageClass};
use foregate_model::kinds::workload::Workload;
use foregate_model::values::selector::Selector;
use foregate_model::{Kind, KindSet, Labels, Meta, Object, ObjectRef};

use super::{Lookup, Set, View};
use crate::Sought;
use crate::dry_runs::PodDryRun;
use crate::indexes::{IndexKey, key, workload_key};
use crate::pods::{Group, PodInfo, Usage};
use crate::record::ReadScope;
use crate::scheduler::eviction::Uncounted;
use crate::unhealthy::PodOrJob;

const SERVING: KindSet = KindSet::of(&Kind::SERVING);
const WORKLOADS: KindSet = KindSet::of(&Kind::WORKLOADS);

impl<'a> View<'a> {
    /// Of a custom resource, it gives the first group of pods.
    pub fn workload(self, kind: Kind, namespace: &str, name: &str) -> Lookup<'a, Workload> {
        self.lookup(kind, namespace, name, self.cluster.workloads().get(namespace, &workload_key(kind, name, 0)))
    }

    /// An object of any kind that is kept whole.
    pub fn object(self, id: &ObjectRef) -> Lookup<'a, Object> {
        self.lookup(id.kind, &id.namespace, &id.name, self.cluster.stored(id.kind, &id.namespace, &id.name))
    }

    /// The objects of any kind that is kept whole, in one namespace or (if empty) in all.
    pub fn objects_in(self, kind: Kind, namespace: &str) -> Set<'a, impl Iterator<Item = &'a Object> + use<'a>> {
        self.set(kind, ReadScope::Namespace(namespace), || self.cluster.stored_in(kind, namespace))
    }

    /// The metadata of the objects of any kind whose names sort nearest to `name`.
    pub fn metadata_around(
        self,
        kind: Kind,
        namespace: &str,
        name: &str,
        each_side: usize,
    ) -> Set<'a, impl Iterator<Item = &'a Meta> + use<'a>> {
        self.set(kind, ReadScope::Namespace(namespace), || {
            self.cluster.metadata(kind).around(namespace, &key(kind, name), each_side)
        })
    }

    /// Whether there is an object of a kind. Asking does not count as a read.
    pub fn holds_any(self, kind: Kind) -> bool {
        !self.cluster.store(kind).is_empty()
    }

    pub fn has_dry_runs(self) -> bool {
        !self.cluster.dry_runs.is_empty()
    }

    pub fn dry_run_of(self, workload: &ObjectRef) -> Option<&'a PodDryRun> {
        self.cluster.dry_runs.get(workload)
    }

    pub fn workloads_in(self, namespace: &str) -> Set<'a, impl Iterator<Item = &'a Workload> + use<'a>> {
        self.set(WORKLOADS, ReadScope::Namespace(namespace), || self.cluster.workloads().in_namespace(namespace))
    }

    /// The workloads under an index key that only those of one namespace have.
    pub fn workloads_under(
        self,
        namespace: &str,
        index_key: IndexKey,
    ) -> Set<'a, impl Iterator<Item = &'a Workload> + use<'a>> {
        self.set(WORKLOADS, ReadScope::Namespace(namespace), || self.cluster.workloads().indexed(index_key))
    }

    /// The workloads of a kind whose names sort nearest to `name`, and their neighbours of other kinds.
    pub fn workloads_around(
        self,
        kind: Kind,
        namespace: &str,
        name: &str,
        each_side: usize,
    ) -> Set<'a, impl Iterator<Item = &'a Workload> + use<'a>> {
        self.set(kind, ReadScope::Namespace(namespace), || {
            self.cluster.workloads().around(namespace, &key(kind, name), each_side)
        })
    }

    /// The workloads whose pod template has every label of a Service's selector.
    pub fn workloads_matching(self, namespace: &str, selector: &Labels) -> Set<'a, std::vec::IntoIter<&'a Workload>> {
        let Set { items, work_limit, is_complete } = self.any_workloads_matching(namespace, selector);
        let mut items = items.map(Vec::from_iter);
        for found in items.iter_mut() {
            found.sort_unstable_by_key(|each| (&each.metadata.name, each.kind.name()));
        }
        Set { items: items.map(Vec::into_iter), work_limit, is_complete }
    }

    /// The same in no fixed order, for a caller that may need only one.
    pub fn any_workloads_matching<'s>(
        self,
        namespace: &'s str,
        selector: &'s Labels,
    ) -> Set<'a, impl Iterator<Item = &'a Workload> + use<'a, 's>> {
        let unparsed = self.cluster.knowledge.set_aside();
        let gaps = unparsed
            .filter(|unparsed| unparsed.id.namespace == namespace && unparsed.pod_labels.includes(selector))
            .map(|unparsed| unparsed.id.kind);
        self.set_with(self.read(WORKLOADS, ReadScope::Namespace(namespace), gaps.collect()), || {
            let mut rarest: Option<&[Object]> = None;
            for index_key in IndexKey::labels(namespace, selector) {
                let bucket = self.cluster.indexed(Kind::Deployment, index_key);
                if rarest.insert(rarest.filter(|other| other.len() < bucket.len()).unwrap_or(bucket)).len() < 2 {
                    break;
                }
            }
            (rarest.unwrap_or_default().iter().filter_map(Object::as_workload))
                .take_while(move |_| self.spend(4 + selector.len()))
                .filter(move |each| each.namespace() == namespace && each.pod_labels().includes(selector))
        })
    }

    /// The workloads whose pods a selector may match.
    pub fn workloads_selected(self, namespace: &str, selector: &Selector) -> Set<'a, std::vec::IntoIter<&'a Workload>> {
        self.set(WORKLOADS, ReadScope::Namespace(namespace), || {
            let all = self.cluster.workloads();
            let labels = &selector.match_labels;
            let rarest = IndexKey::labels(namespace, labels).min_by_key(|index_key| all.count_under(*index_key));
            let rarest = rarest.or_else(|| IndexKey::of_required_key(namespace, selector));
            let mut found: Vec<&Workload> =
                match (rarest, selector.match_expressions.iter().any(|each| each.operator == "In")) {
                    (Some(index_key), _) => all.indexed(index_key).collect(),
                    (None, true) => IndexKey::of_selector(namespace, selector)
                        .into_iter()
                        .flat_map(|index_key| all.indexed(index_key))
                        .collect(),
                    (None, false) => all.in_namespace(namespace).collect(),
                };
            found.retain(|each| {
                self.spend(4 + labels.len())
                    && each.namespace() == namespace
                    && selector.matches(&each.labels_of_new_pod())
            });
            found.sort_by_key(|each| (&each.metadata.name, each.kind.name()));
            found.into_iter()
        })
    }

    /// The workloads of any namespace under an index key.
    pub fn workloads_indexed(self, index_key: IndexKey) -> Set<'a, impl Iterator<Item = &'a Workload> + use<'a>> {
        self.set(WORKLOADS, ReadScope::Anywhere, || self.cluster.workloads().indexed(index_key))
    }

    /// The long-lived workloads that run an image, given by the last part of its repository.
    pub fn workloads_running(self, image: &'a str) -> Set<'a, impl Iterator<Item = &'a Workload> + use<'a>> {
        let found = || self.cluster.workloads_running(image).filter(|each| each.serves());
        self.set(KindSet::of(&[Kind::Deployment, Kind::DaemonSet]), ReadScope::Anywhere, found)
    }

    /// The namespaces that have a long-lived workload of this name, and then all that have any workload.
    pub fn namespaces_with_workloads<'n>(self, name: &'n str) -> Set<'a, impl Iterator<Item = &'a str> + use<'a, 'n>> {
        let all = self.cluster.workloads();
        self.set(SERVING, ReadScope::Anywhere, || all.with_name(name).map(Workload::namespace).chain(all.namespaces()))
    }

    /// There are few enough to read them all again.
    pub fn daemon_sets(self) -> Set<'a, impl Iterator<Item = &'a Workload>> {
        self.set(Kind::DaemonSet, ReadScope::Namespace(""), || self.cluster.daemon_sets())
    }

    /// Whether the workload's template is one that it has had before.
    pub fn retains(self, workload: &Workload) -> bool {
        let kind = match workload.kind {
            Kind::Deployment | Kind::Rollout => Kind::ReplicaSet,
            Kind::StatefulSet | Kind::DaemonSet => Kind::ControllerRevision,
            _ => return false,
        };
        let is_its = |name: &str| name.strip_prefix(&workload.metadata.name).is_some_and(|rest| rest.starts_with('-'));
        let unparsed = self.cluster.knowledge.set_aside().map(|unparsed| &unparsed.id);
        let gaps = unparsed.filter(|id| id.namespace == workload.namespace() && is_its(&id.name)).map(|id| id.kind);
        self.read(kind.into(), ReadScope::Anywhere, gaps.collect()).is_some()
            && self.cluster.revisions.retains(workload)
    }

    pub fn services_selecting(self, namespace: &str, labels: &Labels) -> Set<'a, std::vec::IntoIter<&'a Service>> {
        self.set(Kind::Service, ReadScope::Namespace(namespace), || {
            let selects = |each: &&Service| {
                each.metadata.namespace == namespace && each.selects_pods() && labels.includes(&each.spec.selector)
            };
            let found =
                IndexKey::labels(namespace, labels).flat_map(|index_key| self.cluster.services().indexed(index_key));
            let mut found: Vec<&Service> = found.take_while(|_| self.spend(8)).filter(selects).collect();
            found.sort_by_key(|each| &each.metadata.name);
            found.into_iter()
        })
    }

    pub fn ingresses_routing_to(self, service: &Service) -> Set<'a, std::vec::IntoIter<&'a Ingress>> {
        let namespace = &service.metadata.namespace;
        let name = &service.metadata.name;
        self.set(Kind::Ingress, ReadScope::Namespace(namespace), || {
            let routes = |each: &&Ingress| {
                each.metadata.namespace == *namespace && each.paths().any(|path| path.service.name == *name)
            };
            let found = self.cluster.ingresses().indexed(IndexKey::of_reference(Kind::Service, namespace, name));
            let mut found: Vec<&Ingress> =
                found.take_while(|each| self.spend(each.spec.rules.len())).filter(routes).collect();
            found.sort_by_key(|each| &each.metadata.name);
            found.into_iter()
        })
    }

    /// The Gateway API's routes under an index key. They only ever add to a finding, so nothing counts as read but those that
    /// the caller goes on to use: a cluster without these kinds, or a snapshot from before them, loses nothing.
    pub fn gateway_routes_under(self, index_key: IndexKey) -> Vec<(Kind, &'a GatewayRoute)> {
        let stores = Kind::GATEWAY_ROUTES.into_iter().flat_map(|kind| self.cluster.indexed(kind, index_key));
        let all = self.set(KindSet::NONE, ReadScope::Anywhere, || stores);
        let mut found: Vec<_> = all.filter_map(|object| Some((object.kind(), object.as_gateway_route()?))).collect();
        found.sort_by_key(|(kind, route)| (&route.metadata.namespace, &route.metadata.name, *kind));
        found
    }

    /// The same for the routes of Istio, Traefik and OpenShift.
    pub fn custom_routes_under(self, index_key: IndexKey) -> Vec<&'a Object> {
        let stores = Kind::CUSTOM_ROUTES.into_iter().flat_map(|kind| self.cluster.indexed(kind, index_key));
        let mut found: Vec<&Object> = self.set(KindSet::NONE, ReadScope::Anywhere, || stores).collect();
        found.sort_by_key(|route| (&route.meta().namespace, &route.meta().name, route.kind()));
        found
    }

    /// The routes of a kind that may have a host, in one namespace or (if empty) in all.
    pub fn routes_for_host(self, kind: Kind, namespace: &str, host: &str) -> Vec<&'a Object> {
        if kind.has(Trait::CustomRoute) {
            // Only some of their hosts are known.
            return self.objects_in(kind, namespace).collect();
        }
        let indexed = |host: &str| self.cluster.indexed(kind, IndexKey::of_host(host));
        let all = self.set(kind, ReadScope::Namespace(namespace), || indexed(host).iter().chain(indexed("")));
        let mut found: Vec<&Object> =
            all.filter(|route| namespace.is_empty() || route.meta().namespace == namespace).collect();
        found.sort_by_key(|route| (&route.meta().namespace, &route.meta().name));
        found.dedup_by_key(|route| route.id());
        found
    }

    /// `None` if the namespace is unknown.
    pub fn namespace_matches(self, namespace: &str, selector: &Selector) -> Option<bool> {
        let is_known = selector.is_empty() || !matches!(self.namespaces().named(namespace), Lookup::Unknown);
        if is_known { Some(self.cluster.namespace_matches(namespace, selector)) } else { None }
    }

    /// Whether a namespace holds custom resources for which an operator may make objects.
    pub fn has_operator(self, sought: Sought, namespace: &str) -> bool {
        self.cluster.operator_resources.contains(sought, namespace)
    }

    pub fn derives_from_custom_resource(self, sought: Sought, namespace: &str, name: &str) -> bool {
        self.cluster.operator_resources.derives(sought, namespace, name)
    }

    /// `plural` is the name of its kind in RBAC.
    pub fn has_custom_resource(self, sought: Sought, namespace: &str, plural: &str) -> bool {
        self.cluster.operator_resources.has_resource(sought, namespace, plural)
    }

    pub fn is_platforms(self, workload: &Workload) -> bool {
        if workload.namespace() != "kube-system" {
            self.counts_as_read(Kind::ClusterRoleBinding, ReadScope::Anywhere);
        }
        self.cluster.is_platforms(workload)
    }

    pub fn nodes(self) -> Set<'a, impl Iterator<Item = &'a Node>> {
        self.set(Kind::Node, ReadScope::Anywhere, || self.cluster.pods.nodes().map(Arc::as_ref))
    }

    pub fn node(self, name: &str) -> Lookup<'a, Node> {
        self.lookup(Kind::Node, "", name, self.cluster.pods.node_info(name).map(|(node, _)| node.as_ref()))
    }

    pub fn node_on(self, instance: &str) -> Option<&'a Node> {
        self.set(Kind::Node, ReadScope::Anywhere, || self.cluster.addresses.node_on(instance).into_iter()).next()
    }

    pub fn has_fargate_nodes(self) -> bool {
        self.set(Kind::Node, ReadScope::Anywhere, || self.cluster.addresses.any_fargate_node().into_iter())
            .next()
            .is_some()
    }

    pub fn has_nodes_of(self, platform: ForeignPlatform) -> bool {
        self.counts_as_read(Kind::Node, ReadScope::Anywhere);
        self.cluster.foreign_nodes.has(platform)
    }

    pub fn is_eks(self) -> bool {
        self.counts_as_read(Kind::Node, ReadScope::Anywhere);
        self.cluster.is_eks()
    }

    pub fn minor_version(self) -> Option<u32> {
        if self.cluster.version.is_none() {
            self.counts_as_read(Kind::ClusterConfig, ReadScope::Anywhere);
        }
        self.cluster.minor_version()
    }

    pub fn possible_versions(self) -> RangeInclusive<u32> {
        if self.minor_version().is_none() {
            self.counts_as_read(Kind::Node, ReadScope::Anywhere);
        }
        self.cluster.possible_versions()
    }

    pub fn pods_of(self, workload: &'a Workload) -> Set<'a, impl Iterator<Item = &'a Group>> {
        self.set(Kind::Pod, ReadScope::Anywhere, || self.cluster.pods.groups_of(workload))
    }

    /// A workload's pods that are not well, or a CronJob's Jobs, newest first.
    pub fn unhealthy(self, kind: Kind, namespace: &str, name: &str) -> Set<'a, std::vec::IntoIter<&'a PodOrJob>> {
        let read = if kind == Kind::CronJob { Kind::Job } else { Kind::Pod };
        self.set(read, ReadScope::Namespace(namespace), || self.cluster.unhealthy.of(kind, namespace, name).into_iter())
    }

    /// Whether a pod is known to have an earlier template than its Deployment.
    pub fn is_outdated(self, pod: &PodOrJob, workload: &Workload) -> bool {
        self.counts_as_read(Kind::ReplicaSet, ReadScope::Namespace(workload.namespace()));
        self.cluster.revisions.is_outdated(&pod.owner, workload)
    }

    pub fn pods_in(self, namespace: &str) -> Set<'a, impl Iterator<Item = &'a Group> + use<'a>> {
        self.set(Kind::Pod, ReadScope::Anywhere, || self.cluster.pods.groups_in(namespace))
    }

    /// Some pods of a namespace, among which are all that have these labels.
    pub fn pods_labelled(self, namespace: &str, labels: &Labels) -> Set<'a, std::vec::IntoIter<&'a Group>> {
        self.set(Kind::Pod, ReadScope::Anywhere, || self.cluster.pods.groups_labelled(namespace, labels).into_iter())
    }

    /// Why the disruption controller cannot count a budget's pods.
    pub fn uncounted(self, budget: &'a PodDisruptionBudget) -> Option<Uncounted<'a>> {
        self.set(Kind::Pod, ReadScope::Anywhere, || Uncounted::of(budget, self.cluster).into_iter()).next()
    }

    pub fn pods_on(self, node: &str) -> Set<'a, impl Iterator<Item = &'a PodInfo> + use<'a>> {
        let host = self.cluster.pods.node_info(node);
        self.set(Kind::Pod, ReadScope::Anywhere, || host.into_iter().flat_map(|(_, host)| &host.pods).map(Arc::as_ref))
    }

    pub fn usage_in(self, namespace: &str) -> Set<'a, std::slice::Iter<'a, Usage>> {
        self.set(Kind::Pod, ReadScope::Anywhere, || self.cluster.pods.usage_in(namespace).iter())
    }

    pub fn addresses_of(self, pods: &PodInfo) -> Set<'a, impl Iterator<Item = Ipv4Addr> + use<'a>> {
        self.set(Kind::Pod, ReadScope::Anywhere, || self.cluster.addresses.of_pods(&pods.namespace, &pods.labels))
    }

    pub fn fargate_profiles(self) -> Set<'a, impl Iterator<Item = &'a FargateProfile>> {
        self.set(Kind::ClusterConfig, ReadScope::Anywhere, || self.cluster.fargate_profiles())
    }

    pub fn autoscaler_statuses(self) -> Set<'a, impl Iterator<Item = &'a AutoscalerStatus>> {
        self.set(Kind::ConfigMap, ReadScope::Anywhere, || self.cluster.autoscaler_statuses())
    }

    /// The class that a claim has or will be given.
    pub fn storage_class_name(self, claim: &'a PersistentVolumeClaim) -> &'a str {
        self.counts_as_read(Kind::StorageClass, ReadScope::Namespace(""));
        self.cluster.storage_class_name(claim)
    }

    pub fn storage_class_of(self, claim: &PersistentVolumeClaim) -> Option<&'a StorageClass> {
        self.set(Kind::StorageClass, ReadScope::Namespace(""), || self.cluster.storage_class_of(claim).into_iter())
            .next()
    }

    /// The existing volumes that an unbound claim could be bound to, in no fixed order.
    pub fn volumes_for<'c>(
        self,
        claim: &'c PersistentVolumeClaim,
    ) -> Set<'a, impl Iterator<Item = &'a PersistentVolume> + use<'a, 'c>> {
        self.counts_as_read(Kind::StorageClass, ReadScope::Namespace(""));
        self.set(Kind::PersistentVolume, ReadScope::Namespace(""), || self.cluster.volumes_for(claim))
    }
}
