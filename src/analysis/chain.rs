//! Follows a workload that cannot run up to the Services and Ingresses that depend on it.

use super::alb::owner::Alb;
use crate::cluster::Cluster;
use crate::model::service::Service;
use crate::model::workload::Workload;

/// A report names this many Services or Ingresses for one cause.
const NAMED: usize = 3;

/// What users will see when none of a workload's pods serves.
pub fn consequences(workload: &Workload, cluster: &Cluster) -> Vec<String> {
    if !workload.serves() || cluster.pods.groups_of(workload).any(|group| group.shape.ready) {
        return Vec::new();
    }
    let depends = |service: &&Service| {
        let behind = cluster.workloads_matching(workload.namespace(), &service.spec.selector);
        behind.iter().all(|other| {
            !other.serves() || (other.kind, &other.metadata.name) == (workload.kind, &workload.metadata.name)
        })
    };
    let services = cluster.services_selecting(workload.namespace(), workload.pod_labels());
    let lines = |service: &Service| {
        [vec![format!("so {} will have no endpoints", service.id())], routes_to_empty(service, cluster)].concat()
    };
    services.into_iter().filter(depends).take(NAMED).flat_map(lines).collect()
}

/// The Ingresses that will fail when a Service's endpoints refuse connections.
pub fn routes_to(service: &Service, cluster: &Cluster) -> Vec<String> {
    routes(service, true, cluster)
}

/// The Ingresses that will fail when a Service has no endpoints.
pub fn routes_to_empty(service: &Service, cluster: &Cluster) -> Vec<String> {
    routes(service, false, cluster)
}

fn routes(service: &Service, has_endpoints: bool, cluster: &Cluster) -> Vec<String> {
    let ingresses = cluster.ingresses_routing_to(&service.metadata.namespace, &service.metadata.name);
    let line = |ingress: &crate::model::ingress::Ingress| {
        let route = ingress.routes().find(|route| route.service.name == service.metadata.name)?;
        let id = ingress.id();
        Some(match Alb::of(ingress, cluster).map(|alb| alb.has_ip_targets(service) && !has_endpoints) {
            Some(true) => format!("so the target group will be empty, and {id} will answer 503 for {route}"),
            Some(false) => {
                format!("so the target group will be empty of healthy targets, and {id} will fail for {route}")
            }
            None => format!("so {id} will answer 503 for {route}"),
        })
    };
    ingresses.into_iter().take(NAMED).filter_map(line).collect()
}
