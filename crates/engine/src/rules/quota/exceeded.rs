use foregate_model::{Effect, FieldPath, Finding, Kind, Quantity, Verdict};

use crate::analysis::placement::requests::{origin, unit_slip};
use crate::analysis::pods::Pods;
use crate::analysis::quota_usage;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "quota/exceeded",
    summary: "A ResourceQuota has no room for a workload's pods",
    documentation: "\
The API server accepts the workload and then refuses its pods, so the only trace is an event on the ReplicaSet or Job. One \
pod that is larger than the whole quota `fails`; pods that need more than is left `waits`. Scopes are respected, and the \
pods that are being replaced do not count.

Ask for less, run fewer replicas, or raise the quota.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    if view.quotas().in_namespace(workload.namespace()).next().is_none() || pods.is_past() {
        return;
    }
    let pod = &pods.pending_pod().pod_info;
    let replicas = workload.needed_at_once();
    for quota in quota_usage::covering(pod, view) {
        let name = &quota.metadata.name;
        let shortages = quota.spec.hard.iter().filter_map(|(key, &hard)| {
            let each = Some(quota_usage::of_pod(key, pod)).filter(|each| each.is_positive())?;
            let others = quota_usage::by_others(key, quota, workload, context.before(), view);
            let fit = (hard - others).max(Quantity::ZERO).milli() / each.milli();
            if each > hard || fit < replicas.into() { Some((each <= hard, fit, key, each, hard, others)) } else { None }
        });
        let Some((could_fit, fit, key, each, hard, others)) = shortages.min() else { continue };
        let Some((list, resource)) = quota_usage::counted(key) else { continue };
        let [each_text, hard_text, others_text] = [each, hard, others].map(|amount| amount.of(resource));
        let outcome = if could_fit && fit > 0 {
            format!("will get only {fit} of its {replicas} pods")
        } else {
            "will get no pods".to_owned()
        };
        let cause = if could_fit {
            format!("ResourceQuota {name} has too little {key} left")
        } else {
            format!("one needs {each_text} of {key}, and ResourceQuota {name} allows {hard_text} in all")
        };
        let field = match resource {
            "pods" if workload.kind == Kind::Pod => FieldPath::of("metadata.name"),
            "pods" => FieldPath::of("spec.replicas"),
            _ if list == "limits" => workload.container_field(("containers", 0), "resources.limits").key(resource),
            _ => origin(resource, pods).field,
        };
        let needed = (others + each * replicas.max(1)).of(resource);
        let fix = match unit_slip(resource, each) {
            Some(meant) => format!("this looks like a slip of the unit: write {meant}"),
            None => format!("ask for less, or raise {key} in the quota to at least {needed}"),
        };
        let mut finding = (Finding::new(if could_fit { Verdict::Waits } else { Verdict::Fails }, field, outcome)
            .because(cause)
            .key(format!("{name}/{key}")))
        .evidence(format!(
            "{key}: the quota allows {hard_text}, other pods use {others_text}, and each of these needs {each_text}"
        ))
        .fix(fix)
        .limited_by_quota(&quota.metadata, key);
        finding.stops_pods = fit == 0;
        if !could_fit {
            finding = quota_usage::depends_on_pod(finding, quota);
        }
        context.report(finding.effect(Effect::OverQuota));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    const ONE_CPU: &str = "resources: {requests: {cpu: 1}}";

    fn quota(spec: &str, used: u32) -> String {
        object("v1", "ResourceQuota", "team", &format!("spec: {{{spec}}}, status: {{used: {{requests.cpu: {used}}}}}"))
    }

    fn api(replicas: u32) -> String {
        deployment("api", ONE_CPU, "").edit("replicas: 1", &format!("replicas: {replicas}"))
    }

    #[test]
    fn a_pod_above_the_whole_quota_fails_and_a_used_up_quota_waits() {
        assert_says(
            &caught(RULE.id, &quota("hard: {requests.cpu: 500m}", 0), &api(1)),
            &["Fails Deny", "allows 500m in all"],
        );
        insta::assert_snapshot!(caught(RULE.id, &quota("hard: {requests.cpu: 4}", 2), &api(3)), @r"
        Waits Warn: Deployment default/api will get only 2 of its 3 pods: ResourceQuota team has too little requests.cpu left
        requests.cpu: the quota allows 4, other pods use 2, and each of these needs 1
        fix: ask for less, or raise requests.cpu in the quota to at least 5
        ");
        assert_quiet(RULE.id, &quota("hard: {requests.cpu: 4}", 2), &api(2));
    }

    #[test]
    fn its_own_pods_and_other_scopes_do_not_count() {
        assert_quiet(RULE.id, &(quota("hard: {requests.cpu: 4}", 2) + &running("api", "a", ONE_CPU, "")), &api(3));
        assert_quiet(RULE.id, &quota("hard: {requests.cpu: 500m}, scopes: [Terminating]", 0), &api(1));
    }

    #[test]
    fn empty_pod_level_resources_leave_the_qos_class_open() {
        let scoped = |scope: &str| quota(&format!("hard: {{pods: 0}}, scopes: [{scope}]"), 0);
        let with_own = |resources: &str| deployment("api", ONE_CPU, &format!("resources: {resources}"));
        for subject in [with_own("null"), with_own("{limits: {cpu: 2}}")] {
            assert_says(&caught(RULE.id, &scoped("NotBestEffort"), &subject), &["Fails Deny"]);
        }
        for resources in ["{}", "{limits: {}}", "{requests: {memory: 0}}"] {
            assert_quiet(RULE.id, &scoped("NotBestEffort"), &with_own(resources));
            assert_quiet(RULE.id, &scoped("BestEffort"), &with_own(resources));
        }
        let bare = deployment("api", "resources: {limits: {}}", "resources: {requests: {}, limits: {}}");
        assert_says(&caught(RULE.id, &scoped("BestEffort"), &bare), &["Fails Deny"]);
    }

    #[test]
    fn a_release_that_owns_the_quota_may_be_about_to_raise_it() {
        let owned = |object: String, more: &str| {
            object
                .edit_first("metadata: {", &format!("metadata: {{labels: {{app.kubernetes.io/instance: shop}}, {more}"))
        };
        let settled = owned(quota("hard: {requests.cpu: 500m}", 0), "creationTimestamp: '1960-01-01T00:00:00Z', ");
        assert_says(&caught(RULE.id, &settled, &owned(api(1), "")), &["Fails Warn"]);
    }
}
