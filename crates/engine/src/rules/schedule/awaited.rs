//! Labels that no node has, and that nodes which cannot be seen yet may bring.

use std::collections::BTreeSet;

use foregate_cluster::View;
use foregate_model::kinds::node::{COMPUTE_TYPE, EKSCTL_GROUP, HOSTNAME, MANAGED_GROUP, Node};
use foregate_model::values::selector::Requirement;
use foregate_model::values::text::{are_numbered, nearest};

use crate::analysis::placement::describe::unmet;
use crate::analysis::pods::Pods;

/// Why a pod that `nearest_node` refuses may be waiting for nodes of its own, rather than be wrong.
pub fn nodes_to_come(pods: &Pods, nearest_node: &Node, view: View) -> Option<String> {
    let unmet = unmet(pods.pending_pod(), nearest_node);
    let known: BTreeSet<(&str, &str)> = if unmet.is_empty() { return None } else { labels(view).collect() };
    let wanted = || unmet.iter().map(|(_, each)| each);
    if !view.spend(known.len().saturating_mul(unmet.len())) || wanted().any(|each| is_near_miss(each, &known)) {
        return None;
    }
    let mut new =
        wanted().filter(|each| !known.iter().any(|(key, value)| *key == each.key && each.allows(Some(value))));
    let names_group = |each: &Requirement| [MANAGED_GROUP, EKSCTL_GROUP].contains(&each.key.as_str());
    if new.clone().any(names_group) {
        let configs = view.eks_configs().all();
        return if !configs.is_complete {
            Some("the node groups were not read, so that one may only be empty for now".to_owned())
        } else {
            None
        };
    }
    let meta = &pods.workload.metadata;
    let is_released = !meta.releases().is_empty() || meta.is_hook();
    let has_karpenter = || !view.node_pools().is_empty() || !view.ec2_node_classes().is_empty();
    // No pool makes a particular node, or one of Fargate.
    let is_beyond_pools =
        new.clone().any(|each| [HOSTNAME, "metadata.name", COMPUTE_TYPE].contains(&each.key.as_str()));
    if !is_released || is_beyond_pools || new.next().is_none() || !has_karpenter() {
        return None;
    }
    Some("its release may bring a NodePool for it, since Helm sends custom resources last".to_owned())
}

fn is_near_miss(wanted: &Requirement, known: &BTreeSet<(&str, &str)>) -> bool {
    let values = || known.iter().filter(|(key, _)| *key == wanted.key).map(|(_, value)| *value);
    if values().next().is_some() {
        return wanted
            .values
            .iter()
            .any(|value| nearest(value, values().filter(|other| !are_numbered(value, other))).is_some());
    }
    let has_other_prefix = |(key, value): &(&str, &str)| {
        key.rsplit('/').next() == wanted.key.rsplit('/').next() && wanted.allows(Some(value))
    };
    nearest(&wanted.key, known.iter().map(|(key, _)| *key)).is_some() || known.iter().any(has_other_prefix)
}

/// Every label that a node has, or that a NodePool or node group would give one.
pub fn labels(view: View<'_>) -> impl Iterator<Item = (&str, &str)> {
    let pools = view.node_pools().all().map(|pool| &pool.spec.template);
    let required = view
        .node_pools()
        .all()
        .flat_map(|pool| &pool.spec.template.spec.requirements)
        .filter(|each| each.operator == "In");
    let groups =
        view.eks_configs().all().flat_map(|config| config.managed_node_groups.iter().chain(&config.node_groups));
    let maps = view
        .nodes()
        .map(|node| node.labels())
        .chain(pools.map(|template| &template.metadata.labels))
        .chain(groups.map(|group| &group.labels));
    let named = view.node_pools().all().map(|pool| ("karpenter.sh/nodepool", pool.metadata.name.as_str()));
    (maps.flat_map(|map| map.iter().map(|(key, value)| (key, value.as_str()))).chain(named))
        .chain(required.flat_map(|each| each.values.iter().map(|value| (each.key.as_str(), value.as_str()))))
}
