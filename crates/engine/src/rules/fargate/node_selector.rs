use foregate_cluster::View;
use foregate_model::Finding;
use foregate_model::kinds::node::COMPUTE_TYPE;
use foregate_model::values::selector::{NodeTerm, Requirement};

use super::claims::{OR_EC2, if_claimed, pending};
use crate::analysis::pods::Pods;
use crate::rules::{On, Rule};

pub const RULE: Rule = Rule {
    id: "fargate/node-selector",
    summary: "A pod that Fargate takes asks for a node that Fargate never has",
    documentation: "\
A profile claims a pod by its namespace and labels alone. A `nodeSelector` or a required node affinity does not send it \
back to EC2, not even `compute-type NotIn [fargate]`; the pod stays Pending. Fargate's nodes are Linux on amd64, with a \
zone, a region and a host name, and no other labels.

Remove the constraint. To keep a matching pod on EC2, give it the annotation `eks.amazonaws.com/compute-type: ec2`.",
    patches: &[],
    on: &[On::Workload(|pods, context| if_claimed(pods, context, faults))],
};

/// Whether some Fargate node could meet a requirement.
fn could_meet(requirement: &Requirement) -> bool {
    match requirement.key.as_str() {
        "kubernetes.io/os" | "beta.kubernetes.io/os" => requirement.allows(Some("linux")),
        "kubernetes.io/arch" | "beta.kubernetes.io/arch" => requirement.allows(Some("amd64")),
        COMPUTE_TYPE => requirement.allows(Some("fargate")),
        key => {
            key.starts_with("topology.")
                || key.starts_with("failure-domain.")
                || key == "kubernetes.io/hostname"
                || requirement.allows(None)
        }
    }
}

pub fn faults(pods: &Pods, _: View) -> Vec<Finding> {
    let unmet_in = |term: &NodeTerm| term.match_expressions.iter().find(|each| !could_meet(each)).cloned();
    let by_affinity = || {
        let terms = &pods.spec.affinity.node_affinity.required.as_ref()?.node_selector_terms;
        terms.iter().map(unmet_in).collect::<Option<Vec<_>>>()?.into_iter().next()
    };
    let by_selector = pods.pending_pod().selector_requirements().find(|each| !could_meet(each));
    let unmet = by_selector
        .map(|each| ("spec.nodeSelector", each))
        .or_else(|| Some(("spec.affinity.nodeAffinity", by_affinity()?)));
    let finding = |(field, requirement)| {
        pending(pods.workload.field(field), format!("it asks for a node with {requirement}, which no Fargate node has"))
            .note("not on Fargate")
            .fix(format!("remove the constraint, {OR_EC2} or annotating it {COMPUTE_TYPE}: ec2"))
    };
    unmet.map(finding).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::fargate::*;
    use crate::rules::testing::*;

    #[test]
    fn only_what_no_fargate_node_has_is_denied() {
        let selecting = |labels: &str| deployment("api", "", &format!("nodeSelector: {{{labels}}}"));
        assert_says(
            &caught(RULE.id, &claiming(), &selecting("kubernetes.io/arch: arm64")),
            &["Fails Deny", "arch=arm64"],
        );
        caught(RULE.id, &claiming(), &selecting("eks.amazonaws.com/nodegroup: main"));
        assert_quiet(
            RULE.id,
            &claiming(),
            &selecting("kubernetes.io/os: linux, topology.kubernetes.io/zone: eu-west-1a"),
        );

        let away = "{matchExpressions: [{key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}]}";
        let with_terms = |terms: &str| {
            deployment(
                "api",
                "",
                &format!(
                    "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{terms}]}}}}}}"
                ),
            )
        };
        caught(RULE.id, &claiming(), &with_terms(away));
        assert_quiet(RULE.id, &claiming(), &with_terms(&format!("{away}, {}", away.edit("NotIn", "In"))));
    }
}
