use foregate_cluster::scheduler::eviction::{CountRange, EvictionResult, Outage};
use foregate_model::values::text::count;
use foregate_model::{Doubt, Effect, Finding};

use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "disruption/stranded",
    summary: "After a drain, a roll or a loss, a workload's replacements will not run",
    documentation: "\
Only `whatif` finds this. No node that is left takes the replacements and none would be added, or they would not start \
anywhere: a ConfigMap or an image has gone since their predecessors started, or a webhook that fails closed has no pod \
left. The finding says `may` where that depends on the \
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
    let outage = eviction_result.outage.as_ref();
    let (why, fix) = match (&eviction_result.refusal, outage) {
        (Some(_), _) => ("that cannot start again", "cure that first; its running pods only hide it"),
        (_, Some(Outage { webhook: Some(_), .. })) => (
            "that the API server refuses",
            "keep a pod of the webhook running, and leave the webhook's own pods out of its selectors",
        ),
        (_, Some(_)) => ("with nowhere to go", "run what adds nodes on nodes that stay, or on Fargate"),
        _ => ("with nowhere to go", "first add nodes that suit its pods, or loosen what keeps them off the others"),
    };
    let cause = outage.map(|Outage { of, webhook }| match webhook {
        Some(name) => format!("webhook {name} fails closed, and {of} will have no ready pod"),
        None => format!("no node is added while {of} has no ready pod"),
    });
    let refusal = eviction_result.refusal.as_ref().map(|refusal| refusal.why.clone());
    let left = match (eviction_result.ready_before, eviction_result.ready_after) {
        (0, _) => String::new(),
        (_, CountRange { most: 0, .. }) => ", and be down".to_owned(),
        (_, CountRange { least: 0, .. }) => ", and may be down".to_owned(),
        (before, after) => format!(", but keep {after} of its {before} ready"),
    };
    let chance = match (stranded.is_sure(), eviction_result.is_one_of_the_stranded) {
        (true, _) => None,
        (false, true) => Some("there is not room for all, and the scheduler's order decides which workload loses"),
        (false, false) => Some("this depends on the order of evictions, and on the nodes that the scheduler chooses"),
    };
    let finding = Finding::waits(
        eviction_result.workload.field("spec"),
        format!("{} have {pods} {why}{left}", if is_sure { "will" } else { "may" }),
    )
    .evidence(format!("{} ready now, and {} afterwards", eviction_result.ready_before, eviction_result.ready_after))
    .all_evidence(eviction_result.preempted.is_possible().then(|| "pods of a higher priority take its room".to_owned()))
    .all_evidence(refusal.into_iter().chain(cause))
    .all_evidence(eviction_result.obstacles.iter().cloned())
    .all_evidence(chance.map(str::to_owned))
    .doubt(Doubt::Unseen, eviction_result.doubt.clone())
    .doubted_if(!stranded.is_sure() && !eviction_result.is_one_of_the_stranded, Doubt::Harmless);
    context.report(finding.key("").effect(Effect::Foreseen).fix(fix));
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::testing::whatif::*;
    use crate::rules::testing::{any_pool, assert_says, describe, node, node_with, object};
    use crate::whatif::Harm;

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

    #[test]
    fn a_new_node_has_the_labels_of_the_old_one_but_not_its_name() {
        let on = |label: &str| app("api", LARGE, &format!("nodeSelector: {{{label}: a}}"), "a") + &nodes();
        assert_says(&foreseen(RULE.id, "roll a", &on("kubernetes.io/hostname")), &["nowhere to go, and be down"]);
        assert_unforeseen(RULE.id, "roll a", &on("topology.kubernetes.io/zone"));
    }

    #[test]
    fn an_image_that_is_gone_lives_only_on_the_old_nodes() {
        let gone = object("foregate.dev/v1", "Image", "'docker.io/library/api:latest'", "absence: {}");
        let keeping = |name| node_with(name, "images: [{names: ['docker.io/library/api:latest']}]");
        let api = app("api", "imagePullPolicy: IfNotPresent", "", "a") + &gone + &keeping("a");
        assert_says(&foreseen(RULE.id, "roll a", &api), &["will have 1 pod that cannot start again", "image/absent"]);
        let both = api + &keeping("b");
        assert_says(&foreseen(RULE.id, "roll a", &both), &["may have 1 pod that cannot start again"]);
    }

    #[test]
    fn a_daemon_set_must_start_on_each_new_node() {
        let agent = app("agent", "envFrom: [{secretRef: {name: key}}]", "", "a b")
            .edit("Deployment", "DaemonSet")
            .edit(", pod-template-hash: 5d", "")
            .edit("ReplicaSet, name: agent-5d", "DaemonSet, name: agent")
            + &nodes();
        assert_says(&foreseen(RULE.id, "roll a", &agent), &["cannot start again, but keep 1 of its 2 ready"]);
        assert_unforeseen(RULE.id, "drain a", &agent);
        assert!(forecast("roll a, roll b", &(agent + &object("v1", "Secret", "key", ""))).rows.is_empty());
    }

    #[test]
    fn a_webhook_that_fails_closed_needs_a_pod() {
        let behind = |on: &str, settings: &str| {
            app("api", "", "", "a") + &app("policy", "", "", on) + &webhook("policy", settings) + &nodes()
        };
        let only_api = "objectSelector: {matchLabels: {app: api}}";
        assert_says(
            &foreseen(RULE.id, "delete policy, drain a", &behind("b", only_api)),
            &["api will have 1 pod that the API server refuses", "check.example.com fails closed"],
        );
        assert_unforeseen(RULE.id, "lose a", &behind("a", only_api));
        assert_unforeseen(RULE.id, "lose a", &behind("a b", ""));
        assert_unforeseen(RULE.id, "lose a", &behind("a", "failurePolicy: Ignore"));

        // It is called for its own replacement.
        let harms = |steps: &str, settings: &str| {
            Vec::from_iter(forecast(steps, &behind("a", settings)).rows.iter().map(|row| row.harm))
        };
        assert_eq!(harms("lose a", ""), [Harm::Down; 2]);
        assert_eq!(harms("drain a", ""), [Harm::MayGoDown; 2]);
        assert_eq!(harms("lose a", "matchConditions: [{name: some}]"), [Harm::MayGoDown; 2]);
    }

    #[test]
    fn no_node_is_added_while_what_adds_them_is_stranded() {
        let group = object("eksctl.io/v1alpha5", "ClusterConfig", "shop", "nodeGroups: [{name: spare, maxSize: 9}]");
        for (image, supply) in [("karpenter/controller", any_pool()), ("cluster-autoscaler", group)] {
            let with_adder_on = |on: &str| {
                let adder = app("adder", "resources: {requests: {cpu: 1}}", "", on)
                    .edit("image: adder", &format!("image: {image}"));
                app("api", LARGE, "", "a")
                    + &adder
                    + &app("db", "resources: {requests: {cpu: 3500m}}", "", "b")
                    + &nodes()
                    + &supply
            };
            let stranded = forecast("lose a", &with_adder_on("a")).batch.findings;
            assert_says(
                &describe(&stranded[1]),
                &["api", "no node is added while Deployment default/adder has no ready pod"],
            );
            assert_unforeseen(RULE.id, "lose a", &with_adder_on("b"));
        }
    }

    #[test]
    fn replacements_share_the_limit_of_a_pool() {
        let limited = |cpu: &str| {
            let pool = any_pool().edit("spec: {template", &format!("spec: {{limits: {{cpu: {cpu}}}, template"));
            app("api", LARGE, "", "a") + &app("web", LARGE, "", "b") + &nodes() + &pool
        };
        let found = forecast("lose a, lose b", &limited("4")).batch.findings;
        assert_eq!(found.len(), 2);
        assert_says(
            &describe(&found[0]),
            &["Waits", "may have", "other replacements use up the limits of NodePool general"],
        );
        assert_unforeseen(RULE.id, "lose a, lose b", &limited("8"));
    }
}
