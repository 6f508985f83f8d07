//! Whether an absent name is a slip for a name that is there.

use foregate_cluster::View;
use foregate_model::Kind;
use foregate_model::values::text::{are_numbered, nearest};

use super::rights;

/// How many names on each side of the wanted one are compared with it.
pub(crate) const SEARCHED: usize = 100;
/// The work of comparing two names, in the steps of `WorkLimit`.
pub(crate) const COMPARISON: usize = 40;

/// Whether an absent name is one slip away from an object that is there, and that has no use unless it was meant.
pub(crate) fn has_unused_near_miss(kind: Kind, namespace: &str, name: &str, view: View) -> bool {
    let near = view.metadata_around(kind, namespace, name, SEARCHED).take_while(|_| view.spend(COMPARISON));
    let names = near.map(|each| each.name.as_str()).filter(|other| !are_numbered(name, other));
    let Some(meant) = nearest(name, names) else { return false };
    // What has the slip in one place may have the right name in another.
    if kind == Kind::Service {
        return !view.ingresses().in_namespace(namespace).any(|ingress| {
            let routes_to = |service: &str| ingress.paths().any(|path| path.service.name == service);
            routes_to(meant) && !routes_to(name)
        });
    }
    let mut pods = view.workloads_in(namespace).take(rights::SEARCHED).map(|workload| workload.pod());
    !pods.any(|pod| pod.names(kind, meant) && !pod.names(kind, name))
}
