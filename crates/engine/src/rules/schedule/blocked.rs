//! The scheduler's answer as one rule sees it.

use foregate_cluster::scheduler::pending_pod::PendingPod;
use foregate_cluster::scheduler::placement::FitError;
use foregate_cluster::scheduler::reason::{Reason, ReasonKind};
use foregate_cluster::scheduler::rejection::{NodeRejection, Source};
use foregate_model::{Aspect, Doubt, FieldPath, Finding, Kind, Quantity, Verdict};

use super::awaited::nodes_to_come;
use crate::analysis::placement::describe;
use crate::analysis::placement::scheduling::reaches;
use crate::analysis::pods::Pods;
use crate::rules::Context;

/// The nearest miss, as one rule sees it.
pub struct Blocked<'a> {
    pub fit_error: &'a FitError,
    pub rejection: &'a NodeRejection,
    pub reason: &'a Reason,
}

/// The nearest miss, if one of `obstacles` is the thing to tell the user about it.
pub fn blocked_by<'a>(obstacles: &[ReasonKind], pods: &'a Pods) -> Option<Blocked<'a>> {
    let fit_error = pods.scheduling_result().fit_error.as_ref()?;
    let rejection = fit_error.nearest()?;
    let reason = rejection
        .reasons
        .iter()
        .filter(|reason| obstacles.contains(&reason.obstacle))
        .min_by_key(|reason| reason.obstacle)?;
    // Every permanent fault is listed at once. Of the passing ones, the first stands for all.
    let matters = if rejection.is_permanent() {
        reason.obstacle.is_permanent()
    } else {
        rejection.reasons.iter().all(|other| other.obstacle >= reason.obstacle)
    };
    if matters { Some(Blocked { fit_error, rejection, reason }) } else { None }
}

impl Blocked<'_> {
    /// A finding that says how many pods stay Pending and why, with the nodes grouped by reason as evidence.
    pub fn finding(&self, field: FieldPath, because: &str, pods: &Pods, context: &Context) -> Finding {
        let fit_error = self.fit_error;
        let view = context.view;
        let outcome = match (fit_error.wanted, fit_error.placed) {
            (0, _) => format!("will run no pods: {because}"),
            (_, 0) => format!("will stay Pending: {because}"),
            (wanted, placed) => format!("has room for only {placed} of its {wanted} pods: {because}"),
        };
        let awaits_volume = self.reason.obstacle == ReasonKind::Volume
            && reaches(pods.pending_pod(), view).get(self.reason.index).is_some_and(|reach| reach.awaits_volume);
        let awaited = if self.rejection.has(ReasonKind::Selector) {
            nodes_to_come(pods, &self.rejection.node, view)
        } else {
            None
        };
        let verdict = if fit_error.is_permanent() && !awaits_volume && awaited.is_none() {
            Verdict::Fails
        } else {
            Verdict::Waits
        };
        let mut finding = Finding::new(verdict, field, outcome)
            .key("")
            .all_evidence(describe::rejections(fit_error, pods.pending_pod(), view))
            .all_evidence(awaited);
        for rejection in &fit_error.rejections {
            let Source::Pool(id) = &rejection.source else { continue };
            let Some(pool) = view.node_pools().named(&id.name).found() else { continue };
            finding = finding.limited_by(Kind::NodePool, &pool.metadata);
        }

        let aspect = match self.reason.obstacle {
            _ if verdict == Verdict::Waits => None,
            ReasonKind::TooLarge | ReasonKind::MissingResource | ReasonKind::PoolLimit => Some(Aspect::Size),
            ReasonKind::Taint => Some(Aspect::Tolerations),
            _ => Some(Aspect::Placement),
        };
        let only_has = |obstacle| fit_error.rejections.iter().any(|rejection| has_only(obstacle, rejection));
        let finding = (finding.depends_on(only_has(ReasonKind::Taint).then_some(Aspect::Tolerations)))
            .depends_on((aspect.is_some() && only_has(ReasonKind::TooLarge)).then_some(Aspect::Size))
            .depends_on((aspect.is_some() && only_has(ReasonKind::Selector)).then_some(Aspect::Placement));
        pods.scheduling_result()
            .qualified(finding)
            .depends_on(aspect)
            .doubt(Doubt::Unseen, self.unseen_change(pods, context))
    }

    /// What could still change the pod or take it elsewhere between now and the scheduler.
    fn unseen_change(&self, pods: &Pods, context: &Context) -> Option<String> {
        let view = context.view;
        if could_run_on_fargate(pods.pending_pod()) && !view.eks_configs().all().is_complete {
            // Fargate's webhook is on every cluster that ever had a profile, so alone it excuses only a size.
            let has_webhook = || view.mutating_webhooks().all().any(|each| each.metadata.name.contains("eks-fargate"));
            if pods.scheduling_result().uses_fargate || (self.reason.obstacle == ReasonKind::TooLarge && has_webhook())
            {
                return Some(
                    "the cluster uses Fargate and its profiles are unknown, so one of them may take the pod".to_owned(),
                );
            }
        }
        let runtime = &pods.spec.runtime_class_name;
        if self.rejection.has(ReasonKind::Taint)
            && !runtime.is_empty()
            && view.runtime_classes().named(runtime).found().is_none()
        {
            return Some(format!("RuntimeClass {runtime} is not there to see, and may add tolerations"));
        }
        None
    }
}

fn has_only(obstacle: ReasonKind, rejection: &NodeRejection) -> bool {
    rejection.has(obstacle)
        && rejection.reasons.iter().all(|reason| reason.obstacle == obstacle || !reason.obstacle.is_permanent())
}

/// Whether nothing about the pod's size or node constraints rules Fargate out.
fn could_run_on_fargate(pod: &PendingPod) -> bool {
    let is_on_its_nodes = |key: &str| {
        key.contains("kubernetes.io/") && !key.contains("instance-type") && !key.contains("node-role")
            || key.ends_with("/compute-type")
    };
    let terms = pod.spec.affinity.node_affinity.required.as_ref().map(|required| &required.node_selector_terms);
    let fits = |name: &str, amount: Quantity| match name {
        "cpu" => amount <= Quantity::from_units(16),
        "memory" => amount <= Quantity::from_mebibytes(120 << 10),
        "ephemeral-storage" => amount <= Quantity::from_mebibytes(175 << 10),
        name => name == "pods",
    };
    pod.workload.kind != Kind::DaemonSet
        && pod.pod_info.requests.iter().all(|(name, amount)| fits(name, *amount))
        && pod.node_selector.keys().all(is_on_its_nodes)
        && terms.is_none_or(|terms| {
            terms
                .iter()
                .any(|term| term.match_expressions.iter().all(|each| is_on_its_nodes(&each.key) || each.allows(None)))
        })
}
