//! The rules. Each is a pure function of an object and the cluster, in a file with its documentation and tests.

mod abilities;
mod alb;
mod api;
mod aws;
mod certificate;
mod container;

mod context;
mod disruption;
mod fargate;
mod gateway;
mod image;
mod ingress;
mod istio;
mod job;
mod names;
mod network;
mod nlb;
mod node;
mod phase;
mod probe;
mod quota;
pub mod redaction;
mod reference;

mod resources;
mod rollout;
mod scaling;
mod schedule;
mod service;
mod source;
mod status;
mod subject;
#[cfg(test)]
pub(crate) mod testing;
mod traefik;
mod traffic;
mod upgrade;

pub use context::Context;
use foregate_model::findings::repair::Patch;
pub(crate) use names::rule_names;
pub use names::{exists, family_of, is_named, names};
pub(crate) use phase::Phase;
pub use subject::{On, Subject};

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
    container::RULES,
    image::RULES,
    api::RULES,
    gateway::RULES,
    istio::RULES,
    traefik::RULES,
    traffic::RULES,
    scaling::RULES,
    disruption::RULES,
    network::RULES,
    job::RULES,
    certificate::RULES,
    source::RULES,
    status::RULES,
    upgrade::RULES,
];

pub fn all() -> impl Iterator<Item = &'static Rule> + Clone {
    FAMILIES.iter().flat_map(|family| family.iter().copied())
}

/// Whether a rule's finding can be the reason why a pod has no node.
pub fn explains_pending_pods(id: &str) -> bool {
    status::CAUSES_OF_PENDING_PODS.iter().any(|name| is_named(id, name))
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
    pub(crate) on: &'static [On],
}
