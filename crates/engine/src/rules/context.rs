//! What a rule may consult, and where it reports.

use foregate_cluster::View;
use foregate_model::Finding;
use foregate_model::kinds::upgrade::Upgrade;
use foregate_model::kinds::workload::Workload;

use crate::analysis::health::unfinished::Unfinished;
use crate::analysis::settings::Settings;

const FINDINGS_OF_A_RULE: usize = 100;
/// The work of wording a finding, in the steps of `WorkLimit`.
const WORDING: usize = 500;

pub struct Context<'a> {
    pub view: View<'a>,
    before: Option<View<'a>>,
    pub settings: &'a Settings,
    /// Set for the mutating webhook, which has no use for findings without a patch.
    pub(crate) only_patches: bool,
    /// Set for `whatif --upgrade`.
    pub(crate) upgrade: Option<&'a Upgrade>,
    /// Set when `wait` gives up.
    pub(crate) unfinished: Option<&'a Unfinished>,
    findings: Vec<Finding>,
    skipped: Vec<String>,
}

impl<'a> Context<'a> {
    pub fn new(view: View<'a>, before: Option<View<'a>>, settings: &'a Settings, only_patches: bool) -> Self {
        Self {
            view,
            before,
            settings,
            only_patches,
            upgrade: None,
            unfinished: None,
            findings: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// The cluster without the files that are being checked.
    pub fn before(&self) -> View<'a> {
        self.before.unwrap_or(self.view)
    }

    /// The same, but only where files are being checked.
    pub fn stored(&self) -> Option<View<'a>> {
        self.before
    }

    /// The workload as the cluster has it, if all its pods are ready. What it has is then known to work here.
    pub(crate) fn running(&self, workload: &Workload) -> Option<&'a Workload> {
        let stored = self.before().workload(workload.kind, workload.namespace(), &workload.metadata.name);
        stored.found().filter(|stored| stored.is_up())
    }

    pub(crate) fn is_checking_files(&self) -> bool {
        self.before.is_some()
    }

    /// Whether more findings would be left out. A loop that makes many should stop then.
    pub(crate) fn is_full(&self) -> bool {
        self.findings.len() >= FINDINGS_OF_A_RULE || !self.view.spend(1)
    }

    /// A finding that repeats another is left out.
    pub fn report(&mut self, finding: Finding) {
        let repeats = |earlier: &Finding| earlier.key == finding.key && earlier.outcome == finding.outcome;
        if self.view.spend(WORDING) && !self.is_full() && !self.findings.iter().any(repeats) {
            self.findings.push(finding);
        }
    }

    /// For a fault that shows in several places, and is told at the first.
    pub(crate) fn report_once(&mut self, finding: Finding) {
        if self.findings.iter().all(|earlier| earlier.key != finding.key) {
            self.report(finding);
        }
    }

    pub(crate) fn report_all(&mut self, findings: impl IntoIterator<Item = Finding>) {
        let mut findings = findings.into_iter();
        while let Some(finding) = findings.next().filter(|_| !self.is_full()) {
            self.report(finding);
        }
    }

    /// Says why the rule could not do all of its work. Unknown kinds need no telling.
    pub fn skip(&mut self, why: impl IntoIterator<Item = String>) {
        self.skipped.extend(why);
    }

    pub(super) fn qualify(&mut self, qualified: impl Fn(Finding) -> Finding) {
        if !self.findings.is_empty() {
            self.findings = std::mem::take(&mut self.findings).into_iter().map(qualified).collect();
        }
    }

    pub(crate) fn is_silent(&self) -> bool {
        self.findings.is_empty() && self.skipped.is_empty()
    }

    /// The findings of the rule that has run, and why it was skipped.
    pub fn take(&mut self) -> (Vec<Finding>, Vec<String>) {
        (std::mem::take(&mut self.findings), std::mem::take(&mut self.skipped))
    }
}
