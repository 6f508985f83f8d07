//! Finds what a repository deploys, and renders it with the real `kustomize` and `helm`.
//!
//! ```text
//!  scan ─> kustomizations, charts, helmfiles, loose files ─> plan ─> recipes ─> kustomize, helm ─> roots
//!                                                             ^── argo, flux <── what they declare ──┘
//! ```
//!
//! A repository is a stranger's text. `bounds` says what its files may name, `private_copy` is the folder on which the
//! programs run, and `limits` says what it may cost.

mod app_graph;
mod application_set;
mod argo;
mod argo_clusters;
mod argo_helm;
pub mod blanks;
mod bounds;
mod catalogue;
pub mod changes;
mod chart_cache;
mod chart_copy;
mod chart_schema;
pub mod checkout;
pub mod comparing;
mod complaint;
pub mod dormant;
mod environments;
mod error;
#[cfg(any(test, feature = "fuzzing"))]
pub mod exercise;
pub mod fault;
mod fixtures;
mod flux;
pub mod flux_clues;
mod flux_references;
mod flux_release;
mod following;
mod helm;
mod helmfile;
mod inputs;
pub(crate) mod kustomization;
mod kustomize;
mod kustomize_failure;
mod limits;
mod loose;
pub mod patterns;
mod plan;
mod private_copy;
mod program;
mod recipe;
mod remote_base;
mod rendering;
mod root;
mod sandbox;
pub mod scan;
pub mod scratch;
mod set_templates;
mod shared_values;
mod source;
mod source_ignore;
mod standalone;
mod substitution;
pub mod target;
mod terraform;
pub mod threads;
mod tracked;
pub mod usage;
pub mod users;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use foregate_model::values::chart_root::ChartRoot;

pub use self::argo_clusters::SECRET_TYPE;
use self::changes::Changes;
use self::chart_cache::ChartCache;
use self::checkout::Checkout;
pub use self::error::Certainty;
use self::error::{RenderError, RenderResult};
use self::patterns::Patterns;
use self::remote_base::RemoteBases;
pub use self::rendering::render_deferred;
pub use self::root::{Root, RootFile};
pub use self::standalone::CONFIGURATION_FILE;
use self::target::Target;
use crate::{File, Problem, Unchecked};

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub checkout: &'a Checkout,
    /// For objects that name none, and that no application places.
    pub namespace: &'a str,
    /// The release name of a chart that no application names.
    pub release: Option<&'a str>,
    pub roots: &'a [ChartRoot],
    pub excluded: &'a Patterns,
    pub is_offline: bool,
    /// The paths of each cluster that has its own.
    pub clusters: &'a [Patterns],
    /// What charts are told of the cluster at a position in `clusters`. It is first asked on the caller's thread.
    pub target_of: &'a (dyn Fn(Option<usize>) -> Target + Sync),
    pub downloads: &'a Downloads,
    pub drafts: Option<&'a Drafts>,
    /// Set if a branch is compared with its base.
    pub changes: Option<&'a Changes>,
    /// What declares no application is left to `render_deferred`.
    pub defers: bool,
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

#[derive(Clone, Default)]
pub struct Deployed {
    pub roots: Vec<Root>,
    /// What belongs to no root.
    pub unchecked: Vec<Unchecked>,
    /// The folders of tests and scaffolding.
    pub passed_over: Vec<PathBuf>,
}

impl Options<'_> {
    /// The first cluster that has one of the paths.
    fn cluster_of(&self, paths: &[PathBuf]) -> Option<usize> {
        self.clusters.iter().position(|own| paths.iter().any(|path| own.cover(self.checkout.relative(path))))
    }

    fn target_for(&self, paths: &[PathBuf]) -> Target {
        (self.target_of)(self.cluster_of(paths))
    }

    fn excludes(&self, path: &Path) -> bool {
        !self.excluded.is_empty()
            && (self.excluded.cover(self.checkout.relative(path)) || self.excluded.cover(&self.checkout.as_typed(path)))
    }
}

pub fn discover(paths: &[PathBuf], options: &Options) -> Deployed {
    plan::deployed(paths, options)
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
        roots: &[],
        excluded: &Patterns::default(),
        is_offline,
        clusters: &[],
        downloads: &Downloads::new(download),
        target_of: &|_| Target::default(),
        drafts: None,
        changes: None,
        defers: false,
    };
    let Deployed { roots, unchecked, .. } = plan::without_applications(&[path.to_owned()], &options);
    let unchecked = roots.iter().flat_map(|root| &root.unchecked).chain(&unchecked).map(|it| (&it.what, &it.why));
    let faults = roots.iter().flat_map(|root| &root.faults).filter(|each| each.certainty == Certainty::Certain);
    let missed = unchecked.chain(faults.map(|each| (&each.fault.line.file, &each.fault.cause)));
    let missed: Vec<File> = missed.map(|(what, why)| Err(Problem::of(what.clone(), why.clone()))).collect();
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
