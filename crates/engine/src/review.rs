//! Judges one object: runs its kind's rules through a view, and puts each finding through the safeguards.

use std::cell::LazyCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use foregate_cluster::record::{Read, ReadScope, Record};
use foregate_cluster::work_limit::WorkLimit;
use foregate_cluster::{Cluster, View};
use foregate_model::findings::repair::Patch;
use foregate_model::findings::sentence::{Evidence, Sentence};
use foregate_model::{Doubt, Finding, Kind, Object};

use crate::analysis::chain;
use crate::analysis::mutators::MutatorDoubt;
use crate::command::{Command, Webhook};
use crate::config::{Mode, RuleAction};
use crate::decision::{DecisionInput, Delivery, decide};
use crate::releases::Step;
use crate::rules::{Context, Phase, Subject};
use crate::{
    Check, Engine, Judged, Outcome, OverLimit, Suppressed, SuppressedBy, dry_run, exceptions, limits, pod_groups,
    repository, safeguards,
};

#[derive(Clone, Copy)]
pub(crate) struct Review<'a> {
    pub engine: &'a Engine,
    pub cluster: &'a Cluster,
    pub command: Command<'a>,
}

/// One run of the rules on one version of an object.
#[derive(Clone, Copy)]
struct Run<'a> {
    object: &'a Object,
    mode: Mode,
    work_limit: &'a WorkLimit,
    /// Set for an UPDATE.
    update: Option<&'a Update<'a>>,
}

struct Update<'a> {
    old: &'a Object,
    /// The old object is judged only if the new one has a finding.
    old_outcome: LazyCell<Outcome, &'a dyn Fn() -> Outcome>,
}

/// A finding that has been through the safeguards.
struct GuardedFinding {
    finding: Finding,
    hold: Option<MutatorDoubt>,
    is_inherited: bool,
}

