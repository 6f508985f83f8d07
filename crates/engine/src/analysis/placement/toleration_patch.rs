//! Decides when the webhook may give a pod a toleration. A taint is somebody's fence, so it seldom may.

use foregate_cluster::scheduler::pending_pod::PendingPod;
use foregate_cluster::scheduler::placement::FitError;
use foregate_cluster::scheduler::reason::ReasonKind;
use foregate_cluster::scheduler::rejection::NodeRejection;
use foregate_model::Kind;
use foregate_model::findings::repair::Patch;
use foregate_model::kinds::node::{Taint, is_protected_taint};
use foregate_model::kinds::pod::Toleration;
use foregate_model::values::quantity::is_extended;

use crate::analysis::settings::Settings;

pub struct TolerationPatch {
    pub patch: Patch,
    pub(crate) taints: Vec<Taint>,
    pub tolerations: Vec<Toleration>,
    /// The nodes that the tolerations open.
    pub(crate) rejection: NodeRejection,
}

impl TolerationPatch {
    /// Whether a pod is of a sort that could be given a toleration, which is known without looking at any node.
    pub(crate) fn is_conceivable(pod: &PendingPod, settings: &Settings) -> bool {
        let selects = !pod.node_selector.is_empty() || pod.spec.affinity.node_affinity.required.is_some();
        // A DaemonSet's controller reads the template, so a toleration on its pods would come too late.
        pod.workload.kind != Kind::DaemonSet
            && (pod.pod_info.requests.keys().any(is_extended) || (selects && !settings.tolerable_taints.is_empty()))
    }

    pub fn find(pod: &PendingPod, fit_error: &FitError, settings: &Settings) -> Option<Self> {
        let is_wanted = |rejection: &&NodeRejection| {
            !rejection.has(ReasonKind::Selector) && !rejection.has(ReasonKind::MissingResource)
        };
        let nearest = fit_error.nearest().filter(is_wanted)?;
        if !fit_error.is_permanent() || !Self::is_conceivable(pod, settings) {
            return None;
        }
        let taints = taints_of(nearest);
        let remedy = |taint: &Taint| {
            let remedy = if is_extended(&taint.key) && pod.pod_info.requests.has(&taint.key) {
                (Patch::ExtendedResourceToleration, Toleration::of(&Taint::new(&taint.key, "", &taint.effect)))
            } else if settings.tolerable_taints.contains(&taint.key) && is_pinned(pod, fit_error) {
                (Patch::PinnedToleration, Toleration::of(taint))
            } else {
                return None;
            };
            if !settings.allows(remedy.0) || is_protected_taint(&taint.key) {
                return None;
            }
            Some(remedy)
        };
        let (patches, tolerations): (Vec<Patch>, Vec<Toleration>) = taints.iter().map(remedy).collect::<Option<_>>()?;
        let patch = patches.into_iter().max()?;
        // Between two fences that a selector leads to, there is no telling which was meant.
        let is_opened = |rejection: &NodeRejection| {
            taints_of(rejection).iter().all(|taint| tolerations.iter().any(|toleration| toleration.tolerates(taint)))
        };
        let is_sure =
            patch == Patch::ExtendedResourceToleration || fit_error.rejections.iter().filter(is_wanted).all(is_opened);
        if !is_sure {
            return None;
        }
        Some(Self { patch, taints, tolerations, rejection: nearest.clone() })
    }
}

pub(crate) fn taints_of(rejection: &NodeRejection) -> Vec<Taint> {
    let reasons = rejection.reasons.iter().filter(|reason| reason.obstacle == ReasonKind::Taint);
    reasons.filter_map(|reason| rejection.node.spec.taints.get(reason.index)).cloned().collect()
}

/// Whether the pod asks for these nodes in particular, rather than for any Linux node.
fn is_pinned(pod: &PendingPod, fit_error: &FitError) -> bool {
    let terms = pod.spec.affinity.node_affinity.required.iter().flat_map(|required| &required.node_selector_terms);
    let required = terms
        .flat_map(|term| term.match_expressions.iter().chain(&term.match_fields))
        .filter(|each| !each.allows(None));
    let mut keys = pod
        .node_selector
        .keys()
        .chain(required.map(|each| each.key.as_str()))
        .filter(|key| !key.ends_with("kubernetes.io/os"));
    keys.any(|key| {
        !key.ends_with("kubernetes.io/arch")
            || fit_error.rejections.iter().any(|rejection| rejection.has(ReasonKind::Selector))
    })
}
