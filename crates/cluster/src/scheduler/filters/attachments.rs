//! How many volumes of one driver a node can have attached.

use std::sync::Arc;

use foldhash::HashSet;
use foregate_model::kinds::node::Node;
use foregate_model::kinds::storage::PersistentVolumeClaim;
use foregate_model::values::quantity::Quantity;

use crate::Cluster;
use crate::pods::NodeInfo;
use crate::scheduler::pending_pod::PendingPod;
use crate::scheduler::reason::{Reason, ReasonKind};

pub struct Attachments<'a> {
    pod: &'a PendingPod<'a>,
    cluster: &'a Cluster,
    /// The driver of each volume, with its claim, or `None` where each pod gets a volume of its own.
    wanted: Vec<(&'a str, Option<&'a str>)>,
}

impl<'a> Attachments<'a> {
    pub fn new(pod: &'a PendingPod<'a>, cluster: &'a Cluster) -> Self {
        Self { pod, cluster, wanted: wanted(pod, cluster) }
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    /// A reason's index is that of a volume in `wanted`, and its amount is the limit.
    pub fn check(&self, node: &Node, host: &NodeInfo, reasons: &mut Vec<Reason>) {
        let Some(limits) = self.wanted.first().and_then(|_| self.cluster.csi_nodes().named(node.name())) else {
            return;
        };
        let over = self.wanted.iter().enumerate().find_map(|(index, (driver, _))| {
            let limit = limits.driver(driver)?.allocatable.count?;
            if !self.exceeds(driver, usize::try_from(limit).ok()?, host) {
                return None;
            }
            Some((index, limit))
        });
        reasons.extend(over.map(|(index, limit)| Reason {
            available: Quantity::from_units(limit.into()),
            ..Reason::new(ReasonKind::AttachLimit, index)
        }));
    }

    fn exceeds(&self, driver: &str, limit: usize, host: &NodeInfo) -> bool {
        let of_driver = || self.wanted.iter().filter(|(own, _)| *own == driver).map(|(_, claim)| *claim);
        let own = of_driver().filter(Option::is_none).count();
        let siblings = host.pods.iter().filter(|other| Arc::ptr_eq(other, &self.pod.pod_info)).count();
        let claims = host
            .pods
            .iter()
            .flat_map(|other| other.claims.iter().map(|name| (other.namespace.as_str(), name.as_str())));
        let most = claims.clone().count();
        if !self.pod.work_limit.spend(host.pods.len() + most) || most + of_driver().count() + own * siblings <= limit {
            return false;
        }
        let is_of_driver = |(namespace, name): &(&str, &str)| {
            self.cluster.claims().get(namespace, name).and_then(|claim| driver_of(claim, self.cluster)) == Some(driver)
        };
        let attached: HashSet<(&str, &str)> = claims.filter(is_of_driver).collect();
        let new = own
            + of_driver().flatten().filter(|name| !attached.contains(&(self.pod.workload.namespace(), name))).count();
        new > 0 && attached.len() + own * siblings + new > limit
    }
}

pub fn wanted<'a>(pod: &PendingPod<'a>, cluster: &'a Cluster) -> Vec<(&'a str, Option<&'a str>)> {
    if cluster.csi_nodes().is_empty() {
        return Vec::new();
    }
    let shared = pod.spec.claim_names().filter_map(|name| {
        Some((driver_of(cluster.claims().get(pod.workload.namespace(), name)?, cluster)?, Some(name)))
    });
    let ephemeral =
        pod.spec.volumes.iter().filter_map(|volume| Some(&volume.ephemeral.as_ref()?.volume_claim_template));
    let own = pod
        .workload
        .spec
        .volume_claim_templates
        .iter()
        .chain(ephemeral)
        .filter_map(|claim| Some((driver_of(claim, cluster)?, None)));
    let mut shared: Vec<_> = shared.collect();
    shared.sort_unstable();
    shared.dedup();
    shared.into_iter().chain(own).collect()
}

fn driver_of<'a>(claim: &PersistentVolumeClaim, cluster: &'a Cluster) -> Option<&'a str> {
    match cluster.volumes().named(&claim.spec.volume_name).and_then(|volume| volume.spec.csi.as_ref()) {
        Some(csi) => Some(&csi.driver),
        None => Some(cluster.storage_class_of(claim)?.driver()),
    }
}
