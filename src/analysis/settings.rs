//! The part of the configuration that changes what rules find.

use std::collections::BTreeSet;

use crate::model::repair::Patch;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Taint keys for which a pinned pod may be given a toleration.
    pub tolerable_taints: Vec<String>,
    /// Patterns for the names of mutating webhooks, or of their configurations, that never change where a pod may run.
    pub harmless_webhooks: Vec<String>,
    pub disabled_patches: BTreeSet<Patch>,
}

const HARMLESS_WEBHOOKS: &[&str] = &[
    "pod-identity-webhook",
    "iam-for-pods.amazonaws.com",
    "vpc-resource-mutating-webhook",
    "*.vpc.k8s.aws",
    "*-amazon-eks-fargate-*",
    "aws-load-balancer-webhook",
    "*.elbv2.k8s.aws",
    "amazon-cloudwatch-observability-*",
    "*sidecar-injector.istio.io",
    "istio-sidecar-injector*",
    "linkerd-proxy-injector*",
    "tap-injector.linkerd.io",
    "vault.hashicorp.com",
    "*vault-agent-injector*",
    "*opentelemetry-operator*",
    "*.opentelemetry.io",
    "*vpa.k8s.io",
    "datadog.webhook.*",
    "*.datadoghq.com",
    "*foregate.dev",
];

impl Default for Settings {
    fn default() -> Self {
        let harmless_webhooks = HARMLESS_WEBHOOKS.iter().map(|&name| name.to_owned()).collect();
        Self { tolerable_taints: Vec::new(), harmless_webhooks, disabled_patches: BTreeSet::new() }
    }
}

impl Settings {
    pub fn allows(&self, patch: Patch) -> bool {
        !self.disabled_patches.contains(&patch)
    }
}
