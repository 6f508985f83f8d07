//! What objects can be looked up by, besides their name.

use std::borrow::Cow;

use super::references::{references_of, secrets_made_by};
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

    /// For the objects that refer to this one.
    pub fn of_reference(kind: Kind, namespace: &str, name: &str) -> Self {
        Self(hash_of((kind, namespace, name)))
    }

    /// For the objects from which a controller makes this Secret.
    pub fn of_secret_maker(namespace: &str, name: &str) -> Self {
        Self::new("secret", namespace, name)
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
    let mut tokens = tokens_of_kind(object);
    tokens.extend(references_of(object).iter().map(|each| Token::of_reference(each.kind, each.namespace, each.name)));
    tokens.extend(secrets_made_by(object).iter().map(|name| Token::of_secret_maker(&object.meta().namespace, name)));
    tokens
}

fn tokens_of_kind(object: &Object) -> Vec<Token> {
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
        Object::Application(_) | Object::Gateway(_) | Object::ListenerSet(_) => by_name(meta),
        Object::Service(_) | Object::ServiceAccount(_) | Object::Secret(_) | Object::PersistentVolumeClaim(_) => {
            by_name(meta)
        }
        Object::RoleBinding(binding) | Object::ClusterRoleBinding(binding) => {
            binding.subjects.iter().map(|each| Token::new("subject", &each.namespace, &each.name)).collect()
        }
        Object::PersistentVolume(volume) => volume_tokens(volume),
        Object::ConfigMap(map) => {
            map.autoscaler.iter().map(|_| Token::new("autoscaler", "", "")).chain(by_name(meta)).collect()
        }
        Object::Event(event) => {
            vec![Token::new(&event.involved_object.kind, &meta.namespace, &event.involved_object.name)]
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
    if volume.spec.claim_ref.is_some() {
        return Vec::new();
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

fn ingress_tokens(ingress: &Ingress) -> Vec<Token> {
    let mut tokens: Vec<Token> = ingress.paths().map(|route| Token::new("route", route.host, route.path)).collect();
    if let Some(group) = ingress.metadata.annotation(GROUP_ANNOTATION) {
        tokens.push(Token::new("group", "", group));
    }
    tokens
}

fn route_tokens(route: &GatewayRoute) -> Vec<Token> {
    /// Matches past this many are not found by those that they shadow.
    const MATCHES: usize = 256;
    let paths = || route.spec.rules.iter().flat_map(|rule| rule.matches()).map(|each| each.path());
    let matches = route.spec.parent_refs.iter().flat_map(|parent| {
        route.hostnames().flat_map(move |host| paths().map(move |path| Token::of_match(&parent.name, host, path)))
    });
    matches.take(MATCHES).collect()
}

fn workload_tokens(workload: &Workload) -> Vec<Token> {
    let namespace = workload.namespace();
    let mut tokens: Vec<Token> = Token::labels(namespace, workload.pod_labels()).collect();
    tokens.extend(Token::keys(namespace, workload.pod_labels()));
    tokens.extend(workload.pod().containers.iter().map(|each| Token::new("image", "", image_name(&each.image))));
    if workload.kind == Kind::DaemonSet {
        tokens.push(Token::new("kind", "", workload.kind.name()));
    }
    if workload.serves() {
        tokens.extend(by_name(&workload.metadata));
    }
    tokens
}
