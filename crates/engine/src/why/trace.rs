//! Walks a cluster, and notes the links that it passes and the parts of the cluster that it needs.

use std::collections::{BTreeSet, HashSet};

use foregate_cluster::{Cluster, View};
use foregate_model::kinds::service::Service;
use foregate_model::values::reply::ProxyRequest;
use foregate_model::{Kind, ObjectRef};

use super::link::Link;

/// How many of one sort of thing are shown under a link, and how many links in all.
pub(super) const SHOWN: usize = 3;
const LINKS: usize = 400;

pub(super) struct Trace<'a> {
    pub cluster: &'a Cluster,
    pub view: View<'a>,
    pub links: Vec<Link>,
    pub wanted: BTreeSet<(Kind, String)>,
    /// The requests that `--probe` has yet to send.
    pub unsent: BTreeSet<ProxyRequest>,
    /// The path of the URL that was asked about.
    pub url_path: Option<String>,
    /// For each proxy that was passed, the Services of type LoadBalancer in front of it.
    pub fronts: Vec<Vec<&'a Service>>,
    pub is_cut_short: bool,
    /// How many dependencies lie between the question and here.
    pub remove: usize,
    depth: usize,
    visited: HashSet<(ObjectRef, i32)>,
}

impl<'a> Trace<'a> {
    pub fn new(cluster: &'a Cluster, view: View<'a>) -> Self {
        let (links, wanted, unsent, fronts, visited) = Default::default();
        Self {
            cluster,
            view,
            links,
            wanted,
            unsent,
            url_path: None,
            fronts,
            is_cut_short: false,
            remove: 0,
            depth: 0,
            visited,
        }
    }

    /// Asks for kinds in a namespace, or (if empty) in all, and says whether they are known there.
    pub fn need(&mut self, kinds: &[Kind], namespace: &str) -> bool {
        let place = |kind: &Kind| if kind.is_namespaced() { namespace } else { "" };
        self.wanted.extend(kinds.iter().map(|kind| (*kind, place(kind).to_owned())));
        kinds.iter().all(|kind| self.cluster.knowledge.knows_in(*kind, place(kind)))
    }

    /// Whether this is the first visit to an object, or to one port of it.
    pub fn visit(&mut self, id: ObjectRef, port: i32) -> bool {
        self.is_cut_short |= self.links.len() >= LINKS;
        !self.is_cut_short && self.visited.insert((id, port))
    }

    pub fn has_visited(&self, id: ObjectRef, port: i32) -> bool {
        self.visited.contains(&(id, port))
    }

    pub fn add(&mut self, link: Link) {
        self.links.push(Link { depth: self.depth, is_dependency: self.remove > 0, ..link });
    }

    /// Adds a link, and then those below it.
    pub fn under(&mut self, link: Link, below: impl FnOnce(&mut Self)) {
        self.add(link);
        self.depth += 1;
        below(self);
        self.depth -= 1;
    }

    pub fn as_dependency(&mut self, follow: impl FnOnce(&mut Self)) {
        self.remove += 1;
        follow(self);
        self.remove -= 1;
    }
}
