//! Service accounts, and as much of RBAC as tells what a pod might make at run time.

use serde::{Deserialize, Serialize};

use super::meta::Named;
use crate::Meta;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceAccount {
    pub metadata: Meta,
    pub image_pull_secrets: Vec<Named>,
    pub automount_service_account_token: Option<bool>,
}

/// A RoleBinding or a ClusterRoleBinding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Binding {
    pub metadata: Meta,
    pub role_ref: RoleRef,
    #[serde(deserialize_with = "service_accounts")]
    pub subjects: Vec<Grantee>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RoleRef {
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Grantee {
    pub kind: String,
    pub name: String,
    /// Empty for the binding's own.
    pub namespace: String,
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
pub enum Permission {
    CreateSecrets,
    CreateConfigMaps,
    LabelPods,
    /// Pods, or workloads that make them.
    CreatePods,
}

/// A Role or a ClusterRole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "RoleInput", rename_all = "camelCase")]
pub struct Role {
    pub metadata: Meta,
    pub powers: Vec<Permission>,
    /// Whether it may write pods' status, as it takes to open a readiness gate. The first snapshots do not say.
    pub opens_gates: Option<bool>,
    /// Empty in the first snapshots, and in a file of an aggregated role.
    pub rules: Vec<PolicyRule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RoleInput {
    metadata: Meta,
    rules: Vec<PolicyRule>,
    powers: Vec<Permission>,
    opens_gates: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PolicyRule {
    pub resources: Vec<String>,
    pub verbs: Vec<String>,
    pub resource_names: Vec<String>,
}

impl PolicyRule {
    pub fn allows(&self, verb: &str, resource: &str) -> bool {
        let has = |list: &[String], wanted: &str| list.iter().any(|each| each == wanted || each == "*");
        has(&self.verbs, verb) && has(&self.resources, resource)
    }
}

impl From<RoleInput> for Role {
    fn from(RoleInput { metadata, rules, mut powers, opens_gates }: RoleInput) -> Self {
        for (power, verb, resource) in [
            (Permission::CreateSecrets, "create", "secrets"),
            (Permission::CreateConfigMaps, "create", "configmaps"),
            (Permission::LabelPods, "patch", "pods"),
            (Permission::LabelPods, "update", "pods"),
            (Permission::CreatePods, "create", "pods"),
            (Permission::CreatePods, "create", "deployments"),
            (Permission::CreatePods, "create", "statefulsets"),
            (Permission::CreatePods, "create", "daemonsets"),
            (Permission::CreatePods, "create", "jobs"),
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
