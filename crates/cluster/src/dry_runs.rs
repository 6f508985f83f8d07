//! What the API server made of a dry run of a workload's Pod.

use std::sync::Arc;

use foregate_model::kinds::workload::Workload;
use foregate_model::{Aspect, Effect, Finding};

#[derive(Clone, Debug)]
pub enum PodDryRun {
    /// The workload with that Pod as its template.
    Created(Arc<Workload>),
    /// The Pod passed the mutators, and still breaks the namespace's Pod Security level.
    BreaksPodSecurity,
    /// The Pod passed the mutators, and a LimitRange or a quota can never accept its amounts.
    BreaksLimits,
    /// It showed nothing, and why.
    Failed(String),
}

impl PodDryRun {
    /// Whether it shows what the mutators do about a finding.
    pub fn settles(&self, finding: &Finding) -> bool {
        match self {
            Self::Created(_) => true,
            Self::BreaksPodSecurity => {
                finding.effect == Effect::PodsRefused && finding.depends_on == [Aspect::Security]
            }
            Self::BreaksLimits => finding.effect == Effect::OverQuota,
            Self::Failed(_) => false,
        }
    }
}

/// What the API server said to a dry run that Foregate's own webhooks answer.
pub struct Probe {
    pub namespace: String,
    /// Each webhook that answered, with its mode.
    pub answers: Vec<(String, String)>,
    /// Why the dry run was refused, if it was.
    pub refusal: Option<String>,
}
