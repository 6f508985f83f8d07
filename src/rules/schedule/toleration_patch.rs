//! Decides when the webhook may give a pod a toleration. A taint is somebody's fence, so it seldom may.

use crate::model::Kind;
use crate::model::node::Taint;
use crate::model::pod::Toleration;
use crate::model::repair::Patch;
use crate::rules::Settings;
use crate::scheduler::candidate::Candidate;
use crate::scheduler::placement::{Miss, Stuck};
use crate::scheduler::reason::Obstacle;

pub struct TolerationPatch {
    pub patch: Patch,
    pub taints: Vec<Taint>,
    /// The nodes that the tolerations open.
    pub miss: Miss,
}

impl TolerationPatch {
    pub fn find(pod: &Candidate, stuck: &Stuck, settings: &Settings) -> Option<Self> {
        // A DaemonSet's controller reads the template, so a toleration on its pods would come too late.
        if pod.workload.kind == Kind::DaemonSet || !stuck.is_permanent() {
            return None;
        }
        let nearest = stuck.nearest().filter(|miss| !miss.has(Obstacle::Selector))?;
        let taints = taints_of(nearest);
        let mut selected = stuck.misses.iter().filter(|miss| !miss.has(Obstacle::Selector));
        let is_listed = |taint: &Taint| settings.tolerable_taints.contains(&taint.key);
        let is_sure = !taints.is_empty()
            && taints.iter().all(is_listed)
            && is_pinned(pod, stuck)
            && selected.all(|miss| taints_of(miss) == taints);
        (is_sure && settings.allows(Patch::PinnedToleration)).then(|| Self {
            patch: Patch::PinnedToleration,
            taints,
            miss: nearest.clone(),
        })
    }

    pub fn tolerations(&self) -> impl Iterator<Item = Toleration> {
        self.taints.iter().map(Toleration::of)
    }
}

pub fn taints_of(miss: &Miss) -> Vec<Taint> {
    let reasons = miss.reasons.iter().filter(|reason| reason.obstacle == Obstacle::Taint);
    reasons.filter_map(|reason| miss.node.spec.taints.get(reason.index)).cloned().collect()
}

/// Whether the pod asks for these nodes in particular, rather than for any Linux node.
fn is_pinned(pod: &Candidate, stuck: &Stuck) -> bool {
    let terms = pod.spec.affinity.node_affinity.required.iter().flat_map(|required| &required.node_selector_terms);
    let required = terms
        .flat_map(|term| term.match_expressions.iter().chain(&term.match_fields))
        .filter(|each| !each.allows(None));
    let mut keys = pod
        .node_selector
        .keys()
        .chain(required.map(|each| each.key.as_str()))
        .filter(|key| !key.ends_with("kubernetes.io/os"));
    keys.any(|key| !key.ends_with("kubernetes.io/arch") || stuck.misses.iter().any(|miss| miss.has(Obstacle::Selector)))
}
