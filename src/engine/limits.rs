//! Bounds on the work that one object can cause. Some rules compare every pair of ports or paths.

use std::time::Duration;

use crate::model::Object;
use crate::model::workload::Workload;

pub const TIME_FOR_AN_OBJECT: Duration = Duration::from_secs(2);
pub const FINDINGS_OF_A_RULE: usize = 100;
const CONTAINERS: usize = 500;
const ITEMS: usize = 2_500;
const REFERENCES: usize = 20_000;

/// Names the limit that an object is over, if any.
pub fn exceeded_by(object: &Object) -> Option<String> {
    let over = |count: usize, limit: usize, what: &str| {
        (count > limit).then(|| format!("it has over the limit of {limit} {what}"))
    };
    let meta = object.meta();
    over(meta.labels.len() + meta.annotations.len(), ITEMS, "labels and annotations").or_else(|| match object {
        Object::Service(service) => {
            over(service.spec.ports.len() + service.spec.selector.len(), ITEMS, "ports and selectors")
        }
        Object::Ingress(ingress) => {
            over(ingress.spec.rules.iter().map(|rule| rule.http.paths.len().max(1)).sum(), ITEMS, "paths")
        }
        Object::Workload(workload) => {
            let containers = || workload.pod().all_containers().map(|(_, container)| container);
            over(containers().count(), CONTAINERS, "containers")
                .or_else(|| {
                    over(
                        containers().map(|each| each.env.len() + each.env_from.len() + each.volume_mounts.len()).sum(),
                        REFERENCES,
                        "variables and mounts",
                    )
                })
                .or_else(|| {
                    over(constraints(workload), ITEMS, "ports, resources, volumes, labels and scheduling constraints")
                })
        }
        _ => None,
    })
}

fn constraints(workload: &Workload) -> usize {
    let (spec, affinity) = (workload.pod(), &workload.pod().affinity);
    let of_containers = spec
        .all_containers()
        .map(|(_, each)| each.ports.len() + each.resources.requests.len() + each.resources.limits.len());
    let node_terms = affinity
        .node_affinity
        .required
        .iter()
        .flat_map(|required| &required.node_selector_terms)
        .map(|term| term.match_expressions.len().max(1));
    let others = [
        spec.resources.requests.len() + spec.resources.limits.len() + spec.overhead.len(),
        spec.volumes.len() + workload.spec.volume_claim_templates.len(),
        spec.tolerations.len() + spec.node_selector.len() + spec.topology_spread_constraints.len(),
        affinity.pod_affinity.required.len() + affinity.pod_anti_affinity.required.len(),
        workload.pod_labels().len(),
    ];
    of_containers.chain(node_terms).chain(others).sum()
}
