//! What `wait` reports when it gives up.

use foregate_cluster::Cluster;
use foregate_model::values::text::span;
use foregate_model::{Kind, Object, ObjectRef};
use jiff::SignedDuration;

use super::{Line, Round, Unfinished};
use crate::analysis::health::warnings::RecentWarnings;
use crate::command::Command;
use crate::why::{Answer, Link, State, cause_of};
use crate::{Engine, Judged};

impl Round {
    pub fn is_done(&self) -> bool {
        self.lines.iter().all(|line| line.is_done)
    }

    /// Whether all has rolled out. The few seconds for which it must stay so may run past the timeout.
    pub fn is_only_proving(&self) -> bool {
        self.lines.iter().all(|line| line.is_done || line.is_proving)
    }

    /// The objects that cannot finish.
    pub fn failures(&self) -> Vec<Unfinished> {
        let of_line = |line: &Line| {
            let over = line.obstacles.iter().filter(|(obstacle, age)| obstacle.patience.is_over_after(*age));
            let (obstacle, _) = over.min_by_key(|(obstacle, _)| (!obstacle.is_cause, obstacle.patience))?;
            Some(Unfinished {
                object: line.object.clone(),
                outcome: obstacle.what.clone(),
                evidence: Vec::new(),
                cure: obstacle.cure.clone(),
                is_cause: obstacle.is_cause,
            })
        };
        self.lines.iter().filter_map(of_line).collect()
    }

    /// The objects that are not done, when the time has run out.
    pub fn at_timeout(&self, waited: SignedDuration) -> Vec<Unfinished> {
        let of_line = |line: &Line| {
            let obstacle = line.obstacles.iter().map(|(obstacle, _)| obstacle).min_by_key(|each| each.patience);
            let what = obstacle.map_or(&line.text, |each| &each.what);
            let cure = obstacle.map_or("start with `kubectl describe`", |each| &each.cure);
            Unfinished {
                object: line.object.clone(),
                outcome: format!("is not done after {}: it {what}", span(waited)),
                evidence: Vec::from_iter(last_warning(&line.object, &self.cluster).filter(|_| obstacle.is_none())),
                cure: format!("if it only needs more time, raise --timeout; if not, {cure}"),
                is_cause: obstacle.is_some_and(|each| each.is_cause),
            }
        };
        self.lines.iter().filter(|line| !line.is_done && !line.is_proving).map(of_line).collect()
    }
}

/// Of a workload's newest pod that is not well.
fn last_warning(id: &ObjectRef, cluster: &Cluster) -> Option<String> {
    let pod = *cluster.unhealthy.of(id.kind, &id.namespace, &id.name).first()?;
    cluster.with_view(|view| Some(RecentWarnings::about(&pod.id, pod.created, view, |_| true)?.remark.to_string()))
}

impl Answer {
    /// The Services whose programs, as `--probe` has shown, cannot be reached.
    pub fn failed_probes(&self) -> Vec<Unfinished> {
        let mut service = None;
        let mut failed = Vec::new();
        for link in &self.links {
            if link.object.kind == Kind::Service {
                service = Some(&link.object);
            } else if let (Some(service), Some(cure), true) = (service, link.cure(), link.is_probe()) {
                let outcome = format!("does not reach its program: {} {}", link.object, link.detail);
                let object = service.clone();
                failed.push(Unfinished {
                    object,
                    outcome,
                    evidence: Vec::new(),
                    cure: cure.to_owned(),
                    is_cause: true,
                });
            }
        }
        failed
    }

    pub fn unanswered_probes(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(|link| link.is_probe() && link.state == State::Unknown)
    }
}

impl Engine {
    /// Gives each unfinished object that has no error a finding, so that every format shows the failure.
    pub fn add_unfinished(&self, unfinished: &[Unfinished], cluster: &Cluster, answer: &mut Answer) {
        answer.forget_mere_consequence();
        // A Service or a route is most often waiting for a workload.
        let (workloads, others): (Vec<_>, Vec<_>) = unfinished.iter().partition(|each| each.object.kind.is_workload());
        for each in workloads.into_iter().chain(others) {
            for link in answer.links.iter_mut().filter(|link| link.object == each.object) {
                link.state = State::Broken;
            }
            let findings = &mut answer.batch.findings;
            if each.is_cause {
                findings.retain(|judged| judged.object != each.object);
            } else if let Some(error) = findings.iter().find(|judged| judged.object == each.object && judged.is_error())
            {
                answer.cause.get_or_insert_with(|| cause_of(error));
                continue;
            } else if answer.cause.is_none() {
                // A warning that foretold this is the likeliest cause.
                let foretold = |judged: &&Judged| judged.object == each.object && judged.finding.stops_pods;
                answer.cause = findings.iter().find(foretold).map(cause_of);
            }
            for mut judged in
                self.review(cluster, Command::Wait(each)).judge(&Object::stand_in(&each.object), None).findings
            {
                judged.object = each.object.clone();
                if each.is_cause || answer.cause.is_none() {
                    answer.cause = Some(cause_of(&judged));
                }
                findings.push(judged);
            }
        }
    }
}
