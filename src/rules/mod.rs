//! The rules. Each is a pure function of an object and the cluster, in a file with its documentation and tests.

mod alb;
mod aws;

mod context;
mod fargate;
mod ingress;
mod nlb;
mod node;
mod probe;
mod quota;
mod reference;
mod refusal;
mod resources;
mod rollout;
mod schedule;
mod service;
mod subject;
#[cfg(test)]
pub mod testing;

pub use context::Context;
pub use subject::Subject;

use crate::analysis::pods::Pods;
use crate::model::ingress::Ingress;
use crate::model::repair::Patch;
use crate::model::service::Service;
use crate::model::{Kind, Object};

const FAMILIES: &[&[&Rule]] = &[
    service::RULES,
    ingress::RULES,
    alb::RULES,
    nlb::RULES,
    schedule::RULES,
    resources::RULES,
    rollout::RULES,
    quota::RULES,
    reference::RULES,
    probe::RULES,
    fargate::RULES,
    node::RULES,
    aws::RULES,
];

pub fn all() -> impl Iterator<Item = &'static Rule> + Clone {
    FAMILIES.iter().flat_map(|family| family.iter().copied())
}

pub fn family_of(id: &str) -> &str {
    id.split('/').next().unwrap_or(id)
}

pub struct Rule {
    /// `family/name`, which never changes.
    pub id: &'static str,
    /// One line that names the fault.
    pub summary: &'static str,
    /// Markdown: what happens, when the rule is quiet, and the cure.
    pub documentation: &'static str,
    /// The patches that it offers. The mutating webhook runs no rule without any.
    pub patches: &'static [Patch],
    pub on: &'static [On],
}

/// A check of one sort of object.
pub enum On {
    Workload(fn(&Pods, &mut Context)),
    Service(fn(&Service, &mut Context)),
    Ingress(fn(&Ingress, &mut Context)),
    /// For the other kinds, which `check` and `audit` judge but the webhook is not sent.
    Kind(Kind, fn(&Object, &mut Context)),
}

impl On {
    pub fn judges(&self, kind: Kind) -> bool {
        match self {
            Self::Workload(_) => kind.is_workload(),
            Self::Service(_) => kind == Kind::Service,
            Self::Ingress(_) => kind == Kind::Ingress,
            Self::Kind(own, _) => kind == *own,
        }
    }

    pub fn check(&self, subject: &Subject, context: &mut Context) {
        match (self, subject) {
            (Self::Workload(check), Subject::Workload(pods)) => check(pods, context),
            (Self::Service(check), Subject::Service(service)) => check(service, context),
            (Self::Ingress(check), Subject::Ingress(ingress)) => check(ingress, context),
            (Self::Kind(_, check), Subject::Other(object)) => check(object, context),
            _ => {}
        }
    }
}
