//! Has the real helmfile turn a state with templates into plain YAML.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::OnceLock;

use super::{PIPE, State};
use crate::gitops::checkout::Checkout;
use crate::gitops::complaint::{self, PrivateValues};
use crate::gitops::kustomization::folder_of;
use crate::gitops::private_copy::PrivateCopy;
use crate::gitops::program::Failure;
use crate::gitops::{RenderError, RenderResult, scan};
use crate::{single_value, split};

pub(super) const DEFAULT_ENVIRONMENT: &str = "default";
/// helmfile pulls a chart from a registry even to print its state, so the copy has this in place of `oci://`.
const NOT_PULLED: &str = "oci-not-pulled/";
const ENVIRONMENT_LIMIT: usize = 100;
/// A state, or a part of one that states include, has one of these at its top.
const STATE_KEYS: [&str; 5] = ["releases", "helmfiles", "environments", "templates", "hooks"];
/// What stands under these is the user's own, whatever its keys are.
const FREE_KEYS: [&str; 4] = ["values", "valuesTemplate", "set", "defaults"];

pub(super) struct Builder<'a> {
    checkout: &'a Checkout,
    /// A template can name any file, so it has all the checkout's YAML. Nothing can write to it, so all runs share it.
    copy: OnceLock<RenderResult<PrivateCopy<'static>>>,
}

impl<'a> Builder<'a> {
    pub fn new(checkout: &'a Checkout) -> Self {
        Self { checkout, copy: OnceLock::new() }
    }

    /// Those that a state or its bases list.
    pub fn environments(&self, file: &Path) -> BTreeSet<String> {
        let own = crate::text::read(file).unwrap_or_default();
        let bases =
            paths_included(&own).into_iter().filter_map(|path| self.checkout.resolve(folder_of(file), &path).ok());
        let mut names = BTreeSet::new();
        for text in bases.filter_map(|base| crate::text::read(&base).ok()).chain([own.clone()]) {
            let listed = outline(&text).into_iter().filter(|line| line.parents == ["environments"]);
            let keys = listed.filter_map(|line| line.key).filter(|key| key.starts_with(char::is_alphanumeric));
            names.extend(keys.take(ENVIRONMENT_LIMIT).map(str::to_owned));
        }
        // Beside real environments, the default one is rarely complete.
        if names.len() > 1 {
            names.remove(DEFAULT_ENVIRONMENT);
        }
        if names.is_empty() { BTreeSet::from([DEFAULT_ENVIRONMENT.to_owned()]) } else { names }
    }

    /// The state and those that it includes. With `release`, they have only that one.
    pub fn states(&self, file: &Path, environment: &str, release: Option<&str>) -> RenderResult<Vec<State>> {
        let copy = self.copy.get_or_init(|| self.make_copy()).as_ref().map_err(RenderError::clone)?;
        let mut arguments: Vec<OsString> = vec!["--file".into(), copy.place(file).into()];
        arguments.extend([format!("--environment={environment}").into(), "--quiet".into()]);
        arguments.extend(release.map(|name| format!("--selector=name={name}").into()));
        arguments.extend(["--allow-no-matching-release", "build", "--embed-values"].map(OsString::from));
        let printed = match copy.run_helmfile(&arguments) {
            Some(Ok(printed)) => printed.replace(NOT_PULLED, "oci://"),
            Some(Err(Failure::Missing)) => {
                let why = "it needs helmfile and helm, and one of them is not on the PATH";
                return Err(RenderError::new(why, "install it: https://helmfile.readthedocs.io/#installation"));
            }
            Some(Err(Failure::Refused(complaint))) => {
                let first_part = complaint.split("\n\n").next().unwrap_or_default();
                let cause = complaint::without_secrets(first_part, PrivateValues::default());
                return Err(failed(&cause.replace(&format!("{}/", self.checkout.top.display()), "")));
            }
            None => {
                return Err(failed("its templates can start programs, and only Linux 6.7 or later can prevent that"));
            }
        };
        let mut states = Vec::new();
        for document in split::documents(&printed, 0).into_iter().filter_map(|range| printed.get(range)) {
            let Some(source) = document.lines().find_map(|line| line.strip_prefix("#  Source: ")) else { continue };
            let relative = self.checkout.relative(Path::new(source)).to_string_lossy().into_owned();
            let file = self
                .checkout
                .resolve(&self.checkout.top, &relative)
                .map_err(|_| failed("it names an unknown state"))?;
            let value = single_value(document).map_err(|_| failed("it prints no YAML"))?;
            states.push(State { file, value, may_lack_values: true });
        }
        Ok(states)
    }

