//! The scheduler's answer as one rule sees it.

use super::awaited::nodes_to_come;
use crate::analysis::placement::describe;
use crate::analysis::placement::scheduling::reaches;
use crate::analysis::pods::Pods;
use crate::model::{Aspect, Doubt, FieldPath, Finding, Kind, Quantity, Verdict};
use crate::rules::Context;
use crate::scheduler::candidate::Candidate;
use crate::scheduler::miss::{Miss, Source};
use crate::scheduler::placement::Stuck;
use crate::scheduler::reason::{Obstacle, Reason};

/// The nearest miss, as one rule sees it.
pub struct Blocked<'a> {
    pub stuck: &'a Stuck,
    pub miss: &'a Miss,
    pub reason: &'a Reason,
}

/// The nearest miss, if one of `obstacles` is the thing to tell the user about it.
pub fn blocked_by<'a>(obstacles: &[Obstacle], pods: &'a Pods) -> Option<Blocked<'a>> {
    let stuck = pods.outlook().stuck.as_ref()?;
    let miss = stuck.nearest()?;
    let reason = miss
        .reasons
        .iter()
        .filter(|reason| obstacles.contains(&reason.obstacle))
        .min_by_key(|reason| reason.obstacle)?;
    // Every permanent fault is listed at once. Of the passing ones, the first stands for all.
    let matters = match miss.is_permanent() {
        true => reason.obstacle.is_permanent(),
        false => miss.reasons.iter().all(|other| other.obstacle >= reason.obstacle),
    };
    matters.then_some(Blocked { stuck, miss, reason })
}

impl Blocked<'_> {
    /// A finding that says how many pods stay Pending and why, with the nodes grouped by reason as evidence.
    pub fn finding(&self, field: FieldPath, because: &str, pods: &Pods, context: &Context) -> Finding {
        let (stuck, view) = (self.stuck, context.view);
        let outcome = match (stuck.wanted, stuck.placed) {
            (0, _) => format!("will run no pods: {because}"),
            (_, 0) => format!("will stay Pending: {because}"),
            (wanted, placed) => format!("has room for only {placed} of its {wanted} pods: {because}"),
        };
        let awaits_volume = self.reason.obstacle == Obstacle::Volume
            && reaches(pods.candidate(), view).get(self.reason.index).is_some_and(|reach| reach.awaits_volume);
        let awaited = self.miss.has(Obstacle::Selector).then(|| nodes_to_come(pods, &self.miss.node, view)).flatten();
        let verdict =
            if stuck.is_permanent() && !awaits_volume && awaited.is_none() { Verdict::Fails } else { Verdict::Waits };
        let mut finding = Finding::new(verdict, field, outcome)
            .key("")
            .all_evidence(describe::misses(stuck, pods.candidate(), view))
            .all_evidence(awaited);
        for miss in &stuck.misses {
            let Source::Pool(id) = &miss.source else { continue };
            let Some(pool) = view.node_pools().named(&id.name).found() else { continue };
            finding = finding.limited_by(Kind::NodePool, &pool.metadata);
        }

        let aspect = match self.reason.obstacle {
            _ if verdict == Verdict::Waits => None,
            Obstacle::TooLarge | Obstacle::MissingResource | Obstacle::PoolLimit => Some(Aspect::Size),
            Obstacle::Taint => Some(Aspect::Tolerations),
            _ => Some(Aspect::Placement),
        };
        let only_has = |obstacle| stuck.misses.iter().any(|miss| has_only(obstacle, miss));
        let finding = (finding.depends_on(only_has(Obstacle::Taint).then_some(Aspect::Tolerations)))
            .depends_on((aspect.is_some() && only_has(Obstacle::TooLarge)).then_some(Aspect::Size))
            .depends_on((aspect.is_some() && only_has(Obstacle::Selector)).then_some(Aspect::Placement));
        pods.outlook().qualified(finding).depends_on(aspect).doubt(Doubt::Unseen, self.unseen_change(pods, context))
    }

    /// What could still change the pod or take it elsewhere between now and the scheduler.
    fn unseen_change(&self, pods: &Pods, context: &Context) -> Option<String> {
        let view = context.view;
        if could_run_on_fargate(pods.candidate()) && !view.eks_configs().all().is_complete {
            // Fargate's webhook is on every cluster that ever had a profile, so alone it excuses only a size.
            let has_webhook = || view.mutating_webhooks().all().any(|each| each.metadata.name.contains("eks-fargate"));
            if pods.outlook().uses_fargate || (self.reason.obstacle == Obstacle::TooLarge && has_webhook()) {
                return Some(
                    "the cluster uses Fargate and its profiles are unknown, so one of them may take the pod".to_owned(),
                );
            }
        }
        let runtime = &pods.spec.runtime_class_name;
        if self.miss.has(Obstacle::Taint)
            && !runtime.is_empty()
            && view.runtime_classes().named(runtime).found().is_none()
        {
            return Some(format!("RuntimeClass {runtime} is not there to see, and may add tolerations"));
        }
        None
    }
}

fn has_only(obstacle: Obstacle, miss: &Miss) -> bool {
    miss.has(obstacle)
        && miss.reasons.iter().all(|reason| reason.obstacle == obstacle || !reason.obstacle.is_permanent())
}

/// Whether nothing about the pod's size or node constraints rules Fargate out.
fn could_run_on_fargate(pod: &Candidate) -> bool {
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
        && pod.shape.requests.iter().all(|(name, amount)| fits(name, *amount))
        && pod.node_selector.keys().all(is_on_its_nodes)
        && terms.is_none_or(|terms| {
            terms
                .iter()
                .any(|term| term.match_expressions.iter().all(|each| is_on_its_nodes(&each.key) || each.allows(None)))
        })
}
