//! Records why a pod was not evicted, or why its replacement does not run.

use foregate_model::Kind;
use foregate_model::values::text::list;

use super::{Setback, SimulationRun};
use crate::scheduler::eviction::Holder;
use crate::scheduler::eviction::displaced_pod::{DisplacedPods, Pod, PodPhase};
use crate::scheduler::placement;

impl<'a> SimulationRun<'_, 'a> {
    /// For a pod whose eviction was not allowed.
    pub(super) fn hold(&mut self, pod: &Pod<'a>) {
        let covering = &pod.displaced_pod.budgets;
        let (holder, why) = match pod.protection {
            Some(why) => (Holder::DoNotDisrupt, why.to_owned()),
            None if self.budgets.cannot_count(covering) => (Holder::UncountedBudget, self.budgets.why_not(covering)),
            None => (Holder::Budget, self.budgets.why_not(covering)),
        };
        self.record_hold(pod, holder, why);
    }

    pub(super) fn record_hold(&mut self, pod: &Pod<'a>, holder: Holder, why: String) {
        self.totals(&pod.displaced_pod, |totals| totals.blocked += 1);
        let DisplacedPods { eviction, eviction_results, .. } = &mut *self.displaced_pods;
        let Some(eviction_result) = eviction_results.get_mut(pod.displaced_pod.eviction_result) else { return };
        if eviction_result.hold.is_empty() {
            eviction_result.hold = why;
            eviction_result.holder = holder;
            pod.node.clone_into(&mut eviction_result.held_on);
            eviction_result.stalls_a_roll = eviction.rolled.contains(pod.node);
        }
    }

    pub(super) fn strand(&mut self, pod: &Pod<'a>) {
        let displaced_pod = &pod.displaced_pod;
        self.totals(displaced_pod, |totals| totals.unplaced += 1);
        let awaited = self.awaited(pod);
        let DisplacedPods { start, work, advisor, eviction_results, .. } = &mut *self.displaced_pods;
        let Some(eviction_result) = eviction_results.get_mut(displaced_pod.eviction_result) else { return };
        let setback = match pod.phase {
            PodPhase::Unmade => self.platform.silent_webhook(&displaced_pod.ties, self.is_lucky).map(Setback::Outage),
            _ => self.setbacks.get(&displaced_pod.id).copied(),
        };
        if let Some(Setback::Outage(part)) = setback
            && eviction_result.outage.is_none()
        {
            eviction_result.outage = self.platform.outage(part);
        }
        if pod.phase == PodPhase::Unmade {
            return;
        }
        let new = displaced_pod.pending_pod(start, work);
        match (awaited, self.rejections.remove(&displaced_pod.id), displaced_pod.new_nodes.get()) {
            (None, Some(rejections), Some(offer)) if !eviction_result.has_rejections => {
                let fit_error = placement::fit_error(1, 0, [rejections, offer.rejections.clone()].concat(), None);
                eviction_result.obstacles = advisor.explain(&fit_error, &new);
                if matches!(setback, Some(Setback::PoolsUsedUp)) {
                    let pools = list(&offer.pools);
                    eviction_result
                        .obstacles
                        .push(format!("other replacements use up the limits of NodePool {pools}").into());
                }
                eviction_result.has_rejections = true;
                let foreign = if !new.has_default_scheduler() {
                    Some("its own scheduler may choose other nodes".to_owned())
                } else {
                    None
                };
                eviction_result.doubt = offer.doubt.clone().or(foreign);
            }
            _ if !eviction_result.obstacles.is_empty() => {}
            (Some(name), ..) => {
                eviction_result.obstacles =
                    vec![format!("its StatefulSet makes {} only once {name} is ready", pod.name).into()]
            }
            _ if !new.workload.node_name().is_empty() => {
                eviction_result.obstacles = vec![format!("its template names node {}", new.workload.node_name()).into()]
            }
            _ if new.workload.kind == Kind::DaemonSet && !pod.node.is_empty() && eviction_result.refusal.is_none() => {
                eviction_result.obstacles = vec![format!("its selector does not match node {}", pod.node).into()]
            }
            _ => {}
        }
    }
}
