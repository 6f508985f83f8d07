//! Secrets without their values, and the objects from which controllers make them.

use serde::{Deserialize, Serialize};

use super::gateway::Reference;
use super::meta::ConditionStatus;
use crate::Meta;
use crate::values::map::{Dropped, Keys};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "SecretInput")]
pub struct Secret {
    pub metadata: Meta,
    #[serde(rename = "type")]
    pub secret_type: String,
    /// The keys of `data` and `stringData`.
    pub data: Keys,
    pub immutable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SecretInput {
    metadata: Meta,
    #[serde(rename = "type")]
    secret_type: String,
    data: Keys,
    string_data: Keys,
    immutable: bool,
}

impl Secret {
    pub fn holds_certificate(&self) -> bool {
        self.secret_type == "kubernetes.io/tls" || ["tls.crt", "tls.key"].iter().all(|key| self.data.has(key))
    }

    /// `None` where Kubernetes fills them in.
    pub fn written_keys(&self) -> Option<&Keys> {
        if self.secret_type == "kubernetes.io/service-account-token" {
            return None;
        }
        Some(&self.data)
    }
}

impl From<SecretInput> for Secret {
    fn from(SecretInput { metadata, secret_type, data, string_data, immutable }: SecretInput) -> Self {
        Self {
            metadata,
            secret_type,
            immutable,
            data: data.keys().chain(string_data.keys()).map(|key| (key, Dropped)).collect(),
        }
    }
}

/// cert-manager's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Certificate {
    pub metadata: Meta,
    pub spec: CertificateSpec,
    #[serde(skip_serializing_if = "ConditionStatus::is_empty")]
    pub status: ConditionStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CertificateSpec {
    pub secret_name: String,
    pub issuer_ref: Reference,
    pub common_name: String,
    pub dns_names: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretObject {
    pub secret_name: String,
    pub data: Vec<SecretKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretKey {
    #[serde(alias = "secretKey")]
    pub key: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExternalSecret {
    pub metadata: Meta,
    pub spec: ExternalSecretSpec,
    #[serde(skip_serializing_if = "ConditionStatus::is_empty")]
    pub status: ConditionStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExternalSecretSpec {
    pub target: SecretTarget,
    pub secret_store_ref: Reference,
    pub data: Vec<SecretKey>,
    pub data_from: Vec<Dropped>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretTarget {
    pub name: String,
    pub creation_policy: String,
    pub template: Option<SecretTemplate>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretTemplate {
    pub merge_policy: String,
    pub data: Keys,
    pub template_from: Vec<Dropped>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SealedSecret {
    pub metadata: Meta,
    #[serde(skip_serializing_if = "ConditionStatus::is_empty")]
    pub status: ConditionStatus,
}

/// The Secrets Store CSI driver's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretProviderClass {
    pub metadata: Meta,
    pub spec: ProviderSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderSpec {
    pub provider: String,
    pub secret_objects: Vec<SecretObject>,
}

impl ExternalSecret {
    /// The keys of its Secret, if they can all be told from here.
    pub fn keys(&self) -> Option<Keys> {
        let ExternalSecretSpec { target, data, data_from, .. } = &self.spec;
        let template = target.template.as_ref();
        let templated = template.into_iter().flat_map(|each| each.data.keys());
        let replaces = template.is_some_and(|each| !each.data.is_empty() && each.merge_policy != "Merge");
        let is_open = !data_from.is_empty() && !replaces
            || template.is_some_and(|each| !each.template_from.is_empty())
            || matches!(target.creation_policy.as_str(), "Merge" | "None")
            || templated.clone().any(|key| key.contains("{{"));
        let own = data.iter().map(|each| each.key.as_str()).filter(|_| !replaces);
        Some(own.chain(templated).map(|key| (key, Dropped)).collect::<Keys>())
            .filter(|keys| !is_open && !keys.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use crate::Object;

    #[test]
    fn only_keys_are_kept_and_they_read_back() {
        let secret = Object::from_json(
            crate::Kind::Secret,
            r#"{"data": {"user": "aHVudGVyMg=="}, "stringData": {"pin": "hunter2"}}"#,
            "default",
        )
        .unwrap();
        let written = secret.to_json().unwrap();
        assert_eq!(written["data"], serde_json::json!({"pin": "", "user": ""}));
        assert!(!format!("{secret:?}").contains("hunter2"));
        assert_eq!(Object::from_value(secret.kind(), written, "").unwrap(), secret);
    }
}
