//! Whether a node has room: resources, the pod count and host ports.

use foregate_model::kinds::node::{INSTANCE_TYPE, Node};
use foregate_model::values::quantity::is_extended;
use foregate_model::{Kind, Quantity};

use crate::Cluster;
use crate::pods::NodeInfo;
use crate::scheduler::pending_pod::PendingPod;
use crate::scheduler::reason::{Reason, ReasonKind};

pub fn check(pod: &PendingPod, node: &Node, host: &NodeInfo, cluster: &Cluster, reasons: &mut Vec<Reason>) {
    for (index, (name, &wanted)) in pod.pod_info.requests.iter().enumerate() {
        let listed = node.allocatable().get(name).copied();
        let offered = listed.unwrap_or_default();
        let free = offered - host.requested.amount(name);
        if wanted <= free {
            continue;
        }
        let (obstacle, available) = match name {
            _ if wanted <= offered => (ReasonKind::Full, free.max(Quantity::ZERO)),
            // A device that is unhealthy counts in the capacity alone.
            _ if is_extended(name) && wanted <= node.status.capacity.amount(name) => {
                (ReasonKind::NotYetOffered, offered)
            }
            _ if offered.is_positive() => (ReasonKind::TooLarge, offered),
            // Every kubelet reports these, so only a hand-written or newborn Node lacks them.
            "cpu" | "memory" | "pods" | "ephemeral-storage" if listed.is_none() && node.allocatable().is_empty() => {
                (ReasonKind::NotYetOffered, offered)
            }
            "pods" if listed.is_none() => continue,
            "ephemeral-storage" if listed.is_none() => (ReasonKind::NotYetOffered, offered),
            _ if may_come_from_dra(name, cluster) => continue,
            _ if is_extended(name) && (listed.is_some() || has_device(node, name)) => {
                (ReasonKind::NotYetOffered, offered)
            }
            _ => (ReasonKind::MissingResource, offered),
        };
        reasons.push(Reason { obstacle, index, available });
    }
    for (index, wanted) in pod.pod_info.host_ports.iter().enumerate() {
        if host.pods.iter().flat_map(|other| &other.host_ports).any(|taken| taken.collides_with(wanted)) {
            reasons.push(Reason::new(ReasonKind::HostPort, index));
        }
    }
}

/// Dynamic resource allocation can stand in for an extended resource that no node lists.
pub fn may_come_from_dra(resource: &str, cluster: &Cluster) -> bool {
    resource.starts_with("deviceclass.resource.kubernetes.io/")
        || cluster.device_classes().all().any(|class| class.spec.extended_resource_name == resource)
        || (is_extended(resource) && !cluster.knowledge.knows(Kind::DeviceClass))
}

/// Whether the machine has the hardware, so that only its device plugin is missing.
fn has_device(node: &Node, resource: &str) -> bool {
    let instance = node.labels().value(INSTANCE_TYPE).unwrap_or_default();
    let in_family =
        |prefix: &str| instance.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    match resource {
        "nvidia.com/gpu" => {
            ["g", "gr", "p"].into_iter().any(in_family)
                || node.labels().keys().any(|key| key.contains("gpu") || key.contains("accelerator"))
        }
        "aws.amazon.com/neuron" | "aws.amazon.com/neuroncore" => ["inf", "trn"].into_iter().any(in_family),
        _ => false,
    }
}
