use foregate_model::kinds::disruption::scaled;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::list;
use foregate_model::{FieldPath, Finding, Kind, Object};

use crate::analysis::covered;
use crate::analysis::scaling::Scaling;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "disruption/blocked",
    summary: "A PodDisruptionBudget never allows an eviction",
    documentation: "\
A budget that wants as many pods as there will ever be, or lets none be unavailable, makes every drain of their \
nodes hang. Node upgrades and Karpenter's consolidation stop there. A percentage is rounded up, and an autoscaler's \
maximum counts. That is sometimes meant, so the verdict is `suspect`, and a budget over one single pod is reported \
only in a cluster that replaces nodes by itself, through Karpenter or the autoscaler.

Use `maxUnavailable: 1`, or run more replicas than `minAvailable`.",
    patches: &[],
    on: &[On::Kind(Kind::PodDisruptionBudget, check)],
};

fn check(object: &Object, context: &mut Context) {
    let (Object::PodDisruptionBudget(budget), view) = (object, context.view) else { return };
    let mut workloads = covered::workloads(budget, view).unwrap_or_default();
    // A drain leaves a DaemonSet's pods alone.
    workloads.retain(|each| each.serves() && each.kind != Kind::DaemonSet);
    let most = |each: &Workload| {
        let mut scalers = Scaling::all_of(each, view).into_iter().filter(|scaling| scaling.is_horizontal());
        scalers.next().map_or(each.replicas(), |scaling| scaling.scaler.spec.max_replicas.unwrap_or(u32::MAX))
    };
    let pods: i64 = workloads.iter().map(|each| i64::from(most(each))).sum();
    let replaces_nodes = || view.node_pools().watched().next().is_some() || view.autoscaler_statuses().next().is_some();
    if pods == 0 || pods == 1 && !replaces_nodes() {
        return;
    }
    let (name, why) = match (&budget.spec.min_available, &budget.spec.max_unavailable) {
        (_, Some(most)) if scaled(most, pods) == Some(0) => ("maxUnavailable", format!("maxUnavailable is {most}")),
        (Some(least), None) if scaled(least, pods) >= Some(pods) => {
            ("minAvailable", format!("minAvailable is {least}, and there are never more than {pods}"))
        }
        (None, None) => ("maxUnavailable", "it sets neither minAvailable nor maxUnavailable".to_owned()),
        _ => return,
    };
    context.report(
        Finding::suspect(FieldPath::of("spec").key(name), format!("will never let a pod be evicted: {why}"))
            .key("")
            .evidence(format!(
                "so every drain of a node with a pod of {} will hang",
                list(workloads.iter().map(|each| each.id()))
            ))
            .fix("use maxUnavailable: 1, or run more replicas than minAvailable"),
    );
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn one_pod_must_be_free_to_go() {
        let three = deployment("api", "", "").edit("replicas: 1", "replicas: 3");
        for spec in ["minAvailable: 3", "minAvailable: 67%", "maxUnavailable: 0", "maxUnavailable: 0%", ""] {
            assert_says(
                &caught(RULE.id, &three, &budget("api", "api", spec)),
                &["Suspect Warn", "never let a pod be evicted"],
            );
        }
        for spec in ["minAvailable: 2", "minAvailable: 66%", "maxUnavailable: 1%"] {
            assert_quiet(RULE.id, &three, &budget("api", "api", spec));
        }
        assert_quiet(RULE.id, &(three + &hpa("maxReplicas: 5")), &budget("api", "api", "minAvailable: 3"));
    }

    #[test]
    fn a_single_pod_matters_where_nodes_are_replaced_unasked() {
        let (one, held) = (deployment("api", "", ""), budget("api", "api", "minAvailable: 1"));
        assert_quiet(RULE.id, &one, &held);
        assert_says(&caught(RULE.id, &(one + &any_pool()), &held), &["never more than 1"]);
    }
}
