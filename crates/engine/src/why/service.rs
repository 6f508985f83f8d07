//! The links of a Service.

use foregate_cluster::Lookup;
use foregate_model::kinds::ingress::BackendPort;
use foregate_model::kinds::service::{Service, ServicePort};
use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::list;
use foregate_model::{Kind, ObjectRef};

use super::link::{Link, Part, Precision, State};
use super::trace::Trace;
use crate::analysis::controller::ALB_CONTROLLER;
use crate::analysis::health::Health;
use crate::analysis::health::endpoints::Endpoints;
use crate::analysis::nlb::{Nlb, Owner};
use crate::analysis::scaling::Scaling;

/// How many of a Service's workloads are followed, those with trouble first.
const WORKLOADS: usize = 8;

impl<'a> Trace<'a> {
    /// A Service as a route names it.
    pub fn backend(&mut self, namespace: &str, name: &str, port: &BackendPort) {
        let id = ObjectRef::new(Kind::Service, namespace, name);
        match self.view.services().get(namespace, name) {
            Lookup::Found(service) => match service.spec.ports.iter().find(|each| port.matches(each)) {
                None if !service.is_external_name() => {
                    let detail = format!("has no port {port}, only {}", list(&service.spec.ports));
                    self.add(Link::new(id, State::Unknown, detail));
                }
                port => self.service(service, port),
            },
            Lookup::Absent => {
                self.add(Link::broken(id, "does not exist", Precision::Consequence, "create it, or name another"))
            }
            Lookup::Unknown => self.add(Link::unseen(id)),
        }
    }

    pub fn service(&mut self, service: &'a Service, port: Option<&'a ServicePort>) {
        self.service_and(service, port, |_| {});
    }

    pub fn service_with_its_routes(&mut self, service: &'a Service) {
        self.service_and(service, None, |trace| trace.routes_to(service));
    }

    fn service_and(&mut self, service: &'a Service, port: Option<&'a ServicePort>, more: impl FnOnce(&mut Self)) {
        // A visit to all of its ports covers each.
        if self.has_visited(service.id(), 0) || !self.visit(service.id(), port.map_or(0, |port| port.port)) {
            return;
        }
        let position = service.spec.ports.iter().position(|each| Some(each) == port);
        let link =
            self.link_of_service(service, port).judged(Part(Vec::from_iter(position.map(|at| ("ports", vec![at])))));
        self.under(link, |trace| {
            if service.is_load_balancer()
                && Nlb::of(service, trace.view, None).is_some_and(|nlb| nlb.owner == Owner::Controller)
            {
                trace.controller(ALB_CONTROLLER, None);
            }
            trace.target_groups(service);
            let mut behind = trace.behind(service);
            behind.sort_by_key(|each| each.ready >= each.wanted);
            trace.probe(service, port, &Vec::from_iter(behind.iter().map(|each| each.workload)));
            for each in behind.iter().take(WORKLOADS) {
                trace.workload(each.workload);
            }
            more(trace);
        });
    }

    fn behind(&self, service: &'a Service) -> Vec<Health<'a>> {
        let selected = self.view.workloads_matching(&service.metadata.namespace, &service.spec.selector);
        let serves = |each: &&Workload| {
            service.selects_pods() && (each.serves() || each.kind == Kind::Pod && !each.is_finished())
        };
        selected.filter(serves).map(|each| Health::counted(each, self.view)).collect()
    }

    pub fn link_of_service(&mut self, service: &'a Service, port: Option<&ServicePort>) -> Link {
        let id = service.id();
        let view = self.view;
        if service.is_external_name() {
            return Link::new(id, State::Unknown, "is an alias of an outside name, which is not followed");
        }
        let sees_pods = self.need(&[Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::Pod], &id.namespace);
        self.need(&Kind::WORKLOADS, &id.namespace);
        let sees_slices = self.need(&[Kind::EndpointSlice], &id.namespace);
        self.need(&[Kind::Event], &id.namespace);
        let behind = self.behind(service);
        let is_real = service.metadata.creation_timestamp.is_some();
        // Where no slice is to be seen, the pods tell what it would hold.
        let by_pods = || {
            let has_port = |each: &&Health| {
                port.is_none_or(|port| crate::analysis::reachability::target_of(port, each.workload).is_some())
            };
            let (ready, all) = behind
                .iter()
                .filter(has_port)
                .fold((0, 0), |(ready, all), each| (ready + each.ready, all + each.present));
            let is_known = if service.selects_pods() {
                sees_pods
            } else {
                sees_slices && view.endpoints().get(&id.namespace, &id.name).found().is_none()
            };
            if is_known && (is_real || all > 0) || !behind.is_empty() && behind.iter().all(|each| each.wanted == 0) {
                Some(Endpoints { ready, all })
            } else {
                None
            }
        };
        let way = |port: &ServicePort| format!("{} to {}", port.port, port.target());
        let ways = port.map_or_else(|| list(service.spec.ports.iter().map(way)), way);
        let address = service.status.addresses().next().map(|first| format!(", at {first}")).unwrap_or_default();
        let Some(Endpoints { ready, all }) = Endpoints::of(service, port, view).or_else(by_pods) else {
            return Link::new(id, State::Unknown, format!("forwards {ways}, to endpoints that are not to be seen"));
        };
        let detail = format!("has {ready} of {all} endpoints ready, and forwards {ways}{address}");
        let sleeps = |each: &Health| {
            each.wanted == 0
                && Scaling::all_of(each.workload, view).iter().any(|scaler| scaler.kind == Kind::ScaledObject)
        };
        match behind.as_slice() {
            _ if ready > 0 => Link::new(id, State::Ok, detail),
            [] if service.selects_pods() => Link::broken(
                id,
                detail,
                Precision::Symptom,
                format!("deploy pods with the labels {}, or correct its selector", service.spec.selector),
            ),
            [] => Link::broken(
                id,
                detail,
                Precision::Symptom,
                "give it a selector, or an EndpointSlice with a ready address",
            ),
            all if self.need(&[Kind::ScaledObject], &id.namespace) && all.iter().any(sleeps) => Link::broken(
                id,
                detail,
                Precision::Symptom,
                "KEDA has scaled it to zero; check the trigger that should wake it",
            ),
            all if all.iter().all(|each| each.wanted == 0) => {
                let names = list(all.iter().map(|each| each.workload.id()));
                Link::broken(
                    id,
                    format!("has no endpoints, since {names} is at zero replicas"),
                    Precision::Cause,
                    format!("scale {names} up"),
                )
            }
            _ => Link::broken(id, detail, Precision::Consequence, "wait for its pods, which show no fault so far"),
        }
    }
}
