//! The audits of several clusters, as one report.

use std::io;
use std::io::Write;

use anyhow::{Result, bail};
use foregate_engine::Severity;
use foregate_model::values::text::{count, printable};
use serde::Serialize;

use crate::table::aligned;
use crate::{Entry, Format, Layout, Report, html, json, write_json};

pub struct Fleet {
    pub clusters: Vec<AuditedCluster>,
}

pub struct AuditedCluster {
    /// No other cluster of the fleet has it.
    pub name: String,
    /// The error says why the cluster could not be read.
    pub report: Result<Report, String>,
}

/// The formats that can tell clusters apart. In the others, one fault in two clusters would look like one finding.
#[derive(Clone, Copy)]
pub enum FleetFormat {
    Text,
    Json,
    Html,
}

impl TryFrom<Format> for FleetFormat {
    type Error = anyhow::Error;

    fn try_from(format: Format) -> Result<Self> {
        match format {
            Format::Text => Ok(Self::Text),
            Format::Json => Ok(Self::Json),
            Format::Html => Ok(Self::Html),
            _ => bail!("this --format cannot show a fleet; use text, json or html, or audit one cluster at a time"),
        }
    }
}

#[derive(Serialize)]
struct JsonFleet<'a> {
    version: u32,
    clusters: Vec<JsonCluster<'a>>,
}

#[derive(Serialize)]
struct JsonCluster<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<json::Output<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a String>,
}

impl Fleet {
    /// The name and the report of each cluster that could be read.
    pub fn reports(&self) -> impl Iterator<Item = (&str, &Report)> {
        self.clusters.iter().filter_map(|cluster| Some((cluster.name.as_str(), cluster.report.as_ref().ok()?)))
    }

    /// A line for each cluster that could not be read.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        self.clusters.iter().filter_map(|AuditedCluster { name, report }| {
            Some(printable(format!("cluster {name}: {}", report.as_ref().err()?)))
        })
    }

    pub fn set_layout(&mut self, layout: Layout) {
        for report in self.clusters.iter_mut().filter_map(|cluster| cluster.report.as_mut().ok()) {
            report.layout = layout;
        }
    }

    pub(crate) fn totals(&self) -> String {
        let sum = |severity| self.reports().map(|(_, report)| report.count(severity)).sum();
        let errors = count(sum(Severity::Error), "error");
        let warnings = count(sum(Severity::Warning), "warning");
        let mut line = format!("{errors} and {warnings} in {}", count(self.reports().count(), "cluster"));
        let partly_read = self.reports().filter(|(_, report)| !report.missed.is_empty()).count();
        if partly_read > 0 {
            line += &format!(", of which {partly_read} could be read only in part");
        }
        let failures = self.failures().count();
        if failures > 0 {
            line += &format!("; {} could not be read", count(failures, "more cluster"));
        }
        line + "."
    }

    /// `fails` says which findings fail the run.
    pub fn write(&self, format: FleetFormat, fails: impl Fn(&Entry) -> bool, out: &mut dyn Write) -> io::Result<()> {
        match format {
            FleetFormat::Text => self.write_text(fails, out),
            FleetFormat::Json => self.write_json(out),
            FleetFormat::Html => html::write_fleet(self, out),
        }
    }

    fn write_text(&self, fails: impl Fn(&Entry) -> bool, out: &mut dyn Write) -> io::Result<()> {
        let mut table = vec![["CLUSTER", "ERRORS", "WARNINGS"].map(str::to_owned).to_vec()];
        for AuditedCluster { name, report } in &self.clusters {
            writeln!(out, "==> Cluster {}\n", printable(name))?;
            let [errors, warnings] = match report {
                Ok(report) => {
                    report.write(Format::Text, &fails, out)?;
                    [Severity::Error, Severity::Warning].map(|severity| report.count(severity).to_string())
                }
                Err(why) => {
                    writeln!(out, "error: {}", printable(why))?;
                    ["-", "-"].map(str::to_owned)
                }
            };
            writeln!(out)?;
            table.push(vec![name.clone(), errors, warnings]);
        }
        writeln!(out, "==> Fleet\n\n{}\n\n{}", aligned(table, Layout::default()).join("\n"), self.totals())
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let clusters = self.clusters.iter().map(|AuditedCluster { name, report }| JsonCluster {
            name,
            report: report.as_ref().ok().map(json::output),
            error: report.as_ref().err(),
        });
        write_json(&JsonFleet { version: json::VERSION, clusters: clusters.collect() }, out)
    }
}
