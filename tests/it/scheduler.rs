//! Foregate's verdicts against those of the real scheduler and API server, on seeded random clusters.
//!
//! `FOREGATE_PODS` sets how many pods each comparison tries, and `FOREGATE_SEED` the seed.

pub mod generate;
mod placement;
mod refusal;

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, eventually, foregate};

/// Writes what the API server holds under some collections to a cluster file.
fn dump(plane: &ControlPlane, collections: &[String]) -> String {
    plane.file("cluster.json", &collections.iter().map(|path| plane.get(path).to_string()).collect::<String>())
}

/// Foregate's findings about one pod.
fn findings(pod: &Value, cluster: &str) -> Vec<Value> {
    let report = foregate(&["check", "-", "--cluster", cluster, "--format", "json"], &pod.to_string()).json();
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["object"]["name"] == pod["metadata"]["name"])
        .cloned()
        .collect()
}

#[test]
fn a_node_pool_crd_that_is_installed_later_is_picked_up() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&two_pools()).ok();
    let _webhook = Webhook::install(&plane, "", &[]);
    let large = |name, cores| deployment(name, cpu(cores), json!({})).to_string();
    plane.apply(&large("api", "30")).rejected(&["[schedule/too-large]"]);

    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}});
    let spec = json!({"group": "karpenter.sh", "scope": "Cluster", "names": {"kind": "NodePool", "plural": "nodepools"}, "versions": [version]});
    plane.create(&json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "nodepools.karpenter.sh"}, "spec": spec})).ok();
    let pool = json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "general"}, "spec": {"template": {"spec": {"requirements": []}}}});
    eventually("the CRD is served", || (plane.apply(&pool.to_string()).code == 0).then_some(()));
    plane.apply(&large("api", "30")).accepted();
    plane.apply(&large("slip", "5000")).rejected(&["NodePool general", "write 5000m"]);
}
