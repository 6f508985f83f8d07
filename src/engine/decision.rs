//! The one place where a finding becomes an action.

use serde::Serialize;

use super::config::RuleAction;
use crate::model::repair::Patch;
use crate::model::{Effect, Finding, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Deny,
    Warn,
    Patch,
}

impl Action {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Warn => "warn",
            Self::Patch => "patch",
        }
    }
}

/// Who asks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// The mutating webhook, which never denies.
    Mutation,
    /// The validating webhook, by which time a patch has landed or never will.
    Validation,
    /// `check` and `audit`, which say what the two would do on CREATE.
    Forecast,
}

/// All that decides, besides the finding.
#[derive(Clone, Copy)]
pub struct Circumstances {
    pub stage: Stage,
    pub configured: Option<RuleAction>,
    /// Not in a system namespace.
    pub is_enforced: bool,
    /// The finding's patch, unless it is switched off.
    pub patch: Option<Patch>,
    pub is_pod: bool,
    /// A controller owns the object, or its release may be about to cure the fault.
    pub is_spared: bool,
    /// It is an UPDATE that does not introduce the fault, or whose own it is not.
    pub is_inherited: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub action: Action,
    /// The patch that is made, to the object or to its pods.
    pub patch: Option<Patch>,
    /// It only warns because something that it rests on is unread or stale.
    pub is_withheld: bool,
}

/// Whether a finding is denied by default, were our picture of the cluster sure.
pub fn is_deniable(finding: &Finding) -> bool {
    (finding.verdict == Verdict::Fails || finding.effect == Effect::DeadPort)
        && finding.doubts.iter().all(|doubt| doubt.is_our_trouble())
}

pub fn decide(finding: &Finding, case: Circumstances) -> Decision {
    let denies = case.configured.map_or_else(|| is_deniable(finding), |action| action == RuleAction::Deny)
        && !case.is_spared
        && !case.is_inherited;
    // A controller would undo a patch to what it owns, or make new copies without end. Its Pods are the exception.
    let patch = case
        .patch
        .filter(|patch| case.configured != Some(RuleAction::Warn) && (patch.is_toleration() || !case.is_spared));
    let is_for_its_pods = patch.is_some_and(|patch| patch.is_toleration() && !case.is_pod);
    let (action, patch) = match case.stage {
        _ if !case.is_enforced => (Action::Warn, None),
        Stage::Mutation if patch.is_none() || is_for_its_pods => (Action::Warn, None),
        Stage::Validation if is_for_its_pods => (Action::Warn, patch),
        Stage::Mutation | Stage::Forecast if patch.is_some() => (Action::Patch, patch),
        _ => (if denies { Action::Deny } else { Action::Warn }, None),
    };
    let is_withheld = action != Action::Warn && finding.doubts.iter().any(|doubt| doubt.is_our_trouble());
    if is_withheld {
        Decision { action: Action::Warn, patch: None, is_withheld }
    } else {
        Decision { action, patch, is_withheld }
    }
}
