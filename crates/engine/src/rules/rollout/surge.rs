use foregate_cluster::scheduler::reason::ReasonKind;
use foregate_model::findings::sentence::Evidence;
use foregate_model::{FieldPath, Finding, Verdict};

use super::update::{MAKE_WAY, SurgeOnly};
use crate::analysis::placement::describe;
use crate::analysis::placement::scheduling::place_extra;
use crate::analysis::pods::Pods;
use crate::analysis::quota_usage;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "rollout/surge",
    summary: "A rolling update needs one extra pod, and that pod can never start",
    documentation: "\
With the default strategy and fewer than four replicas, `maxUnavailable` rounds down to zero: a new pod must be ready \
before an old one stops. If the old pods' anti-affinity, host port or `ReadWriteOncePod` claim, full nodes or a quota keep \
that pod out, the update hangs while the old version goes on running.

The verdict is `waits` for an update that is under way. A Deployment that is not being updated gets a warning only if its \
own pods are the obstacle, and a new one gets nothing.

Set `maxUnavailable: 1`, or make room for one more pod.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(update) = SurgeOnly::of(pods, context) else { return };
    let Some((because, evidence)) = no_node(&update, pods, context).or_else(|| no_quota(&update, pods, context)) else {
        return;
    };
    let verdict = if update.is_under_way { Verdict::Waits } else { Verdict::Suspect };
    let finding = Finding::new(
        verdict,
        FieldPath::of("spec.strategy.rollingUpdate.maxUnavailable"),
        format!("{}: {because}", update.hangs()),
    );

    context.report(
        finding
            .evidence(update.evidence)
            .all_evidence(evidence)
            .fix(format!("{MAKE_WAY}; or make room for one more pod")),
    );
}

fn no_node(update: &SurgeOnly, pods: &Pods, context: &Context) -> Option<(String, Vec<Evidence>)> {
    let pod = pods.pending_pod();
    let view = context.view;
    let is_own_obstacle = !(pod.pod_info.anti_affinity.is_empty()
        && pod.pod_info.host_ports.is_empty()
        && pod.pod_info.claims.is_empty());
    let is_scheduled = pod.has_default_scheduler() && pod.workload.node_name().is_empty();
    if !(update.is_under_way || is_own_obstacle)
        || !is_scheduled
        || pods.scheduling_result().fit_error.is_some()
        || pods.scheduling_result().patch.is_some()
    {
        return None;
    }
    let fit_error = place_extra(pod, view, update.sees_old_pods.then(|| context.before()))
        .filter(|fit_error| fit_error.doubt.is_none())?;
    let obstacle = fit_error.nearest()?.reasons.iter().map(|reason| reason.obstacle).max()?;
    let because = match obstacle {
        ReasonKind::AntiAffinity | ReasonKind::Repelled => "anti-affinity leaves no node for the extra pod",
        ReasonKind::HostPort => "the old pods hold the host port on every node",
        ReasonKind::ClaimInUse => "the old pod holds the ReadWriteOncePod claim",
        _ if update.is_under_way => "no node has room for the extra pod",
        _ => return None,
    };
    Some((because.to_owned(), describe::rejections(&fit_error, pod, view)))
}

fn no_quota(update: &SurgeOnly, pods: &Pods, context: &Context) -> Option<(String, Vec<Evidence>)> {
    let workload = pods.workload;
    let view = context.view;
    let before = context.before();
    let pod = &update.is_under_way.then(|| pods.pending_pod())?.pod_info;
    quota_usage::covering(pod, view).find_map(|quota| {
        quota.spec.hard.iter().find_map(|(key, &hard)| {
            let each = quota_usage::of_pod(key, pod);
            let used = quota_usage::used(key, quota, before);
            let fits_at_rest =
                quota_usage::by_others(key, quota, workload, before, view) + each * workload.replicas() <= hard;
            let has_extra_pod =
                before.pods_of(workload).map(|group| group.nodes.len()).sum::<usize>() > workload.replicas() as usize;
            if !each.is_positive() || !fits_at_rest || has_extra_pod || used + each <= hard {
                return None;
            }
            let [each, used, hard] = [each, used, hard].map(|amount| amount.of(key));
            Some((
                format!("ResourceQuota {} has no room for the extra pod", quota.metadata.name),
                vec![format!("{key}: {used} of {hard} is used, and the pod needs {each}").into()],
            ))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    /// One node that runs the Deployment's only pod, and the Deployment with a new image.
    fn update(container: &str, pod: &str) -> (String, String) {
        let stored = deployment("web", container, pod);
        (node("a", "", "") + &running("web", "a", container, pod) + &stored, stored.edit("image: web", "image: web2"))
    }

    #[test]
    fn anti_affinity_blocks_the_extra_pod() {
        let (cluster, new) = update("", &avoiding("web"));
        assert_says(
            &caught(RULE.id, &cluster, &new),
            &["Waits Warn", "anti-affinity leaves no node", "25% of 1, which rounds down to 0"],
        );
        assert_says(&caught(RULE.id, &cluster, &new.edit("web2", "web")), &["Suspect Warn", "next rolling update"]);
        assert_quiet(RULE.id, &(cluster.clone() + &node("b", "", "")), &new);
        for strategy in ["rollingUpdate: {maxUnavailable: 1}", "rollingUpdate: {maxSurge: 0}", "type: Recreate"] {
            assert_quiet(RULE.id, &cluster, &new.edit("replicas: 1", &format!("strategy: {{{strategy}}}")));
        }
        assert_quiet(RULE.id, &node("a", "", ""), &new);
    }

    #[test]
    fn so_do_a_host_port_capacity_and_quota() {
        let (cluster, new) = update("ports: [{containerPort: 80, hostPort: 80}]", "");
        assert_says(&caught(RULE.id, &cluster, &new), &["hold the host port"]);
        let (cluster, new) = update("resources: {requests: {cpu: 3}}", "");
        assert_says(&caught(RULE.id, &cluster, &new), &["no node has room"]);
        assert_quiet(RULE.id, &cluster, &new.edit("web2", "web"));
        let (cluster, new) = update("", "");
        let quota = |pods: u32| {
            cluster.clone() + &object("v1", "ResourceQuota", "team", &format!("spec: {{hard: {{pods: {pods}}}}}"))
        };
        assert_says(&caught(RULE.id, &quota(1), &new), &["ResourceQuota team has no room"]);
        assert_quiet(RULE.id, &quota(2), &new);
    }

    #[test]
    fn a_pool_at_its_limit_adds_no_node_for_the_extra_pod() {
        let (size, pooled) = ("resources: {requests: {cpu: 3}}", "karpenter.sh/nodepool: general");
        let stored = deployment("api", size, "");
        let with = |limit: u32| {
            let pool = any_pool().edit(
                "spec: {template",
                &format!("status: {{resources: {{cpu: 4}}}}, spec: {{limits: {{cpu: {limit}}}, template"),
            );
            node("a", pooled, "") + &pool + &running("api", "a", size, "") + &stored
        };
        let new = stored.edit("image: api", "image: api2");
        assert_says(&caught(RULE.id, &with(4), &new), &["Waits Warn", "NodePool general"]);
        assert_quiet(RULE.id, &with(100), &new);
    }
}
