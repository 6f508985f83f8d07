//! How far a workload has rolled out its newest revision.

use foregate_cluster::unhealthy::PodOrJob;
use foregate_cluster::{Cluster, View};
use foregate_model::kinds::container::status::ContainerStatus;
use foregate_model::kinds::workload::{Workload, revision_hash};
use foregate_model::values::remark::Cause;
use foregate_model::{Kind, Object, ObjectRef};
use jiff::SignedDuration;

use super::Standing;
use super::obstacle::Patience;
use crate::analysis::health::warnings::RecentWarnings;
use crate::analysis::health::{Health, state_of};

/// A container without a readiness probe is ready as soon as it runs, and a liveness probe fails only later.
const PROVING_TIME: SignedDuration = SignedDuration::from_secs(10);
const PROVING_TIME_WITH_PROBES: SignedDuration = SignedDuration::from_secs(2);
/// A busy kubelet reports late, so a container that has ended once may have ended again already.
const PROVING_TIME_AFTER_A_RESTART: SignedDuration = SignedDuration::from_secs(30);
/// A run that lasted longer did not end because of how it started.
const SHORT_RUN: SignedDuration = SignedDuration::from_mins(2);

pub fn needed_for(workload: &Workload) -> Vec<Kind> {
    let revisions = match workload.kind {
        Kind::Deployment | Kind::Rollout => Kind::ReplicaSet,
        Kind::StatefulSet | Kind::DaemonSet => Kind::ControllerRevision,
        _ => Kind::Pod,
    };
    vec![Kind::Pod, Kind::Event, revisions]
}

/// A pod without a hash, or of a workload whose revisions cannot be read, counts as new.
fn is_new(hash: &str, workload: &Workload, cluster: &Cluster) -> bool {
    cluster.revisions.newest(workload).is_none_or(|name| name.ends_with(hash))
}

pub fn has_ready_new_pod(workload: &Workload, cluster: &Cluster) -> bool {
    let pods = cluster.pods.groups_of(workload).map(|group| &group.pod_info);
    pods.filter(|pod| pod.ready).any(|pod| is_new(revision_hash(&pod.labels).unwrap_or_default(), workload, cluster))
}

fn earlier_pods<'a>(workload: &Workload, cluster: &'a Cluster) -> Vec<&'a PodOrJob> {
    let mut pods = cluster.unhealthy.of(workload.kind, workload.namespace(), &workload.metadata.name);
    pods.retain(|pod| !is_new(&pod.revision_hash, workload, cluster));
    pods
}

/// A StatefulSet that starts its pods in order replaces none while one is not ready, not even that one.
fn waits_for_earlier_pods(workload: &Workload) -> bool {
    workload.kind == Kind::StatefulSet && workload.spec.pod_management_policy != "Parallel"
}

/// The troubles of an earlier revision are what a new one is often meant to cure.
pub fn forget_replaced_pods(id: &ObjectRef, cluster: &mut Cluster) {
    let Some(Object::Workload(workload)) = cluster.stored(id.kind, &id.namespace, &id.name) else { return };
    if waits_for_earlier_pods(workload) {
        return;
    }
    let replaced: Vec<String> = earlier_pods(workload, cluster).iter().map(|pod| pod.id.name.clone()).collect();
    for name in replaced {
        cluster.unhealthy.remove(Kind::Pod, &id.namespace, &name);
    }
}

/// The earlier pod that keeps a StatefulSet from rolling out, if `pod` is one.
pub fn is_in_the_way(pod: &PodOrJob, workload: &Workload, cluster: &Cluster) -> bool {
    waits_for_earlier_pods(workload) && !is_new(&pod.revision_hash, workload, cluster)
}

pub fn standing_of(health: &Health, cluster: &Cluster, view: View) -> Standing {
    let workload = health.workload;
    if !workload.is_observed() {
        return Standing::waiting("has not yet been seen by its controller");
    }
    let mut standing = match workload.kind {
        Kind::CronJob => return Standing::done("exists"),
        Kind::Job => of_job(workload),
        Kind::Pod => of_pod(workload),
        _ => of_replicas(workload),
    };
    let pods = cluster.unhealthy.of(workload.kind, workload.namespace(), &workload.metadata.name);
    if standing.must_hold_for.is_none() {
        if let Some(pod) = pods.first().filter(|_| workload.kind != Kind::Pod || !workload.is_finished()) {
            let restarted = pod.containers().max_by_key(|each| each.restart_count);
            standing.text += &format!("; pod {} {}", pod.id.name, state_of(pod, restarted));
        }
        return standing;
    }
    if workload.is_finished() || health.present == 0 || workload.kind == Kind::Job {
        return standing;
    }
    let containers = || pods.iter().filter(|pod| !pod.is_finished).flat_map(|pod| &pod.status.container_statuses);
    let doubt = if containers().any(|each| may_end_again(each, view)) {
        "a container has just been restarted"
    } else if fails_liveness(workload, cluster, view) {
        "a liveness probe fails"
    } else {
        let is_probed = workload
            .pod()
            .containers
            .iter()
            .all(|each| each.readiness_probe.is_some() && each.liveness_probe.is_none());
        let is_new_run = |each: &ContainerStatus| view.clock().since(each.running_since()) < SHORT_RUN;
        let time = if containers().any(|each| each.last_end().is_some() && is_new_run(each)) {
            PROVING_TIME_AFTER_A_RESTART
        } else if is_probed {
            PROVING_TIME_WITH_PROBES
        } else {
            PROVING_TIME
        };
        return Standing { must_hold_for: Some(time), ..standing };
    };
    Standing::waiting(format!("{}, but {doubt}", standing.text))
}

