//! Judges many objects as one set, for `check` and `audit`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::change::Change;
use super::decision::is_deniable;
use super::review::Review;
use super::{Action, Engine, Judged, Lapsed, Outcome, Stage, Suppressed, Terms, limits};
use crate::cluster::Cluster;
use crate::cluster::budget::Budget;
use crate::model::{KindSet, Object, ObjectRef, Verdict};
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
    pub suppressed: Vec<Suppressed>,
    pub lapsed: Vec<Lapsed>,
    /// The kinds that `skipped` already tells of.
    unknown: BTreeMap<&'static str, KindSet>,
}

impl Engine {
    /// Judges what a change writes, and whatever else it newly breaks.
    pub fn check(&self, change: &Change, before: &Cluster) -> Batch {
        let (mut batch, after) = (Batch::default(), change.applied_to(before));
        let within_limits = change.objects().filter(|object| limits::exceeded_by(object).is_none());
        let settled = settle(within_limits.filter_map(Object::as_workload), &after);
        let review = Review { before: Some(before), ..self.forecast(&settled) };
        for write in &change.written {
            self.collect(&write.object, review.judge(&write.object, write.replaces.as_ref()), &after, &mut batch);
        }
        for object in change.dependents(before) {
            let mut findings = self.forecast(&after).judge(&object, None).findings;
            if !findings.is_empty() {
                let earlier = self.forecast(before).judge(&object, None).findings;
                findings
                    .retain(|judged| !judged.finding.is_echo && !earlier.iter().any(|old| old.is_same_fault(judged)));
                self.collect(&object, Outcome { findings, ..Outcome::default() }, &after, &mut batch);
            }
        }
        let checked: HashSet<ObjectRef> = change.objects().map(Object::id).collect();
        batch.drop_echoes(|id| checked.contains(id));
        batch
    }

    pub(super) fn forecast<'a>(&'a self, cluster: &'a Cluster) -> Review<'a> {
        let terms = Terms { stage: Stage::Forecast, sender: None, budget: Budget::FULL };
        Review { engine: self, cluster, before: None, terms }
    }

    /// Adds one object's outcome to a batch.
    pub fn collect(&self, object: &Object, outcome: Outcome, cluster: &Cluster, batch: &mut Batch) {
        for (rule, kinds) in outcome.unknown {
            let noted = batch.unknown.entry(rule).or_default();
            batch.skipped.extend((kinds - *noted).iter().map(|kind| (rule, cluster.knowledge.why_unsure(kind))));
            *noted = *noted | kinds;
        }
        batch.skipped.extend(outcome.skipped);
        batch.suppressed.extend(outcome.suppressed);
        batch.lapsed.extend(outcome.lapsed);
        batch.skipped.extend(outcome.over_limit.map(|why| ("*", format!("{} was not checked: {why}", object.id()))));
        batch.skipped.extend(
            outcome.crashed.into_iter().map(|rule| (rule, "the rule crashed, which is a bug in Foregate".to_owned())),
        );
        for judged in outcome.findings {
            let is_sure = judged.finding.verdict != Verdict::Suspect;
            let is_error = match judged.action {
                Action::Deny => true,
                Action::Patch => {
                    !cluster.is_patched_by_foregate(&judged.object.namespace)
                        && (is_sure || is_deniable(&judged.finding))
                }
                Action::Warn => is_sure && !judged.is_configured,
            };
            batch.findings.push((if is_error { Severity::Error } else { Severity::Warning }, judged));
        }
    }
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
