//! Judges one object: runs its kind's rules through a view, and puts each finding through the safeguards.

use crate::scheduler::eviction::Fates;
use std::cell::LazyCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::config::{Mode, RuleAction};
use super::decision::{Circumstances, decide};
use super::releases::Step;
use super::{
    Action, Check, Engine, Judged, Outcome, OverLimit, Silencer, Stage, Suppressed, Terms, dry_run, exceptions, limits,
    safeguards,
};
use crate::analysis::chain;
use crate::analysis::mutators::Hold;
use crate::cluster::budget::Budget;
use crate::cluster::record::{Read, Record, Scope};
use crate::cluster::{Cluster, View};
use crate::model::{Doubt, Finding, Kind, Object};
use crate::rules::On;
use crate::rules::{Context, Subject};

pub(super) struct Review<'a> {
    pub engine: &'a Engine,
    pub cluster: &'a Cluster,
    /// The cluster without the files that are being checked.
    pub before: Option<&'a Cluster>,
    pub terms: Terms<'a>,
    /// The object exists, so its status counts.
    pub is_audit: bool,
    /// Set by `whatif`, for the rules that judge nothing else.
    pub fates: Option<&'a Fates>,
}

/// Whether an UPDATE is excused a rule's finding.
type Excuse<'e> = &'e dyn Fn(&'static str, &Finding, View) -> bool;

/// A finding that has been through the safeguards.
struct Weighed {
    finding: Finding,
    hold: Option<Hold>,
    /// True for an UPDATE if the fault was already there, or involves another object.
    is_inherited: bool,
}

/// How the findings about one object are decided.
#[derive(Clone, Copy)]
struct Manner {
    mode: Mode,
    stage: Stage,
}

impl Review<'_> {
    /// Judges an object that is created, or that replaces `old`.
    pub fn judge(&self, object: &Object, old: Option<&Object>) -> Outcome {
        let (config, namespace) = (&self.engine.config, object.meta().namespace.as_str());
        let is_judged = self.terms.stage == Stage::Mutation || safeguards::is_judged(object);
        let is_observed = (self.is_audit || self.fates.is_some()) && safeguards::is_observed(object);
        if !is_judged && !is_observed {
            return Outcome::default();
        }
        let (scope, is_exempt) =
            (self.engine.scope_of(namespace, self.terms.sender, self.cluster), config.exempts(namespace));
        let (all, mode) = (self.engine.checks_of(scope, object.kind()), config.mode_in(scope));
        let is_in_a_file = self.before.is_some();
        let can_run = |on: &On| match on {
            _ if on.needs_fates() || self.fates.is_some() => on.needs_fates() && self.fates.is_some(),
            _ if on.needs_status() => is_observed,
            _ => is_judged && (is_in_a_file || !on.needs_file()),
        };
        let all = all.iter().filter(|check| can_run(check.on));
        let is_on = |check: &&Check| !is_exempt && check.configured != Some(RuleAction::Off);
        let mut outcome = self.introduced(object, old, all.clone().filter(is_on), mode);
        if !is_exempt && all.clone().next().is_some() && outcome.over_limit.is_none() {
            exceptions::apply(&mut outcome, object, config, self.cluster, can_run);
        }
        // A report accounts for what the configuration hides. These rules can fail without harm to the others.
        if self.terms.stage == Stage::Forecast {
            let reason = if is_exempt { "its namespace is exempt" } else { "the rule is off" };
            let hidden = self.introduced(object, None, all.filter(|check| !is_on(check)), mode).findings;
            let by = Silencer::Configuration;
            outcome.suppressed.extend(hidden.into_iter().map(|judged| Suppressed {
                judged,
                by,
                reason: Some(reason.to_owned()),
                until: None,
            }));
        }
        Outcome { mode, ..outcome }
    }

    fn step<'s>(&'s self, object: &'s Object) -> Step<'s> {
        Step { object, apply: self.terms.apply, cluster: self.cluster, before: self.before }
    }

    fn introduced<'c>(
        &self,
        object: &Object,
        old: Option<&Object>,
        checks: impl Iterator<Item = &'c Check> + Clone,
        mode: Mode,
    ) -> Outcome {
        let budget = Budget::new(self.terms.budget);
        // In warn mode nothing was patched, so validation must forecast both webhooks. An update gets no new patch.
        let is_forecast = self.terms.stage == Stage::Validation && mode == Mode::Warn && old.is_none();
        let manner = Manner { mode, stage: if is_forecast { Stage::Forecast } else { self.terms.stage } };
        let run = |object, excuse: Excuse| self.run(object, checks.clone(), manner, &budget, excuse);
        let Some(old) = old else { return run(object, &|_, _, _| false) };
        let earlier = LazyCell::new(|| run(old, &|_, _, _| false));
        run(object, &|rule, finding, view| {
            !self.step(object).is_own(finding)
                || safeguards::keeps_or_restores_template(object, old, view)
                || earlier.over_limit.is_some()
                || earlier.crashed.contains(&rule)
                || earlier.findings.iter().any(|judged| judged.rule == rule && judged.finding.key == finding.key)
        })
    }

    fn run<'c>(
        &self,
        object: &Object,
        checks: impl Iterator<Item = &'c Check>,
        manner: Manner,
        budget: &Budget,
        excuse: Excuse,
    ) -> Outcome {
        let (mut outcome, only_patches) = (Outcome::default(), self.terms.stage == Stage::Mutation);
        let mut checks = checks.peekable();
        if checks.peek().is_none() {
            return outcome;
        } else if let Some(limit) = limits::exceeded_by(object) {
            return Outcome { over_limit: Some(OverLimit::Size(limit)), ..outcome };
        }
        let record = Record::default();
        let audience = self.engine.is_for_tenants.then_some(object.meta().namespace.as_str());
        let view = View::new(self.cluster, &record, budget).told_to(audience);
        let subject = Subject::new(object, view, &self.engine.config.settings, self.fates);
        let before = self.before.map(|before| View::new(before, &record, budget).told_to(audience));
        let mut context = Context::new(view, before, &self.engine.config.settings, only_patches);
        for check in checks.filter(|check| !only_patches || !check.rule.patches.is_empty()) {
            let rule = check.rule.id;
            record.begin_rule();
            let has_crashed = catch_unwind(AssertUnwindSafe(|| check.on.check(&subject, &mut context))).is_err();
            if !has_crashed && context.is_silent() && record.knows_all() && !budget.is_spent() {
                continue;
            }
            let (findings, skipped) = context.take();
            outcome.skipped.extend(skipped.into_iter().map(|why| (rule, why)));
            outcome.unknown.extend(Some((rule, record.unknown())).filter(|(_, kinds)| !kinds.is_empty()));
            match findings.is_empty() {
                _ if has_crashed => outcome.crashed.push(rule),
                true => {}
                false => {
                    outcome.findings.extend(self.conclude(check, findings, (object, manner), (view, &record), excuse))
                }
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
        (object, Manner { mode, stage }): (&Object, Manner),
        (view, record): (View, &Record),
        excuse: Excuse,
    ) -> Vec<Judged> {
        let (rule, config, knowledge) = (check.rule, &self.engine.config, &self.cluster.knowledge);
        let step = self.step(object);
        let mut weighed: Vec<Weighed> = Vec::new();
        for finding in findings {
            let Some(finding) = safeguards::doubt_pods(finding, object, view, &config.settings) else { continue };
            if step.is_half_done(&finding) {
                continue;
            }
            let hold = safeguards::hold(&finding, object, self.before.is_some(), view, &config.settings);
            let settled = match hold {
                Some(_) => Some(finding),
                None => dry_run::settle(finding, check, object, view, &config.settings),
            };
            let Some(finding) = settled else { continue };
            for other in finding.contradicts.iter().map(|other| &other.object) {
                view.counts_as_read(other.kind, Scope::Named(&other.namespace, &other.name));
            }
            weighed.push(Weighed { is_inherited: excuse(rule.id, &finding, view), finding, hold });
        }

        // The labels that put the namespace in its scope may just have changed.
        config.scope_of(&object.meta().namespace, self.terms.sender, view);

        // Without a cluster the files are all that there is, so only a kind that was asked for counts as unread.
        let unread = record.unknown().iter().find(|kind| knowledge.has_tried(*kind)).map(|kind| (Doubt::Unread, kind));
        let stale = record.kinds().iter().find(|kind| knowledge.knows(*kind) && !knowledge.is_current(*kind));
        let trouble = unread.or(stale.map(|kind| (Doubt::Stale, kind)));
        let reads: Arc<[Read]> = record.reads().into();
        let judge = |Weighed { is_inherited, mut finding, hold }: Weighed| {
            let decision_for = |finding: &Finding| {
                let circumstances = Circumstances {
                    stage,
                    configured: check.configured,
                    is_enforced: !config.exempts_at_admission(&object.meta().namespace),
                    patch: finding
                        .patch()
                        .filter(|patch| rule.patches.contains(patch) && config.settings.allows(*patch)),
                    is_pod: object.kind() == Kind::Pod,
                    is_spared: step.spares(finding),
                    is_inherited,
                };
                decide(finding, circumstances)
            };
            let without_hold = decision_for(&finding).action;
            if let Some(hold) = &hold {
                finding = finding.doubt(hold.doubt, Some(hold.why.clone()));
            }
            let is_held = without_hold != Action::Warn && decision_for(&finding).action == Action::Warn;
            finding.doubts.extend(trouble.map(|(doubt, _)| doubt));
            let decision = decision_for(&finding);
            let withheld = trouble
                .filter(|_| decision.is_withheld && !check.on.needs_status() && self.fates.is_none())
                .map(|(_, kind)| knowledge.why_unsure(kind));
            finding.evidence.extend(withheld.iter().map(|why| format!("this only warns, since {why}")));
            if let Some(workload) = object.as_workload().filter(|_| finding.stops_pods) {
                finding.evidence.extend(chain::consequences(workload, view));
            }
            let is_sent = self.terms.stage != Stage::Forecast
                || !check.on.needs_status()
                    && self.fates.is_none()
                    && safeguards::reaches_webhook(object, decision.patch, self.cluster);
            let enforced = if is_sent { decision.action } else { Action::Warn };
            Judged {
                rule: rule.id,
                object: object.id(),
                finding,
                action: if mode == Mode::Enforce { enforced } else { Action::Warn },
                enforced,
                is_lowered: check.configured == Some(RuleAction::Warn),
                patch: decision.patch,
                withheld,
                hold,
                is_held: is_held && is_sent,
                reads: reads.clone(),
            }
        };
        weighed.into_iter().map(judge).collect()
    }
}
