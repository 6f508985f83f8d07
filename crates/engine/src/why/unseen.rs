//! What an answer does not rest on.

use std::collections::{BTreeMap, BTreeSet};

use foregate_cluster::Cluster;
use foregate_model::Kind;
use foregate_model::findings::sentence::Evidence;
use foregate_model::kinds::kind::KindSource;
use foregate_model::values::text::list;

use super::Link;
use super::aws::LOAD_BALANCER;
use crate::batch::Batch;

/// A line for each place in which something that was wanted could not be read.
pub fn unread(wanted: &BTreeSet<(Kind, String)>, cluster: &Cluster) -> Vec<String> {
    let knowledge = &cluster.knowledge;
    let mut places: BTreeMap<String, Vec<Kind>> = BTreeMap::new();
    for (kind, namespace) in wanted
        .iter()
        .filter(|(kind, namespace)| kind.origin() != KindSource::Outside && !knowledge.knows_in(*kind, namespace))
    {
        let place = match namespace.as_str() {
            "" if kind.is_namespaced() && knowledge.knows(*kind) => " of other namespaces".to_owned(),
            "" => String::new(),
            namespace => format!(" in namespace {namespace}"),
        };
        places.entry(place).or_default().push(*kind);
    }
    let line = |(place, mut kinds): (String, Vec<Kind>)| {
        kinds.sort_by_key(|kind| (*kind != Kind::Node, kind.origin() != KindSource::Core));
        let why =
            kinds.iter().find_map(|kind| knowledge.trouble(*kind)).map(|why| format!(" ({why})")).unwrap_or_default();
        format!("Out of sight: {}{place}{why}", list(kinds.iter().map(|kind| kind.plural())))
    };
    places.into_iter().map(line).collect()
}

/// What Foregate does not look at matters only while no cause has been found.
pub fn limits(links: &[Link], is_cut_short: bool, has_cause: bool, cluster: &Cluster) -> Vec<String> {
    let has_balancer = links.iter().any(|link| link.object.kind_name() == LOAD_BALANCER) || cluster.is_eks();
    let has_service = links.iter().any(|link| link.object.kind == Kind::Service && !link.is_dependency);
    let has_url = links.iter().any(|link| link.object.kind_name() == "URL");
    let mut lines = Vec::from_iter(cluster.knowledge.why_no_statuses().map(|why| format!("Out of sight: {why}")));
    let limits = [
        (is_cut_short, "The tree is cut short; ask about one URL or workload of it"),
        (
            !has_cause && has_service && has_balancer && cluster.aws_networks().is_empty(),
            "Target groups, security groups and subnets are read only with --eks-cluster",
        ),
        (
            !has_cause && has_service && cluster.replies.is_none(),
            "No request was sent; --probe shows what the program answers",
        ),
        (!has_cause && has_url, "DNS records outside the cluster were not looked up"),
    ];
    lines.extend(limits.into_iter().filter(|(matters, _)| *matters).map(|(_, line)| line.to_owned()));
    lines
}

/// Reading only what is on the way is no trouble, and `unread` tells of the rest.
pub fn leave_out_what_was_not_wanted(batch: &mut Batch) {
    // `limits` tells of AWS. Nothing else tells of images or Fargate profiles.
    batch.unknown.retain(|(_, kind)| matches!(kind, Kind::Image | Kind::ClusterConfig));
    for judged in &mut batch.findings {
        judged.finding.evidence.retain(|line| !matches!(line, Evidence::Unconfirmed(_)));
    }
}
