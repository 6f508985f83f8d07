//! Which declared port a dead port of a Service evidently means.

use foregate_cluster::View;
use foregate_model::kinds::container::ContainerPort;
use foregate_model::kinds::service::ServicePort;
use foregate_model::values::port::IntOrString;
use foregate_model::values::text::nearest;

use super::backends::{Backends, leads_to};
use super::listening::is_side_port;

/// Names that people give to a program's main port, whatever it speaks.
const MAIN_NAMES: [&str; 10] = ["api", "app", "default", "http", "main", "server", "service", "tcp", "ui", "web"];

/// Whether a Service that clients use leads to a declared port. A headless one only gives the pods their names.
pub(crate) fn is_reached<'a>(declared: &ContainerPort, backends: &Backends<'a>, view: View<'a>) -> bool {
    let leads_there = |port: &ServicePort| view.spend(1) && leads_to(port, declared);
    backends.service.spec.ports.iter().any(leads_there)
        || backends.siblings(view).iter().any(|other| !other.is_headless() && other.spec.ports.iter().any(leads_there))
}

/// Whether the pods have a port that `port` is evidently meant for, and that nothing reaches. If not, the apply that
/// brings the Service may be about to give them a further port.
pub(crate) fn has_evident_target<'a>(port: &ServicePort, backends: &Backends<'a>, view: View<'a>) -> bool {
    let wanted = match port.target() {
        IntOrString::Text(name) => name,
        IntOrString::Int(_) => port.name.clone(),
    };
    let mut declared = backends.workloads.iter().flat_map(|workload| workload.pod().ports());
    declared.any(|each| has_same_purpose(&wanted, &each.name) && !is_reached(each, backends, view))
}

fn has_same_purpose(one: &str, other: &str) -> bool {
    if one.is_empty() || other.is_empty() {
        return !is_side_port(one) && !is_side_port(other);
    }
    if one == other || nearest(one, [other]).is_some() {
        return true;
    }
    let is_main = |name: &str| name.split('-').any(|part| MAIN_NAMES.contains(&part));
    let share_a_word = one.split('-').any(|part| other.split('-').any(|theirs| theirs == part));
    is_side_port(one) == is_side_port(other) && (share_a_word || is_main(one) && is_main(other))
}
