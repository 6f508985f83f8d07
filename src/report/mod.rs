//! The results of `check` and `audit`, in each output format.

mod json;
pub mod reference;
mod text;

use std::collections::BTreeSet;
use std::io::{self, Write};

use crate::engine::Judged;
use crate::engine::batch::{Batch, Severity};
use crate::model::ObjectRef;
use crate::sources::manifests::Problem;
use crate::sources::manifests::location::{Location, Origin};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub struct Entry {
    pub severity: Severity,
    pub judged: Judged,
    /// `None` for an object that is not in a file.
    pub location: Option<Location>,
}

pub struct Report {
    pub entries: Vec<Entry>,
    pub skipped: BTreeSet<(&'static str, String)>,
    /// Input that could not be read.
    pub problems: Vec<Problem>,
    pub objects: usize,
    /// Documents that are not Kubernetes objects.
    pub not_kubernetes: usize,
}

impl Report {
    pub fn new<'a>(batch: Batch, objects: usize, origin: impl Fn(&ObjectRef) -> Option<&'a Origin>) -> Self {
        let entry = |(severity, judged): (Severity, Judged)| {
            let location = origin(&judged.object).map(|origin| origin.locate(&judged.finding.field));
            Entry { severity, judged, location }
        };
        let mut entries: Vec<Entry> = batch.findings.into_iter().map(entry).collect();
        entries.sort_by_key(|entry| entry.severity);
        Self { entries, skipped: batch.skipped, problems: Vec::new(), objects, not_kubernetes: 0 }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.entries.iter().filter(|entry| entry.severity == severity).count()
    }

    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => text::write(self, out),
            Format::Json => json::write(self, out),
        }
    }
}
