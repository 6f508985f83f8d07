use foregate_cluster::View;
use foregate_cluster::scheduler::rejection::{NodeRejection, Source};
use foregate_model::Finding;
use foregate_model::kinds::workload::Workload;

use super::agents::{Agents, mentions, mounts_folder};
use crate::analysis::placement::describe;
use crate::analysis::placement::requests::origin;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/device-plugin",
    summary: "A pool's new nodes will have a device, and no plugin to advertise it",
    documentation: "\
Karpenter launches a node for a pod that asks for a GPU, a Neuron device or EFA. The node offers the device only \
once its device plugin runs there. Without one, the pod stays Pending beside an idle node. The rule reports a plugin \
that is not installed, or that does not tolerate the pool's taints.

It is quiet if a node that suits the pod already offers the device, on Auto Mode, for NVIDIA GPUs on Bottlerocket, \
and where NVIDIA's GPU Operator runs. A machine image may bring its own plugin, so the verdict is `suspect`.

Install the device plugin, with a toleration for the pool's taints.",
    patches: &[],
    on: &[On::Workload(check)],
};

/// How a resource's name begins, and a word of its plugin's name or image.
const PLUGINS: [(&str, &str); 3] =
    [("nvidia.com/gpu", "nvidia"), ("aws.amazon.com/neuron", "neuron"), ("vpc.amazonaws.com/efa", "efa")];

fn check(pods: &Pods, context: &mut Context) {
    let view = context.view;
    let asked = pods.spec.all_containers().flat_map(|(_, each)| each.resources.limits.iter());
    for (resource, _) in asked.filter(|(_, amount)| amount.is_positive()) {
        let Some((_, vendor)) = PLUGINS.iter().find(|(start, _)| resource.starts_with(start)) else { continue };
        let eligible_nodes = pods.eligible_nodes();
        let is_offered = eligible_nodes.nodes.iter().any(|node| node.allocatable().amount(resource).is_positive())
            || view.device_classes().all().any(|class| class.spec.extended_resource_name == resource)
            || view.workloads_running("gpu-operator").next().is_some();
        let is_plugin = |each: &Workload| {
            mentions(each, vendor) && (mentions(each, "device-plugin") || mounts_folder(each, "device-plugins"))
        };
        let Some((pool, agents)) =
            eligible_nodes.new_nodes.first().filter(|_| !is_offered).zip(Agents::find(view, is_plugin))
        else {
            continue;
        };
        if eligible_nodes
            .new_nodes
            .iter()
            .any(|rejection| may_bring_plugin(rejection, vendor, view) || agents.tolerate(&rejection.node))
        {
            continue;
        }
        let absent = || {
            (
                "no DaemonSet looks like its device plugin".to_owned(),
                format!("install the device plugin for {resource}"),
            )
        };
        let (why, fix) = agents.obstacle(&pool.node, view).unwrap_or_else(absent);
        let outcome = format!(
            "will stay Pending: no device plugin will advertise {resource} on the nodes of {}",
            describe::nodes(pool)
        );
        context.report(
            Finding::suspect(origin(resource, pods).field, outcome).key(resource).evidence(why).fix(fix).stops_pods(),
        );
    }
}

/// eksctl installs the plugin for a node group, and Auto Mode's nodes have no EC2NodeClass.
fn may_bring_plugin(rejection: &NodeRejection, vendor: &str, view: View) -> bool {
    let Source::Pool(id) = &rejection.source else { return true };
    let reference = view.node_pools().named(&id.name).found().map(|pool| &pool.spec.template.spec.node_class_ref);
    let name = reference.filter(|each| each.group != "eks.amazonaws.com").map_or("", |each| &each.name);
    view.ec2_node_classes()
        .named(name)
        .found()
        .is_none_or(|class| vendor == "nvidia" && class.uses_image("bottlerocket"))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn pool(image: &str) -> String {
        any_pool().edit("nodeClassRef", "taints: [{key: gpu, effect: NoSchedule}], nodeClassRef")
            + &object(
                "karpenter.k8s.aws/v1",
                "EC2NodeClass",
                "default",
                &format!("spec: {{amiSelectorTerms: [{{alias: {image}@latest}}]}}"),
            )
    }

    #[test]
    fn a_new_gpu_node_needs_its_plugin() {
        let app = deployment("api", "resources: {limits: {nvidia.com/gpu: 1}}", "tolerations: [{key: gpu}]");
        let with = |pod| pool("al2023") + &deployment("nvidia-device-plugin", "", pod).edit("Deployment", "DaemonSet");
        assert_says(&caught(RULE.id, &pool("al2023"), &app), &["Suspect Warn", "install the device plugin"]);
        assert_says(&caught(RULE.id, &with(""), &app), &["does not tolerate the taint gpu"]);
        assert_quiet(RULE.id, &with("tolerations: [{key: gpu}]"), &app);
        assert_quiet(RULE.id, &pool("bottlerocket"), &app);
        assert_quiet(
            RULE.id,
            &pool("al2023").edit("{name: default}}}}", "{name: default, group: eks.amazonaws.com}}}}"),
            &app,
        );
    }
}
