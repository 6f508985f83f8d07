//! Answers the simulation's questions from the rules.

use std::cell::OnceCell;
use std::sync::Arc;

use foregate_cluster::Cluster;
use foregate_cluster::scheduler::eviction::{Advisor, Eviction, Refusal};
use foregate_cluster::scheduler::filters::node::untolerated;
use foregate_cluster::scheduler::pending_pod::PendingPod;
use foregate_cluster::scheduler::placement::FitError;
use foregate_model::findings::sentence::Evidence;
use foregate_model::kinds::node::Node;
use foregate_model::kinds::pod::Toleration;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Aspect, Effect, Finding, Kind, Object, Verdict};

use crate::analysis::mutators;
use crate::analysis::placement::describe;
use crate::change::Write;
use crate::rules::{is_named, rule_names};
use crate::{Engine, Judged};

const REFERENCES: &[&str] = rule_names!["reference"];
const IMAGE_IS_GONE: &[&str] = rule_names!["image/absent"];

pub struct Advice<'a> {
    engine: &'a Engine,
    /// The nodes that go have no image here, since no replacement can use their copies.
    cluster: Cluster,
    /// The same, as if every node were new.
    without_images: OnceCell<Cluster>,
}

impl<'a> Advice<'a> {
    pub fn new(engine: &'a Engine, eviction: &Eviction, cluster: &Cluster) -> Self {
        let goes = |node: &Node| {
            [&eviction.drained, &eviction.rolled, &eviction.lost].iter().any(|names| names.contains(node.name()))
        };
        Self { engine, cluster: forget_images(cluster, goes), without_images: OnceCell::new() }
    }

    /// An exception or a rule that is off hides a finding. The pod fails all the same.
    fn faults(&self, workload: &Arc<Workload>, cluster: &Cluster) -> Vec<Judged> {
        let write = Write { object: Object::Workload(workload.clone()), replaces: None };
        let outcome = self.engine.forecast(&write, cluster);
        outcome.findings.into_iter().chain(outcome.suppressed.into_iter().map(|each| each.judged)).collect()
    }
}

impl Advisor for Advice<'_> {
    /// Running pods disprove any other fault, but not what has gone or been forbidden since they started.
    fn refusal(&self, workload: &Arc<Workload>) -> Option<Refusal> {
        let first_of = |faults: &[Judged], is_sure| {
            let judged = faults.iter().find(|judged| stops_only_new_pods(judged))?;
            Some(Refusal { why: format!("it {} [{}]", judged.finding.outcome, judged.rule), is_sure })
        };
        let faults = self.faults(workload, &self.cluster);
        if faults.iter().any(stops_only_new_pods) || !faults.iter().any(|judged| is_one_of(judged, IMAGE_IS_GONE)) {
            return first_of(&faults, true);
        }
        // Some nodes that stay may still have the image, so it matters where the pod lands.
        let without_images = self.without_images.get_or_init(|| forget_images(&self.cluster, |_| true));
        first_of(&self.faults(workload, without_images), false)
    }

    /// Pods that run under a taint which their template does not tolerate were given the toleration, if anything can give it.
    fn tolerations(&self, pod: &PendingPod) -> Vec<Toleration> {
        let cluster = &self.cluster;
        let workload = pod.workload;
        let nodes = cluster
            .pods
            .groups_of(workload)
            .flat_map(|group| &group.nodes)
            .take(8)
            .filter_map(|name| cluster.pods.node_info(name));
        let taints = nodes.flat_map(|(node, _)| untolerated(pod, node)).filter(|(_, taint)| !taint.is_transient());
        let added: Vec<Toleration> = taints.map(|(_, taint)| Toleration::of(taint)).collect();
        let can_be_given = || {
            cluster.is_patched_by_foregate(workload.namespace())
                || cluster.with_view(|view| {
                    let tainted =
                        Finding::fails(workload.field("spec.tolerations"), "").depends_on(Aspect::Tolerations);
                    mutators::hold(&tainted, &[workload], false, view, &self.engine.config.settings).is_some()
                })
        };
        if added.is_empty() || can_be_given() { added } else { Vec::new() }
    }

    fn explain(&self, fit_error: &FitError, pod: &PendingPod) -> Vec<Evidence> {
        self.cluster.with_view(|view| describe::rejections(fit_error, pod, view))
    }
}

fn stops_only_new_pods(judged: &Judged) -> bool {
    let finding = &judged.finding;
    let came_later = matches!(finding.effect, Effect::OverQuota | Effect::PodsRefused)
        || is_one_of(judged, REFERENCES)
        || is_one_of(judged, IMAGE_IS_GONE);
    finding.stops_pods && finding.verdict != Verdict::Suspect && came_later
}

fn is_one_of(judged: &Judged, rules: &[&str]) -> bool {
    rules.iter().any(|name| is_named(judged.rule, name))
}

fn forget_images(cluster: &Cluster, is_new: impl Fn(&Node) -> bool) -> Cluster {
    let mut changed = cluster.clone();
    // A node's copies matter only once the registries were asked.
    if cluster.knowledge.knows(Kind::Image) {
        for node in cluster.pods.nodes().filter(|node| is_new(node)) {
            let mut node = Node::clone(node);
            node.status.images = Default::default();
            changed.insert(Object::Node(Arc::new(node)));
        }
    }
    changed
}
