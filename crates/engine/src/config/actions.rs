//! What the configuration says to do about each rule.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::expect_rule;
use crate::rules;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleAction {
    Deny,
    Warn,
    Off,
}

/// By rule id or family.
#[derive(Clone, Debug, Default)]
pub struct Actions(BTreeMap<String, RuleAction>);

impl Actions {
    pub fn read(written: BTreeMap<String, Value>) -> Result<Self> {
        let entry = |(name, action): (String, Value)| {
            expect_rule(&name)?;
            let action = rule_action(&action).with_context(|| format!("rules.{name}"))?;
            Ok((name, action))
        };
        written.into_iter().map(entry).collect::<Result<_>>().map(Self)
    }

    /// A rule's own entry beats its family's.
    pub fn of(&self, rule: &str) -> Option<RuleAction> {
        self.0.get(rule).or_else(|| self.0.get(rules::family_of(rule))).copied()
    }
}

fn rule_action(written: &Value) -> Result<RuleAction> {
    Ok(match written {
        // YAML 1.1 reads a bare `off` as false.
        Value::Bool(false) => RuleAction::Off,
        Value::String(word) if word == "off" => RuleAction::Off,
        Value::String(word) if word == "deny" => RuleAction::Deny,
        Value::String(word) if word == "warn" => RuleAction::Warn,
        other => bail!("{other} is not an action; use deny, warn or off"),
    })
}
