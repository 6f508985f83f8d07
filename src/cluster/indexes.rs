//! What each kind can be looked up by, besides its name.

use std::borrow::Cow;

use super::store::{HasMeta, Stored, Token, image_name, workload_key};
use crate::model::ingress::{GROUP_ANNOTATION, Ingress};
use crate::model::workload::Workload;
use crate::model::*;

macro_rules! has_meta {
    ($($projection:ty),* $(,)?) => {$(
        impl HasMeta for $projection {
            fn meta(&self) -> &Meta {
                &self.metadata
            }
        }
    )*};
}

/// Makes projections storable, each with the tokens that a function gives.
macro_rules! indexed {
    ($($projection:ty $(: $tokens:expr)?,)*) => {$(
        has_meta!($projection);
        impl Stored for $projection {$(
            fn tokens(&self) -> Vec<Token> {
                let tokens: fn(&Self) -> Vec<Token> = $tokens;
                tokens(self)
            }
        )?}
    )*};
}

indexed! {
    policy::Namespace,
    policy::LimitRange,
    policy::ResourceQuota,
    policy::PriorityClass,
    policy::RuntimeClass,
    policy::DeviceClass,
    policy::MutatingWebhookConfiguration,
    storage::StorageClass,
    storage::CsiDriver,
    karpenter::NodePool,
    karpenter::NodeClass,
    eksctl::ClusterConfig,
    aws::AwsNetwork,
    ingress_class::IngressClass,
    ingress_class::ClassParams,
    access::Role,
    Ingress: ingress_tokens,
    access::ServiceAccount: |account| by_name(&account.metadata),
    access::Binding: |binding| binding.subjects.iter().map(|each| Token::new("subject", &each.namespace, &each.name)).collect(),
    secret::Secret: |secret| by_name(&secret.metadata),
    secret::Certificate: |maker| by_secrets(&maker.metadata, maker.secret_names()),
    secret::ExternalSecret: |maker| by_secrets(&maker.metadata, maker.secret_names()),
    secret::SealedSecret: |maker| by_secrets(&maker.metadata, maker.secret_names()),
    secret::SecretProviderClass: |maker| by_secrets(&maker.metadata, maker.secret_names()),
    storage::PersistentVolumeClaim: |claim| by_name(&claim.metadata),
    storage::PersistentVolume: |volume| vec![match &volume.spec.claim_ref {
        Some(claim) => Token::new("claim", &claim.namespace, &claim.name),
        None => Token::new("free", "", &volume.spec.storage_class_name),
    }],
    config_map::ConfigMap: |map| {
        map.autoscaler.iter().map(|_| Token::new("autoscaler", "", "")).chain(by_name(&map.metadata)).collect()
    },
    event::Event: |event| vec![Token::new(&event.involved_object.kind, &event.metadata.namespace, &event.involved_object.name)],
    event::TargetGroupBinding: |binding| vec![Token::new("backend", &binding.metadata.namespace, &binding.spec.service_ref.name)],
    network_policy::NetworkPolicy: |policy| {
        let namespace = &policy.metadata.namespace;
        let label = Token::labels(namespace, &policy.spec.pod_selector.match_labels).next();
        vec![label.unwrap_or_else(|| Token::new("any labels", namespace, ""))]
    },
}

has_meta!(Workload, service::Service);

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
    let routes = ingress.routes().flat_map(|route| {
        [Token::new("backend", &meta.namespace, &route.service.name), Token::new("route", route.host, route.path)]
    });
    let group = meta.annotation(GROUP_ANNOTATION).map(|name| Token::new("group", "", name));
    let class = Token::new("class", "", ingress.class_name().unwrap_or_default());
    let issued =
        ingress.spec.tls.iter().filter(|_| ingress.asks_for_certificates()).map(|tls| tls.secret_name.as_str());
    routes.chain(group).chain([class]).chain(by_secrets(meta, issued)).collect()
}

impl Stored for Workload {
    fn key(&self) -> Cow<'_, str> {
        workload_key(self.kind, &self.metadata.name).into()
    }

    fn tokens(&self) -> Vec<Token> {
        let images = self.pod().containers.iter().map(|each| Token::new("image", "", image_name(&each.image)));
        let kind =
            matches!(self.kind, Kind::DaemonSet | Kind::Rollout).then(|| Token::new("kind", "", self.kind.name()));
        let claims = self.pod().claim_names().map(|name| Token::new("claim", self.namespace(), name));
        let name = self.serves().then(|| by_name(&self.metadata)).into_iter().flatten();
        Token::labels(self.namespace(), self.pod_labels()).chain(images).chain(kind).chain(claims).chain(name).collect()
    }
}

impl Stored for service::Service {
    fn tokens(&self) -> Vec<Token> {
        by_name(&self.metadata)
    }

    fn alternative_tokens(&self) -> Vec<Token> {
        Token::labels(&self.metadata.namespace, &self.spec.selector).collect()
    }
}
