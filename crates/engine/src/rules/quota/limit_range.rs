use foregate_cluster::scheduler::pending_pod::{LATE_POD_DEFAULTS, container_defaults};
use foregate_model::kinds::container::Requirements;
use foregate_model::kinds::policy::{LimitItem, LimitRange};
use foregate_model::{Aspect, Doubt, Effect, FieldPath, Finding, Kind, Quantity, Resources};

use super::claim_range;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "quota/limit-range",
    summary: "A pod or a claim is outside a LimitRange, or a pod gets a default limit below its own request",
    documentation: "\
The API server refuses a pod whose container, or whose total, is below a LimitRange's `min`, above its `max` or beyond its \
`maxLimitRequestRatio`. It also refuses one that is given a `default` limit smaller than the request that it wrote. \
LimitRanges with different defaults apply in no fixed order, so a finding that may rest on one only warns.

A `min` or `max` for `PersistentVolumeClaim` refuses the claims of a StatefulSet's templates and of ephemeral volumes, and \
their pods never start. Claims that exist are used as they are. `check` also reports a claim that is new or changes its size.

Move the value within the range, or set a limit of the container's own.",
    patches: &[],
    on: &[On::Workload(check), On::Workload(claim_range::of_workload), On::Manifest(claim_range::of_claim)],
};

/// A bound that is broken.
struct Breach<'a> {
    list: &'static str,
    resource: &'a str,
    what: String,
    fix: String,
}

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;

    for range in view.limit_ranges().in_namespace(workload.namespace()).filter(|_| !pods.is_past()) {
        let containers = &pods.pending_pod().containers;
        let mut total = pods.pending_pod().pod_level.clone();
        total.requests.fill_from(&pods.spec.total(containers.iter().map(|each| &each.requests)));
        total.limits.fill_from(&pods.spec.total(containers.iter().map(|each| &each.limits)));
        let mut found: Vec<(FieldPath, String, Breach)> = Vec::new();
        for item in &range.spec.limits {
            if item.applies_to == "Pod" {
                found.extend(
                    breaches(item, &total)
                        .map(|breach| (workload.field("spec.containers"), "the pod".to_owned(), breach)),
                );
            }
            for ((at, container), filled) in
                pods.spec.all_containers().zip(containers).filter(|_| item.applies_to == "Container")
            {
                let breach = breaches(item, filled).next().or_else(|| low_default(item, &container.resources, filled));
                found.extend(breach.map(|breach| {
                    (
                        workload.container_field(at, "resources").key(breach.list).key(breach.resource),
                        format!("container {}", container.name),
                        breach,
                    )
                }));
            }
        }
        let own = &pods.pending_pod().pod_level;
        for (field, who, breach) in found {
            context.report(finding(range, field, &who, breach));
        }
        if let Some(breach) = beyond_pod_level(range, own, pods) {
            let is_defaulted =
                breach.list == "requests" && !pods.spec.pod_level_resources().requests.has(breach.resource);
            let is_cured_later = if is_defaulted && *view.possible_versions().end() >= LATE_POD_DEFAULTS {
                Some(format!("the cluster may run Kubernetes 1.{LATE_POD_DEFAULTS} or later, which accepts this"))
            } else {
                None
            };
            context.report(
                finding(range, workload.field("spec.resources"), "the pod", breach)
                    .doubt(Doubt::Unseen, is_cured_later),
            );
        }
    }
}

fn finding(range: &LimitRange, field: FieldPath, who: &str, breach: Breach) -> Finding {
    Finding::fails(field, "will get no pods")
        .because(format!("{who} {} in LimitRange {}", breach.what, range.metadata.name))
        .key(format!("{who}/{}", breach.resource))
        .fix(breach.fix)
        .limited_by(Kind::LimitRange, &range.metadata)
        .effect(Effect::OverQuota)
        .depends_on(Aspect::Size)
        .stops_pods()
}

