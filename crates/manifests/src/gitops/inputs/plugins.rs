//! The configurations under `generators`, `transformers` and `validators`. kustomize's own plugins may name more
//! files, and any other is a program.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::Value;

use super::{FileField, Place, Role, Walk, broken, is_text, runs_code};
use crate::gitops::{RenderError, RenderResult, items, kustomization, text};

/// Of all of kustomize's own plugins together.
const FILE_FIELDS: [FileField; 7] = [
    ("path", "", Role::File),
    ("paths", "", Role::FileOrText),
    ("replacements", "path", Role::File),
    ("targetFilePath", "", Role::File),
    ("files", "", Role::KeyAndFile),
    ("envs", "", Role::File),
    ("env", "", Role::File),
];
/// A kustomization with no other field only lists its files.
const LISTING_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "resources", "bases"];

impl Walk<'_> {
    /// Replaces the entries by their configurations, each rewritten and in place.
    pub(super) fn rewrite_plugins(&mut self, folder: &Place, entries: &mut Value) {
        let Value::Array(entries) = entries else { return };
        // kustomize runs those that are written in place first.
        entries.sort_by_key(|entry| !is_text(text(entry)));
        let mut configurations = Vec::new();
        for entry in entries.iter() {
            let found = self.configurations(folder, text(entry), &mut HashSet::new());
            let result = found.map(|found| configurations.extend(found));
            self.note(result);
        }
        for configuration in configurations.iter_mut().rev() {
            let result = self.rewrite_plugin(folder, configuration);
            self.note(result);
        }
        *entries = configurations.iter().map(|each| kustomization::to_text(each).into()).collect();
    }

    fn configurations(&mut self, folder: &Place, entry: &str, seen: &mut HashSet<PathBuf>) -> RenderResult<Vec<Value>> {
        if is_text(entry) {
            return self.parse(entry, "a plugin's configuration");
        }
        let Some(place) = self.locate(folder, entry, true)? else { return Ok(Vec::new()) };
        let shown = self.shown(&place, &place.path);
        if !seen.insert(place.path.clone()) {
            return Err(broken(&format!("{shown} is included twice")));
        }
        if place.path.is_file() {
            self.record(&place, &Value::Null);
            self.count_text(0)?;
            let contents = crate::text::read(&place.path).map_err(|error| broken(&format!("{shown}: {error}")))?;
            return self.parse(&contents, &shown);
        }
        let Value::Object(listing) = self.read(&place)? else {
            return Err(broken(&format!("{shown} has no kustomization")));
        };
        let mut all = Vec::new();
        for entry in ["resources", "bases"].iter().filter_map(|key| listing.get(*key)).flat_map(items) {
            all.extend(self.configurations(&place, text(entry), seen)?);
        }
        // A patch could change which file a plugin reads, after that was checked.
        if let Some(key) = listing.keys().find(|key| !LISTING_FIELDS.contains(&key.as_str())) {
            let why = format!("{shown} changes the configuration of plugins with {key}");
            return Err(RenderError::new(why, "pipe what it renders to `foregate check -`"));
        }
        Ok(all)
    }

    fn parse(&mut self, contents: &str, shown: &str) -> RenderResult<Vec<Value>> {
        let documents = kustomization::documents(contents).map_err(|error| broken(&format!("{shown}: {error:#}")))?;
        // Aliases are expanded by now.
        self.count_text(documents.iter().map(|document| document.to_string().len()).sum())?;
        Ok(documents)
    }

    fn rewrite_plugin(&mut self, folder: &Place, configuration: &mut Value) -> RenderResult<()> {
        let kind = text(&configuration["kind"]).to_owned();
        let is_own = kind.ends_with("Generator") || kind.ends_with("Transformer");
        if configuration["apiVersion"] != "builtin" || !is_own {
            return Err(runs_code(&format!("the plugin {kind}")));
        }
        if has_merge_key(configuration) {
            return Err(broken(&format!("the configuration of its {kind} has << in quotes as a key")));
        }
        if kind == "HelmChartInflationGenerator" {
            return self.rewrite_helm_generator(folder, configuration);
        }
        self.rewrite_fields(folder, configuration, &FILE_FIELDS);
        Ok(())
    }
}

/// kustomize writes a configuration out and parses it again. The key could then merge in a field that was not checked.
fn has_merge_key(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_merge_key),
        Value::Object(fields) => fields.contains_key("<<") || fields.values().any(has_merge_key),
        _ => false,
    }
}
