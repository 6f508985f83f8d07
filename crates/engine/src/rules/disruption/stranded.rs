use foregate_cluster::scheduler::eviction::EvictionResult;
use foregate_model::values::text::count;
use foregate_model::{Doubt, Effect, Finding};

use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "disruption/stranded",
    summary: "After a drain or a loss, a workload's replacements will not run",
    documentation: "\
Only `whatif` finds this. No node that is left takes the replacements and none would be added, or they would not start \
anywhere: a ConfigMap has gone since their predecessors started, say. The finding says `may` where that depends on the \
order of evictions or on the scheduler's choices. It is then `suspect`, unless one of several workloads is sure to lose.

Add nodes that suit the pods first, or move the volume that ties them.",
    patches: &[],
    on: &[On::Evicted(check)],
};

fn check(eviction_result: &EvictionResult, context: &mut Context) {
    let stranded = eviction_result.stranded;
    if !stranded.is_possible() {
        return;
    }
    let is_sure = stranded.is_sure() && eviction_result.doubt.is_none();
    let pods = if stranded.is_sure() && stranded.least < stranded.most {
        format!("{stranded} pods")
    } else {
        count(stranded.most, "pod")
    };
    let (why, fix) = match &eviction_result.refusal {
        Some(_) => ("that cannot start again", "cure that first; its running pods only hide it"),
        None => ("with nowhere to go", "first add nodes that suit its pods, or loosen what keeps them off the others"),
    };
    let chance = match (stranded.is_sure(), eviction_result.is_one_of_the_stranded) {
        (true, _) => None,
        (false, true) => Some("there is not room for all, and the scheduler's order decides which workload loses"),
        (false, false) => Some("this depends on the order of evictions, and on the nodes that the scheduler chooses"),
    };
    let finding = Finding::waits(
        eviction_result.workload.field("spec"),
        format!("{} have {pods} {why}", if is_sure { "will" } else { "may" }),
    )
    .evidence(format!("{} ready now, and {} afterwards", eviction_result.ready_before, eviction_result.ready_after))
    .all_evidence(eviction_result.preempted.is_possible().then(|| "pods of a higher priority take its room".to_owned()))
    .all_evidence(
        eviction_result.refusal.iter().chain(&eviction_result.obstacles).cloned().chain(chance.map(str::to_owned)),
    )
    .doubt(Doubt::Unseen, eviction_result.doubt.clone())
    .doubted_if(!stranded.is_sure() && !eviction_result.is_one_of_the_stranded, Doubt::Harmless);
    context.report(finding.key("").effect(Effect::Foreseen).fix(fix));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::whatif::*;
    use crate::rules::testing::{any_pool, assert_says, node, object};

    const LARGE: &str = "resources: {requests: {cpu: 3}}";

    #[test]
    fn a_replacement_needs_room_or_a_new_node() {
        let full = app("api", LARGE, "", "a") + &app("db", LARGE, "", "b") + &nodes();
        assert_says(
            &foreseen(RULE.id, "drain a", &full),
            &["Waits", "api will have 1 pod with nowhere to go", "only 1 cpu free"],
        );
        assert_unforeseen(RULE.id, "drain a", &(full.clone() + &node("c", "", "")));
        assert_unforeseen(RULE.id, "drain a", &(full + &any_pool()));
    }

    #[test]
    fn a_config_map_that_has_gone_bites_at_the_drain() {
        let reading = app("api", "envFrom: [{configMapRef: {name: site}}]", "", "a") + &nodes();
        assert_says(&foreseen(RULE.id, "drain a", &reading), &["cannot start again", "ConfigMap site does not exist"]);
        assert_unforeseen(RULE.id, "drain a", &(reading + &object("v1", "ConfigMap", "site", "")));
    }
}
