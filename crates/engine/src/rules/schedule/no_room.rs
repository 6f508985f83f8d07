use foregate_cluster::scheduler::pending_pod::REPLICA_LIMIT;
use foregate_cluster::scheduler::reason::ReasonKind;
use foregate_cluster::scheduler::rejection::Source;

use super::blocked::blocked_by;
use crate::analysis::placement::describe::{amount, request};
use crate::analysis::placement::requests::origin;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/no-room",
    summary: "The nodes that suit a pod are full",
    documentation: "\
The scheduler counts what pods request, not what they use. The finding says how many replicas fit, counting the other \
checked files and not counting the pods that they replace.

The rule is quiet if the pod could preempt others, or if an autoscaler or a node group could add a node.

Request less, run fewer replicas, or add nodes.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    if pods.workload.replicas() > REPLICA_LIMIT {
        context.skip([format!("only the first {REPLICA_LIMIT} replicas of a workload are placed")]);
    }
    let Some(blocked) = blocked_by(&[ReasonKind::Full], pods) else { return };
    let Some((resource, wanted)) = request(blocked.reason, pods.pending_pod()) else { return };
    // More nodes are no advice where a NodePool is there to add them.
    let unready_pool = blocked.fit_error.rejections.iter().find_map(|rejection| match &rejection.source {
        Source::Pool(pool) if rejection.has(ReasonKind::NotReady) => Some(pool),
        _ => None,
    });
    let repair = unready_pool.map(|pool| {
        format!(
            "repair {pool}, which would add a node but is not ready; `foregate why nodepool/{}` says why",
            pool.name
        )
    });
    if resource == "pods" {
        let finding =
            blocked.finding(pods.workload.field("spec"), "the nodes run as many pods as they may", pods, context);
        let usual = "add nodes, or raise their pod limit; on EKS, use larger instances or prefix delegation";
        return context.report(finding.fix(repair.as_deref().unwrap_or(usual)));
    }
    let origin = origin(resource, pods);
    let free = blocked.reason.available.tidy(resource);
    let is_most = blocked.fit_error.no_node_has_more(blocked.reason);
    let which = if is_most { "no node has more than" } else { "the nearest node that suits it has" };
    let because = format!("each requests {} and {which} {} free", amount(resource, wanted), free.of(resource));
    let fix = match blocked.fit_error.placed {
        0 if free.is_positive() => format!("request at most {}, or add nodes", amount(resource, free)),
        0 => "add nodes, or free some room".to_owned(),
        placed => format!("run at most {placed}, request less {resource}, or add nodes"),
    };
    let because = if blocked.fit_error.placed == 0 { because.replacen("each", "it", 1) } else { because };
    context.report(
        blocked.finding(origin.field, &because, pods, context).all_evidence(origin.remark).fix(repair.unwrap_or(fix)),
    );
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::Engine;
    use crate::change::Change;
    use crate::rules::testing::*;

    fn requesting(name: &str, cpu: u32) -> String {
        deployment(name, &format!("resources: {{requests: {{cpu: {cpu}}}}}"), "")
    }

    fn node_running(name: &str) -> String {
        node("a", "", "") + &running(name, "a", "resources: {requests: {cpu: 3}}", "")
    }

    #[test]
    fn full_nodes_wait() {
        insta::assert_snapshot!(caught(RULE.id, &node_running("other"), &requesting("api", 2)), @r"
        Waits Warn: Deployment default/api will stay Pending: it requests 2 cpu and no node has more than 1 free
        node a: only 1 cpu free
        fix: request at most 1 cpu, or add nodes
        ");
        assert_quiet(RULE.id, &node_running("other"), &requesting("api", 1));
    }

    #[test]
    fn replicas_are_counted_without_those_that_they_replace() {
        let replicas = |count: u32| requesting("api", 2).edit("replicas: 1", &format!("replicas: {count}"));
        assert_quiet(RULE.id, &node_running("api"), &replicas(2));
        assert_says(&caught(RULE.id, &node_running("api"), &replicas(3)), &["only 2 of its 3 pods"]);
    }

    #[test]
    fn finished_pods_and_pods_that_could_be_preempted_take_no_room() {
        assert_quiet(RULE.id, &node_running("other").edit("phase: Running", "phase: Succeeded"), &requesting("api", 2));
        let class = |policy| {
            node_running("other")
                + &object(
                    "scheduling.k8s.io/v1",
                    "PriorityClass",
                    "high",
                    &format!("value: 10, preemptionPolicy: {policy}"),
                )
        };
        let urgent = deployment("api", "resources: {requests: {cpu: 2}}", "priorityClassName: high");
        assert_quiet(RULE.id, &class("PreemptLowerPriority"), &urgent);
        assert_says(&caught(RULE.id, &class("Never"), &urgent), &["Waits"]);
    }

    #[test]
    fn what_runs_unchanged_is_not_packed_again() {
        // Largest first, these would not fit on two nodes.
        let layout = [
            ("p", "a", 1800),
            ("q", "b", 1800),
            ("r", "a", 1100),
            ("s", "a", 1100),
            ("t", "b", 1100),
            ("u", "b", 1100),
        ];
        let requests = |milli| format!("resources: {{requests: {{cpu: {milli}m}}}}");
        let stored = node("a", "", "")
            + &node("b", "", "")
            + &layout.map(|(name, on, milli)| running(name, on, &requests(milli), "")).concat();
        let files = layout.map(|(name, _, milli)| deployment(name, &requests(milli), "")).concat();
        assert!(
            Engine::new(Default::default())
                .check(&Change::creating(parse(&files)), &cluster(&stored))
                .findings
                .is_empty()
        );
    }

    #[test]
    fn checked_files_share_the_room() {
        let files = requesting("big", 3) + &requesting("small", 2);
        let batch =
            Engine::new(Default::default()).check(&Change::creating(parse(&files)), &cluster(&node("a", "", "")));
        assert_eq!(
            batch.findings.iter().map(|each| (each.rule, each.object.name.as_str())).collect::<Vec<_>>(),
            [(RULE.id, "small")]
        );
    }

    #[test]
    fn a_jobs_pods_take_turns_unless_they_must_meet() {
        let job = |pod: &str| {
            deployment("render", "resources: {requests: {cpu: 1}}", pod)
                .edit("apps/v1, kind: Deployment", "batch/v1, kind: Job")
                .edit("replicas: 1", "parallelism: 8")
        };
        assert_quiet(RULE.id, &node("a", "", ""), &job(""));
        assert_says(&caught(RULE.id, &node("a", "", ""), &job("subdomain: peers")), &["only 4 of its 8 pods"]);
    }

    #[test]
    fn an_infeasible_resize_takes_no_room() {
        let resizing = |reason: &str| {
            let status = format!(
                "containerStatuses: [{{name: main, allocatedResources: {{cpu: 1}}}}], conditions: [{{type: PodResizePending, reason: {reason}}}, "
            );
            node_running("other").edit("conditions: [", &status)
        };
        assert_quiet(RULE.id, &resizing("Infeasible"), &requesting("api", 2));
        assert_says(&caught(RULE.id, &resizing("Deferred"), &requesting("api", 2)), &["Waits"]);
    }
}
