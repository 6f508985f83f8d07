//! Who may change a pod between its template and the scheduler.

use std::fmt;

use super::settings::Settings;
use crate::cluster::View;
use crate::cluster::record::Scope;
use crate::model::mutator::WebhookRule;
use crate::model::pod_labels::is_added_by_controller;
use crate::model::selector::Selector;
use crate::model::workload::Workload;
use crate::model::{Aspect, Kind, KindSet, Labels};

/// A policy does nothing without a binding, so these show every new mutator.
const REGISTRATIONS: KindSet = KindSet::of(&[Kind::MutatingWebhookConfiguration, Kind::MutatingAdmissionPolicyBinding]);

/// A webhook, or a policy with one of its bindings.
struct Mutator<'a> {
    kind: Kind,
    name: &'a str,
    /// That of the webhook's configuration, or of the policy's binding.
    other_name: &'a str,
    rules: &'a [WebhookRule],
    /// Pairs of a namespace selector and an object selector, all of which must match.
    selectors: [Option<(&'a Selector, &'a Selector)>; 2],
}

impl<'a> Mutator<'a> {
    fn all(view: View<'a>) -> impl Iterator<Item = Self> {
        let webhooks = view.mutating_webhooks().watched().flat_map(|configuration| {
            configuration.webhooks.iter().map(|hook| Self {
                kind: Kind::MutatingWebhookConfiguration,
                name: &hook.name,
                other_name: &configuration.metadata.name,
                rules: &hook.rules,
                selectors: [Some((&hook.namespace_selector, &hook.object_selector)), None],
            })
        });
        let policies = view.mutating_policy_bindings().watched().filter_map(move |binding| {
            let policy = view.mutating_policies().named(&binding.spec.policy_name).found()?;
            let matches = [&policy.spec.match_constraints, &binding.spec.match_resources];
            Some(Self {
                kind: Kind::MutatingAdmissionPolicyBinding,
                name: &policy.metadata.name,
                other_name: &binding.metadata.name,
                rules: &policy.spec.match_constraints.resource_rules,
                selectors: matches.map(|each| Some((&each.namespace_selector, &each.object_selector))),
            })
        });
        webhooks.chain(policies)
    }

    fn covers(&self, kind: Kind) -> bool {
        self.rules.iter().any(|rule| rule.covers_creation_of(kind.group(), kind.resource()))
    }

    /// `labels` is `None` for an object whose labels are not kept.
    fn selects(&self, namespace: &str, labels: Option<&Labels>, view: View) -> bool {
        // Its selectors may just have changed.
        view.counts_as_read(self.kind, Scope::Namespace(""));
        let may_match = |selector: &Selector, labels: &Labels| {
            let mut keys = selector.match_labels.keys().chain(selector.match_expressions.iter().map(|each| &*each.key));
            selector.matches(labels) || keys.any(is_added_by_controller)
        };
        self.selectors.iter().flatten().all(|(namespaces, objects)| {
            labels.is_none_or(|labels| may_match(objects, labels))
                && view.namespace_matches(namespace, namespaces) != Some(false)
        })
    }

    fn reach<'s>(&self, settings: &'s Settings) -> Option<&'s [Aspect]> {
        settings.reach_of([self.name, self.other_name])
    }
}

impl fmt::Display for Mutator<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_webhook = self.kind == Kind::MutatingWebhookConfiguration;
        write!(out, "the {} {}", if is_webhook { "mutating webhook" } else { "MutatingAdmissionPolicy" }, self.name)
    }
}

/// Why this aspect of a workload's pods may come to differ from its template. `is_in_a_file` says that the workload
/// itself has yet to pass the mutators.
pub fn may_change(
    workload: &Workload,
    is_in_a_file: bool,
    aspect: Aspect,
    view: View,
    settings: &Settings,
) -> Option<String> {
    let namespace = workload.namespace();
    let has_default_tolerations = || {
        let stored = view.namespaces().named(namespace).found();
        stored.is_some_and(|each| each.metadata.annotations.has("scheduler.alpha.kubernetes.io/defaultTolerations"))
    };
    let change = match aspect {
        _ if workload.is_final() => return None,
        Aspect::Ports if gets_sidecar(workload, view) => {
            return Some(format!("a sidecar is injected into the pods of {}, and may listen there", workload.id()));
        }
        Aspect::Tolerations if has_default_tolerations() => {
            return Some(format!("namespace {namespace} has default tolerations, which may cover the taint"));
        }
        Aspect::Tolerations => "add a toleration",
        Aspect::Ports => "add a container that listens there",
        Aspect::Size => "change their requests and limits",
        Aspect::Security => "supply what they lack",
        Aspect::Placement | Aspect::Probes | Aspect::Containers => "change them",
    };
    // One may have been registered by the same apply.
    view.counts_as_read(REGISTRATIONS, Scope::Namespace(""));
    let on_the_way = [
        Some((Kind::Pod, Some(workload.pod_labels()))),
        (workload.kind == Kind::CronJob).then_some((Kind::Job, None)),
        is_in_a_file.then_some((workload.kind, Some(&workload.metadata.labels))),
    ];
    let mutator = Mutator::all(view).find(|each| {
        let mut seen = on_the_way.iter().flatten().filter(|(kind, _)| each.covers(*kind)).peekable();
        seen.peek().is_some()
            && each.reach(settings).is_none_or(|reach| reach.contains(&aspect))
            && seen.any(|(_, labels)| each.selects(namespace, *labels, view))
    });
    match mutator {
        Some(mutator) => Some(format!("{mutator} sees these pods, and may {change}")),
        // Sidecars are nearly always asked for by a label, so a tenant who cannot list webhooks still learns of a dead port.
        None => view.why_unreadable(&[Kind::MutatingWebhookConfiguration]).filter(|_| aspect != Aspect::Ports),
    }
}

/// A line for each unknown mutator that turns denials into warnings, with the configuration that clears it.
pub fn unknown(view: View, settings: &Settings) -> Vec<String> {
    let weakens = |each: &Mutator| (each.covers(Kind::Pod) || each.covers(Kind::Job)) && each.reach(settings).is_none();
    let line = |each: Mutator| {
        format!(
            "{each} is not known to leave pods as they are, so faults in the pods that it sees only warn; if it cures none, \
             configure `mutators: {{{:?}: []}}`",
            each.name
        )
    };
    let mut lines: Vec<String> = Mutator::all(view).filter(weakens).map(line).collect();
    lines.sort_unstable();
    lines.dedup();
    lines
}

/// Meshes and agents are switched on by a label or annotation on the pod or its namespace.
pub fn gets_sidecar(workload: &Workload, view: View) -> bool {
    let pod = &workload.spec.template.metadata;
    let namespace = view.namespaces().named(workload.namespace()).found().map(|namespace| &namespace.metadata);
    let is_switch = |key: &str| {
        (key.contains("inject") && !key.starts_with("elbv2.")) || key == "istio.io/rev" || key == "dapr.io/enabled"
    };
    let mut marks =
        [Some(pod), namespace].into_iter().flatten().flat_map(|meta| meta.labels.iter().chain(meta.annotations.iter()));
    marks.any(|(key, value)| is_switch(key) && !matches!(value.as_str(), "false" | "disabled"))
}

#[cfg(test)]
mod tests;
