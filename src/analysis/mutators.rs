//! Who may change a pod between its template and the scheduler.

use super::pods::is_final;
use super::settings::Settings;
use crate::cluster::View;
use crate::cluster::record::Scope;
use crate::model::text::glob_matches;
use crate::model::workload::Workload;
use crate::model::{Aspect, Kind};

/// Why this aspect of a workload's pods may come to differ from its template.
pub fn may_change(workload: &Workload, aspect: Aspect, view: View, settings: &Settings) -> Option<String> {
    let namespace = workload.namespace();
    let has_default_tolerations = || {
        let stored = view.namespaces().named(namespace).found();
        stored.is_some_and(|each| each.metadata.annotations.has("scheduler.alpha.kubernetes.io/defaultTolerations"))
    };
    let change = match aspect {
        _ if is_final(workload) => return None,
        Aspect::Ports if gets_sidecar(workload, view) => {
            return Some(format!("a sidecar is injected into the pods of {}, and may listen there", workload.id()));
        }
        Aspect::Tolerations if has_default_tolerations() => {
            return Some(format!("namespace {namespace} has default tolerations, which may cover the taint"));
        }
        Aspect::Tolerations => "add a toleration",
        Aspect::Ports => "add a container that listens there",
        Aspect::Size | Aspect::Security => "supply what they lack",
        Aspect::Placement | Aspect::Probes => "change them",
    };
    // New webhooks that add tolerations or containers are common, and worth a read of the API server for each denial.
    if matches!(aspect, Aspect::Tolerations | Aspect::Ports) {
        view.counts_as_read(Kind::MutatingWebhookConfiguration, Scope::Namespace(""));
    }
    match unknown_webhook(workload, view, settings) {
        Some(hook) => Some(format!("the mutating webhook {hook} sees these pods, and may {change}")),
        // Sidecars are nearly always asked for by a label, so a tenant who cannot list webhooks still learns of a dead port.
        None => view.why_unreadable(&[Kind::MutatingWebhookConfiguration]).filter(|_| aspect != Aspect::Ports),
    }
}

/// A mutating webhook that sees a workload's pods, and is not known to leave them as they are.
fn unknown_webhook<'a>(workload: &Workload, view: View<'a>, settings: &Settings) -> Option<&'a str> {
    let is_harmless = |name: &str| settings.harmless_webhooks.iter().any(|pattern| glob_matches(pattern, name));
    let configurations = view.mutating_webhooks().watched().filter(|each| !is_harmless(&each.metadata.name));
    let mut unknown = configurations
        .flat_map(|each| &each.webhooks)
        .filter(|hook| hook.sees_creation_of("", "pods") && !is_harmless(&hook.name));
    let hook = unknown.find(|hook| {
        // Its selectors may just have changed.
        view.counts_as_read(Kind::MutatingWebhookConfiguration, Scope::Namespace(""));
        hook.object_selector.matches(workload.pod_labels())
            && view.namespace_matches(workload.namespace(), &hook.namespace_selector) != Some(false)
    });
    hook.map(|hook| hook.name.as_str())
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
