use foregate_model::values::text::list;
use foregate_model::{Effect, Finding};

use crate::analysis::pods::Pods;
use crate::analysis::quota_usage;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "quota/unset-resources",
    summary: "A ResourceQuota counts a request or limit that a container does not set",
    documentation: "\
A quota on CPU or memory makes the API server refuse every pod with a container, init containers included, that does not \
set that request or limit. A LimitRange's defaults and pod-level resources count as set.

Set it on the container, or add a LimitRange with defaults to the namespace.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    let has_pod_level =
        pods.spec.resources.as_ref().is_some_and(|own| !own.requests.is_empty() || !own.limits.is_empty());
    if view.quotas().in_namespace(workload.namespace()).next().is_none()
        || has_pod_level
        || pods.is_past()
        || !view.limit_ranges().in_namespace(workload.namespace()).is_complete
    {
        return;
    }
    let pod = pods.pending_pod();
    for quota in quota_usage::covering(&pod.pod_info, view) {
        for ((at, container), resources) in pods.spec.all_containers().zip(&pod.containers) {
            let is_unset = |key: &&str| match quota_usage::counted(key) {
                Some((list, resource @ ("cpu" | "memory"))) => {
                    !if list == "limits" { &resources.limits } else { &resources.requests }.has(resource)
                }
                _ => false,
            };
            let unset: Vec<String> = quota
                .spec
                .hard
                .keys()
                .filter(is_unset)
                .filter_map(quota_usage::counted)
                .map(|(list, resource)| format!("{list}.{resource}"))
                .collect();
            let Some(first_key) = quota.spec.hard.keys().find(is_unset) else { continue };
            let cause = format!(
                "ResourceQuota {} requires {}, which container {} does not set",
                quota.metadata.name,
                list(&unset),
                container.name
            );
            let finding = (Finding::fails(workload.container_field(at, "resources"), "will get no pods")
                .because(cause)
                .key(container.name.as_str()))
            .fix(format!("set {} under the container's resources, or add a LimitRange with defaults", list(&unset)))
            .limited_by_quota(&quota.metadata, first_key);
            context.report(quota_usage::depends_on_pod(finding, quota).effect(Effect::OverQuota).stops_pods());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn an_init_container_needs_limits_too_unless_a_limit_range_gives_them() {
        let quota = object("v1", "ResourceQuota", "team", "spec: {hard: {limits.cpu: 8, memory: 8Gi}}");
        let api = deployment("api", "resources: {limits: {cpu: 1, memory: 1Gi}}", "initContainers: [{name: fetch}]");
        assert_says(
            &caught(RULE.id, &quota, &api),
            &["Fails Deny", "limits.cpu and requests.memory, which container fetch does not set"],
        );
        let defaults = object(
            "v1",
            "LimitRange",
            "defaults",
            "spec: {limits: [{type: Container, default: {cpu: 1, memory: 1Gi}}]}",
        );
        assert_quiet(RULE.id, &(quota + &defaults), &api);
    }

    #[test]
    fn a_null_may_be_stored_as_zero() {
        let quota = object("v1", "ResourceQuota", "budget", "spec: {hard: {limits.cpu: 4}}");
        let with = |limits: &str| {
            caught(RULE.id, &quota, &deployment("api", &format!("resources: {{limits: {{{limits}}}}}"), ""))
        };
        assert_says(&with("cpu: null"), &["Suspect Warn", "is null"]);
        assert_says(&with("memory: 1Gi"), &["Fails Deny"]);
    }
}
