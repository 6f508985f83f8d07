//! Runs a check on a Service and its workloads, from either side.

use crate::analysis::backends::Backends;
use crate::analysis::pods::Pods;
use crate::model::service::Service;
use crate::rules::Context;

/// Runs a check on the Service under judgement.
pub fn from_service(service: &Service, context: &mut Context, check: fn(&Backends, &mut Context)) {
    if let Some(backends) = Backends::of(service, context.cluster) {
        check(&backends, context);
    }
}

/// Runs a check on each Service that selects the workload under judgement.
pub fn from_workload(pods: &Pods, context: &mut Context, check: fn(&Backends, &mut Context)) {
    let cluster = context.cluster;
    Backends::around(pods.workload, cluster).for_each(|backends| check(&backends, context));
}
