//! The mutating webhooks with which operators fill in their own resources. They run before the schema is checked.

use std::collections::BTreeSet;

use foregate_model::Object;
use foregate_model::kinds::mutator::MutatingWebhookConfiguration;

use crate::input::Input;

/// Each as a group, a plural or `*`, and the webhook's name.
pub struct Defaulters(BTreeSet<(String, String, String)>);

impl Defaulters {
    /// An operator is usually deployed by another root than its resources.
    pub fn of(inputs: &[Input]) -> Self {
        let mut found = Self(BTreeSet::new());
        for input in inputs {
            for object in input.change.objects() {
                if let Object::MutatingWebhookConfiguration(configuration) = object {
                    found.add(configuration);
                }
            }
            for configuration in input.cluster.mutating_webhooks().all() {
                found.add(configuration);
            }
        }
        found
    }

    fn add(&mut self, configuration: &MutatingWebhookConfiguration) {
        for webhook in &configuration.webhooks {
            for rule in &webhook.rules {
                for group in &rule.api_groups {
                    let of_resource = |plural: &String| (group.clone(), plural.clone(), webhook.name.clone());
                    self.0.extend(rule.resources.iter().map(of_resource));
                }
            }
        }
    }

    /// One that is sent every group is a policy engine, which is no reason for doubt. `plural` may be unknown.
    pub fn of_kind(&self, group: &str, plural: Option<&str>) -> Option<String> {
        let is_meant = |own: &str| own.starts_with('*') || plural.is_none_or(|plural| own == plural);
        let found = self.0.iter().find(|(own_group, own_plural, _)| own_group == group && is_meant(own_plural));
        found.map(|(.., name)| name.clone())
    }
}
