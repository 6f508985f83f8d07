//! Puts the scheduler's reasons into words.

use super::scheduling::reaches;
use crate::cluster::View;
use crate::model::node::{INSTANCE_TYPE, Node};
use crate::model::pod::PodTerm;
use crate::model::selector::Requirement;
use crate::model::text::{count, list};
use crate::model::{FieldPath, Quantity};
use crate::scheduler::candidate::Candidate;
use crate::scheduler::miss::{Miss, Source};
use crate::scheduler::placement::Stuck;
use crate::scheduler::reason::{Obstacle, Reason};

/// How many sets of nodes an explanation lists.
const LISTED: usize = 4;

/// One line for each set of nodes, nearest first.
pub fn misses(stuck: &Stuck, pod: &Candidate, view: View) -> Vec<String> {
    let mut lines: Vec<String> = stuck.misses.iter().take(LISTED).map(|miss| line(miss, pod, view)).collect();
    match stuck.misses.iter().skip(LISTED).map(|miss| miss.count).sum() {
        0 => {}
        rest => lines.push(format!("and {} further off", count(rest, "other"))),
    }
    lines
}

pub fn line(miss: &Miss, pod: &Candidate, view: View) -> String {
    let mut phrases: Vec<String> = miss.reasons.iter().filter_map(|each| reason(each, &miss.node, pod, view)).collect();
    phrases.dedup();
    phrases.extend(miss.remark.clone());
    format!("{}: {}", nodes(miss), phrases.join("; "))
}

/// "node a (m5.large)", "3 nodes, such as a (m5.large)" or "NodePool general (at best m5.24xlarge)".
pub fn nodes(miss: &Miss) -> String {
    let instance = |prefix: &str| {
        miss.node.labels().value(INSTANCE_TYPE).map(|name| format!(" ({prefix}{name})")).unwrap_or_default()
    };
    match (&miss.source, miss.count) {
        (Source::Existing, 1) | (Source::Departed, _) => format!("node {}{}", miss.node.name(), instance("")),
        (Source::Existing, many) => format!("{many} nodes, such as {}{}", miss.node.name(), instance("")),
        (Source::Pool(pool), _) => format!("{pool}{}", instance("at best ")),
        (Source::Group(name), _) => format!("node group {name}{}", instance("at best ")),
    }
}

/// "node a" or "3 nodes, such as a".
pub fn some_nodes(nodes: &[&Node]) -> String {
    let first = nodes.iter().map(|node| node.name()).min().unwrap_or_default();
    if nodes.len() == 1 { format!("node {first}") } else { format!("{} nodes, such as {first}", nodes.len()) }
}

/// "4 CPU", "512Mi of memory", "1 nvidia.com/gpu".
pub fn amount(resource: &str, amount: Quantity) -> String {
    match resource {
        "cpu" => format!("{} cpu", amount.of(resource)),
        _ if crate::model::quantity::is_bytes(resource) => format!("{} of {resource}", amount.of(resource)),
        _ => format!("{} {resource}", amount.of(resource)),
    }
}

/// The resource that a reason is about, and how much of it the pod requests.
pub fn request<'a>(reason: &Reason, pod: &'a Candidate) -> Option<(&'a str, Quantity)> {
    pod.shape.requests.iter().nth(reason.index).map(|(name, amount)| (name, *amount))
}

/// The requirements that a node fails, with their fields. Of several affinity terms, the nearest is taken.
pub fn unmet(pod: &Candidate, node: &Node) -> Vec<(FieldPath, Requirement)> {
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
pub fn topology_key<'a>(reason: &Reason, pod: &Candidate<'a>) -> Option<(FieldPath, &'a str)> {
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

pub fn reason(reason: &Reason, node: &Node, pod: &Candidate, view: View) -> Option<String> {
    let domain = |key: &str| format!("{key}={}", node.labels().value(key).unwrap_or_default());
    Some(match reason.obstacle {
        Obstacle::Selector => {
            let actual = |(_, wanted): (_, Requirement)| match node.labels().value(&wanted.key) {
                Some(value) => format!("{} is {value}", wanted.key),
                None if wanted.key == "metadata.name" => "not the node that is named".to_owned(),
                None => format!("no label {}", wanted.key),
            };
            Some(list(unmet(pod, node).into_iter().map(actual)))
                .filter(|text| !text.is_empty())
                .unwrap_or_else(|| "not among the nodes asked for".to_owned())
        }
        Obstacle::Taint => format!("taint {}", node.spec.taints.get(reason.index)?),
        Obstacle::NotReady => {
            match (node.spec.taints.get(reason.index).filter(|taint| !pod.tolerates(taint)), node.not_ready()) {
                (Some(taint), _) => format!("not taking pods for now ({taint})"),
                (None, condition) => condition.map(crate::model::node::describe_not_ready)?,
            }
        }
        Obstacle::PoolLimit | Obstacle::PoolUsedUp | Obstacle::Departed => return None,
        Obstacle::Cordoned => "cordoned".to_owned(),
        Obstacle::MissingResource => format!("no {}", request(reason, pod)?.0),
        Obstacle::NotYetOffered if reason.available.is_positive() => {
            format!("only {} healthy", amount(request(reason, pod)?.0, reason.available))
        }
        Obstacle::NotYetOffered => format!("no {} on offer for now", request(reason, pod)?.0),
        Obstacle::TooLarge | Obstacle::Full => match (request(reason, pod)?.0, reason.obstacle) {
            ("pods", _) => "no room for another pod".to_owned(),
            (name, Obstacle::Full) => format!("only {} free", amount(name, reason.available.tidy(name))),
            (name, _) => format!("{} allocatable", amount(name, reason.available.tidy(name))),
        },
        Obstacle::Volume => {
            format!("out of reach of claim {}", reaches(pod, view).get(reason.index)?.claim.metadata.name)
        }
        Obstacle::ClaimInUse => format!(
            "claim {} is in use",
            pod.spec.volumes.get(reason.index)?.persistent_volume_claim.as_ref()?.claim_name
        ),
        Obstacle::AttachLimit => format!("no room for its volumes under the limit of {}", reason.available.units()),
        Obstacle::TopologyLabel => format!("no label {}", topology_key(reason, pod)?.1),
        Obstacle::HostPort => format!("host port {} is taken", pod.shape.host_ports.get(reason.index)?.number),
        Obstacle::PodAffinity => {
            let term = pod.spec.affinity.pod_affinity.required.get(reason.index)?;
            format!("no pod with {} in {}", selected_by(term), domain(&term.topology_key))
        }
        Obstacle::AntiAffinity => {
            let term = pod.spec.affinity.pod_anti_affinity.required.get(reason.index)?;
            format!(
                "a pod with {} is in {}, which the anti-affinity forbids",
                selected_by(term),
                domain(&term.topology_key)
            )
        }
        Obstacle::Repelled => "another pod's anti-affinity keeps this one away".to_owned(),
        Obstacle::Spread => {
            let constraint = pod.spec.topology_spread_constraints.get(reason.index)?;
            format!("one more pod in {} would exceed maxSkew {}", domain(&constraint.topology_key), constraint.max_skew)
        }
    })
}
