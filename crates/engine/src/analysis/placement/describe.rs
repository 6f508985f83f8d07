//! Puts the scheduler's reasons into words.

use foregate_cluster::View;
use foregate_cluster::scheduler::pending_pod::PendingPod;
use foregate_cluster::scheduler::placement::FitError;
use foregate_cluster::scheduler::reason::{Reason, ReasonKind};
use foregate_cluster::scheduler::rejection::{NodeRejection, Source};
use foregate_model::kinds::node::{INSTANCE_TYPE, Node};
use foregate_model::kinds::pod::PodTerm;
use foregate_model::values::selector::Requirement;
use foregate_model::values::text::{count, list};
use foregate_model::{FieldPath, Quantity};

use super::scheduling::reaches;

/// How many sets of nodes an explanation lists.
const LISTED: usize = 4;

/// One line for each set of nodes, nearest first.
pub(crate) fn rejections(fit_error: &FitError, pod: &PendingPod, view: View) -> Vec<String> {
    let mut lines: Vec<String> =
        fit_error.rejections.iter().take(LISTED).map(|rejection| line(rejection, pod, view)).collect();
    match fit_error.rejections.iter().skip(LISTED).map(|rejection| rejection.count).sum() {
        0 => {}
        rest => lines.push(format!("and {} further off", count(rest, "other"))),
    }
    lines
}

pub fn line(rejection: &NodeRejection, pod: &PendingPod, view: View) -> String {
    let mut phrases: Vec<String> =
        rejection.reasons.iter().filter_map(|each| reason(each, &rejection.node, pod, view)).collect();
    phrases.dedup();
    phrases.extend(rejection.remark.clone());
    format!("{}: {}", nodes(rejection), phrases.join("; "))
}

/// "node a (m5.large)", "3 nodes, such as a (m5.large)" or "NodePool general (at best m5.24xlarge)".
pub fn nodes(rejection: &NodeRejection) -> String {
    let instance = |prefix: &str| {
        rejection.node.labels().value(INSTANCE_TYPE).map(|name| format!(" ({prefix}{name})")).unwrap_or_default()
    };
    match (&rejection.source, rejection.count) {
        (Source::Existing, 1) | (Source::RemovedNode, _) => format!("node {}{}", rejection.node.name(), instance("")),
        (Source::Existing, many) => format!("{many} nodes, such as {}{}", rejection.node.name(), instance("")),
        (Source::Pool(pool), _) => format!("{pool}{}", instance("at best ")),
        (Source::Group(name), _) => format!("node group {name}{}", instance("at best ")),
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

pub fn reason(reason: &Reason, node: &Node, pod: &PendingPod, view: View) -> Option<String> {
    let domain = |key: &str| format!("{key}={}", node.labels().value(key).unwrap_or_default());
    Some(match reason.obstacle {
        ReasonKind::Selector => {
            let actual = |(_, wanted): (_, Requirement)| match node.labels().value(&wanted.key) {
                Some(value) => format!("{} is {value}", wanted.key),
                None if wanted.key == "metadata.name" => "not the node that is named".to_owned(),
                None => format!("no label {}", wanted.key),
            };
            Some(list(unmet(pod, node).into_iter().map(actual)))
                .filter(|text| !text.is_empty())
                .unwrap_or_else(|| "not among the nodes asked for".to_owned())
        }
        ReasonKind::Taint => format!("taint {}", node.spec.taints.get(reason.index)?),
        ReasonKind::NotReady => {
            match (node.spec.taints.get(reason.index).filter(|taint| !pod.tolerates(taint)), node.not_ready()) {
                (Some(taint), _) => format!("not taking pods for now ({taint})"),
                (None, condition) => condition.map(foregate_model::kinds::node::describe_not_ready)?,
            }
        }
        ReasonKind::PoolLimit | ReasonKind::PoolUsedUp | ReasonKind::RemovedNode => return None,
        ReasonKind::Cordoned => "cordoned".to_owned(),
        ReasonKind::MissingResource => format!("no {}", request(reason, pod)?.0),
        ReasonKind::NotYetOffered if reason.available.is_positive() => {
            format!("only {} healthy", amount(request(reason, pod)?.0, reason.available))
        }
        ReasonKind::NotYetOffered => format!("no {} on offer for now", request(reason, pod)?.0),
        ReasonKind::TooLarge | ReasonKind::Full => match (request(reason, pod)?.0, reason.obstacle) {
            ("pods", _) => "no room for another pod".to_owned(),
            (name, ReasonKind::Full) => format!("only {} free", amount(name, reason.available.tidy(name))),
            (name, _) => format!("{} allocatable", amount(name, reason.available.tidy(name))),
        },
        ReasonKind::Volume => {
            format!("out of reach of claim {}", reaches(pod, view).get(reason.index)?.claim.metadata.name)
        }
        ReasonKind::ClaimInUse => format!(
            "claim {} is in use",
            pod.spec.volumes.get(reason.index)?.persistent_volume_claim.as_ref()?.claim_name
        ),
        ReasonKind::AttachLimit => format!("no room for its volumes under the limit of {}", reason.available.units()),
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
