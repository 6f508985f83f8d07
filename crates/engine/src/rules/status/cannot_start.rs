use foregate_model::values::remark::Cause;

use super::symptom::of_pods;
use crate::analysis::health::Health;
use crate::analysis::health::problem::PodProblemKind;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/cannot-start",
    summary: "The kubelet or the runtime cannot start a container",
    documentation: "\
The container's program never runs: its configuration cannot be put together (`CreateContainerConfigError`), the \
runtime refuses it (`StartError`), or its `postStart` hook fails. There is no log to read, and the finding gives the \
kubelet's reason, but never the command or a variable's value.

Correct what the message names: most often a command that the image lacks, or a Secret or key that is absent.",
    patches: &[],
    on: &[On::Running(check)],
};

const CAUSES: &[&str] = rule_names![
    "container/run-as-root",
    "image/user",
    "image/command",
    "container/runtime-feature",
    "reference/secret",
    "reference/config-map",
    "container/sub-path",
    "container/joined-command",
    "container/script",
    "container/nested-mount",
    "container/mount-path",
    "container/memory-limit",
    "resources/unit-slip",
    "container/resource-field",
    "container/volume-mode",
];
const CAUSES_IN_A_HOOK: &[&str] =
    rule_names!["container/joined-command", "container/script", "container/variable", "probe/tcp-hook"];

fn check(health: &Health, context: &mut Context) {
    for problem in health.with(PodProblemKind::CannotStart) {
        let fix = if problem.has(Cause::BadCommand) {
            "give a command that the image has and may run, with each argument as an item of its own"
        } else if problem.has(Cause::RunsAsRoot) {
            "set runAsUser to a number other than 0, or build the image with a numeric USER"
        } else if problem.has(Cause::PostStartHook) {
            "run the hook's command with `kubectl exec` to see why, and correct or remove it"
        } else if problem.has(Cause::BadVariable) {
            "a variable can hold only text, so mount a Secret's binary value as a file"
        } else {
            "correct what the kubelet names"
        };
        let causes = if problem.has(Cause::PostStartHook) { CAUSES_IN_A_HOOK } else { CAUSES };
        let outcome = format!("cannot start container {}", problem.container_name());
        context.report(of_pods(health, problem, outcome).evidence(&problem.said).fix(fix).explained_by(causes));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::assert_says;
    use crate::rules::testing::status::*;

    #[test]
    fn the_kubelet_and_the_runtime_are_quoted() {
        let as_root =
            pod("a", &waiting("CreateContainerConfigError", "container has runAsNonRoot and image will run as root"));
        assert_says(
            &observed(RULE.id, &(app("", "") + &as_root)),
            &["cannot start container main", "will run as root", "runAsUser"],
        );
        let absent = pod("a", &crashed("exitCode: 128, reason: StartError, message: 'exec: \"serve\": not found'"));
        assert_says(&observed(RULE.id, &(app("", "") + &absent)), &["exec: … not found", "that the image has"]);
    }

    #[test]
    fn a_container_that_waits_for_its_init_containers_is_no_fault() {
        assert_no_symptom(&(app("", "") + &young(&pod("a", &waiting("PodInitializing", "")))));
    }
}
