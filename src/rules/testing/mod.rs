//! Builds small clusters from YAML for the rules' tests.

pub mod fargate;
pub mod golden;
pub mod ingress;
pub mod nlb;
mod proofs;
pub mod status;
pub mod whatif;

use crate::cluster::Cluster;
use crate::engine::change::Write;
use crate::engine::config::Config;
use crate::engine::{Engine, Judged, Outcome};
use crate::engine::{change::Change, edits};
use crate::model::Object;
use crate::sources::manifests::objects_in;
use crate::sources::manifests::{manifests_in, single_value};

/// A ready node with 4 CPU and 16Gi. `labels` and `spec` are the insides of YAML maps.
pub fn node(name: &str, labels: &str, spec: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Node, metadata: {{name: {name}, labels: {{kubernetes.io/hostname: {name}, {labels}}}}}, spec: {{{spec}}}, \
         status: {{allocatable: {{cpu: 4, memory: 16Gi, pods: 110, ephemeral-storage: 50Gi}}}}}}\n"
    )
}

/// The same, on Linux, with more in its status.
pub fn node_with(name: &str, status: &str) -> String {
    node(name, "kubernetes.io/os: linux", "").replace("status: {", &format!("status: {{{status}, "))
}

/// A workload of `deployment` whose status says that its pod is ready.
pub fn ready(workload: &str) -> String {
    workload.replacen("spec:", "status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1}, spec:", 1)
}

/// A Karpenter NodePool that can make any Linux node.
pub fn any_pool() -> String {
    object("karpenter.sh/v1", "NodePool", "general", "spec: {template: {spec: {nodeClassRef: {name: default}}}}")
}

/// A Deployment with these mounts and volumes.
pub fn mounting(mounts: &str, volumes: &str) -> String {
    deployment("api", &format!("volumeMounts: [{mounts}]"), &format!("volumes: [{volumes}]"))
}

/// An HPA named `scaler` for the Deployment `api`.
pub fn hpa(spec: &str) -> String {
    let target = "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}";
    object("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", &format!("spec: {{{target}, {spec}}}"))
}

/// The same, as a ScaledObject.
pub fn scaled_object(spec: &str) -> String {
    object("keda.sh/v1alpha1", "ScaledObject", "queue", &format!("spec: {{scaleTargetRef: {{name: api}}, {spec}}}"))
}

/// A PodDisruptionBudget for the pods labelled `app: APP`.
pub fn budget(name: &str, app: &str, spec: &str) -> String {
    object(
        "policy/v1",
        "PodDisruptionBudget",
        name,
        &format!("spec: {{selector: {{matchLabels: {{app: {app}}}}}, {spec}}}"),
    )
}

pub fn job(name: &str, container: &str, pod: &str) -> String {
    deployment(name, container, pod)
        .replace("apps/v1, kind: Deployment", "batch/v1, kind: Job")
        .replace("replicas: 1, ", "")
}

/// An object with annotations, given as the inside of a YAML map.
pub fn annotated(manifest: &str, annotations: &str) -> String {
    manifest.replacen("metadata: {", &format!("metadata: {{annotations: {{{annotations}}}, "), 1)
}

/// The first object of a manifest, in another namespace.
pub fn within(namespace: &str, manifest: &str) -> String {
    manifest.replacen("metadata: {", &format!("metadata: {{namespace: {namespace}, "), 1)
}

/// The ConfigMap `site`, with these keys.
pub fn site(keys: &[&str]) -> String {
    let entries: Vec<String> = keys.iter().map(|key| format!("{key}: text")).collect();
    object("v1", "ConfigMap", "site", &format!("data: {{{}}}", entries.join(", ")))
}

/// A Deployment whose pods are labelled `app: NAME`. `container` and `pod` add to its one container and its pod spec.
pub fn deployment(name: &str, container: &str, pod: &str) -> String {
    format!(
        "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}}}, spec: {{replicas: 1, template: {{metadata: {{labels: {{app: {name}}}}}, \
         spec: {{containers: [{{name: main, image: {name}, {container}}}], {pod}}}}}}}}}\n"
    )
}

/// A ready pod of the Deployment that `deployment` makes, on a node.
pub fn running(name: &str, node: &str, container: &str, pod: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {name}-5d-{node}, labels: {{app: {name}, pod-template-hash: 5d}}, \
         ownerReferences: [{{apiVersion: apps/v1, kind: ReplicaSet, name: {name}-5d}}]}}, \
         spec: {{nodeName: {node}, containers: [{{name: main, image: {name}, {container}}}], {pod}}}, \
         status: {{phase: Running, conditions: [{{type: Ready, status: 'True'}}]}}}}\n"
    )
}

/// The part of a pod spec that keeps it off nodes with pods labelled `app: APP`.
pub fn avoiding(app: &str) -> String {
    let term = format!("{{labelSelector: {{matchLabels: {{app: {app}}}}}, topologyKey: kubernetes.io/hostname}}");
    format!("affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}")
}

/// Any object. `rest` is what follows its metadata.
pub fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}}}, {rest}}}\n")
}

