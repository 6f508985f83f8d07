use foregate_cluster::View;
use foregate_model::Finding;
use foregate_model::kinds::access::Binding;

use crate::analysis::controller::Controller;
use crate::analysis::pods::Pods;
use crate::analysis::rights::role_of;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "probe/readiness-gate",
    summary: "Nothing will open a readiness gate",
    documentation: "\
A pod is not ready until some controller sets the condition of each of its `readinessGates`. Until then it gets no \
traffic, and a rollout does not go on.

- A gate `target-health.elbv2.k8s.aws/NAME` needs the AWS Load Balancer Controller, and a TargetGroupBinding of that \
name.
- Any other needs a controller that may write the status of pods. The rule is quiet if any ServiceAccount but \
Kubernetes' own has that right.

A controller may run outside the cluster, so the verdict is `suspect`, and the rule is quiet if the workload already \
runs with the gate.

Remove the gate. For a load balancer, label the namespace `elbv2.k8s.aws/pod-readiness-gate-inject=enabled`, and the \
controller adds the right one.",
    patches: &[],
    on: &[On::Workload(check)],
};

const OF_TARGET_GROUP: &str = "target-health.elbv2.k8s.aws/";
/// The kubelet's own conditions, and those of controllers that a provider runs out of sight or under an older name.
const OPENED: [&str; 7] = [
    "ContainersReady",
    "Initialized",
    "PodReadyToStartContainers",
    "PodScheduled",
    "cloud.google.com/",
    "target-health.",
    "eks.amazonaws.com/",
];

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    for (index, gate) in pods.spec.readiness_gates.iter().enumerate().filter(|_| !workload.runs_to_its_end()) {
        let name = gate.condition_type.as_str();
        let why = match name.strip_prefix(OF_TARGET_GROUP) {
            Some(binding) => without_target_group(binding, workload.namespace(), view),
            None if OPENED.iter().any(|start| name.starts_with(start)) || has_opener(workload.namespace(), view) => {
                None
            }
            None => Some("no ServiceAccount may write the status of pods here".to_owned()),
        };
        let has_run = || context.running(workload).is_some_and(|old| old.pod().readiness_gates.contains(gate));
        let Some(why) = why else { continue };
        if has_run() {
            continue;
        }
        let field = workload.field("spec.readinessGates").index(index).key("conditionType");
        context.report(
            Finding::suspect(field, format!("will never become ready: nothing opens its readiness gate {name}"))
                .key(name)
                .evidence(why)
                .fix("remove the gate, or install the controller that sets this condition")
                .stops_pods(),
        );
    }
}

fn without_target_group(binding: &str, namespace: &str, view: View) -> Option<String> {
    if view.target_group_bindings().get(namespace, binding).is_absent() {
        return Some(format!(
            "there is no TargetGroupBinding {binding}, and the controller names those that it makes itself"
        ));
    }
    let is_absent = view.daemon_sets().is_complete && Controller::all_of_load_balancers(view).next().is_none();
    if !is_absent {
        return None;
    }
    Some("the AWS Load Balancer Controller is not installed".to_owned())
}

fn has_opener(namespace: &str, view: View) -> bool {
    let is_installed =
        |binding: &&Binding| !binding.subjects.is_empty() && !binding.role_ref.name.starts_with("system:");
    let may_open = |binding: &Binding| role_of(binding, view).is_none_or(|role| role.opens_gates != Some(false));
    let everywhere = view.cluster_role_bindings().watched();
    let local = view.role_bindings().watched_in(namespace);
    !everywhere.is_complete || !local.is_complete || everywhere.chain(local).filter(is_installed).any(may_open)
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn gated(name: &str) -> String {
        deployment("api", "", &format!("readinessGates: [{{conditionType: {name}}}]"))
    }

    #[test]
    fn a_target_groups_gate_needs_its_binding_and_its_controller() {
        let app = gated("target-health.elbv2.k8s.aws/api");
        let binding = object("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", "api", "");
        let controller = deployment("aws-load-balancer-controller", "", "");
        assert_says(&caught(RULE.id, &controller, &app), &["Suspect Warn", "no TargetGroupBinding api"]);
        assert_says(&caught(RULE.id, &binding, &app), &["not installed"]);
        assert_quiet(RULE.id, &(binding + &controller), &app);
    }

    #[test]
    fn any_other_needs_someone_who_may_write_a_status() {
        let granted = |resource: &str| {
            let rbac = "rbac.authorization.k8s.io/v1";
            let subjects = "subjects: [{kind: ServiceAccount, name: gates, namespace: default}]";
            object(rbac, "ClusterRole", "gates", &format!("rules: [{{resources: [{resource}], verbs: [patch]}}]"))
                + &object(
                    rbac,
                    "ClusterRoleBinding",
                    "gates",
                    &format!("roleRef: {{kind: ClusterRole, name: gates}}, {subjects}"),
                )
        };
        let app = gated("example.com/approved");
        assert_says(&caught(RULE.id, &granted("pods"), &app), &["Suspect Warn", "no ServiceAccount"]);
        assert_quiet(RULE.id, &granted("pods/status"), &app);
        assert_quiet(RULE.id, &ready(&app), &app);
    }
}
