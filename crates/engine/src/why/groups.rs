//! The links of objects that stand for others: a namespace, a disruption budget and an autoscaler.

use foregate_model::kinds::disruption::{PodDisruptionBudget, scaled};
use foregate_model::values::text::count;
use foregate_model::{Kind, Object, ObjectRef};

use super::link::{Link, Part, Precision, State};
use super::trace::{SHOWN, Trace};
use crate::analysis::covered;
use crate::analysis::health::Health;
use crate::analysis::scaling::Scaling;

impl<'a> Trace<'a> {
    /// Only what has trouble is shown: workloads that are not ready, routes, and any object with a finding.
    pub fn namespace(&mut self, name: &str) {
        let is_judged = |kind: &Kind| kind.is_namespaced() && kind.is_admitted();
        let kinds: Vec<Kind> = self.cluster.kinds.listed().filter(is_judged).collect();
        self.need(&kinds, name);
        self.need(&[Kind::Event], name);
        self.need(&crate::analysis::health::secrets::MAKERS, name);
        let workloads = self.view.workloads_in(name).filter(|each| each.source.is_none() && !each.is_finished());
        let healths: Vec<Health> = workloads.map(|each| Health::of(each, self.view)).collect();
        let is_down = |each: &&Health| each.ready < each.wanted && !each.workload.runs_to_its_end();
        let unwell: Vec<&Health> = healths.iter().filter(|each| is_down(each) || each.is_failing()).collect();
        let detail = format!("has {}, of which {} not ready", count(healths.len(), "workload"), are(unwell.len()));
        let state = if unwell.is_empty() { State::Ok } else { State::Unknown };
        self.under(Link::new(ObjectRef::new(Kind::Namespace, "", name), state, detail), |trace| {
            for health in unwell {
                trace.workload(health.workload);
            }
            let shown: Vec<ObjectRef> = trace.links.iter().map(|link| link.object.clone()).collect();
            for object in trace.cluster.objects(name).filter(|each| each.kind() != Kind::Event) {
                if !shown.contains(&object.id()) {
                    let link = Link::new(object.id(), State::Ok, "has a finding").judged(Part::default());
                    trace.add(Link { is_optional: true, ..link });
                }
            }
        });
    }

    pub fn budget(&mut self, budget: &'a PodDisruptionBudget) {
        let id = ObjectRef::of(Kind::PodDisruptionBudget, &budget.metadata);
        self.need(&Kind::WORKLOADS, &id.namespace);
        let Some(workloads) = covered::workloads(budget, self.view) else {
            return self.add(Link::new(id, State::Unknown, "covers pods that are out of sight"));
        };
        let mut healths: Vec<Health> = workloads.iter().map(|each| Health::counted(each, self.view)).collect();
        healths.sort_by_key(|each| each.ready >= each.wanted);
        let sum = |of: fn(&Health) -> usize| i64::try_from(healths.iter().map(of).sum::<usize>()).unwrap_or(i64::MAX);
        let wanted = sum(|each| each.wanted);
        let ready = sum(|each| each.ready);
        let needed = match (&budget.spec.max_unavailable, &budget.spec.min_available) {
            (Some(most), _) => scaled(most, wanted).map(|most| wanted - most),
            (None, Some(least)) => scaled(least, wanted),
            (None, None) => Some(wanted),
        };
        let blocked =
            |needed: i64| format!("blocks every drain: it needs {needed} pods ready, and {ready} of {wanted} are");
        let link = match needed {
            _ if budget.has_failed() => Link::broken(
                id,
                "blocks every drain, since the disruption controller cannot count its pods",
                Precision::Cause,
                "give minAvailable as a plain number, or select only the pods of workloads that can be scaled",
            ),
            _ if wanted == 0 => Link::new(id, State::Unknown, "covers no pod"),
            None => Link::new(id, State::Unknown, "has an amount that cannot be read"),
            Some(needed) if ready > needed => {
                Link::new(id, State::Ok, format!("allows {} of {wanted} pods to be evicted", ready - needed))
            }
            Some(needed) if needed >= wanted => Link::broken(
                id,
                blocked(needed),
                Precision::Cause,
                "use maxUnavailable: 1, or run more replicas than minAvailable",
            ),
            Some(needed) => {
                Link::broken(id, blocked(needed), Precision::Consequence, "wait until more of its pods are ready")
            }
        };
        self.under(link.judged(Part::default()), |trace| {
            for health in healths.iter().take(SHOWN) {
                trace.workload(health.workload);
            }
        });
    }

    pub fn scaler(&mut self, object: &'a Object, scaling: Scaling<'a>) {
        self.need(&Kind::WORKLOADS, &object.meta().namespace);
        let target = scaling.target(self.view).found();
        let link = match target {
            Some(workload) => Link::new(object.id(), State::Ok, format!("scales {}", workload.id())),
            None => Link::new(object.id(), State::Unknown, "has a target that is not to be seen"),
        };
        self.under(link.judged(Part::default()), |trace| {
            if let Some(workload) = target {
                trace.workload(workload);
            }
        });
    }
}

fn are(number: usize) -> String {
    format!("{number} {}", if number == 1 { "is" } else { "are" })
}
