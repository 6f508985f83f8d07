//! Follows a workload that cannot run up to the Services and routes that depend on it.

use foregate_cluster::View;
use foregate_model::kinds::service::Service;
use foregate_model::kinds::workload::Workload;

use super::route::Route;

/// A report names this many Services or routes for one cause.
const NAMED: usize = 3;

/// What users will see when none of a workload's pods serves.
pub(crate) fn consequences(workload: &Workload, view: View) -> Vec<String> {
    let view = view.hints();
    if !workload.serves() || view.pods_of(workload).any(|group| group.pod_info.ready) {
        return Vec::new();
    }
    let depends = |service: &&Service| {
        let mut behind = view.workloads_matching(workload.namespace(), &service.spec.selector);
        behind.all(|other| {
            !other.serves() || (other.kind, &other.metadata.name) == (workload.kind, &workload.metadata.name)
        })
    };
    let services = view.services_selecting(workload.namespace(), workload.pod_labels());
    let lines = |service: &Service| {
        [vec![format!("so {} will have no endpoints", service.id())], routes_to_empty(service, view)].concat()
    };
    services.filter(depends).take(NAMED).flat_map(lines).collect()
}

/// The routes that will fail when a Service's endpoints refuse connections.
pub(crate) fn routes_to(service: &Service, view: View) -> Vec<String> {
    routes(service, true, view)
}

/// The routes that will fail when a Service has no endpoints.
pub(crate) fn routes_to_empty(service: &Service, view: View) -> Vec<String> {
    routes(service, false, view)
}

fn routes(service: &Service, has_endpoints: bool, view: View) -> Vec<String> {
    let view = view.hints();
    let line = |route: &Route| {
        let id = route.id();
        match route.alb(view).map(|alb| alb.has_ip_targets(service) && !has_endpoints) {
            Some(true) => format!("so the target group will be empty, and {id} will answer 503 for {route}"),
            Some(false) => {
                format!("so the target group will be empty of healthy targets, and {id} will fail for {route}")
            }
            None => format!("so {id} will {} for {route}", route.failure()),
        }
    };
    let all = Route::to(service, view);
    let firsts = all.chunk_by(Route::has_same_owner).filter_map(<[_]>::first);
    firsts.filter(|route| view.may_tell_of(&route.metadata.namespace)).take(NAMED).map(line).collect()
}
