//! Finds a rendered field among a chart's values and templates.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use foregate_model::FieldPath;
use foregate_model::values::field::{Step, pointer};
use serde_json::Value;

use super::fragment::Fragment;
use crate::location::{Location, Origin};
use crate::text;

pub struct Template {
    path: PathBuf,
    text: String,
}

impl Template {
    /// Helm heads each document with the template's path, which begins with the chart's name.
    pub fn of(chart: &Path, rendered: &Origin) -> Option<Self> {
        let source = rendered.document.text().lines().find_map(|line| line.strip_prefix("# Source: "))?;
        let path = chart.join(source.split_once('/').filter(|(_, rest)| !rest.contains(".."))?.1);
        Some(Self { text: text::read(&path).ok()?, path })
    }

    fn line(&self, is_it: impl Fn(&str) -> bool) -> Option<Location> {
        let index = self.text.lines().position(|line| is_it(line.trim().trim_start_matches("- ")))?;
        Some(Location::of_line(self.path.display().to_string(), index + 1))
    }
}

/// A value that is written alike under like keys; or else the template's own line.
pub fn find(
    values: &[Fragment],
    template: Option<Template>,
    object: &Value,
    field: &FieldPath,
    is_private: bool,
) -> Option<Location> {
    let keys: Vec<&str> =
        field.steps().iter().filter_map(Step::key).filter(|key| !["spec", "template"].contains(key)).collect();
    let last = *keys.last()?;
    let rendered = object.pointer(&pointer(field.steps()));
    let scalar = rendered.and_then(spelling);
    let literal = template.as_ref().zip(scalar.as_ref()).and_then(|(template, scalar)| {
        template.line(|line| {
            line.strip_prefix(last)
                .and_then(|rest| rest.strip_prefix(':'))
                .is_some_and(|rest| rest.trim_matches([' ', '"', '\'']) == scalar)
        })
    });
    let mut best = None;
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    for (rank, fragment) in values.iter().enumerate() {
        visit(&fragment.value, &mut Vec::new(), &mut |path, value| {
            // Argo CD's parameters have their keys in a sibling.
            let parameter =
                if let [Step::Index(index), _] = path { fragment.value[index]["name"].as_str() } else { None };
            let own: Vec<&str> = match parameter {
                Some(name) => name.split('.').collect(),
                None => path.iter().filter_map(Step::key).collect(),
            };
            let is_candidate = match &scalar {
                Some(scalar) => spelling(value).as_ref() == Some(scalar),
                None => own.last() == Some(&last) && matches!(path.last(), Some(Step::Key(_))),
            };
            let shared = keys.iter().filter(|key| is_candidate && own.iter().any(|each| are_alike(key, each))).count();
            // A short number is written for many reasons.
            let is_telling = shared > 0 || scalar.as_ref().is_some_and(|text| text.len() > 3);
            let of_component = own.iter().any(|each| each.len() > 1 && name.contains(each));
            let score = (shared > 0, of_component, Reverse(rank), shared, Reverse(path.len()));
            if is_candidate && is_telling && best.as_ref().is_none_or(|(highest, _, _)| score > *highest) {
                best = Some((score, fragment, path.iter().cloned().collect::<FieldPath>()));
            }
        });
    }
    literal.or_else(|| best.map(|(_, fragment, at)| fragment.locate(&at, is_private))).or_else(|| {
        let template = template?;
        let with_key = |key: &&str| template.line(|line| line.starts_with(&format!("{key}:")));
        keys.iter().rev().find_map(with_key).or_else(|| template.line(|_| true))
    })
}

fn spelling(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Such as `targetPort` and `port`, or `replicas` and `replicaCount`.
fn are_alike(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|key| key.to_lowercase().trim_end_matches('s').to_owned());
    one.len().min(other.len()) > 2 && (one.contains(&other) || other.contains(&one))
}

fn visit(value: &Value, path: &mut Vec<Step>, found: &mut dyn FnMut(&[Step], &Value)) {
    found(path, value);
    let fields = value.as_object().into_iter().flatten().map(|(key, inner)| (Step::Key(key.clone()), inner));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (Step::Index(index), item));
    for (step, inner) in fields.chain(items) {
        path.push(step);
        visit(inner, path, found);
        path.pop();
    }
}
