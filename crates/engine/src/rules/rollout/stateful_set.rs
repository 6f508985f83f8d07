use foregate_model::{Finding, Kind};

use super::update::essence;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "rollout/stateful-set",
    summary: "A StatefulSet's update waits behind a pod that is not ready",
    documentation: "\
With the default `podManagementPolicy`, `OrderedReady`, the controller replaces no pod until all are ready. So a \
template that would cure a crashing pod is accepted, and never reaches it. The verdict is `waits`.

Apply the template, and then delete the pod that is not ready.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let before = context.before();
    let spec = &pods.workload.spec;
    let is_rolled = spec.update_strategy.name != "OnDelete" && spec.update_strategy.rolling_update.partition == 0;
    if workload.kind != Kind::StatefulSet
        || spec.pod_management_policy == "Parallel"
        || !is_rolled
        || workload.replicas() == 0
    {
        return;
    }
    let unready: usize = before
        .pods_of(workload)
        .filter(|group| !group.pod_info.ready && !group.pod_info.terminating)
        .map(|group| group.nodes.len())
        .sum();
    let stored = if unready > 0 {
        before.workload(workload.kind, workload.namespace(), &workload.metadata.name).found()
    } else {
        None
    };
    // Scaling down may take away the pod that is in the way.
    if stored.is_some_and(|stored| {
        essence(stored) != essence(workload)
            && stored.replicas() <= workload.replicas()
            && stored.spec.pod_management_policy != "Parallel"
    }) {
        let which = if workload.replicas() == 1 {
            format!("pod {}-{}", workload.metadata.name, spec.ordinals.start)
        } else {
            "one of its pods".to_owned()
        };
        context.report(
            Finding::waits(workload.field(""), format!("will not roll out this template while {which} is not ready"))
                .evidence("with podManagementPolicy OrderedReady, no pod is replaced until all are ready")
                .fix("apply it, and then delete the pod that is not ready"),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn an_unready_pod_is_not_replaced() {
        let stored = deployment("db", "", "").edit("Deployment", "StatefulSet");
        let pod = |ready: &str| {
            let owned = "db-0, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db}]";
            stored.clone()
                + &object("v1", "Pod", owned, &format!("status: {{conditions: [{{type: Ready, status: '{ready}'}}]}}"))
        };
        let new = stored.edit("image: db", "image: db2");
        assert_says(&caught(RULE.id, &pod("False"), &new), &["Waits Warn", "pod db-0 is not ready"]);
        assert_quiet(RULE.id, &pod("True"), &new);
        assert_quiet(RULE.id, &pod("False"), &stored);
        assert_quiet(RULE.id, &pod("False"), &new.edit("replicas: 1", "podManagementPolicy: Parallel"));
    }
}
