//! The flags that several commands share.

use std::path::PathBuf;

use clap::Args;
use foregate_commands::why::Extras;
use foregate_commands::{ClusterSource, Feedback, GlobalOptions, InputOptions};
use foregate_model::values::version::{self, NEWEST_KNOWN};

use super::{output, progress};

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalArgs {
    /// Configuration file: actions, exemptions and patches
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The kubeconfig context to use; `audit` takes several
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Vec<String>,
    /// Take Fargate profiles and node groups from an eksctl file
    #[arg(long, global = true, value_name = "FILE")]
    eksctl: Option<PathBuf>,
    /// Read this EKS cluster's Fargate profiles, node groups and VPC from AWS
    #[arg(long, global = true, value_name = "NAME")]
    eks_cluster: Option<String>,
    /// Ask registries about the containers' images; without this, none is contacted
    #[arg(long, global = true)]
    images: bool,
}

impl From<GlobalArgs> for GlobalOptions {
    fn from(GlobalArgs { config, context, eksctl, eks_cluster, images }: GlobalArgs) -> Self {
        let feedback = Feedback { warn: output::warn, show_progress: progress::show };
        Self { config, context: context.into_iter().next(), eksctl, eks_cluster, images, feedback }
    }
}

#[derive(Args)]
pub struct SourceArgs {
    /// Take the cluster from files: `kubectl get -o yaml` output, a snapshot or an eksctl file
    #[arg(long, value_name = "FILE")]
    cluster: Vec<PathBuf>,
    /// Read the cluster that this kubeconfig names
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl From<SourceArgs> for ClusterSource {
    fn from(SourceArgs { cluster, kubeconfig }: SourceArgs) -> Self {
        Self { cluster, kubeconfig, is_offline: false }
    }
}

#[derive(Args)]
pub struct ExtraArgs {
    /// Show the last lines of each container that has crashed; they may hold secrets
    #[arg(long)]
    logs: bool,
    /// Send a GET to each Service and to one of its pods, through the API server's proxy
    #[arg(long)]
    probe: bool,
}

impl From<ExtraArgs> for Extras {
    fn from(ExtraArgs { logs, probe }: ExtraArgs) -> Self {
        Self { logs, probe }
    }
}

#[derive(Args)]
pub struct InputArgs {
    /// Manifests, kustomizations, charts or a whole repository; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
    /// Read the cluster of the current kubeconfig context
    #[arg(long)]
    live: bool,
    /// The namespace of objects that name none [default: with --live the context's, else default]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The Helm release that the manifests replace
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
    /// Leave out paths that match, as in .gitignore
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// CRDs or JSON schemas for the custom resources, as a file or a folder
    #[arg(long, value_name = "PATH")]
    schemas: Vec<PathBuf>,
    /// Judge for this version of Kubernetes [default: the cluster's]
    #[arg(long, value_name = "X.Y", value_parser = kubernetes_version)]
    kubernetes_version: Option<String>,
    /// Fetch no chart and no remote base
    #[arg(long)]
    offline: bool,
}

fn kubernetes_version(written: &str) -> Result<String, String> {
    Ok(format!("v1.{}.0", known_minor(written)?))
}

/// What a newer version takes away is not known, so a clean report for it would mean nothing.
pub fn known_minor(written: &str) -> Result<u32, String> {
    let minor = version::minor(written).ok_or("write it like 1.34")?;
    if minor > NEWEST_KNOWN {
        return Err(format!(
            "this Foregate knows Kubernetes up to 1.{NEWEST_KNOWN}, and not 1.{minor}; use a newer one"
        ));
    }
    Ok(minor)
}

impl From<InputArgs> for InputOptions {
    fn from(args: InputArgs) -> Self {
        let InputArgs { paths, source, live, namespace, release, exclude, schemas, kubernetes_version, offline } = args;
        let source = ClusterSource { is_offline: offline, ..source.into() };
        Self { paths, source, live, namespace, release, exclude, schemas, kubernetes_version }
    }
}
