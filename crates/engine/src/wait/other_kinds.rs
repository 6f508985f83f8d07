//! When an object that is no workload is done: Services, routes, claims, and what brings a Secret or a node.

use foregate_cluster::View;
use foregate_cluster::indexes::IndexKey;
use foregate_model::kinds::gateway_route::GatewayRoute;
use foregate_model::kinds::meta::Condition;
use foregate_model::kinds::service::Service;
use foregate_model::kinds::storage::PersistentVolumeClaim;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::list;
use foregate_model::{Effect, Kind, Object, ObjectRef};

use super::Standing;
use super::obstacle::{Obstacle, Patience};
use super::pod_obstacles::{is_certain, is_undoubted};
use crate::Judged;
use crate::analysis::alb::owner::Alb;
use crate::analysis::gateway::backends::BackendRef;
use crate::analysis::health::conditions::has_succeeded;
use crate::analysis::health::endpoints::Endpoints;
use crate::analysis::health::{node_pools, secrets, why_unbound};
use crate::analysis::makers::{maker_of_pods, workloads_made_for};
use crate::analysis::route::Route;
use crate::analysis::scaling::Scaling;

/// Of the objects in files and releases, only these are watched.
pub fn has_something_to_wait_for(kind: Kind) -> bool {
    let has_pods = kind.is_workload() && kind != Kind::CronJob || kind.row().is_some_and(|row| !row.pods.is_empty());
    has_pods
        || kind.carries_traffic() && kind != Kind::IstioGateway
        || kind == Kind::PersistentVolumeClaim
        || has_conditions(kind)
}

fn has_conditions(kind: Kind) -> bool {
    secrets::MAKERS.contains(&kind) || node_pools::KINDS.contains(&kind)
}

pub fn needed_for(object: &Object) -> Vec<Kind> {
    match object {
        Object::Service(_) => [&Kind::WORKLOADS[..], &[Kind::EndpointSlice, Kind::ScaledObject]].concat(),
        Object::PersistentVolumeClaim(_) => vec![Kind::Pod, Kind::Event, Kind::StorageClass],
        _ if !object.meta().pod_groups().is_empty() => Kind::WORKLOADS.to_vec(),
        _ => Vec::new(),
    }
}

/// `findings` are those of all rules on the object.
pub fn standing_of(object: &Object, is_needed: bool, findings: &[Judged], view: View) -> Standing {
    let mut standing = match (object, object.as_gateway_route(), object.as_gateway()) {
        (Object::Service(service), ..) => of_service(service, is_needed, view),
        (Object::PersistentVolumeClaim(claim), ..) => of_claim(claim, view),
        (Object::Ingress(ingress), ..) if Alb::of(ingress, view).is_some() && !ingress.status.is_served() => {
            Standing::waiting("has no load balancer yet")
        }
        (_, Some(route), _) => of_route(route),
        (.., Some(gateway)) if is_true("Programmed", &gateway.status.conditions, object) => {
            Standing::done("is programmed")
        }
        (.., Some(_)) => Standing::waiting("is not programmed yet"),
        _ if has_conditions(object.kind()) && has_succeeded(object) => Standing::done("is ready"),
        _ if has_conditions(object.kind()) => Standing::waiting("is not ready yet"),
        _ if !object.meta().pod_groups().is_empty() => of_custom_resource(object, view),
        _ => Standing::done("exists"),
    };
    standing.rests_on.extend(backends_of(object, view));

    // A route that is accepted may still lead nowhere. A Service that nothing needs may wait for pods for ever.
    let may_be_idle = object.kind() == Kind::Service && !is_needed;
    let must_work = object.kind().carries_traffic();
    let is_waiting = standing.must_hold_for.is_none();
    for judged in findings.iter().filter(|judged| judged.is_error()) {
        let finding = &judged.finding;
        let patience = match finding.effect {
            _ if !is_waiting && !must_work => continue,
            // Pods that are late are told of by their workload, or by `of_service`.
            Effect::NoEndpoints if !is_certain(judged) => continue,
            _ if is_certain(judged) => Patience::Short,
            Effect::Observed if is_waiting => Patience::Medium,
            _ if is_undoubted(judged) && !may_be_idle => Patience::Medium,
            _ => continue,
        };
        if standing.must_hold_for.take().is_some() {
            standing.text = finding.outcome.to_string();
        }
        let key = format!("{} {}", judged.rule, finding.key);
        standing.obstacles.push(Obstacle::new(key, patience, finding.outcome.to_string(), finding.fix.to_string()));
    }
    standing
}

fn is_true(name: &str, conditions: &[Condition], object: &Object) -> bool {
    conditions.iter().any(|each| each.is(name, "True") && each.is_about(object.meta()))
}

/// The Services that a route leads to. The rules tell of one that is absent.
fn backends_of(object: &Object, view: View) -> Vec<ObjectRef> {
    let mut routes: Vec<Route> = Route::all_of(object).collect();
    if let Some(route) = object.as_gateway_route() {
        let backends = BackendRef::all_of(object.kind(), route);
        routes.extend(
            backends.filter(|each| each.has_traffic() && each.target.is_core("Service")).map(Route::of_backend),
        );
    }
    routes.retain(|route| !view.services().get(route.namespace, route.service).is_absent());
    routes.iter().map(|route| ObjectRef::new(Kind::Service, route.namespace, route.service)).collect()
}

