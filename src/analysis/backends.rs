//! The workloads behind a Service, seen from either side.

use crate::cluster::Cluster;
use crate::model::port::IntOrString;
use crate::model::service::{Service, ServicePort};
use crate::model::text::list;
use crate::model::workload::Workload;
use crate::model::{Basis, Finding, Kind};

/// A Service with the long-lived workloads that it selects, of which there is at least one.
pub struct Backends<'a> {
    pub service: &'a Service,
    pub workloads: Vec<&'a Workload>,
    /// The workload under judgement, if it is not the Service that is judged.
    pub seen_from: Option<&'a Workload>,
    /// Bare or operator-made pods that are selected too, and may be the ones that serve.
    pub bystanders: Vec<&'a Workload>,
}

impl<'a> Backends<'a> {
    pub fn of(service: &'a Service, cluster: &'a Cluster) -> Option<Self> {
        Self::gather(service, None, cluster)
    }

    /// One for each Service that selects a workload.
    pub fn around(workload: &'a Workload, cluster: &'a Cluster) -> impl Iterator<Item = Self> {
        let services = if workload.serves() {
            cluster.services_selecting(workload.namespace(), workload.pod_labels())
        } else {
            Vec::new()
        };
        services.into_iter().filter_map(move |service| Self::gather(service, Some(workload), cluster))
    }

    fn gather(service: &'a Service, seen_from: Option<&'a Workload>, cluster: &'a Cluster) -> Option<Self> {
        if !service.selects_pods() {
            return None;
        }
        let is_replaced = |stored: &Workload| {
            seen_from.is_some_and(|new| new.kind == stored.kind && new.metadata.name == stored.metadata.name)
        };
        let stored = cluster.workloads_matching(&service.metadata.namespace, &service.spec.selector);
        let live = stored
            .into_iter()
            .filter(|each| !is_replaced(each) && !each.metadata.is_terminating() && !each.is_finished());
        let (workloads, bystanders): (Vec<_>, Vec<_>) =
            seen_from.into_iter().chain(live).partition(|each| each.serves());
        (!workloads.is_empty()).then_some(Self { service, workloads, seen_from, bystanders })
    }

    /// Everything selected, whether meant to serve or not.
    pub fn selected(&self) -> impl Iterator<Item = &'a Workload> {
        self.workloads.iter().chain(&self.bystanders).copied()
    }

    /// "Deployment shop/api declares 8080 (http)", for each workload.
    pub fn declarations(&self) -> impl Iterator<Item = String> {
        self.workloads.iter().take(3).map(|workload| match workload.pod().ports().next() {
            Some(_) => format!("{} declares {}", workload.id(), list(workload.pod().ports())),
            None => format!("{} declares no port", workload.id()),
        })
    }

    /// Records that a finding is a disagreement between the Service and its workloads.
    pub fn disagreement(&self, finding: Finding) -> Finding {
        let finding = finding.rests_on(Basis::workloads(&self.service.metadata.namespace));
        match self.seen_from {
            Some(_) => finding.contradicts(Kind::Service, &self.service.metadata).echo(),
            None => self.workloads.iter().fold(finding, |finding, each| finding.contradicts(each.kind, &each.metadata)),
        }
    }

    /// Whether some selected pod is known to listen where a port of the Service leads.
    pub fn reaches(&self, port: &ServicePort) -> bool {
        self.selected().any(|workload| match port.target() {
            IntOrString::Int(number) => workload.pod().listens_on(number, port.protocol),
            IntOrString::Text(name) => workload.pod().named_port(&name, port.protocol).is_some(),
        })
    }

    pub fn has_working_port(&self) -> bool {
        self.service.spec.ports.iter().any(|port| self.reaches(port))
    }

    /// Why there may be containers behind the Service that cannot be seen.
    pub fn doubt(&self, cluster: &Cluster) -> Option<String> {
        match self.workloads.iter().find(|workload| gets_sidecar(workload, cluster)) {
            Some(injected) => {
                Some(format!("a sidecar is injected into the pods of {}, and may listen there", injected.id()))
            }
            None => Kind::SERVING
                .iter()
                .filter(|kind| cluster.has_tried(**kind))
                .find_map(|kind| cluster.why_unknown(*kind)),
        }
    }
}

/// Meshes and agents are switched on by a label or annotation on the pod or its namespace.
pub fn gets_sidecar(workload: &Workload, cluster: &Cluster) -> bool {
    let pod = &workload.spec.template.metadata;
    let namespace = cluster.namespaces().named(workload.namespace()).map(|namespace| &namespace.metadata);
    let is_switch = |key: &str| {
        (key.contains("inject") && !key.starts_with("elbv2.")) || key == "istio.io/rev" || key == "dapr.io/enabled"
    };
    let mut marks =
        [Some(pod), namespace].into_iter().flatten().flat_map(|meta| meta.labels.iter().chain(meta.annotations.iter()));
    marks.any(|(key, value)| is_switch(key) && !matches!(value.as_str(), "false" | "disabled"))
}
