use foregate_model::{Doubt, FieldPath, Finding, Kind, Object};

use crate::analysis::covered;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "disruption/overlap",
    summary: "Two PodDisruptionBudgets select the same pods",
    documentation: "\
The API server refuses to evict a pod that more than one budget selects, whatever they allow, so every drain of its \
node hangs. One budget may be about to replace the other, so this is never denied.

Keep one budget for each pod, or narrow the wider selector.",
    patches: &[],
    on: &[On::Kind(Kind::PodDisruptionBudget, check)],
};

const SEARCHED: usize = 200;

fn check(object: &Object, context: &mut Context) {
    let (Object::PodDisruptionBudget(budget), view) = (object, context.view) else { return };
    let name = &budget.metadata.name;
    let workloads = covered::workloads(budget, view).unwrap_or_default().into_iter().take(SEARCHED);
    for workload in workloads.filter(|each| each.serves() && each.kind != Kind::DaemonSet && each.replicas() > 0) {
        let others = covered::budgets(workload, view).into_iter().filter(|other| other.metadata.name != *name);
        let Some(other) = others.map(|other| &other.metadata).min_by_key(|other| &other.name) else {
            continue;
        };
        let outcome = format!(
            "will make the pods of {} impossible to evict: PodDisruptionBudget {} selects them too",
            workload.id(),
            other.name
        );
        let finding = Finding::fails(FieldPath::of("spec.selector"), outcome)
            .key(format!("{}/{}", name.min(&other.name), name.max(&other.name)))
            .fix("keep one budget for these pods, or narrow the wider selector")
            .contradicts(Kind::PodDisruptionBudget, other)
            .doubted(Doubt::Elsewhere);
        context.report_once(if *name < other.name { finding } else { finding.echo() });
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_pod_has_one_budget() {
        let here = deployment("api", "", "") + &deployment("web", "", "") + &budget("api", "api", "");
        let all = object("policy/v1", "PodDisruptionBudget", "all", "spec: {selector: {}}");
        assert_says(&caught(RULE.id, &here, &all), &["Fails Warn", "PodDisruptionBudget api selects them too"]);
        assert_quiet(RULE.id, &here, &budget("web", "web", ""));
        assert_quiet(RULE.id, &here, &budget("api", "api", ""));
    }
}
