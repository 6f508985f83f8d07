//! Where a command gets its picture of the cluster.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use foregate_clients::aws::Account;
use foregate_clients::live::{Api, SharedCluster};
use foregate_clients::{download, live};
use foregate_cluster::Cluster;
use foregate_cluster::knowledge::Snapshot;
use foregate_manifests::custom::Documents;
use foregate_manifests::{files, gitops};
use foregate_model::kinds::aws::TargetGroup;
use foregate_model::kinds::kind::KindSource;
use foregate_model::values::text::list;
use foregate_model::{Kind, KindTable};

use crate::GlobalOptions;

#[derive(Clone)]
pub struct ClusterSource {
    /// Files that describe it. Beside a kubeconfig, they give only what an API server cannot.
    pub cluster: Vec<PathBuf>,
    pub kubeconfig: Option<PathBuf>,
    /// Nothing that the files name is fetched.
    pub is_offline: bool,
}

impl ClusterSource {
    /// For commands that always have a cluster: whether it is a live one.
    pub fn is_live(&self) -> bool {
        self.kubeconfig.is_some() || self.cluster.is_empty()
    }

    pub async fn connect(&self, global: &GlobalOptions) -> Result<Api> {
        Api::connect(self.kubeconfig.as_deref(), global.context.as_deref(), global.feedback.warn).await
    }

    /// What is known from outside the API server.
    pub(crate) async fn read_outside(
        &self,
        global: &GlobalOptions,
        kinds: &KindTable,
        is_live: bool,
    ) -> Result<(Cluster, Documents)> {
        let (mut cluster, documents) = self.read_files(global, kinds, is_live)?;
        if let Some(name) = &global.eks_cluster {
            for why in Account::connect(name).await?.load(&mut cluster).await? {
                global.feedback.warn(&why);
            }
        }
        Ok((cluster, documents))
    }

    /// Of a live cluster, files give only what its API server cannot.
    fn read_files(&self, global: &GlobalOptions, kinds: &KindTable, is_live: bool) -> Result<(Cluster, Documents)> {
        let mut cluster =
            if self.cluster.is_empty() { Cluster::of_kinds(kinds) } else { Cluster::described_in_full(kinds) };
        cluster.as_of = jiff::Timestamp::now();
        let documents = files::load(
            self.cluster.iter().flat_map(|path| gitops::files_under(path, self.is_offline, download::get)),
            &mut cluster,
        )?;
        if is_live {
            let described = std::mem::replace(&mut cluster, Cluster::of_kinds(kinds));
            cluster.as_of = jiff::Timestamp::now();
            for object in described.objects("").filter(|object| object.kind().origin() == KindSource::Outside) {
                cluster.add(object);
            }
        }
        if let Some(path) = &global.eksctl {
            files::load(gitops::files_under(path, self.is_offline, download::get), &mut cluster)?;
            ensure!(cluster.knowledge.knows(Kind::ClusterConfig), "{} holds no eksctl ClusterConfig", path.display());
        }
        Ok((cluster, documents))
    }

    /// Reads the whole cluster once.
    pub fn load(&self, global: &GlobalOptions, kinds: &KindTable, is_live: bool) -> Result<Cluster> {
        Ok(self.load_with_documents(global, kinds, is_live)?.0)
    }

    /// Also gives the CRDs and custom resources that its files hold.
    pub(crate) fn load_with_documents(
        &self,
        global: &GlobalOptions,
        kinds: &KindTable,
        is_live: bool,
    ) -> Result<(Cluster, Documents)> {
        live::block_on(async {
            let (mut cluster, documents) = self.read_outside(global, kinds, is_live).await?;
            if is_live {
                let api = self.connect(global).await?;
                live::load(&api, &mut cluster).await?;
                cluster.knowledge.live_name = Some(api.cluster_name);
            }
            Ok((cluster, documents))
        })
    }

    pub(crate) fn load_within(
        &self,
        global: &GlobalOptions,
        namespaces: &[String],
        cluster: &mut Cluster,
    ) -> Result<()> {
        if cluster.kinds.listed().all(|kind| !kind.is_namespaced() || cluster.knowledge.knows(kind)) {
            return Ok(());
        }
        live::block_on(async {
            live::load_within(&self.connect(global).await?, namespaces, cluster).await;
            Ok(())
        })
    }

    /// Names the cluster for a reader who has not seen the command.
    pub(crate) fn describe(&self, cluster: &Cluster) -> String {
        match (&cluster.knowledge.live_name, &cluster.knowledge.snapshot) {
            (Some(name), _) => format!("cluster {name}"),
            (None, Some(Snapshot { cluster: Some(name), taken: Some(taken), .. })) => {
                format!("snapshot of {name} from {}", taken.strftime("%F %H:%M UTC"))
            }
            _ => list(self.cluster.iter().map(|path| path.display())),
        }
    }

    /// The namespace of the kubeconfig's context.
    pub fn namespace(&self, global: &GlobalOptions) -> Result<String> {
        live::block_on(async { Ok(self.connect(global).await?.client.default_namespace().to_owned()) })
    }

    /// Gives the webhook's cluster what comes from outside the API server, and keeps that current.
    pub async fn follow_outside(&self, global: &GlobalOptions, shared: Arc<SharedCluster>) -> Result<()> {
        let (mut cluster, _) = self.read_files(global, &shared.current().kinds, self.is_live())?;
        // A tag may have moved since a snapshot was taken.
        if self.is_live() {
            for id in cluster.ids(Kind::Image).iter() {
                cluster.remove(id);
            }
        }
        // Reads of them are then recorded, which tells a review what to look up.
        if global.images {
            cluster.knowledge.mark_known(Kind::Image);
        }
        shared.update(|current| *current = cluster);
        if let Some(name) = &global.eks_cluster {
            Account::connect(name).await?.follow(shared).await;
        }
        Ok(())
    }
}

/// Adds the health of some target groups to what `--eks-cluster` has read. It takes a call for each.
pub async fn read_target_health(
    global: &GlobalOptions,
    cluster: &mut Cluster,
    is_wanted: impl Fn(&TargetGroup) -> bool,
) -> Result<()> {
    if let Some(name) = &global.eks_cluster {
        Account::connect(name).await?.load_target_health(cluster, is_wanted).await;
    }
    Ok(())
}
