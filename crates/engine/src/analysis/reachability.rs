//! Whether NetworkPolicies let one pod reach another. What cannot be told is taken to be allowed.

use foregate_cluster::View;
use foregate_cluster::indexes::IndexKey;
use foregate_model::Labels;
use foregate_model::kinds::container::Container;
use foregate_model::kinds::network_policy::{Direction, NetworkPolicy, Peer};
use foregate_model::kinds::pod::PodSpec;
use foregate_model::kinds::pod_labels::is_added_by_controller;
use foregate_model::kinds::service::ServicePort;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::port::{IntOrString, Protocol};
use foregate_model::values::selector::Selector;

/// One end of a connection.
#[derive(Clone, Copy)]
pub enum End<'a> {
    Pods(&'a Workload),
    /// Some address that is no pod's, as a load balancer's.
    Outside,
    Anyone,
}

/// The policies that limit one direction of a workload's traffic, by name. They add up.
pub struct AppliedPolicies<'a> {
    workload: &'a Workload,
    pub(crate) direction: Direction,
    pub(crate) policies: Vec<&'a NetworkPolicy>,
}

impl<'a> AppliedPolicies<'a> {
    /// `None` if the pods are open in this direction, or may be.
    pub fn around(workload: &'a Workload, direction: Direction, view: View<'a>) -> Option<Self> {
        let namespace = workload.namespace();
        let labels = workload.labels_of_new_pod();
        view.network_policies().in_namespace(namespace).next().filter(|_| !workload.pod().host_network)?;
        let mut policies: Vec<&NetworkPolicy> = IndexKey::of_pod(namespace, &labels)
            .flat_map(|index_key| view.network_policies().indexed_in(namespace, index_key))
            .collect();
        policies.retain(|each| {
            each.metadata.namespace == namespace
                && each.rules(direction).is_some()
                && each.spec.pod_selector.matches(&labels)
        });
        policies.sort_by_key(|each| &each.metadata.name);
        policies.dedup_by_key(|each| &each.metadata.name);
        if policies.is_empty() {
            return None;
        }
        Some(Self { workload, direction, policies })
    }

    /// `port` is the one of the pod that is dialled.
    pub(crate) fn lets_through(&self, other: End, (port, protocol): (i32, Protocol), view: View) -> bool {
        let dialled = match (self.direction, other) {
            (Direction::Ingress, _) => Some(self.workload.pod()),
            (Direction::Egress, End::Pods(server)) => Some(server.pod()),
            _ => None,
        };
        let mut rules = self.policies.iter().flat_map(|policy| policy.rules(self.direction).unwrap_or_default());
        rules.any(|rule| {
            let may_name_it = || {
                rule.ports
                    .iter()
                    .any(|each| each.protocol == protocol && matches!(each.port, Some(IntOrString::Text(_))))
            };
            let is_open = match dialled {
                Some(pod) => rule.opens(port, protocol, pod),
                None => rule.opens(port, protocol, &PodSpec::default()) || may_name_it(),
            };
            !view.spend(rule.ports.len() + 4 * rule.peers.len())
                || is_open && (rule.peers.is_empty() || rule.peers.iter().any(|peer| self.may_be(peer, other, view)))
        })
    }

    /// The pods' addresses are not known, so a block may hold any of them. A pod on the host's network is no peer to tell.
    fn may_be(&self, peer: &Peer, other: End, view: View) -> bool {
        match other {
            _ if peer.ip_block.is_some() => true,
            End::Anyone => true,
            End::Outside => false,
            End::Pods(other) if other.pod().host_network => true,
            End::Pods(other) => {
                let is_in_namespace = match &peer.namespace_selector {
                    Some(selector) => view.namespace_matches(other.namespace(), selector) != Some(false),
                    None => other.namespace() == self.workload.namespace(),
                };
                is_in_namespace
                    && peer.pod_selector.as_ref().is_none_or(|selector| may_match(selector, &other.labels_of_new_pod()))
            }
        }
    }
}

fn may_match(selector: &Selector, labels: &Labels) -> bool {
    let mut keys = selector.match_labels.keys().chain(selector.match_expressions.iter().map(|each| each.key.as_str()));
    selector.matches(labels) || keys.any(is_added_by_controller)
}

/// The number behind a Service's port in a workload's pods.
pub fn target_of(port: &ServicePort, workload: &Workload) -> Option<(i32, Protocol)> {
    let number = match port.target() {
        IntOrString::Int(number) => number,
        IntOrString::Text(name) => workload.pod().named_port(&name, port.protocol)?,
    };
    Some((number, port.protocol))
}

/// Whether some network plugin is seen to enforce policies. The VPC CNI's agent runs even where that is switched off.
pub(crate) fn is_enforced(view: View) -> bool {
    const PLUGINS: [&str; 6] = ["antrea", "calico/node", "cilium", "kube-network-policies", "kube-router", "weave-npc"];
    let enforces = |container: &Container| {
        PLUGINS.iter().any(|name| container.image.contains(name))
            || container.args.flag("--enable-network-policy") == Some("true")
    };
    view.daemon_sets().any(|each| each.pod().containers.iter().any(enforces))
}

#[cfg(test)]
mod tests;