/// Whether its last run was short, and the present one has not lasted longer yet.
fn may_end_again(container: &ContainerStatus, view: View) -> bool {
    let Some(end) = container.last_end() else { return false };
    let lasted = end.started_at.zip(end.finished_at).map_or(SignedDuration::ZERO, |(from, to)| to.duration_since(from));
    lasted < SHORT_RUN && view.clock().since(container.running_since()) <= lasted
}

/// Whether one has failed since its last period.
fn fails_liveness(workload: &Workload, cluster: &Cluster, view: View) -> bool {
    let probes = workload.pod().containers.iter().filter_map(|each| each.liveness_probe.as_ref());
    let Some(period) = probes.map(|probe| probe.period() + probe.timeout()).max() else { return false };
    let namespace = workload.namespace();
    let mut pods = cluster.pods.named_in(namespace).filter(|(_, pod, _)| pod.belongs_to(workload) && !pod.terminating);
    pods.any(|(name, ..)| {
        let id = ObjectRef::new(Kind::Pod, namespace, name);
        let failures = RecentWarnings::about(&id, None, view, |event| {
            event.message.has(Cause::LivenessProbe) && !event.message.has(Cause::ProbeErrored)
        });
        failures.is_some_and(|each| view.clock().is_within(each.last, SignedDuration::from_secs(period + 2)))
    })
}

fn of_job(job: &Workload) -> Standing {
    if job.has_condition("Complete") {
        Standing::done("has completed")
    } else if job.has_condition("Failed") || job.has_condition("FailureTarget") {
        Standing::blocked("has failed", Patience::Moment, "read its log, correct it, and create it again")
    } else if job.spec.suspend {
        Standing::waiting("is suspended")
    } else {
        Standing::waiting(format!("has {} of {} completions", job.status.succeeded, job.spec.completions.unwrap_or(1)))
    }
}

fn of_pod(pod: &Workload) -> Standing {
    match pod.status.phase.as_str() {
        "Succeeded" => Standing::done("has completed"),
        "Failed" => Standing::blocked("has failed", Patience::Moment, "read its log, correct it, and create it again"),
        // One that is meant to end is ready while it runs, and may fail yet.
        _ if pod.runs_to_its_end() && pod.pod().containers.iter().all(|each| each.readiness_probe.is_none()) => {
            Standing::waiting("has not completed")
        }
        _ if pod.has_condition("Ready") => Standing::done("is ready"),
        _ => Standing::waiting("is not ready"),
    }
}

fn of_replicas(workload: &Workload) -> Standing {
    let spec = &workload.spec;
    let status = &workload.status;
    let replicas = spec.replicas.unwrap_or(1);
    let (wanted, present, updated) = match workload.kind {
        Kind::DaemonSet => {
            (status.desired_number_scheduled, status.desired_number_scheduled, status.updated_number_scheduled)
        }
        Kind::ReplicaSet | Kind::ReplicationController => (replicas, status.replicas, status.replicas),
        _ => (replicas, status.replicas, status.updated_replicas),
    };
    let available = status.available_replicas;
    // A partition, or the strategy OnDelete, leaves pods as they are on purpose.
    let to_update = match spec.update_strategy.name.as_str() {
        "OnDelete" => 0,
        _ => wanted.saturating_sub(spec.update_strategy.rolling_update.partition).max(0),
    };
    let is_stuck =
        status.conditions.iter().any(|each| each.name == "Progressing" && each.reason == "ProgressDeadlineExceeded");
    let text = if updated < to_update {
        format!("has updated {updated} of {to_update} pods")
    } else if present > wanted {
        format!("has updated {updated} of {wanted} pods, and has {} more to remove", present - wanted)
    } else {
        format!("has {available} of {wanted} pods available")
    };
    let is_done = updated >= to_update && present <= wanted && available >= wanted;
    match (workload.kind, status.phase.as_str()) {
        // A blue-green Rollout keeps its earlier pods for a while.
        (Kind::Rollout, "Healthy") => Standing::done(format!("has {available} of {wanted} pods available")),
        (Kind::Rollout, "Degraded") => {
            Standing::blocked("is degraded", Patience::Moment, "see why with `kubectl argo rollouts get rollout`")
        }
        (Kind::Rollout, "Paused") => Standing::waiting(format!("is paused at a step, and {text}")),
        (Kind::Rollout, _) => Standing::waiting(text),
        _ if is_done => Standing::done(text),
        _ if spec.paused && updated < to_update => {
            Standing::blocked(format!("is paused, and {text}"), Patience::Short, "run `kubectl rollout resume`")
        }
        _ if is_stuck => {
            let cure = "see what its newest pods wait for, or go back with `kubectl rollout undo`";
            Standing::blocked(format!("has passed its progress deadline, and {text}"), Patience::Short, cure)
        }
        _ => Standing::waiting(text),
    }
}
