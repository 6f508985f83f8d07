//! What objects can be looked up by, besides their name.

use std::borrow::Cow;

use foregate_model::kinds::gateway_route::GatewayRoute;
use foregate_model::kinds::ingress::{GROUP_ANNOTATION, Ingress};
use foregate_model::kinds::istio::host::in_full;
use foregate_model::kinds::pod_labels::is_added_by_controller;
use foregate_model::kinds::storage::PersistentVolume;
use foregate_model::kinds::traefik;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::selector::Selector;
use foregate_model::{Kind, Labels, Meta, Object, hash_of};

use crate::references::{made_by, references_of};

/// Something that an object can be looked up by. Index keys are hashes, so a lookup must check what it finds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexKey(u64);

impl IndexKey {
    pub fn new(purpose: &str, scope: &str, value: &str) -> Self {
        Self(hash_of((purpose, scope, value)))
    }

    /// Some index keys, one of which every pod that a selector matches is asked for by `of_pod`.
    pub(crate) fn of_selector(namespace: &str, selector: &Selector) -> Vec<Self> {
        let listing = selector.match_expressions.iter().find(|each| each.operator == "In");
        match (Self::labels(namespace, &selector.match_labels).last(), listing) {
            (Some(label), _) => vec![label],
            (_, Some(listing)) => {
                listing.values.iter().map(|value| Self::new(&listing.key, namespace, value)).collect()
            }
            _ => vec![Self::of_required_key(namespace, selector).unwrap_or(Self::new("any labels", namespace, ""))],
        }
    }

    /// For a selector that needs a key to exist, unless nearly every pod has that.
    pub(crate) fn of_required_key(namespace: &str, selector: &Selector) -> Option<Self> {
        let required = selector.match_expressions.iter().filter(|each| each.operator == "Exists");
        required.into_iter().find_map(|each| Self::of_key(namespace, &each.key))
    }

    fn of_key(namespace: &str, key: &str) -> Option<Self> {
        let is_usual = key == "app" || key.starts_with("app.kubernetes.io/") || is_added_by_controller(key);
        if !is_usual { Some(Self::new("label key", namespace, key)) } else { None }
    }

    fn keys<'a>(namespace: &'a str, labels: &'a Labels) -> impl Iterator<Item = Self> + 'a {
        labels.keys().filter_map(move |key| Self::of_key(namespace, key))
    }

    pub fn of_pod<'a>(namespace: &'a str, labels: &'a Labels) -> impl Iterator<Item = Self> + 'a {
        Self::labels(namespace, labels).chain(Self::keys(namespace, labels)).chain([Self::new(
            "any labels",
            namespace,
            "",
        )])
    }

    /// For the free volumes on nodes with a label or, without one, for those that name no plain labels.
    pub(crate) fn of_free_volume(class: &str, label: Option<(&str, &str)>) -> Self {
        Self(hash_of(("free at", class, label)))
    }

    /// For the objects that refer to this one.
    pub fn of_reference(kind: Kind, namespace: &str, name: &str) -> Self {
        Self(hash_of((kind, namespace, name)))
    }

    /// For the objects from which a controller makes this one. The name `*` is for those whose names have a wildcard,
    /// and the empty name for all whose row lists the kind.
    pub fn of_maker(kind: Kind, namespace: &str, name: &str) -> Self {
        Self(hash_of(("made", kind, namespace, name)))
    }

    /// For Istio's objects that are about a host, written in full. All with a wildcard share one key.
    pub fn of_istio_host(host: &str) -> Self {
        Self::new("istio host", "", if host.starts_with('*') { "*" } else { host })
    }

    /// For the Ingresses and the Gateway API's routes that have a host. All that have a wildcard or no host share one key.
    pub fn of_host(host: &str) -> Self {
        Self::new("host", "", if host.starts_with('*') { "" } else { host })
    }

    /// For the workloads that a Gateway of Istio may select.
    pub fn of_istio_proxies() -> Self {
        Self::new("istio proxy", "", "")
    }

    /// For the Middleware that Traefik knows by this name.
    pub fn of_middleware(qualified: &str) -> Self {
        Self::new("middleware", "", qualified)
    }

