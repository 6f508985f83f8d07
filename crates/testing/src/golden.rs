//! The files under `tests/golden`, which hold every finding that a rule's tests bring about.

use std::path::Path;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::top;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub manifest: String,
    pub findings: Vec<Value>,
}

pub fn cases(rule: &str) -> Vec<Case> {
    cases_in(&top().join("tests/golden"), rule)
}

/// Fails unless the rule's file has the case. With `UPDATE` set, adds it.
///
/// With `GOLDEN_COPY` set, the case also goes into that folder. After a whole run, a case that the copy lacks is one
/// that no test writes.
#[track_caller]
pub fn expect(rule: &str, case: &Case) {
    static FILES: Mutex<()> = Mutex::new(());
    let one_at_a_time = FILES.lock().unwrap();
    if let Some(copy) = std::env::var_os("GOLDEN_COPY") {
        add(Path::new(&copy), rule, case);
    }
    if std::env::var_os("UPDATE").is_some() {
        add(&top().join("tests/golden"), rule, case);
    }
    let mut pinned = cases(rule);
    drop(one_at_a_time);
    pinned.retain(|other| other.manifest == case.manifest);
    assert!(
        pinned.contains(case),
        "tests/golden/{rule}.json lacks {case:#?}\nIt has {pinned:#?}\nIf that is meant, run scripts/update-generated.sh"
    );
}

fn cases_in(folder: &Path, rule: &str) -> Vec<Case> {
    match std::fs::read_to_string(folder.join(format!("{rule}.json"))) {
        Ok(text) => serde_json::from_str(&text).unwrap(),
        Err(_) => Vec::new(),
    }
}

fn add(folder: &Path, rule: &str, case: &Case) {
    let mut all = cases_in(folder, rule);
    if all.contains(case) {
        return;
    }
    all.push(case.clone());
    all.sort_by_cached_key(|case| serde_json::to_string(case).unwrap());
    let file = folder.join(format!("{rule}.json"));
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, serde_json::to_string_pretty(&all).unwrap() + "\n").unwrap();
}
