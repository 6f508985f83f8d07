//! A part of the cluster, or of its users, with a mode and rule actions of its own.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use foregate_cluster::View;
use foregate_model::values::selector::Selector;
use foregate_model::values::text::glob_matches;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::actions::Actions;
use super::expect_one_of;

const KEYS: [&str; 6] = ["namespaces", "namespaceSelector", "users", "groups", "mode", "rules"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Deny, warn and patch
    #[default]
    Enforce,
    /// Only warn, and say what would be denied or patched
    Warn,
}

impl Mode {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Warn => "warn",
        }
    }
}

/// Who sent an admission request.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Sender {
    pub username: String,
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scope {
    namespaces: Option<Vec<String>>,
    namespace_selector: Option<Selector>,
    users: Option<Vec<String>>,
    groups: Option<Vec<String>>,
    pub mode: Option<Mode>,
    rules: BTreeMap<String, Value>,
    #[serde(skip)]
    pub actions: Actions,
}

impl Scope {
    /// A slip here would widen the scope to everyone, so nothing that is not understood passes.
    pub fn read(written: &Value) -> Result<Self> {
        let fields = written.as_object().context("expected a map with keys such as `namespaces` and `mode`")?;
        for (key, value) in fields {
            expect_one_of("key", key, KEYS)?;
            ensure!(!value.is_null() || key == "rules", "{key} has no value");
        }
        if let Some(selector) = fields.get("namespaceSelector") {
            expect_selector(selector).context("namespaceSelector")?;
        }
        let mut written = written.clone();
        if let Some(fields) = written.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let mut scope: Self = serde_path_to_error::deserialize(written)?;
        scope.actions = Actions::read(std::mem::take(&mut scope.rules))?;
        Ok(scope)
    }

    pub fn names_senders(&self) -> bool {
        self.users.is_some() || self.groups.is_some()
    }

    /// Without a sender, as in `check` and `audit`, a scope that names users or groups matches nothing.
    pub fn matches(&self, namespace: &str, sender: Option<&Sender>, view: View) -> bool {
        let lists = |patterns: &[String], name: &str| patterns.iter().any(|pattern| glob_matches(pattern, name));
        let is_placed = !namespace.is_empty() || self.namespaces.is_none() && self.namespace_selector.is_none();
        is_placed
            && self.namespaces.as_ref().is_none_or(|all| lists(all, namespace))
            && self.users.as_ref().is_none_or(|all| sender.is_some_and(|sender| lists(all, &sender.username)))
            && (self.groups.as_ref())
                .is_none_or(|all| sender.is_some_and(|sender| sender.groups.iter().any(|group| lists(all, group))))
            && self.namespace_selector.as_ref().is_none_or(|each| view.namespace_matches(namespace, each) == Some(true))
    }
}

fn expect_selector(selector: &Value) -> Result<()> {
    let keys =
        |map: &Value| -> Vec<String> { map.as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect() };
    keys(selector).iter().try_for_each(|key| expect_one_of("key", key, ["matchLabels", "matchExpressions"]))?;
    for expression in selector.get("matchExpressions").and_then(Value::as_array).into_iter().flatten() {
        keys(expression).iter().try_for_each(|key| expect_one_of("key", key, ["key", "operator", "values"]))?;
        let operator = expression.get("operator").and_then(Value::as_str).unwrap_or_default();
        expect_one_of("operator", operator, ["In", "NotIn", "Exists", "DoesNotExist"])?;
    }
    Ok(())
}
