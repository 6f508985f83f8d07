//! The workloads behind a Service, seen from either side.

use std::rc::Rc;

use foldhash::HashMap;
use foregate_cluster::View;
use foregate_model::kinds::container::ContainerPort;
use foregate_model::kinds::service::{Service, ServicePort};
use foregate_model::kinds::workload::Workload;
use foregate_model::values::port::IntOrString;
use foregate_model::values::text::list;
use foregate_model::{Aspect, Doubt, Finding, Kind, Labels, Object};

use super::mutators::sidecar::gets_sidecar;
use super::route::Route;

/// A Service with the long-lived workloads that it selects, of which there is at least one.
#[derive(Clone)]
pub struct Backends<'a> {
    pub service: &'a Service,
    pub workloads: Rc<[&'a Workload]>,
    /// The workload under judgement, if it is not the Service that is judged.
    pub(crate) seen_from: Option<&'a Workload>,
    /// Bare or operator-made pods that are selected too, and may be the ones that serve.
    pub(crate) bystanders: Rc<[&'a Workload]>,
    /// All that is selected declares the same ports.
    pub(crate) is_uniform: bool,
    /// How much the pods say of their ports, with which the rules compare each of the Service's.
    size: usize,
}

/// Few roles may list ReplicationControllers, and few clusters have any. Their being unread only holds back a denial.
const USUAL_KINDS: [Kind; 5] = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::ReplicaSet, Kind::Rollout];

impl<'a> Backends<'a> {
    pub fn of(service: &'a Service, view: View<'a>) -> Option<Self> {
        Self::gather(service, None, view)?.within_budget(view)
    }

    /// Those of a Service, or one for each Service that selects a workload.
    pub fn around(object: &'a Object, view: View<'a>) -> Vec<Self> {
        match object {
            Object::Service(service) => Self::of(service, view).into_iter().collect(),
            Object::Workload(workload) if workload.serves() => {
                let services = view.services_selecting(workload.namespace(), workload.pod_labels());
                // Services with one selector have the same workloads.
                let mut gathered: HashMap<&Labels, Option<Self>> = HashMap::default();
                let of = |service: &'a Service| {
                    let alike = gathered
                        .entry(&service.spec.selector)
                        .or_insert_with(|| Self::gather(service, Some(workload), view));
                    Self { service, ..alike.clone()? }.within_budget(view)
                };
                services.filter_map(of).collect()
            }
            _ => Vec::new(),
        }
    }

    fn gather(service: &'a Service, seen_from: Option<&'a Workload>, view: View<'a>) -> Option<Self> {
        if !service.selects_pods() {
            return None;
        }
        let is_replaced = |stored: &Workload| {
            seen_from.is_some_and(|new| new.kind == stored.kind && new.metadata.name == stored.metadata.name)
        };
        let stored = view.workloads_matching(&service.metadata.namespace, &service.spec.selector);
        let live = stored.filter(|each| !is_replaced(each) && !each.metadata.is_terminating() && !each.is_finished());
        let (workloads, bystanders): (Vec<_>, Vec<_>) =
            seen_from.into_iter().chain(live).partition(|each| each.serves());
        let first = workloads.first()?.pod();
        let all = || workloads.iter().chain(&bystanders).map(|each| each.pod());
        let size = all().flat_map(|pod| pod.running_containers()).map(|one| 4 + one.ports.len() + one.env.len()).sum();
        let is_uniform = all().skip(1).all(|pod| pod.ports().eq(first.ports()));
        Some(Self { service, workloads: workloads.into(), seen_from, bystanders: bystanders.into(), is_uniform, size })
    }

    fn within_budget(self, view: View) -> Option<Self> {
        if !view.spend(self.size.saturating_mul(self.service.spec.ports.len())) {
            return None;
        }
        Some(self)
    }

    /// Everything selected, whether meant to serve or not.
    pub fn selected(&self) -> impl Iterator<Item = &'a Workload> {
        self.workloads.iter().chain(self.bystanders.iter()).copied()
    }

    /// "Deployment shop/api declares 8080 (http)", for each workload.
    pub(crate) fn declarations(&self) -> impl Iterator<Item = String> {
        self.workloads.iter().take(3).map(|workload| match workload.pod().ports().next() {
            Some(_) => format!("{} declares {}", workload.id(), list(workload.pod().ports())),
            None => format!("{} declares no port", workload.id()),
        })
    }

    /// Records that a finding is a disagreement between the Service and the ports of its workloads.
    pub(crate) fn disagreement(&self, finding: Finding, view: View) -> Finding {
        let mut finding = finding.depends_on(Aspect::Ports).doubt(Doubt::Unseen, view.why_unreadable(&USUAL_KINDS));
        finding.peers = self.workloads.iter().skip(self.seen_from.iter().len()).map(|each| each.id()).collect();
        match self.seen_from {
            Some(_) => finding.contradicts(Kind::Service, &self.service.metadata).echo(),
            None => self.workloads.iter().fold(finding, |finding, each| finding.contradicts(each.kind, &each.metadata)),
        }
    }

    /// Whether some selected pod is known to listen where a port of the Service leads.
    pub(crate) fn reaches(&self, port: &ServicePort) -> bool {
        self.selected().any(|workload| match port.target() {
            IntOrString::Int(number) => workload.pod().listens_on(number, port.protocol),
            IntOrString::Text(name) => workload.pod().named_port(&name, port.protocol).is_some(),
        })
    }

    /// The other Services that select any of its workloads.
    pub fn siblings(&self, view: View<'a>) -> Vec<&'a Service> {
        let all = self.workloads.iter().flat_map(|each| view.services_selecting(each.namespace(), each.pod_labels()));
        all.filter(|other| other.metadata.name != self.service.metadata.name && view.spend(other.spec.ports.len()))
            .collect()
    }

    /// Spares a dead Service that nothing is seen to need: charts ship many that are left over or switched off.
    pub(crate) fn unless_needless(&self, finding: Finding, view: View<'a>) -> Finding {
        let sibling = self.siblings(view).into_iter().next().filter(|_| Route::to(self.service, view).is_empty());
        let why = sibling
            .map(|other| format!("nothing routes to it and the pods also have {}, so it may be left over", other.id()));
        finding.doubt(Doubt::Harmless, why)
    }

    pub(crate) fn has_working_port(&self) -> bool {
        self.service.spec.ports.iter().any(|port| self.reaches(port))
    }

    /// Whether there may be containers behind the Service that cannot be seen.
    pub(crate) fn may_hide_listeners(&self, view: View) -> bool {
        self.workloads.iter().any(|workload| gets_sidecar(workload, view))
            || view.why_unreadable(&USUAL_KINDS).is_some()
    }
}

/// Whether a port of a Service leads to a declared port.
pub(crate) fn leads_to(port: &ServicePort, declared: &ContainerPort) -> bool {
    port.protocol == declared.protocol
        && match port.target() {
            IntOrString::Int(number) => number == declared.container_port,
            IntOrString::Text(name) => name == declared.name,
        }
}
