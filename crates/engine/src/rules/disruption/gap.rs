use foregate_cluster::scheduler::eviction::EvictionResult;
use foregate_model::kinds::node::HOSTNAME;
use foregate_model::{Effect, Finding, Kind};

use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "disruption/gap",
    summary: "A workload has no ready pod until its replacements start",
    documentation: "\
Only `whatif` finds this. All its ready pods go at once, and come back elsewhere. A Job's pod begins its work again. A \
workload that keeps a ready pod throughout has no finding.

Run replicas on other nodes or in other zones. Against drains, add a PodDisruptionBudget.",
    patches: &[],
    on: &[On::Evicted(check)],
};

fn check(eviction_result: &EvictionResult, context: &mut Context) {
    let workload = &eviction_result.workload;
    let is_job = matches!(workload.kind, Kind::Job | Kind::CronJob);
    let goes_down =
        eviction_result.ready_before > 0 && eviction_result.fewest_ready == 0 && eviction_result.ready_after.is_sure();
    if eviction_result.is_bare()
        || eviction_result.stranded.is_possible()
        || !eviction_result.evicted.is_possible()
        || !(goes_down || is_job)
    {
        return;
    }
    let will = if eviction_result.evicted.is_sure() { "will" } else { "may" };
    let outcome = format!(
        "{will} be {}",
        if is_job { "interrupted, and begin again" } else { "down until its pods are placed again" }
    );
    let fix = match (is_job, eviction_result.is_node_lost) {
        (true, _) => "wait until it has ended, or let it resume its work",
        (_, true) => "spread its replicas over nodes and zones",
        _ => "run another replica, under a PodDisruptionBudget",
    };
    let is_spread =
        workload.pod().topology_spread_constraints.iter().any(|each| each.is_hard() && each.topology_key != HOSTNAME);
    let delay = if workload.kind == Kind::StatefulSet || is_spread {
        "it may have to wait until the lost Node objects are deleted"
    } else {
        "Kubernetes waits about six minutes for a lost node, unless its Node is deleted"
    };
    let finding = Finding::suspect(workload.field("spec"), outcome)
        .all_evidence(eviction_result.is_node_lost.then(|| delay.to_owned()))
        .all_evidence(
            eviction_result
                .on_new_nodes
                .is_possible()
                .then(|| format!("it waits for new nodes from {}", eviction_result.supplier)),
        );
    context.report(finding.key("").effect(Effect::Foreseen).fix(fix));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::whatif::*;
    use crate::rules::testing::{assert_says, budget};

    #[test]
    fn a_gap_needs_all_pods_to_go_at_once() {
        let together = app("api", "", "", "a a") + &nodes();
        assert_says(&foreseen(RULE.id, "drain a", &together), &["Suspect", "will be down until"]);
        assert_unforeseen(RULE.id, "drain a", &(app("api", "", "", "a b") + &nodes()));
        let guarded = together + &budget("guard", "api", "maxUnavailable: 1");
        assert_unforeseen(RULE.id, "drain a", &guarded);
        assert_says(&foreseen(RULE.id, "lose a", &guarded), &["six minutes"]);
    }
}