pub fn service(name: &str, spec: &str) -> String {
    object("v1", "Service", name, &format!("spec: {{{spec}}}"))
}

pub fn parse(yaml: &str) -> Vec<Object> {
    objects_in(yaml, "default").unwrap()
}

/// A cluster that is known in full and holds these objects.
pub fn cluster(yaml: &str) -> Cluster {
    let mut cluster = Cluster::described_in_full();
    parse(yaml).into_iter().for_each(|object| cluster.add(object));
    cluster
}

/// What the webhook would find if the object in `subject` were created in the cluster.
#[track_caller]
pub fn judge_with(config: &str, cluster: &Cluster, subject: &str) -> Vec<Judged> {
    judge(None, config, cluster, subject)
}

#[track_caller]
pub fn findings(rule: &str, cluster_yaml: &str, subject: &str) -> Vec<Judged> {
    crate::engine::incomplete::proof::prove(rule, cluster_yaml, subject);
    judge(Some(rule), "", &cluster(cluster_yaml), subject)
}

#[track_caller]
fn judge(only: Option<&str>, config: &str, cluster: &Cluster, subject: &str) -> Vec<Judged> {
    let engine = Engine::new(Config::parse(config).unwrap());
    let run = |cluster: &Cluster, subject: &str| {
        let mut outcome = forecast(&engine, subject, None, cluster);
        assert_eq!((outcome.crashed, outcome.over_limit), (Vec::new(), None));
        outcome.findings.retain(|judged| only.is_none_or(|rule| judged.rule == rule));
        outcome.findings
    };
    let findings = run(cluster, subject);
    proofs::prove(&findings, cluster, subject, &run);
    proofs::a_snapshot_gives_the_same(&engine, cluster, subject);
    let told = forecast(&Engine::new(engine.config.clone()).for_tenants(), subject, None, cluster).findings;
    proofs::tenants_learn_nothing_of_others(&findings, &told, cluster, subject);
    for of_one_rule in findings.chunk_by(|a, b| a.rule == b.rule) {
        golden::pin(&parse(subject)[0], subject, of_one_rule, &engine, cluster);
    }
    findings
}

/// Judges the object in `new`, without the harness's proofs.
pub fn forecast(engine: &Engine, new: &str, old: Option<&str>, cluster: &Cluster) -> Outcome {
    let write = Write { object: parse(new).remove(0), replaces: old.map(|old| parse(old).remove(0)) };
    engine.forecast(&write, cluster)
}

/// The rule's one finding as `verdict action: message`, with its evidence and fix on further lines.
#[track_caller]
pub fn caught(rule: &str, cluster_yaml: &str, subject: &str) -> String {
    let found = findings(rule, cluster_yaml, subject);
    assert_eq!(found.len(), 1, "expected one finding of {rule}: {found:#?}");
    describe(&found[0])
}

/// The rule's finding, if `check` is given these objects as a file. For rules that see only files.
#[track_caller]
pub fn checked(rule: &str, cluster_yaml: &str, subject: &str) -> Option<String> {
    checked_in(rule, &cluster(cluster_yaml), manifests_in(subject), subject)
}

#[track_caller]
pub fn checked_in(rule: &str, cluster: &Cluster, objects: Vec<Object>, manifest: &str) -> Option<String> {
    let engine = Engine::new(Config::default());
    let run = |objects: Vec<Object>| -> Vec<Judged> {
        let all = engine.check(&Change::creating(objects), cluster).findings.into_iter();
        all.filter(|judged| judged.rule == rule).collect()
    };
    let found = run(objects.clone());
    assert!(found.len() <= 1, "expected at most one finding of {rule}: {found:#?}");
    if let Some(repair) = found.first().and_then(|judged| judged.finding.repair.as_ref()) {
        let mut repaired = single_value(manifest).unwrap();
        repair.edits.iter().for_each(|edit| edits::apply(edit, &mut repaired).unwrap());
        assert!(run(manifests_in(&repaired.to_string())).is_empty(), "after it {}", repair.summary);
    }
    golden::pin(&objects[0], manifest.split("\n---").next().unwrap(), &found, &engine, cluster);
    found.first().map(describe)
}

pub fn describe(judged: &Judged) -> String {
    let head = format!("{:?} {:?}: {}", judged.finding.verdict, judged.action(), judged.message());
    let evidence = judged.finding.evidence.iter().map(ToString::to_string).collect();
    [vec![head], evidence, vec![format!("fix: {}", judged.finding.fix)]].concat().join("\n")
}

#[track_caller]
pub fn assert_quiet(rule: &str, cluster_yaml: &str, subject: &str) {
    let found = findings(rule, cluster_yaml, subject);
    assert!(found.is_empty(), "expected no finding of {rule}: {found:#?}");
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

/// Holds a file to what it is generated as. With `UPDATE` set, writes it.
#[track_caller]
pub fn assert_generated(path: &str, expected: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).is_ok_and(|stored| stored == expected);
    assert!(is_current, "{path:?} is stale; run scripts/update-generated.sh");
}
