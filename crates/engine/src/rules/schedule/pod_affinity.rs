use foregate_cluster::scheduler::reason::ReasonKind;
use foregate_model::kinds::workload::Workload;

use super::blocked::blocked_by;
use crate::analysis::placement::describe::selected_by;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/pod-affinity",
    summary: "No node that suits a pod is near the pods that it must be near",
    documentation: "\
Required pod affinity needs one pod that meets every term, in the same topology domain. A term looks only in the pod's own \
namespace unless it says otherwise. The first pod of a set that selects itself may go anywhere.

Deploy the other pods, correct the selector or its namespaces, or make the affinity preferred.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(blocked) = blocked_by(&[ReasonKind::PodAffinity], pods) else { return };
    let Some(term) = pods.spec.affinity.pod_affinity.required.get(blocked.reason.index) else { return };
    let view = context.view;
    let namespace = pods.workload.namespace();
    // Pods that were applied a moment ago are on their way, and if they are stuck that is their own workload's finding.
    let is_coming = |other: &&Workload| {
        let has_no_node = view.pods_of(other).flat_map(|group| &group.nodes).all(|node| node.is_empty());
        other.serves() && other.replicas() > 0 && other.id() != pods.workload.id() && has_no_node
    };
    let mut others = view.workloads_in(namespace);
    if term
        .label_selector
        .as_ref()
        .is_some_and(|selector| others.any(|other| selector.matches(other.pod_labels()) && is_coming(&other)))
    {
        return;
    }
    let field = pods
        .workload
        .field("spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution")
        .index(blocked.reason.index);
    let because = format!(
        "its pod affinity needs a pod with {} in the same {}, and no node left for it has one",
        selected_by(term),
        term.topology_key
    );
    let is_local = term.namespaces.is_empty() && term.namespace_selector.is_none();
    let finding = blocked
        .finding(field, &because, pods, context)
        .all_evidence(is_local.then(|| format!("the term looks only in namespace {}", pods.workload.namespace())));
    context.report(
        finding.fix(
            "deploy those pods first, correct the selector, or use preferredDuringSchedulingIgnoredDuringExecution",
        ),
    );
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn near(app: &str) -> String {
        let term = format!("{{labelSelector: {{matchLabels: {{app: {app}}}}}, topologyKey: kubernetes.io/hostname}}");
        deployment(
            "web",
            "",
            &format!("affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"),
        )
    }

    #[test]
    fn an_absent_companion_waits_even_with_karpenter() {
        let pool = object("karpenter.sh/v1", "NodePool", "general", "");
        assert_says(
            &caught(RULE.id, &(node("a", "", "") + &pool), &near("cache")),
            &["Waits Warn", "a pod with app=cache"],
        );
        assert_quiet(RULE.id, &(node("a", "", "") + &running("cache", "a", "", "")), &near("cache"));
        assert_quiet(RULE.id, &node("a", "", ""), &near("web"));
        assert_quiet(RULE.id, &(node("a", "", "") + &deployment("cache", "", "")), &near("cache"));
    }
}
