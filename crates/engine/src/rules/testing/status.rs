//! Audits the clusters in which something has happened.

use foregate_cluster::Cluster;
pub use foregate_testing::statuses::*;

use super::{cluster, describe, pinning};
use crate::config::Config;
use crate::{Engine, Judged};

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
    pinning::pin(manifest, &found);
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
