//! Puts the scheduler's reasons into words.

use foregate_cluster::View;
use foregate_cluster::scheduler::pending_pod::PendingPod;
use foregate_cluster::scheduler::placement::FitError;
use foregate_cluster::scheduler::reason::{Reason, ReasonKind};
use foregate_cluster::scheduler::rejection::{NodeRejection, Source};
use foregate_model::findings::sentence::Evidence;
use foregate_model::kinds::node::{INSTANCE_TYPE, Node, describe_not_ready};
use foregate_model::kinds::pod::PodTerm;
use foregate_model::values::selector::Requirement;
use foregate_model::values::text::{count, list};
use foregate_model::{FieldPath, Quantity};

use super::scheduling::reaches;

/// How many groups of nodes an explanation lists.
const LISTED: usize = 4;

/// One line for each group of nodes, nearest first. At most two are facts, and the others are details.
pub(crate) fn rejections(fit_error: &FitError, pod: &PendingPod, view: View) -> Vec<Evidence> {
    let (listed, rest) = fit_error.rejections.split_at(fit_error.rejections.len().min(LISTED));
    // In a drain the nearest node is the one that the pod must leave, and the next says why it cannot.
    let must_leave = fit_error.nearest().is_some_and(|nearest| nearest.has(ReasonKind::Cordoned));
    let mut lines = Vec::new();
    for (position, rejection) in listed.iter().enumerate() {
        let text = line(rejection, pod, view);
        let is_fact = position == 0 || (position == 1 && (must_leave || is_asked_for(rejection)));
        lines.push(if is_fact { Evidence::fact(text) } else { Evidence::detail(text) });
    }
    if !rest.is_empty() {
        let (to_come, present): (Vec<_>, Vec<_>) = rest.iter().partition(|rejection| is_to_come(rejection));
        let nodes = present.iter().map(|rejection| rejection.count()).sum();
        let counts = [(nodes, "other node"), (to_come.len(), "other node group")];
        let counts = counts.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun));
        lines.push(Evidence::detail(format!("{} cannot take it either", list(counts))));
    }
    lines
}

/// Whether the pod's selectors, tolerations and devices let it onto these nodes.
fn is_asked_for(rejection: &NodeRejection) -> bool {
    ![ReasonKind::Selector, ReasonKind::Taint, ReasonKind::MissingResource].into_iter().any(|kind| rejection.has(kind))
}

/// Whether its node is only one sample of those that a pool or a group could add.
fn is_to_come(rejection: &NodeRejection) -> bool {
    matches!(rejection.source, Source::Pool(_) | Source::Group(_))
}

pub fn line(rejection: &NodeRejection, pod: &PendingPod, view: View) -> String {
    format!("{}: {}", nodes(rejection), obstacles(rejection, pod, view))
}

/// What keeps the pod off a group of nodes. It says only what is true of every one of them.
pub(crate) fn obstacles(rejection: &NodeRejection, pod: &PendingPod, view: View) -> String {
    let mut phrases: Vec<String> =
        rejection.reasons.iter().filter_map(|each| reason(each, rejection, pod, view)).collect();
    phrases.dedup();
    phrases.extend(rejection.remark.clone());
    phrases.join("; ")
}

/// "node a (m5.large)", "3 nodes, such as a (m5.large)" or "NodePool general".
pub fn nodes(rejection: &NodeRejection) -> String {
    let node = &rejection.node;
    let instance = node.labels().value(INSTANCE_TYPE).map(|name| format!(" ({name})")).unwrap_or_default();
    match (&rejection.source, rejection.count()) {
        (Source::Existing, 1) | (Source::RemovedNode, _) => format!("node {}{instance}", node.name()),
        (Source::Existing, many) => format!("{many} nodes, such as {}{instance}", node.name()),
        // The sample's instance type is the first in the catalogue that would do, and often an obsolete one.
        (Source::Pool(pool), _) => pool.to_string(),
        (Source::Group(name), _) => format!("node group {name}"),
    }
}

/// "node a" or "3 nodes, such as a".
pub(crate) fn some_nodes(nodes: &[&Node]) -> String {
    let first = nodes.iter().map(|node| node.name()).min().unwrap_or_default();
    if nodes.len() == 1 { format!("node {first}") } else { format!("{} nodes, such as {first}", nodes.len()) }
}

