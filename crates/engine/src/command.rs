//! Which command is judging.

use foregate_cluster::Cluster;
use foregate_cluster::scheduler::eviction::EvictionResults;
use foregate_model::kinds::upgrade::Upgrade;

use crate::analysis::health::unfinished::Unfinished;
use crate::config::Sender;
use crate::releases::Apply;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Webhook {
    /// It never denies.
    Mutating,
    /// When it is called, a patch has been made or never will be.
    Validating,
}

/// How an admission request is to be judged.
#[derive(Clone, Copy)]
pub struct AdmissionOptions<'a> {
    pub webhook: Webhook,
    /// Needed only if a scope names users or groups.
    pub sender: Option<&'a Sender>,
    /// In the units of `WorkLimit`.
    pub work_limit: usize,
    pub apply: Apply,
}

/// All but `Admit` say what the two webhooks would do if the object were created.
#[derive(Clone, Copy)]
pub(crate) enum Command<'a> {
    Admit(AdmissionOptions<'a>),
    /// The object's spec alone.
    Forecast,
    /// The object is in a file. `before` is the cluster without the files.
    Check {
        before: &'a Cluster,
    },
    /// The object stays as it is, and another one changes.
    Impact,
    /// Only the rules about a change run. The object is the new one, or the deleted one. `options` are set at admission.
    Outage {
        before: &'a Cluster,
        options: Option<AdmissionOptions<'a>>,
    },
    /// The object exists, so its status counts too.
    Audit,
    /// Only the rules about an upgrade run, on the cluster as it is before it.
    Upgrade(&'a Upgrade),
    /// Only the rule that tells of it runs.
    Wait(&'a Unfinished),
    /// Only the rules about evictions run.
    Whatif {
        before: &'a Cluster,
        eviction_results: &'a EvictionResults,
    },
}

impl<'a> Command<'a> {
    pub fn admission(self) -> Option<AdmissionOptions<'a>> {
        match self {
            Self::Admit(options) => Some(options),
            Self::Outage { options, .. } => options,
            _ => None,
        }
    }

    pub fn webhook(self) -> Option<Webhook> {
        Some(self.admission()?.webhook)
    }

    pub fn sender(self) -> Option<&'a Sender> {
        self.admission()?.sender
    }

    pub fn upgrade(self) -> Option<&'a Upgrade> {
        if let Self::Upgrade(upgrade) = self { Some(upgrade) } else { None }
    }

    pub fn unfinished(self) -> Option<&'a Unfinished> {
        if let Self::Wait(unfinished) = self { Some(unfinished) } else { None }
    }

    /// The cluster without the change that is being judged.
    pub fn before(self) -> Option<&'a Cluster> {
        match self {
            Self::Check { before } | Self::Whatif { before, .. } | Self::Outage { before, .. } => Some(before),
            _ => None,
        }
    }

    pub fn eviction_results(self) -> Option<&'a EvictionResults> {
        if let Self::Whatif { eviction_results, .. } = self { Some(eviction_results) } else { None }
    }
}
