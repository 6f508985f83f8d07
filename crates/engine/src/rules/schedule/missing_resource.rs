use std::collections::BTreeSet;

use foregate_cluster::scheduler::reason::ReasonKind;
use foregate_model::Verdict;
use foregate_model::values::text::nearest;

use super::blocked::blocked_by;
use crate::analysis::placement::describe::{amount, request};
use crate::analysis::placement::requests::origin;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/missing-resource",
    summary: "A pod requests a resource that no node offers",
    documentation: "\
GPUs, other devices and huge pages exist for the scheduler only where a node lists them as allocatable, under exactly the \
name that the pod uses.

The verdict is `waits` where the hardware or a device plugin is there and only the listing is missing. The rule is quiet \
if a NodePool or node group could supply the resource, or if a DeviceClass maps it to dynamic resource allocation.

Correct the name, install the device plugin, or add nodes that have the resource.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(blocked) = blocked_by(&[ReasonKind::MissingResource, ReasonKind::NotYetOffered], pods) else {
        return;
    };
    let Some((resource, wanted)) = request(blocked.reason, pods.pending_pod()) else { return };
    let view = context.view;
    let offered: BTreeSet<&str> = view
        .nodes()
        .flat_map(|node| node.allocatable().iter())
        .filter(|(_, amount)| amount.is_positive())
        .map(|(name, _)| name)
        .collect();
    let which = if offered.contains(resource) { "no node that suits it" } else { "no node" };
    let enough = if blocked.reason.available.is_positive() { "that many" } else { "any" };
    let because = format!("it requests {} and {which} offers {enough}", amount(resource, wanted));
    let mut finding = blocked
        .finding(origin(resource, pods).field, &because, pods, context)
        .key(resource)
        .note("no node offers this");

    let alike = nearest(resource, offered.iter().copied().chain(["nvidia.com/gpu"]))
        .filter(|_| !offered.contains(resource) && resource != "nvidia.com/gpu");
    let vendor = resource.split(['.', '/']).next().unwrap_or(resource);
    let is_plugin = |image: &str| image.contains("device-plugin") && image.contains(vendor);
    let plugin =
        view.daemon_sets().find(|daemon| daemon.pod().containers.iter().any(|container| is_plugin(&container.image)));
    if let Some(plugin) = plugin
        && finding.verdict == Verdict::Fails
        && alike.is_none()
        && !offered.contains(resource)
    {
        finding.verdict = Verdict::Waits;
        finding = finding.evidence(format!(
            "{} looks like its device plugin, but has not advertised it",
            view.name_of(&plugin.id())
        ));
    }
    let fix = match (alike, blocked.reason.obstacle) {
        (Some(meant), _) => format!("did you mean {meant}?"),
        (None, ReasonKind::NotYetOffered) => {
            format!("install or repair the device plugin that advertises {resource} on those nodes")
        }
        (None, _) => format!("add nodes that offer {resource}, or remove the request"),
    };
    context.report(finding.fix(fix));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn wanting(resource: &str) -> String {
        deployment("train", &format!("resources: {{limits: {{{resource}: 1}}}}"), "")
    }

    #[test]
    fn a_misspelt_resource_is_denied() {
        let gpu = node("a", "", "").edit("cpu: 4", "nvidia.com/gpu: 1, cpu: 4");
        assert_says(
            &caught(RULE.id, &gpu, &wanting("nvidia.com/gpus")),
            &["Fails Deny", "did you mean nvidia.com/gpu?"],
        );
        assert_quiet(RULE.id, &gpu, &wanting("nvidia.com/gpu"));
    }

    #[test]
    fn hardware_without_its_plugin_waits() {
        let idle = node("a", "node.kubernetes.io/instance-type: g5.xlarge", "");
        assert_says(&caught(RULE.id, &idle, &wanting("nvidia.com/gpu")), &["Waits Warn", "device plugin"]);
        assert_says(&caught(RULE.id, &idle.edit("g5", "m5"), &wanting("nvidia.com/gpu")), &["Fails Deny"]);
    }

    #[test]
    fn a_resource_that_dra_may_supply_is_unknown() {
        let class =
            object("resource.k8s.io/v1", "DeviceClass", "fpga", "spec: {extendedResourceName: example.com/fpga}");
        assert_quiet(RULE.id, &(node("a", "", "") + &class), &wanting("example.com/fpga"));
    }

    #[test]
    fn an_unhealthy_device_may_recover() {
        let gpus = |capacity: u32| {
            node("a", "", "").edit(
                "allocatable: {",
                &format!("capacity: {{nvidia.com/gpu: {capacity}}}, allocatable: {{nvidia.com/gpu: 1, "),
            )
        };
        let both = wanting("nvidia.com/gpu").edit("gpu: 1", "gpu: 2");
        assert_says(&caught(RULE.id, &gpus(2), &both), &["Waits Warn", "only 1 nvidia.com/gpu healthy"]);
        assert_says(&caught("schedule/too-large", &gpus(1), &both), &["Fails Deny"]);
    }
}
