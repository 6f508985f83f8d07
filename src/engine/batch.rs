//! Judges many objects as one set, for `check` and `audit`.

use super::impact::Impact;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::change::Change;
use super::config::Mode;
use super::decision::is_deniable;
use super::review::Review;
use super::weakened::UnknownMutator;
use super::{Action, Engine, Judged, Lapsed, Outcome, Suppressed, Terms, limits};
use crate::cluster::Cluster;
use crate::model::{KindSet, Meta, Object, ObjectRef, Verdict};
use crate::parallel;
use crate::scheduler::settle::settle;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
}

/// How the webhook treats a namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Judged(Mode),
    /// Checked and audited, but let through: a system namespace, or one that the webhook's selectors leave out.
    Excluded,
    Exempt,
}

#[derive(Default)]
pub struct Batch {
    pub findings: Vec<(Severity, Judged)>,
    /// Each rule that could not do all of its work, with why not.
    pub skipped: BTreeSet<(&'static str, String)>,
    pub suppressed: Vec<Suppressed>,
    pub lapsed: Vec<Lapsed>,
    /// Those with objects that the webhook could be sent.
    pub namespaces: BTreeMap<String, Standing>,
    /// The unknown mutators that see pods, by namespace.
    pub weakened: BTreeMap<String, BTreeSet<UnknownMutator>>,
    /// The kinds that a rule needed, and that could not be read.
    pub unread: KindSet,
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
        parallel::in_order(
            &change.written,
            &|write, judged| judged((write.object.clone(), review.judge(&write.object, write.replaces.as_ref()))),
            &mut |(object, outcome)| self.collect(&object, outcome, &after, &mut batch),
        );
        self.add_impact(change, before, &after, &mut batch);
        let checked: HashSet<ObjectRef> = change.objects().map(Object::id).collect();
        batch.drop_echoes(|id| checked.contains(id));
        self.note_weakened(change.objects().filter_map(Object::as_workload), true, &after, &mut batch);
        // One that sees only a Service's stored pods, or whose dry run has failed.
        for (_, judged) in &batch.findings {
            if let Some(mutator) = judged.weakened_by() {
                batch.weakened.entry(judged.object.namespace.clone()).or_default().insert(mutator.clone());
            }
        }
        batch
    }

    pub(super) fn add_impact(&self, change: &Change, before: &Cluster, after: &Cluster, batch: &mut Batch) {
        let impact = Impact::new(self, change, before, after);
        for object in change.dependents(before) {
            let mut findings = impact.on(&object);
            findings.retain(|judged| !judged.finding.is_echo);
            if !findings.is_empty() {
                let start = batch.findings.len();
                self.collect(&object, Outcome { findings, ..Outcome::default() }, after, batch);
                let added = batch.findings.split_off(start);
                batch.findings.extend(added.into_iter().map(|(severity, judged)| (severity, judged.into_warning())));
            }
        }
    }

    pub(super) fn forecast<'a>(&'a self, cluster: &'a Cluster) -> Review<'a> {
        let terms = Terms::forecast();
        Review { engine: self, cluster, before: None, terms, is_audit: false, fates: None }
    }

    /// Adds one object's outcome to a batch.
    pub fn collect(&self, object: &Object, outcome: Outcome, cluster: &Cluster, batch: &mut Batch) {
        if object.kind().holds_pods_or_routes() {
            self.note_standing(object.meta(), cluster, batch);
        }
        for (rule, kinds) in outcome.unknown {
            batch.unread = batch.unread | (kinds & cluster.knowledge.unreadable());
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
            let is_error = match judged.enforced {
                Action::Deny => true,
                Action::Patch => {
                    !(judged.action == Action::Patch && cluster.is_patched_by_foregate(&judged.object.namespace))
                        && (is_sure || is_deniable(&judged.finding))
                }
                Action::Warn => is_sure && !judged.is_lowered,
            };
            batch.findings.push((if is_error { Severity::Error } else { Severity::Warning }, judged));
        }
    }

    fn note_standing(&self, meta: &Meta, cluster: &Cluster, batch: &mut Batch) {
        let namespace = meta.namespace.as_str();
        // An object selector may leave out only some objects, so the next one is asked again.
        if batch.namespaces.get(namespace).is_none_or(|known| *known == Standing::Excluded) {
            let standing = match self.config.exempts_at_admission(namespace) {
                true if self.config.exempts(namespace) => Standing::Exempt,
                false if !cluster.is_kept_from_foregate(meta) => {
                    Standing::Judged(self.mode_for(namespace, None, cluster))
                }
                _ => Standing::Excluded,
            };
            batch.namespaces.insert(namespace.to_owned(), standing);
        }
    }
}

impl Batch {
    /// Of a fault that was found from both sides, keeps the side that the user has at hand, or else the first-hand one.
    pub fn drop_echoes(&mut self, is_at_hand: impl Fn(&ObjectRef) -> bool) {
        self.suppressed.retain(|Suppressed { judged, .. }| {
            !judged.finding.is_echo || judged.finding.contradicts.first().is_none_or(|other| !is_at_hand(&other.object))
        });
        let mut originals: BTreeMap<(&str, ObjectRef, String), bool> = BTreeMap::new();
        for (_, judged) in self.findings.iter().filter(|(_, judged)| !judged.finding.is_echo) {
            originals.insert(judged.fault(), true);
        }
        self.findings.retain(|(_, judged)| {
            let Some(other) = judged.finding.contradicts.first().filter(|_| judged.finding.is_echo) else {
                return true;
            };
            let original = originals.get_mut(&(judged.rule, other.object.clone(), judged.finding.key.clone()));
            // The other side is at hand and says nothing only if it is exempt. That holds for its own namespace alone.
            let is_foreign = other.object.namespace != judged.object.namespace;
            let keep_echo = !is_at_hand(&other.object) || is_foreign && original.is_none();
            if let Some(keep_original) = original.filter(|_| keep_echo) {
                *keep_original = false;
            }
            keep_echo
        });
        self.findings.retain(|(_, judged)| judged.finding.is_echo || originals.get(&judged.fault()) == Some(&true));
    }
}
