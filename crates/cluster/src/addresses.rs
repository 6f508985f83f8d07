//! What ties nodes and pods to network interfaces in AWS: instance ids and pod addresses.

use std::net::Ipv4Addr;
use std::sync::Arc;

use foregate_model::kinds::node::Node;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Labels, hash_of};
use imbl::OrdMap;

#[derive(Clone, Default)]
pub struct Addresses {
    nodes: OrdMap<u64, Arc<Node>>,
    /// By name, since these have no instance.
    fargate_nodes: OrdMap<u64, Arc<Node>>,
    /// By the hashes of a pod's labels and of its name. Hashes keep this to a few bytes for each pod.
    pods: OrdMap<(u64, u64), Ipv4Addr>,
    labels_by_pod: OrdMap<u64, u64>,
}

impl Addresses {
    pub fn node_on(&self, instance: &str) -> Option<&Node> {
        self.nodes.get(&hash_of(instance)).map(Arc::as_ref)
    }

    pub(crate) fn any_fargate_node(&self) -> Option<&Node> {
        self.fargate_nodes.get_min().map(|(_, node)| node.as_ref())
    }

    /// The addresses of the pods that have exactly these labels.
    pub fn of_pods(&self, namespace: &str, labels: &Labels) -> impl Iterator<Item = Ipv4Addr> + use<'_> {
        let labels = hash_of((namespace, labels));
        self.pods.range((labels, 0)..=(labels, u64::MAX)).map(|(_, address)| *address)
    }

    pub(crate) fn insert_node(&mut self, node: &Arc<Node>) {
        if let Some(instance) = node.instance_id() {
            self.nodes.insert(hash_of(instance), node.clone());
        } else if node.is_fargate() {
            self.fargate_nodes.insert(hash_of(node.name()), node.clone());
        }
    }

    pub(crate) fn remove_node(&mut self, node: &Node) {
        if let Some(instance) = node.instance_id() {
            self.nodes.remove(&hash_of(instance));
        }
        self.fargate_nodes.remove(&hash_of(node.name()));
    }

    pub(crate) fn insert_pod(&mut self, pod: &Workload) {
        self.remove_pod(pod.namespace(), &pod.metadata.name);
        if let Some(address) = pod.pod_ip().parse().ok()
            && !pod.is_finished()
        {
            let name = hash_of((pod.namespace(), pod.metadata.name.as_str()));
            let labels = hash_of((pod.namespace(), &pod.metadata.labels));
            self.labels_by_pod.insert(name, labels);
            self.pods.insert((labels, name), address);
        }
    }

    pub(crate) fn remove_pod(&mut self, namespace: &str, name: &str) {
        let name = hash_of((namespace, name));
        if let Some(labels) = self.labels_by_pod.get(&name).copied() {
            self.labels_by_pod.remove(&name);
            self.pods.remove(&(labels, name));
        }
    }
}
