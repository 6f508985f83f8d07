//! What objects can be looked up by, besides their name.

use std::borrow::Cow;

use crate::model::address::Address;
use crate::model::endpoints::SERVICE_LABEL;
use crate::model::gateway::Gateway;
use crate::model::gateway_route::GatewayRoute;
use crate::model::ingress::{GROUP_ANNOTATION, Ingress};
use crate::model::pod_labels::is_added_by_controller;
use crate::model::selector::Selector;
use crate::model::storage::PersistentVolume;
use crate::model::workload::Workload;
use crate::model::{Kind, Labels, Meta, Object, hash_of};

/// Something that an object can be looked up by. Tokens are hashes, so a lookup must check what it finds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Token(u64);

impl Token {
    pub fn new(purpose: &str, scope: &str, value: &str) -> Self {
        Self(hash_of((purpose, scope, value)))
    }

    /// Some tokens, one of which every pod that a selector matches is asked for by `of_pod`.
    pub fn of_selector(namespace: &str, selector: &Selector) -> Vec<Self> {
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
    pub fn of_required_key(namespace: &str, selector: &Selector) -> Option<Self> {
        let required = selector.match_expressions.iter().filter(|each| each.operator == "Exists");
        required.into_iter().find_map(|each| Self::of_key(namespace, &each.key))
    }

    fn of_key(namespace: &str, key: &str) -> Option<Self> {
        let is_usual = key == "app" || key.starts_with("app.kubernetes.io/") || is_added_by_controller(key);
        (!is_usual).then(|| Self::new("label key", namespace, key))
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
    pub fn of_free_volume(class: &str, label: Option<(&str, &str)>) -> Self {
        Self(hash_of(("free at", class, label)))
    }

    /// For what names a Service in its settings.
    pub fn of_address(own_namespace: &str, address: &Address) -> Self {
        Self::new("address", address.namespace_or(own_namespace), &address.service)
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
    if kind.is_workload() { [kind.name(), "/", name].concat().into() } else { name.into() }
}

/// The last part of an image's repository: `controller` for `public.ecr.aws/karpenter/controller:1.5.0`.
pub fn image_name(image: &str) -> &str {
    image.rsplit('/').next().and_then(|name| name.split([':', '@']).next()).unwrap_or(image)
}

pub(super) fn tokens(object: &Object) -> Vec<Token> {
    let meta = object.meta();
    match object {
        Object::Workload(workload) => workload_tokens(workload),
        Object::Ingress(ingress) => ingress_tokens(ingress),
        Object::HorizontalPodAutoscaler(scaler)
        | Object::ScaledObject(scaler)
        | Object::VerticalPodAutoscaler(scaler) => {
            vec![Token::new("target", &meta.namespace, &scaler.spec.scale_target_ref.name)]
        }
        Object::PodDisruptionBudget(_) | Object::NetworkPolicy(_) => {
            let without_labels = pod_selector(object).into_iter().filter(|each| each.match_labels.is_empty());
            without_labels.flat_map(|each| Token::of_selector(&meta.namespace, each)).collect()
        }
        Object::Application(_) => by_name(meta),
        Object::Gateway(gateway) | Object::ListenerSet(gateway) => gateway_tokens(gateway),
        Object::TargetGroupConfiguration(configuration) => {
            let target = configuration.spec.target_reference.as_ref();
            Vec::from_iter(target.map(|target| Token::new("backend", &meta.namespace, &target.name)))
        }
        Object::Service(_) | Object::ServiceAccount(_) | Object::Secret(_) | Object::PersistentVolumeClaim(_) => {
            by_name(meta)
        }
        Object::RoleBinding(binding) | Object::ClusterRoleBinding(binding) => {
            binding.subjects.iter().map(|each| Token::new("subject", &each.namespace, &each.name)).collect()
        }
        Object::Certificate(maker) => by_secrets(meta, maker.secret_names()),
        Object::ExternalSecret(maker) => by_secrets(meta, maker.secret_names()),
        Object::SealedSecret(maker) => by_secrets(meta, maker.secret_names()),
        Object::SecretProviderClass(maker) => by_secrets(meta, maker.secret_names()),
        Object::PersistentVolume(volume) => volume_tokens(volume),
        Object::ConfigMap(map) => map
            .autoscaler
            .iter()
            .map(|_| Token::new("autoscaler", "", ""))
            .chain(by_name(meta))
            .chain(map.addresses.iter().map(|(_, each)| Token::of_address(&meta.namespace, each)))
            .collect(),
        Object::Event(event) => {
            vec![Token::new(&event.involved_object.kind, &meta.namespace, &event.involved_object.name)]
        }
        Object::TargetGroupBinding(binding) => {
            vec![Token::new("backend", &meta.namespace, &binding.spec.service_ref.name)]
        }
        Object::EndpointSlice(_) => {
            Vec::from_iter(meta.labels.value(SERVICE_LABEL).map(|name| Token::new("backend", &meta.namespace, name)))
        }
        _ => object.as_gateway_route().map(route_tokens).unwrap_or_default(),
    }
}

/// Tokens of which only the rarest is indexed, for lookups that present all that the object could have.
pub(super) fn alternative_tokens(object: &Object) -> impl Iterator<Item = Token> {
    let labels = match object {
        Object::Service(service) => Some(&service.spec.selector),
        _ => pod_selector(object).map(|selector| &selector.match_labels),
    };
    labels.into_iter().flat_map(|labels| Token::labels(&object.meta().namespace, labels))
}

fn pod_selector(object: &Object) -> Option<&Selector> {
    match object {
        Object::PodDisruptionBudget(budget) => budget.spec.selector.as_ref(),
        Object::NetworkPolicy(policy) => Some(&policy.spec.pod_selector),
        _ => None,
    }
}

/// A free volume is filed under the labels of the nodes that it is on, if they are plain.
fn volume_tokens(volume: &PersistentVolume) -> Vec<Token> {
    let class = volume.class_name();
    if let Some(claim) = &volume.spec.claim_ref {
        return vec![Token::new("claim", &claim.namespace, &claim.name)];
    }
    let places = volume
        .places()
        .map(|places| places.into_iter().map(|label| Token::of_free_volume(class, Some(label))).collect());
    [vec![Token::new("free", "", class)], places.unwrap_or_else(|| vec![Token::of_free_volume(class, None)])].concat()
}

/// Every namespace has these two, so nobody looks for them in another.
fn by_name(meta: &Meta) -> Vec<Token> {
    let is_everywhere = matches!(meta.name.as_str(), "default" | "kube-root-ca.crt");
    if is_everywhere { Vec::new() } else { vec![Token::new("name", "", &meta.name)] }
}

fn by_secrets<'a>(maker: &Meta, secrets: impl Iterator<Item = &'a str>) -> Vec<Token> {
    secrets.map(|name| Token::new("secret", &maker.namespace, name)).collect()
}

fn ingress_tokens(ingress: &Ingress) -> Vec<Token> {
    let meta = &ingress.metadata;
    let routes = ingress.paths().flat_map(|route| {
        [Token::new("backend", &meta.namespace, &route.service.name), Token::new("route", route.host, route.path)]
    });
    let group = meta.annotation(GROUP_ANNOTATION).map(|name| Token::new("group", "", name));
    let class = Token::new("class", "", ingress.class_name().unwrap_or_default());
    let issued =
        ingress.spec.tls.iter().filter(|_| ingress.asks_for_certificates()).map(|tls| tls.secret_name.as_str());
    routes.chain(group).chain([class]).chain(by_secrets(meta, issued)).collect()
}

fn gateway_tokens(gateway: &Gateway) -> Vec<Token> {
    let meta = &gateway.metadata;
    let parent = gateway
        .spec
        .parent_ref
        .iter()
        .map(|parent| Token::new("parent", parent.namespace_or(&meta.namespace), &parent.name));
    let issued = gateway.certificates().filter(|_| gateway.asks_for_certificates()).map(|secret| secret.name.as_str());
    parent.chain(by_secrets(meta, issued)).chain(by_name(meta)).collect()
}

fn route_tokens(route: &GatewayRoute) -> Vec<Token> {
    /// Matches past this many are not found by those that they shadow.
    const MATCHES: usize = 256;
    let (namespace, parents) = (&route.metadata.namespace, || route.spec.parent_refs.iter());
    let backends =
        route.services().map(|service| Token::new("backend", service.namespace_or(namespace), &service.name));
    let paths = || route.spec.rules.iter().flat_map(|rule| rule.matches()).map(|each| each.path());
    let matches = parents().flat_map(|parent| {
        route.hostnames().flat_map(move |host| paths().map(move |path| Token::of_match(&parent.name, host, path)))
    });
    let parents = parents().map(|parent| Token::new("parent", parent.namespace_or(namespace), &parent.name));
    backends.chain(parents).chain(matches.take(MATCHES)).collect()
}

fn workload_tokens(workload: &Workload) -> Vec<Token> {
    let namespace = workload.namespace();
    let images = workload.pod().containers.iter().map(|each| Token::new("image", "", image_name(&each.image)));
    let kind = (workload.kind == Kind::DaemonSet).then(|| Token::new("kind", "", workload.kind.name()));
    let claims = workload.pod().claim_names().map(|name| Token::new("claim", namespace, name));
    let addresses = workload
        .pod()
        .all_containers()
        .flat_map(|(_, each)| each.addresses())
        .map(|each| Token::of_address(namespace, each));
    let classes = workload.pod().volumes.iter().filter_map(|volume| volume.csi.as_ref());
    let classes =
        classes.map(|csi| Token::new("secret class", namespace, &csi.volume_attributes.secret_provider_class));
    let name = workload.serves().then(|| by_name(&workload.metadata)).into_iter().flatten();
    Token::labels(namespace, workload.pod_labels())
        .chain(Token::keys(namespace, workload.pod_labels()))
        .chain(images)
        .chain(kind)
        .chain(claims)
        .chain(name)
        .chain(addresses)
        .chain(classes)
        .collect()
}
