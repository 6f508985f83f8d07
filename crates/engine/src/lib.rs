//! Runs the rules on a change, applies the safeguards, and turns findings into actions.

pub mod analysis;
mod apply_order;
mod audit;
pub mod batch;
pub mod change;
mod command;
pub mod config;
mod decision;
mod diagnosis;
mod dry_run;
mod echoes;
mod exceptions;
mod impact;
pub mod incomplete;
mod limits;
pub mod outage;
mod outcome;
mod pod_groups;
mod releases;
pub mod repository;
mod review;
pub mod rules;
mod safeguards;
mod upgrade;
pub mod victims;
pub mod wait;
pub mod weakened;
pub mod whatif;
pub mod why;

use foregate_cluster::Cluster;
use foregate_model::Kind;
use foregate_model::findings::repair::Patch;

use self::change::Write;
use self::command::Command;
pub use self::command::{AdmissionOptions, Webhook};
use self::config::{Config, Mode, RuleAction, Scope, Sender};
pub use self::decision::{Action, Severity};
pub use self::exceptions::{IGNORE_ANNOTATION, Lapse, Lapsed};
pub use self::outcome::{Fault, Judged, Outcome, OverLimit, Suppressed, SuppressedBy};
pub use self::releases::Apply;
use self::review::Review;
pub use self::safeguards::is_judged;
use crate::rules::{On, Phase, Rule};

pub struct Engine {
    pub config: Config,
    /// For each scope and then for all else, by kind.
    checks: Vec<Vec<Vec<Check>>>,
    is_for_tenants: bool,
    uses_one_core: bool,
    has_pod_dry_runs: bool,
}

#[derive(Clone, Copy)]
struct Check {
    rule: &'static Rule,
    on: &'static On,
    phase: Phase,
    configured: Option<RuleAction>,
}

impl Engine {
    pub fn new(config: Config) -> Self {
        Self::with_rules(config, rules::all())
    }

    pub(crate) fn with_rules(config: Config, rules: impl Iterator<Item = &'static Rule>) -> Self {
        let rules: Vec<&Rule> = rules.collect();
        let by_kind = |scope: Option<&Scope>| {
            let each = |&rule: &&'static Rule| {
                let configured = config.action(scope, rule.id);
                rule.on.iter().map(move |on| Check { rule, on, phase: on.phase(), configured })
            };
            let all: Vec<Check> = rules.iter().flat_map(each).collect();
            Kind::ALL.iter().map(|kind| all.iter().copied().filter(|check| check.on.judges(*kind)).collect()).collect()
        };
        let checks = config.scopes.iter().map(Some).chain([None]).map(by_kind).collect();
        Self { checks, config, is_for_tenants: false, uses_one_core: false, has_pod_dry_runs: false }
    }

    /// For the server, which reads with its own rights: a finding then tells of no namespace but its object's.
    pub fn for_tenants(self) -> Self {
        Self { is_for_tenants: true, ..self }
    }

    /// For the server, whose audit leaves the other cores to the reviews.
    pub fn on_one_core(self) -> Self {
        Self { uses_one_core: true, ..self }
    }

    /// Judges the write of an admission request. What it does to others, the rules report on the written object.
    pub fn admit(&self, write: &Write, cluster: &Cluster, options: AdmissionOptions) -> Outcome {
        let mut outcome = self.review(cluster, Command::Admit(options)).judge(&write.object, write.replaces.as_ref());
        if let Some(old) = write.replaces.as_ref().filter(|_| options.webhook == Webhook::Validating) {
            let mut outage = self.outage_of(old, Some(&write.object), cluster, options);
            outcome.suppressed.append(&mut outage.suppressed);
            outcome.add(outage);
        }
        outcome
    }

    /// What the two webhooks together would do with a write.
    pub fn forecast(&self, write: &Write, cluster: &Cluster) -> Outcome {
        self.review(cluster, Command::Forecast).judge(&write.object, write.replaces.as_ref())
    }

    /// The patches that the rules of a kind offer at admission. No custom resource is edited by its row.
    pub fn patches_for(&self, kind: Kind) -> impl Iterator<Item = Patch> {
        let checks = self.checks_of(None, kind).iter().filter(|check| check.phase.is_run_by_webhooks());
        checks.flat_map(|check| check.rule.patches.iter().copied())
    }

    fn review<'a>(&'a self, cluster: &'a Cluster, command: Command<'a>) -> Review<'a> {
        Review { engine: self, cluster, command }
    }

    pub fn mode_for(&self, namespace: &str, sender: Option<&Sender>, cluster: &Cluster) -> Mode {
        self.config.mode_in(self.scope_of(namespace, sender, cluster))
    }

    fn scope_of(&self, namespace: &str, sender: Option<&Sender>, cluster: &Cluster) -> Option<usize> {
        self.config.scopes.first()?;
        cluster.with_view(|view| self.config.scope_of(namespace, sender, view))
    }

    fn checks_of(&self, scope: Option<usize>, kind: Kind) -> &[Check] {
        let by_kind = scope.map_or(self.checks.last(), |at| self.checks.get(at));
        by_kind.and_then(|all| all.get(kind.position())).map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
mod tests;
