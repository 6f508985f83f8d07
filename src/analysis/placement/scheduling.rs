//! Every question to the scheduler. It reads the whole cluster, so what it depends on is recorded here.

use crate::cluster::View;
use crate::cluster::record::Scope;
use crate::model::node::{ARCH, Node};
use crate::model::pod::PodTerm;
use crate::model::quantity::is_extended;
use crate::model::workload::Workload;
use crate::model::{Kind, KindSet, Object};
use crate::scheduler::candidate::Candidate;
use crate::scheduler::filters::affinity::selects;
use crate::scheduler::filters::attachments;
use crate::scheduler::filters::node::{matches_labels, untolerated};
use crate::scheduler::filters::volumes::{self, Reach};
use crate::scheduler::landing::Landing;
use crate::scheduler::miss::Miss;
use crate::scheduler::placement::{self, Stuck, attempt, conclude};
use crate::scheduler::reason::Reason;
use crate::scheduler::supply;
use crate::scheduler::trial::Trial;

const PLACED: KindSet = KindSet::of(&[Kind::Node, Kind::Pod]);

pub fn candidate<'a>(workload: &'a Workload, view: View<'a>) -> Candidate<'a> {
    let (cluster, budget) = view.for_scheduler();
    let pod = Candidate::new(workload, cluster, budget);
    view.counts_as_read(KindSet::of(&[Kind::LimitRange, Kind::PriorityClass, Kind::ClusterConfig]), Scope::Anywhere);
    // A LimitRange that is new can only add to what the pod asks for.
    if cluster.limit_ranges().in_namespace(workload.namespace()).next().is_some() {
        view.counts_as_read(Kind::LimitRange, Scope::Namespace(workload.namespace()));
    }
    view.runtime_classes().named(&pod.spec.runtime_class_name);
    pod
}

/// `None` if every pod can run, now or on nodes that would be added for it, or if the nodes are unknown.
pub fn place(pod: &Candidate, view: View) -> Option<Stuck> {
    let (cluster, _) = view.for_scheduler();
    view.counts_as_read(PLACED, Scope::Anywhere);
    let stuck = cluster.knowledge.knows(Kind::Node).then(|| placement::place(pod, cluster))??;
    note_supply(pod, view);
    Some(stuck)
}

/// Why an update's extra pod has no node. `beside_old` is the cluster whose pods it must fit beside, if they can be seen.
pub fn place_extra(pod: &Candidate, view: View, beside_old: Option<View>) -> Option<Stuck> {
    let (cluster, _) = view.for_scheduler();
    view.counts_as_read(PLACED, Scope::Anywhere);
    // The new nodes and pools, with the old pods.
    let mut during = cluster.knowledge.knows(Kind::Node).then(|| cluster.clone())?;
    let (trial, wanted) = match beside_old.map(|old| &old.for_scheduler().0.pods) {
        Some(old) => {
            during.pods = old.clone();
            let new = cluster.pods.nodes().filter(|node| old.host(node.name()).is_none());
            new.for_each(|node| during.insert(Object::Node(node.clone())));
            (Trial::new(pod, &during), 1)
        }
        None => (Trial::replacing(pod, &during), pod.workload.replicas().saturating_add(1)),
    };
    let stuck = conclude(pod, &during, attempt(trial, &during, wanted), wanted)?;
    note_supply(pod, view);
    Some(stuck)
}

/// What keeps the pod off one node.
pub fn reasons_against(pod: &Candidate, node: &Node, view: View) -> Vec<Reason> {
    let ((cluster, _), mut reasons) = (view.for_scheduler(), Vec::new());
    note_filters(pod, view);
    if let Some((node, host)) = cluster.pods.host(node.name()) {
        Trial::replacing(pod, cluster).check(node, host, &mut reasons);
    }
    reasons
}

/// The nodes that would take one more pod, beside the workload's present ones or in their place.
pub fn open_nodes<'a>(pod: &Candidate, view: View<'a>, is_beside: bool) -> Vec<&'a str> {
    let ((cluster, _), mut reasons) = (view.for_scheduler(), Vec::new());
    note_filters(pod, view);
    let trial = if is_beside { Trial::new(pod, cluster) } else { Trial::replacing(pod, cluster) };
    let open = cluster.pods.hosts().filter(|(node, host)| {
        trial.check(node, host, &mut reasons);
        reasons.is_empty()
    });
    open.map(|(node, _)| node.name()).collect()
}

/// An imagined node of each pool and empty group that would give the pod a node of one architecture.
pub fn new_nodes_of(architecture: &str, pod: &Candidate, view: View) -> Vec<Miss> {
    if !pod.workload.node_name().is_empty() || pod.node_selector.value(ARCH).is_some_and(|own| own != architecture) {
        return Vec::new();
    }
    note_supply(pod, view);
    let mut pinned = pod.clone();
    pinned.node_selector.insert(ARCH, architecture.to_owned());
    supply::new_nodes(&pinned, view.for_scheduler().0)
}

