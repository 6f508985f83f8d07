//! Copies a chart and its dependencies to the private copy.

use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::DirEntry;

use super::bounds::{Bounds, leads_out};
use super::chart_cache::Remote;
use super::helm::{CHART_FILE, Chart};
use super::private_copy::PrivateCopy;
use super::{Options, RenderError, RenderResult, chart_schema, items, text};

/// Charts that depend on each other by path would nest without end.
const DEPTH_LIMIT: usize = 8;

/// `bounds` are those of a local chart. A fetched one may name nothing outside its own folder.
pub fn copy(
    chart: &Chart,
    bounds: &Bounds,
    place: &Path,
    private_copy: &mut PrivateCopy,
    options: &Options,
) -> RenderResult<()> {
    Copier { private_copy, options }.copy(chart, bounds, place, 0)
}

struct Copier<'a, 'b> {
    private_copy: &'a mut PrivateCopy<'b>,
    options: &'a Options<'a>,
}

impl Copier<'_, '_> {
    fn copy(&mut self, chart: &Chart, bounds: &Bounds, place: &Path, depth: usize) -> RenderResult<()> {
        if depth > DEPTH_LIMIT {
            return Err(RenderError::new("its dependencies lead back to it", "break the circle"));
        }
        match chart {
            Chart::Local(folder) => self.copy_folder(folder, bounds, place, depth),
            Chart::Remote(remote) => {
                let folder = self.options.downloads.charts.fetch(remote, self.options.is_offline)?.canonicalize()?;
                self.copy_folder(&folder, &Bounds::of(&folder), place, depth)
            }
        }
    }

    fn copy_folder(&mut self, chart: &Path, bounds: &Bounds, place: &Path, depth: usize) -> RenderResult<()> {
        let ignored = ignored_folders(chart, bounds);
        let is_ignored = |entry: &DirEntry| ignored.iter().any(|name| entry.file_name() == name.as_str());
        let listing = bounds.walk(chart, usize::MAX, |entry| !(entry.file_type().is_dir() && is_ignored(entry)))?;
        if let Some(link) = listing.leading_out.first() {
            return Err(leads_out(&self.options.checkout.as_typed(link).display().to_string()));
        }
        for file in listing.entries.iter().filter(|entry| entry.file_type().is_file()) {
            let Ok(relative) = file.path().strip_prefix(chart) else { continue };
            // Argo CD and Flux do not have such a file either.
            if bounds.is_untracked(&file.path().canonicalize()?) {
                continue;
            }
            let bytes = self.private_copy.read(file.path())?;
            let bytes = chart_schema::without_outside_references(relative, bytes, self.private_copy)?;
            self.private_copy.write(&place.join(relative), &bytes)?;
        }
        for (number, dependency) in absent_dependencies(chart, bounds).iter().enumerate() {
            let [name, version, repository] = ["name", "version", "repository"].map(|key| text(&dependency[key]));
            let source = match repository.strip_prefix("file://") {
                Some(path) => bounds.resolve(chart, path).map_err(|_| leads_out(repository))?.map(Chart::Local),
                None if repository.contains("://") => Some(Chart::Remote(Remote::new(repository, name, version))),
                None => None,
            };
            let Some(source) = source else {
                let why = format!("its dependency {name} is not there");
                return Err(RenderError::new(why, "run `helm dependency build` first"));
            };
            self.copy(&source, bounds, &place.join("charts").join(format!("dependency-{number}")), depth + 1)?;
        }
        Ok(())
    }
}

/// The lines of `.helmignore` that may be a plain name, so that large folders are not copied. Helm applies the rest.
fn ignored_folders(chart: &Path, bounds: &Bounds) -> Vec<String> {
    let Ok(Some(file)) = bounds.resolve(chart, ".helmignore") else { return Vec::new() };
    let rules = if file.is_file() { crate::text::read(&file).unwrap_or_default() } else { String::new() };
    if rules.lines().any(|line| line.trim().starts_with('!')) {
        return Vec::new();
    }
    rules.lines().map(|line| line.trim().trim_end_matches('/').to_owned()).collect()
}

/// Those that `helm dependency build` has yet to bring, at their locked versions.
fn absent_dependencies(chart: &Path, bounds: &Bounds) -> Vec<Value> {
    let listed = |files: [&str; 2]| -> Vec<Value> {
        files.iter().flat_map(|file| items(&bounds.yaml(&chart.join(file))["dependencies"]).to_vec()).collect()
    };
    let mut wanted = listed([CHART_FILE, "requirements.yaml"]);
    let locked = listed(["Chart.lock", "requirements.lock"]);
    let present: Vec<PathBuf> =
        std::fs::read_dir(chart.join("charts")).into_iter().flatten().flatten().map(|each| each.path()).collect();
    let is_present = |name: &str, path: &PathBuf| {
        let version = path
            .file_name()
            .and_then(|file| file.to_str()?.strip_prefix(name)?.strip_prefix('-')?.strip_suffix(".tgz"));
        version.is_some_and(|version| version.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()))
            || bounds.yaml(&path.join(CHART_FILE))["name"] == name
    };
    wanted.retain(|each| !present.iter().any(|path| is_present(text(&each["name"]), path)));
    let lock = |each: Value| locked.iter().find(|lock| lock["name"] == each["name"]).cloned().unwrap_or(each);
    wanted.into_iter().map(lock).collect()
}

/// A chart's folder, and those of the charts that it names by path.
pub fn with_local_dependencies(chart: &Path, bounds: &Bounds) -> Vec<PathBuf> {
    let by_path = |each: &Value| bounds.resolve(chart, text(&each["repository"]).strip_prefix("file://")?).ok()?;
    let mut folders = vec![chart.to_owned()];
    folders.extend(items(&bounds.yaml(&chart.join(CHART_FILE))["dependencies"]).iter().filter_map(by_path));
    folders
}
