//! Reads what `whatif --upgrade` needs besides the cluster's picture, with the user's own rights.

mod releases;
mod writers;

use anyhow::{Context, Result, bail, ensure};
use foregate_clients::aws::Account;
use foregate_clients::live::{self, Api, deprecated, pages};
use foregate_cluster::Cluster;
use foregate_model::kinds::manifest::Removal;
use foregate_model::kinds::upgrade::Upgrade;
use foregate_model::{Kind, ObjectRef};
use foregate_validation::built_in::end_of;
use kube::api::ListParams;
use serde_json::Value;

use crate::GlobalOptions;
use crate::source::ClusterSource;

const PAGE_SIZE: u32 = 250;

/// `namespace` is the only one to read in, unless it is empty.
pub fn read(
    to: u32,
    namespace: &str,
    cluster: &Cluster,
    source: &ClusterSource,
    global: &GlobalOptions,
) -> Result<Upgrade> {
    let from = present_minor(cluster)?;
    let mut upgrade = Upgrade { from, to, ..Upgrade::default() };
    ensure!(
        from < to,
        "the cluster already runs Kubernetes 1.{from}, so 1.{to} is no upgrade; to replace its nodes, use --roll"
    );
    if let Some(kind) = [Kind::Node, Kind::Pod].into_iter().find(|kind| !cluster.knowledge.knows_in(*kind, "")) {
        upgrade.unread.push(format!("the roll of the nodes was not foreseen: {}", cluster.knowledge.why_unsure(kind)));
    }
    live::block_on(async {
        if source.is_live() {
            read_live(&source.connect(global).await?, namespace, &mut upgrade).await;
        } else {
            let unseen = "who writes or requests removed APIs, Helm's releases and the nodes' operating systems";
            upgrade.unread.push(format!("only a live cluster shows {unseen}"));
        }
        if let Some(name) = &global.eks_cluster {
            let unread = Account::connect(name).await?.load_upgrade(&mut upgrade).await;
            upgrade.unread.extend(unread);
        } else if cluster.is_eks() {
            let unseen = "EKS's add-ons, insights and free addresses";
            upgrade.unread.push(format!("only --eks-cluster shows {unseen}"));
        }
        Ok(upgrade)
    })
}

fn present_minor(cluster: &Cluster) -> Result<u32> {
    if let Some(minor) = cluster.minor_version() {
        return Ok(minor);
    }
    if !cluster.knowledge.knows(Kind::Node) {
        bail!("the cluster's version is unknown: {}", cluster.knowledge.why_unsure(Kind::Node));
    }
    let newest = cluster.pods.nodes().filter_map(|node| node.kubelet_minor()).max();
    newest.context("the cluster's version is unknown; give a snapshot, a kubeconfig or --eksctl")
}

async fn read_live(api: &Api, namespace: &str, upgrade: &mut Upgrade) {
    // The count comes first, so that it holds none of the requests below.
    let requests = read_requests(api, upgrade).await;
    let systems = read_systems(api, upgrade).await;
    for (what, read) in [("the API server's count of requests", requests), ("the nodes' operating systems", systems)] {
        if let Err(why) = read {
            upgrade.unread.push(format!("{what} could not be read: {why}"));
        }
    }
    let knows_releases = releases::read(api, namespace, upgrade).await;
    writers::read(api, namespace, knows_releases, upgrade).await;
}

async fn read_requests(api: &Api, upgrade: &mut Upgrade) -> Result<(), String> {
    for requested in deprecated::requested(api).await? {
        if upgrade.reaches(requested.removed_in) {
            let id = ObjectRef::outside("API", &format!("{}/{}", requested.api_version, requested.resource));
            upgrade.requested.insert(id, requested);
        }
    }
    Ok(())
}

/// A Node's projection leaves this out, since the webhook has no use for it.
async fn read_systems(api: &Api, upgrade: &mut Upgrade) -> Result<(), String> {
    let mut keep = |node: Value| {
        let system = text(&node["status"]["nodeInfo"]["osImage"]);
        upgrade.systems.insert(text(&node["metadata"]["name"]).to_owned(), system.to_owned());
    };
    pages::list(api, "/api/v1/nodes", ListParams::default().limit(PAGE_SIZE), &mut keep).await
}

/// The end of an API, if this upgrade brings it.
fn ends_in(upgrade: &Upgrade, api_version: &str, kind: &str) -> Option<Removal> {
    end_of(api_version, kind).filter(|end| upgrade.reaches(end.minor))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
