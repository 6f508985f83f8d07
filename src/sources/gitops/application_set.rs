//! The Applications that an ApplicationSet makes from its list and git generators.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::argo::scalar;
use super::catalogue::Declared;
use super::checkout::Checkout;
use super::program::{self, Failure};
use super::{Obstacle, Rendering, items, kustomization, merge, patterns, scan, text};
use crate::model::FieldPath;
use crate::model::selector::Selector;
use crate::sources::manifests::single_value;

/// A matrix multiplies, so a few lines could ask for millions.
const LIMIT: usize = 5_000;

#[derive(Clone, Copy)]
struct Generating<'a> {
    checkout: &'a Checkout,
    is_go: bool,
}

/// One result for each generator.
pub fn applications(set: &Declared, checkout: &Checkout) -> Vec<Rendering<Vec<Declared>>> {
    let (spec, generating) = (set.spec(), Generating { checkout, is_go: set.spec()["goTemplate"] == true });
    let of_generator = |generator: &Value| {
        let mut template = json!({"template": spec["template"], "patch": spec["templatePatch"]});
        let own = generator.as_object().into_iter().flatten().filter_map(|(_, settings)| settings.get("template"));
        own.for_each(|own| merge(&mut template, json!({"template": own})));
        let application = |mut filled: Value| {
            let (mut value, patch) =
                (filled["template"].take(), single_value(text(&filled["patch"])).unwrap_or_default());
            if patch.is_object() {
                json_patch::merge(&mut value, &patch);
            }
            merge(&mut value, json!({"apiVersion": set.value["apiVersion"], "kind": "Application"}));
            Declared { value: value.into(), at: FieldPath::of("spec.template"), ..set.clone() }
        };
        Ok(generating.fill(&template, &generating.parameters(generator)?)?.into_iter().map(application).collect())
    };
    items(&spec["generators"]).iter().map(of_generator).collect()
}

fn unsupported(why: String) -> Obstacle {
    Obstacle::new(why, "pipe `argocd appset generate` to `foregate check -`")
}

impl Generating<'_> {
    fn parameters(self, generator: &Value) -> Rendering<Vec<Value>> {
        let mut kinds = generator.as_object().into_iter().flatten().filter(|(key, _)| *key != "selector");
        let mut all = match kinds.next().map(|(kind, settings)| (kind.as_str(), settings)) {
            Some(("list", list)) => {
                let more = single_value(text(&list["elementsYaml"])).unwrap_or_default();
                [items(&list["elements"]), items(&more)].concat()
            }
            Some(("git", git)) => self.of_git(git)?,
            Some(("matrix", matrix)) => self.of_matrix(&matrix["generators"][0], &matrix["generators"][1])?,
            other => {
                let kind = other.map_or("empty", |(kind, _)| kind);
                return Err(unsupported(format!("what its {kind} generator gives cannot be told from the repository")));
            }
        };
        if let Some(selector) = generator.get("selector") {
            let selector: Selector = serde_json::from_value(selector.clone())
                .map_err(|_| unsupported("its selector is malformed".into()))?;
            all.retain(|each| {
                selector.matches(&flat(each).iter().map(|(key, value)| (key.as_str(), scalar(value))).collect())
            });
        }
        Ok(all)
    }

    /// The second may use the parameters of the first.
    fn of_matrix(self, first: &Value, second: &Value) -> Rendering<Vec<Value>> {
        let (outer, mut all) = (self.parameters(first)?, Vec::new());
        let is_fixed = !second.to_string().contains("{{");
        let seconds = if is_fixed { vec![second.clone(); outer.len()] } else { self.fill(second, &outer)? };
        for (outer, second) in outer.iter().zip(seconds) {
            for mut inner in self.parameters(&second)? {
                merge(&mut inner, outer.clone());
                all.push(inner);
            }
            if all.len() > LIMIT {
                return Err(unsupported(format!("its matrix gives over the limit of {LIMIT} applications")));
            }
        }
        Ok(all)
    }

    fn of_git(self, git: &Value) -> Rendering<Vec<Value>> {
        self.checkout.expect_remote(text(&git["repoURL"]))?;
        let of_files = git["files"].is_array();
        // For files, Argo CD leaves globbing to git, whose `*` crosses folders.
        let rule = |each: &Value| (each["exclude"] == true, patterns::matcher(text(&each["path"]), !of_files));
        let rules: Vec<_> = items(&git[if of_files { "files" } else { "directories" }]).iter().map(rule).collect();
        let mut all = Vec::new();
        for entry in scan::entries(&self.checkout.top, usize::MAX, self.checkout)
            .filter(|entry| entry.file_type().is_file() == of_files)
        {
            let path = self.checkout.relative(entry.path());
            let has_rule = |excludes: bool| rules.iter().any(|(own, matches)| *own == excludes && matches(path));
            if !has_rule(false) || has_rule(true) {
                continue;
            }
            let contents = if of_files { kustomization::contents(entry.path()) } else { json!({}) };
            for mut each in contents.as_array().cloned().unwrap_or_else(|| vec![contents]) {
                let about = json!({"path": self.about(path, of_files)});
                merge(
                    &mut each,
                    git["pathParamPrefix"]
                        .as_str()
                        .filter(|prefix| !prefix.is_empty())
                        .map_or(about.clone(), |prefix| json!({prefix: about})),
                );
                all.push(each);
            }
        }
        if let Some(values) = git.get("values") {
            let filled = self.fill(values, &all)?;
            all.iter_mut().zip(filled).for_each(|(each, values)| merge(each, json!({"values": values})));
        }
        Ok(all)
    }

    fn about(self, path: &Path, is_file: bool) -> Value {
        let folder = if is_file { path.parent().unwrap_or(path) } else { path };
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let normal =
            |path: &Path| name(path).to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let whole = folder.to_string_lossy();
        json!({
            "path": whole, "segments": whole.split('/').collect::<Vec<_>>(),
            "basename": name(folder), "basenameNormalized": normal(folder),
            "filename": name(path), "filenameNormalized": normal(path),
        })
    }

    /// The template, once for each set of parameters.
    fn fill(self, template: &Value, parameters: &[Value]) -> Rendering<Vec<Value>> {
        if !self.is_go {
            let filled = |each: &Value| {
                let known = flat(each);
                map_text(template, &mut |text| replace_names(text, &known))
            };
            return Ok(parameters.iter().map(filled).collect());
        }
        let mut texts = Vec::new();
        map_text(template, &mut |text| {
            texts.push(text.to_owned());
            String::new()
        });
        let filled = |row: Vec<String>| {
            let mut row = row.into_iter();
            map_text(template, &mut |_| row.next().unwrap_or_default())
        };
        Ok(run_templates(&texts, parameters)?.into_iter().map(filled).collect())
    }
}

