//! The Applications that an ApplicationSet makes from its list and git generators.

use std::collections::BTreeMap;
use std::path::Path;

use foregate_model::FieldPath;
use foregate_model::values::selector::Selector;
use serde_json::{Map, Value, json};

use super::argo::scalar;
use super::catalogue::Declared;
use super::checkout::Checkout;
use super::limits::{APPLICATION_LIMIT, Limit};
use super::private_copy::PrivateCopy;
use super::program::Failure;
use super::{RenderError, RenderResult, items, merge, patterns, program, text};
use crate::single_value;

/// A matrix multiplies, so a few lines could ask for millions.
const LIMIT: usize = 5_000;
/// What one run of helm counts as, in bytes of the limit on all generators.
const HELM_COST: usize = 16 << 10;

#[derive(Clone, Copy)]
struct Generating<'a> {
    checkout: &'a Checkout,
    limit: &'a Limit,
    is_go: bool,
}

/// One result for each generator.
pub fn applications(set: &Declared, checkout: &Checkout, limit: &Limit) -> Vec<RenderResult<Vec<Declared>>> {
    let spec = set.spec();
    let generating = Generating { checkout, limit, is_go: set.spec()["goTemplate"] == true };
    let of_generator = |generator: &Value| {
        let mut template = json!({"template": spec["template"], "patch": spec["templatePatch"]});
        let own = generator.as_object().into_iter().flatten().filter_map(|(_, settings)| settings.get("template"));
        for own in own {
            merge(&mut template, json!({"template": own}));
        }
        let application = |mut filled: Value| {
            let mut value = filled["template"].take();
            let patch = single_value(text(&filled["patch"])).unwrap_or_default();
            if patch.is_object() {
                json_patch::merge(&mut value, &patch);
            }
            merge(&mut value, json!({"apiVersion": set.value["apiVersion"], "kind": "Application"}));
            Declared { value: value.into(), at: FieldPath::of("spec.template"), ..set.clone() }
        };
        Ok(generating.fill(&template, &generating.parameters(generator)?)?.into_iter().map(application).collect())
    };
    let mut results = Vec::new();
    let mut count = 0;
    for generator in items(&spec["generators"]) {
        let made: RenderResult<Vec<Declared>> = of_generator(generator);
        count += made.as_ref().map_or(0, Vec::len);
        results.push(made);
        // These are enough for the whole repository to be refused.
        if count > APPLICATION_LIMIT {
            break;
        }
    }
    results
}

fn unsupported(why: String) -> RenderError {
    RenderError::new(why, "pipe `argocd appset generate` to `foregate check -`")
}

impl<'a> Generating<'a> {
    /// Counts some copies of a value against the limit, before they are made.
    fn reserve(self, value: &Value, copies: usize) -> RenderResult<()> {
        self.limit.spend(value.to_string().len().saturating_mul(copies))
    }

