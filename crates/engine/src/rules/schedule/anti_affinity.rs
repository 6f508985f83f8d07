use foregate_cluster::scheduler::reason::ReasonKind;

use super::blocked::blocked_by;
use crate::analysis::placement::describe::selected_by;
use crate::analysis::placement::scheduling::repelling_terms;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/anti-affinity",
    summary: "Anti-affinity keeps a pod off every node that suits it",
    documentation: "\
Required anti-affinity works in both directions: a pod's own terms keep it from other pods, and their terms keep it from \
them. Replicas that avoid each other need a node, or a zone, each.

Run fewer replicas, add nodes, or make the anti-affinity preferred.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(blocked) = blocked_by(&[ReasonKind::AntiAffinity, ReasonKind::Repelled], pods) else { return };
    let own = pods
        .spec
        .affinity
        .pod_anti_affinity
        .required
        .get(blocked.reason.index)
        .filter(|_| blocked.reason.obstacle == ReasonKind::AntiAffinity);
    let finding = match own {
        Some(term) => {
            let field = pods
                .workload
                .field("spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution")
                .index(blocked.reason.index);
            let because = format!(
                "its anti-affinity needs a {} without a pod with {}, and none is left",
                term.topology_key,
                selected_by(term)
            );
            blocked
                .finding(field, &because, pods, context)
                .fix("run fewer replicas, add nodes, or use preferredDuringSchedulingIgnoredDuringExecution")
        }
        None => {
            let term = repelling_terms(pods.pending_pod(), context.view.hints()).into_iter().map(selected_by).min();
            let because = format!(
                "other pods' anti-affinity keeps pods with {} off every node left for it",
                term.unwrap_or_else(|| "its labels".to_owned())
            );
            blocked
                .finding(pods.workload.field("metadata.labels"), &because, pods, context)
                .fix("change the label that those pods avoid, or add nodes")
        }
    };
    context.report(finding);
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn replicas_that_avoid_each_other_need_a_node_each() {
        let (nodes, web) = (node("a", "", "") + &node("b", "", ""), deployment("web", "", &avoiding("web")));
        assert_says(
            &caught(RULE.id, &nodes, &web.edit("replicas: 1", "replicas: 3")),
            &["Waits Warn", "only 2 of its 3 pods"],
        );
        assert_quiet(RULE.id, &nodes, &web.edit("replicas: 1", "replicas: 2"));
    }

    #[test]
    fn another_pods_anti_affinity_counts() {
        let cluster = node("a", "", "") + &running("db", "a", "", &avoiding("web"));
        assert_says(&caught(RULE.id, &cluster, &deployment("web", "", "")), &["keeps pods with app=web off"]);
        assert_quiet(RULE.id, &cluster, &deployment("api", "", ""));
    }
}
