use std::collections::BTreeSet;

use foregate_cluster::scheduler::reason::ReasonKind;
use foregate_model::findings::repair::Repair;
use foregate_model::values::text::nearest;

use super::blocked::blocked_by;
use crate::analysis::placement::describe::topology_key;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/topology",
    summary: "A pod's topology spread cannot be met, or its topology key is on no node",
    documentation: "\
With `whenUnsatisfiable: DoNotSchedule`, a pod goes only to a node that has the `topologyKey` label and whose domain is \
within `maxSkew` of the emptiest one. Domains count even if their nodes are tainted or full, unless `nodeTaintsPolicy` is \
`Honor`, and with fewer domains than `minDomains` the emptiest counts as zero. Pod affinity needs its key on the node too.

Correct the key, add room in the empty domain, or use `ScheduleAnyway`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(blocked) = blocked_by(&[ReasonKind::TopologyLabel, ReasonKind::Spread], pods) else { return };
    if blocked.reason.obstacle == ReasonKind::TopologyLabel {
        let Some((field, key)) = topology_key(blocked.reason, pods.pending_pod()) else { return };
        let keys: BTreeSet<&str> = blocked.rejection.node.labels().keys().collect();
        let renamed = key
            .strip_prefix("failure-domain.beta.kubernetes.io/")
            .or(key.rsplit('/').next())
            .map(|name| format!("topology.kubernetes.io/{name}"));
        let meant = nearest(key, keys.iter().copied()).or_else(|| keys.get(renamed?.as_str()).copied());
        let finding =
            blocked.finding(field.clone(), &format!("no node that suits it has its topologyKey, {key}"), pods, context);
        let fix = match meant {
            Some(meant) => format!("did you mean {meant}?"),
            None => format!("use a label that the nodes have, or label them with {key}"),
        };
        return context.report(
            finding.note("no node has this label").fix(fix).repair(meant.map(|meant| Repair::suggest(field, meant))),
        );
    }
    let Some(constraint) = pods.spec.topology_spread_constraints.get(blocked.reason.index) else { return };
    let field = pods.workload.field("spec.topologySpreadConstraints").index(blocked.reason.index);
    let because = format!(
        "its spread over {} allows a skew of {}, and the emptiest domain cannot take it",
        constraint.topology_key, constraint.max_skew
    );
    let tainted = constraint.node_taints_policy != "Honor"
        && blocked.fit_error.rejections.iter().any(|rejection| rejection.has(ReasonKind::Taint));
    let fix = match constraint.min_domains {
        _ if tainted => "set nodeTaintsPolicy: Honor, so that tainted nodes do not count as empty domains".to_owned(),
        Some(least) if least > 1 => {
            format!("have at least {least} domains, lower minDomains, or use whenUnsatisfiable: ScheduleAnyway")
        }
        _ => "add room in the emptiest domain, raise maxSkew, or use whenUnsatisfiable: ScheduleAnyway".to_owned(),
    };
    context.report(blocked.finding(field, &because, pods, context).fix(fix));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn spread(key: &str, more: &str) -> String {
        let constraint = format!(
            "{{maxSkew: 1, topologyKey: {key}, whenUnsatisfiable: DoNotSchedule, labelSelector: {{matchLabels: {{app: web}}}}, {more}}}"
        );
        deployment("web", "", &format!("topologySpreadConstraints: [{constraint}]")).edit("replicas: 1", "replicas: 5")
    }

    #[test]
    fn a_key_that_no_node_has_is_denied() {
        let nodes = node("a", "topology.kubernetes.io/zone: a", "") + &node("b", "topology.kubernetes.io/zone: b", "");
        assert_says(
            &caught(RULE.id, &nodes, &spread("zone", "")),
            &["Fails Deny", "did you mean topology.kubernetes.io/zone?"],
        );
        assert_quiet(RULE.id, &nodes, &spread("topology.kubernetes.io/zone", ""));
    }

    #[test]
    fn a_tainted_domain_holds_the_others_back() {
        let nodes = node("a", "zone: a", "") + &node("b", "zone: b", "taints: [{key: gpu, effect: NoSchedule}]");
        assert_says(
            &caught(RULE.id, &nodes, &spread("zone", "")),
            &["Waits Warn", "only 1 of its 5 pods", "nodeTaintsPolicy: Honor"],
        );
        assert_quiet(RULE.id, &nodes, &spread("zone", "nodeTaintsPolicy: Honor"));
    }
}
