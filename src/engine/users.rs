//! The few objects that may use a given one, for where judging all its neighbours would cost too much.

use crate::analysis::dials::Dial;
use crate::analysis::route::Route;
use crate::cluster::budget::Budget;
use crate::cluster::indexes::Token;
use crate::cluster::record::Record;
use crate::cluster::{Cluster, View};
use crate::model::gateway::Gateway;
use crate::model::gateway_route::GatewayRoute;
use crate::model::service::Service;
use crate::model::workload::Workload;
use crate::model::{Kind, Object, ObjectRef};
use crate::rules::is_needed;
use std::collections::BTreeSet;

/// Whether the webhook says what the deletion of such an object breaks.
pub fn is_foreseen_on_delete(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        ConfigMap | Secret | Service | ServiceAccount | PersistentVolumeClaim | Gateway | ReferenceGrant | NodePool
    ) || matches!(kind, PriorityClass | RuntimeClass | StorageClass | IngressClass | GatewayClass)
}

/// The same, for a creation or an update.
pub fn is_foreseen_on_write(kind: Kind, is_update: bool) -> bool {
    use Kind::*;
    matches!(kind, ResourceQuota | LimitRange | NetworkPolicy)
        || is_update && matches!(kind, ConfigMap | Secret | Service | Namespace | NodePool)
}

/// Whether every user that `of` gives misses such an object once it is deleted.
pub(super) fn are_all_harmed(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, ConfigMap | ServiceAccount | PersistentVolumeClaim | PriorityClass | RuntimeClass)
}

/// Whether a write takes anything away. Most do not.
pub fn narrows(old: Option<&Object>, new: &Object) -> bool {
    match (old, new) {
        (Some(Object::ConfigMap(old)), Object::ConfigMap(new)) => old.data.keys().any(|key| !new.data.has(key)),
        (Some(Object::Secret(old)), Object::Secret(new)) => {
            old.written_keys().zip(new.written_keys()).is_some_and(|(old, new)| old.keys().any(|key| !new.has(key)))
        }
        (Some(Object::Service(old)), Object::Service(new)) => {
            old.spec.ports.iter().any(|port| !new.spec.ports.contains(port))
        }
        (Some(Object::Namespace(old)), Object::Namespace(new)) => old.metadata.labels != new.metadata.labels,
        (Some(Object::NodePool(old)), Object::NodePool(new)) => old.spec != new.spec,
        (Some(Object::ResourceQuota(old)), Object::ResourceQuota(new)) => old.spec != new.spec,
        (Some(Object::LimitRange(old)), Object::LimitRange(new)) => old.spec != new.spec,
        (Some(Object::NetworkPolicy(old)), Object::NetworkPolicy(new)) => old.spec != new.spec,
        _ => true,
    }
}

