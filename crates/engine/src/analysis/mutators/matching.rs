//! Whether a mutator may see a workload's pods. In doubt, it may.

use foregate_cluster::View;
use foregate_model::kinds::mutation::{Filter, Mutation};
use foregate_model::kinds::mutator::WebhookRule;
use foregate_model::kinds::pod_labels::is_added_by_controller;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::selector::Selector;
use foregate_model::values::text::glob_matches;
use foregate_model::{Kind, Labels};

use super::inventory::{Inventory, Mutator, Source};

/// The objects in which a pod template passes the mutators, on its way to becoming a pod.
pub struct AdmissionPath<'a> {
    workload: &'a Workload,
    is_in_a_file: bool,
    inventory: &'a Inventory<'a>,
}

/// One of those objects.
#[derive(Clone, Copy)]
struct AdmittedObject<'a> {
    kind: Kind,
    /// `None` where they are not kept.
    labels: Option<&'a Labels>,
}

impl<'a> AdmissionPath<'a> {
    pub fn new(workload: &'a Workload, is_in_a_file: bool, inventory: &'a Inventory<'a>) -> Self {
        Self { workload, is_in_a_file, inventory }
    }

    /// The kind of object in which the mutator may see the template. A CronJob's Job comes first, since no dry run
    /// shows what happens to it.
    pub fn seen_by(&self, mutator: &Mutator, view: View) -> Option<Kind> {
        let workload = self.workload;
        let changes_existing = matches!(mutator.source, Source::Engine { mutation, .. } if mutation.changes_existing);
        let mut stops = Vec::new();
        if workload.kind == Kind::CronJob {
            stops.push(AdmittedObject { kind: Kind::Job, labels: None });
        }
        stops.push(AdmittedObject { kind: Kind::Pod, labels: Some(workload.pod_labels()) });
        if self.is_in_a_file || changes_existing {
            stops.push(AdmittedObject { kind: workload.kind, labels: Some(&workload.metadata.labels) });
        }
        let seen =
            stops.into_iter().find(|stop| mutator.covers(stop.kind) && self.is_selected(mutator, *stop, view))?;
        Some(seen.kind)
    }

    fn is_selected(&self, mutator: &Mutator, stop: AdmittedObject, view: View) -> bool {
        match mutator.source {
            Source::Webhook(hook) => self.may_match(&hook.namespace_selector, &hook.object_selector, stop, view),
            Source::AdmissionPolicy { constraints, binding } => [constraints, binding]
                .iter()
                .all(|each| self.may_match(&each.namespace_selector, &each.object_selector, stop, view)),
            Source::Engine { namespace, mutation, .. } => {
                (namespace.is_empty() || namespace == self.workload.namespace())
                    && self.may_match_rule(mutation, stop, view)
            }
        }
    }

    fn may_match_rule(&self, mutation: &Mutation, stop: AdmittedObject, view: View) -> bool {
        let may_match = |filter: &Filter| {
            self.is_in_scope(filter, stop)
                && self.may_have_name(&filter.names)
                && self.may_match(&filter.namespace_selector, &filter.selector, stop, view)
        };
        mutation.any.iter().any(may_match)
            && mutation.all.iter().all(may_match)
            && !mutation.exclude.iter().any(|filter| self.surely_matches(filter, stop, view))
    }

    fn is_in_scope(&self, filter: &Filter, stop: AdmittedObject) -> bool {
        allows(&filter.kinds, stop.kind.name()) && allows(&filter.namespaces, self.workload.namespace())
    }

    /// The names of its Jobs and pods only begin with the workload's, so only the start of a pattern can tell.
    fn may_have_name(&self, patterns: &[String]) -> bool {
        let name = self.workload.metadata.name.as_str();
        let may_match = |pattern: &String| {
            let start = pattern.split(['*', '?']).next().unwrap_or_default();
            name.starts_with(start) || start.starts_with(name)
        };
        patterns.is_empty() || patterns.iter().any(may_match)
    }

    fn may_match(&self, namespaces: &Selector, objects: &Selector, stop: AdmittedObject, view: View) -> bool {
        self.labels_match(objects, stop) != Some(false)
            && view.namespace_matches(self.workload.namespace(), namespaces) != Some(false)
    }

    fn surely_matches(&self, filter: &Filter, stop: AdmittedObject, view: View) -> bool {
        self.is_in_scope(filter, stop)
            && self.labels_match(&filter.selector, stop) == Some(true)
            && view.namespace_matches(self.workload.namespace(), &filter.namespace_selector) == Some(true)
    }

    /// `None` if the answer depends on a label that is not known yet.
    fn labels_match(&self, selector: &Selector, stop: AdmittedObject) -> Option<bool> {
        if selector.is_empty() {
            return Some(true);
        }
        if selector.keys().any(|key| is_added_by_controller(key) || self.inventory.may_add_label(key)) {
            return None;
        }
        Some(selector.matches(stop.labels?))
    }
}

impl Mutator<'_> {
    /// Whether it is called for some objects of a kind.
    pub fn covers(&self, kind: Kind) -> bool {
        let is_in =
            |rules: &[WebhookRule]| rules.iter().any(|rule| rule.covers_creation_of(kind.group(), kind.resource()));
        let lists_kind = |filter: &Filter| allows(&filter.kinds, kind.name());
        match self.source {
            Source::Webhook(hook) => is_in(&hook.rules),
            Source::AdmissionPolicy { constraints, .. } => is_in(&constraints.resource_rules),
            Source::Engine { mutation, .. } => {
                mutation.any.iter().any(lists_kind) && mutation.all.iter().all(lists_kind)
            }
        }
    }
}

fn allows(patterns: &[String], name: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| glob_matches(pattern, name))
}
