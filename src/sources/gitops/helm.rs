//! Renders a chart with `helm template`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::chart_cache::{ChartCache, Remote};
use super::checkout::leads_out;
use super::kustomization::contents;
use super::program::{self, Failure};
use super::{Obstacle, Options, Rendering, items, kustomize, text};

pub const CHART_FILE: &str = "Chart.yaml";
/// Charts that depend on each other by path would nest without end.
const DEPTH_LIMIT: usize = 8;
const NAME_LIMIT: usize = 53;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Chart {
    Local(PathBuf),
    Remote(Remote),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Install {
    pub chart: Chart,
    pub release: String,
    pub namespace: String,
    /// The last wins. A relative one is in the chart, and is passed over if it is not.
    pub value_files: Vec<PathBuf>,
    /// These win over the files.
    pub values: Value,
    pub flags: Vec<String>,
    /// The edits of each of Flux's post-renderers.
    pub post_renderers: Vec<Value>,
}

impl Install {
    pub fn new(chart: Chart, release: &str, namespace: &str) -> Self {
        let plain = release.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let release = plain.get(..NAME_LIMIT).unwrap_or(&plain).trim_matches(['-', '.']).to_owned();
        let namespace = namespace.to_owned();
        Self {
            chart,
            release,
            namespace,
            value_files: Vec::new(),
            values: json!({}),
            flags: Vec::new(),
            post_renderers: Vec::new(),
        }
    }

    pub fn local(&self) -> Option<&Path> {
        if let Chart::Local(folder) = &self.chart { Some(folder) } else { None }
    }

    pub fn run(&self, options: &Options, cache: &ChartCache) -> Rendering<String> {
        let stage = tempfile::tempdir()?;
        let folder = match &self.chart {
            Chart::Remote(remote) => cache.fetch(remote)?,
            Chart::Local(folder) if absent_dependencies(folder).is_empty() => {
                files_of(folder, options).map(|_| folder.clone())?
            }
            Chart::Local(folder) => {
                copy_whole(folder, stage.path(), options, cache, 0).map(|()| stage.path().to_owned())?
            }
        };
        let mut command = program::command("helm", ["template", "--skip-tests"]);
        command.arg(format!("--namespace={}", self.namespace)).args(&self.flags);
        let files = self.value_files.iter().map(|file| folder.join(file)).filter(|file| file.exists());
        // Helm reads this flag as CSV.
        command.args(files.map(|file| format!("--values=\"{}\"", file.display().to_string().replace('"', "\"\""))));
        command.args(["--values=-", "--", &self.release]).arg(&folder);
        let rendered = program::run(&mut command, &self.values.to_string()).map_err(|failure| match failure {
            Failure::Missing if self.local().is_some() => program::missing_helm().failure(),
            Failure::Missing => program::missing_helm(),
            // It may only lack what the cluster would give it, so this is no proof of a fault.
            Failure::Refused(complaint) => Obstacle::new(
                format!("`helm template` failed: {}", program::without_quotations(&complaint)),
                "give it the values that it needs, and pipe `helm template` to `foregate check -`",
            ),
        })?;
        self.post_renderers.iter().try_fold(rendered, |text, edits| kustomize::patch(&text, edits))
    }
}

/// Helm follows symbolic links, wherever they lead.
fn files_of(chart: &Path, options: &Options) -> Rendering<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in
        WalkDir::new(chart).follow_links(true).into_iter().filter_entry(|entry| entry.file_name() != ".git").flatten()
    {
        if entry.path_is_symlink() && !options.checkout.holds(chart, &entry.path().canonicalize()?) {
            return Err(leads_out(&options.checkout.as_typed(entry.path()).display().to_string()));
        }
        files.extend(entry.file_type().is_file().then(|| entry.into_path()));
    }
    Ok(files)
}

/// Those that `helm dependency build` has yet to bring, at their locked versions.
fn absent_dependencies(chart: &Path) -> Vec<Value> {
    let listed = |files: [&str; 2]| {
        files.iter().flat_map(|file| items(&contents(&chart.join(file))["dependencies"]).to_vec()).collect::<Vec<_>>()
    };
    let (mut wanted, locked) = (listed([CHART_FILE, "requirements.yaml"]), listed(["Chart.lock", "requirements.lock"]));
    let present: Vec<PathBuf> =
        std::fs::read_dir(chart.join("charts")).into_iter().flatten().flatten().map(|each| each.path()).collect();
    let is_present = |name: &str, path: &PathBuf| {
        let version = path
            .file_name()
            .and_then(|file| file.to_str()?.strip_prefix(name)?.strip_prefix('-')?.strip_suffix(".tgz"));
        version.is_some_and(|version| version.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()))
            || contents(&path.join(CHART_FILE))["name"] == name
    };
    wanted.retain(|each| !present.iter().any(|path| is_present(text(&each["name"]), path)));
    let lock = |each: Value| locked.iter().find(|lock| lock["name"] == each["name"]).cloned().unwrap_or(each);
    wanted.into_iter().map(lock).collect()
}

pub fn local_dependencies(chart: &Path) -> Vec<PathBuf> {
    let by_path = |each: &Value| chart.join(text(&each["repository"]).strip_prefix("file://")?).canonicalize().ok();
    items(&contents(&chart.join(CHART_FILE))["dependencies"]).iter().filter_map(by_path).collect()
}

/// Copies a chart with its dependencies, since the checkout is never written to.
pub fn copy_whole(chart: &Path, copy: &Path, options: &Options, cache: &ChartCache, depth: usize) -> Rendering<()> {
    if depth > DEPTH_LIMIT {
        return Err(Obstacle::new("its dependencies lead back to it", "break the circle"));
    }
    for file in files_of(chart, options)? {
        let place = copy.join(file.strip_prefix(chart).unwrap_or(Path::new("")));
        std::fs::create_dir_all(place.parent().unwrap_or(copy))?;
        std::fs::write(place, std::fs::read(file)?)?;
    }
    for (number, dependency) in absent_dependencies(chart).iter().enumerate() {
        let [name, version, repository] = ["name", "version", "repository"].map(|key| text(&dependency[key]));
        let source = match repository.strip_prefix("file://").map(|path| chart.join(path).canonicalize()) {
            Some(Ok(path)) if options.checkout.holds(chart, &path) => path,
            Some(Ok(_)) => return Err(leads_out(repository)),
            None if repository.contains("://") => cache.fetch(&Remote::new(repository, name, version))?,
            _ => {
                return Err(Obstacle::new(
                    format!("its dependency {name} is not there"),
                    "run `helm dependency build` first",
                ));
            }
        };
        copy_whole(&source, &copy.join("charts").join(format!("dependency-{number}")), options, cache, depth + 1)?;
    }
    Ok(())
}
