//! Judges many objects as one set, for `check` and `audit`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use foregate_cluster::Cluster;
use foregate_cluster::scheduler::settle::settle;
use foregate_model::{Kind, KindSet, Meta, Object, ObjectRef};
use rayon::prelude::*;

use crate::change::{Change, Write};
use crate::command::Command;
use crate::config::Mode;
use crate::impact::Impact;
use crate::repository::repository_of;
use crate::weakened::UnknownMutator;
use crate::{Engine, Judged, Lapsed, Outcome, Suppressed, limits};

/// Bounds the memory of the outcomes that wait to be collected.
const OBJECTS_AT_ONCE: usize = 2048;
/// So few are not worth a thread.
const FEW_OBJECTS: usize = 64;

/// How the webhook treats a namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamespaceMode {
    Judged(Mode),
    /// Checked and audited, but let through: a system namespace, or one that the webhook's selectors leave out.
    Excluded,
    Exempt,
}

#[derive(Default)]
pub struct Batch {
    pub findings: Vec<Judged>,
    /// Each rule that could not do all of its work, for another reason, with why not.
    pub skipped: BTreeSet<(&'static str, String)>,
    pub suppressed: Vec<Suppressed>,
    pub lapsed: Vec<Lapsed>,
    /// Those with objects that the webhook could be sent.
    pub namespaces: BTreeMap<String, NamespaceMode>,
    /// The unknown mutators that see pods, by namespace.
    pub weakened: BTreeMap<String, BTreeSet<UnknownMutator>>,
    /// Some findings were withheld, since they are about fields that a chart leaves to its users.
    pub lacks_values: bool,
    /// The kinds that a rule needed, and that could not be read.
    pub unread: KindSet,
    /// Each rule that needed a kind which is unknown, with that kind.
    pub unknown: BTreeSet<(&'static str, Kind)>,
}

impl Engine {
    /// Judges what a change writes, and whatever else it newly breaks.
    pub fn check(&self, change: &Change, before: &Cluster) -> Batch {
        let mut batch = Batch::default();
        let mut after = change.applied_to(before);
        after.repository = Some(Arc::new(repository_of(change, &after)));
        let within_limits = change.objects().filter(|object| limits::exceeded_by(object).is_none());
        let settled = settle(within_limits.filter_map(Object::as_workload), &after);
        let review = self.review(&settled, Command::Check { before });
        let judge = |write: &Write| {
            let mut outcome = review.judge(&write.object, write.replaces.as_ref());
            change.incomplete.withhold(review, &write.object, &mut outcome);
            outcome
        };
        for (write, outcome) in self.judge_all(change.written.iter(), |write| judge(write)) {
            self.collect(&write.object, outcome, &after, &mut batch);
        }
        self.add_impact(change, before, &after, &mut batch);
        self.add_outages(change, before, &after, &mut batch);
        let checked: HashSet<ObjectRef> = change.objects().map(Object::id).collect();
        batch.drop_echoes(|id| checked.contains(id));
        batch.drop_explained_refusals();
        self.note_weakened(change.objects().filter_map(Object::as_workload), true, &after, &mut batch);
        // One that sees only a Service's stored pods, or whose dry run has failed.
        for judged in &batch.findings {
            if let Some(mutator) = judged.weakened_by() {
                batch.weakened.entry(judged.object.namespace.clone()).or_default().insert(mutator.clone());
            }
        }
        batch
    }

    /// Each item with its outcome, in the items' order.
    pub(crate) fn judge_all<T: Sync>(
        &self,
        mut items: impl Iterator<Item = T>,
        judge: impl Fn(&T) -> Outcome + Sync,
    ) -> impl Iterator<Item = (T, Outcome)> {
        let next_chunk = move || {
            let chunk: Vec<T> = items.by_ref().take(OBJECTS_AT_ONCE).collect();
            let outcomes: Vec<Outcome> = if chunk.len() <= FEW_OBJECTS || self.uses_one_core {
                chunk.iter().map(&judge).collect()
            } else {
                chunk.par_iter().map(&judge).collect()
            };
            if chunk.is_empty() { None } else { Some(chunk.into_iter().zip(outcomes)) }
        };
        std::iter::from_fn(next_chunk).flatten()
    }

    pub(crate) fn add_impact(&self, change: &Change, before: &Cluster, after: &Cluster, batch: &mut Batch) {
        let impact = Impact::new(self, change, before, after);
        for object in before.affected_by(change.objects(), &change.removed) {
            let mut findings = impact.on(&object);
            findings.retain(|judged| !judged.finding.is_echo);
            if findings.is_empty() {
                continue;
            }
            let mut outcome = Outcome { findings, ..Outcome::default() };
            change.incomplete.withhold(impact.review_after(), &object, &mut outcome);
            for judged in &mut outcome.findings {
                judged.finding.culprit = impact.culprit(&object, judged).map(Box::new);
            }
            self.collect(&object, outcome, after, batch);
        }
    }

    /// Adds one object's outcome to a batch.
    pub fn collect(&self, object: &Object, outcome: Outcome, cluster: &Cluster, batch: &mut Batch) {
        if object.kind().holds_pods_or_routes() {
            self.note_standing(object.meta(), cluster, batch);
        }
        for (rule, kinds) in outcome.unknown {
            batch.unread |= &(&kinds & &cluster.knowledge.unreadable());
            batch.unknown.extend(kinds.iter().map(|kind| (rule, kind)));
        }
        batch.lacks_values |= outcome.lacks_values;
        batch.skipped.extend(outcome.skipped);
        batch.suppressed.extend(outcome.suppressed);
        batch.lapsed.extend(outcome.lapsed);
        batch.skipped.extend(outcome.over_limit.map(|why| ("*", format!("{} was not checked: {why}", object.id()))));
        batch.skipped.extend(
            outcome.crashed.into_iter().map(|rule| (rule, "the rule crashed, which is a bug in Foregate".to_owned())),
        );
        batch.findings.extend(outcome.findings);
    }

    fn note_standing(&self, meta: &Meta, cluster: &Cluster, batch: &mut Batch) {
        let namespace = meta.namespace.as_str();
        // An object selector may leave out only some objects, so the next one is asked again.
        if batch.namespaces.get(namespace).is_none_or(|known| *known == NamespaceMode::Excluded) {
            let standing = match self.config.exempts_at_admission(namespace) {
                true if self.config.exempts(namespace) => NamespaceMode::Exempt,
                false if !cluster.is_kept_from_foregate(meta) => {
                    NamespaceMode::Judged(self.mode_for(namespace, None, cluster))
                }
                _ => NamespaceMode::Excluded,
            };
            batch.namespaces.insert(namespace.to_owned(), standing);
        }
    }
}
