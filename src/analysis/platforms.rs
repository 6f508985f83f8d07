//! The systems and architectures that a pod may be run on.

use std::collections::BTreeMap;

use super::foreign::are_for_windows;
use super::placement::describe;
use super::placement::scheduling::new_nodes_of;
use super::pods::Pods;
use crate::cluster::View;
use crate::model::image::facts::Platform;
use crate::model::node::{ARCH, Node, OS};
use crate::scheduler::miss::{Miss, Source};

/// Those of the machines that pools and groups launch.
const ARCHITECTURES: [&str; 2] = ["amd64", "arm64"];

/// Some nodes of one platform, present or to come.
pub struct Place {
    pub name: String,
    pub platform: Platform,
    /// Not so for a pool that only fails to rule the architecture out.
    pub is_sure: bool,
}

/// Where the pod may land; or nothing, if no place could be of a platform that does not suit it.
pub fn unless_all_suit(pods: &Pods, suits: impl Fn(&Platform) -> bool, view: View) -> Vec<Place> {
    let pod = pods.candidate();
    if pod.is_on_fargate() {
        return vec![Place { name: "Fargate".to_owned(), platform: Platform::new("linux", "amd64"), is_sure: true }];
    }
    let mut present: Vec<(&str, &str)> = Vec::new();
    for labels in view.nodes().map(labels_of) {
        present.extend((!present.contains(&labels)).then_some(labels));
    }
    let os = if are_for_windows(pods, view) { "windows" } else { "linux" };
    let may_grow = !view.node_pools().is_empty() || !view.eks_configs().is_empty();
    let new = ARCHITECTURES.into_iter().filter(|_| may_grow).map(|architecture| (os, architecture));
    if present.into_iter().chain(new).all(|(os, architecture)| suits(&Platform::new(os, architecture))) {
        return Vec::new();
    }
    let mut alike: BTreeMap<(&str, &str), Vec<&Node>> = BTreeMap::new();
    pods.landing().nodes.iter().for_each(|node| alike.entry(labels_of(node)).or_default().push(node));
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
    let offers = ARCHITECTURES.map(|architecture| (architecture, new_nodes_of(architecture, pods.candidate(), view)));
    let all = || offers.iter().flat_map(|(architecture, misses)| misses.iter().map(move |miss| (*architecture, miss)));
    let place = |(architecture, miss): (&str, &Miss)| {
        let is_named = || {
            let Source::Pool(id) = &miss.source else { return false };
            let pool = view.node_pools().named(&id.name).found();
            pool.is_some_and(|pool| pool.spec.template.spec.requirements.iter().any(|each| each.key == ARCH))
        };
        let has_no_other = all().filter(|(_, other)| other.source == miss.source).count() == 1;
        let name = match &miss.source {
            Source::Pool(pool) => format!("new nodes of {pool}"),
            _ => describe::nodes(miss),
        };
        Place {
            name,
            platform: Platform::new(labels_of(&miss.node).0, architecture),
            is_sure: has_no_other || is_named(),
        }
    };
    all().map(place).collect()
}
