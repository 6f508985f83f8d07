use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::nearest;
use foregate_model::{FieldPath, Finding, Kind, Labels, Object};

use crate::analysis::covered;
use crate::analysis::lost_pods::{lost_workload, since_base};
use crate::analysis::makers::{is_new, operator_of_pods};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "disruption/selector",
    summary: "A PodDisruptionBudget selects no pod",
    documentation: "\
Such a budget protects nothing, and a drain can take all of the application's pods at once. It is reported, as \
`suspect`, only beside a workload that has no budget. A new one must also nearly select that workload, or be checked in \
a file beside the namespace's only one, since Helm creates a budget before its workload. With `--base` it is an \
error if the budget selected that workload at the base.

Give the budget the labels of the pods.",
    patches: &[],
    on: &[On::Kind(Kind::PodDisruptionBudget, check)],
};

const SEARCHED: usize = 100;

fn check(object: &Object, context: &mut Context) {
    let (Object::PodDisruptionBudget(budget), view) = (object, context.view) else { return };
    let meta = &budget.metadata;
    let selector = budget.spec.selector.as_ref();
    if covered::workloads(budget, view).is_none_or(|all| !all.is_empty())
        || selector.is_some_and(|selector| operator_of_pods(meta, &selector.match_labels, view).is_some())
    {
        return;
    }
    let wanted = || selector.into_iter().flat_map(|each| each.match_labels.iter());
    let is_near = |each: &&Workload| {
        let is_slip = |(key, value): (&str, &String)| {
            each.pod_labels()
                .iter()
                .any(|(own, has)| own == key && nearest(value, [has.as_str()]).is_some() || has == value && own != key)
        };
        each.metadata.name == meta.name
            || 2 * wanted().filter(|label| is_slip(*label) || each.pod_labels().value(label.0) == Some(label.1)).count()
                > wanted().count()
    };
    // Charts leave a budget behind for a part that is switched off, which harms nothing.
    let is_bare = |each: &&Workload| each.serves() && covered::budgets(each, view).is_empty();
    let bare: Vec<&Workload> = view.workloads_in(&meta.namespace).take(SEARCHED).filter(is_bare).collect();
    let near = bare.iter().copied().find(is_near);
    let is_alone =
        context.is_checking_files() && view.workloads_in(&meta.namespace).filter(|each| each.serves()).nth(1).is_none();
    let selects = |labels: &Labels| selector.is_some_and(|selector| selector.matches(labels));
    let old =
        view.base().and_then(|base| base.budgets().get(&meta.namespace, &meta.name).found()?.spec.selector.as_ref());
    let selected = |labels: &Labels| old.is_some_and(|old| old.matches(labels));
    let lost = lost_workload(&meta.namespace, selected, selects, view).filter(is_bare);
    let is_evident = near.or(lost).is_some() || !bare.is_empty() && (is_alone || !is_new(meta, view));
    if is_evident && !view.another_root_has_pods(&meta.namespace, selects) {
        let why = selector.map_or("it has no selector".to_owned(), |selector| format!("no pod has {selector}"));
        let finding = Finding::suspect(FieldPath::of("spec.selector"), format!("will protect nothing: {why}"))
            .all_evidence(near.map(|each| format!("the pods of {} have {}", each.id(), each.pod_labels())))
            .fix("give the selector the labels of the pods");
        context.report(since_base(finding, lost));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_new_budget_is_reported_only_beside_a_near_miss() {
        let shop = deployment("store-front", "", "");
        assert_says(
            &caught(RULE.id, &shop, &budget("any", "storefront", "")),
            &["Suspect Warn", "have app=store-front"],
        );
        assert_quiet(RULE.id, &shop, &budget("any", "store-front", ""));
        assert_quiet(RULE.id, &shop, &budget("any", "cart", ""));
        assert_quiet(RULE.id, &(shop.clone() + &budget("own", "store-front", "")), &budget("any", "storefront", ""));
        assert_says(&checked(RULE.id, &shop, &budget("any", "cart", "")).unwrap(), &["no pod has app=cart"]);
    }

    #[test]
    fn a_monitor_makes_no_pods_for_it() {
        let monitor = object("monitoring.coreos.com/v1", "PodMonitor", "storefront", "spec: {selector: {}}");
        let files = budget("any", "storefront", "") + &deployment("store-front", "", "") + &monitor;
        assert!(checked(RULE.id, "", &files).is_some());
    }

    #[test]
    fn it_is_an_error_to_lose_the_pods_that_the_base_protected() {
        let [base, branch] =
            ["store-front", "cart"].map(|app| budget("any", app, "") + &deployment("store-front", "", ""));
        assert_says(&source::without_cluster(&[&base], &[&branch]), &["disruption/selector Waits"]);
        assert_eq!(source::without_cluster(&[&base], &[&branch, &deployment("cart", "", "")]), "");
    }
}
