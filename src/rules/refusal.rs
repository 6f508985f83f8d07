//! What the rules about pods that the API server will refuse have in common.

use crate::analysis::pods::{Pods, is_final};
use crate::model::{Basis, Finding, Kind};
use crate::rules::Context;

/// Whether the subject is a Pod that was let in long ago. Later quotas and policies do not touch it.
pub fn is_past(pods: &Pods) -> bool {
    is_final(pods.workload) && (!pods.workload.status.conditions.is_empty() || pods.workload.status.phase == "Running")
}

/// Why the workload creates no pod just now.
pub fn idleness(pods: &Pods) -> Option<String> {
    (pods.workload.replicas() == 0).then(|| "it wants no pods now, so nothing is refused yet".to_owned())
}

/// Marks a finding as one that stops all pods, unless none is wanted or a policy engine may fill in what they lack.
pub fn unless_mutated(finding: Finding, pods: &Pods, context: &Context) -> Finding {
    let mutator = || match context.foreign_mutator(pods.workload) {
        Some(hook) => Some(format!("the mutating webhook {hook} sees these pods, and may supply what they lack")),
        None => context
            .cluster
            .why_unknown(Kind::MutatingWebhookConfiguration)
            .filter(|_| context.cluster.has_tried(Kind::MutatingWebhookConfiguration)),
    };
    finding
        .stops_pods()
        .rests_on([Basis::all(Kind::MutatingWebhookConfiguration, "")])
        .doubted(idleness(pods).or_else(mutator))
}
