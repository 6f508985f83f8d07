//! Whether the API server refuses a workload's pods.

use foregate_cluster::View;
use foregate_model::values::remark::Remark;
use foregate_model::{Kind, ObjectRef};

use super::Health;
use super::warnings::RecentWarnings;

/// In the API server's words.
pub fn refusal_of<'a>(health: &Health<'a>, view: View<'a>) -> Option<&'a Remark> {
    let mut conditions = health.workload.status.conditions.iter();
    let condition = conditions.find(|each| each.is("ReplicaFailure", "True") && each.reason == "FailedCreate");
    condition.map(|each| &each.message).or_else(|| in_events(health, view))
}

/// An Event outlives its cure, so it counts only while pods are missing.
fn in_events<'a>(health: &Health, view: View<'a>) -> Option<&'a Remark> {
    let workload = health.workload;
    let refusal =
        |id: &ObjectRef, since| RecentWarnings::with_reason(id, since, view, &["FailedCreate"]).map(|each| each.remark);
    let has_no_pod = |job: &ObjectRef| {
        let pods = view.pods_in(&job.namespace);
        pods.into_iter().all(|group| {
            group.pod_info.workload.as_ref().is_none_or(|(kind, name)| (*kind, name) != (Kind::Job, &job.name))
        })
    };
    match workload.kind {
        Kind::CronJob => {
            let mut running = view
                .unhealthy(Kind::CronJob, workload.namespace(), &workload.metadata.name)
                .filter(|job| !job.is_finished);
            running.find_map(|job| refusal(&job.id, job.created).filter(|_| has_no_pod(&job.id)))
        }
        Kind::Job if workload.is_finished() || health.present > 0 => None,
        // A StatefulSet makes one pod at a time, and waits for each.
        Kind::StatefulSet if health.ready < health.present => None,
        Kind::Job | Kind::StatefulSet | Kind::DaemonSet if health.present < health.wanted => {
            refusal(&workload.id(), workload.metadata.creation_timestamp)
        }
        _ => None,
    }
}
