//! Clusters in which something has happened. It is 12:00, and their pods were made at 11:00.

use super::{cluster, deployment, describe, golden, node, object, parse};
use crate::cluster::Cluster;
use crate::engine::config::Config;
use crate::engine::{Engine, Judged};

pub fn at(time: &str) -> String {
    format!("'2026-01-01T{time}:00Z'")
}

/// The first object of a manifest, as the API server stamps it.
pub fn made(time: &str, manifest: &str) -> String {
    manifest.replacen("metadata: {", &format!("metadata: {{creationTimestamp: {}, ", at(time)), 1)
}

/// The first object of a manifest, with a status.
pub fn with_status(status: &str, manifest: &str) -> String {
    manifest.replacen("metadata: {", &format!("status: {{{status}}}, metadata: {{"), 1)
}

/// The Deployment `api`, and a node.
pub fn app(container: &str, pod: &str) -> String {
    deployment("api", container, pod) + &node("a", "", "")
}

/// One of its pods, on the node.
pub fn pod(name: &str, status: &str) -> String {
    let owner = "labels: {app: api, pod-template-hash: 5d}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-5d}]";
    let pod = object("v1", "Pod", &format!("{name}, {owner}"), "spec: {nodeName: a, containers: [{name: main}]}");
    made("11:00", &with_status(status, &pod))
}

/// The same pod, made a minute ago.
pub fn young(pod: &str) -> String {
    pod.replace(&at("11:00"), &at("11:59"))
}

/// A pod's status, with that of its one container.
pub fn running(container: &str) -> String {
    format!("phase: Running, containerStatuses: [{{name: main, {container}}}]")
}

pub fn ready(container: &str) -> String {
    running(&format!("ready: true, {container}")) + ", conditions: [{type: Ready, status: 'True'}]"
}

pub fn waiting(reason: &str, message: &str) -> String {
    running(&format!("state: {{waiting: {{reason: {reason}, message: '{message}'}}}}")).replace("Running", "Pending")
}

pub fn crashed(end: &str) -> String {
    running(&format!(
        "restartCount: 4, state: {{waiting: {{reason: CrashLoopBackOff}}}}, lastState: {{terminated: {{{end}}}}}"
    ))
}

/// Of a container that runs again since a time, after a run of a minute that ended then.
pub fn restarted(times: u32, (from, to): (&str, &str), end: &str) -> String {
    let (from, to) = (at(from), at(to));
    format!(
        "restartCount: {times}, state: {{running: {{startedAt: {to}}}}}, lastState: {{terminated: {{startedAt: {from}, finishedAt: {to}, {end}}}}}"
    )
}

/// `on` is `KIND/NAME`.
pub fn event(on: &str, reason: &str, message: &str, count: u32, (first, last): (&str, &str)) -> String {
    let ((kind, name), first, last) = (on.split_once('/').unwrap(), at(first), at(last));
    let rest = format!(
        "involvedObject: {{kind: {kind}, name: {name}}}, reason: {reason}, message: '{message}', count: {count}, firstTimestamp: {first}, lastTimestamp: {last}"
    );
    object("v1", "Event", &format!("{name}.{reason}"), &rest)
}

pub fn at_noon(yaml: &str) -> Cluster {
    let mut cluster = cluster(yaml);
    cluster.as_of = at("12:00").trim_matches('\'').parse().unwrap();
    cluster
}

#[track_caller]
pub fn audited(yaml: &str) -> Vec<Judged> {
    let cluster = at_noon(yaml);
    let batch = Engine::new(Config::default()).audit(cluster.objects(""), &cluster);
    assert!(batch.skipped.iter().all(|(_, why)| !why.contains("crashed")), "{:?}", batch.skipped);
    batch.findings
}

/// The rule's one finding in an audit, which is about the first object.
#[track_caller]
pub fn observed(rule: &str, yaml: &str) -> String {
    let found: Vec<Judged> = audited(yaml).into_iter().filter(|each| each.rule == rule).collect();
    assert_eq!(found.len(), 1, "expected one finding of {rule}: {:#?}", audited(yaml));
    let mut names = found[0].finding.explanation.iter().flat_map(|each| each.rules);
    assert_eq!(names.find(|name| crate::rules::names().all(|known| known != **name)), None);
    let manifest = yaml.split("\n---").next().unwrap();
    golden::pin(&parse(manifest)[0], manifest, &found, &Engine::new(Config::default()), &at_noon(yaml));
    describe(&found[0])
}

#[track_caller]
pub fn assert_no_symptom(yaml: &str) {
    let mut found = audited(yaml);
    found.retain(|judged| {
        judged.rule.starts_with("status/")
            || judged.finding.evidence.iter().any(|line| line.to_string().starts_with("seen: "))
    });
    assert!(found.is_empty(), "{found:#?}");
}