pub fn landing<'a>(pod: &Candidate, view: View<'a>) -> Landing<'a> {
    note_supply(pod, view);
    Landing::of(pod, view.for_scheduler().0)
}

/// Whether a DaemonSet's controller would make a pod, as far as the nodes are known.
pub fn has_daemon_node(workload: &Workload, view: View) -> bool {
    let pod = candidate(workload, view).as_template();
    let (mut nodes, pinned) = (view.nodes(), workload.node_name());
    let is_open = |node: &Node| untolerated(&pod, node).all(|(_, taint)| taint.is_transient());
    !nodes.is_complete
        || nodes.any(|node| (pinned.is_empty() || pinned == node.name()) && matches_labels(&pod, node) && is_open(node))
}

/// The reach of each of its claims that cannot be used everywhere.
pub fn reaches<'a>(pod: &Candidate<'a>, view: View<'a>) -> Vec<Reach<'a>> {
    note_volumes(pod, view);
    volumes::reaches(pod, view.for_scheduler().0)
}

/// The driver that an `AttachLimit` reason is about. The limits are read here alone: they can only delay a pod.
pub fn limited_driver<'a>(reason: &Reason, pod: &Candidate<'a>, view: View<'a>) -> Option<&'a str> {
    view.counts_as_read(Kind::CSINode, Scope::Anywhere);
    attachments::wanted(pod, view.for_scheduler().0).get(reason.index).map(|(driver, _)| *driver)
}

/// The anti-affinity terms that select this pod, of those pods that may be told of.
pub fn repelling_terms<'a>(pod: &Candidate, view: View<'a>) -> Vec<&'a PodTerm> {
    let (cluster, _) = view.for_scheduler();
    view.counts_as_read(Kind::Pod, Scope::Anywhere);
    let terms =
        cluster.pods.repelling(&pod.shape).filter(|group| view.may_tell_of(&group.shape.namespace)).flat_map(|group| {
            group.shape.anti_affinity.iter().filter(|term| selects(term, &group.shape, &pod.shape, cluster))
        });
    terms.collect()
}

fn note_filters(pod: &Candidate, view: View) {
    view.counts_as_read(PLACED, Scope::Anywhere);
    note_volumes(pod, view);
    if pod.requests.keys().any(is_extended) {
        view.counts_as_read(Kind::DeviceClass, Scope::Namespace(""));
    }
    let mut terms = pod.spec.affinity.pod_affinity.required.iter().chain(&pod.shape.anti_affinity);
    if terms.any(|term| term.namespace_selector.is_some()) {
        view.counts_as_read(Kind::Namespace, Scope::Anywhere);
    }
}

fn note_volumes(pod: &Candidate, view: View) {
    let workload = pod.workload;
    let templates = &workload.spec.volume_claim_templates;
    let firsts = templates.iter().map(|template| workload.first_claim_of(template));
    for name in pod.spec.claim_names().map(str::to_owned).chain(firsts) {
        if let Some(claim) = view.claims().get(workload.namespace(), &name).found() {
            view.volumes().named(&claim.spec.volume_name);
        }
    }
    let has_claims = !pod.shape.claims.is_empty() || !templates.is_empty();
    if has_claims || pod.spec.volumes.iter().any(|volume| volume.ephemeral.is_some()) {
        view.counts_as_read(Kind::StorageClass, Scope::Namespace(""));
        view.counts_as_read(Kind::PersistentVolume, Scope::Anywhere);
    }
}

/// All that could still add a node, which matters only once the present ones have refused the pod.
fn note_supply(pod: &Candidate, view: View) {
    note_filters(pod, view);
    view.counts_as_read(KindSet::of(&[Kind::ClusterConfig, Kind::ConfigMap, Kind::Deployment]), Scope::Anywhere);
    for autoscaler in view.for_scheduler().0.workloads_running("cluster-autoscaler") {
        view.is_platforms(autoscaler);
    }
    for pool in view.node_pools().all() {
        let class = &pool.spec.template.spec.node_class_ref;
        let kind = if class.group == "eks.amazonaws.com" { Kind::NodeClass } else { Kind::EC2NodeClass };
        view.counts_as_read(kind, Scope::Named("", &class.name));
        view.counts_as_read(Kind::DaemonSet, Scope::Anywhere);
        if pod.requests.keys().any(|name| !matches!(name, "cpu" | "memory" | "ephemeral-storage")) {
            view.counts_as_read(Kind::NodeOverlay, Scope::Namespace(""));
        }
    }
}
