//! Runs the rules on an object, and turns verdicts into actions.

mod audit;
pub mod batch;
pub mod config;
pub mod edits;
mod limits;
mod safeguards;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use serde::Serialize;

use self::config::{Config, RuleAction};
use crate::cluster::Cluster;
use crate::model::repair::{Patch, Repair};
use crate::model::{Finding, Kind, Object, ObjectRef};
use crate::rules::{self, Context, On, Rule, Subject};

pub const IGNORE_ANNOTATION: &str = "foregate.dev/ignore";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Deny,
    Warn,
    Patch,
}

impl Action {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Warn => "warn",
            Self::Patch => "patch",
        }
    }
}

/// A finding with what the webhook does about it.
#[derive(Clone, Debug)]
pub struct Judged {
    pub rule: &'static str,
    pub object: ObjectRef,
    pub finding: Finding,
    pub action: Action,
    /// What the webhook does if the patch did not land.
    pub unpatched: Action,
}

impl Judged {
    pub fn message(&self) -> String {
        format!("{} {}", self.object, self.finding.outcome)
    }

    pub fn is_same_fault(&self, other: &Self) -> bool {
        self.rule == other.rule && self.finding.key == other.finding.key
    }

    /// The repair that the webhook makes, if it makes one.
    pub fn patch(&self) -> Option<(Patch, &Repair)> {
        let repair = self.finding.repair.as_ref().filter(|_| self.action == Action::Patch)?;
        Some((repair.patch?, repair))
    }
}

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Judged>,
    /// Rules that could not do all of their work, and why.
    pub skipped: Vec<(&'static str, String)>,
    /// Rules whose findings the object's annotation silenced.
    pub ignored: Vec<&'static str>,
    /// Rules that panicked.
    pub crashed: Vec<&'static str>,
    /// The limit that kept the object from being judged.
    pub over_limit: Option<String>,
}

pub struct Engine {
    pub config: Config,
    time_limit: Duration,
    /// By kind.
    checks: Vec<Vec<(&'static Rule, &'static On, Option<RuleAction>)>>,
}

impl Engine {
    pub fn new(config: Config) -> Self {
        Self::with_rules(config, rules::all())
    }

    pub fn with_rules(config: Config, rules: impl Iterator<Item = &'static Rule>) -> Self {
        let rules: Vec<_> = rules
            .map(|rule| (rule, config.action(rule.id)))
            .filter(|(_, action)| *action != Some(RuleAction::Off))
            .collect();
        let of_kind = |kind: &Kind| {
            let all = rules.iter().flat_map(|&(rule, action)| rule.on.iter().map(move |on| (rule, on, action)));
            all.filter(|(_, on, _)| on.judges(*kind)).collect()
        };
        Self { config, time_limit: limits::TIME_FOR_AN_OBJECT, checks: Kind::ALL.iter().map(of_kind).collect() }
    }

    /// Judges an object that is created, or that replaces `old`.
    pub fn judge(&self, object: &Object, old: Option<&Object>, cluster: &Cluster) -> Outcome {
        self.judge_over(object, old, cluster, cluster)
    }

    /// Judges an object in a cluster that checked files have been laid over. `before` is that cluster without them.
    fn judge_over(&self, object: &Object, old: Option<&Object>, cluster: &Cluster, before: &Cluster) -> Outcome {
        if !safeguards::is_judged(object) {
            return Outcome::default();
        }
        let mut outcome = self.run(object, self.context(cluster, before));
        if let Some(old) = old {
            safeguards::limit_to_new_faults(&mut outcome.findings, object, old, cluster, || {
                self.run(old, self.context(cluster, before)).findings
            });
        }
        outcome
    }

    /// The findings that the mutating webhook would patch on CREATE.
    pub fn patches(&self, object: &Object, cluster: &Cluster) -> Outcome {
        let mut outcome = self.run(object, Context { only_patches: true, ..self.context(cluster, cluster) });
        outcome.findings.retain(|judged| {
            judged.patch().is_some_and(|(patch, _)| !patch.is_toleration() || object.kind() == Kind::Pod)
        });
        outcome
    }

