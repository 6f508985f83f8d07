//! What `check` and `fix` are given: the paths, and how to read them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::source::SourceArgs;
use super::{Global, progress};
use crate::engine::config::Config;
use crate::sources::gitops::checkout::Checkout;
use crate::sources::gitops::patterns::Patterns;
use crate::sources::gitops::{self, Deployed, Downloads, Options, Root};

#[derive(Args)]
pub struct InputArgs {
    /// Manifests, kustomizations, charts or a whole repository; - is standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub source: SourceArgs,
    /// Read the cluster of the current kubeconfig context
    #[arg(long)]
    live: bool,
    /// The namespace of objects that name none [default: with --live the context's, else default]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The Helm release that the manifests replace
    #[arg(long, value_name = "NAME")]
    pub release: Option<String>,
    /// Leave out paths that match, as in .gitignore
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Fetch no chart and no remote base
    #[arg(long)]
    pub offline: bool,
}

impl InputArgs {
    pub fn is_live(&self) -> bool {
        self.live || self.source.kubeconfig.is_some()
    }
}

pub struct Survey<'a> {
    pub args: &'a InputArgs,
    pub namespace: String,
    pub checkout: Checkout,
    pub is_dry_run: bool,
    excluded: Patterns,
    clusters: Vec<Patterns>,
    downloads: Downloads,
}

impl<'a> Survey<'a> {
    pub fn new(args: &'a InputArgs, global: &Global, config: &Config) -> Result<Self> {
        let namespace = match args.namespace.clone() {
            Some(given) => given,
            // Where paths have their own contexts, there need be no current one.
            None if args.is_live() && config.clusters.is_empty() => args.source.namespace(global)?,
            None => args
                .is_live()
                .then(|| args.source.namespace(global).ok())
                .flatten()
                .unwrap_or_else(|| "default".to_owned()),
        };
        let clusters = config.clusters.iter().map(|each| Patterns::new(&each.paths));
        Ok(Self {
            args,
            namespace,
            checkout: Checkout::around(&args.paths),
            is_dry_run: false,
            excluded: Patterns::new(&args.exclude).context("--exclude")?,
            clusters: clusters.collect::<Result<_>>().context("the configuration's clusters")?,
            downloads: Downloads::default(),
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
            excluded: &self.excluded,
            is_offline: self.args.offline,
            clusters: &self.clusters,
            downloads: &self.downloads,
            drafts: None,
        }
    }

    pub fn discover_in(&self, checkout: &Checkout, paths: &[PathBuf]) -> Deployed {
        let _rendering = progress::spinner("Rendering");
        let mut deployed = gitops::discover(paths, &Options { checkout, ..self.options() });
        // A release is one set, whatever it is made of.
        if self.args.release.is_some() {
            let join = |mut all: Root, more: Root| {
                all.pieces.extend(more.pieces);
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
