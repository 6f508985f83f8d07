//! The platforms that differ from the Kubernetes on which the rules were established, and the parts in which they do.

use crate::kinds::node::{Node, OS};

/// A part of plain Kubernetes on whose behaviour a finding rests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The API server adds no user and no security setting to a pod.
    SecurityAsWritten,
    /// A pod runs the image that its template names.
    ImageAsWritten,
    /// kube-scheduler places the pod on the Nodes that the cluster shows.
    Scheduler,
    /// A kubelet runs the pod.
    Kubelet,
    /// The pod runs on Linux.
    Linux,
    /// runc starts the containers.
    Runc,
}

/// A platform that Foregate recognises by its nodes, and does not model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ForeignPlatform {
    Windows,
    OpenShift,
    VCluster,
    VirtualKubelet,
    CriO,
}

impl ForeignPlatform {
    pub const ALL: [Self; 5] = [Self::Windows, Self::OpenShift, Self::VCluster, Self::VirtualKubelet, Self::CriO];

    pub fn runs_on(self, node: &Node) -> bool {
        let labels = node.labels();
        match self {
            Self::Windows => labels.value(OS) == Some("windows"),
            Self::OpenShift => labels.has("node.openshift.io/os_id"),
            Self::VCluster => labels.has("vcluster.loft.sh/fake-node"),
            Self::VirtualKubelet => labels.value("type") == Some("virtual-kubelet"),
            Self::CriO => node.status.node_info.container_runtime_version.starts_with("cri-o:"),
        }
    }
}
