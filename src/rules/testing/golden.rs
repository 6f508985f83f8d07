//! Pins every finding that a rule's tests bring about, as `--format json` prints it.
//!
//! Users' baselines hold the fingerprints, so a changed one is a break and not an update.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cluster::Cluster;
use crate::engine::batch::Batch;
use crate::engine::{Engine, Judged, Outcome};
use crate::report::{Format, Report};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub manifest: String,
    pub findings: Vec<Value>,
}

fn path(rule: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/golden/{rule}.json"))
}

pub fn cases(rule: &str) -> Vec<Case> {
    std::fs::read_to_string(path(rule)).map_or(Vec::new(), |text| serde_json::from_str(&text).unwrap())
}

/// `findings` are those of one rule.
#[track_caller]
pub fn pin(object: &crate::model::Object, manifest: &str, findings: &[Judged], engine: &Engine, cluster: &Cluster) {
    static FILES: Mutex<()> = Mutex::new(());
    let Some(rule) = findings.first().map(|judged| judged.rule) else { return };
    let (mut batch, mut json) = (Batch::default(), Vec::new());

    engine.collect(object, Outcome { findings: findings.to_vec(), ..Outcome::default() }, cluster, &mut batch);
    let mut report = Report::default();
    report.add(batch, "", &cluster.knowledge, |_| None);
    report.merged().write(Format::Json, |_| true, &mut json).unwrap();
    let findings = serde_json::from_value(serde_json::from_slice::<Value>(&json).unwrap()["findings"].take()).unwrap();
    let case = Case { manifest: manifest.trim_start_matches("---").trim().to_owned(), findings };

    let _one_at_a_time = FILES.lock();
    let mut pinned = cases(rule);
    if pinned.contains(&case) {
        return;
    }
    let alike: Vec<&Case> = pinned.iter().filter(|other| other.manifest == case.manifest).collect();
    assert!(
        std::env::var_os("UPDATE").is_some(),
        "tests/golden/{rule}.json lacks {case:#?}\nIt has {alike:#?}\nIf that is meant, run scripts/update-generated.sh"
    );
    pinned.push(case);
    pinned.sort_by_cached_key(|case| serde_json::to_string(case).unwrap());
    std::fs::create_dir_all(path(rule).parent().unwrap()).unwrap();
    std::fs::write(path(rule), serde_json::to_string_pretty(&pinned).unwrap() + "\n").unwrap();
}

#[test]
fn every_rule_has_a_golden_report() {
    let unpinned: Vec<&str> = crate::rules::all().map(|rule| rule.id).filter(|id| cases(id).is_empty()).collect();
    assert_eq!(unpinned, Vec::<&str>::new());
}
