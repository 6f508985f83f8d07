//! `foregate explain`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use foregate_engine::config::expect_one_of;
use foregate_engine::rules;
use foregate_report::explain;

use super::output::{self, LayoutArgs};

#[derive(Args)]
pub struct ExplainArgs {
    /// A rule id such as schedule/too-large, a family such as schedule, or a name such as too-large
    rule: String,
}

impl ExplainArgs {
    pub fn run(self) -> Result<ExitCode> {
        let name = self.rule.as_str();
        expect_one_of("rule", name, rules::names().chain(rules::all().map(|rule| without_family(rule.id))))?;
        let named = rules::all().filter(|rule| rules::is_named(rule.id, name) || without_family(rule.id) == name);
        let named = Vec::from_iter(named);
        let layout = LayoutArgs::default().layout();
        let mut pages = Vec::from_iter(named.iter().map(|rule| explain::page(rule, layout)));
        if named.len() > 1 {
            let ids: String = named.iter().map(|rule| format!("  {}\n", rule.id)).collect();
            pages.insert(0, format!("{} rules match {name}:\n{ids}", named.len()));
        }
        output::print(&pages.join("\n"))
    }
}

fn without_family(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}
