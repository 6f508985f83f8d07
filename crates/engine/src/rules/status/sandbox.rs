use foregate_model::values::remark::Cause;

use super::symptom::of_pods;
use crate::analysis::health::Health;
use crate::analysis::health::problem::PodProblemKind;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/sandbox",
    summary: "A pod's sandbox or network cannot be set up",
    documentation: "\
The pod stays in `ContainerCreating`, since the runtime or the network plugin cannot make its sandbox. The finding \
quotes the kubelet, after five failures or two minutes.

On EKS, `failed to assign an IP address` means that the node's subnet, or its interfaces, have no address left.",
    patches: &[],
    on: &[On::Running(check)],
};

const CAUSES: &[&str] = rule_names![
    "container/runtime-feature",
    "container/hostname",
    "container/sysctl",
    "container/memory-limit",
    "resources/unit-slip",
    "reference/runtime-class",
];

fn check(health: &Health, context: &mut Context) {
    for problem in health.with(PodProblemKind::Sandbox) {
        let fix = if problem.has(Cause::NoIpAddress) {
            "free or add addresses in the node's subnet, or lower the node's maximum of pods"
        } else if problem.has(Cause::NetworkPlugin) {
            "repair the network plugin's pod on that node (aws-node on EKS)"
        } else {
            "correct what the runtime names"
        };
        let finding = of_pods(health, problem, "gets no sandbox for its pods".to_owned());
        context.report(finding.evidence(&problem.said).fix(fix).explained_by(CAUSES));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::assert_says;
    use crate::rules::testing::status::*;

    #[test]
    fn a_subnet_without_addresses_is_named() {
        let failed = |count, times| {
            event("Pod/a", "FailedCreatePodSandBox", "failed to assign an IP address to container", count, times)
        };
        let creating = pod("a", &waiting("ContainerCreating", ""));
        assert_says(
            &observed(RULE.id, &(app("", "") + &creating + &failed(9, ("11:57", "11:59")))),
            &["no sandbox", "the node's subnet"],
        );
        assert_no_symptom(&(app("", "") + &young(&creating) + &failed(2, ("11:59", "11:59"))));
    }
}
