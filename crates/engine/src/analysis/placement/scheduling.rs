//! Every question to the scheduler. It reads the whole cluster, so what it depends on is recorded here.

use foregate_cluster::View;
use foregate_cluster::record::ReadScope;
use foregate_cluster::scheduler::eligible_nodes::EligibleNodes;
use foregate_cluster::scheduler::filter_state::FilterState;
use foregate_cluster::scheduler::filters::affinity::selects;
use foregate_cluster::scheduler::filters::node::{matches_labels, untolerated};
use foregate_cluster::scheduler::filters::volumes::Reach;
use foregate_cluster::scheduler::filters::{attachments, volumes};
use foregate_cluster::scheduler::pending_pod::PendingPod;
use foregate_cluster::scheduler::placement::{FitError, attempt, conclude};
use foregate_cluster::scheduler::reason::Reason;
use foregate_cluster::scheduler::rejection::{NodeRejection, Source};
use foregate_cluster::scheduler::{placement, supply};
use foregate_model::kinds::node::{ARCH, Node};
use foregate_model::kinds::pod::PodTerm;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::quantity::is_extended;
use foregate_model::{Kind, KindSet, Object, ObjectRef};

const PLACED: KindSet = KindSet::of(&[Kind::Node, Kind::Pod]);

pub(crate) fn pending_pod<'a>(workload: &'a Workload, view: View<'a>) -> PendingPod<'a> {
    let (cluster, budget) = view.for_scheduler();
    let pod = PendingPod::new(workload, cluster, budget);
    view.counts_as_read(
        KindSet::of(&[Kind::LimitRange, Kind::PriorityClass, Kind::ClusterConfig]),
        ReadScope::Anywhere,
    );
    // A LimitRange that is new can only add to what the pod asks for.
    if cluster.limit_ranges().in_namespace(workload.namespace()).next().is_some() {
        view.counts_as_read(Kind::LimitRange, ReadScope::Namespace(workload.namespace()));
    }
    view.runtime_classes().named(&pod.spec.runtime_class_name);
    pod
}

/// `None` if every pod can run, now or on nodes that would be added for it, or if the nodes are unknown.
pub fn place(pod: &PendingPod, view: View) -> Option<FitError> {
    let (cluster, _) = view.for_scheduler();
    view.counts_as_read(PLACED, ReadScope::Anywhere);
    let fit_error = cluster.knowledge.knows(Kind::Node).then(|| placement::place(pod, cluster))??;
    note_supply(pod, view);
    Some(fit_error)
}

/// Why an update's extra pod has no node. `beside_old` is the cluster whose pods it must fit beside, if they can be seen.
pub(crate) fn place_extra(pod: &PendingPod, view: View, beside_old: Option<View>) -> Option<FitError> {
    let (cluster, _) = view.for_scheduler();
    view.counts_as_read(PLACED, ReadScope::Anywhere);
    // The new nodes and pools, with the old pods.
    if !cluster.knowledge.knows(Kind::Node) {
        return None;
    }
    let mut during = cluster.clone();
    let (filter_state, wanted) = match beside_old.map(|old| &old.for_scheduler().0.pods) {
        Some(old) => {
            during.pods = old.clone();
            let new = cluster.pods.nodes().filter(|node| old.node_info(node.name()).is_none());
            for node in new {
                during.insert(Object::Node(node.clone()));
            }
            (FilterState::new(pod, &during), 1)
        }
        None => (FilterState::replacing(pod, &during), pod.workload.replicas().saturating_add(1)),
    };
    let fit_error = conclude(pod, &during, attempt(filter_state, &during, wanted), wanted)?;
    note_supply(pod, view);
    Some(fit_error)
}

/// The NodePools that could make a node for the pod, if they were ready and had room.
pub(crate) fn suitable_pools(pod: &PendingPod, view: View) -> Vec<ObjectRef> {
    let (cluster, _) = view.for_scheduler();
    note_supply(pod, view);
    let pool_of = |node: NodeRejection| if let Source::Pool(id) = node.source { Some(id) } else { None };
    supply::new_nodes(pod, cluster).into_iter().filter_map(pool_of).collect()
}

/// What keeps the pod off one node.
pub(crate) fn reasons_against(pod: &PendingPod, node: &Node, view: View) -> Vec<Reason> {
    let (cluster, _) = view.for_scheduler();
    let mut reasons = Vec::new();
    note_filters(pod, view);
    if let Some((node, host)) = cluster.pods.node_info(node.name()) {
        FilterState::replacing(pod, cluster).check(node, host, &mut reasons);
    }
    reasons
}

/// The nodes that would take one more pod, beside the workload's present ones or in their place.
pub(crate) fn open_nodes<'a>(pod: &PendingPod, view: View<'a>, is_beside: bool) -> Vec<&'a str> {
    let (cluster, _) = view.for_scheduler();
    let mut reasons = Vec::new();
    note_filters(pod, view);
    let filter_state = if is_beside { FilterState::new(pod, cluster) } else { FilterState::replacing(pod, cluster) };
    let open = cluster.pods.hosts().filter(|(node, host)| {
        filter_state.check(node, host, &mut reasons);
        reasons.is_empty()
    });
    open.map(|(node, _)| node.name()).collect()
}

