use foregate_model::{Doubt, FieldPath, Kind, Object};

use super::symptom::seen;
use crate::analysis::health::conditions::failure_of;
use crate::analysis::health::node_pools;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/node-pool",
    summary: "Karpenter cannot launch nodes for a NodePool",
    documentation: "\
The conditions of a NodePool, of its node class or of a NodeClaim say that no node comes. The finding quotes the \
condition. A class that is not ready is reported in place of its pools. A NodeClaim counts once its launch has failed, \
or if its node has not joined after five minutes. A pool that is ready, but whose last nodes did not join, is only \
`suspect`, since it may have been cured.

Correct what the condition names. It is most often a selector that finds no subnet, security group or image.",
    patches: &[],
    on: &[On::Status(&node_pools::KINDS, check)],
};

/// By the type of the condition.
const CURES: [(&str, &str); 7] = [
    ("SubnetsReady", "correct subnetSelectorTerms, or give the subnets the tags that it selects"),
    ("SecurityGroupsReady", "correct securityGroupSelectorTerms, or give the groups the tags that it selects"),
    ("AMIsReady", "correct amiSelectorTerms, so that it finds an image for this version of Kubernetes"),
    ("InstanceProfileReady", "correct the class's role, and let Karpenter pass it and make an instance profile"),
    ("Launched", "correct what EC2 refuses: most often a right of Karpenter's role, or a quota of the account"),
    ("Registered", JOIN),
    (
        "Initialized",
        "see what the node lacks with `kubectl describe node`: its network plugin, a driver or a startup taint",
    ),
];
const JOIN: &str =
    "give the nodes' role an access entry, and their subnets and security groups a way to the API server";

fn check(object: &Object, context: &mut Context) {
    let view = context.view;
    let field = FieldPath::of("status.conditions");
    let Some(failure) = failure_of(object, view) else {
        if object.conditions().iter().any(|each| each.is("NodeRegistrationHealthy", "False")) {
            let finding = seen(field, "has launched nodes that did not join the cluster");
            context.report(finding.doubted(Doubt::Harmless).fix(JOIN));
        }
        return;
    };
    if node_pools::failed_part(object, view).is_some_and(|part| part.kind() != object.kind()) {
        return;
    }
    let outcome = if object.kind() == Kind::NodeClaim { "brings no node" } else { "launches no node" };
    let cure = CURES.iter().find(|(name, _)| *name == failure.name).map(|(_, cure)| *cure);
    let finding = seen(field, format!("{outcome}: {}", failure.words()));
    let finding = finding.fix(cure.unwrap_or("correct what the condition names; Karpenter's log says more"));
    context.report(finding.explained_by(rule_names!["node/pool-class", "node/pool-requirements"]));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::status::*;
    use crate::rules::testing::*;

    #[test]
    fn a_class_that_is_not_ready_is_reported_in_place_of_its_pool() {
        let failing = node_class(NO_SUBNETS) + &node_pool("{type: Ready, status: 'False'}");
        assert_says(&observed(RULE.id, &failing), &["EC2NodeClass main", "SubnetsNotFound", "subnetSelectorTerms"]);
        assert_no_symptom(&(node_class(IS_READY) + &node_pool(IS_READY)));
    }

    #[test]
    fn a_claim_counts_once_its_launch_has_failed_or_its_node_is_late() {
        let launch =
            |reason: &str| node_claim("11:59", &format!("{{type: Launched, status: Unknown, reason: {reason}}}"));
        assert_says(&observed(RULE.id, &launch("Unauthorized")), &["brings no node: Unauthorized", "Karpenter's role"]);
        assert_no_symptom(&launch("AwaitingReconciliation"));
        let joining = "{type: Launched, status: 'True'}, {type: Registered, status: Unknown, reason: NodeNotFound}";
        assert_says(&observed(RULE.id, &node_claim("11:50", joining)), &["NodeNotFound", "access entry"]);
        assert_no_symptom(&node_claim("11:58", joining));
    }

    #[test]
    fn nodes_that_did_not_join_earlier_are_only_suspect() {
        let pool = node_pool(&format!("{IS_READY}, {{type: NodeRegistrationHealthy, status: 'False'}}"));
        assert_says(&observed(RULE.id, &(pool + &node_class(IS_READY))), &["Suspect", "did not join"]);
    }
}
