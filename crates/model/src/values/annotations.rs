//! What is kept of annotations. People put credentials in them, so a value is kept only if a rule reads it.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::Labels;
use crate::kinds::container::mentions::announces_port;
use crate::kinds::traefik;
use crate::kinds::workload::REVISION_ANNOTATIONS;

/// The annotations that some rule may read. One that is read only for being there has an empty value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Labels")]
pub struct Annotations(Labels);

/// A key is kept if it contains one of these. They are loose so that misspelt keys can be reported.
const KEPT: &[&str] = &[
    "foregate.dev/",
    "helm.sh/",
    "argocd.argoproj.io/",
    "fluxcd.io/prune",
    "fluxcd.io/force",
    "fluxcd.io/ssa",
    "keda.sh/",
    crate::kinds::karpenter::DO_NOT_DISRUPT,
    "ingress",
    "alb.",
    "nginx",
    "load-balancer",
    "service.beta.",
    "amazonaws.com/",
    "is-default-class",
    "scheduler.alpha.kubernetes.io/",
    "cluster-autoscaler.kubernetes.io/",
    "container.apparmor.security.beta.kubernetes.io/",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/",
    "cert-manager.io/",
    "kubernetes.io/tls-acme",
    "istio.io/",
    "linkerd.io/",
    "inject",
    "dapr.io/enabled",
    "reflection-auto-enabled",
    "/replicate-to",
    "kubed.appscode.com/sync",
];

/// Nearly every value below these is checked. A snapshot keeps less of them.
const READ_PREFIXES: [&str; 3] =
    ["alb.ingress.kubernetes.io/", "service.beta.kubernetes.io/", "container.apparmor.security.beta.kubernetes.io/"];
const READ_KEYS: [&str; 29] = [
    "foregate.dev/ignore",
    "foregate.dev/ignore-reason",
    "foregate.dev/ignore-until",
    "foregate.dev/patched",
    "helm.sh/resource-policy",
    "helm.sh/hook",
    "helm.sh/hook-weight",
    "helm.sh/hook-delete-policy",
    "argocd.argoproj.io/hook",
    "argocd.argoproj.io/hook-delete-policy",
    "argocd.argoproj.io/sync-wave",
    "cert-manager.io/issuer",
    "cert-manager.io/cluster-issuer",
    "cert-manager.io/issuer-kind",
    "eks.amazonaws.com/role-arn",
    "argocd.argoproj.io/sync-options",
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
    "argocd.argoproj.io/tracking-id",
    "kubernetes.io/ingress.class",
    "eks.amazonaws.com/compute-type",
    "cluster-autoscaler.kubernetes.io/last-updated",
    "volume.beta.kubernetes.io/storage-class",
    "networking.istio.io/exportTo",
    traefik::ENTRY_POINTS_ANNOTATION,
    traefik::MIDDLEWARES_ANNOTATION,
    traefik::PATH_MATCHER_ANNOTATION,
    traefik::SCHEME_ANNOTATION,
    traefik::SYNTAX_ANNOTATION,
];
const READ_OF_NGINX: [&str; 13] = [
    "backend-protocol",
    "canary",
    "client-body-buffer-size",
    "enable-cors",
    "force-ssl-redirect",
    "proxy-body-size",
    "proxy-buffer-size",
    "proxy-connect-timeout",
    "proxy-read-timeout",
    "proxy-send-timeout",
    "ssl-passthrough",
    "ssl-redirect",
    "use-regex",
];

impl From<Labels> for Annotations {
    fn from(mut all: Labels) -> Self {
        all.retain(|key, value| {
            if value.parse::<u16>().is_ok() && announces_port(key) || REVISION_ANNOTATIONS.contains(&key) {
                return true;
            } else if !KEPT.iter().any(|part| key.contains(part)) {
                return false;
            }
            match key.strip_prefix("nginx.ingress.kubernetes.io/") {
                Some("rewrite-target") => *value = captures_of(value),
                Some(name) if READ_OF_NGINX.contains(&name) => {}
                _ if READ_KEYS.contains(&key) || READ_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) => {}
                _ if matches!(value.as_str(), "true" | "false" | "disabled") => {}
                _ => value.clear(),
            }
            true
        });
        Self(all)
    }
}

/// Of a rewrite's target, only the groups that it uses and whether it is a bare `/`.
fn captures_of(target: &str) -> String {
    let digits = target.split('$').skip(1).filter_map(|rest| rest.chars().next().filter(char::is_ascii_digit));
    let captures: String = digits.flat_map(|digit| ['$', digit]).collect();
    if target == "/" { target.to_owned() } else { format!("…{captures}") }
}

/// Whether a value can be quoted from a file: a rule reads it, and it is no place for a credential.
pub(crate) fn is_quotable(key: &str) -> bool {
    const FREE_TEXT: [&str; 9] =
        ["actions.", "conditions.", "transforms.", "auth-", "jwt-", "-path", "token", "secret", "password"];
    let annotation: Labels = [(key, "kept".to_owned())].into_iter().collect();
    Annotations::from(annotation).value(key) == Some("kept") && !FREE_TEXT.iter().any(|part| key.contains(part))
}

impl Annotations {
    /// The value of the key that is `prefix` followed by `name`.
    pub fn below(&self, prefix: &str, name: &str) -> Option<&str> {
        let mut all = self.0.iter();
        all.find(|(key, _)| key.len() == prefix.len() + name.len() && key.ends_with(name) && key.starts_with(prefix))
            .map(|(_, value)| value.as_str())
    }

    pub fn edit(&mut self, mut edit: impl FnMut(&str, &mut String)) {
        self.0.retain(|key, value| {
            edit(key, value);
            true
        });
    }

    pub fn insert(&mut self, key: &str, value: &str) {
        self.0.insert(key, value.to_owned());
    }
}

impl Deref for Annotations {
    type Target = Labels;

    fn deref(&self) -> &Labels {
        &self.0
    }
}
