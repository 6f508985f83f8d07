//! What `check` and `fix` are given: the paths, and how to read them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use foregate_clients::download;
use foregate_engine::config::Config;
use foregate_manifests::gitops;
use foregate_manifests::gitops::checkout::Checkout;
use foregate_manifests::gitops::patterns::Patterns;
use foregate_manifests::gitops::{Deployed, Downloads, Options, Root};

use crate::source::ClusterSource;
use crate::{Feedback, GlobalOptions};

pub struct InputOptions {
    pub paths: Vec<PathBuf>,
    pub source: ClusterSource,
    /// Read the cluster of the kubeconfig.
    pub live: bool,
    /// For objects that name none.
    pub namespace: Option<String>,
    /// The Helm release that the manifests replace.
    pub release: Option<String>,
    pub exclude: Vec<String>,
    /// Files and folders with CRDs or JSON schemas.
    pub schemas: Vec<PathBuf>,
    /// Such as `1.34`. It replaces the cluster's own.
    pub kubernetes_version: Option<String>,
}

impl InputOptions {
    pub fn is_live(&self) -> bool {
        self.live || self.source.kubeconfig.is_some()
    }
}

pub struct RootFinder<'a> {
    pub args: &'a InputOptions,
    pub namespace: String,
    pub checkout: Checkout,
    pub is_dry_run: bool,
    excluded: Patterns,
    clusters: Vec<Patterns>,
    downloads: Downloads,
    feedback: Feedback,
}

impl<'a> RootFinder<'a> {
    pub fn new(args: &'a InputOptions, global: &GlobalOptions, config: &Config) -> Result<Self> {
        let namespace = match args.namespace.clone() {
            Some(given) => given,
            // Where paths have their own contexts, there need be no current one.
            None if args.is_live() && config.clusters.is_empty() => args.source.namespace(global)?,
            None if args.is_live() => args.source.namespace(global).unwrap_or_else(|_| "default".to_owned()),
            None => "default".to_owned(),
        };
        let clusters = config.clusters.iter().map(|each| Patterns::new(&each.paths));
        Ok(Self {
            args,
            namespace,
            checkout: Checkout::around(&args.paths),
            is_dry_run: false,
            excluded: Patterns::new(&args.exclude).context("--exclude")?,
            clusters: clusters.collect::<Result<_>>().context("the configuration's clusters")?,
            downloads: Downloads::new(download::get),
            feedback: global.feedback,
        })
    }

    pub fn discover(&self) -> Deployed {
        self.discover_in(&self.checkout, &self.args.paths)
    }

    pub fn options(&self) -> Options<'_> {
        Options {
            checkout: &self.checkout,
            namespace: &self.namespace,
            release: self.args.release.as_deref(),
            kubernetes_version: self.args.kubernetes_version.as_deref(),
            excluded: &self.excluded,
            is_offline: self.args.source.is_offline,
            clusters: &self.clusters,
            downloads: &self.downloads,
            drafts: None,
        }
    }

    pub fn discover_in(&self, checkout: &Checkout, paths: &[PathBuf]) -> Deployed {
        let _rendering = self.feedback.begin("Rendering");
        let mut deployed = gitops::discover(paths, &Options { checkout, ..self.options() });
        // A release is one set, whatever it is made of.
        if self.args.release.is_some() {
            let join = |mut all: Root, more: Root| {
                all.root_files.extend(more.root_files);
                all.unchecked.extend(more.unchecked);
                all.unrendered.extend(more.unrendered);
                all.uses.extend(more.uses);
                all
            };
            deployed.roots = Vec::from_iter(deployed.roots.into_iter().reduce(join));
        }
        deployed
    }
}
