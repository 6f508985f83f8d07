//! The DaemonSets that must run on a node before it can serve a pod.

use foregate_cluster::View;
use foregate_cluster::scheduler::filters::node::{matches_labels, untolerated};
use foregate_cluster::scheduler::pending_pod::PendingPod;
use foregate_model::kinds::node::Node;
use foregate_model::kinds::workload::Workload;

use crate::analysis::placement::scheduling::pending_pod;

/// The DaemonSets of one agent. There are often several, for different systems or sizes of node.
pub struct Agents<'a>(Vec<PendingPod<'a>>);

impl<'a> Agents<'a> {
    /// `None` if the DaemonSets are not all known.
    pub fn find(view: View<'a>, is_one: impl Fn(&Workload) -> bool) -> Option<Self> {
        let all = view.daemon_sets();
        if !all.is_complete {
            return None;
        }
        Some(Self(all.filter(|each| is_one(each)).map(|each| pending_pod(each, view).as_template()).collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn run_on(&self, node: &Node) -> bool {
        self.0.iter().any(|pod| matches_labels(pod, node) && tolerates(pod, node))
    }

    /// For a node that does not exist yet, and of whose labels only some are known.
    pub fn tolerate(&self, node: &Node) -> bool {
        self.0.iter().any(|pod| tolerates(pod, node))
    }

    /// Why they do not run on a node, and the cure.
    pub fn obstacle(&self, node: &Node, view: View) -> Option<(String, String)> {
        let pod = self.0.iter().min_by_key(|pod| (!matches_labels(pod, node), &pod.workload.metadata.name))?;
        let name = view.name_of(&pod.workload.id());
        Some(match untolerated(pod, node).find(|(_, taint)| !taint.is_transient()) {
            Some((_, taint)) => (
                format!("{name} does not tolerate the taint {taint}"),
                format!("give {name} a toleration for {}", taint.key),
            ),
            None => (
                format!("{name} does not select those nodes"),
                format!("widen the nodeSelector or the affinity of {name}"),
            ),
        })
    }
}

fn tolerates(pod: &PendingPod, node: &Node) -> bool {
    untolerated(pod, node).all(|(_, taint)| taint.is_transient())
}

/// Whether a DaemonSet mounts a folder of the node that has this name. That is how agents meet the kubelet.
pub fn mounts_folder(workload: &Workload, name: &str) -> bool {
    let mut paths = workload.pod().volumes.iter().filter_map(|volume| volume.host_path.as_ref());
    paths.any(|host| host.path.split('/').any(|step| step == name))
}

/// Whether its name or one of its images has a word.
pub fn mentions(workload: &Workload, word: &str) -> bool {
    workload.metadata.name.contains(word) || workload.pod().containers.iter().any(|each| each.image.contains(word))
}
