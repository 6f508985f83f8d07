use foregate_model::findings::repair::Patch;
use foregate_model::{Aspect, Doubt, FieldPath, Finding, Kind};

use super::miss::NearestSelector;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "fargate/no-profile",
    summary: "A pod matches no Fargate profile, and nothing else can run it",
    documentation: "\
Fargate takes a pod only if one selector of a profile matches its namespace and all of the selector's labels; `*` and `?` \
are wildcards. The labels must be on the pod, so in a workload they belong on the template. Those that Kubernetes adds, such as a Job's `job-name`, count too. In a cluster without EC2 \
nodes, any other pod stays Pending for ever.

If the label stands on the workload itself, the template lacks that key, and Fargate could then run the pod, the webhook \
copies it to the template.

Profiles are not Kubernetes objects. They come from `--eks-cluster` or an eksctl file, and without them the rule is skipped.

Add the label that the profile asks for, or deploy to a namespace that a profile selects.",
    patches: &[Patch::FargateLabel],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let scheduling_result = pods.scheduling_result();
    let view = context.view;
    if !scheduling_result.has_only_fargate()
        || pods.workload.kind == Kind::DaemonSet
        || !view.demand(Kind::ClusterConfig)
    {
        return;
    }
    let finding = match NearestSelector::nearest(pods.workload, view) {
        Some(miss) => miss.finding("will stay Pending", pods, view),
        None => {
            Finding::fails(FieldPath::of("metadata.namespace"), "will stay Pending: the cluster has no Fargate profile")
                .fix(format!("create a Fargate profile for {}, or a node group", pods.workload.namespace()))
        }
    };
    let unread = view.eks_configs().all().find_map(|config| config.node_groups_unread.as_ref());
    let finding = finding.evidence("the cluster has no EC2 nodes, and nothing that would add any");
    context.report(
        scheduling_result
            .qualified(finding)
            .depends_on(Aspect::Placement)
            .doubt(Doubt::Unseen, unread.map(|why| format!("a node group at zero may exist: {why}"))),
    );
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::fargate::profile;
    use crate::rules::testing::*;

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
        assert_says(&caught(RULE.id, &other, &api), &["Fails Deny", "selects namespace shop"]);
        assert_quiet(RULE.id, &(other + &node("a", "", "")), &api);
    }

    #[test]
    fn a_label_on_the_workload_is_copied_only_if_fargate_can_run_the_pod() {
        let wanting = profile("namespace: default, labels: {run: 'far*'}");
        let labelled = |pod| deployment("api", "", pod).edit("{name: api}", "{name: api, labels: {run: fargate}}");
        assert_says(&caught(RULE.id, &wanting, &labelled("")), &["Fails Patch", "the Deployment itself has the label"]);
        assert_says(&caught(RULE.id, &wanting, &labelled("hostNetwork: true")), &["Fails Deny"]);
    }

    #[test]
    fn nothing_is_denied_on_account_of_what_aws_did_not_tell() {
        let unread = |field: &str| {
            profile("namespace: shop").edit("fargateProfiles", &format!("{field}: denied, fargateProfiles"))
        };
        assert_quiet(RULE.id, &unread("profilesUnread"), &deployment("api", "", ""));
        assert!(
            judge_with("", &cluster(&unread("nodeGroupsUnread")), &deployment("api", "", ""))
                .iter()
                .all(|each| each.action() != crate::Action::Deny)
        );
    }

    #[test]
    fn the_labels_that_kubernetes_adds_count() {
        let template = "template: {spec: {containers: [{name: main, image: a}]}}";
        let job = object("batch/v1", "Job", "sweep", &format!("spec: {{{template}}}"));
        let cron = object("batch/v1", "CronJob", "sweep", &format!("spec: {{jobTemplate: {{spec: {{{template}}}}}}}"));
        let set = object("apps/v1", "StatefulSet", "sweep", &format!("spec: {{{template}}}"));
        let wanting = |label: &str| profile(&format!("namespace: default, labels: {{{label}}}"));
        for (workload, wrong, right) in [
            (&job, "job-name: 'sweep-*'", "job-name: sweep"),
            (&cron, "job-name: sweep", "batch.kubernetes.io/job-name: 'sweep-*'"),
            (&set, "statefulset.kubernetes.io/pod-name: 'db-*'", "statefulset.kubernetes.io/pod-name: 'sweep-*'"),
        ] {
            assert_says(&caught(RULE.id, &wanting(wrong), workload), &["Fails Deny", "Kubernetes sets"]);
            assert_quiet(RULE.id, &wanting(right), workload);
        }
    }
}