/// "4 CPU", "512Mi of memory", "1 nvidia.com/gpu".
pub(crate) fn amount(resource: &str, amount: Quantity) -> String {
    match resource {
        "cpu" => format!("{} cpu", amount.of(resource)),
        _ if foregate_model::values::quantity::is_bytes(resource) => format!("{} of {resource}", amount.of(resource)),
        _ => format!("{} {resource}", amount.of(resource)),
    }
}

/// The resource that a reason is about, and how much of it the pod requests.
pub fn request<'a>(reason: &Reason, pod: &'a PendingPod) -> Option<(&'a str, Quantity)> {
    pod.pod_info.requests.iter().nth(reason.index).map(|(name, amount)| (name, *amount))
}

/// The requirements that a node fails, with their fields. Of several affinity terms, the nearest is taken.
pub(crate) fn unmet(pod: &PendingPod, node: &Node) -> Vec<(FieldPath, Requirement)> {
    let selected = pod.selector_requirements().filter(|each| !each.holds_for(node.labels()));
    let mut unmet: Vec<_> =
        selected.map(|each| (pod.workload.field("spec.nodeSelector").key(&each.key), each)).collect();
    let terms = pod.spec.affinity.node_affinity.required.iter().flat_map(|required| &required.node_selector_terms);
    let by_term = terms.enumerate().filter(|(_, term)| !term.is_empty()).map(|(index, term)| {
        let field = pod
            .workload
            .field("spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms")
            .index(index);
        let labels = term
            .match_expressions
            .iter()
            .enumerate()
            .filter(|(_, each)| !each.holds_for(node.labels()))
            .map(|each| ("matchExpressions", each));
        let names = term
            .match_fields
            .iter()
            .enumerate()
            .filter(|(_, each)| !each.allows(Some(node.name())))
            .map(|each| ("matchFields", each));
        labels
            .chain(names)
            .map(|(list, (at, each))| (field.clone().key(list).index(at), each.clone()))
            .collect::<Vec<_>>()
    });
    unmet.extend(by_term.min_by_key(Vec::len).unwrap_or_default());
    unmet
}

/// The topology key that a `TopologyLabel` reason is about, with its field.
pub(crate) fn topology_key<'a>(reason: &Reason, pod: &PendingPod<'a>) -> Option<(FieldPath, &'a str)> {
    let terms = &pod.spec.affinity.pod_affinity.required;
    let (list, index, key) = match terms.get(reason.index) {
        Some(term) => (
            "spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution",
            reason.index,
            &term.topology_key,
        ),
        None => {
            let index = reason.index - terms.len();
            ("spec.topologySpreadConstraints", index, &pod.spec.topology_spread_constraints.get(index)?.topology_key)
        }
    };
    Some((pod.workload.field(list).index(index).key("topologyKey"), key))
}

pub fn selected_by(term: &PodTerm) -> String {
    term.label_selector.as_ref().map_or_else(|| "a missing labelSelector".to_owned(), ToString::to_string)
}

/// Whether all nodes of the group have one value for a label, or all lack it.
fn agree_on(key: &str, rejection: &NodeRejection) -> bool {
    let value = rejection.node.labels().value(key);
    !is_to_come(rejection) && rejection.others.iter().all(|other| other.labels().value(key) == value)
}

fn missed_labels(rejection: &NodeRejection, pod: &PendingPod) -> String {
    let unmet: Vec<Requirement> = unmet(pod, &rejection.node).into_iter().map(|(_, wanted)| wanted).collect();
    if is_to_come(rejection) && !unmet.is_empty() {
        return format!("it can add no suitable node with {}", list(&unmet));
    }
    let mut phrases = Vec::new();
    for wanted in unmet {
        let key = &wanted.key;
        if key == "metadata.name" {
            if rejection.others.iter().all(|other| !wanted.allows(Some(other.name()))) {
                phrases.push("not the node that is named".to_owned());
            }
        } else if agree_on(key, rejection) {
            let value = rejection.node.labels().value(key);
            phrases.push(value.map_or_else(|| format!("no label {key}"), |value| format!("{key} is {value}")));
        } else if rejection.others.iter().all(|other| !wanted.holds_for(other.labels())) {
            phrases.push(format!("none has {wanted}"));
        }
    }
    if phrases.is_empty() { "not among the nodes asked for".to_owned() } else { list(phrases) }
}

