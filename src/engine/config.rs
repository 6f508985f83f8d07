//! The configuration file.

use crate::model::Aspect;
use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::analysis::settings::Settings;
use crate::model::node::is_protected_taint;
use crate::model::repair::Patch;
use crate::model::text::{closest, glob_matches};
use crate::rules;

const VERSION: u64 = 1;
const KEYS: [&str; 8] = [
    "version",
    "rules",
    "exemptNamespaces",
    "systemNamespaces",
    "tolerableTaints",
    "harmlessWebhooks",
    "mutators",
    "patches",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleAction {
    Deny,
    Warn,
    Off,
}

#[derive(Clone, Debug)]
pub struct Config {
    /// By rule id or family.
    actions: BTreeMap<String, RuleAction>,
    exempt_namespaces: Vec<String>,
    system_namespaces: Vec<String>,
    pub settings: Settings,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    rules: BTreeMap<String, Value>,
    exempt_namespaces: Vec<String>,
    system_namespaces: Option<Vec<String>>,
    tolerable_taints: Vec<String>,
    harmless_webhooks: Vec<String>,
    mutators: BTreeMap<String, Vec<Aspect>>,
    patches: BTreeMap<String, bool>,
}

impl Default for Config {
    fn default() -> Self {
        let system_namespaces =
            ["kube-system", "kube-public", "kube-node-lease", "foregate", "foregate-system"].map(str::to_owned).into();
        Self {
            actions: BTreeMap::new(),
            exempt_namespaces: Vec::new(),
            system_namespaces,
            settings: Settings::default(),
        }
    }
}

impl Config {
    pub fn from_value(written: Value) -> Result<Self> {
        let mut fields = match written {
            Value::Null => return Ok(Self::default()),
            Value::Object(fields) => fields,
            _ => bail!("expected a map with keys such as `rules`"),
        };
        let version = fields.get("version").filter(|version| version.as_u64() != Some(VERSION));
        ensure!(
            version.is_none(),
            "version {} is not one that this Foregate reads; it reads version {VERSION}",
            version.unwrap_or(&Value::Null)
        );
        fields.keys().try_for_each(|key| expect_one_of("key", key, KEYS))?;
        fields.retain(|_, value| !value.is_null());
        let written: Written = serde_path_to_error::deserialize(Value::Object(fields))?;

        let mut config = Self { exempt_namespaces: written.exempt_namespaces, ..Self::default() };
        for (name, action) in written.rules {
            expect_one_of("rule or family", &name, rules::all().flat_map(|rule| [rule.id, rules::family_of(rule.id)]))?;
            let action = rule_action(&action).with_context(|| format!("rules.{name}"))?;
            config.actions.insert(name, action);
        }
        if let Some(namespaces) = written.system_namespaces {
            config.system_namespaces = namespaces;
        }
        if let Some(key) =
            written.tolerable_taints.iter().find(|key| is_protected_taint(key) || key.contains(['*', '=', ':']))
        {
            bail!(
                "tolerableTaints: `{key}` cannot be listed; give the exact key of a taint that Kubernetes does not set itself"
            );
        }
        config.settings.tolerable_taints = written.tolerable_taints;
        let harmless = written.harmless_webhooks.into_iter().map(|pattern| (pattern, Vec::new()));
        config.settings.mutators = written.mutators.into_iter().chain(harmless).collect();
        // The first match counts, so the most exact pattern leads.
        config.settings.mutators.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.replace('*', "").len()));
        for (name, is_on) in written.patches {
            expect_one_of("patch", &name, Patch::ALL.iter().map(|patch| patch.name()))?;
            config.settings.disabled_patches.extend(Patch::ALL.iter().filter(|patch| !is_on && patch.name() == name));
        }
        Ok(config)
    }

    /// A rule's own entry beats its family's.
    pub fn action(&self, rule: &str) -> Option<RuleAction> {
        self.actions.get(rule).or_else(|| self.actions.get(rules::family_of(rule))).copied()
    }

    pub fn exempts(&self, namespace: &str) -> bool {
        !namespace.is_empty() && self.exempt_namespaces.iter().any(|pattern| glob_matches(pattern, namespace))
    }

    /// System namespaces are still checked and audited, but the webhook lets everything in them through.
    pub fn exempts_at_admission(&self, namespace: &str) -> bool {
        self.exempts(namespace) || self.system_namespaces.iter().any(|pattern| glob_matches(pattern, namespace))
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

pub fn expect_one_of<'a>(what: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let known: Vec<&str> = known.into_iter().collect();
    ensure!(
        known.contains(&word),
        "unknown {what} `{word}`; did you mean `{}`?",
        closest(word, known).unwrap_or_default()
    );
    Ok(())
}

#[cfg(test)]
impl Config {
    pub fn parse(yaml: &str) -> Result<Self> {
        Self::from_value(crate::sources::manifests::single_value(yaml)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(yaml: &str) -> String {
        format!("{:#}", Config::parse(yaml).unwrap_err())
    }

    #[test]
    fn a_rule_beats_its_family() {
        let config = Config::parse("version: 1\nrules:\n  schedule: off\n  schedule/taint: warn\n").unwrap();
        assert_eq!(config.action("schedule/taint"), Some(RuleAction::Warn));
        assert_eq!(config.action("schedule/too-large"), Some(RuleAction::Off));
        assert_eq!(config.action("service/target-port"), None);
    }

    #[test]
    fn mistakes_name_the_nearest_right_word() {
        assert_eq!(error("exemptNamespace: [a]"), "unknown key `exemptNamespace`; did you mean `exemptNamespaces`?");
        assert!(error("rules: {schedule/toolarge: warn}").ends_with("did you mean `schedule/too-large`?"));
        assert!(error("patches: {pinned: false}").ends_with("did you mean `pinned-toleration`?"));
        assert_eq!(
            error("rules: {schedule: block}"),
            "rules.schedule: \"block\" is not an action; use deny, warn or off"
        );
        assert!(error("exemptNamespaces: a").starts_with("exemptNamespaces: invalid type"));
        assert!(error("version: 2").contains("reads version 1"));
    }

    #[test]
    fn kubernetes_own_taints_cannot_be_listed() {
        for key in ["node-role.kubernetes.io/control-plane", "node.kubernetes.io/not-ready", "'*'", "''"] {
            assert!(error(&format!("tolerableTaints: [{key}]")).contains("cannot be listed"), "{key}");
        }
    }
}
