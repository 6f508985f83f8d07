//! Judges one object: runs its kind's rules through a view, and puts each finding through the safeguards.

use std::cell::LazyCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::decision::{Circumstances, decide};
use super::{Check, Engine, Judged, Outcome, OverLimit, Stage, Terms, limits, safeguards};
use crate::analysis::chain;
use crate::cluster::budget::Budget;
use crate::cluster::record::{Read, Record, Scope};
use crate::cluster::{Cluster, View};
use crate::model::{Doubt, Finding, Kind, Object};
use crate::rules::{self, Context, Subject};

pub const IGNORE_ANNOTATION: &str = "foregate.dev/ignore";

pub(super) struct Review<'a> {
    pub engine: &'a Engine,
    pub cluster: &'a Cluster,
    /// The cluster without the files that are being checked.
    pub before: Option<&'a Cluster>,
    pub terms: Terms,
}

/// Whether an UPDATE is excused a rule's finding.
type Excuse<'e> = &'e dyn Fn(&'static str, &Finding, View) -> bool;

impl Review<'_> {
    /// Judges an object that is created, or that replaces `old`.
    pub fn judge(&self, object: &Object, old: Option<&Object>) -> Outcome {
        let is_wanted = self.terms.stage == Stage::Mutation || safeguards::is_judged(object);
        if !is_wanted || self.engine.config.exempts(&object.meta().namespace) {
            return Outcome::default();
        }
        let budget = Budget::new(self.terms.budget);
        let Some(old) = old else { return self.run(object, &budget, &|_, _, _| false) };
        let earlier = LazyCell::new(|| self.run(old, &budget, &|_, _, _| false));
        self.run(object, &budget, &|rule, finding, view| {
            !safeguards::is_own(finding, object)
                || safeguards::keeps_or_restores_template(object, old, view)
                || earlier.over_limit.is_some()
                || earlier.crashed.contains(&rule)
                || earlier.findings.iter().any(|judged| judged.rule == rule && judged.finding.key == finding.key)
        })
    }

    fn run(&self, object: &Object, budget: &Budget, excuse: Excuse) -> Outcome {
        let (mut outcome, only_patches) = (Outcome::default(), self.terms.stage == Stage::Mutation);
        let checks = &self.engine.checks[object.kind() as usize];
        if checks.is_empty() {
            return outcome;
        } else if let Some(limit) = limits::exceeded_by(object) {
            return Outcome { over_limit: Some(OverLimit::Size(limit)), ..outcome };
        }
        let record = Record::default();
        let audience = self.engine.is_for_tenants.then_some(object.meta().namespace.as_str());
        let view = View::new(self.cluster, &record, budget).told_to(audience);
        let subject = Subject::new(object, view, &self.engine.config.settings);
        let before = self.before.map(|before| View::new(before, &record, budget).told_to(audience));
        let mut context = Context::new(view, before, &self.engine.config.settings, only_patches);
        for check in checks.iter().filter(|check| !only_patches || !check.rule.patches.is_empty()) {
            let rule = check.rule.id;
            record.begin_rule();
            let has_crashed = catch_unwind(AssertUnwindSafe(|| check.on.check(&subject, &mut context))).is_err();
            let (findings, skipped) = context.take();
            outcome.skipped.extend(skipped.into_iter().map(|why| (rule, why)));
            outcome.unknown.extend(Some((rule, record.unknown())).filter(|(_, kinds)| !kinds.is_empty()));
            match findings.is_empty() {
                _ if has_crashed => outcome.crashed.push(rule),
                true => {}
                false if is_ignored(rule, object) => outcome.ignored.push(rule),
                false => outcome.findings.extend(self.conclude(check, findings, object, (view, &record), excuse)),
            }
            if budget.is_spent() {
                return Outcome { over_limit: Some(OverLimit::Work), ..Outcome::default() };
            }
        }
        outcome
    }

    /// Decides the findings of the rule that has just run.
    fn conclude(
        &self,
        check: &Check,
        findings: Vec<Finding>,
        object: &Object,
        (view, record): (View, &Record),
        excuse: Excuse,
    ) -> Vec<Judged> {
        let (rule, config, knowledge) = (check.rule, &self.engine.config, &self.cluster.knowledge);
        let weigh = |finding| {
            let finding = safeguards::doubt_pods(finding, object, self.before.is_some(), view, &config.settings)?;
            for other in finding.contradicts.iter().map(|other| &other.object) {
                view.counts_as_read(other.kind, Scope::Named(&other.namespace, &other.name));
            }
            Some((excuse(rule.id, &finding, view), finding))
        };
        let weighed: Vec<(bool, Finding)> = findings.into_iter().filter_map(weigh).collect();

        // Without a cluster the files are all that there is, so only a kind that was asked for counts as unread.
        let unread = record.unknown().iter().find(|kind| knowledge.has_tried(*kind)).map(|kind| (Doubt::Unread, kind));
        let stale = record.kinds().iter().find(|kind| knowledge.knows(*kind) && !knowledge.is_current(*kind));
        let trouble = unread.or(stale.map(|kind| (Doubt::Stale, kind)));
        let reads: Arc<[Read]> = record.reads().into();
        let judge = |(is_inherited, mut finding): (bool, Finding)| {
            finding.doubts.extend(trouble.map(|(doubt, _)| doubt));
            let circumstances = Circumstances {
                stage: self.terms.stage,
                configured: check.configured,
                is_enforced: self.terms.is_enforced && !config.exempts_at_admission(&object.meta().namespace),
                patch: finding.patch().filter(|patch| rule.patches.contains(patch) && config.settings.allows(*patch)),
                is_pod: object.kind() == Kind::Pod,
                is_spared: safeguards::is_spared(&finding, object, view),
                is_inherited,
            };
            let decision = decide(&finding, circumstances);
            let withheld = trouble.filter(|_| decision.is_withheld).map(|(_, kind)| knowledge.why_unsure(kind));
            finding.evidence.extend(withheld.iter().map(|why| format!("this only warns, since {why}")));
            if let Some(workload) = object.as_workload().filter(|_| finding.stops_pods) {
                finding.evidence.extend(chain::consequences(workload, view));
            }
            let (action, patch, reads) = (decision.action, decision.patch, reads.clone());
            Judged { rule: rule.id, object: object.id(), finding, action, patch, withheld, reads }
        };
        weighed.into_iter().map(judge).collect()
    }
}

/// The annotation takes rule ids and families, on the object or on its pod template.
fn is_ignored(rule: &str, object: &Object) -> bool {
    let template = object.as_workload().map(|workload| &workload.spec.template.metadata);
    let lists =
        [Some(object.meta()), template].into_iter().flatten().filter_map(|meta| meta.annotation(IGNORE_ANNOTATION));
    lists.flat_map(|list| list.split([',', ' ', '\n'])).any(|named| named == rule || named == rules::family_of(rule))
}