    fn context<'a>(&'a self, cluster: &'a Cluster, before: &'a Cluster) -> Context<'a> {
        Context::new(cluster, before, &self.config.settings)
    }

    fn run(&self, object: &Object, mut context: Context) -> Outcome {
        let (cluster, only_patches) = (context.cluster, context.only_patches);
        let checks =
            self.checks[object.kind() as usize].iter().filter(|(rule, ..)| !only_patches || !rule.patches.is_empty());
        let mut outcome = Outcome::default();
        if self.config.exempts(&object.meta().namespace) {
            return outcome;
        }
        if let Some(why) = limits::exceeded_by(object) {
            return Outcome { over_limit: Some(why), ..outcome };
        }
        let started = Instant::now();
        let subject = Subject::new(object, cluster, &self.config.settings);
        for (position, &(rule, on, configured)) in checks.enumerate() {
            // Reading the clock costs more than most rules do.
            if position % 8 == 7 && started.elapsed() > self.time_limit {
                return Outcome {
                    over_limit: Some(format!("it took over the limit of {:?}", self.time_limit)),
                    ..Outcome::default()
                };
            }
            if catch_unwind(AssertUnwindSafe(|| on.check(&subject, &mut context))).is_err() {
                outcome.crashed.push(rule.id);
                context.findings.clear();
            }
            outcome.skipped.extend(context.skipped.drain(..).map(|why| (rule.id, why)));
            if !context.findings.is_empty() && is_ignored(rule.id, object) {
                outcome.ignored.push(rule.id);
                context.findings.clear();
            }
            if context.findings.is_empty() {
                continue;
            }
            for finding in context.findings.drain(..).take(limits::FINDINGS_OF_A_RULE) {
                let judged = self.decide(rule.id, configured, finding, object, cluster);
                if !outcome
                    .findings
                    .iter()
                    .any(|earlier| earlier.is_same_fault(&judged) && earlier.finding.outcome == judged.finding.outcome)
                {
                    outcome.findings.push(judged);
                }
            }
        }
        outcome
    }

    fn decide(
        &self,
        rule: &'static str,
        configured: Option<RuleAction>,
        mut finding: Finding,
        object: &Object,
        cluster: &Cluster,
    ) -> Judged {
        if let Some(workload) = object.as_workload().filter(|_| finding.stops_pods) {
            finding.evidence.extend(crate::analysis::chain::consequences(workload, cluster));
        }
        let denies = configured.map_or(finding.denies, |action| action == RuleAction::Deny);
        let is_spared = safeguards::is_spared(&finding, object, cluster);
        let unpatched = if denies && !is_spared { Action::Deny } else { Action::Warn };
        let patch =
            finding.repair.as_ref().and_then(|repair| repair.patch).filter(|patch| self.config.settings.allows(*patch));
        // A controller would undo a patch to what it owns, or make new copies without end. Its Pods are the exception.
        let is_patched =
            configured != Some(RuleAction::Warn) && patch.is_some_and(|patch| patch.is_toleration() || !is_spared);
        Judged {
            rule,
            object: object.id(),
            finding,
            action: if is_patched { Action::Patch } else { unpatched },
            unpatched,
        }
    }
}

/// The annotation takes rule ids and families, on the object or on its pod template.
fn is_ignored(rule: &str, object: &Object) -> bool {
    let template = object.as_workload().map(|workload| &workload.spec.template.metadata);
    let lists =
        [Some(object.meta()), template].into_iter().flatten().filter_map(|meta| meta.annotation(IGNORE_ANNOTATION));
    lists.flat_map(|list| list.split([',', ' ', '\n'])).any(|named| named == rule || named == rules::family_of(rule))
}

#[cfg(test)]
mod tests;