    /// For the routes that ask a parent of this name for a host and a path.
    pub fn of_match(parent: &str, host: &str, path: &str) -> Self {
        Self(hash_of(("match", parent, host, path)))
    }

    pub fn labels<'a>(namespace: &'a str, labels: &'a Labels) -> impl Iterator<Item = Self> + 'a {
        labels.iter().map(move |(key, value)| Self::new(key, namespace, value))
    }
}

/// What an object is stored under. Workloads of all kinds share a store.
pub fn key(kind: Kind, name: &str) -> Cow<'_, str> {
    if kind.is_workload() { workload_key(kind, name, 0).into() } else { name.into() }
}

pub(crate) fn key_of(object: &Object) -> Cow<'_, str> {
    match object.as_workload().and_then(|workload| workload.source.as_ref()) {
        Some(source) => workload_key(object.kind(), &object.meta().name, source.position).into(),
        None => key(object.kind(), &object.meta().name),
    }
}

/// `position` is that of a custom resource's group of pods.
pub(crate) fn workload_key(kind: Kind, name: &str, position: usize) -> String {
    if kind.is_workload() {
        [kind.name(), "/", name].concat()
    } else {
        format!("{}.{}/{name}/{position}", kind.name(), kind.group())
    }
}

/// The last part of an image's repository: `controller` for `public.ecr.aws/karpenter/controller:1.5.0`.
pub fn image_name(image: &str) -> &str {
    image.rsplit('/').next().and_then(|name| name.split([':', '@']).next()).unwrap_or(image)
}

pub(crate) fn index_keys(object: &Object) -> Vec<IndexKey> {
    let mut index_keys = index_keys_of_kind(object);
    index_keys
        .extend(references_of(object).iter().map(|each| IndexKey::of_reference(each.kind, each.namespace, each.name)));
    let namespace = &object.meta().namespace;
    for (kind, name) in made_by(object) {
        index_keys.push(IndexKey::of_maker(kind, namespace, if name.contains('*') { "*" } else { name }));
    }
    if let Object::Declared(object) = object {
        let listed = object.kind.row().into_iter().flat_map(|row| &row.makes);
        index_keys.extend(listed.map(|made| IndexKey::of_maker(made.kind, namespace, "")));
    }
    index_keys
}

fn index_keys_of_kind(object: &Object) -> Vec<IndexKey> {
    let meta = object.meta();
    match object {
        Object::Workload(workload) => workload_index_keys(workload),
        Object::Ingress(ingress) => ingress_index_keys(ingress),
        Object::HorizontalPodAutoscaler(scaler)
        | Object::ScaledObject(scaler)
        | Object::VerticalPodAutoscaler(scaler) => {
            vec![IndexKey::new("target", &meta.namespace, &scaler.spec.scale_target_ref.name)]
        }
        Object::PodDisruptionBudget(_) | Object::NetworkPolicy(_) => {
            let without_labels = pod_selector(object).into_iter().filter(|each| each.match_labels.is_empty());
            without_labels.flat_map(|each| IndexKey::of_selector(&meta.namespace, each)).collect()
        }
        Object::Application(_) | Object::Gateway(_) | Object::ListenerSet(_) | Object::IstioGateway(_) => by_name(meta),
        Object::Service(_) | Object::ServiceAccount(_) | Object::Secret(_) | Object::PersistentVolumeClaim(_) => {
            by_name(meta)
        }
        Object::RoleBinding(binding) | Object::ClusterRoleBinding(binding) => {
            binding.subjects.iter().map(|each| IndexKey::new("subject", &each.namespace, &each.name)).collect()
        }
        Object::PersistentVolume(volume) => volume_index_keys(volume),
        Object::ConfigMap(map) => {
            map.autoscaler.iter().map(|_| IndexKey::new("autoscaler", "", "")).chain(by_name(meta)).collect()
        }
        Object::VirtualService(routes) => routes.hosts_in_full().map(|host| IndexKey::of_istio_host(&host)).collect(),
        Object::DestinationRule(rule) => vec![IndexKey::of_istio_host(&in_full(&rule.spec.host, &meta.namespace))],
        Object::ServiceEntry(entry) => {
            entry.spec.hosts.iter().map(|host| IndexKey::of_istio_host(&in_full(host, &meta.namespace))).collect()
        }
        Object::Middleware(_) => {
            [vec![IndexKey::of_middleware(&traefik::qualified(&meta.namespace, &meta.name))], by_name(meta)].concat()
        }
        Object::Event(event) => {
            vec![IndexKey::new(&event.involved_object.kind, &meta.namespace, &event.involved_object.name)]
        }
        _ => object.as_gateway_route().map(route_index_keys).unwrap_or_default(),
    }
}

