//! Manifests in which something has happened. It is 12:00, and their pods were made at 11:00.

use crate::{EditText, deployment, node, object};

pub fn at(time: &str) -> String {
    format!("'2026-01-01T{time}:00Z'")
}

/// The first object of a manifest, as the API server stamps it.
pub fn made(time: &str, manifest: &str) -> String {
    manifest.edit_first("metadata: {", &format!("metadata: {{creationTimestamp: {}, ", at(time)))
}

/// The first object of a manifest, with a status.
pub fn with_status(status: &str, manifest: &str) -> String {
    manifest.edit_first("metadata: {", &format!("status: {{{status}}}, metadata: {{"))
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
    pod.edit(&at("11:00"), &at("11:59"))
}

/// A pod's status, with that of its one container.
pub fn running(container: &str) -> String {
    format!("phase: Running, containerStatuses: [{{name: main, {container}}}]")
}

pub fn ready(container: &str) -> String {
    running(&format!("ready: true, {container}")) + ", conditions: [{type: Ready, status: 'True'}]"
}

pub fn waiting(reason: &str, message: &str) -> String {
    running(&format!("state: {{waiting: {{reason: {reason}, message: '{message}'}}}}")).edit("Running", "Pending")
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

pub const IS_READY: &str = "{type: Ready, status: 'True'}";
pub const NO_SUBNETS: &str = "{type: Ready, status: 'False', reason: UnhealthyDependents}, \
    {type: SubnetsReady, status: 'False', reason: SubnetsNotFound, message: SubnetSelector did not match any Subnets}";
pub const CANNOT_SYNC: &str =
    "{type: Ready, status: 'False', reason: SecretSyncedError, message: could not get secret data from provider}";

fn with_conditions(conditions: &str, manifest: &str) -> String {
    with_status(&format!("conditions: [{conditions}]"), manifest)
}

/// The NodePool `main`, of the class `main`.
pub fn node_pool(conditions: &str) -> String {
    let spec = "spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: main}}}}";
    with_conditions(conditions, &object("karpenter.sh/v1", "NodePool", "main", spec))
}

pub fn node_class(conditions: &str) -> String {
    with_conditions(conditions, &object("karpenter.k8s.aws/v1", "EC2NodeClass", "main", ""))
}

/// A claim of that pool.
pub fn node_claim(made_at: &str, conditions: &str) -> String {
    let claim = object("karpenter.sh/v1", "NodeClaim", "main-x, labels: {karpenter.sh/nodepool: main}", "");
    made(made_at, &with_conditions(conditions, &claim))
}

/// It makes the Secret `login`.
pub fn external_secret(conditions: &str) -> String {
    with_conditions(conditions, &object("external-secrets.io/v1", "ExternalSecret", "login", ""))
}