fn breaches<'a>(item: &'a LimitItem, has: &'a Requirements) -> impl Iterator<Item = Breach<'a>> {
    let bound = move |resource: &'a str, bound: Quantity, is_min: bool| {
        let (word, cure, lists) = if is_min {
            ("below the min", "at least", ["requests", "limits"])
        } else {
            ("above the max", "at most", ["limits", "requests"])
        };
        lists.into_iter().enumerate().find_map(|(position, list)| {
            let (noun, amounts) = if list == "limits" { ("limit", &has.limits) } else { ("request", &has.requests) };
            let what = match amounts.get(resource) {
                None if position == 0 => format!(
                    "has no {resource} {noun}, which is needed for the {} of {}",
                    if is_min { "min" } else { "max" },
                    bound.of(resource)
                ),
                Some(&amount) if (is_min && amount < bound) || (!is_min && amount > bound) => {
                    format!("has a {resource} {noun} of {}, {word} of {}", amount.of(resource), bound.of(resource))
                }
                _ => return None,
            };
            Some(Breach {
                list,
                resource,
                what,
                fix: format!("set a {resource} {noun} of {cure} {}, or change the LimitRange", bound.of(resource)),
            })
        })
    };
    let ratio = move |(resource, most): (&'a str, &Quantity)| {
        let request = has.requests.amount(resource);
        let limit = has.limits.amount(resource);
        let is_within = request.is_positive()
            && limit.is_positive()
            && limit.milli() as f64 / request.milli() as f64 * 1000.0 <= most.milli() as f64;
        let most = most.milli() as f64 / 1000.0;
        if is_within {
            return None;
        }
        Some(Breach {
            list: "limits",
            resource,
            what: format!(
                "has a {resource} request of {} and limit of {}, against a maxLimitRequestRatio of {most}",
                request.of(resource),
                limit.of(resource)
            ),
            fix: format!("set both, with the limit at most {most} times the request"),
        })
    };
    let below = item.min.iter().filter_map(move |(resource, min)| bound(resource, *min, true));
    let above = item.max.iter().filter_map(move |(resource, max)| bound(resource, *max, false));
    below.chain(above).chain(item.max_limit_request_ratio.iter().filter_map(ratio))
}

fn low_default<'a>(item: &LimitItem, written: &'a Requirements, filled: &Requirements) -> Option<Breach<'a>> {
    let defaults = container_defaults(item).limits;
    written.requests.iter().filter(|(resource, _)| !written.limits.has(resource)).find_map(|(resource, request)| {
        let limit =
            defaults.get(resource).filter(|limit| filled.limits.get(resource) == Some(limit) && *limit < request)?;
        let request = request.of(resource);
        let limit = limit.of(resource);
        let what = format!("has a {resource} request of {request}, above the default limit of {limit}");
        Some(Breach {
            list: "requests",
            resource,
            what,
            fix: format!("set a {resource} limit of at least {request} on the container"),
        })
    })
}

