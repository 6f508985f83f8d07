//! Where a command gets its picture of the cluster.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::Global;
use crate::cluster::Cluster;
use crate::model::Kind;
use crate::sources::files;
use crate::sources::live::{self, Api};

#[derive(Args)]
pub struct SourceArgs {
    /// Take the cluster from files: `kubectl get -o yaml` output, a snapshot or an eksctl file
    #[arg(long, value_name = "FILE")]
    pub cluster: Vec<PathBuf>,
    /// Read the cluster that this kubeconfig names
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

#[derive(Args)]
pub struct EksArgs {
    /// Take Fargate profiles and node groups from an eksctl file
    #[arg(long, global = true, value_name = "FILE")]
    eksctl: Option<PathBuf>,
}

impl SourceArgs {
    /// For commands that always have a cluster: whether it is a live one.
    pub fn is_live(&self) -> bool {
        self.kubeconfig.is_some() || self.cluster.is_empty()
    }

    pub async fn connect(&self, global: &Global) -> Result<Api> {
        Api::connect(self.kubeconfig.as_deref(), global.context.as_deref()).await
    }

    /// What files say of the cluster. Of a live cluster they give only what its API server cannot.
    pub fn read_files(&self, global: &Global, is_live: bool) -> Result<Cluster> {
        let mut cluster = if self.cluster.is_empty() { Cluster::default() } else { Cluster::described_in_full() };
        cluster.as_of = jiff::Timestamp::now();
        files::load(&self.cluster, &mut cluster)?;
        if is_live {
            let described = std::mem::take(&mut cluster);
            cluster.as_of = jiff::Timestamp::now();
            files::add(
                &mut cluster,
                described.objects("").filter(|object| object.kind().origin() == crate::model::kind::Origin::Outside),
            );
        }
        if let Some(path) = &global.eks.eksctl {
            files::load(std::slice::from_ref(path), &mut cluster)?;
            ensure!(cluster.knows(Kind::ClusterConfig), "{} holds no eksctl ClusterConfig", path.display());
        }
        Ok(cluster)
    }

    /// Reads the whole cluster once.
    pub fn load(&self, global: &Global, is_live: bool) -> Result<Cluster> {
        let mut cluster = self.read_files(global, is_live)?;
        if is_live {
            live::block_on(async { live::load(&self.connect(global).await?, &mut cluster).await })?;
        }
        Ok(cluster)
    }
}
