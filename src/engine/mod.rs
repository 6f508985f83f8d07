//! Runs the rules on a change, applies the safeguards, and turns findings into actions.

mod audit;
pub mod batch;
pub mod change;
pub mod config;
mod decision;
pub mod edits;
mod limits;
mod outcome;
mod review;
mod safeguards;

use self::change::Write;
use self::config::{Config, RuleAction};
pub use self::decision::{Action, Stage};
pub use self::outcome::{Judged, Outcome, OverLimit};
pub use self::review::IGNORE_ANNOTATION;
use self::review::Review;
use crate::analysis::mutators;
use crate::cluster::budget::Budget;
use crate::cluster::record::Record;
use crate::cluster::{Cluster, View};
use crate::model::Kind;
use crate::rules::{self, On, Rule};

pub struct Engine {
    pub config: Config,
    /// By kind.
    checks: Vec<Vec<Check>>,
    is_for_tenants: bool,
}

#[derive(Clone, Copy)]
struct Check {
    rule: &'static Rule,
    on: &'static On,
    configured: Option<RuleAction>,
}

/// How an admission request is to be judged.
#[derive(Clone, Copy)]
pub struct Terms {
    pub stage: Stage,
    pub is_enforced: bool,
    /// For each object, in the units of `Budget`.
    pub budget: usize,
}

impl Engine {
    pub fn new(config: Config) -> Self {
        Self::with_rules(config, rules::all())
    }

    pub fn with_rules(config: Config, rules: impl Iterator<Item = &'static Rule>) -> Self {
        let all: Vec<Check> = rules
            .flat_map(|rule| {
                let configured = config.action(rule.id);
                rule.on.iter().map(move |on| Check { rule, on, configured })
            })
            .filter(|check| check.configured != Some(RuleAction::Off))
            .collect();
        let of_kind = |kind: &Kind| all.iter().copied().filter(|check| check.on.judges(*kind)).collect();
        Self { checks: Kind::ALL.iter().map(of_kind).collect(), config, is_for_tenants: false }
    }

    /// For the server, which reads with its own rights: a finding then tells of no namespace but its object's.
    pub fn for_tenants(self) -> Self {
        Self { is_for_tenants: true, ..self }
    }

    /// Judges the write of an admission request. What it does to others, the rules report on the written object.
    pub fn admit(&self, write: &Write, cluster: &Cluster, terms: Terms) -> Outcome {
        Review { engine: self, cluster, before: None, terms }.judge(&write.object, write.replaces.as_ref())
    }

    /// A line for each mutating webhook or policy that weakens enforcement, because nothing says what it changes.
    pub fn unknown_mutators(&self, cluster: &Cluster) -> Vec<String> {
        let (record, budget) = (Record::default(), Budget::new(Budget::FULL));
        mutators::unknown(View::new(cluster, &record, &budget), &self.config.settings)
    }
}

#[cfg(test)]
mod tests;
