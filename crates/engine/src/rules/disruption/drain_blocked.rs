use foregate_cluster::scheduler::eviction::EvictionResult;
use foregate_model::values::text::count;
use foregate_model::{Doubt, Effect, Finding};

use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "disruption/drain-blocked",
    summary: "A PodDisruptionBudget keeps a drain from finishing",
    documentation: "\
Only `whatif --drain` finds this. The budget allows no eviction now and never will: it wants every pod, some pods are not \
ready, an earlier replacement finds no node, or two budgets overlap. A budget that only makes the drain take turns is fine.

Run more replicas, make room for the replacements, or loosen the budget.",
    patches: &[],
    on: &[On::Evicted(check)],
};

fn check(eviction_result: &EvictionResult, context: &mut Context) {
    let blocked = eviction_result.blocked;
    if blocked.is_possible() {
        let is_sure = blocked.is_sure() && eviction_result.doubt.is_none();
        let fix = if eviction_result.stranded.is_possible() {
            "make room for its replacements, which the budget waits for"
        } else {
            "run more ready replicas, or loosen the budget"
        };
        let outcome = format!("{} block the drain: {}", if is_sure { "will" } else { "may" }, eviction_result.budget);
        let finding = Finding::fails(eviction_result.workload.field("metadata.labels"), outcome)
            .evidence(format!("{} cannot be evicted", count(blocked.most, "pod")))
            .doubted_if(!is_sure, Doubt::Harmless);
        context.report(finding.key("").effect(Effect::Foreseen).fix(fix));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::whatif::*;
    use crate::rules::testing::{assert_says, budget};

    #[test]
    fn a_budget_blocks_only_if_it_is_never_met_again() {
        let guarded = |pod: &str, spec: &str| app("api", "", pod, "a a") + &nodes() + &budget("guard", "api", spec);
        assert_says(
            &foreseen(RULE.id, "drain a", &guarded("", "minAvailable: 2")),
            &["will block the drain", "guard wants 2 ready"],
        );
        assert_unforeseen(RULE.id, "drain a", &guarded("", "maxUnavailable: 1"));
        assert_unforeseen(RULE.id, "lose a", &guarded("", "minAvailable: 2"));
        let pinned = guarded("nodeSelector: {kubernetes.io/hostname: a}", "maxUnavailable: 1");
        assert_says(&foreseen(RULE.id, "drain a", &pinned), &["1 pod cannot be evicted", "make room"]);
        let twice = guarded("", "maxUnavailable: 2") + &budget("other", "api", "maxUnavailable: 2");
        assert_says(&foreseen(RULE.id, "drain a", &twice), &["overlap"]);
    }
}
