//! The part of the configuration that changes what rules find.

use std::collections::BTreeSet;

use crate::model::Aspect;
use crate::model::repair::Patch;
use crate::model::text::glob_matches;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Taint keys for which a pinned pod may be given a toleration.
    pub tolerable_taints: Vec<String>,
    /// Patterns for the names of mutating webhooks and policies, each with what of a pod it can cure.
    pub mutators: Vec<(String, Vec<Aspect>)>,
    pub disabled_patches: BTreeSet<Patch>,
}

/// The first match counts. One that injects a sidecar only when a label or annotation asks changes nothing by itself.
const KNOWN_MUTATORS: &[(&str, &[Aspect])] = &[
    ("*foregate.dev", &[]),
    ("pod-identity-webhook", &[]),
    ("iam-for-pods.amazonaws.com", &[]),
    ("vpc-resource-mutating-webhook", &[]),
    ("*.vpc.k8s.aws", &[]),
    ("*-amazon-eks-fargate-*", &[]),
    ("aws-load-balancer-webhook", &[]),
    ("eks-load-balancing-webhook", &[]),
    ("*.elbv2.k8s.aws", &[]),
    ("amazon-cloudwatch-observability-*", &[]),
    ("*sidecar-injector.istio.io", &[Aspect::Ports]),
    ("istio-sidecar-injector*", &[Aspect::Ports]),
    ("linkerd-proxy-injector*", &[]),
    ("tap-injector.linkerd.io", &[]),
    ("vault.hashicorp.com", &[]),
    ("*vault-agent-injector*", &[]),
    ("*opentelemetry-operator*", &[]),
    ("*.opentelemetry.io", &[]),
    ("*vpa.k8s.io", &[Aspect::Size]),
    ("datadog.webhook.autoscaling", &[Aspect::Size]),
    ("datadog.webhook.*", &[]),
    ("*.datadoghq.com", &[]),
];

impl Settings {
    pub fn allows(&self, patch: Patch) -> bool {
        !self.disabled_patches.contains(&patch)
    }

    /// What a mutator that goes by one of these names can cure, or `None` if it is not known.
    pub fn reach_of(&self, names: [&str; 2]) -> Option<&[Aspect]> {
        let configured = self.mutators.iter().map(|(pattern, aspects)| (pattern.as_str(), aspects.as_slice()));
        let mut all = configured.chain(KNOWN_MUTATORS.iter().copied());
        all.find(|(pattern, _)| names.iter().any(|name| glob_matches(pattern, name))).map(|(_, aspects)| aspects)
    }
}
