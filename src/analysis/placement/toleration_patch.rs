//! Decides when the webhook may give a pod a toleration. A taint is somebody's fence, so it seldom may.

use crate::analysis::settings::Settings;
use crate::model::Kind;
use crate::model::node::{Taint, is_protected_taint};
use crate::model::pod::Toleration;
use crate::model::quantity::is_extended;
use crate::model::repair::Patch;
use crate::scheduler::candidate::Candidate;
use crate::scheduler::miss::Miss;
use crate::scheduler::placement::Stuck;
use crate::scheduler::reason::Obstacle;

pub struct TolerationPatch {
    pub patch: Patch,
    pub taints: Vec<Taint>,
    pub tolerations: Vec<Toleration>,
    /// The nodes that the tolerations open.
    pub miss: Miss,
}

impl TolerationPatch {
    /// Whether a pod is of a sort that could be given a toleration, which is known without looking at any node.
    pub fn is_conceivable(pod: &Candidate, settings: &Settings) -> bool {
        let selects = !pod.node_selector.is_empty() || pod.spec.affinity.node_affinity.required.is_some();
        // A DaemonSet's controller reads the template, so a toleration on its pods would come too late.
        pod.workload.kind != Kind::DaemonSet
            && (pod.shape.requests.keys().any(is_extended) || (selects && !settings.tolerable_taints.is_empty()))
    }

    pub fn find(pod: &Candidate, stuck: &Stuck, settings: &Settings) -> Option<Self> {
        let is_wanted = |miss: &&Miss| !miss.has(Obstacle::Selector) && !miss.has(Obstacle::MissingResource);
        let nearest = stuck
            .nearest()
            .filter(is_wanted)
            .filter(|_| stuck.is_permanent() && Self::is_conceivable(pod, settings))?;
        let taints = taints_of(nearest);
        let remedy = |taint: &Taint| {
            let remedy = if is_extended(&taint.key) && pod.shape.requests.has(&taint.key) {
                (Patch::ExtendedResourceToleration, Toleration::of(&Taint::new(&taint.key, "", &taint.effect)))
            } else if settings.tolerable_taints.contains(&taint.key) && is_pinned(pod, stuck) {
                (Patch::PinnedToleration, Toleration::of(taint))
            } else {
                return None;
            };
            (settings.allows(remedy.0) && !is_protected_taint(&taint.key)).then_some(remedy)
        };
        let (patches, tolerations): (Vec<Patch>, Vec<Toleration>) = taints.iter().map(remedy).collect::<Option<_>>()?;
        let patch = patches.into_iter().max()?;
        // Between two fences that a selector leads to, there is no telling which was meant.
        let is_opened = |miss: &Miss| {
            taints_of(miss).iter().all(|taint| tolerations.iter().any(|toleration| toleration.tolerates(taint)))
        };
        let is_sure =
            patch == Patch::ExtendedResourceToleration || stuck.misses.iter().filter(is_wanted).all(is_opened);
        is_sure.then(|| Self { patch, taints, tolerations, miss: nearest.clone() })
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
