//! The webhooks and policies of a cluster, each with what it can change.

use std::fmt;

use foregate_cluster::View;
use foregate_cluster::record::ReadScope;
use foregate_model::kinds::mutation::Mutation;
use foregate_model::kinds::mutation::write::PodWrite;
use foregate_model::kinds::mutator::{MatchResources, MutatingWebhookConfiguration, Webhook};
use foregate_model::{Aspect, Kind, KindSet};

use super::known::{ENGINES, Known, PolicyEngine};
use super::{UnknownMutator, known};
use crate::analysis::settings::Settings;

/// A policy does nothing without a binding, so these show every new mutator that is not a policy engine's.
const REGISTRATIONS: KindSet = KindSet::of(&[Kind::MutatingWebhookConfiguration, Kind::MutatingAdmissionPolicyBinding]);

pub struct Inventory<'a> {
    pub mutators: Vec<Mutator<'a>>,
}

/// A webhook, a MutatingAdmissionPolicy with one of its bindings, or one rule of a policy engine's object.
pub struct Mutator<'a> {
    pub name: &'a str,
    pub source: Source<'a>,
    pub reach: Reach<'a>,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Webhook(&'a Webhook),
    AdmissionPolicy {
        constraints: &'a MatchResources,
        binding: &'a MatchResources,
    },
    Engine {
        engine: &'static PolicyEngine,
        kind: Kind,
        /// Empty for a policy of the whole cluster.
        namespace: &'a str,
        mutation: &'a Mutation,
    },
}

/// What a mutator can change.
#[derive(Clone, Copy)]
pub enum Reach<'a> {
    Aspects(&'a [Aspect]),
    Fields(&'a [PodWrite]),
    /// The sizes of the pods that a VerticalPodAutoscaler targets.
    VerticalScaling,
    IstioProxy,
    /// Anything. One that reads the request may treat a dry run in another way than a controller's write.
    Unknown {
        reads_request: bool,
    },
}

impl<'a> Inventory<'a> {
    /// The mutators that may act in a namespace or, if that is empty, in any.
    pub fn read(namespace: &str, view: View<'a>, settings: &'a Settings) -> Self {
        // One may have been registered by the same apply.
        view.counts_as_read(REGISTRATIONS, ReadScope::Namespace(""));
        let mut inventory = Self { mutators: Vec::new() };
        let configurations: Vec<&MutatingWebhookConfiguration> = view.mutating_webhooks().watched().collect();
        for configuration in &configurations {
            for hook in &configuration.webhooks {
                let reach = reach_of_webhook(hook, &configuration.metadata.name, view, settings);
                inventory.mutators.push(Mutator { name: &hook.name, source: Source::Webhook(hook), reach });
            }
        }
        inventory.add_admission_policies(view, settings);
        for engine in &ENGINES {
            inventory.add_engine(engine, &configurations, namespace, view, settings);
        }
        inventory
    }

    fn add_admission_policies(&mut self, view: View<'a>, settings: &'a Settings) {
        for binding in view.mutating_policy_bindings().watched() {
            let Some(policy) = view.mutating_policies().named(&binding.spec.policy_name).found() else { continue };
            let name = policy.metadata.name.as_str();
            let configured = settings.configured_reach(&[name, &binding.metadata.name]);
            self.mutators.push(Mutator {
                name,
                source: Source::AdmissionPolicy {
                    constraints: &policy.spec.match_constraints,
                    binding: &binding.spec.match_resources,
                },
                reach: reach_of_policy(configured, &policy.spec.writes, policy.spec.reads_request),
            });
        }
    }

    fn add_engine(
        &mut self,
        engine: &'static PolicyEngine,
        configurations: &[&MutatingWebhookConfiguration],
        namespace: &str,
        view: View<'a>,
        settings: &'a Settings,
    ) {
        let is_installed = configurations.iter().any(|each| engine.owns_any_of(each));
        if is_installed && is_configured(engine, configurations, settings) {
            return;
        }
        for &kind in engine.kinds {
            // Kyverno registers a new policy a moment after it is stored, so a policy counts without its webhook.
            // Where there is neither, nothing is read, and a review costs no request for these kinds.
            let is_wanted = view.holds_any(kind) || is_installed && view.why_unknown(kind).is_none();
            if !is_wanted {
                continue;
            }
            for policy in view.objects_in(kind, if kind.is_namespaced() { namespace } else { "" }) {
                let meta = policy.meta();
                let configured = settings.configured_reach(&[&meta.name]);
                self.mutators.extend(policy.mutations().iter().map(|mutation| Mutator {
                    name: &meta.name,
                    source: Source::Engine { engine, kind, namespace: &meta.namespace, mutation },
                    reach: reach_of_policy(configured, &mutation.writes, mutation.reads_request),
                }));
            }
        }
    }

    /// Whether a policy may give a pod this label, by which another mutator may then select it.
    pub fn may_add_label(&self, key: &str) -> bool {
        self.mutators.iter().any(|mutator| match mutator.reach {
            Reach::Fields(writes) => {
                writes.iter().any(|write| write.may_write_key("metadata.labels", |own| own == key))
            }
            _ => false,
        })
    }
}

/// Whether the configuration speaks for every webhook by which an engine sees pods. It then wins over the policies.
fn is_configured(engine: &PolicyEngine, configurations: &[&MutatingWebhookConfiguration], settings: &Settings) -> bool {
    let mut has_webhook = false;
    for configuration in configurations {
        for hook in &configuration.webhooks {
            let names = [hook.name.as_str(), &configuration.metadata.name];
            if engine.owns(&names) && hook.sees_creation_of("", "pods") {
                if settings.configured_reach(&names).is_none() {
                    return false;
                }
                has_webhook = true;
            }
        }
    }
    has_webhook
}

fn reach_of_webhook<'a>(hook: &Webhook, configuration: &str, view: View, settings: &'a Settings) -> Reach<'a> {
    let names = [hook.name.as_str(), configuration];
    let unknown = Reach::Unknown { reads_request: hook.match_conditions.iter().any(|each| each.reads_request) };
    if let Some(aspects) = settings.configured_reach(&names) {
        return Reach::Aspects(aspects);
    }
    if let Some(engine) = ENGINES.iter().find(|engine| engine.owns(&names)) {
        // Its policies speak for it, if they can be read.
        let is_readable = engine.kinds.iter().all(|kind| view.why_unknown(*kind).is_none());
        return if is_readable { Reach::Aspects(&[]) } else { unknown };
    }
    match known::find(&names) {
        Some(Known::Cures(aspects)) => Reach::Aspects(aspects),
        Some(Known::VerticalPodAutoscaler) if view.why_unknown(Kind::VerticalPodAutoscaler).is_some() => {
            Reach::Aspects(&[Aspect::Size])
        }
        Some(Known::VerticalPodAutoscaler) => Reach::VerticalScaling,
        Some(Known::Istio) => Reach::IstioProxy,
        None => unknown,
    }
}

