use foregate_cluster::scheduler::reason::ReasonKind;

use super::blocked::blocked_by;
use crate::analysis::placement::describe::{nodes, request};
use crate::analysis::placement::requests::origin;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/pool-limit",
    summary: "The NodePool that suits a pod may not grow enough",
    documentation: "\
Karpenter launches a node only if its whole capacity fits in what the NodePool's `limits` leave. Limits that allow no \
suitable node at all give `fails`; limits that are used up for now give `waits`.

Raise the pool's limits, or ask for less.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(blocked) = blocked_by(&[ReasonKind::PoolLimit, ReasonKind::PoolUsedUp], pods) else { return };
    let resource = request(blocked.reason, pods.pending_pod()).map_or("cpu", |(name, _)| name);
    let finding = blocked.finding(
        origin(resource, pods).field,
        &format!("{} has reached its limits", nodes(blocked.rejection)),
        pods,
        context,
    );
    context.report(finding.fix("raise spec.limits in the NodePool, or ask for less"));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn pool(limit: u32, used: u32) -> String {
        object(
            "karpenter.sh/v1",
            "NodePool",
            "general",
            &format!("spec: {{limits: {{cpu: {limit}}}}}, status: {{resources: {{cpu: {used}}}}}"),
        )
    }

    #[test]
    fn used_up_limits_wait_and_impossible_ones_fail() {
        let api = deployment("api", "resources: {requests: {cpu: 3}}", "");
        assert_says(&caught(RULE.id, &pool(100, 98), &api), &["Waits Warn", "limits (cpu 100) leave room for 0 more"]);
        assert_says(
            &caught(RULE.id, &pool(100, 0), &api.edit("replicas: 1", "replicas: 50")),
            &["only 33 of its 50 pods"],
        );
        assert_says(&caught(RULE.id, &pool(0, 0), &api), &["Fails Deny", "allow no node"]);
        assert_quiet(RULE.id, &pool(100, 96), &api);
    }
}
