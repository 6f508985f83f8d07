//! What a rule may consult, and where it reports.

use std::collections::BTreeSet;

use crate::cluster::Cluster;
use crate::model::repair::Patch;
use crate::model::text::glob_matches;
use crate::model::workload::Workload;
use crate::model::{Finding, Kind};

/// The part of the configuration that changes what rules find.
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

pub struct Context<'a> {
    pub cluster: &'a Cluster,
    /// The cluster without the files that are being checked. At admission it is `cluster`.
    pub before: &'a Cluster,
    pub settings: &'a Settings,
    /// Set for the mutating webhook, which has no use for findings without a patch.
    pub only_patches: bool,
    pub findings: Vec<Finding>,
    /// Why the rule could not do all of its work.
    pub skipped: Vec<String>,
}

impl<'a> Context<'a> {
    pub fn new(cluster: &'a Cluster, before: &'a Cluster, settings: &'a Settings) -> Self {
        Self { cluster, before, settings, only_patches: false, findings: Vec::new(), skipped: Vec::new() }
    }

    pub fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Whether a kind was read in full. If not, the report will say that this rule was skipped, and why.
    /// Ask before concluding anything from an object's absence.
    pub fn knows(&mut self, kind: Kind) -> bool {
        let why = self.cluster.why_unknown(kind);
        let known = why.is_none();
        self.skipped.extend(why);
        known
    }

    /// A mutating webhook that sees a workload's pods, and is not known to leave them as they are.
    pub fn foreign_mutator(&self, workload: &'a Workload) -> Option<&'a str> {
        let is_harmless =
            |name: &str| self.settings.harmless_webhooks.iter().any(|pattern| glob_matches(pattern, name));
        let mut hooks = self.cluster.webhooks_mutating(workload).filter(|_| !is_final(workload));
        hooks
            .find(|(configuration, hook)| !is_harmless(configuration) && !is_harmless(&hook.name))
            .map(|(_, hook)| hook.name.as_str())
    }

    pub fn knows_all(&mut self, kinds: &[Kind]) -> bool {
        kinds.iter().all(|kind| self.knows(*kind))
    }
}

/// The API server stamps a Pod only after every mutation, so no webhook will change a stamped one.
pub fn is_final(workload: &Workload) -> bool {
    workload.kind == Kind::Pod && workload.metadata.creation_timestamp.is_some()
}
