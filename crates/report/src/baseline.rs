//! `--baseline`: an earlier JSON report, whose findings fail no later run.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use foregate_manifests::text;
use serde::Deserialize;
use serde_json::Value;

use crate::{Entry, Report, json};

const EXPECTED: &str = "expected a report that was written with --format json";

/// The level of each finding, by its fingerprint.
pub struct Baseline(HashMap<String, String>);

#[derive(Deserialize)]
struct BaselineFile {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    fingerprint: String,
    severity: String,
}

impl Baseline {
    pub fn load(path: &Path) -> Result<Self> {
        text::read(path).and_then(|text| Self::parse(&text)).with_context(|| format!("baseline {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let report: Value = serde_json::from_str(text).context(EXPECTED)?;
        let version = report.get("version").context(EXPECTED)?;
        ensure!(
            *version == json::VERSION,
            "it has version {version}, and this Foregate reads version {}",
            json::VERSION
        );
        let BaselineFile { findings } = BaselineFile::deserialize(report).context(EXPECTED)?;
        Ok(Self(findings.into_iter().map(|finding| (finding.fingerprint, finding.severity)).collect()))
    }

    /// Sets the known findings aside. A warning that has become an error is new.
    pub fn apply(&self, report: &mut Report) {
        let is_known = |entry: &Entry| {
            self.0.get(&entry.fingerprint).is_some_and(|level| level == "error" || level == entry.level())
        };
        (report.known, report.entries) = std::mem::take(&mut report.entries).into_iter().partition(is_known);
    }
}
