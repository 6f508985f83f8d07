//! Lets the workloads of one check take their room in the cluster, so that each is judged with the others in place.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use foregate_model::Kind;
use foregate_model::kinds::workload::Workload;

use super::filter_state::FilterState;
use super::pending_pod::{PendingPod, REPLICA_LIMIT};
use super::placement::{attempt, daemon_nodes};
use crate::Cluster;
use crate::pods::PodInfo;
use crate::work_limit::WorkLimit;

/// The cluster once these workloads' old pods have gone and their new ones have been placed, as far as they can be.
pub fn settle<'a>(workloads: impl Iterator<Item = &'a Workload>, cluster: &'a Cluster) -> Cluster {
    // Jobs come and go, and a Pod that names its node is there already.
    let stays = |workload: &&Workload| {
        !matches!(workload.kind, Kind::Job | Kind::CronJob) && !workload.metadata.is_hook() && !workload.is_derived()
    };
    let is_placed_by_hand = |workload: &Workload| {
        workload.kind == Kind::Pod && (!workload.node_name().is_empty() || workload.is_finished())
    };
    let workloads: Vec<&Workload> = workloads.filter(stays).filter(|each| !is_placed_by_hand(each)).collect();
    let budgets: Vec<WorkLimit> = workloads.iter().map(|_| WorkLimit::new(WorkLimit::FULL)).collect();
    let mut pods: Vec<PendingPod> = workloads
        .into_iter()
        .zip(&budgets)
        .map(|(each, work_limit)| PendingPod::new(each, cluster, work_limit))
        .collect();
    pods.retain(|pod| !is_in_place(pod, cluster));
    let mut settled = cluster.clone();

    let replaced: HashSet<(&str, Kind, &str)> = pods
        .iter()
        .map(|pod| (pod.workload.namespace(), pod.workload.kind, pod.workload.metadata.name.as_str()))
        .collect();
    let is_replaced = |pod_info: &PodInfo| {
        pod_info.workload.as_ref().is_some_and(|(kind, name)| replaced.contains(&(&pod_info.namespace, *kind, name)))
    };
    for namespace in replaced.iter().map(|(namespace, ..)| *namespace).collect::<BTreeSet<_>>() {
        settled.pods.remove_pods(namespace, is_replaced);
    }

    // The choosiest go first, so that the packing wastes no room that they need; those that follow other pods go last.
    pods.sort_by_cached_key(|pod| {
        let spec = pod.spec;
        let is_choosy = pod.node_selector.keys().any(|key| key != "kubernetes.io/os")
            || spec.affinity.node_affinity.required.is_some()
            || !(pod.pod_info.anti_affinity.is_empty()
                && pod.pod_info.host_ports.is_empty()
                && pod.pod_info.claims.is_empty()
                && spec.topology_spread_constraints.is_empty());
        let size = Reverse((pod.pod_info.priority, pod.requests.amount("cpu"), pod.requests.amount("memory")));
        (pod.workload.kind != Kind::DaemonSet, !spec.affinity.pod_affinity.required.is_empty(), !is_choosy, size)
    });
    for pod in &pods {
        pod.work_limit.restart_clock();
        let nodes = nodes_for(pod, &settled);
        for (ordinal, node) in nodes.iter().enumerate() {
            settled.pods.place(
                &format!("{}/{}/{ordinal}", pod.workload.kind, pod.workload.metadata.name),
                PodInfo::clone(&pod.pod_info),
                node,
            );
        }
    }
    settled
}

/// Whether the pods that run now take just the room that the new ones need. The scheduler's packing then stands.
fn is_in_place(pod: &PendingPod, cluster: &Cluster) -> bool {
    let groups = || cluster.pods.groups_of(pod.workload).filter(|group| !group.pod_info.terminating);
    let bound = groups().flat_map(|group| &group.nodes).filter(|node| !node.is_empty()).count();
    let is_alike = |old: &PodInfo| {
        (&old.requests, &old.limits, &old.host_ports, &old.anti_affinity)
            == (&pod.pod_info.requests, &pod.pod_info.limits, &pod.pod_info.host_ports, &pod.pod_info.anti_affinity)
            && old.labels.includes(pod.workload.pod_labels())
    };
    bound > 0 && bound == pod.workload.replicas() as usize && groups().all(|group| is_alike(&group.pod_info))
}

/// The node of each pod. A pod without one has an empty name, and still counts towards quotas.
fn nodes_for(pod: &PendingPod, cluster: &Cluster) -> Vec<String> {
    if pod.workload.kind == Kind::DaemonSet {
        return daemon_nodes(pod, cluster).map(|node| node.name().to_owned()).collect();
    }
    let wanted = pod.workload.replicas().min(REPLICA_LIMIT);
    let is_scheduled = wanted > 0
        && pod.has_default_scheduler()
        && pod.workload.node_name().is_empty()
        && pod.spec.scheduling_gates.is_empty();
    let placed =
        if is_scheduled { attempt(FilterState::new(pod, cluster), cluster, wanted).placed } else { Vec::new() };
    placed
        .iter()
        .map(|node| node.name().to_owned())
        .chain(std::iter::repeat(String::new()))
        .take(wanted as usize)
        .collect()
}
