//! A workload and the pods that it will make.

use super::images::Pulled;
use super::placement::outlook::Outlook;
use super::placement::scheduling;
use super::settings::Settings;
use crate::cluster::View;
use crate::cluster::record::Remembered;
use crate::model::pod::PodSpec;
use crate::model::workload::Workload;
use crate::scheduler::candidate::Candidate;
use crate::scheduler::landing::Landing;

pub struct Pods<'a> {
    pub workload: &'a Workload,
    pub spec: &'a PodSpec,
    view: View<'a>,
    settings: &'a Settings,
    candidate: Remembered<Candidate<'a>>,
    outlook: Remembered<Outlook>,
    landing: Remembered<Landing<'a>>,
    images: Remembered<Vec<Pulled<'a>>>,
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
            landing: Remembered::default(),
            images: Remembered::default(),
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

    /// Where they could ever run.
    pub fn landing(&self) -> &Landing<'a> {
        self.view.remembered(&self.landing, || scheduling::landing(self.candidate(), self.view))
    }

    /// The containers whose images were looked up.
    pub fn images(&self) -> &[Pulled<'a>] {
        self.view.remembered(&self.images, || Pulled::all_of(self.spec, self.view).collect()).as_slice()
    }

    /// Whether it is a Pod that was let in long ago. Later quotas and policies do not touch it.
    pub fn is_past(&self) -> bool {
        let status = &self.workload.status;
        self.workload.is_final() && (!status.conditions.is_empty() || status.phase == "Running")
    }
}
