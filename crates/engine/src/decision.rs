//! The only place where a finding gets its action and its severity.

use foregate_model::findings::repair::Patch;
use foregate_model::{Doubt, Effect, Finding, Verdict};
use serde::Serialize;

use crate::Judged;
use crate::command::Webhook;
use crate::config::{Mode, RuleAction};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
}

/// What the running cluster shows of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Observation {
    /// It has happened: pods are stuck, or a symptom confirms it.
    Confirmed,
    /// The present pods work, so it concerns only the next ones.
    PodsWork,
}

/// What the API server sends to Foregate's webhooks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Delivery {
    Object,
    /// Not the object, but the Pods that it makes.
    PodsOnly,
    Nothing,
}

/// All that decides, besides the finding.
#[derive(Clone, Copy)]
pub(crate) struct DecisionInput {
    /// `None` to forecast what the two webhooks do together.
    pub webhook: Option<Webhook>,
    pub mode: Mode,
    pub configured: Option<RuleAction>,
    pub delivery: Delivery,
    /// False in a system namespace.
    pub is_enforced: bool,
    /// False if only another object changes.
    pub is_written: bool,
    /// Foregate's mutating webhook is registered for the namespace.
    pub has_mutating_webhook: bool,
    /// The finding's patch, unless it is switched off.
    pub patch: Option<Patch>,
    pub is_pod: bool,
    /// A controller owns the object, or its release may be about to cure the fault.
    pub is_spared: bool,
    /// True for an UPDATE if the fault was already there, or involves another object.
    pub is_inherited: bool,
    /// Set if a mutator may cure the fault.
    pub mutator_doubt: Option<Doubt>,
    /// Something that the rule read is unknown or stale.
    pub is_unconfirmed: bool,
}

/// Its fields are private, so nothing can change it afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Decision {
    action: Action,
    /// The action in enforce mode.
    enforced: Action,
    /// The same, if the object were written.
    if_written: Action,
    patch: Option<Patch>,
    is_withheld: bool,
    is_held: bool,
    /// The configuration sets its rule to `warn`.
    is_lowered: bool,
    /// The cluster's own Foregate will patch the object, so nobody has to.
    is_cured_at_admission: bool,
}

/// `finding` does not yet have the doubt of a mutator.
pub(crate) fn decide(finding: &Finding, input: DecisionInput) -> Decision {
    let (without_mutators, _) = webhook_answer(finding, input);
    let (mut answer, mut patch) = match input.mutator_doubt {
        Some(doubt) => webhook_answer(&finding.clone().doubted(doubt), input),
        None => webhook_answer(finding, input),
    };
    let is_held = without_mutators != Action::Warn && answer == Action::Warn;

    // No configuration overrides this: Foregate's own trouble never denies.
    let is_withheld = answer != Action::Warn && (input.is_unconfirmed || has_unread_input(finding));
    if is_withheld {
        answer = Action::Warn;
        patch = None;
    }

    let is_sent = match input.delivery {
        Delivery::Object => true,
        Delivery::PodsOnly => patch.is_some_and(Patch::is_toleration),
        Delivery::Nothing => false,
    };
    let if_written = if is_sent { answer } else { Action::Warn };
    let enforced = if input.is_written { if_written } else { Action::Warn };
    Decision {
        action: if input.mode == Mode::Enforce { enforced } else { Action::Warn },
        enforced,
        if_written,
        patch,
        is_withheld,
        is_held: is_held && is_sent && input.is_written,
        is_lowered: input.configured == Some(RuleAction::Warn),
        is_cured_at_admission: input.mode == Mode::Enforce && input.has_mutating_webhook,
    }
}

/// What an enforcing webhook answers, and the patch that is made to the object or to its pods.
fn webhook_answer(finding: &Finding, input: DecisionInput) -> (Action, Option<Patch>) {
    if !input.is_enforced {
        return (Action::Warn, None);
    }
    if let Some(patch) = allowed_patch(finding, input) {
        let is_for_its_pods = patch.is_toleration() && !input.is_pod;
        match (input.webhook, is_for_its_pods) {
            (None, _) | (Some(Webhook::Mutating), false) => return (Action::Patch, Some(patch)),
            (Some(Webhook::Validating), true) => return (Action::Warn, Some(patch)),
            _ => {}
        }
    }
    if input.webhook == Some(Webhook::Mutating) || input.is_spared || input.is_inherited {
        return (Action::Warn, None);
    }
    let denies = match input.configured {
        Some(configured) => configured == RuleAction::Deny,
        None => is_denied_by_default(finding),
    };
    (if denies { Action::Deny } else { Action::Warn }, None)
}

fn allowed_patch(finding: &Finding, input: DecisionInput) -> Option<Patch> {
    let patch = input.patch?;
    // A doubt may have made the patch unsure.
    if finding.patch() != Some(patch) || input.configured == Some(RuleAction::Warn) {
        return None;
    }
    // A controller would undo a patch to what it owns, or make new copies without end. Its Pods are the exception.
    if input.is_spared && !patch.is_toleration() {
        return None;
    }
    Some(patch)
}

fn has_unread_input(finding: &Finding) -> bool {
    finding.doubts.iter().any(|doubt| doubt.is_our_trouble())
}

pub(crate) fn is_denied_by_default(finding: &Finding) -> bool {
    (finding.verdict == Verdict::Fails || finding.effect == Effect::DeadPort)
        && finding.doubts.iter().all(|doubt| doubt.is_our_trouble())
}

impl Decision {
    /// It only warns because something that it rests on is unknown or stale.
    pub fn is_withheld(self) -> bool {
        self.is_withheld
    }
}

impl Judged {
    pub fn severity(&self) -> Severity {
        let is_sure = self.finding.verdict != Verdict::Suspect;
        let is_error = match (self.observation, self.decision.if_written) {
            (Some(Observation::Confirmed), _) => true,
            (Some(Observation::PodsWork), _) => false,
            (None, Action::Deny) => true,
            (None, Action::Patch) if self.decision.is_cured_at_admission => false,
            (None, Action::Patch) => is_sure || is_denied_by_default(&self.finding),
            (None, Action::Warn) => is_sure && !self.decision.is_lowered,
        };
        if is_error { Severity::Error } else { Severity::Warning }
    }

    pub fn is_error(&self) -> bool {
        self.severity() == Severity::Error
    }

    /// What the webhook does.
    pub fn action(&self) -> Action {
        self.decision.action
    }

    /// What it would do in enforce mode.
    pub fn enforced(&self) -> Action {
        self.decision.enforced
    }

    /// What it would do in enforce mode if the object were written.
    pub(crate) fn action_if_written(&self) -> Action {
        self.decision.if_written
    }

    /// What warn mode keeps from happening.
    pub fn would(&self) -> Option<Action> {
        if self.enforced() == self.action() { None } else { Some(self.enforced()) }
    }

    /// The patch that is made, to the object or to its pods.
    pub fn patch(&self) -> Option<Patch> {
        self.decision.patch
    }

    /// It would be denied or patched, but a mutator may cure it.
    pub fn is_held(&self) -> bool {
        self.decision.is_held
    }

    /// The configuration sets its rule to `warn`.
    pub(crate) fn is_lowered(&self) -> bool {
        self.decision.is_lowered
    }
}
