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
use crate::model::Object;
use crate::model::ingress::Ingress;
use crate::model::service::Service;

const FAMILIES: &[&[&dyn Rule]] = &[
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

pub fn all() -> impl Iterator<Item = &'static dyn Rule> + Clone {
    FAMILIES.iter().flat_map(|family| family.iter().copied())
}

pub fn family_of(id: &str) -> &str {
    id.split('/').next().unwrap_or(id)
}

pub trait Rule: Sync {
    /// `family/name`, which never changes.
    fn id(&self) -> &'static str;
    /// One line that names the fault.
    fn summary(&self) -> &'static str;
    /// Markdown: what happens, when the rule is quiet, and the cure.
    fn documentation(&self) -> &'static str;
    fn check(&self, subject: &Subject, context: &mut Context);
}

/// A rule made of one function for each sort of object that it judges.
pub struct Checks {
    pub id: &'static str,
    pub summary: &'static str,
    pub documentation: &'static str,
    pub on: &'static [On],
}

pub enum On {
    Workload(fn(&Pods, &mut Context)),
    Service(fn(&Service, &mut Context)),
    Ingress(fn(&Ingress, &mut Context)),
    /// For the other kinds, which `check` and `audit` judge but the webhook is not sent.
    Other(fn(&Object, &mut Context)),
}

impl Rule for Checks {
    fn id(&self) -> &'static str {
        self.id
    }

    fn summary(&self) -> &'static str {
        self.summary
    }

    fn documentation(&self) -> &'static str {
        self.documentation
    }

    fn check(&self, subject: &Subject, context: &mut Context) {
        for on in self.on {
            match (on, subject) {
                (On::Workload(check), Subject::Workload(pods)) => check(pods, context),
                (On::Service(check), Subject::Service(service)) => check(service, context),
                (On::Ingress(check), Subject::Ingress(ingress)) => check(ingress, context),
                (On::Other(check), Subject::Other(object)) => check(object, context),
                _ => {}
            }
        }
    }
}