/// Changes each key and string that holds an action, in a fixed order.
fn map_text(value: &Value, change: &mut dyn FnMut(&str) -> String) -> Value {
    let of = |text: &str, change: &mut dyn FnMut(&str) -> String| {
        if text.contains("{{") { change(text) } else { text.to_owned() }
    };
    match value {
        Value::String(text) => of(text, change).into(),
        Value::Array(items) => items.iter().map(|item| map_text(item, change)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, inner)| (of(key, change), map_text(inner, change))).collect(),
        other => other.clone(),
    }
}

/// Parameters by their dotted names. Without Go templates, the path and its segments have shorter ones.
fn flat(parameters: &Value) -> Map<String, Value> {
    let mut all = Map::new();
    let mut pending = vec![(String::new(), parameters)];
    while let Some((name, value)) = pending.pop() {
        let below = |key: &str| if name.is_empty() { key.to_owned() } else { format!("{name}.{key}") };
        match (value, name.strip_suffix(".segments")) {
            (Value::Object(fields), _) => pending.extend(fields.iter().map(|(key, inner)| (below(key), inner))),
            (Value::Array(items), Some(path)) => {
                pending.extend(items.iter().enumerate().map(|(at, item)| (format!("{path}[{at}]"), item)))
            }
            (Value::Array(items), None) => {
                pending.extend(items.iter().enumerate().map(|(at, item)| (below(&at.to_string()), item)))
            }
            _ => all.extend([name.replace("path.path", "path"), name].map(|name| (name, value.clone()))),
        }
    }
    all
}

fn replace_names(text: &str, known: &Map<String, Value>) -> String {
    let mut parts = text.split("{{");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| {
        match part.split_once("}}").and_then(|(name, rest)| Some((known.get(name.trim())?, rest))) {
            Some((value, rest)) => done + &scalar(value) + rest,
            None => done + "{{" + part,
        }
    })
}

/// Helm has Go's templates and the Sprig functions, as Argo CD does, so a chart is made to run them.
fn run_templates(texts: &[String], parameters: &[Value]) -> Rendering<Vec<Vec<String>>> {
    let chart = tempfile::tempdir()?;
    let (mut definitions, mut calls) = (String::new(), String::new());
    for (number, text) in texts.iter().enumerate() {
        let text = text.replace("| normalize", r#"| lower | replace "_" "-" | replace "/" "-""#);
        definitions += &format!("{{{{- define \"{number}\" }}}}{text}{{{{ end }}}}\n");
        calls += &format!(" (include \"{number}\" .)");
    }
    let rows = format!(
        "rows:\n{{{{- range .Values.all }}}}\n- {{{{ list{calls} | toJson | b64enc | quote }}}}\n{{{{- end }}}}\n"
    );
    std::fs::create_dir(chart.path().join("templates"))?;
    for (name, text) in [
        ("Chart.yaml", "{apiVersion: v2, name: set, version: 1.0.0}"),
        ("templates/_texts.tpl", &definitions),
        ("templates/rows.yaml", &rows),
    ] {
        std::fs::write(chart.path().join(name), text)?;
    }
    let mut command = program::command("helm", ["template", "--values=-", "set"]);
    let printed =
        program::run(command.arg(chart.path()), &json!({"all": parameters}).to_string()).map_err(|failure| {
            match failure {
                Failure::Missing => program::missing_helm(),
                Failure::Refused(_) => {
                    unsupported("its Go template fails, or uses a function that only Argo CD has".into())
                }
            }
        })?;
    let row = |each: &Value| {
        serde_json::from_slice(&base64::Engine::decode(&base64::prelude::BASE64_STANDARD, text(each)).ok()?).ok()
    };
    let rows = single_value(&printed).ok().and_then(|printed| items(&printed["rows"]).iter().map(row).collect());
    rows.ok_or_else(|| unsupported("its Go template gives no text".into()))
}