/// A template node of each pool and empty group that would give the pod a node of one architecture.
pub(crate) fn new_nodes_of(architecture: &str, pod: &PendingPod, view: View) -> Vec<NodeRejection> {
    if !pod.workload.node_name().is_empty() || pod.node_selector.value(ARCH).is_some_and(|own| own != architecture) {
        return Vec::new();
    }
    note_supply(pod, view);
    let mut pinned = pod.clone();
    pinned.node_selector.insert(ARCH, architecture.to_owned());
    supply::new_nodes(&pinned, view.for_scheduler().0)
}

pub(crate) fn eligible_nodes<'a>(pod: &PendingPod, view: View<'a>) -> EligibleNodes<'a> {
    note_supply(pod, view);
    EligibleNodes::of(pod, view.for_scheduler().0)
}

/// Whether a DaemonSet's controller would make a pod, as far as the nodes are known.
pub(crate) fn has_daemon_node(workload: &Workload, view: View) -> bool {
    let pod = pending_pod(workload, view).as_template();
    let mut nodes = view.nodes();
    let pinned = workload.node_name();
    let is_open = |node: &Node| untolerated(&pod, node).all(|(_, taint)| taint.is_transient());
    !nodes.is_complete
        || nodes.any(|node| (pinned.is_empty() || pinned == node.name()) && matches_labels(&pod, node) && is_open(node))
}

/// The reach of each of its claims that cannot be used everywhere.
pub(crate) fn reaches<'a>(pod: &PendingPod<'a>, view: View<'a>) -> Vec<Reach<'a>> {
    note_volumes(pod, view);
    volumes::reaches(pod, view.for_scheduler().0)
}

/// The driver that an `AttachLimit` reason is about. The limits are read here alone: they can only delay a pod.
pub(crate) fn limited_driver<'a>(reason: &Reason, pod: &PendingPod<'a>, view: View<'a>) -> Option<&'a str> {
    view.counts_as_read(Kind::CSINode, ReadScope::Anywhere);
    attachments::wanted(pod, view.for_scheduler().0).get(reason.index).map(|(driver, _)| *driver)
}

/// The anti-affinity terms that select this pod, of those pods that may be told of.
pub(crate) fn repelling_terms<'a>(pod: &PendingPod, view: View<'a>) -> Vec<&'a PodTerm> {
    let (cluster, _) = view.for_scheduler();
    view.counts_as_read(Kind::Pod, ReadScope::Anywhere);
    let terms = cluster
        .pods
        .repelling(&pod.pod_info)
        .filter(|group| view.may_tell_of(&group.pod_info.namespace))
        .flat_map(|group| {
            group.pod_info.anti_affinity.iter().filter(|term| selects(term, &group.pod_info, &pod.pod_info, cluster))
        });
    terms.collect()
}

fn note_filters(pod: &PendingPod, view: View) {
    view.counts_as_read(PLACED, ReadScope::Anywhere);
    note_volumes(pod, view);
    if pod.requests.keys().any(is_extended) {
        view.counts_as_read(Kind::DeviceClass, ReadScope::Namespace(""));
    }
    let mut terms = pod.spec.affinity.pod_affinity.required.iter().chain(&pod.pod_info.anti_affinity);
    if terms.any(|term| term.namespace_selector.is_some()) {
        view.counts_as_read(Kind::Namespace, ReadScope::Anywhere);
    }
}

fn note_volumes(pod: &PendingPod, view: View) {
    let workload = pod.workload;
    let templates = &workload.spec.volume_claim_templates;
    let firsts = templates.iter().map(|template| workload.first_claim_of(template));
    for name in pod.spec.claim_names().map(str::to_owned).chain(firsts) {
        if let Some(claim) = view.claims().get(workload.namespace(), &name).found() {
            view.volumes().named(&claim.spec.volume_name);
        }
    }
    let has_claims = !pod.pod_info.claims.is_empty() || !templates.is_empty();
    if has_claims || pod.spec.volumes.iter().any(|volume| volume.ephemeral.is_some()) {
        view.counts_as_read(Kind::StorageClass, ReadScope::Namespace(""));
        view.counts_as_read(Kind::PersistentVolume, ReadScope::Anywhere);
    }
}

/// All that could still add a node, which matters only once the present ones have refused the pod.
fn note_supply(pod: &PendingPod, view: View) {
    note_filters(pod, view);
    view.counts_as_read(KindSet::of(&[Kind::ClusterConfig, Kind::ConfigMap, Kind::Deployment]), ReadScope::Anywhere);
    for autoscaler in view.for_scheduler().0.workloads_running("cluster-autoscaler") {
        view.is_platforms(autoscaler);
    }
    for pool in view.node_pools().all() {
        let class = &pool.spec.template.spec.node_class_ref;
        let kind = if class.group == "eks.amazonaws.com" { Kind::NodeClass } else { Kind::EC2NodeClass };
        view.counts_as_read(kind, ReadScope::Named("", &class.name));
        view.counts_as_read(Kind::DaemonSet, ReadScope::Anywhere);
        if pod.requests.keys().any(|name| !matches!(name, "cpu" | "memory" | "ephemeral-storage")) {
            view.counts_as_read(Kind::NodeOverlay, ReadScope::Namespace(""));
        }
    }
}
