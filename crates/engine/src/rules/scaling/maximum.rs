use foregate_cluster::View;
use foregate_cluster::scheduler::pending_pod::PendingPod;
use foregate_cluster::scheduler::rejection::Source;
use foregate_model::values::text::list;
use foregate_model::{FieldPath, Finding, Kind};

use crate::analysis::placement::scheduling::{eligible_nodes, pending_pod};
use crate::analysis::quota_usage;
use crate::analysis::scaling::Scaling;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "scaling/maximum",
    summary: "An autoscaler's maximum is more than its quota or its pools can ever hold",
    documentation: "\
The autoscaler asks for the pods at the busiest hour, and they are refused or stay Pending. The rule compares the \
maximum with each whole ResourceQuota, and with the `limits` of the NodePools that would take the pods, as if \
nothing else ran. A maximum may be set high on purpose, so the verdict is `suspect`.

Raise the quota or the pools' limits, or lower the maximum.",
    patches: &[],
    on: &[On::Scaling(check)],
};

fn check(scaling: Scaling, context: &mut Context) {
    let view = context.view;
    let (Some(wanted), Some(workload)) = (scaling.scaler.spec.max_replicas, scaling.target(view).found()) else {
        return;
    };
    let pod = pending_pod(workload, view);
    let by_quotas = quota_usage::covering(&pod.pod_info, view).flat_map(|quota| {
        let room = quota.spec.hard.iter().filter_map(|(key, hard)| {
            Some((hard.milli().checked_div(quota_usage::of_pod(key, &pod.pod_info).milli())?, key))
        });
        room.map(|(pods, key)| (pods, format!("{key} in ResourceQuota {}", quota.metadata.name)))
    });
    // With room for none, the workload's own rules speak.
    let least = by_quotas.chain(by_pools(&pod, view)).min().filter(|(pods, _)| (1..wanted.into()).contains(pods));
    if let Some((pods, limit)) = least {
        let field =
            FieldPath::of(if scaling.kind == Kind::ScaledObject { "spec.maxReplicaCount" } else { "spec.maxReplicas" });
        let outcome = format!("will never reach its {wanted} replicas: {limit} holds {pods} at most");
        context.report(Finding::suspect(field, outcome).fix(format!("raise {limit}, or lower the maximum")));
    }
}

fn by_pools(pod: &PendingPod, view: View) -> Option<(i128, String)> {
    view.node_pools().watched().find(|pool| !pool.spec.limits.is_empty())?;
    let eligible_nodes =
        Some(eligible_nodes(pod, view)).filter(|each| each.unseen.is_none() && !each.new_nodes.is_empty())?;
    let of = |rejection: &foregate_cluster::scheduler::rejection::NodeRejection| {
        if let Source::Pool(id) = &rejection.source { view.node_pools().named(&id.name).found() } else { None }
    };
    let pools: Vec<_> = eligible_nodes.new_nodes.iter().map(of).collect::<Option<_>>()?;
    let others = || eligible_nodes.nodes.iter().filter(|node| !node.labels().has("karpenter.sh/nodepool"));
    // A node group that is not empty may still grow.
    if others().next().is_some() && view.autoscaler_statuses().next().is_some() {
        return None;
    }
    let room = pod.pod_info.requests.iter().filter_map(|(name, each)| {
        let limits: Option<i128> = pools.iter().map(|pool| pool.spec.limits.get(name).map(|limit| limit.milli())).sum();
        let all = limits? + others().map(|node| node.allocatable().amount(name).milli()).sum::<i128>();
        Some((
            all.checked_div(each.milli())?,
            format!("the {name} limit of NodePool {}", list(pools.iter().map(|pool| &pool.metadata.name))),
        ))
    });
    room.min()
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn the_quota_and_the_pools_hold_the_maximum() {
        let api = deployment("api", "resources: {requests: {cpu: 2}}", "");
        let quota = api.clone() + &object("v1", "ResourceQuota", "small", "spec: {hard: {requests.cpu: 10}}");
        assert_says(&caught(RULE.id, &quota, &hpa("maxReplicas: 6")), &["Suspect Warn", "ResourceQuota small holds 5"]);
        assert_quiet(RULE.id, &quota, &hpa("maxReplicas: 5"));
        let pool = api + &node("a", "", "") + &any_pool().edit("{template", "{limits: {cpu: 16}, template");
        assert_says(&caught(RULE.id, &pool, &scaled_object("maxReplicaCount: 11")), &["NodePool general holds 10"]);
        assert_quiet(RULE.id, &pool, &scaled_object("maxReplicaCount: 10"));
    }
}
