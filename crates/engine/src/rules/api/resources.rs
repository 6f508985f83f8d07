use foregate_cluster::View;
use foregate_cluster::scheduler::pending_pod::container_defaults;
use foregate_model::Aspect;
use foregate_model::values::quantity::is_extended;

use super::refusal;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/resources",
    summary: "A request is above its limit, or lacks one that it must have",
    documentation: "\
A request may not be above its limit. GPUs, other extended resources and huge pages cannot be overcommitted, so \
their request needs an equal limit. The API server refuses such a Deployment, which stops a release halfway. A \
StatefulSet or a Rollout can be accepted, and then gets no pods.

Lower the request, or raise the limit.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let of_containers = pods.spec.all_containers().map(|(at, each)| (Some((at, &each.name)), &each.resources));
    for (container, resources) in of_containers.chain(pods.spec.resources.as_ref().map(|own| (None, own))) {
        for (name, &request) in resources.requests.iter() {
            let is_fixed = container.is_some() && (is_extended(name) || name.starts_with("hugepages-"));
            let (fault, fix) = match resources.limits.get(name) {
                Some(&limit) if request > limit || is_fixed && request != limit => {
                    let fix =
                        if is_fixed { "give both the same amount" } else { "lower the request, or raise the limit" };
                    (format!("its limit is {}", limit.of(name)), fix)
                }
                None if is_fixed
                    && !refusal::is_fragment(pods.spec)
                    && !gets_default_limit(name, pods, context.view) =>
                {
                    ("sets no limit".to_owned(), "write the amount under limits")
                }
                _ => continue,
            };
            let (level, owner) = match container {
                Some((at, name)) => (pods.workload.container_field(at, ""), format!("container {name}")),
                None => (pods.workload.field("spec"), "the pod".to_owned()),
            };
            let cause = format!("{owner} requests {} of {name}, and {fault}", request.of(name));
            let finding = refusal::of_template(level.then("resources.requests").key(name), &cause, Aspect::Size, pods);
            context.report(finding.key(format!("{owner}/{name}")).fix(fix));
        }
    }
}

/// A LimitRange gives a Pod its defaults before the Pod is validated. Most templates are validated as they are written.
fn gets_default_limit(resource: &str, pods: &Pods, view: View) -> bool {
    if !refusal::is_validated_as_pod(pods.workload) {
        return false;
    }
    let mut items = view.limit_ranges().in_namespace(pods.workload.namespace()).flat_map(|range| &range.spec.limits);
    items.any(|item| item.applies_to == "Container" && container_defaults(item).limits.has(resource))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn sized(requests: &str, limits: &str) -> String {
        deployment("api", &format!("resources: {{requests: {{{requests}}}, limits: {{{limits}}}}}"), "")
    }

    #[test]
    fn a_request_is_within_its_limit() {
        let above = sized("memory: 1Gi", "memory: 1G");
        assert_says(&caught(RULE.id, "", &above), &["Fails Warn", "refused by the API server", "its limit is 1G"]);
        assert_says(&caught(RULE.id, "", &above.edit("Deployment", "StatefulSet")), &["Fails Deny", "no pods"]);
        assert_quiet(RULE.id, "", &sized("memory: 1G, cpu: 2", "memory: 1Gi"));
    }

    #[test]
    fn a_device_cannot_be_overcommitted() {
        assert_says(&caught(RULE.id, "", &sized("nvidia.com/gpu: 1", "")), &["sets no limit"]);
        assert_says(&caught(RULE.id, "", &sized("nvidia.com/gpu: 1", "nvidia.com/gpu: 2")), &["the same amount"]);
        assert_quiet(RULE.id, "", &sized("nvidia.com/gpu: 1", "nvidia.com/gpu: 1"));
    }

    #[test]
    fn a_limit_range_may_supply_the_limit_of_a_pod() {
        let range = object("v1", "LimitRange", "keys", "spec: {limits: [{type: Container, default: {a.test/key: 1}}]}");
        let container = "{name: main, image: app, resources: {requests: {a.test/key: 1}}}";
        let pod = object("v1", "Pod", "signer", &format!("spec: {{containers: [{container}]}}"));
        assert_quiet(RULE.id, &range, &pod);
        assert_says(&caught(RULE.id, "", &pod), &["sets no limit"]);
    }
}
