//! `--baseline`: an earlier JSON report, whose findings fail no later run.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use foregate_manifests::text;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::fleet::Fleet;
use crate::{Entry, Report, json};

const EXPECTED: &str = "expected a report that was written with --format json";

/// The level of each finding, by its fingerprint.
pub struct Baseline(HashMap<String, String>);

/// The baseline of each cluster, by its name.
pub struct FleetBaseline(HashMap<String, Baseline>);

#[derive(Deserialize)]
struct FleetFile {
    clusters: Vec<ClusterInFile>,
}

#[derive(Deserialize)]
struct ClusterInFile {
    name: String,
    /// Absent if the cluster could not be read.
    report: Option<BaselineFile>,
}

#[derive(Deserialize)]
struct BaselineFile {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    fingerprint: String,
    severity: String,
}

impl From<BaselineFile> for Baseline {
    fn from(BaselineFile { findings }: BaselineFile) -> Self {
        Self(findings.into_iter().map(|finding| (finding.fingerprint, finding.severity)).collect())
    }
}

impl Baseline {
    pub fn load(path: &Path) -> Result<Self> {
        read::<BaselineFile>(path, false).map(Self::from)
    }

    /// Sets the known findings aside. A warning that has become an error is new.
    pub fn apply(&self, report: &mut Report) {
        let is_known = |entry: &Entry| {
            self.0.get(&entry.fingerprint).is_some_and(|level| level == "error" || level == entry.level())
        };
        (report.known, report.entries) = std::mem::take(&mut report.entries).into_iter().partition(is_known);
    }
}

impl FleetBaseline {
    pub fn load(path: &Path) -> Result<Self> {
        let FleetFile { clusters } = read(path, true)?;
        Ok(Self(clusters.into_iter().filter_map(|cluster| Some((cluster.name, cluster.report?.into()))).collect()))
    }

    /// A finding that one cluster had is still new in another.
    pub fn apply(&self, fleet: &mut Fleet) {
        for cluster in &mut fleet.clusters {
            if let (Some(baseline), Ok(report)) = (self.0.get(&cluster.name), &mut cluster.report) {
                baseline.apply(report);
            }
        }
    }
}

fn read<File: DeserializeOwned>(path: &Path, is_for_fleet: bool) -> Result<File> {
    text::read(path).and_then(|text| parse(&text, is_for_fleet)).with_context(|| format!("baseline {}", path.display()))
}

fn parse<File: DeserializeOwned>(text: &str, is_for_fleet: bool) -> Result<File> {
    let report: Value = serde_json::from_str(text).context(EXPECTED)?;
    let version = report.get("version").context(EXPECTED)?;
    ensure!(*version == json::VERSION, "it has version {version}, and this Foregate reads version {}", json::VERSION);
    let is_of_fleet = report.get("clusters").is_some();
    ensure!(is_of_fleet || !is_for_fleet, "a fleet needs the report of a fleet, and this is not one");
    ensure!(is_for_fleet || !is_of_fleet, "it is the report of a fleet, which only the audit of a fleet can use");
    File::deserialize(report).context(EXPECTED)
}
