use foregate_cluster::scheduler::reason::ReasonKind;
use foregate_cluster::scheduler::rejection::{NodeRejection, Source};
use foregate_model::Quantity;
use foregate_model::findings::repair::Repair;

use super::blocked::blocked_by;
use crate::analysis::placement::describe::{amount, request};
use crate::analysis::placement::requests::{origin, unit_slip};
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/too-large",
    summary: "A pod requests more than any node can hold",
    documentation: "\
A pod must fit on one node. A node offers its allocatable resources, which are less than its nominal size, so a request \
of 4 CPU never fits a 4-CPU machine. The request counts limits without requests, LimitRange defaults, sidecars, the \
largest init container and the RuntimeClass's overhead.

The rule is quiet if a NodePool, a node group or Fargate could supply a larger node. Nodes that are large enough but \
busy belong to `schedule/no-room`.

Request less, or add larger nodes.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(blocked) = blocked_by(&[ReasonKind::TooLarge], pods) else { return };
    for reason in blocked.rejection.reasons.iter().filter(|reason| reason.obstacle == ReasonKind::TooLarge) {
        let Some((resource, wanted)) = request(reason, pods.pending_pod()) else { continue };
        let offered = reason.available.tidy(resource);
        let is_largest = blocked.fit_error.no_node_has_more(reason);
        let which = if is_largest { "largest node" } else { "nearest node that suits it" };
        let because =
            format!("it requests {} and the {which} offers {}", amount(resource, wanted), offered.of(resource));
        let origin = origin(resource, pods);
        let daemons = daemon_share(blocked.rejection, resource, pods, context);
        let most = (reason.available - daemons).tidy(resource).of(resource);
        let slip = unit_slip(resource, origin.amount);
        let fix = match &slip {
            Some(meant) => format!("this looks like a slip of the unit: write {meant}"),
            None if resource == "ephemeral-storage" && blocked.rejection.source != Source::Existing => {
                format!("request at most {most}, or give the nodes a larger disk in their node class or group")
            }
            None if daemons.is_positive() => {
                format!("request at most {most} (DaemonSets take {}), or add larger nodes", daemons.of(resource))
            }
            None => format!("request at most {most}, or add larger nodes"),
        };
        let capacity = blocked.rejection.node.status.capacity.amount(resource);
        let reserved = if wanted <= capacity {
            Some(format!(
                "the rest of the node's {} is reserved for the system",
                amount(resource, capacity.tidy(resource))
            ))
        } else {
            None
        };
        let finding = (blocked.finding(origin.field.clone(), &because, pods, context).key(resource))
            .note(format!("{} too much", (wanted - offered).of(resource)))
            .all_evidence(reserved.into_iter().chain(origin.remark))
            .fix(fix)
            .repair(slip.map(|meant| Repair::suggest(origin.field, meant)));
        context.report(finding);
    }
}

/// What DaemonSets take of a resource on the node. A template node has it taken off already.
fn daemon_share(rejection: &NodeRejection, resource: &str, pods: &Pods, context: &Context) -> Quantity {
    let present = context.view.hints().pods_on(rejection.node.name()).filter(|_| rejection.source == Source::Existing);
    let daemons = present.filter(|shape| shape.is_daemon() && !shape.belongs_to(pods.workload));
    daemons.fold(Quantity::ZERO, |sum, shape| sum + shape.requests.amount(resource))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn requesting(resources: &str) -> String {
        deployment("api", &format!("resources: {{{resources}}}"), "")
    }

    #[test]
    fn a_request_above_every_node_is_denied() {
        let agent = "---\n{apiVersion: v1, kind: Pod, metadata: {name: agent-x, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent}]}, \
                     spec: {nodeName: a, containers: [{resources: {requests: {cpu: 150m}}}]}}\n";
        let nodes = node("a", "node.kubernetes.io/instance-type: m5.xlarge", "") + &node("b", "", "") + agent;
        insta::assert_snapshot!(caught(RULE.id, &nodes, &requesting("limits: {cpu: 4100m}")), @r"
        Fails Deny: Deployment default/api will stay Pending: it requests 4100m cpu and the largest node offers 4
        2 nodes, such as a (m5.xlarge): 4 cpu allocatable
        container main sets only a cpu limit, which then is its request too
        fix: request at most 3850m (DaemonSets take 150m), or add larger nodes
        ");
        assert_quiet(RULE.id, &nodes, &requesting("limits: {cpu: 4}"));
        assert_quiet(RULE.id, &nodes, &requesting("requests: {cpu: 1}, limits: {cpu: 64}"));
    }

    #[test]
    fn a_missing_unit_is_named() {
        assert_says(
            &caught(RULE.id, &node("a", "", ""), &requesting("requests: {cpu: 500}")),
            &["slip of the unit: write 500m"],
        );
        assert_says(&caught(RULE.id, &node("a", "", ""), &requesting("requests: {memory: 512Gi}")), &["write 512Mi"]);
    }

    #[test]
    fn a_limit_range_default_counts() {
        let range = object("v1", "LimitRange", "defaults", "spec: {limits: [{type: Container, max: {memory: 32Gi}}]}");
        assert_says(
            &caught(RULE.id, &(node("a", "", "") + &range), &requesting("")),
            &["32Gi of memory", "from a LimitRange"],
        );
    }

    #[test]
    fn a_job_that_is_managed_elsewhere_is_not_denied() {
        let job = |manager: &str| {
            deployment("render", "resources: {requests: {cpu: 64}}", "")
                .edit("apps/v1, kind: Deployment", "batch/v1, kind: Job")
                .edit("replicas: 1", &format!("managedBy: {manager}"))
        };
        assert_says(&caught(RULE.id, &node("a", "", ""), &job("kueue.x-k8s.io/multikueue")), &["Suspect Warn"]);
        assert_says(&caught(RULE.id, &node("a", "", ""), &job("kubernetes.io/job-controller")), &["Fails Deny"]);
    }
}