    fn make_copy(&self) -> RenderResult<PrivateCopy<'static>> {
        let mut copy = PrivateCopy::new(None)?;
        let top = &self.checkout.top;
        let bounds = self.checkout.bounds(top);
        for entry in bounds.walk(top, usize::MAX, |entry| entry.file_name() != "node_modules")?.entries {
            let path = entry.path();
            let is_wanted = entry.file_type().is_file() && scan::has_extension(path, &["yaml", "yml", "gotmpl", "tpl"]);
            if !is_wanted || bounds.is_untracked(&path.canonicalize()?) {
                continue;
            }
            copy.reserve(path.metadata()?.len())?;
            // No program is text without NUL, so the copy holds nothing that the loader could run.
            if let Ok(text) = crate::text::read(path)
                && !text.contains('\0')
            {
                copy.write(path, without_hooks_and_secrets(&text).as_bytes())?;
            }
        }
        Ok(copy)
    }
}

pub(super) fn failed(cause: &str) -> RenderError {
    let why = format!("helmfile cannot build it without hooks, secrets and its insecure functions: {cause}");
    RenderError::new(why, PIPE)
}

/// One line of a state. A template is no YAML yet, so only its indentation tells where the line belongs.
struct Line<'a> {
    text: &'a str,
    key: Option<&'a str>,
    parents: Vec<&'a str>,
}

fn outline(state: &str) -> Vec<Line<'_>> {
    let mut open: Vec<(usize, &str)> = Vec::new();
    let mut lines = Vec::new();
    for text in state.lines() {
        let content = text.trim_start_matches([' ', '-']);
        let is_structure = !text.trim().is_empty() && !text.trim_start().starts_with(['#', '{']);
        let indent = text.len() - content.len();
        if is_structure {
            open.retain(|(depth, _)| *depth < indent && text != "---");
        }
        let key = content.split_once(':').map(|(key, _)| key.trim_matches(['"', '\''])).filter(|_| is_structure);
        lines.push(Line { text, key, parents: open.iter().take(8).map(|(_, key)| *key).collect() });
        open.extend(key.map(|key| (indent, key)));
    }
    lines
}

/// The paths under `helmfiles` and `bases`.
pub fn paths_included(state: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for line in outline(state).iter().filter(|line| matches!(line.parents[..], ["helmfiles" | "bases"])) {
        let entry = line.text.trim_start_matches([' ', '-']);
        let path = entry.strip_prefix("path:").unwrap_or(entry).split(" #").next().unwrap_or_default();
        paths.push(path.trim().trim_matches(['"', '\'']).to_owned());
    }
    paths.retain(|path| !path.is_empty() && !path.contains(':'));
    paths
}

/// A hook would fail in the confinement, and so would the decryption of a secret. Without them the rest can be built.
pub fn without_hooks_and_secrets(text: &str) -> String {
    let lines = outline(text);
    let is_state_key = |line: &Line| line.parents.is_empty() && line.key.is_some_and(|key| STATE_KEYS.contains(&key));
    if !lines.iter().any(is_state_key) {
        return text.to_owned();
    }
    let mut kept = String::new();
    for line in lines {
        let mut keys = line.parents.iter().chain(&line.key).take_while(|key| !FREE_KEYS.contains(key));
        let is_dropped = keys.any(|key| ["hooks", "secrets"].contains(key));
        // A template's statement may have its end outside the block.
        if !is_dropped || line.text.trim_start().starts_with("{{") {
            kept += &line.text.replace("oci://", NOT_PULLED).replace("oci: true", "oci: false");
        }
        kept.push('\n');
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_states_own_hooks_and_secrets_are_dropped() {
        let state = "hooks:\n- command: x\nreleases:\n  - name: a\n    secrets:\n    - s.yaml\n    values:\n      - secrets: {a: b}\n";
        assert_eq!(
            without_hooks_and_secrets(state),
            "\n\nreleases:\n  - name: a\n\n\n    values:\n      - secrets: {a: b}\n"
        );
        assert_eq!(without_hooks_and_secrets("secrets:\n  a: b\n"), "secrets:\n  a: b\n");
    }
}
