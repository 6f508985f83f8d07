//! Each command as a function: its inputs go in, and a report comes out. Nothing here reads a flag or prints.

pub mod audit;
mod base;
pub mod check;
mod cluster_cache;
mod clusters;
mod dry_run;
mod feedback;
mod finder;
pub mod fix;
pub mod fleet;
mod images;
mod input;
mod installed;
mod judging;
mod names;
mod node_names;
mod pod_dry_runs;
mod proof;
pub mod render;
mod rendered;
mod repairs;
mod repository_config;
mod schemas;
pub mod snapshot;
mod source;
mod source_faults;
mod upgrade;
pub mod wait;
pub mod whatif;
pub mod why;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foregate_engine::Engine;
use foregate_engine::config::Config;
use foregate_manifests::{single_value, text};

pub use self::feedback::{Feedback, Progress, Task};
pub use self::finder::InputOptions;
pub use self::source::ClusterSource;

/// What every command takes.
#[derive(Clone)]
pub struct GlobalOptions {
    pub config: Option<PathBuf>,
    /// The kubeconfig's context.
    pub context: Option<String>,
    pub eksctl: Option<PathBuf>,
    pub eks_cluster: Option<String>,
    /// Whether registries are asked.
    pub images: bool,
    pub feedback: Feedback,
}

impl GlobalOptions {
    pub fn engine(&self) -> Result<Engine> {
        match &self.config {
            Some(path) => Ok(Engine::new(read_config(path)?)),
            None => Ok(Engine::new(Config::default())),
        }
    }
}

pub fn read_config(path: &Path) -> Result<Config> {
    let written = text::read(path).and_then(|yaml| single_value(&yaml));
    written.and_then(Config::from_value).with_context(|| format!("configuration {}", path.display()))
}
