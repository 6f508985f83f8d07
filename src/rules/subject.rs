//! The object under judgement, with what several rules need worked out once.

use std::cell::OnceCell;

use super::Settings;
use super::schedule::outlook::Outlook;
use crate::cluster::Cluster;
use crate::model::Object;
use crate::model::ingress::Ingress;
use crate::model::pod::PodSpec;
use crate::model::service::Service;
use crate::model::workload::Workload;
use crate::scheduler::candidate::Candidate;

pub enum Subject<'a> {
    Workload(Box<Pods<'a>>),
    Service(&'a Service),
    Ingress(&'a Ingress),
    Other(&'a Object),
}

/// A workload and the pods that it will make.
pub struct Pods<'a> {
    pub workload: &'a Workload,
    pub spec: &'a PodSpec,
    cluster: &'a Cluster,
    settings: &'a Settings,
    candidate: OnceCell<Candidate<'a>>,
    outlook: OnceCell<Outlook>,
}

impl<'a> Subject<'a> {
    pub fn new(object: &'a Object, cluster: &'a Cluster, settings: &'a Settings) -> Self {
        match object {
            Object::Workload(workload) => Self::Workload(Box::new(Pods {
                workload,
                spec: workload.pod(),
                cluster,
                settings,
                candidate: OnceCell::new(),
                outlook: OnceCell::new(),
            })),
            Object::Service(service) => Self::Service(service),
            Object::Ingress(ingress) => Self::Ingress(ingress),
            other => Self::Other(other),
        }
    }
}

impl<'a> Pods<'a> {
    /// The Pod as the API server will store it.
    pub fn candidate(&self) -> &Candidate<'a> {
        self.candidate.get_or_init(|| Candidate::new(self.workload, self.cluster))
    }

    /// What the scheduler will make of it.
    pub fn outlook(&self) -> &Outlook {
        self.outlook.get_or_init(|| Outlook::of(self.candidate(), self.cluster, self.settings))
    }
}
