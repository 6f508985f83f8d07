//! Whether a load balancer on instance targets has any node to send traffic to.

use foregate_cluster::View;
use foregate_model::kinds::service::Service;
use foregate_model::{FieldPath, Finding, Verdict};

use super::annotations::syntax::pairs;
use super::fargate::{is_claimed, may_add_nodes};

/// A finding, without a cure, if instance targets leave a Service's pods out of reach.
pub(crate) fn out_of_reach(
    service: &Service,
    node_labels: Option<&str>,
    field: &dyn Fn() -> FieldPath,
    view: View,
) -> Option<Finding> {
    let has_profiles = view.fargate_profiles().next().is_some();
    let mut eligible = view.nodes().filter(|node| node.can_be_target()).peekable();
    let empty = |verdict, why: &str| {
        Finding::new(
            verdict,
            field(),
            format!("will have an empty target group for {}: it uses instance targets, and {why}", service.id()),
        )
    };
    if eligible.peek().is_none() && view.nodes().is_complete && !may_add_nodes(view) {
        let is_fargate_only =
            (has_profiles || view.nodes().next().is_some()) && view.nodes().all(|node| node.is_fargate());
        let verdict = if view.eks_configs().all().is_complete { Verdict::Fails } else { Verdict::Waits };

        return if is_fargate_only {
            Some(empty(verdict, "the cluster has only Fargate, where there is no instance to register"))
        } else {
            None
        };
    }
    if let Some(labels) = node_labels.filter(|_| eligible.peek().is_some())
        && !eligible.any(|node| pairs(labels).all(|(key, value)| node.labels().value(key) == Some(value)))
    {
        return Some(empty(Verdict::Suspect, &format!("no node has the target-node-labels {labels}")));
    }
    if !has_profiles || !service.selects_pods() {
        return None;
    }
    let behind = view.workloads_matching(&service.metadata.namespace, &service.spec.selector).collect::<Vec<_>>();
    let first = behind.first()?;
    if !behind.iter().all(|each| is_claimed(each, view)) {
        return None;
    }
    let outcome = format!(
        "may not reach {}: it uses instance targets, and its pods run on Fargate, which supports only ip targets",
        first.id()
    );
    Some(Finding::suspect(field(), outcome))
}
