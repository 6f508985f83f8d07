use std::collections::BTreeSet;

use foregate_cluster::View;
use foregate_cluster::scheduler::reason::ReasonKind;
use foregate_model::findings::repair::Repair;
use foregate_model::values::selector::Requirement;
use foregate_model::values::text::{list, nearest};
use foregate_model::{FieldPath, Verdict};

use super::awaited::labels;
use super::blocked::blocked_by;
use crate::analysis::placement::describe::unmet;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/node-selector",
    summary: "No node has the labels that a pod requires",
    documentation: "\
A pod's `nodeSelector`, its required node affinity and its RuntimeClass's selector must all hold on one node. The finding \
names the requirement that the nearest node misses, the values that nodes do have, and a key or value that is spelt \
nearly alike.

The rule is quiet if a NodePool or a node group could supply such a node, even one that has none now. A label that an \
agent such as Node Feature Discovery sets later only warns, and a DaemonSet may match no node. So does a \
node group while the groups are unread, and a release's label that its own NodePool may bring, unless either is a near \
miss of one in use.

Correct the requirement, or label some nodes.",
    patches: &[],
    on: &[On::Workload(check)],
};

/// Labels that appear on a node only once some DaemonSet has run there.
const SET_BY_AGENTS: [&str; 3] = ["feature.node.kubernetes.io/", "nvidia.com/", "katacontainers.io/"];

fn check(pods: &Pods, context: &mut Context) {
    let Some(blocked) = blocked_by(&[ReasonKind::Selector], pods) else { return };
    let unmet = unmet(pods.pending_pod(), &blocked.rejection.node);
    let Some((field, wanted)) = unmet.first() else {
        let finding = blocked.finding(
            pods.workload.field("spec.affinity.nodeAffinity"),
            "its node affinity has only empty terms, which match no node",
            pods,
            context,
        );
        return context.report(finding.fix("give each term a requirement, or remove the affinity"));
    };
    let is_alone = context.view.hints().nodes().all(|node| !wanted.holds_for(node.labels()));
    let because = format!(
        "no node {} {}",
        if is_alone { "has" } else { "that meets its other needs has" },
        list(unmet.iter().map(|(_, each)| each))
    );
    let mut finding = blocked.finding(field.clone(), &because, pods, context).note("no node has this");
    if finding.verdict == Verdict::Fails
        && unmet.iter().all(|(_, each)| SET_BY_AGENTS.iter().any(|prefix| each.key.starts_with(prefix)))
    {
        finding.verdict = Verdict::Waits;
    }
    let values = values_of(&wanted.key, context.view.hints());
    let (fix, repair) = cure(field, wanted, &values, context.view.hints());
    let seen =
        if !values.is_empty() { Some(format!("{} is {} in this cluster", wanted.key, list(&values))) } else { None };
    context.report(finding.all_evidence(seen).fix(fix).repair(repair));
}

fn values_of<'a>(key: &str, view: View<'a>) -> BTreeSet<&'a str> {
    labels(view).filter(|(has, _)| *has == key).map(|(_, value)| value).collect()
}

fn cure(field: &FieldPath, wanted: &Requirement, values: &BTreeSet<&str>, view: View) -> (String, Option<Repair>) {
    let is_selector = matches!(field.steps().last(), Some(foregate_model::values::field::Step::Key(_)));
    let alike = wanted
        .values
        .iter()
        .enumerate()
        .find_map(|(index, value)| Some((index, nearest(value, values.iter().copied())?)));
    match alike.filter(|_| wanted.operator == "In") {
        Some((index, meant)) => {
            let field = if is_selector { field.clone() } else { field.clone().key("values").index(index) };
            (format!("did you mean {}={meant}?", wanted.key), Some(Repair::suggest(field, meant)))
        }
        None if !values.is_empty() => {
            (format!("require a value of {} that nodes have, or add nodes with {wanted}", wanted.key), None)
        }
        None => {
            let keys: BTreeSet<&str> = labels(view).map(|(key, _)| key).collect();
            let same_name = |key: &&str| key.rsplit('/').next() == wanted.key.rsplit('/').next();
            match nearest(&wanted.key, keys.iter().copied()).or_else(|| keys.iter().copied().find(same_name)) {
                Some(meant) => (
                    format!("did you mean the label {meant}?"),
                    (!is_selector).then(|| Repair::suggest(field.clone().key("key"), meant)),
                ),
                None => (format!("remove the requirement, or give some nodes the label {}", wanted.key), None),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn selecting(labels: &str) -> String {
        deployment("api", "", &format!("nodeSelector: {{{labels}}}"))
    }

    #[test]
    fn a_selector_that_no_node_meets_is_denied_with_the_near_spelling() {
        let nodes = node("a", "example.com/pool: general", "");
        insta::assert_snapshot!(caught(RULE.id, &nodes, &selecting("example.com/pool: genral")), @r"
        Fails Deny: Deployment default/api will stay Pending: no node has example.com/pool=genral
        node a: example.com/pool is general
        example.com/pool is general in this cluster
        fix: did you mean example.com/pool=general?
        ");
        assert_says(
            &caught(RULE.id, &nodes, &selecting("pool: general")),
            &["did you mean the label example.com/pool?"],
        );
        assert_quiet(RULE.id, &nodes, &selecting("example.com/pool: general"));
    }

    #[test]
    fn a_label_that_an_agent_sets_only_waits_and_a_daemon_set_may_match_nothing() {
        assert_says(
            &caught(RULE.id, &node("a", "", ""), &selecting("nvidia.com/gpu.present: 'true'")),
            &["Waits Warn"],
        );
        assert_quiet(
            RULE.id,
            &node("a", "", ""),
            &selecting("kubernetes.io/os: windows").edit("Deployment", "DaemonSet"),
        );
    }

    #[test]
    fn no_pool_reaches_another_region() {
        let labels = "topology.kubernetes.io/region: eu-west-1, topology.kubernetes.io/zone: eu-west-1a";
        let here = node("a", labels, "providerID: 'aws:///eu-west-1a/i-1'") + &any_pool();
        let within = |zone| deployment("api", "", &format!("nodeSelector: {{topology.kubernetes.io/zone: {zone}}}"));
        assert_says(&caught(RULE.id, &here, &within("us-east-1a")), &["Fails Deny"]);
        assert_quiet(RULE.id, &here, &within("eu-west-1c"));
    }

    #[test]
    fn a_daemon_sets_controller_does_not_see_its_runtime_class() {
        let class = object("node.k8s.io/v1", "RuntimeClass", "kata", "scheduling: {nodeSelector: {pool: kata}}");
        let nodes = node("a", "pool: kata", "") + &node("b", "pool: web", "") + &class;
        let agent =
            |pod| deployment("agent", "", &format!("runtimeClassName: kata, {pod}")).edit("Deployment", "DaemonSet");
        assert_says(&caught(RULE.id, &nodes, &agent("")), &["only 1 of its 2 pods"]);
        assert_quiet(RULE.id, &nodes, &agent("nodeSelector: {pool: kata}"));
    }
}
