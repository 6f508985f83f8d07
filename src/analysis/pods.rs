//! A workload and the pods that it will make.

use super::placement::outlook::Outlook;
use super::placement::scheduling;
use super::settings::Settings;
use crate::cluster::View;
use crate::cluster::record::Remembered;
use crate::model::Kind;
use crate::model::pod::PodSpec;
use crate::model::workload::Workload;
use crate::scheduler::candidate::Candidate;

pub struct Pods<'a> {
    pub workload: &'a Workload,
    pub spec: &'a PodSpec,
    view: View<'a>,
    settings: &'a Settings,
    candidate: Remembered<Candidate<'a>>,
    outlook: Remembered<Outlook>,
}

impl<'a> Pods<'a> {
    pub fn new(workload: &'a Workload, view: View<'a>, settings: &'a Settings) -> Self {
        Self {
            workload,
            spec: workload.pod(),
            view,
            settings,
            candidate: Remembered::default(),
            outlook: Remembered::default(),
        }
    }

    /// The Pod as the API server will store it.
    pub fn candidate(&self) -> &Candidate<'a> {
        self.view.remembered(&self.candidate, || scheduling::candidate(self.workload, self.view))
    }

    /// What the scheduler will make of it.
    pub fn outlook(&self) -> &Outlook {
        self.view.remembered(&self.outlook, || Outlook::of(self.candidate(), self.view, self.settings))
    }

    /// Whether it is a Pod that was let in long ago. Later quotas and policies do not touch it.
    pub fn is_past(&self) -> bool {
        let status = &self.workload.status;
        is_final(self.workload) && (!status.conditions.is_empty() || status.phase == "Running")
    }
}

/// The API server stamps a Pod only after every mutation, so no webhook will change a stamped one.
pub fn is_final(workload: &Workload) -> bool {
    workload.kind == Kind::Pod && workload.metadata.creation_timestamp.is_some()
}
