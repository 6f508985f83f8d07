//! The object under judgement, with what several rules need worked out once.

use crate::analysis::pods::Pods;
use crate::analysis::settings::Settings;
use crate::cluster::Cluster;
use crate::model::Object;
use crate::model::ingress::Ingress;
use crate::model::service::Service;

pub enum Subject<'a> {
    Workload(Box<Pods<'a>>),
    Service(&'a Service),
    Ingress(&'a Ingress),
    Other(&'a Object),
}

impl<'a> Subject<'a> {
    pub fn new(object: &'a Object, cluster: &'a Cluster, settings: &'a Settings) -> Self {
        match object {
            Object::Workload(workload) => Self::Workload(Box::new(Pods::new(workload, cluster, settings))),
            Object::Service(service) => Self::Service(service),
            Object::Ingress(ingress) => Self::Ingress(ingress),
            other => Self::Other(other),
        }
    }
}
