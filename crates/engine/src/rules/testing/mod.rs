//! The harness of the rules' tests.

pub mod fargate;
pub mod ingress;
pub mod istio;
pub mod nlb;
pub mod outage;
mod pinning;
mod proofs;
pub mod source;
pub mod status;
pub mod traefik;
pub mod upgrade;
pub mod whatif;

use foregate_cluster::Cluster;
use foregate_manifests::single_value;
use foregate_model::Object;
use foregate_model::findings::edits;
pub use foregate_testing::*;
use foregate_validation::Completeness;
use foregate_validation::custom::Definition;

pub use self::pinning::pin;
use crate::change::{Change, Write};
use crate::config::Config;
use crate::{Engine, Judged, Outcome};

/// What the webhook would find if the object in `subject` were created in the cluster.
#[track_caller]
pub fn judge_with(config: &str, cluster: &Cluster, subject: &str) -> Vec<Judged> {
    judge(None, config, cluster, subject)
}

#[track_caller]
pub fn findings(rule: &str, cluster_yaml: &str, subject: &str) -> Vec<Judged> {
    crate::incomplete::proof::prove(rule, cluster_yaml, subject);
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
        pinning::pin(subject, of_one_rule);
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

/// The same for a custom resource. Both arguments are in YAML, and describe its `spec`.
#[track_caller]
pub fn checked_with_schema(rule: &str, schema: &str, spec: &str) -> Option<String> {
    let schema = format!("{{type: object, properties: {{spec: {schema}}}}}");
    let crd = format!(
        "{{apiVersion: apiextensions.k8s.io/v1, spec: {{versions: [{{name: v1, schema: {{openAPIV3Schema: {schema}}}}}]}}}}"
    );
    let definition = Definition::from_crd(&single_value(&crd).unwrap(), "v1").unwrap();
    let text = object("example.com/v1", "Worker", "mail", &format!("spec: {spec}"));
    let value = single_value(&text).unwrap();
    let manifest = definition.validate(&value, None, Completeness::Whole);
    checked_in(rule, &cluster(""), vec![foregate_manifests::remarks::stand_in(&value, "default", manifest)], &text)
}

#[track_caller]
pub fn checked_in(rule: &str, cluster: &Cluster, objects: Vec<Object>, manifest: &str) -> Option<String> {
    let engine = Engine::new(Config::default());
    let run = |objects: Vec<Object>| -> Vec<Judged> {
        let all = engine.check(&Change::creating(objects), cluster).findings.into_iter();
        all.filter(|judged| judged.rule == rule).collect()
    };
    let found = run(objects);
    assert!(found.len() <= 1, "expected at most one finding of {rule}: {found:#?}");
    if let Some(repair) = found.first().and_then(|judged| judged.finding.repair.as_ref()) {
        let mut repaired = single_value(manifest).unwrap();
        repair.edits.iter().for_each(|edit| edits::apply(edit, &mut repaired).unwrap());
        assert!(run(manifests_in(&repaired.to_string())).is_empty(), "after it {}", repair.summary);
    }
    pinning::pin(manifest.split("\n---").next().unwrap(), &found);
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
