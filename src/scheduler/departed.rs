//! A node that has just left may come back: a reclaimed spot instance is replaced by its group.

use super::candidate::Candidate;
use super::miss::{Miss, Source};
use super::reason::{Obstacle, Reason};
use super::trial::Trial;
use crate::cluster::Cluster;
use crate::cluster::pods::Host;

/// The latest node to have left that could have taken the pod.
pub fn miss(pod: &Candidate, cluster: &Cluster) -> Option<Miss> {
    let mut departed = cluster.departed.recent(cluster.as_of).peekable();
    departed.peek()?;
    let (trial, empty, mut reasons) = (Trial::replacing(pod, cluster), Host::default(), Vec::new());
    let (left, node) = departed.find(|(_, node)| {
        trial.check(node, &empty, &mut reasons);
        !reasons.iter().any(|reason| reason.obstacle.is_permanent()) && cluster.pods.host(node.name()).is_none()
    })?;
    Some(Miss {
        source: Source::Departed,
        node: node.clone(),
        reasons: vec![Reason::new(Obstacle::Departed, 0)],
        count: 1,
        remark: Some(format!("left the cluster {} min ago", cluster.as_of.duration_since(left).as_mins())),
    })
}
