//! Service accounts, and as much of RBAC as tells what a pod might make at run time.

use serde::{Deserialize, Serialize};

use super::Meta;
use super::meta::Named;

projection! {
    pub struct ServiceAccount {
        pub metadata: Meta,
        pub image_pull_secrets: Vec<Named>,
        pub automount_service_account_token: Option<bool>,
    }

    /// A RoleBinding or a ClusterRoleBinding.
    pub struct Binding {
        pub metadata: Meta,
        pub role_ref: RoleRef,
        #[serde(deserialize_with = "service_accounts")]
        pub subjects: Vec<Grantee>,
    }

    pub struct RoleRef {
        pub kind: String,
        pub name: String,
    }

    pub struct Grantee {
        pub kind: String,
        pub name: String,
        /// Empty for the binding's own.
        pub namespace: String,
    }
}

/// The names of people and their groups are no rule's business.
fn service_accounts<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<Grantee>, D::Error> {
    let mut subjects = Vec::<Grantee>::deserialize(input)?;
    subjects.retain(|subject| {
        subject.kind == "ServiceAccount"
            || subject.kind == "Group" && subject.name.starts_with("system:serviceaccounts")
    });
    Ok(subjects)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Power {
    CreateSecrets,
    CreateConfigMaps,
    LabelPods,
    /// Pods, or workloads that make them.
    CreatePods,
}

/// A Role or a ClusterRole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "WrittenRole", rename_all = "camelCase")]
pub struct Role {
    pub metadata: Meta,
    pub powers: Vec<Power>,
    /// Whether it may write pods' status, as it takes to open a readiness gate. The first snapshots do not say.
    pub opens_gates: Option<bool>,
    /// Empty in the first snapshots, and in a file of an aggregated role.
    pub rules: Vec<PolicyRule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WrittenRole {
    metadata: Meta,
    rules: Vec<PolicyRule>,
    powers: Vec<Power>,
    opens_gates: Option<bool>,
}

projection! {
    pub struct PolicyRule {
        pub resources: Vec<String>,
        pub verbs: Vec<String>,
        pub resource_names: Vec<String>,
    }
}

impl PolicyRule {
    pub fn allows(&self, verb: &str, resource: &str) -> bool {
        let has = |list: &[String], wanted: &str| list.iter().any(|each| each == wanted || each == "*");
        has(&self.verbs, verb) && has(&self.resources, resource)
    }
}

impl From<WrittenRole> for Role {
    fn from(WrittenRole { metadata, rules, mut powers, opens_gates }: WrittenRole) -> Self {
        for (power, verb, resource) in [
            (Power::CreateSecrets, "create", "secrets"),
            (Power::CreateConfigMaps, "create", "configmaps"),
            (Power::LabelPods, "patch", "pods"),
            (Power::LabelPods, "update", "pods"),
            (Power::CreatePods, "create", "pods"),
            (Power::CreatePods, "create", "deployments"),
            (Power::CreatePods, "create", "statefulsets"),
            (Power::CreatePods, "create", "daemonsets"),
            (Power::CreatePods, "create", "jobs"),
        ] {
            if !powers.contains(&power) && rules.iter().any(|rule| rule.allows(verb, resource)) {
                powers.push(power);
            }
        }
        let writes_status = |rule: &PolicyRule| {
            ["patch", "update"].iter().any(|verb| rule.allows(verb, "pods/status") || rule.allows(verb, "*/status"))
        };
        Self {
            metadata,
            powers,
            opens_gates: opens_gates.or((!rules.is_empty()).then(|| rules.iter().any(writes_status))),
            rules,
        }
    }
}