/// Defaults are given to containers without regard to what the pod as a whole allows them.
fn beyond_pod_level<'a>(range: &LimitRange, own: &'a Requirements, pods: &Pods) -> Option<Breach<'a>> {
    let defaults = container_defaults(range.spec.limits.iter().find(|item| item.applies_to == "Container")?);
    let containers = &pods.pending_pod().containers;
    let requests = pods.spec.total(containers.iter().map(|each| &each.requests));
    let mut limits = Resources::default();
    for each in containers.iter().take(pods.spec.containers.len()) {
        limits.raise_to(&each.limits);
    }
    [("requests", &own.requests, requests, defaults.requests), ("limits", &own.limits, limits, defaults.limits)]
        .into_iter()
        .find_map(|(list, own, theirs, defaults)| {
            let (resource, amount) =
                own.iter().find(|(resource, amount)| defaults.has(resource) && theirs.amount(resource) > **amount)?;
            let amount = amount.of(resource);
            let theirs = theirs.amount(resource).of(resource);
            let what = format!(
                "has {resource} {list} of {amount}, below the {theirs} that its containers come to with the defaults"
            );
            Some(Breach {
                list,
                resource,
                what,
                fix: format!("set {resource} {list} on each container, or raise the pod's own to {theirs}"),
            })
        })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn verdict(item: &str, resources: &str) -> String {
        let range = object("v1", "LimitRange", "bounds", &format!("spec: {{limits: [{{{item}}}]}}"));
        findings(RULE.id, &range, &deployment("api", &format!("resources: {{{resources}}}"), ""))
            .iter()
            .map(describe)
            .collect()
    }

    #[test]
    fn bounds_are_inclusive() {
        let bounds = "type: Container, min: {cpu: 100m}, max: {cpu: 2}";
        assert_says(
            &verdict(bounds, "limits: {cpu: 3}"),
            &["Fails Deny", "container main has a cpu limit of 3, above the max of 2 in LimitRange bounds"],
        );
        assert_says(&verdict(bounds, "requests: {cpu: 50m}"), &["below the min of 100m"]);
        assert_eq!(verdict(bounds, "requests: {cpu: 100m}, limits: {cpu: 2}"), "");
        assert_says(&verdict("type: Pod, max: {memory: 1Gi}", ""), &["the pod has no memory limit"]);
        assert_says(
            &verdict("type: Container, maxLimitRequestRatio: {cpu: 2}", "requests: {cpu: 1}, limits: {cpu: 3}"),
            &["maxLimitRequestRatio of 2"],
        );
    }

    #[test]
    fn a_default_limit_may_contradict_a_request() {
        assert_says(
            &verdict("type: Container, default: {cpu: 500m}", "requests: {cpu: 700m}"),
            &["above the default limit of 500m", "at least 700m"],
        );
        assert_eq!(verdict("type: Container, default: {cpu: 500m}", "requests: {cpu: 700m}, limits: {cpu: 1}"), "");
    }

    fn defaults(name: &str, item: &str) -> String {
        object("v1", "LimitRange", name, &format!("spec: {{limits: [{{type: Container, {item}}}]}}"))
    }

    #[test]
    fn ranges_with_different_defaults_only_warn() {
        let api = deployment("api", "resources: {requests: {cpu: 500m}}", "");
        let beside = |cpu: &str| defaults("a", "default: {cpu: 200m}") + &defaults("b", &format!("default: {{{cpu}}}"));
        assert_says(&caught(RULE.id, &beside("cpu: 2"), &api), &["Suspect Warn", "no fixed order"]);
        assert_says(&caught(RULE.id, &beside("memory: 1Gi"), &api), &["Fails Deny"]);
    }

    #[test]
    fn pod_level_requests_get_their_defaults_later_since_1_37() {
        let api =
            deployment("api", "resources: {requests: {cpu: 200m}}}, {name: helper", "resources: {limits: {cpu: 2}}");
        let range = defaults("a", "defaultRequest: {cpu: 100m}");
        let on = |version: &str| {
            range.clone() + &object("eksctl.io/v1alpha5", "ClusterConfig", &format!("demo, version: '{version}'"), "")
        };
        assert_says(&caught(RULE.id, &on("1.34"), &api), &["Fails Deny"]);
        assert_says(&caught(RULE.id, &range, &api), &["Suspect Warn", "1.37 or later"]);
        assert_quiet(RULE.id, &on("1.37"), &api);
    }

    const CLAIM: &str = "spec: {resources: {requests: {storage: 10Gi}}}";

    fn sizes(bounds: &str) -> String {
        object("v1", "LimitRange", "disks", &format!("spec: {{limits: [{{type: PersistentVolumeClaim, {bounds}}}]}}"))
    }

    #[test]
    fn a_stateful_set_must_be_able_to_make_its_claims() {
        let claims = format!("replicas: 2, volumeClaimTemplates: [{{metadata: {{name: data}}, {CLAIM}}}]");
        let set = deployment("db", "", "").edit("Deployment", "StatefulSet").edit("replicas: 1", &claims);
        let small = sizes("max: {storage: 5Gi}");
        assert_says(&caught(RULE.id, &small, &set), &["Fails Deny", "10Gi, above the max of 5Gi"]);
        assert_quiet(RULE.id, &sizes("min: {storage: 10Gi}, max: {storage: 10Gi}"), &set);
        let first = small.clone() + &object("v1", "PersistentVolumeClaim", "data-db-0", CLAIM);
        assert_says(&caught(RULE.id, &first, &set), &["Fails Warn", "still run"]);
        assert_quiet(RULE.id, &first, &set.edit("replicas: 2", "replicas: 1"));
        let rules = "rules: [{operations: [CREATE], apiGroups: [''], resources: [persistentvolumeclaims]}]";
        let webhooks = format!("webhooks: [{{name: sizer.example.com, {rules}}}]");
        let sizer = object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "sizer", &webhooks);
        assert_says(&caught(RULE.id, &(small + &sizer), &set), &["Suspect Warn", "may change their size"]);
    }

    #[test]
    fn ephemeral_volumes_and_new_claims_have_the_same_bounds() {
        let large = sizes("min: {storage: 20Gi}");
        let app = mounting("", &format!("{{name: scratch, ephemeral: {{volumeClaimTemplate: {{{CLAIM}}}}}}}"));
        assert_says(&caught(RULE.id, &large, &app), &["Fails Deny", "at least 20Gi"]);
        let claim = object("v1", "PersistentVolumeClaim", "data", CLAIM);
        assert_says(&checked(RULE.id, &large, &claim).unwrap(), &["Fails Warn", "refused by the API server"]);
        assert_eq!(checked(RULE.id, &(large + &claim), &claim), None);
    }
}