fn reach_of_policy<'a>(
    configured: Option<&'a [Aspect]>,
    writes: &'a Option<Vec<PodWrite>>,
    reads_request: bool,
) -> Reach<'a> {
    match (configured, writes) {
        (Some(aspects), _) => Reach::Aspects(aspects),
        (None, Some(writes)) => Reach::Fields(writes),
        (None, None) => Reach::Unknown { reads_request },
    }
}

impl Mutator<'_> {
    /// `None` if it is known. `seen` is the kind of object in which it sees the pods of a `workload`.
    pub fn as_unknown(&self, seen: Kind, workload: Kind) -> Option<UnknownMutator> {
        let Reach::Unknown { reads_request } = self.reach else { return None };
        let changes_existing = matches!(self.source, Source::Engine { mutation, .. } if mutation.changes_existing);
        // A dry run sends the workload and its Pod, but not the Job between a CronJob and its Pod.
        let is_sent = seen == Kind::Pod || seen == workload;
        Some(UnknownMutator {
            name: self.name.to_owned(),
            title: self.to_string(),
            shows_in_dry_run: is_sent && !reads_request && !changes_existing,
        })
    }
}

impl fmt::Display for Mutator<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.source {
            Source::Webhook(_) => write!(out, "the mutating webhook {}", self.name),
            Source::AdmissionPolicy { .. } => write!(out, "the MutatingAdmissionPolicy {}", self.name),
            Source::Engine { engine, kind, .. } => write!(out, "{}'s {kind} {}", engine.name, self.name),
        }
    }
}
