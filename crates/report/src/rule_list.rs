//! The table that `rules` prints.

use foregate_engine::rules::Rule;

use crate::Layout;
use crate::table::aligned;

/// What a rule can do with the default configuration.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Ability {
    /// The webhook can deny an object
    Deny,
    /// The webhook can repair an object
    Patch,
    /// The webhook warns, and never denies
    Warn,
    /// The webhook does not run the rule; only the commands report it
    Report,
}

impl Ability {
    pub fn all_of(rule: &Rule) -> Vec<Self> {
        if !rule.runs_at_admission() {
            return vec![Self::Report];
        }
        let mut abilities = vec![if rule.can_deny() { Self::Deny } else { Self::Warn }];
        if rule.can_patch() {
            abilities.push(Self::Patch);
        }
        abilities
    }

    fn name(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Patch => "patch",
            Self::Warn => "warn",
            Self::Report => "reports only",
        }
    }
}

/// "deny, patch".
pub(crate) fn abilities(rule: &Rule) -> String {
    Vec::from_iter(Ability::all_of(rule).into_iter().map(Ability::name)).join(", ")
}

pub fn table(rules: &[&Rule], layout: Layout) -> String {
    let heading = ["RULE", "AT ADMISSION", "FINDS"].map(str::to_owned).to_vec();
    let rows = rules.iter().map(|rule| vec![rule.id.to_owned(), abilities(rule), rule.summary.to_owned()]);
    aligned([heading].into_iter().chain(rows).collect(), layout).join("\n") + "\n"
}
