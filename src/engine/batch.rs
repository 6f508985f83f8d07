//! Judges many objects as one set, for `check` and `audit`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Action, Engine, Judged, Outcome};
use crate::cluster::Cluster;
use crate::model::{Kind, Object, ObjectRef, Verdict};
use crate::scheduler::settle::settle;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Default)]
pub struct Batch {
    pub findings: Vec<(Severity, Judged)>,
    /// Each rule that could not do all of its work, with why not.
    pub skipped: BTreeSet<(&'static str, String)>,
}

impl Engine {
    /// Judges `objects`, which `after` holds and `before` does not, and whatever else they newly break.
    pub fn check(&self, objects: &[Object], before: &Cluster, after: &Cluster) -> Batch {
        let mut batch = Batch::default();
        let settled = settle(objects.iter().filter_map(Object::as_workload), after);
        objects
            .iter()
            .for_each(|object| self.collect(self.judge_over(object, None, &settled, before), after, &mut batch));

        let checked: HashSet<ObjectRef> = objects.iter().map(Object::id).collect();
        for namespace in reach(objects) {
            for object in before.objects(namespace).filter(|object| !checked.contains(&object.id())) {
                let mut findings = self.judge(&object, None, after).findings;
                if !findings.is_empty() {
                    let earlier = self.judge(&object, None, before).findings;
                    findings.retain(|judged| {
                        !judged.finding.is_echo && !earlier.iter().any(|old| old.is_same_fault(judged))
                    });
                    self.collect(Outcome { findings, ..Outcome::default() }, after, &mut batch);
                }
            }
        }
        batch.drop_echoes(|id| checked.contains(id));
        batch
    }

    /// Adds one object's outcome to a batch.
    pub fn collect(&self, outcome: Outcome, cluster: &Cluster, batch: &mut Batch) {
        batch.skipped.extend(outcome.skipped);
        batch.skipped.extend(outcome.over_limit.map(|why| ("*", format!("an object was not checked: {why}"))));
        batch.skipped.extend(
            outcome.crashed.into_iter().map(|rule| (rule, "the rule crashed, which is a bug in Foregate".to_owned())),
        );
        for mut judged in outcome.findings {
            if self.config.exempts_at_admission(&judged.object.namespace) {
                judged.action = Action::Warn;
            }
            let is_error = match judged.action {
                Action::Deny => true,
                Action::Patch => {
                    !cluster.is_patched_by_foregate(&judged.object.namespace)
                        && (judged.finding.denies || judged.finding.verdict != Verdict::Suspect)
                }
                Action::Warn => judged.finding.verdict != Verdict::Suspect && self.config.action(judged.rule).is_none(),
            };
            batch.findings.push((if is_error { Severity::Error } else { Severity::Warning }, judged));
        }
    }
}

/// The namespaces that some objects can affect. The empty name stands for the whole cluster.
fn reach(objects: &[Object]) -> BTreeSet<&str> {
    let namespaces: BTreeSet<&str> = (objects.iter())
        .map(
            |object| {
                if object.kind() == Kind::Namespace { object.meta().name.as_str() } else { &object.meta().namespace }
            },
        )
        .collect();
    if namespaces.contains("") { BTreeSet::from([""]) } else { namespaces }
}

impl Batch {
    /// Of a fault that was found from both sides, keeps the side that the user has at hand, or else the first-hand one.
    pub fn drop_echoes(&mut self, is_at_hand: impl Fn(&ObjectRef) -> bool) {
        let mut originals: BTreeMap<(&str, ObjectRef, String), bool> = BTreeMap::new();
        for (_, judged) in self.findings.iter().filter(|(_, judged)| !judged.finding.is_echo) {
            originals.insert((judged.rule, judged.object.clone(), judged.finding.key.clone()), true);
        }
        self.findings.retain(|(_, judged)| {
            let Some(other) = judged.finding.contradicts.first().filter(|_| judged.finding.is_echo) else {
                return true;
            };
            let original = originals.get_mut(&(judged.rule, other.object.clone(), judged.finding.key.clone()));
            // The other side is at hand and says nothing only if it is exempt, which then holds for the echo too.
            let keep_echo = !is_at_hand(&other.object);
            if let Some(keep_original) = original.filter(|_| keep_echo) {
                *keep_original = false;
            }
            keep_echo
        });
        self.findings.retain(|(_, judged)| {
            judged.finding.is_echo
                || originals.get(&(judged.rule, judged.object.clone(), judged.finding.key.clone())) == Some(&true)
        });
    }
}
