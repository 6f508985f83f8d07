//! Finds what a repository deploys, and renders it with the real `kustomize` and `helm`.
//!
//! ```text
//!  scan ─> kustomizations, charts, loose files ─> plan ─> recipes ─> kustomize, helm ─> roots
//!                                                  ^── argo, flux <── what they declare ──┘
//! ```
//!
//! A repository is a stranger's text. `bounds` says what its files may name, `private_copy` is the folder on which the
//! programs run, and `limits` says what it may cost.

mod app_graph;
mod application_set;
mod argo;
mod bounds;
mod catalogue;
mod chart_cache;
mod chart_copy;
mod chart_schema;
pub mod checkout;
mod flux;
mod flux_release;
mod helm;
mod inputs;
pub(crate) mod kustomization;
mod kustomize;
mod limits;
mod loose;
pub mod patterns;
mod plan;
mod private_copy;
mod program;
mod recipe;
mod remote_base;
mod sandbox;
pub mod scan;
pub mod scratch;
mod substitution;
pub mod threads;
mod tracked;
pub mod usage;
pub mod users;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use foregate_cluster::unread::UnrenderedPart;

use self::chart_cache::ChartCache;
use self::checkout::Checkout;
use self::patterns::Patterns;
use self::remote_base::RemoteBases;
use crate::{File, Problem, Unchecked};

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub checkout: &'a Checkout,
    /// For objects that name none, and that no application places.
    pub namespace: &'a str,
    /// The release name of a chart that no application names.
    pub release: Option<&'a str>,
    /// What charts are told, unless their application says otherwise.
    pub kubernetes_version: Option<&'a str>,
    pub excluded: &'a Patterns,
    pub is_offline: bool,
    /// The paths of each cluster that has its own.
    pub clusters: &'a [Patterns],
    pub downloads: &'a Downloads,
    pub drafts: Option<&'a Drafts>,
}

/// Gets a URL over HTTP within a time limit. The caller gives it, since this crate has no client.
pub type Download = fn(&str, std::time::Duration) -> Result<Vec<u8>, String>;

/// What has been fetched in this run.
pub struct Downloads {
    charts: ChartCache,
    bases: RemoteBases,
}

impl Downloads {
    pub fn new(download: Download) -> Self {
        Self { charts: ChartCache::default(), bases: RemoteBases::new(download) }
    }
}

/// Texts to render in place of some files, by the files' real paths.
pub type Drafts = HashMap<PathBuf, String>;

/// Objects that are deployed together, and so are judged as one set.
#[derive(Clone, Default)]
pub struct Root {
    pub name: String,
    /// The same in every commit and from every working directory.
    pub identity: String,
    /// A position in `Options::clusters`.
    pub cluster: Option<usize>,
    pub root_files: Vec<RootFile>,
    /// Its parts that could not be rendered.
    pub unchecked: Vec<Unchecked>,
    /// The same parts, as far as they may hold what others need.
    pub unrendered: Vec<UnrenderedPart>,
    /// What it is made from, unless it is plain manifests that nothing declares.
    pub uses: Vec<usage::Use>,
}

#[derive(Clone)]
pub struct RootFile {
    pub file: File,
    /// For objects that name none.
    pub namespace: String,
    /// Someone gave it as manifests. A file that was only found in a folder may be anything.
    pub is_meant: bool,
    /// Whoever deploys it creates that namespace first.
    pub creates_namespace: bool,
    /// The tool that keeps putting a workload's `replicas` back.
    pub reset_by: Option<&'static str>,
}

impl RootFile {
    /// A file that was only found in a folder.
    fn found(file: File, namespace: &str) -> Self {
        Self { file, namespace: namespace.to_owned(), is_meant: false, creates_namespace: false, reset_by: None }
    }

    fn failed(problem: Problem) -> Self {
        Self { is_meant: true, ..Self::found(Err(problem), "") }
    }
}

#[derive(Clone, Default)]
pub struct Deployed {
    pub roots: Vec<Root>,
    /// What belongs to no root.
    pub unchecked: Vec<Unchecked>,
}

/// Why something could not be rendered.
#[derive(Clone, Debug)]
struct RenderError {
    why: String,
    fix: String,
    /// The job could not be done, as opposed to one that was never ours to do.
    is_failure: bool,
    /// An application may say that its value files are optional.
    is_absent_file: bool,
}

impl RenderError {
    fn new(why: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { why: why.into(), fix: fix.into(), is_failure: false, is_absent_file: false }
    }

    fn failure(self) -> Self {
        Self { is_failure: true, ..self }
    }
}

impl From<std::io::Error> for RenderError {
    fn from(error: std::io::Error) -> Self {
        Self::new(format!("its files could not be copied for rendering: {error}"), "make them and TMPDIR accessible")
            .failure()
    }
}

type RenderResult<T> = Result<T, RenderError>;

impl Options<'_> {
    /// The first cluster that has one of the paths.
    fn cluster_of(&self, paths: &[PathBuf]) -> Option<usize> {
        self.clusters.iter().position(|own| paths.iter().any(|path| own.cover(self.checkout.relative(path))))
    }

    fn excludes(&self, path: &Path) -> bool {
        !self.excluded.is_empty()
            && (self.excluded.cover(self.checkout.relative(path)) || self.excluded.cover(&self.checkout.as_typed(path)))
    }
}

pub fn discover(paths: &[PathBuf], options: &Options) -> Deployed {
    plan::deployed(scan::scan(paths, options), options)
}

/// The files under a path that describes a cluster. Nothing that they declare is followed.
pub fn files_under(path: &Path, is_offline: bool, download: Download) -> Vec<File> {
    if !path.is_dir() && !kustomization::is_one(path) {
        return vec![crate::read_file(path)];
    }
    let options = Options {
        checkout: &Checkout::around(&[path.to_owned()]),
        namespace: "default",
        release: None,
        kubernetes_version: None,
        excluded: &Patterns::default(),
        is_offline,
        clusters: &[],
        downloads: &Downloads::new(download),
        drafts: None,
    };
    let Deployed { roots, unchecked } = plan::without_applications(scan::scan(&[path.to_owned()], &options), &options);
    let missed = roots.iter().flat_map(|root| &root.unchecked).chain(&unchecked);
    let missed: Vec<File> = missed.map(|each| Err(Problem::of(each.what.clone(), each.why.clone()))).collect();
    roots.into_iter().flat_map(|root| root.root_files).map(|root_file| root_file.file).chain(missed).collect()
}

/// A field's text, which is empty if it has none.
fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Merges maps as Helm does. A null stays, since it deletes a chart's default.
fn merge(base: &mut serde_json::Value, over: serde_json::Value) {
    match (base.as_object_mut(), over) {
        (Some(fields), serde_json::Value::Object(more)) => {
            for (key, value) in more {
                merge(fields.entry(key).or_insert(serde_json::Value::Null), value);
            }
        }
        (_, over) => *base = over,
    }
}