/// Index keys of which only the rarest is indexed, for lookups that present all that the object could have.
pub(crate) fn alternative_index_keys(object: &Object) -> impl Iterator<Item = IndexKey> {
    let labels = match object {
        Object::Service(service) => Some(&service.spec.selector),
        _ => pod_selector(object).map(|selector| &selector.match_labels),
    };
    labels.into_iter().flat_map(|labels| IndexKey::labels(&object.meta().namespace, labels))
}

fn pod_selector(object: &Object) -> Option<&Selector> {
    match object {
        Object::PodDisruptionBudget(budget) => budget.spec.selector.as_ref(),
        Object::NetworkPolicy(policy) => Some(&policy.spec.pod_selector),
        _ => None,
    }
}

/// A free volume is filed under the labels of the nodes that it is on, if they are plain.
fn volume_index_keys(volume: &PersistentVolume) -> Vec<IndexKey> {
    let class = volume.class_name();
    if volume.spec.claim_ref.is_some() {
        return Vec::new();
    }
    let places = volume
        .places()
        .map(|places| places.into_iter().map(|label| IndexKey::of_free_volume(class, Some(label))).collect());
    [vec![IndexKey::new("free", "", class)], places.unwrap_or_else(|| vec![IndexKey::of_free_volume(class, None)])]
        .concat()
}

/// Every namespace has these two, so nobody looks for them in another.
fn by_name(meta: &Meta) -> Vec<IndexKey> {
    let is_everywhere = matches!(meta.name.as_str(), "default" | "kube-root-ca.crt");
    if is_everywhere { Vec::new() } else { vec![IndexKey::new("name", "", &meta.name)] }
}

fn ingress_index_keys(ingress: &Ingress) -> Vec<IndexKey> {
    let mut index_keys: Vec<IndexKey> =
        ingress.paths().map(|route| IndexKey::new("route", route.host, route.path)).collect();
    index_keys.extend(ingress.spec.rules.iter().map(|rule| IndexKey::of_host(&rule.host)));
    if ingress.spec.default_backend.is_some() {
        index_keys.push(IndexKey::of_host(""));
    }
    if let Some(group) = ingress.metadata.annotation(GROUP_ANNOTATION) {
        index_keys.push(IndexKey::new("group", "", group));
    }
    index_keys
}

fn route_index_keys(route: &GatewayRoute) -> Vec<IndexKey> {
    /// Matches past this many are not found by those that they shadow.
    const MATCHES: usize = 256;
    let paths = || route.spec.rules.iter().flat_map(|rule| rule.matches()).map(|each| each.path());
    let matches = route.spec.parent_refs.iter().flat_map(|parent| {
        route.hostnames().flat_map(move |host| paths().map(move |path| IndexKey::of_match(&parent.name, host, path)))
    });
    matches.take(MATCHES).chain(route.hostnames().map(IndexKey::of_host)).collect()
}

fn workload_index_keys(workload: &Workload) -> Vec<IndexKey> {
    let namespace = workload.namespace();
    let mut index_keys: Vec<IndexKey> = IndexKey::labels(namespace, workload.pod_labels()).collect();
    index_keys.extend(IndexKey::keys(namespace, workload.pod_labels()));
    index_keys.extend(workload.pod().containers.iter().map(|each| IndexKey::new("image", "", image_name(&each.image))));
    if workload.kind == Kind::DaemonSet {
        index_keys.push(IndexKey::new("kind", "", workload.kind.name()));
    }
    if workload.pod_labels().has("istio") || workload.pod().containers.iter().any(|each| each.name == "istio-proxy") {
        index_keys.push(IndexKey::of_istio_proxies());
    }
    if workload.serves() {
        index_keys.extend(by_name(&workload.metadata));
    }
    index_keys
}
