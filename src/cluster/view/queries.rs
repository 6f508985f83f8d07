//! Questions that span objects or kinds, answered from the indexes and in a stable order.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Lookup, Set, View};
use crate::cluster::ailing::Instance;
use crate::cluster::dry_runs::PodDryRun;
use crate::cluster::indexes::{Token, key};
use crate::cluster::pods::{Group, Shape, Usage};
use crate::cluster::record::Scope;
use crate::model::autoscaler::AutoscalerStatus;
use crate::model::eksctl::FargateProfile;
use crate::model::gateway_route::GatewayRoute;
use crate::model::ingress::Ingress;
use crate::model::node::Node;
use crate::model::platform::ForeignPlatform;
use crate::model::selector::Selector;
use crate::model::service::Service;
use crate::model::storage::{PersistentVolume, PersistentVolumeClaim, StorageClass};
use crate::model::workload::Workload;
use crate::model::{Kind, KindSet, Labels, Meta};
use crate::model::{Object, ObjectRef};

const SERVING: KindSet = KindSet::of(&Kind::SERVING);
const WORKLOADS: KindSet = KindSet::of(&Kind::WORKLOADS);

impl<'a> View<'a> {
    pub fn workload(self, kind: Kind, namespace: &str, name: &str) -> Lookup<'a, Workload> {
        self.lookup(kind, namespace, name, self.cluster.workloads().get(namespace, &key(kind, name)))
    }

    /// An object of any kind that is kept whole.
    pub fn object(self, id: &ObjectRef) -> Lookup<'a, Object> {
        self.lookup(id.kind, &id.namespace, &id.name, self.cluster.stored(id.kind, &id.namespace, &id.name))
    }

    /// The objects of any kind that is kept whole, in one namespace or (if empty) in all.
    pub fn objects_in(self, kind: Kind, namespace: &str) -> Set<'a, impl Iterator<Item = &'a Object> + use<'a>> {
        self.set(kind, Scope::Namespace(namespace), || self.cluster.stored_in(kind, namespace))
    }

    /// The metadata of the objects of any kind whose names sort nearest to `name`.
    pub fn metadata_around(
        self,
        kind: Kind,
        namespace: &str,
        name: &str,
        each_side: usize,
    ) -> Set<'a, impl Iterator<Item = &'a Meta> + use<'a>> {
        self.set(kind, Scope::Namespace(namespace), || {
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
        self.set(WORKLOADS, Scope::Namespace(namespace), || self.cluster.workloads().in_namespace(namespace))
    }

    /// The workloads under a token that only those of one namespace have.
    pub fn workloads_under(
        self,
        namespace: &str,
        token: Token,
    ) -> Set<'a, impl Iterator<Item = &'a Workload> + use<'a>> {
        self.set(WORKLOADS, Scope::Namespace(namespace), || self.cluster.workloads().indexed(token))
    }

    /// The workloads of a kind whose names sort nearest to `name`, and their neighbours of other kinds.
    pub fn workloads_around(
        self,
        kind: Kind,
        namespace: &str,
        name: &str,
        each_side: usize,
    ) -> Set<'a, impl Iterator<Item = &'a Workload> + use<'a>> {
        self.set(kind, Scope::Namespace(namespace), || {
            self.cluster.workloads().around(namespace, &key(kind, name), each_side)
        })
    }

    /// The workloads whose pod template has every label of a Service's selector.
    pub fn workloads_matching(self, namespace: &str, selector: &Labels) -> Set<'a, std::vec::IntoIter<&'a Workload>> {
        let Set { items, budget, is_complete } = self.any_workloads_matching(namespace, selector);
        let mut items = items.map(Vec::from_iter);
        items.iter_mut().for_each(|found| found.sort_unstable_by_key(|each| (&each.metadata.name, each.kind.name())));
        Set { items: items.map(Vec::into_iter), budget, is_complete }
    }

    /// The same in no fixed order, for a caller that may need only one.
    pub fn any_workloads_matching<'s>(
        self,
        namespace: &'s str,
        selector: &'s Labels,
    ) -> Set<'a, impl Iterator<Item = &'a Workload> + use<'a, 's>> {
        let odd = self.cluster.knowledge.set_aside();
        let gaps =
            odd.filter(|odd| odd.id.namespace == namespace && odd.pod_labels.includes(selector)).map(|odd| odd.id.kind);
        self.set_with(self.read(WORKLOADS, Scope::Namespace(namespace), gaps.collect()), || {
            let mut rarest: Option<&[Object]> = None;
            for token in Token::labels(namespace, selector) {
                let bucket = self.cluster.indexed(Kind::Deployment, token);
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
        self.set(WORKLOADS, Scope::Namespace(namespace), || {
            let (all, labels) = (self.cluster.workloads(), &selector.match_labels);
            let rarest = Token::labels(namespace, labels).min_by_key(|token| all.count_under(*token));
            let rarest = rarest.or_else(|| Token::of_required_key(namespace, selector));
            let mut found: Vec<&Workload> =
                match (rarest, selector.match_expressions.iter().any(|each| each.operator == "In")) {
                    (Some(token), _) => all.indexed(token).collect(),
                    (None, true) => Token::of_selector(namespace, selector)
                        .into_iter()
                        .flat_map(|token| all.indexed(token))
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

    /// The workloads of any namespace under a token.
    pub fn workloads_indexed(self, token: Token) -> Set<'a, impl Iterator<Item = &'a Workload> + use<'a>> {
        self.set(WORKLOADS, Scope::Anywhere, || self.cluster.workloads().indexed(token))
    }

    /// The long-lived workloads that run an image, given by the last part of its repository.
    pub fn workloads_running(self, image: &'a str) -> Set<'a, impl Iterator<Item = &'a Workload> + use<'a>> {
        let found = || self.cluster.workloads_running(image).filter(|each| each.serves());
        self.set(KindSet::of(&[Kind::Deployment, Kind::DaemonSet]), Scope::Anywhere, found)
    }

    /// The namespaces that have a long-lived workload of this name, and then all that have any workload.
    pub fn namespaces_with_workloads<'n>(self, name: &'n str) -> Set<'a, impl Iterator<Item = &'a str> + use<'a, 'n>> {
        let all = self.cluster.workloads();
        self.set(SERVING, Scope::Anywhere, || all.namesakes(name).map(Workload::namespace).chain(all.namespaces()))
    }

    /// There are few enough to read them all again.
    pub fn daemon_sets(self) -> Set<'a, impl Iterator<Item = &'a Workload>> {
        self.set(Kind::DaemonSet, Scope::Namespace(""), || self.cluster.daemon_sets())
    }

    /// Whether the workload's template is one that it has had before.
    pub fn retains(self, workload: &Workload) -> bool {
        let kind = match workload.kind {
            Kind::Deployment | Kind::Rollout => Kind::ReplicaSet,
            Kind::StatefulSet | Kind::DaemonSet => Kind::ControllerRevision,
            _ => return false,
        };
        let is_its = |name: &str| name.strip_prefix(&workload.metadata.name).is_some_and(|rest| rest.starts_with('-'));
        let odd = self.cluster.knowledge.set_aside().map(|odd| &odd.id);
        let gaps = odd.filter(|id| id.namespace == workload.namespace() && is_its(&id.name)).map(|id| id.kind);
        self.read(kind.into(), Scope::Anywhere, gaps.collect()).is_some() && self.cluster.revisions.retains(workload)
    }

    pub fn services_selecting(self, namespace: &str, labels: &Labels) -> Set<'a, std::vec::IntoIter<&'a Service>> {
        self.set(Kind::Service, Scope::Namespace(namespace), || {
            let selects = |each: &&Service| {
                each.metadata.namespace == namespace && each.selects_pods() && labels.includes(&each.spec.selector)
            };
            let found = Token::labels(namespace, labels).flat_map(|token| self.cluster.services().indexed(token));
            let mut found: Vec<&Service> = found.take_while(|_| self.spend(8)).filter(selects).collect();
            found.sort_by_key(|each| &each.metadata.name);
            found.into_iter()
        })
    }

    pub fn ingresses_routing_to(self, service: &Service) -> Set<'a, std::vec::IntoIter<&'a Ingress>> {
        let (namespace, name) = (&service.metadata.namespace, &service.metadata.name);
        self.set(Kind::Ingress, Scope::Namespace(namespace), || {
            let routes = |each: &&Ingress| {
                each.metadata.namespace == *namespace && each.paths().any(|path| path.service.name == *name)
            };
            let found = self.cluster.ingresses().indexed(Token::of_reference(Kind::Service, namespace, name));
            let mut found: Vec<&Ingress> =
                found.take_while(|each| self.spend(each.spec.rules.len())).filter(routes).collect();
            found.sort_by_key(|each| &each.metadata.name);
            found.into_iter()
        })
    }

    /// The Gateway API's routes under a token. They only ever add to a finding, so nothing counts as read but those that
    /// the caller goes on to use: a cluster without these kinds, or a snapshot from before them, loses nothing.
    pub fn gateway_routes_under(self, token: Token) -> Vec<(Kind, &'a GatewayRoute)> {
        let stores = Kind::GATEWAY_ROUTES.into_iter().flat_map(|kind| self.cluster.indexed(kind, token));
        let all = self.set(KindSet::NONE, Scope::Anywhere, || stores);
        let mut found: Vec<_> = all.filter_map(|object| Some((object.kind(), object.as_gateway_route()?))).collect();
        found.sort_by_key(|(kind, route)| (&route.metadata.namespace, &route.metadata.name, *kind));
        found
    }

    /// `None` if the namespace is unknown.
    pub fn namespace_matches(self, namespace: &str, selector: &Selector) -> Option<bool> {
        let is_known = selector.is_empty() || !matches!(self.namespaces().named(namespace), Lookup::Unknown);
        is_known.then(|| self.cluster.namespace_matches(namespace, selector))
    }

    /// Whether a namespace holds custom resources for which an operator may make objects.
    pub fn has_operator(self, namespace: &str) -> bool {
        self.cluster.operated.contains(namespace)
    }

    pub fn derives_from_custom_resource(self, namespace: &str, name: &str) -> bool {
        self.cluster.operated.derives(namespace, name)
    }

    /// `plural` is the name of its kind in RBAC.
    pub fn has_custom_resource(self, namespace: &str, plural: &str) -> bool {
        self.cluster.operated.has_resource(namespace, plural)
    }

    pub fn is_platforms(self, workload: &Workload) -> bool {
        if workload.namespace() != "kube-system" {
            self.counts_as_read(Kind::ClusterRoleBinding, Scope::Anywhere);
        }
        self.cluster.is_platforms(workload)
    }

    pub fn nodes(self) -> Set<'a, impl Iterator<Item = &'a Node>> {
        self.set(Kind::Node, Scope::Anywhere, || self.cluster.pods.nodes().map(Arc::as_ref))
    }

    pub fn node(self, name: &str) -> Lookup<'a, Node> {
        self.lookup(Kind::Node, "", name, self.cluster.pods.host(name).map(|(node, _)| node.as_ref()))
    }

    pub fn node_on(self, instance: &str) -> Option<&'a Node> {
        self.set(Kind::Node, Scope::Anywhere, || self.cluster.addresses.node_on(instance).into_iter()).next()
    }

    pub fn has_fargate_nodes(self) -> bool {
        self.set(Kind::Node, Scope::Anywhere, || self.cluster.addresses.any_fargate_node().into_iter()).next().is_some()
    }

    pub fn has_nodes_of(self, platform: ForeignPlatform) -> bool {
        self.counts_as_read(Kind::Node, Scope::Anywhere);
        self.cluster.foreign_nodes.has(platform)
    }

    pub fn is_eks(self) -> bool {
        self.counts_as_read(Kind::Node, Scope::Anywhere);
        self.cluster.is_eks()
    }

    pub fn minor_version(self) -> Option<u32> {
        if self.cluster.version.is_none() {
            self.counts_as_read(Kind::ClusterConfig, Scope::Anywhere);
        }
        self.cluster.minor_version()
    }

    pub fn possible_versions(self) -> RangeInclusive<u32> {
        if self.minor_version().is_none() {
            self.counts_as_read(Kind::Node, Scope::Anywhere);
        }
        self.cluster.possible_versions()
    }

    pub fn pods_of(self, workload: &'a Workload) -> Set<'a, impl Iterator<Item = &'a Group>> {
        self.set(Kind::Pod, Scope::Anywhere, || self.cluster.pods.groups_of(workload))
    }

    /// A workload's pods that are not well, or a CronJob's Jobs, newest first.
    pub fn ailing(self, kind: Kind, namespace: &str, name: &str) -> Set<'a, std::vec::IntoIter<&'a Instance>> {
        let read = if kind == Kind::CronJob { Kind::Job } else { Kind::Pod };
        self.set(read, Scope::Namespace(namespace), || self.cluster.ailing.of(kind, namespace, name).into_iter())
    }

    /// Whether a pod is known to have an earlier template than its Deployment.
    pub fn is_outdated(self, pod: &Instance, workload: &Workload) -> bool {
        self.counts_as_read(Kind::ReplicaSet, Scope::Namespace(workload.namespace()));
        self.cluster.revisions.is_outdated(&pod.owner, workload)
    }

    pub fn pods_in(self, namespace: &str) -> Set<'a, impl Iterator<Item = &'a Group> + use<'a>> {
        self.set(Kind::Pod, Scope::Anywhere, || self.cluster.pods.groups_in(namespace))
    }

    /// Some pods of a namespace, among which are all that have these labels.
    pub fn pods_labelled(self, namespace: &str, labels: &Labels) -> Set<'a, std::vec::IntoIter<&'a Group>> {
        self.set(Kind::Pod, Scope::Anywhere, || self.cluster.pods.groups_labelled(namespace, labels).into_iter())
    }

    pub fn pods_on(self, node: &str) -> Set<'a, impl Iterator<Item = &'a Shape> + use<'a>> {
        let host = self.cluster.pods.host(node);
        self.set(Kind::Pod, Scope::Anywhere, || host.into_iter().flat_map(|(_, host)| &host.pods).map(Arc::as_ref))
    }

    pub fn usage_in(self, namespace: &str) -> Set<'a, std::slice::Iter<'a, Usage>> {
        self.set(Kind::Pod, Scope::Anywhere, || self.cluster.pods.usage_in(namespace).iter())
    }

    pub fn addresses_of(self, pods: &Shape) -> Set<'a, impl Iterator<Item = Ipv4Addr> + use<'a>> {
        self.set(Kind::Pod, Scope::Anywhere, || self.cluster.addresses.of_pods(&pods.namespace, &pods.labels))
    }

    pub fn fargate_profiles(self) -> Set<'a, impl Iterator<Item = &'a FargateProfile>> {
        self.set(Kind::ClusterConfig, Scope::Anywhere, || self.cluster.fargate_profiles())
    }

    pub fn autoscaler_statuses(self) -> Set<'a, impl Iterator<Item = &'a AutoscalerStatus>> {
        self.set(Kind::ConfigMap, Scope::Anywhere, || self.cluster.autoscaler_statuses())
    }

    /// The class that a claim has or will be given.
    pub fn storage_class_name(self, claim: &'a PersistentVolumeClaim) -> &'a str {
        self.counts_as_read(Kind::StorageClass, Scope::Namespace(""));
        self.cluster.storage_class_name(claim)
    }

    pub fn storage_class_of(self, claim: &PersistentVolumeClaim) -> Option<&'a StorageClass> {
        self.set(Kind::StorageClass, Scope::Namespace(""), || self.cluster.storage_class_of(claim).into_iter()).next()
    }

    /// The existing volumes that an unbound claim could be bound to, in no fixed order.
    pub fn volumes_for<'c>(
        self,
        claim: &'c PersistentVolumeClaim,
    ) -> Set<'a, impl Iterator<Item = &'a PersistentVolume> + use<'a, 'c>> {
        self.counts_as_read(Kind::StorageClass, Scope::Namespace(""));
        self.set(Kind::PersistentVolume, Scope::Namespace(""), || self.cluster.volumes_for(claim))
    }
}
