//! What a rule may consult, and where it reports.

use crate::analysis::pods::is_final;
use crate::analysis::settings::Settings;
use crate::cluster::Cluster;
use crate::model::text::glob_matches;
use crate::model::workload::Workload;
use crate::model::{Finding, Kind};

pub struct Context<'a> {
    pub cluster: &'a Cluster,
    /// The cluster without the files that are being checked. At admission it is `cluster`.
    pub before: &'a Cluster,
    pub settings: &'a Settings,
    /// Set for the mutating webhook, which has no use for findings without a patch.
    pub only_patches: bool,
    pub findings: Vec<Finding>,
    /// Why the rule could not do all of its work.
    pub skipped: Vec<String>,
}

impl<'a> Context<'a> {
    pub fn new(cluster: &'a Cluster, before: &'a Cluster, settings: &'a Settings) -> Self {
        Self { cluster, before, settings, only_patches: false, findings: Vec::new(), skipped: Vec::new() }
    }

    pub fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Whether a kind was read in full. If not, the report will say that this rule was skipped, and why.
    /// Ask before concluding anything from an object's absence.
    pub fn knows(&mut self, kind: Kind) -> bool {
        let why = self.cluster.why_unknown(kind);
        let known = why.is_none();
        self.skipped.extend(why);
        known
    }

    /// A mutating webhook that sees a workload's pods, and is not known to leave them as they are.
    pub fn foreign_mutator(&self, workload: &'a Workload) -> Option<&'a str> {
        let is_harmless =
            |name: &str| self.settings.harmless_webhooks.iter().any(|pattern| glob_matches(pattern, name));
        let mut hooks = self.cluster.webhooks_mutating(workload).filter(|_| !is_final(workload));
        hooks
            .find(|(configuration, hook)| !is_harmless(configuration) && !is_harmless(&hook.name))
            .map(|(_, hook)| hook.name.as_str())
    }

    pub fn knows_all(&mut self, kinds: &[Kind]) -> bool {
        kinds.iter().all(|kind| self.knows(*kind))
    }
}
