use foregate_cluster::scheduler::pending_pod::FARGATE_PROFILE_LABEL;
use foregate_model::findings::repair::{Patch, Repair};
use foregate_model::{Doubt, Finding, Kind};

use super::miss::NearestSelector;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "fargate/near-miss",
    summary: "A pod that seems meant for Fargate will land on EC2, or under another profile",
    documentation: "\
In a cluster with both, a pod that misses every profile runs on EC2 and nobody notices. The rule warns only where \
something shows the intent: a label with a slip in its value, key or case; the label on the workload or the Namespace \
instead of the pod; the profile's Fargate label in another namespace; the annotation `eks.amazonaws.com/compute-type: ec2` \
on a pod that would match; or an `eks.amazonaws.com/fargate-profile` label that names a profile the pod does not match. A \
plain EC2 workload gets no finding.

If the label stands on the workload itself, the template lacks that key, and Fargate could then run the pod, the webhook \
copies it to the template.

Correct the label or the namespace.",
    patches: &[Patch::FargateLabel],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    let uses_fargate = view.has_fargate_nodes() || view.has_tried(Kind::ClusterConfig);
    // A stored Pod was matched once, when it was made.
    if !uses_fargate
        || workload.kind == Kind::DaemonSet
        || !pods.workload.node_name().is_empty()
        || !view.demand(Kind::ClusterConfig)
    {
        return;
    }
    let is_unclaimed = pods.pending_pod().has_default_scheduler();
    if is_unclaimed && pods.scheduling_result().has_only_fargate() {
        return;
    }
    let miss = is_unclaimed.then(|| NearestSelector::nearest(workload, view)).flatten().filter(|miss| miss.is_near);
    let finding = match miss {
        Some(miss) => Some(
            miss.finding("will not run on Fargate", pods, view)
                .doubt(Doubt::Harmless, Some("it is left to the EC2 nodes, which may go unnoticed".to_owned())),
        ),
        None => other_profile(pods, context),
    };
    context.report_all(finding);
}

fn other_profile(pods: &Pods, context: &Context) -> Option<Finding> {
    let named = pods.workload.pod_labels().value(FARGATE_PROFILE_LABEL)?;
    let matched = pods.pending_pod().fargate;
    if matched.is_some_and(|profile| profile.name == named) {
        return None;
    }
    let exists = context.view.fargate_profiles().any(|profile| profile.name == named);
    let fault = if exists { "whose selectors it does not match" } else { "which does not exist" };
    let field = pods.workload.field("metadata.labels").key(FARGATE_PROFILE_LABEL);
    let fix = match matched {
        Some(profile) => format!("name {}, which does match, or remove the label", profile.name),
        None => "create a profile that selects the pod, or remove the label".to_owned(),
    };
    let finding =
        Finding::suspect(field.clone(), format!("will not run under Fargate profile {named}, {fault}")).fix(fix);
    Some(finding.repair(matched.map(|profile| Repair::suggest(field, profile.name.as_str()))))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::fargate::*;
    use crate::rules::testing::*;

    fn mixed(selector: &str) -> String {
        profile(selector) + &node("a", "", "")
    }

    fn labelled(labels: &str) -> String {
        deployment("api", "", "").edit("labels: {app: api", &format!("labels: {{app: api, {labels}"))
    }

    #[test]
    fn a_slip_warns_and_a_plain_workload_does_not() {
        let cluster = mixed("namespace: default, labels: {compute: fargate}");
        for slip in
            ["compute: Fargate", "compute: serverless", "Compute: fargate", "eks.amazonaws.com/fargate-profile: apps"]
        {
            assert_says(
                &caught(RULE.id, &cluster, &labelled(slip)),
                &["Suspect Warn", "wants the label compute=fargate"],
            );
        }
        for plain in ["compute: fargate", "compute: ec2", "tier: web"] {
            assert_quiet(RULE.id, &cluster, &labelled(plain));
        }
        assert_quiet(RULE.id, &mixed("namespace: default, labels: {app: web}"), &labelled("tier: web"));
    }

    #[test]
    fn misplaced_labels_and_namespaces_are_named() {
        let cluster = mixed("namespace: default, labels: {compute: fargate}");
        let namespace = object("v1", "Namespace", "default, labels: {compute: fargate}", "");
        assert_says(
            &caught(RULE.id, &(cluster.clone() + &namespace), &labelled("a: b")),
            &["the Namespace has the label"],
        );
        let on_top = deployment("api", "", "").edit("{name: api}", "{name: api, labels: {compute: fargate}}");
        assert_says(&caught(RULE.id, &cluster, &on_top), &["Suspect Patch"]);
        assert_says(
            &caught(RULE.id, &cluster.edit("default", "shop"), &labelled("compute: fargate")),
            &["selects namespace shop"],
        );
    }

    #[test]
    fn the_annotation_and_the_profile_label_are_heeded() {
        let opted_out = labelled("a: b}, annotations: {eks.amazonaws.com/compute-type: ec2");
        assert_says(&caught(RULE.id, &claiming(), &opted_out), &["keeps it off Fargate"]);
        assert_says(
            &caught(RULE.id, &claiming(), &labelled("eks.amazonaws.com/fargate-profile: old")),
            &["Suspect", "does not exist", "name apps"],
        );
        assert_quiet(RULE.id, &claiming(), &labelled("eks.amazonaws.com/fargate-profile: apps"));
    }
}
