use foregate_cluster::scheduler::reason::ReasonKind;
use foregate_model::findings::repair::{Edit, Patch, Repair};
use foregate_model::kinds::node::Taint;
use foregate_model::kinds::pod::Toleration;
use foregate_model::values::text::{list, nearest};
use foregate_model::{Effect, Finding};

use super::blocked::blocked_by;
use crate::analysis::placement::describe;
use crate::analysis::placement::toleration_patch::{TolerationPatch, taints_of};
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/taint",
    summary: "Every node that suits a pod has a taint that it does not tolerate",
    documentation: "\
A `NoSchedule` or `NoExecute` taint keeps away every pod that does not tolerate it. Selecting the nodes is not enough.

The rule counts the tolerations that the API server and a RuntimeClass add. It only warns where the namespace has default \
tolerations, or where a mutating webhook that is not listed as harmless sees the pod. Taints that mark a passing state, \
such as `node.kubernetes.io/not-ready`, belong to `schedule/nodes-unavailable`.

Add the toleration that the finding prints, if the pod belongs on those nodes. The webhook adds it to pods that request \
the extended resource for which the nodes are tainted and, for keys listed under `tolerableTaints`, to pods that are \
pinned there.",
    patches: &[Patch::ExtendedResourceToleration, Patch::PinnedToleration],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    // The mutating webhook may be sent any Pod, so those that it cannot help are let go at once.
    if context.only_patches && !TolerationPatch::is_conceivable(pods.pending_pod(), context.settings) {
        return;
    }
    if let Some(patch) = &pods.scheduling_result().patch {
        context.report(patched(patch, pods, context));
    }
    let Some(blocked) = blocked_by(&[ReasonKind::Taint], pods) else { return };
    let taints = taints_of(blocked.rejection);
    let tolerations: Vec<Toleration> = taints.iter().map(Toleration::of).collect();
    let finding = blocked.finding(pods.workload.field("spec.tolerations"), &because(&taints), pods, context);
    let finding = finding
        .note("no toleration for the taint")
        .all_evidence(taints.iter().filter_map(|taint| near_miss(taint, pods)));

    context.report(finding.fix(format!("if the pod belongs on those nodes, {}", cure(&tolerations, pods))));
}

fn patched(patch: &TolerationPatch, pods: &Pods, context: &Context) -> Finding {
    let field = pods.workload.field("spec.tolerations");
    let edits = patch.tolerations.iter().map(|toleration| Edit::Append(field.clone(), toleration.to_json())).collect();
    Finding::fails(field, "will stay Pending")
        .because(because(&patch.taints))
        .effect(Effect::Unschedulable)
        .key("")
        .evidence(describe::line(&patch.rejection, pods.pending_pod(), context.view))
        .fix(cure(&patch.tolerations, pods))
        .repair(Repair::patch(patch.patch, format!("added the toleration {}", list(&patch.tolerations)), edits))
}

fn because(taints: &[Taint]) -> String {
    format!("it does not tolerate the taint {}", list(taints))
}

fn cure(tolerations: &[Toleration], pods: &Pods) -> String {
    format!("add to {}: {}", pods.workload.field("spec.tolerations"), list(tolerations))
}

