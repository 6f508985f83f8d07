//! A workload and the pods that it will make.

use std::cell::OnceCell;

use super::placement::outlook::Outlook;
use super::settings::Settings;
use crate::cluster::Cluster;
use crate::model::pod::PodSpec;
use crate::model::workload::Workload;
use crate::model::{Basis, Finding, Kind};
use crate::scheduler::candidate::Candidate;

pub struct Pods<'a> {
    pub workload: &'a Workload,
    pub spec: &'a PodSpec,
    cluster: &'a Cluster,
    settings: &'a Settings,
    candidate: OnceCell<Candidate<'a>>,
    outlook: OnceCell<Outlook>,
}

impl<'a> Pods<'a> {
    pub fn new(workload: &'a Workload, cluster: &'a Cluster, settings: &'a Settings) -> Self {
        Self { workload, spec: workload.pod(), cluster, settings, candidate: OnceCell::new(), outlook: OnceCell::new() }
    }

    /// The Pod as the API server will store it.
    pub fn candidate(&self) -> &Candidate<'a> {
        self.candidate.get_or_init(|| Candidate::new(self.workload, self.cluster))
    }

    /// What the scheduler will make of it.
    pub fn outlook(&self) -> &Outlook {
        self.outlook.get_or_init(|| Outlook::of(self.candidate(), self.cluster, self.settings))
    }
}

/// The API server stamps a Pod only after every mutation, so no webhook will change a stamped one.
pub fn is_final(workload: &Workload) -> bool {
    workload.kind == Kind::Pod && workload.metadata.creation_timestamp.is_some()
}

/// Why a workload makes no pod for the scheduler just now.
pub fn dormancy(pods: &Pods) -> Option<String> {
    let why = match pods.workload {
        workload if workload.spec.suspend => "it is suspended, so nothing is stuck yet",
        workload if workload.replicas() == 0 => "it has no replicas, so nothing is stuck yet",
        _ if !pods.spec.scheduling_gates.is_empty() => "its pods are gated, and whoever lifts the gate may change them",
        _ => return None,
    };
    Some(why.to_owned())
}

impl Outlook {
    /// Adds to a finding what it rests on, and lowers it where the pods are not wanted yet or capacity may be hidden.
    pub fn qualified(&self, finding: Finding, pods: &Pods) -> Finding {
        let namespace = pods.workload.namespace();
        let mut finding = finding.rests_on([Basis::all(Kind::NodePool, "")]);
        if pods.spec.all_containers().zip(&pods.candidate().containers).any(|((_, written), filled)| {
            filled
                .requests
                .keys()
                .any(|name| !written.resources.requests.has(name) && !written.resources.limits.has(name))
        }) {
            finding = finding.rests_on([Basis::all(Kind::LimitRange, namespace)]);
        }
        if !pods.spec.runtime_class_name.is_empty() {
            finding = finding.rests_on([Basis::named(Kind::RuntimeClass, "", &pods.spec.runtime_class_name)]);
        }
        let stuck = self.stuck.as_ref();
        finding.stops_pods = stuck.is_none_or(|stuck| stuck.placed == 0);
        finding.doubted(dormancy(pods).or_else(|| stuck?.doubt.clone()))
    }
}
