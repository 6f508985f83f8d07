//! `foregate rules`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use foregate_commands::GlobalOptions;
use foregate_engine::config::expect_one_of;
use foregate_engine::rules::{self, family_of};
use foregate_report::rule_list::{self, Ability};

use super::output::{self, LayoutArgs};

#[derive(Args)]
pub struct RulesArgs {
    /// List only this family, such as schedule; repeat it for several
    #[arg(long, value_name = "NAME")]
    family: Vec<String>,
    /// List only the rules that do this with the default configuration; repeat it for several
    #[arg(long, value_enum)]
    action: Vec<Ability>,
}

impl RulesArgs {
    pub fn run(self, global: &GlobalOptions) -> Result<ExitCode> {
        // This makes `rules --config FILE` a way to check a configuration.
        global.engine()?;
        for family in &self.family {
            expect_one_of("family", family, rules::all().map(|rule| family_of(rule.id)))?;
        }
        let mut listed = Vec::from_iter(rules::all());
        if !self.family.is_empty() {
            listed.retain(|rule| self.family.iter().any(|family| family == family_of(rule.id)));
        }
        if !self.action.is_empty() {
            listed.retain(|rule| Ability::all_of(rule).iter().any(|ability| self.action.contains(ability)));
        }
        output::print(&rule_list::table(&listed, LayoutArgs::default().layout()))
    }
}
