//! The releases of a helmfile.
//!
//! A state without templates is read as it stands. For any other, `helmfile build` gives the same in plain YAML. Either
//! way, Foregate then runs helm itself.

pub(super) mod build;
mod release;

use std::path::{Path, PathBuf};

use foregate_model::kinds::source_fault::{FileLine, SourceFaultKind};
use serde_json::Value;

use self::build::Builder;
use super::complaint::line_named;
use super::error::line_with;
use super::fault::Subject;
use super::standalone::Standalone;
use super::{Options, RenderError, RenderResult, items, scan, text, threads};
use crate::{single_value, split};

/// With any of these keys, only helmfile can tell what the releases are.
const NEED_HELMFILE: [&str; 3] = ["bases", "helmfiles", "environments"];

const PIPE: &str = "pipe `helmfile template` to `foregate check -`";

/// One state, in plain YAML.
struct State {
    file: PathBuf,
    value: Value,
    /// It may take values from secrets or from the environment, which Foregate does not have.
    may_lack_values: bool,
}

pub fn is_one(file: &Path) -> bool {
    file.is_file() && crate::text::read(file).is_ok_and(|text| is_state(file, &text))
}

/// A helmfile may have any name, so it is known by its keys.
pub fn is_state(file: &Path, text: &str) -> bool {
    let has_key = |key: &str| text.lines().any(|line| line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':')));
    let is_named = file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("helmfile."));
    let has_releases = has_key("releases") && (is_named || text.contains("chart:") || text.contains("inherit:"));
    scan::has_extension(file, &["yaml", "yml", "gotmpl"])
        && !has_key("kind")
        && (has_releases || has_key("helmfiles") || is_named && has_key("bases"))
}

pub(super) fn releases(files: &[PathBuf], options: &Options) -> Vec<Standalone> {
    let builder = Builder::new(options.checkout);
    let is_included = |file: &&PathBuf| files.iter().any(|other| other != *file && includes(other, file, options));
    let tops: Vec<&PathBuf> = files.iter().filter(|file| !is_included(file)).collect();
    threads::map(&tops, |file| of_file(file, &builder, options)).into_iter().flatten().collect()
}

/// Whether a state names another under `helmfiles` or `bases`, which is then not read alone.
fn includes(state: &Path, file: &Path, options: &Options) -> bool {
    let folder = super::kustomization::folder_of(state);
    let names =
        |path: &String| options.checkout.resolve_glob(folder, path).is_ok_and(|all| all.iter().any(|it| it == file));
    build::paths_included(&crate::text::read(state).unwrap_or_default()).iter().any(names)
}

fn of_file(file: &Path, builder: &Builder, options: &Options) -> Vec<Standalone> {
    let written = crate::text::read(file).unwrap_or_default();
    let plain = single_value(&written)
        .ok()
        .filter(|value| !written.contains("{{") && NEED_HELMFILE.iter().all(|key| value.get(key).is_none()));
    if let Some(value) = plain {
        let state = State { file: file.to_owned(), value, may_lack_values: false };
        return of_state(&state, file, "", Some(builder), options);
    }
    let mut all = Vec::new();
    for environment in builder.environments(file) {
        match builder.states(file, &environment, None) {
            Ok(states) => {
                all.extend(states.iter().flat_map(|state| of_state(state, file, &environment, None, options)))
            }
            Err(error) => {
                let name = label(file, &environment, options);
                let subject = Subject::of_file(name.clone(), file, options.checkout);
                let entry = file.to_owned();
                all.push(Standalone {
                    entry,
                    variant: environment,
                    name,
                    subject,
                    source: Err(syntax_error(file, &written).unwrap_or(error)),
                    has_only_defaults: false,
                });
            }
        }
    }
    all
}

/// helmfile may fail for what is switched off here, but a file without templates must at least be YAML.
fn syntax_error(file: &Path, written: &str) -> Option<RenderError> {
    if written.contains("{{") {
        return None;
    }
    let (start, error) = split::documents(written, 0)
        .into_iter()
        .find_map(|range| Some((range.start, single_value(written.get(range)?).err()?)))?;
    let lines_before = written.get(..start)?.lines().count();
    let line = lines_before + line_named(&error.to_string()).unwrap_or(1);
    let error = RenderError::new(format!("it is not YAML: {error}"), "correct the file at this line");
    Some(error.fault(SourceFaultKind::Render).at_line(file, line))
}

fn label(file: &Path, environment: &str, options: &Options) -> String {
    let file = options.checkout.as_typed(file).display().to_string();
    if ["", build::DEFAULT_ENVIRONMENT].contains(&environment) { file } else { format!("{file}, {environment}") }
}

/// `builder` is given if the state has not been through helmfile yet.
fn of_state(
    state: &State,
    top: &Path,
    environment: &str,
    builder: Option<&Builder>,
    options: &Options,
) -> Vec<Standalone> {
    let mut all = Vec::new();
    for release in items(&state.value["releases"]).iter().filter(|release| release::is_installed(release, state)) {
        let name = text(&release["name"]);
        let namespace = release::namespace(release, state, options);
        let number = line_with(&state.file, &format!("name: {name}"));
        let line = FileLine { file: options.checkout.shown(&state.file).display().to_string(), number };
        let subject = Subject::of_release(namespace, name, line);
        let source = match builder {
            Some(builder) if release::needs_helmfile(release) => built(state, release, builder, options),
            _ => release::source(release, state, options),
        };
        all.push(Standalone {
            entry: top.to_owned(),
            variant: format!("{environment} {}", subject.name),
            name: format!("{} ({})", subject.name, label(top, environment, options)),
            subject,
            source,
            has_only_defaults: false,
        });
    }
    all
}

/// One release of a plain state, so that a template which cannot be run spoils no other release.
fn built(state: &State, release: &Value, builder: &Builder, options: &Options) -> RenderResult<super::source::Source> {
    let states = builder.states(&state.file, build::DEFAULT_ENVIRONMENT, Some(text(&release["name"])))?;
    let is_it = |other: &&Value| {
        other["name"] == release["name"]
            && (release["namespace"].is_null() || other["namespace"] == release["namespace"])
    };
    let found = states.iter().find_map(|built| Some((items(&built.value["releases"]).iter().find(is_it)?, built)));
    let (release, state) = found.ok_or_else(|| build::failed("it gives no such release"))?;
    release::source(release, state, options)
}
