//! Where a command gets its picture of the cluster.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Args;

use super::Global;
use crate::cluster::Cluster;
use crate::model::Kind;
use crate::model::aws::TargetGroup;
use crate::model::kind::Origin;
use crate::sources::aws::Account;
use crate::sources::live::{self, Api, SharedCluster};
use crate::sources::{files, gitops};

#[derive(Args, Clone)]
pub struct SourceArgs {
    /// Take the cluster from files: `kubectl get -o yaml` output, a snapshot or an eksctl file
    #[arg(long, value_name = "FILE")]
    pub cluster: Vec<PathBuf>,
    /// Read the cluster that this kubeconfig names
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Set by the commands that have `--offline`.
    #[arg(skip)]
    pub is_offline: bool,
}

#[derive(Args, Clone, Default)]
pub struct EksArgs {
    /// Take Fargate profiles and node groups from an eksctl file
    #[arg(long, global = true, value_name = "FILE")]
    eksctl: Option<PathBuf>,
    /// Read this EKS cluster's Fargate profiles, node groups and VPC from AWS
    #[arg(long, global = true, value_name = "NAME")]
    eks_cluster: Option<String>,
}

impl SourceArgs {
    /// For commands that always have a cluster: whether it is a live one.
    pub fn is_live(&self) -> bool {
        self.kubeconfig.is_some() || self.cluster.is_empty()
    }

    pub async fn connect(&self, global: &Global) -> Result<Api> {
        self.connect_telling(global, super::output::warn).await
    }

    pub async fn connect_telling(&self, global: &Global, tell: fn(&str)) -> Result<Api> {
        Api::connect(self.kubeconfig.as_deref(), global.context.as_deref(), tell).await
    }

    /// What is known from outside the API server.
    pub async fn read_outside(&self, global: &Global, is_live: bool) -> Result<Cluster> {
        let mut cluster = self.read_files(global, is_live)?;
        if let Some(name) = &global.eks.eks_cluster {
            Account::connect(name).await?.load(&mut cluster).await?.iter().for_each(|why| super::output::warn(why));
        }
        Ok(cluster)
    }

    /// Of a live cluster, files give only what its API server cannot.
    fn read_files(&self, global: &Global, is_live: bool) -> Result<Cluster> {
        let mut cluster = if self.cluster.is_empty() { Cluster::default() } else { Cluster::described_in_full() };
        cluster.as_of = jiff::Timestamp::now();
        files::load(self.cluster.iter().flat_map(|path| gitops::files_under(path, self.is_offline)), &mut cluster)?;
        if is_live {
            let described = std::mem::take(&mut cluster);
            cluster.as_of = jiff::Timestamp::now();
            described
                .objects("")
                .filter(|object| object.kind().origin() == Origin::Outside)
                .for_each(|object| cluster.add(object));
        }
        if let Some(path) = &global.eks.eksctl {
            files::load(gitops::files_under(path, self.is_offline), &mut cluster)?;
            ensure!(cluster.knowledge.knows(Kind::ClusterConfig), "{} holds no eksctl ClusterConfig", path.display());
        }
        Ok(cluster)
    }

    /// Reads the whole cluster once.
    pub fn load(&self, global: &Global, is_live: bool) -> Result<Cluster> {
        live::block_on(async {
            let mut cluster = self.read_outside(global, is_live).await?;
            if is_live {
                live::load(&self.connect(global).await?, &mut cluster).await?;
            }
            Ok(cluster)
        })
    }

    pub fn load_within(&self, global: &Global, namespaces: &[String], cluster: &mut Cluster) -> Result<()> {
        if Kind::served().all(|kind| !kind.is_namespaced() || cluster.knowledge.knows(kind)) {
            return Ok(());
        }
        live::block_on(async {
            live::load_within(&self.connect(global).await?, namespaces, cluster).await;
            Ok(())
        })
    }

    /// The namespace of the kubeconfig's context.
    pub fn namespace(&self, global: &Global) -> Result<String> {
        live::block_on(async { Ok(self.connect(global).await?.client.default_namespace().to_owned()) })
    }

    /// A cluster for the webhook, in which what comes from outside the API server is kept current.
    pub async fn follow_outside(&self, global: &Global) -> Result<Arc<SharedCluster>> {
        let mut cluster = self.read_files(global, self.is_live())?;
        // A tag may have moved since a snapshot was taken.
        if self.is_live() {
            cluster.ids(Kind::Image).iter().for_each(|id| cluster.remove(id));
        }
        // Reads of them are then recorded, which tells a review what to look up.
        if global.images {
            cluster.knowledge.mark_known(Kind::Image);
        }
        let cluster = Arc::new(SharedCluster::new(cluster));
        if let Some(name) = &global.eks.eks_cluster {
            Account::connect(name).await?.follow(cluster.clone()).await;
        }
        Ok(cluster)
    }
}

/// Adds the health of some target groups to what `--eks-cluster` has read. It takes a call for each.
pub async fn read_target_health(
    global: &Global,
    cluster: &mut Cluster,
    is_wanted: impl Fn(&TargetGroup) -> bool,
) -> Result<()> {
    if let Some(name) = &global.eks.eks_cluster {
        Account::connect(name).await?.load_target_health(cluster, is_wanted).await;
    }
    Ok(())
}