    fn parameters(self, generator: &Value) -> RenderResult<Vec<Value>> {
        self.reserve(generator, 1)?;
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
    fn of_matrix(self, first: &Value, second: &Value) -> RenderResult<Vec<Value>> {
        let outer = self.parameters(first)?;
        let mut all = Vec::new();
        let is_fixed = !second.to_string().contains("{{");
        let fixed = if is_fixed { self.parameters(second)? } else { Vec::new() };
        let seconds = if is_fixed { Vec::new() } else { self.fill(second, &outer)? };
        for (position, outer) in outer.iter().enumerate() {
            let inner = match seconds.get(position) {
                Some(second) => self.parameters(second)?,
                None => fixed.clone(),
            };
            for mut inner in inner {
                self.reserve(&inner, 1)?;
                self.reserve(outer, 1)?;
                merge(&mut inner, outer.clone());
                all.push(inner);
            }
            if all.len() > LIMIT {
                return Err(unsupported(format!("its matrix gives over the limit of {LIMIT} applications")));
            }
        }
        Ok(all)
    }

    fn of_git(self, git: &Value) -> RenderResult<Vec<Value>> {
        self.checkout.expect_remote(text(&git["repoURL"]))?;
        let of_files = git["files"].is_array();
        let mut all = Vec::new();
        for (path, whole) in self.matching(items(&git[if of_files { "files" } else { "directories" }]), of_files)? {
            let contents = if of_files {
                self.checkout.expect_tracked(whole)?;
                self.checkout.yaml(whole)
            } else {
                json!({})
            };
            self.reserve(&contents, 1)?;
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
            for (each, values) in all.iter_mut().zip(filled) {
                merge(each, json!({"values": values}));
            }
        }
        Ok(all)
    }

    /// The files or folders that a git generator's rules choose: their paths from the top, and their whole paths.
    fn matching(self, rules: &[Value], of_files: bool) -> RenderResult<BTreeMap<&'a Path, &'a Path>> {
        let mut chosen = BTreeMap::new();
        let (excluding, including): (Vec<&Value>, Vec<&Value>) = rules.iter().partition(|rule| rule["exclude"] == true);
        for rule in including.into_iter().chain(excluding) {
            let glob = text(&rule["path"]);
            // For files, Argo CD leaves globbing to git, whose `*` crosses folders.
            let matches = patterns::matcher(glob, !of_files);
            // A matrix asks once for each of its outer parameters, so only the folder that can match is searched.
            let listing = self.checkout.listing(&self.checkout.top.join(patterns::fixed_start(glob)));
            self.limit.spend(listing.len())?;
            for each in listing.iter().filter(|each| each.is_file == of_files && each.path != self.checkout.top) {
                let path = self.checkout.relative(&each.path);
                if !matches(path) {
                    continue;
                }
                if rule["exclude"] == true {
                    chosen.remove(path);
                } else {
                    chosen.insert(path, each.path.as_path());
                }
            }
        }
        Ok(chosen)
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
    fn fill(self, template: &Value, parameters: &[Value]) -> RenderResult<Vec<Value>> {
        self.reserve(template, parameters.len())?;
        if !self.is_go {
            let mut all = Vec::new();
            for each in parameters {
                let known = flat(each);
                all.push(map_text(template, &mut |text| replace_names(text, &known, self.limit)));
                self.limit.check()?;
            }
            return Ok(all);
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
        Ok(run_templates(&texts, parameters, self.limit)?.into_iter().map(filled).collect())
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

/// Past the limit, names stay as they are.
fn replace_names(text: &str, known: &Map<String, Value>, limit: &Limit) -> String {
    let mut parts = text.split("{{");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| {
        match part.split_once("}}").and_then(|(name, rest)| Some((known.get(name.trim())?, rest))) {
            Some((value, rest)) if limit.check().is_ok() && limit.spend(scalar(value).len()).is_ok() => {
                done + &scalar(value) + rest
            }
            _ => done + "{{" + part,
        }
    })
}

/// Helm has Go's templates and the Sprig functions, as Argo CD does, so a chart is made to run them.
fn run_templates(texts: &[String], parameters: &[Value], limit: &Limit) -> RenderResult<Vec<Vec<String>>> {
    limit.spend(HELM_COST)?;
    let private_copy = PrivateCopy::new(None)?;
    let chart = Path::new("chart");
    let mut definitions = String::new();
    let mut calls = String::new();
    for (number, text) in texts.iter().enumerate() {
        let text = text.replace("| normalize", r#"| lower | replace "_" "-" | replace "/" "-""#);
        definitions += &format!("{{{{- define \"{number}\" }}}}{text}{{{{ end }}}}\n");
        calls += &format!(" (include \"{number}\" .)");
    }
    let rows = format!(
        "rows:\n{{{{- range .Values.all }}}}\n- {{{{ list{calls} | toJson | b64enc | quote }}}}\n{{{{- end }}}}\n"
    );
    for (name, text) in [
        ("Chart.yaml", "{apiVersion: v2, name: set, version: 1.0.0}"),
        ("templates/_texts.tpl", &definitions),
        ("templates/rows.yaml", &rows),
    ] {
        private_copy.write(&chart.join(name), text.as_bytes())?;
    }
    let arguments = ["template".into(), "--values=-".into(), "set".into(), private_copy.place(chart).into()];
    let printed =
        private_copy.run("helm", None, &arguments, &json!({"all": parameters}).to_string()).map_err(|failure| {
            match failure {
                Failure::Missing => program::missing_helm(),
                Failure::Refused(_) => {
                    unsupported("its Go template fails, or uses a function that only Argo CD has".into())
                }
            }
        })?;
    limit.spend(printed.len())?;
    let row = |each: &Value| {
        serde_json::from_slice(&base64::Engine::decode(&base64::prelude::BASE64_STANDARD, text(each)).ok()?).ok()
    };
    let rows = single_value(&printed).ok().and_then(|printed| items(&printed["rows"]).iter().map(row).collect());
    rows.ok_or_else(|| unsupported("its Go template gives no text".into()))
}
