use super::symptom::of_pods;
use crate::analysis::health::Health;
use crate::analysis::health::problem::PodProblemKind;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/rejected",
    summary: "The kubelet rejects or evicts a workload's pods",
    documentation: "\
A kubelet can refuse a pod that the scheduler has given it, and evict one that takes too much disk or memory. The \
controller then makes another, which fares no better. Failed pods that were replaced by working ones, or that are over \
20 minutes old, do not count.

Correct what the kubelet names, and delete the failed pods.",
    patches: &[],
    on: &[On::Running(check)],
};

const CAUSES: &[&str] = rule_names!["container/sysctl", "container/os", "node/pinned"];

fn check(health: &Health, context: &mut Context) {
    for problem in health.with(PodProblemKind::Rejected) {
        let how = if problem.pod.status.reason == "Evicted" { "evicted" } else { "rejected" };
        let finding = of_pods(health, problem, format!("has its pods {how} by the kubelet")).evidence(&problem.said);
        context.report(finding.fix("correct what the kubelet names, and delete the failed pods").explained_by(CAUSES));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::assert_says;
    use crate::rules::testing::status::*;

    #[test]
    fn a_rejection_counts_until_a_pod_takes_its_place() {
        let failed = pod("a", "phase: Failed, reason: AppArmor, message: 'Pod was rejected: Cannot enforce AppArmor'");
        assert_says(
            &observed(RULE.id, &(app("", "") + &young(&failed))),
            &["rejected by the kubelet", "Cannot enforce AppArmor"],
        );
        assert_no_symptom(&(app("", "") + &young(&failed) + &pod("b", &ready(""))));
        assert_no_symptom(&(app("", "") + &failed));
    }
}
