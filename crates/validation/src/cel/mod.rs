//! A CRD's `x-kubernetes-validations`. A rule that cannot be evaluated exactly as the server would is left unchecked.

mod cost;
mod program;
mod values;

use std::sync::OnceLock;

use foregate_model::FieldPath;
use foregate_model::kinds::manifest::{Invalid, Stage};
use serde_json::Value;

use self::program::{Program, Verdict};
use crate::field::{Field, Run, holds_unknown};
use crate::formats::Format;
use crate::schema::{Schema, WorkLimit};

pub const EXPRESSION: Format = Format::new("an expression in CEL", |text| !program::has_syntax_error(text));

pub struct Rule {
    source: String,
    /// `messageExpression` is not used, since it may quote a secret.
    message: String,
    /// The field below its own that a refusal points at, such as `.tls.mode`.
    field_path: String,
    /// `oldSelf` is then an optional value, and the rule also runs where there was none.
    has_optional_old_self: bool,
    /// Parsing is slow, and an object meets few of a CRD's rules.
    program: OnceLock<Option<Program>>,
}

impl Rule {
    pub fn read(written: &Value) -> Option<Self> {
        let text = |key: &str| written[key].as_str().unwrap_or_default().to_owned();
        Some(Self {
            source: written["rule"].as_str()?.to_owned(),
            message: text("message"),
            field_path: text("fieldPath"),
            has_optional_old_self: written["optionalOldSelf"] == true,
            program: OnceLock::new(),
        })
    }

    fn is_transition(&self) -> bool {
        self.source.contains("oldSelf")
    }

    fn description(&self) -> String {
        let text = if self.message.is_empty() { &self.source } else { &self.message };
        text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(300).collect()
    }
}

pub fn has_transition_rules(schema: &Schema) -> bool {
    let properties = schema.properties.values().map(|property| &property.schema);
    let mut inner = properties.chain(&schema.items).chain(&schema.additional);
    schema.rules.iter().any(Rule::is_transition) || inner.any(|each| has_transition_rules(each))
}

#[derive(Default)]
pub struct Outcome {
    pub refusals: Vec<Invalid>,
    /// Those of transition rules, which compare with the old object.
    pub refused_changes: Vec<Invalid>,
    /// Why some rules were not evaluated.
    pub unchecked: Vec<String>,
}

/// Both objects have their defaults. No rule sees a value that is among the `refused`, as on the server.
pub fn check(schema: &Schema, new: &Value, old: Option<&Value>, refused: &[&FieldPath], limit: &WorkLimit) -> Outcome {
    let run = Run::new(Stage::Cel);
    let mut walk = Walk { run: &run, refused, limit, is_update: old.is_some(), outcome: Outcome::default() };
    walk.value(schema, run.root(new), old);
    walk.outcome
}

struct Walk<'a> {
    run: &'a Run,
    refused: &'a [&'a FieldPath],
    limit: &'a WorkLimit,
    is_update: bool,
    outcome: Outcome,
}

impl Walk<'_> {
    /// How many refusals, and how many unchecked rules, are kept of one object.
    const KEPT: usize = 20;

    fn value(&mut self, schema: &Schema, field: Field, old: Option<&Value>) {
        let Some(value) = field.known() else { return };
        let old = old.filter(|old| !old.is_null());
        if !schema.rules.is_empty() && !holds_unknown(value) && !old.is_some_and(holds_unknown) {
            let path = field.path();
            if !self.refused.iter().any(|other| other.steps().starts_with(path.steps())) {
                for rule in &schema.rules {
                    self.rule(rule, schema, field, old);
                }
            }
        }
        if let Some(of_items) = &schema.items {
            for item in field.items() {
                let may_search = |old: &&Value| self.limit.spend(old.as_array().map_or(0, Vec::len) as u64);
                let old_item = old.filter(may_search).and_then(|old| schema.old_item(item.known()?, old));
                self.value(of_items, item, old_item);
            }
        }
        for (key, entry) in field.entries() {
            if let Some(own) = schema.of_key(key) {
                self.value(own, entry, old.map(|old| &old[key]));
            }
        }
    }

    fn rule(&mut self, rule: &Rule, schema: &Schema, field: Field, old: Option<&Value>) {
        let is_transition = rule.is_transition();
        if is_transition && old.is_none() && !(rule.has_optional_old_self && self.is_update) {
            return;
        }
        let program = rule.program.get_or_init(|| Program::compile(&rule.source, rule.has_optional_old_self));
        let verdict = match program {
            Some(program) => program.run(schema, field.read(), old.filter(|_| is_transition), self.limit),
            None => Verdict::Unsupported,
        };
        match verdict {
            Verdict::Holds => return,
            Verdict::Broken => {
                let keys = rule.field_path.split('.').filter(|key| !key.is_empty() && !rule.field_path.contains('['));
                keys.fold(field, Field::get).refuse(format!("breaks a rule of its CRD: {}", rule.description()));
            }
            Verdict::Lacks(key) => field.refuse(format!("lacks {key}, which a rule of its CRD reads")),
            Verdict::Unsupported => self.skip(field, "uses CEL that Foregate cannot evaluate"),
            Verdict::Crashed => self.skip(field, "crashed, which is a bug in Foregate"),
            Verdict::TooCostly => self.skip(field, "could take more than the limit on work"),
        }
        let kept = if is_transition { &mut self.outcome.refused_changes } else { &mut self.outcome.refusals };
        kept.extend(self.run.found());
        kept.truncate(Self::KEPT);
    }

    fn skip(&mut self, field: Field, why: &str) {
        let path = field.path().without_positions();
        let place = if path.steps().is_empty() { "the object".to_owned() } else { path.to_string() };
        let line = format!("a rule of its CRD for {place} {why}");
        if self.outcome.unchecked.len() < Self::KEPT && !self.outcome.unchecked.contains(&line) {
            self.outcome.unchecked.push(line);
        }
    }
}