fn not_ready(reason: &Reason, node: &Node, pod: &PendingPod) -> Option<String> {
    match node.spec.taints.get(reason.index) {
        Some(taint) if !pod.tolerates(taint) => Some(format!("not taking pods for now ({taint})")),
        _ => node.not_ready().map(describe_not_ready),
    }
}

fn reason(reason: &Reason, rejection: &NodeRejection, pod: &PendingPod, view: View) -> Option<String> {
    let node = &rejection.node;
    let domain = |key: &str| match node.labels().value(key) {
        Some(value) if agree_on(key, rejection) => format!("{key}={value}"),
        _ => format!("the same {key}"),
    };
    let (least, most) = rejection.amounts(reason);
    let is_even = least == most && !is_to_come(rejection);
    let only = if is_even { "only" } else { "at most" };
    Some(match reason.obstacle {
        ReasonKind::Selector => missed_labels(rejection, pod),
        ReasonKind::Taint => format!("taint {}", node.spec.taints.get(reason.index)?),
        ReasonKind::NotReady => {
            let state = not_ready(reason, node, pod);
            if rejection.others.iter().all(|other| not_ready(reason, other, pod) == state) {
                state?
            } else {
                "not taking pods for now".to_owned()
            }
        }
        ReasonKind::PoolLimit | ReasonKind::PoolUsedUp | ReasonKind::RemovedNode => return None,
        ReasonKind::Cordoned => "cordoned".to_owned(),
        ReasonKind::MissingResource => format!("no {}", request(reason, pod)?.0),
        ReasonKind::NotYetOffered if most.is_positive() => {
            format!("{only} {} healthy", amount(request(reason, pod)?.0, most))
        }
        ReasonKind::NotYetOffered => format!("no {} on offer for now", request(reason, pod)?.0),
        ReasonKind::TooLarge | ReasonKind::Full => match (request(reason, pod)?.0, reason.obstacle) {
            ("pods", _) => "no room for another pod".to_owned(),
            (name, ReasonKind::Full) => format!("{only} {} free", amount(name, most.tidy(name))),
            (name, _) if is_even => format!("{} allocatable", amount(name, most.tidy(name))),
            (name, _) => format!("at most {} allocatable", amount(name, most.tidy(name))),
        },
        ReasonKind::Volume => {
            format!("out of reach of claim {}", reaches(pod, view).get(reason.index)?.claim.metadata.name)
        }
        ReasonKind::ClaimInUse => format!(
            "claim {} is in use",
            pod.spec.volumes.get(reason.index)?.persistent_volume_claim.as_ref()?.claim_name
        ),
        ReasonKind::AttachLimit if is_even => format!("no room for its volumes under the limit of {}", most.units()),
        ReasonKind::AttachLimit => format!("no room for its volumes under limits of at most {}", most.units()),
        ReasonKind::TopologyLabel => format!("no label {}", topology_key(reason, pod)?.1),
        ReasonKind::HostPort => format!("host port {} is taken", pod.pod_info.host_ports.get(reason.index)?.number),
        ReasonKind::PodAffinity => {
            let term = pod.spec.affinity.pod_affinity.required.get(reason.index)?;
            format!("no pod with {} in {}", selected_by(term), domain(&term.topology_key))
        }
        ReasonKind::AntiAffinity => {
            let term = pod.spec.affinity.pod_anti_affinity.required.get(reason.index)?;
            format!(
                "a pod with {} is in {}, which the anti-affinity forbids",
                selected_by(term),
                domain(&term.topology_key)
            )
        }
        ReasonKind::Repelled => "another pod's anti-affinity keeps this one away".to_owned(),
        ReasonKind::Spread => {
            let constraint = pod.spec.topology_spread_constraints.get(reason.index)?;
            format!("one more pod in {} would exceed maxSkew {}", domain(&constraint.topology_key), constraint.max_skew)
        }
    })
}

#[cfg(test)]
mod tests;