pub(super) fn of(object: &Object, cluster: &Cluster) -> Vec<ObjectRef> {
    let (namespace, name) = (object.meta().namespace.as_str(), object.meta().name.as_str());
    let workloads = |within: &str, uses: &dyn Fn(&Workload) -> bool| -> Vec<ObjectRef> {
        let all = cluster.workloads();
        let some = within.is_empty().then(|| all.all()).into_iter().flatten().chain(all.in_namespace(within));
        some.filter(|each| uses(each)).map(Workload::id).collect()
    };
    let others = |kinds: &[Kind], within: &str, uses: &dyn Fn(&Object) -> bool| -> Vec<ObjectRef> {
        kinds
            .iter()
            .flat_map(|kind| cluster.stored_in(*kind, within))
            .filter(|each| uses(each))
            .map(Object::id)
            .collect()
    };
    let gateways = [Kind::Gateway, Kind::ListenerSet];
    match object {
        Object::ConfigMap(_) => workloads(namespace, &|each| is_needed(each, false, name)),
        Object::Secret(_) => {
            let pulls_with_it = |each: &Workload| {
                let account = cluster.service_accounts().get(namespace, each.pod().account());
                let of_account = account.into_iter().flat_map(|account| &account.image_pull_secrets);
                each.pod().image_pull_secrets.iter().chain(of_account).any(|each| each.name == name)
            };
            let serves_it = |each: &Object| match each {
                Object::Ingress(ingress) => ingress.spec.tls.iter().any(|tls| tls.secret_name == name),
                _ => each.as_gateway().into_iter().flat_map(Gateway::certificates).any(|each| each.name == name),
            };
            let pods = workloads(namespace, &|each| is_needed(each, true, name) || pulls_with_it(each));
            [pods, others(&[Kind::Ingress], namespace, &serves_it), others(&gateways, "", &serves_it)].concat()
        }
        Object::ServiceAccount(_) => workloads(namespace, &|each| each.pod().account() == name),
        Object::PersistentVolumeClaim(_) => {
            workloads(namespace, &|each| each.pod().claim_names().any(|claim| claim == name))
        }
        Object::Service(service) => {
            [callers(service, cluster), workloads(namespace, &|each| each.spec.service_name == name)].concat()
        }
        Object::PriorityClass(_) => workloads("", &|each| each.pod().priority_class_name == name),
        Object::RuntimeClass(_) => workloads("", &|each| each.pod().runtime_class_name == name),
        Object::StorageClass(_) => {
            let is_unbound = |each: &Object| matches!(each, Object::PersistentVolumeClaim(claim) if claim.spec.volume_name.is_empty());
            let makes_claims = |each: &Workload| {
                !each.spec.volume_claim_templates.is_empty()
                    || each.pod().volumes.iter().any(|each| each.ephemeral.is_some())
            };
            [workloads("", &makes_claims), others(&[Kind::PersistentVolumeClaim], "", &is_unbound)].concat()
        }
        Object::IngressClass(_) => others(
            &[Kind::Ingress],
            "",
            &|each| matches!(each, Object::Ingress(it) if it.class_name().is_none_or(|class| class == name)),
        ),
        Object::GatewayClass(_) => others(&gateways, "", &|_| true),
        Object::Gateway(_) => {
            let kinds = Kind::GATEWAY_ROUTES.into_iter().chain([Kind::ListenerSet]);
            kinds
                .flat_map(|kind| cluster.indexed(kind, Token::new("parent", namespace, name)))
                .map(Object::id)
                .collect()
        }
        Object::ReferenceGrant(_) => others(&[&gateways[..], &Kind::GATEWAY_ROUTES].concat(), "", &|each| {
            reaches_into(each, &[namespace].into())
        }),
        Object::ResourceQuota(_) | Object::LimitRange(_) => workloads(namespace, &|_| true),
        Object::Namespace(_) => workloads(name, &|_| true),
        Object::NetworkPolicy(policy) => with_view(cluster, |view| {
            let selected: Vec<&Workload> = view.workloads_selected(namespace, &policy.spec.pod_selector).collect();
            let services = selected.iter().flat_map(|each| view.services_selecting(namespace, each.pod_labels()));
            let in_front = services.flat_map(|each| {
                [each.id()].into_iter().chain(Dial::all_to(each, view).into_iter().map(|dial| dial.client.id()))
            });
            in_front.chain(selected.iter().map(|each| each.id())).collect()
        }),
        Object::NodePool(_) => {
            let is_on_it = |node: &str| cluster.pods.host(node).is_none_or(|(node, _)| node.pool() == Some(name));
            workloads("", &|each| {
                let mut nodes = cluster.pods.groups_of(each).flat_map(|group| &group.nodes).peekable();
                each.kind != Kind::DaemonSet && (nodes.peek().is_none() || nodes.any(|node| is_on_it(node)))
            })
        }
        _ => Vec::new(),
    }
}

/// The routes that lead to it, and the workloads that name it.
fn callers(service: &Service, cluster: &Cluster) -> Vec<ObjectRef> {
    with_view(cluster, |view| {
        let routes = Route::to(service, view).into_iter().map(Route::id);
        routes.chain(Dial::all_to(service, view).into_iter().map(|dial| dial.client.id())).collect()
    })
}

/// Whether it refers to a Service or a Secret of one of these namespaces.
pub(super) fn reaches_into(object: &Object, namespaces: &BTreeSet<&str>) -> bool {
    let services = object.as_gateway_route().into_iter().flat_map(GatewayRoute::services);
    let mut all = services.chain(object.as_gateway().into_iter().flat_map(Gateway::certificates));
    all.any(|reference| namespaces.contains(reference.namespace.as_str()))
}

/// The workloads that an object selects, if it is a Service.
pub fn selected_by<'a>(object: &Object, cluster: &'a Cluster) -> Vec<&'a Workload> {
    let Object::Service(service) = object else { return Vec::new() };
    let (namespace, selector) = (&service.metadata.namespace, &service.spec.selector);
    let ids: Vec<ObjectRef> =
        with_view(cluster, |view| view.workloads_matching(namespace, selector).map(Workload::id).collect());
    ids.iter().filter_map(|id| cluster.stored(id.kind, &id.namespace, &id.name)?.as_workload()).collect()
}

pub(super) fn with_view<T>(cluster: &Cluster, read: impl FnOnce(View) -> T) -> T {
    read(View::new(cluster, &Record::default(), &Budget::new(Budget::FULL)))
}
