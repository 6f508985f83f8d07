use crate::model::eksctl::{FargateProfile, FargateSelector};
use crate::model::node::COMPUTE_TYPE;
use crate::model::repair::Repair;
use crate::model::text::list;
use crate::model::workload::Workload;
use crate::model::{Basis, FieldPath, Finding, Kind};
use crate::rules::{Checks, Context, On, Pods};

pub const RULE: Checks = Checks {
    id: "fargate/no-profile",
    summary: "A pod matches no Fargate profile, and nothing else can run it",
    documentation: "\
Fargate takes a pod only if one selector of a profile matches its namespace and all of the selector's labels. The labels \
must be on the pod, so in a workload they belong on the template. In a cluster without EC2 nodes, any other pod stays \
Pending for ever.

Profiles are not Kubernetes objects. They come from an eksctl file, and without them the rule is skipped.

Add the label that the profile asks for, or deploy to a namespace that a profile selects.",
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let outlook = pods.outlook();
    if !outlook.has_only_fargate() || !context.knows(Kind::ClusterConfig) {
        return;
    }
    let workload = pods.workload;
    let selectors = || {
        context
            .cluster
            .fargate_profiles()
            .flat_map(|profile| profile.selectors.iter().map(move |selector| (profile, selector)))
    };
    let nearest = selectors()
        .filter(|(_, selector)| selector.covers(workload.namespace()))
        .min_by_key(|(_, selector)| selector.unmet(workload.pod_labels()).count());
    let finding = match nearest {
        Some((profile, selector)) => label_miss(workload, profile, selector),
        None => {
            let mut namespaces: Vec<&str> = selectors().map(|(_, selector)| selector.namespace.as_str()).collect();
            namespaces.dedup();
            Finding::fails(
                FieldPath::of("metadata.namespace"),
                format!("will stay Pending: no Fargate profile selects namespace {}", workload.namespace()),
            )
            .evidence(format!("the profiles select {}", list(namespaces)))
            .fix(format!("deploy to one of those namespaces, or create a Fargate profile for {}", workload.namespace()))
        }
    };
    let finding = finding.evidence("the cluster has no EC2 nodes, and nothing that would add any").key("profile");
    context.report(outlook.qualified(finding, pods).rests_on([Basis::all(Kind::ClusterConfig, "")]));
}

fn label_miss(workload: &Workload, profile: &FargateProfile, selector: &FargateSelector) -> Finding {
    let labels = workload.pod_labels();
    let Some((key, value)) = selector.unmet(labels).next() else {
        return Finding::fails(
            workload.field("metadata.annotations").key(COMPUTE_TYPE),
            format!("will stay Pending: its annotation {COMPUTE_TYPE}: ec2 keeps it off Fargate"),
        )
        .fix(format!("remove the annotation, so that Fargate profile {} takes the pod", profile.name));
    };
    let field = workload.field("metadata.labels").key(key);
    let has =
        labels.value(key).map_or_else(|| "the pod lacks it".to_owned(), |actual| format!("the pod has {key}={actual}"));
    let wanted = list(selector.unmet(labels).map(|(key, value)| format!("`{key}: {value}`")));
    let is_literal = !key.contains(['*', '?']) && !value.contains(['*', '?']);
    Finding::fails(
        field.clone(),
        format!("will stay Pending: Fargate profile {} wants the label {key}={value}, and {has}", profile.name),
    )
    .note(format!("the profile wants {key}={value}"))
    .fix(format!("put {wanted} in {}", workload.field("metadata.labels")))
    .repair(is_literal.then(|| Repair::suggest(field, value.as_str())))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn profile(selector: &str) -> String {
        object(
            "eksctl.io/v1alpha5",
            "ClusterConfig",
            "demo",
            &format!("fargateProfiles: [{{name: apps, selectors: [{{{selector}}}]}}]"),
        )
    }

    #[test]
    fn a_label_miss_is_denied() {
        let api = deployment("api", "", "");
        insta::assert_snapshot!(caught(RULE.id, &profile("namespace: default, labels: {app: web}"), &api), @r"
        Fails Deny: Deployment default/api will stay Pending: Fargate profile apps wants the label app=web, and the pod has app=api
        the cluster has no EC2 nodes, and nothing that would add any
        fix: put `app: web` in spec.template.metadata.labels
        ");
        assert!(judge_with("", &cluster(&profile("namespace: 'def*', labels: {app: 'a?i'}")), &api).is_empty());
    }

    #[test]
    fn a_namespace_miss_is_denied_unless_a_node_can_run_the_pod() {
        let (api, other) = (deployment("api", "", ""), profile("namespace: shop"));
        assert_says(&caught(RULE.id, &other, &api), &["Fails Deny", "the profiles select shop"]);
        assert_quiet(RULE.id, &(other + &node("a", "", "")), &api);
    }
}