impl Review<'_> {
    /// Judges an object that is created, or that replaces `old`.
    pub fn judge(&self, object: &Object, old: Option<&Object>) -> Outcome {
        let config = &self.engine.config;
        let namespace = object.meta().namespace.as_str();
        let phases = self.phases_for(object);
        if phases.is_empty() {
            return Outcome::default();
        }
        let scope = self.engine.scope_of(namespace, self.command.sender(), self.cluster);
        let mode = config.mode_in(scope);
        let of_pods =
            if object.meta().pod_groups().is_empty() { &[] } else { self.engine.checks_of(scope, Kind::Deployment) };
        let checks = (self.engine.checks_of(scope, object.kind()).iter())
            .chain(of_pods.iter().filter(|check| check.on.judges_pod_groups()))
            .filter(|check| phases.contains(&check.phase));
        let is_exempt = config.exempts(namespace);
        let is_on = |check: &&Check| !is_exempt && check.configured != Some(RuleAction::Off);

        let mut outcome = self.judge_with(checks.clone().filter(is_on), object, old, mode);
        if !is_exempt && checks.clone().next().is_some() && outcome.over_limit.is_none() {
            exceptions::apply(&mut outcome, object, config, self.cluster, phases);
        }
        // A report accounts for what the configuration hides. These rules can fail without harm to the others.
        if self.command.admission().is_none() {
            let reason = if is_exempt { "its namespace is exempt" } else { "the rule is off" };
            for judged in self.judge_with(checks.filter(|check| !is_on(check)), object, None, mode).findings {
                let reason = Some(reason.to_owned());
                outcome.suppressed.push(Suppressed { judged, by: SuppressedBy::Configuration, reason, until: None });
            }
        }
        Outcome { mode, ..outcome }
    }

    /// The phases whose checks this command runs on an object.
    fn phases_for(&self, object: &Object) -> &'static [Phase] {
        let spec_counts = self.command.webhook() == Some(Webhook::Mutating) || safeguards::is_judged(object);
        let status_counts = || safeguards::is_observed(object);
        // Such an object only stands in for a file that could not be used.
        let has_source_faults = object.meta().manifest.as_ref().is_some_and(|it| !it.source_faults.is_empty());
        match self.command {
            Command::Check { .. } if has_source_faults && spec_counts => &[Phase::Source],
            _ if has_source_faults => &[],
            Command::Audit if spec_counts && status_counts() => &[Phase::Spec, Phase::Status],
            Command::Audit if status_counts() => &[Phase::Status],
            Command::Whatif { .. } if spec_counts || status_counts() => &[Phase::Eviction],
            _ if !spec_counts => &[],
            Command::Check { .. } => &[Phase::Spec, Phase::File],
            Command::Outage { .. } => &[Phase::Change],
            Command::Upgrade(_) => &[Phase::Upgrade],
            Command::Wait(_) => &[Phase::Wait],
            _ => &[Phase::Spec],
        }
    }

    fn judge_with<'c>(
        &self,
        checks: impl Iterator<Item = &'c Check> + Clone,
        object: &Object,
        old: Option<&Object>,
        mode: Mode,
    ) -> Outcome {
        let work_limit = WorkLimit::new(self.command.admission().map_or(WorkLimit::FULL, |options| options.work_limit));
        let run = Run { object, mode, work_limit: &work_limit, update: None };
        let groups = object.pod_groups();
        if groups.is_empty() {
            return self.judge_write(checks, run, old);
        }
        let mut outcome = self.judge_write(checks.clone().filter(|check| !check.on.judges_pod_groups()), run, old);
        let old_groups = old.map(Object::pod_groups).unwrap_or_default();
        for group in &groups {
            let old_group = old_groups.iter().find(|each| group_name(each) == group_name(group));
            let of_pods = checks.clone().filter(|check| check.on.judges_pod_groups());
            outcome.add(self.judge_write(of_pods, Run { object: group, ..run }, old_group));
        }
        outcome
    }

    fn judge_write<'c>(
        &self,
        checks: impl Iterator<Item = &'c Check> + Clone,
        run: Run,
        old: Option<&Object>,
    ) -> Outcome {
        let Some(old) = old else { return self.run_checks(checks, run) };
        let Run { object, mode, work_limit, .. } = run;
        let judge_old = || self.run_checks(checks.clone(), Run { object: old, mode, work_limit, update: None });
        let update = Update { old, old_outcome: LazyCell::new(&judge_old) };
        self.run_checks(checks.clone(), Run { object, mode, work_limit, update: Some(&update) })
    }

    fn run_checks<'c>(&self, checks: impl Iterator<Item = &'c Check>, run: Run) -> Outcome {
        let mut outcome = Outcome::default();
        let mut checks = checks.peekable();
        if checks.peek().is_none() {
            return outcome;
        }
        if let Some(limit) = limits::exceeded_by(run.object) {
            return Outcome { over_limit: Some(OverLimit::Size(limit)), ..outcome };
        }
        let settings = &self.engine.config.settings;
        let only_patches = self.command.webhook() == Some(Webhook::Mutating);
        let record = Record::default();
        let audience = if self.engine.is_for_tenants { Some(run.object.meta().namespace.as_str()) } else { None };
        let view = View::new(self.cluster, &record, run.work_limit).told_to(audience);
        let subject = Subject::new(run.object, view, settings, self.command.eviction_results());
        let before = self.command.before().map(|before| view.of(before));
        let mut context = Context::new(view, before, settings, only_patches);
        context.upgrade = self.command.upgrade();
        context.unfinished = self.command.unfinished();
        for check in checks.filter(|check| !only_patches || !check.rule.patches.is_empty()) {
            let rule = check.rule.id;
            record.begin_rule();
            let has_crashed = catch_unwind(AssertUnwindSafe(|| check.on.check(&subject, &mut context))).is_err();
            if !has_crashed && context.is_silent() && record.knows_all() && !run.work_limit.is_spent() {
                continue;
            }
            let (findings, skipped) = context.take();
            outcome.skipped.extend(skipped.into_iter().map(|why| (rule, why)));
            if !record.knows_all() {
                outcome.unknown.push((rule, record.unknown()));
            }
            if has_crashed {
                outcome.crashed.push(rule);
            } else if !findings.is_empty() {
                outcome.findings.extend(self.conclude(check, findings, run, view, &record));
            }
            if run.work_limit.is_spent() {
                return Outcome { over_limit: Some(OverLimit::Work), ..Outcome::default() };
            }
        }
        outcome
    }

    /// Decides the findings of the rule that has just run.
    fn conclude(
        &self,
        check: &Check,
        mut findings: Vec<Finding>,
        run: Run,
        view: View,
        record: &Record,
    ) -> Vec<Judged> {
        if self.cluster.repository.as_ref().is_some_and(|repository| !repository.absent.is_empty()) {
            let reads = record.reads();
            findings = findings.into_iter().map(|each| repository::with_absences(each, &reads, view)).collect();
        }
        if let Some(switches) = self.cluster.repository.as_ref().and_then(|repository| repository.switches.as_ref()) {
            findings = repository::as_dormant(findings, switches);
        }
        let guarded: Vec<GuardedFinding> =
            findings.into_iter().filter_map(|each| self.weigh(each, check, run, view)).collect();

        // The labels that put the namespace in its scope may just have changed, so they count as read.
        self.engine.config.scope_of(&run.object.meta().namespace, self.command.sender(), view);
        let unconfirmed = self.unconfirmed_kind(record);
        let reads: Arc<[Read]> = record.reads().into();

        let mut all = Vec::new();
        for each in guarded {
            let decision = decide(&each.finding, self.decision_input(&each, check, run, unconfirmed.is_some()));
            let GuardedFinding { mut finding, hold, .. } = each;
            if let Some(hold) = &hold {
                finding = finding.doubt(hold.doubt, Some(hold.why.clone()));
            }
            let mut withheld = None;
            if let Some((doubt, kind)) = unconfirmed {
                finding.doubts.push(doubt);
                if decision.is_withheld() && check.phase.is_about_a_write() {
                    let why = self.cluster.knowledge.why_unsure(kind);
                    finding
                        .evidence
                        .push(Evidence::Unconfirmed(Sentence::new(format!("this only warns, since {why}"))));
                    withheld = Some(why);
                }
            }
            if finding.stops_pods
                && let Some(workload) = run.object.as_workload()
            {
                let lines = chain::consequences(workload, view).into_iter().map(Sentence::new);
                finding.evidence.extend(lines.map(Evidence::Consequence));
            }
            all.push(Judged {
                rule: check.rule.id,
                object: run.object.id(),
                finding,
                decision,
                observation: None,
                withheld,
                hold,
                reads: reads.clone(),
            });
        }
        all
    }

    /// Applies the safeguards. `None` if the finding is then not worth telling.
    fn weigh(&self, finding: Finding, check: &Check, run: Run, view: View) -> Option<GuardedFinding> {
        let settings = &self.engine.config.settings;
        let mut finding = safeguards::doubt_pods(finding, run.object, view, settings)?;
        if self.step(run.object).is_half_done(&finding) {
            return None;
        }
        let hold = safeguards::hold(&finding, run.object, self.command.before().is_some(), view, settings);
        if hold.is_none() {
            finding = dry_run::settle(finding, check, run.object, view, settings)?;
        }
        for other in finding.contradicts.iter().map(|other| &other.object) {
            view.counts_as_read(other.kind, ReadScope::Named(&other.namespace, &other.name));
        }
        if let Some(source) = run.object.as_workload().and_then(|workload| workload.source.as_ref()) {
            finding = pod_groups::on_resource(finding, source)?;
        }
        let is_inherited = self.is_inherited(&finding, check, run, view);
        Some(GuardedFinding { finding, hold, is_inherited })
    }

    /// True for an UPDATE if the fault was already there, or involves another object.
    fn is_inherited(&self, finding: &Finding, check: &Check, run: Run, view: View) -> bool {
        let Some(update) = run.update else { return false };
        if !self.step(run.object).is_own(finding)
            || safeguards::keeps_or_restores_template(run.object, update.old, view)
        {
            return true;
        }
        let earlier = &*update.old_outcome;
        earlier.over_limit.is_some()
            || earlier.crashed.contains(&check.rule.id)
            || earlier.findings.iter().any(|judged| judged.rule == check.rule.id && judged.finding.key == finding.key)
    }

    /// A kind that the present rule has read, and that is unknown or stale.
    fn unconfirmed_kind(&self, record: &Record) -> Option<(Doubt, Kind)> {
        let knowledge = &self.cluster.knowledge;
        // Without a cluster the files are all that there is, so only a kind that was asked for counts as unread.
        if let Some(kind) = record.unknown().iter().find(|kind| knowledge.has_tried(*kind)) {
            return Some((Doubt::Unread, kind));
        }
        let stale = record.kinds().iter().find(|kind| knowledge.knows(*kind) && !knowledge.is_current(*kind))?;
        Some((Doubt::Stale, stale))
    }

    fn decision_input(&self, guarded: &GuardedFinding, check: &Check, run: Run, is_unconfirmed: bool) -> DecisionInput {
        let config = &self.engine.config;
        let namespace = &run.object.meta().namespace;
        let patch = self.offered_patch(&guarded.finding, check);
        let webhook = match self.command.webhook() {
            // In warn mode nothing was patched, so validation must forecast both webhooks. An update gets no new patch.
            Some(Webhook::Validating) if run.mode == Mode::Warn && run.update.is_none() => None,
            webhook => webhook,
        };
        DecisionInput {
            webhook,
            mode: run.mode,
            configured: check.configured,
            delivery: self.delivery(check, run.object),
            is_enforced: !config.exempts_at_admission(namespace),
            is_written: !matches!(self.command, Command::Impact),
            has_mutating_webhook: patch.is_some() && self.cluster.is_patched_by_foregate(namespace),
            patch,
            is_pod: run.object.kind() == Kind::Pod,
            is_spared: self.step(run.object).spares(&guarded.finding),
            is_inherited: guarded.is_inherited,
            mutator_doubt: guarded.hold.as_ref().map(|hold| hold.doubt),
            is_unconfirmed,
        }
    }

    fn offered_patch(&self, finding: &Finding, check: &Check) -> Option<Patch> {
        let patch = finding.patch()?;
        if check.rule.patches.contains(&patch) && self.engine.config.settings.allows(patch) {
            Some(patch)
        } else {
            None
        }
    }

    fn delivery(&self, check: &Check, object: &Object) -> Delivery {
        if self.command.admission().is_some() {
            Delivery::Object
        } else if !check.phase.is_about_a_write() || self.cluster.is_kept_from_foregate(object.meta()) {
            Delivery::Nothing
        } else if object.kind().is_admitted() {
            Delivery::Object
        } else {
            Delivery::PodsOnly
        }
    }

    fn step<'s>(&'s self, object: &'s Object) -> Step<'s> {
        let apply = self.command.admission().map(|options| options.apply).unwrap_or_default();
        Step { object, apply, cluster: self.cluster, before: self.command.before() }
    }
}

fn group_name(group: &Object) -> Option<&str> {
    Some(&group.as_workload()?.source.as_ref()?.name)
}