fn of_route(route: &GatewayRoute) -> Standing {
    // A mesh need not write a status for a Service that is a parent.
    if route.spec.parent_refs.iter().any(|parent| parent.kind == "Service") {
        return Standing::done("exists");
    }
    let conditions =
        || route.status.parents.iter().flat_map(|each| &each.conditions).filter(|each| each.is_about(&route.metadata));
    if !conditions().any(|each| each.is("Accepted", "True")) {
        Standing::waiting("is not accepted yet")
    } else if conditions().any(|each| each.is("ResolvedRefs", "False")) {
        Standing::waiting("has a reference that is not resolved")
    } else {
        Standing::done("is accepted")
    }
}

fn of_service(service: &Service, is_needed: bool, view: View) -> Standing {
    let meta = &service.metadata;
    if service.is_external_name() {
        return Standing::done("is an alias of an outside name");
    }
    let selected = view.workloads_matching(&meta.namespace, &service.spec.selector);
    let serves =
        |each: &&Workload| service.selects_pods() && (each.serves() || each.kind == Kind::Pod && !each.is_finished());
    let workloads: Vec<&Workload> = selected.filter(serves).collect();
    // A user who may not read EndpointSlices still sees the pods.
    let ready_pods = || {
        let groups = view.pods_labelled(&meta.namespace, &service.spec.selector);
        groups.filter(|group| service.selects_pods() && group.pod_info.ready).map(|group| group.nodes.len()).sum()
    };
    let ready = match Endpoints::of(service, None, view) {
        Some(endpoints) => endpoints.ready,
        None if view.why_unreadable(&[Kind::EndpointSlice]).is_some() => ready_pods(),
        None => 0,
    };
    let wanted: Vec<ObjectRef> = workloads.iter().filter(|each| each.replicas() > 0).map(|each| each.id()).collect();
    let sleeps = |each: &&Workload| Scaling::all_of(each, view).iter().any(|scaler| scaler.kind == Kind::ScaledObject);
    let lacks_address = service.is_load_balancer() && !service.status.is_served();
    if ready > 0 && lacks_address {
        Standing::waiting("has no load balancer yet")
    } else if ready > 0 {
        Standing::done("has ready endpoints")
    } else if !is_needed && !service.is_load_balancer() {
        // Its selector may pick only a leader or a canary, and its workloads are waited for by themselves.
        Standing::done("has no ready endpoint, and no route here needs one")
    } else if !wanted.is_empty() {
        Standing { rests_on: wanted, ..Standing::waiting("has no ready endpoint yet") }
    } else if workloads.iter().any(sleeps) {
        Standing::done("has no endpoint, since KEDA has scaled it to zero")
    } else if !workloads.is_empty() {
        let names = list(workloads.iter().map(|each| each.id()));
        Standing::blocked(
            format!("has no endpoint, since {names} is at zero replicas"),
            Patience::Short,
            format!("scale {names} up"),
        )
    } else if !service.selects_pods() || maker_of_pods(meta, &service.spec.selector, view).is_some() {
        Standing::waiting("has no ready endpoint yet")
    } else {
        let what = format!("selects no pod, since none has the labels {}", service.spec.selector);
        Standing::blocked(what, Patience::Short, "correct its selector, or deploy its workload")
    }
}

fn of_claim(claim: &PersistentVolumeClaim, view: View) -> Standing {
    let meta = &claim.metadata;
    if claim.status.phase == "Bound" {
        return Standing::done("is bound");
    }
    if let Some(why) = why_unbound(claim, view) {
        return Standing::blocked(
            why,
            Patience::Long,
            "correct what its Event names, in the claim, its class or its driver",
        );
    }
    let key = IndexKey::new(Kind::PersistentVolumeClaim.name(), &meta.namespace, &meta.name);
    let waits_for_a_pod =
        view.events().indexed_in(&meta.namespace, key).any(|event| event.reason == "WaitForFirstConsumer")
            || view.storage_class_of(claim).is_some_and(|class| class.volume_binding_mode == "WaitForFirstConsumer");
    let is_used = view.pods_in(&meta.namespace).any(|group| group.pod_info.claims.contains(&meta.name));
    if waits_for_a_pod && !is_used {
        Standing::done("will be bound when a pod uses it")
    } else {
        Standing::waiting("is not bound yet")
    }
}

/// Only its pods tell, since each operator has a status of its own.
fn of_custom_resource(object: &Object, view: View) -> Standing {
    let made = workloads_made_for(&object.id(), view);
    let serves = object.workloads().iter().any(|group| group.serves() && group.replicas() > 0);
    if !serves {
        return Standing::done("exists");
    } else if made.is_empty() {
        return Standing::waiting("has no pods yet");
    }
    let rests_on: Vec<ObjectRef> = made.iter().filter(|each| !each.is_like_a_job()).map(|each| each.id()).collect();
    Standing { rests_on, ..Standing::done(format!("has {}", list(made.iter().map(|each| each.id())))) }
}
