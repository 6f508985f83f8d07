//! Why a node cannot take a pod. Reasons are plain data, so that the loop over nodes formats nothing.

use foregate_model::Quantity;

/// The sorts of reason. Those up to `TooLarge` are permanent: no pod leaving and no node recovering removes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ReasonKind {
    Selector,
    MissingResource,
    Volume,
    TopologyLabel,
    Taint,
    /// A NodePool's limits are below any node that would hold the pod.
    PoolLimit,
    TooLarge,
    NotReady,
    Cordoned,
    RemovedNode,
    /// A device plugin has yet to advertise the resource.
    NotYetOffered,
    PoolUsedUp,
    Full,
    HostPort,
    AttachLimit,
    ClaimInUse,
    PodAffinity,
    AntiAffinity,
    /// The anti-affinity of a pod that is already there.
    Repelled,
    Spread,
}

impl ReasonKind {
    pub fn is_permanent(self) -> bool {
        self <= Self::TooLarge
    }

    /// How far a node with this obstacle is from what the pod's author had in mind.
    fn distance(self) -> u32 {
        match self {
            Self::Selector => 9_000,
            Self::MissingResource => 8_000,
            Self::Volume => 6_000,
            Self::TopologyLabel => 5_000,
            Self::Taint => 4_000,
            Self::TooLarge => 3_000,
            Self::PoolLimit => 2_000,
            Self::NotReady | Self::Cordoned => 20,
            Self::RemovedNode => 30,
            _ => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reason {
    pub obstacle: ReasonKind,
    /// Which of the node's taints, or of the pod's requests, ports, claims, terms or constraints.
    pub index: usize,
    /// How much of a resource there is.
    pub available: Quantity,
}

impl Reason {
    /// How far a node with these reasons is from taking the pod.
    pub fn distance(reasons: &[Self]) -> u32 {
        reasons
            .chunk_by(|a, b| a.obstacle == b.obstacle)
            .filter_map(<[_]>::first)
            .map(|reason| reason.obstacle.distance())
            .sum()
    }

    pub fn new(obstacle: ReasonKind, index: usize) -> Self {
        Self { obstacle, index, available: Quantity::ZERO }
    }
}
