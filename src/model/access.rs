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
    subjects.retain(|subject| subject.kind == "ServiceAccount");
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
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WrittenRole {
    metadata: Meta,
    rules: Vec<PolicyRule>,
    powers: Vec<Power>,
    opens_gates: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PolicyRule {
    resources: Vec<String>,
    verbs: Vec<String>,
}

impl From<WrittenRole> for Role {
    fn from(WrittenRole { metadata, rules, mut powers, opens_gates }: WrittenRole) -> Self {
        let has = |list: &[String], wanted: &str| list.iter().any(|each| each == wanted || each == "*");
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
            if !powers.contains(&power)
                && rules.iter().any(|rule| has(&rule.verbs, verb) && has(&rule.resources, resource))
            {
                powers.push(power);
            }
        }
        let writes_status = |rule: &PolicyRule| {
            ["patch", "update"].iter().any(|verb| has(&rule.verbs, verb))
                && ["pods/status", "*/status"].iter().any(|resource| has(&rule.resources, resource))
        };
        Self {
            metadata,
            powers,
            opens_gates: opens_gates.or((!rules.is_empty()).then(|| rules.iter().any(writes_status))),
        }
    }
}
