//! The systems and architectures that a pod may be run on.

use std::collections::BTreeMap;

use foregate_cluster::View;
use foregate_cluster::scheduler::rejection::{NodeRejection, Source};
use foregate_model::kinds::image::facts::Platform;
use foregate_model::kinds::node::{ARCH, Node, OS};

use super::foreign::are_for_windows;
use super::placement::describe;
use super::placement::scheduling::new_nodes_of;
use super::pods::Pods;

/// Those of the machines that pools and groups launch.
const ARCHITECTURES: [&str; 2] = ["amd64", "arm64"];

/// Some nodes of one platform, present or to come.
pub struct Place {
    pub name: String,
    pub(crate) platform: Platform,
    /// Not so for a pool that only fails to rule the architecture out.
    pub is_sure: bool,
}

/// Where the pod may land; or nothing, if no place could be of a platform that does not suit it.
pub(crate) fn unless_all_suit(pods: &Pods, suits: impl Fn(&Platform) -> bool, view: View) -> Vec<Place> {
    let pod = pods.pending_pod();
    if pod.is_on_fargate() {
        return vec![Place { name: "Fargate".to_owned(), platform: Platform::new("linux", "amd64"), is_sure: true }];
    }
    let mut present: Vec<(&str, &str)> = Vec::new();
    for labels in view.nodes().map(labels_of) {
        if !present.contains(&labels) {
            present.push(labels);
        }
    }
    let os = if are_for_windows(pods, view) { "windows" } else { "linux" };
    let may_grow = !view.node_pools().is_empty() || !view.eks_configs().is_empty();
    let new = ARCHITECTURES.into_iter().filter(|_| may_grow).map(|architecture| (os, architecture));
    if present.into_iter().chain(new).all(|(os, architecture)| suits(&Platform::new(os, architecture))) {
        return Vec::new();
    }
    let mut alike: BTreeMap<(&str, &str), Vec<&Node>> = BTreeMap::new();
    for node in pods.eligible_nodes().nodes.iter() {
        alike.entry(labels_of(node)).or_default().push(node);
    }
    let place = |((os, architecture), nodes): ((&str, &str), Vec<&Node>)| Place {
        name: describe::some_nodes(&nodes),
        platform: Platform::new(os, architecture),
        is_sure: true,
    };
    alike.into_iter().map(place).chain(to_come(pods, view)).collect()
}

fn labels_of(node: &Node) -> (&str, &str) {
    (node.labels().value(OS).unwrap_or_default(), node.labels().value(ARCH).unwrap_or_default())
}

fn to_come(pods: &Pods, view: View) -> Vec<Place> {
    let offers = ARCHITECTURES.map(|architecture| (architecture, new_nodes_of(architecture, pods.pending_pod(), view)));
    let all = || {
        offers
            .iter()
            .flat_map(|(architecture, rejections)| rejections.iter().map(move |rejection| (*architecture, rejection)))
    };
    let place = |(architecture, rejection): (&str, &NodeRejection)| {
        let is_named = || {
            let Source::Pool(id) = &rejection.source else { return false };
            let pool = view.node_pools().named(&id.name).found();
            pool.is_some_and(|pool| pool.spec.template.spec.requirements.iter().any(|each| each.key == ARCH))
        };
        let has_no_other = all().filter(|(_, other)| other.source == rejection.source).count() == 1;
        let name = match &rejection.source {
            Source::Pool(pool) => format!("new nodes of {pool}"),
            _ => describe::nodes(rejection),
        };
        Place {
            name,
            platform: Platform::new(labels_of(&rejection.node).0, architecture),
            is_sure: has_no_other || is_named(),
        }
    };
    all().map(place).collect()
}
