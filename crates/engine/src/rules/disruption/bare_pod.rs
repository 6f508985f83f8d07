use foregate_cluster::scheduler::eviction::EvictionResult;
use foregate_model::{Doubt, Effect, FieldPath, Finding};

use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "disruption/bare-pod",
    summary: "A Pod that no controller owns goes with its node",
    documentation: "\
Only `whatif` finds this. Nothing makes such a Pod again, and `kubectl drain` refuses to begin without `--force`.

Run it under a Deployment or a Job.",
    patches: &[],
    on: &[On::Evicted(check)],
};

fn check(eviction_result: &EvictionResult, context: &mut Context) {
    if eviction_result.is_bare() && eviction_result.evicted.is_possible() {
        let how = match (eviction_result.preempted.is_possible(), eviction_result.is_node_lost) {
            (true, _) => "a pod of a higher priority takes its room".to_owned(),
            (_, true) => format!("it is on node {}", eviction_result.node),
            _ => format!("it is on node {}, which `kubectl drain` leaves alone without --force", eviction_result.node),
        };
        let outcome = format!(
            "{} be gone for good: no controller owns it",
            if eviction_result.evicted.is_sure() { "will" } else { "may" }
        );
        let finding = Finding::fails(FieldPath::of("metadata.ownerReferences"), outcome)
            .evidence(how)
            .doubted_if(!eviction_result.evicted.is_sure(), Doubt::Harmless);
        context.report(
            finding.effect(Effect::Foreseen).fix("run it under a Deployment or a Job, or create it again afterwards"),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::whatif::*;
    use crate::rules::testing::{assert_says, object};

    #[test]
    fn only_a_pod_without_a_controller_is_lost() {
        let pod = |name: &str| object("v1", "Pod", name, "spec: {nodeName: a, containers: [{name: main}]}") + &nodes();
        assert_says(&foreseen(RULE.id, "drain a", &pod("debug")), &["will be gone for good", "--force"]);
        assert_unforeseen(RULE.id, "drain b", &pod("debug"));
        assert_unforeseen(
            RULE.id,
            "drain a",
            &pod(
                "db-1, ownerReferences: [{apiVersion: db.example.com/v1, kind: Database, name: db, controller: true}]",
            ),
        );
    }
}
