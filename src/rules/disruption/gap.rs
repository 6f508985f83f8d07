use crate::model::node::HOSTNAME;
use crate::model::{Effect, Finding, Kind};
use crate::rules::{Context, On, Rule};
use crate::scheduler::eviction::Fate;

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

fn check(fate: &Fate, context: &mut Context) {
    let workload = &fate.workload;
    let is_job = matches!(workload.kind, Kind::Job | Kind::CronJob);
    let goes_down = fate.ready_before > 0 && fate.fewest_ready == 0 && fate.ready_after.is_sure();
    if fate.is_bare() || fate.stranded.is_possible() || !fate.evicted.is_possible() || !(goes_down || is_job) {
        return;
    }
    let will = if fate.evicted.is_sure() { "will" } else { "may" };
    let outcome = format!(
        "{will} be {}",
        if is_job { "interrupted, and begin again" } else { "down until its pods are placed again" }
    );
    let fix = match (is_job, fate.is_node_lost) {
        (true, _) => "wait until it has ended, or let it resume its work",
        (_, true) => "spread its replicas over nodes and zones",
        _ => "run another replica, under a PodDisruptionBudget",
    };
    let is_spread =
        workload.pod().topology_spread_constraints.iter().any(|each| each.is_hard() && each.topology_key != HOSTNAME);
    let delay = match workload.kind == Kind::StatefulSet || is_spread {
        true => "it may have to wait until the lost Node objects are deleted",
        false => "Kubernetes waits about six minutes for a lost node, unless its Node is deleted",
    };
    let finding = Finding::suspect(workload.field("spec"), outcome)
        .all_evidence(fate.is_node_lost.then(|| delay.to_owned()))
        .all_evidence(
            fate.on_new_nodes.is_possible().then(|| format!("it waits for new nodes from {}", fate.supplier)),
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