/// Points out a toleration that was probably meant for the taint.
fn near_miss(taint: &Taint, pods: &Pods) -> Option<String> {
    let renamed =
        |key: &str| key == "node-role.kubernetes.io/master" && taint.key == "node-role.kubernetes.io/control-plane";
    pods.spec.tolerations.iter().find_map(|written| {
        let differs = match written {
            _ if written.key == taint.key && !written.effect.is_empty() && written.effect != taint.effect => "effect",
            _ if written.key == taint.key => "value",
            _ if renamed(&written.key) || nearest(&written.key, [taint.key.as_str()]).is_some() => "key",
            _ => return None,
        };
        Some(format!("the pod's toleration {written} has another {differs}"))
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    const PINNED: &str = "nodeSelector: {pool: batch}";
    const LISTED: &str = "tolerableTaints: [dedicated]";

    fn nodes() -> String {
        node("a", "", "") + &node("b", "pool: batch", "taints: [{key: dedicated, value: batch, effect: NoSchedule}]")
    }

    fn webhook(name: &str, selector: &str) -> String {
        let hooks = format!(
            "webhooks: [{{name: {name}, {selector} rules: [{{operations: [CREATE], apiGroups: [''], resources: [pods]}}]}}]"
        );
        object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "hooks", &hooks)
    }

    #[test]
    fn a_pinned_pod_without_the_toleration_is_denied() {
        insta::assert_snapshot!(caught(RULE.id, &nodes(), &deployment("job", "", PINNED)), @r#"
        Fails Deny: Deployment default/job will stay Pending: it does not tolerate the taint dedicated=batch:NoSchedule
        node b: taint dedicated=batch:NoSchedule
        node a: no label pool
        fix: if the pod belongs on those nodes, add to spec.template.spec.tolerations: {key: dedicated, operator: Equal, value: "batch", effect: NoSchedule}
        "#);
        assert_quiet(
            RULE.id,
            &nodes(),
            &deployment("job", "", &format!("{PINNED}, tolerations: [{{key: dedicated, operator: Exists}}]")),
        );
        assert_quiet(RULE.id, &nodes(), &deployment("job", "", ""));
    }

    #[test]
    fn a_toleration_with_another_value_is_pointed_out() {
        let job = deployment("job", "", &format!("{PINNED}, tolerations: [{{key: dedicated, value: Batch}}]"));
        assert_says(&caught(RULE.id, &nodes(), &job), &["has another value"]);
    }

    #[test]
    fn only_a_foreign_webhook_that_sees_the_pod_softens_it() {
        let job = deployment("job", "", PINNED);
        assert_says(
            &caught(RULE.id, &(nodes() + &webhook("own.example.com", "")), &job),
            &["Suspect Warn", "own.example.com"],
        );
        assert_says(&caught(RULE.id, &(nodes() + &webhook("mpod.elbv2.k8s.aws", "")), &job), &["Fails Deny"]);
        let elsewhere = webhook("own.example.com", "namespaceSelector: {matchLabels: {team: x}},");
        assert_says(&caught(RULE.id, &(nodes() + &elsewhere), &job), &["Fails Deny"]);
    }

    #[test]
    fn a_listed_taint_is_patched_only_for_a_pinned_pod() {
        let action =
            |nodes: &str, pod: &str| describe(&judge_with(LISTED, &cluster(nodes), &deployment("job", "", pod))[0]);
        assert_says(&action(&nodes(), PINNED), &["Fails Patch"]);
        let all_tainted = node("b", "kubernetes.io/os: linux", "taints: [{key: dedicated, effect: NoSchedule}]");
        assert_says(&action(&all_tainted, "nodeSelector: {kubernetes.io/os: linux}"), &["Fails Deny"]);
    }

    #[test]
    fn a_gpu_request_earns_the_gpu_toleration_which_eks_gives_itself() {
        let gpu = |labels| {
            node("g", labels, "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]")
                .edit("cpu: 4", "nvidia.com/gpu: 1, cpu: 4")
        };
        let train = deployment("train", "resources: {limits: {nvidia.com/gpu: 1}}", "");
        assert_says(
            &caught(RULE.id, &gpu(""), &train),
            &["Fails Patch", "{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}"],
        );
        assert_quiet(RULE.id, &gpu("eks.amazonaws.com/nodegroup: gpu"), &train);
        assert_says(&caught(RULE.id, &gpu(""), &deployment("api", "", "")), &["Fails Deny"]);
        assert_says(
            &describe(&judge_with("patches: {extended-resource-toleration: off}", &cluster(&gpu("")), &train)[0]),
            &["Fails Deny"],
        );
    }

    #[test]
    fn pods_that_are_not_wanted_yet_are_not_denied() {
        let job = deployment("job", "", PINNED);
        assert_says(&caught(RULE.id, &nodes(), &job.edit("replicas: 1", "replicas: 0")), &["Suspect Warn"]);
        assert_says(
            &caught(RULE.id, &nodes(), &job.edit("Deployment", "DaemonSet")),
            &["Suspect Warn", "will run no pods"],
        );
        assert_says(
            &caught(
                RULE.id,
                &nodes(),
                &deployment("job", "", &format!("{PINNED}, schedulingGates: [{{name: queue}}]")),
            ),
            &["Suspect Warn"],
        );
        assert_quiet(RULE.id, &nodes(), &deployment("job", "", &format!("{PINNED}, schedulerName: volcano")));
    }
}
