use foregate_model::{Finding, Kind};

use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/no-nodes",
    summary: "The cluster has no node, and nothing that would add one",
    documentation: "\
Pods stay Pending until a node joins. Fargate's nodes do not count, since each belongs to one pod. Where the Fargate \
profiles are known, a pod that misses them is reported by `fargate/no-profile` instead.

Add a node group, a NodePool or a Fargate profile.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let scheduling_result = pods.scheduling_result();
    if scheduling_result.fit_error.as_ref().is_none_or(|fit_error| !fit_error.rejections.is_empty()) {
        return;
    }
    let finding = Finding::waits(pods.workload.field("spec"), "will stay Pending: the cluster has no nodes").key("");
    match (scheduling_result.has_only_fargate(), context.view.eks_configs().all().is_complete) {
        (false, _) => context
            .report(scheduling_result.qualified(finding.fix("add a node group, a NodePool or a Fargate profile"))),
        // A Pod that Fargate had claimed would name its scheduler by now.
        (true, false) if pods.workload.is_final() => {
            let finding =
                finding.evidence("the cluster has only Fargate nodes, and no Fargate profile has claimed this pod");
            context.report(scheduling_result.qualified(
                finding.fix("give the pod the namespace and labels of a Fargate profile, or add EC2 nodes"),
            ));
        }
        (true, _) => drop(context.view.demand(Kind::ClusterConfig)),
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn an_empty_cluster_waits() {
        assert_says(&caught(RULE.id, "", &deployment("api", "", "")), &["Waits Warn", "has no nodes"]);
        assert_quiet(RULE.id, &node("a", "", ""), &deployment("api", "", ""));
    }

    #[test]
    fn unknown_fargate_profiles_may_take_the_pod() {
        assert_quiet(RULE.id, &node("a", "eks.amazonaws.com/compute-type: fargate", ""), &deployment("api", "", ""));
    }
}
