//! Webhooks and policies that change objects as they are created, and Foregate's own registrations.

use serde::{Deserialize, Deserializer};

use super::Meta;
use super::meta::Named;
use super::selector::Selector;

projection! {
    pub struct MutatingWebhookConfiguration {
        pub metadata: Meta,
        #[serde(deserialize_with = "without_others_addresses")]
        pub webhooks: Vec<Webhook>,
    }

    pub struct ValidatingWebhookConfiguration {
        pub metadata: Meta,
        #[serde(deserialize_with = "only_ours")]
        pub webhooks: Vec<Webhook>,
    }

    pub struct ClientConfig {
        pub url: String,
        pub service: Option<ServiceRef>,
        /// PEM, in base64.
        pub ca_bundle: String,
    }

    pub struct ServiceRef {
        pub namespace: String,
        pub name: String,
    }

    pub struct Webhook {
        pub name: String,
        pub rules: Vec<WebhookRule>,
        pub namespace_selector: Selector,
        pub object_selector: Selector,
        pub match_conditions: Vec<Named>,
        /// Kept only for Foregate's own.
        pub client_config: Option<Box<ClientConfig>>,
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

fn without_others_addresses<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Webhook>, D::Error> {
    let mut hooks = Vec::<Webhook>::deserialize(input)?;
    hooks.iter_mut().filter(|hook| !hook.is_foregate()).for_each(|hook| hook.client_config = None);
    Ok(hooks)
}

fn only_ours<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Webhook>, D::Error> {
    Ok(Vec::<Webhook>::deserialize(input)?.into_iter().filter(Webhook::is_foregate).collect())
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
