//! Webhooks and policies that change objects as they are created.

use super::Meta;
use super::meta::Named;
use super::selector::Selector;

projection! {
    pub struct MutatingWebhookConfiguration {
        pub metadata: Meta,
        pub webhooks: Vec<Webhook>,
    }

    pub struct Webhook {
        pub name: String,
        pub rules: Vec<WebhookRule>,
        pub namespace_selector: Selector,
        pub object_selector: Selector,
        pub match_conditions: Vec<Named>,
    }

    pub struct WebhookRule {
        pub operations: Vec<String>,
        pub api_groups: Vec<String>,
        pub resources: Vec<String>,
    }

    pub struct MutatingAdmissionPolicy {
        pub metadata: Meta,
        pub spec: PolicySpec,
    }

    pub struct PolicySpec {
        pub match_constraints: MatchResources,
    }

    pub struct MutatingAdmissionPolicyBinding {
        pub metadata: Meta,
        pub spec: BindingSpec,
    }

    pub struct BindingSpec {
        pub policy_name: String,
        pub match_resources: MatchResources,
    }

    pub struct MatchResources {
        pub resource_rules: Vec<WebhookRule>,
        pub namespace_selector: Selector,
        pub object_selector: Selector,
    }
}

impl Webhook {
    pub fn is_foregate(&self) -> bool {
        self.name.ends_with("foregate.dev")
    }

    /// Whether it is called when an object of this group and resource is created.
    pub fn sees_creation_of(&self, group: &str, resource: &str) -> bool {
        self.rules.iter().any(|rule| rule.covers_creation_of(group, resource))
    }
}

impl WebhookRule {
    pub fn covers_creation_of(&self, group: &str, resource: &str) -> bool {
        let has =
            |list: &[String], wanted: &str| list.iter().any(|each| each == wanted || each == "*" || each == "*/*");
        has(&self.operations, "CREATE") && has(&self.api_groups, group) && has(&self.resources, resource)
    }
}
