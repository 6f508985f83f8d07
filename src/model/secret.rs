//! Secrets without their values, and the objects from which controllers make them.

use serde::{Deserialize, Serialize};

use super::Meta;
use super::map::{Dropped, Keys};
use super::meta::Named;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Written")]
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
struct Written {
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
        (self.secret_type != "kubernetes.io/service-account-token").then_some(&self.data)
    }
}

impl From<Written> for Secret {
    fn from(Written { metadata, secret_type, data, string_data, immutable }: Written) -> Self {
        Self {
            metadata,
            secret_type,
            immutable,
            data: data.keys().chain(string_data.keys()).map(|key| (key, Dropped)).collect(),
        }
    }
}

projection! {
    /// cert-manager's.
    pub struct Certificate {
        pub metadata: Meta,
        pub spec: SecretName,
    }

    pub struct SecretName {
        pub secret_name: String,
    }

    pub struct ExternalSecret {
        pub metadata: Meta,
        pub spec: ExternalSecretSpec,
    }

    pub struct ExternalSecretSpec {
        pub target: Named,
    }

    pub struct SealedSecret {
        pub metadata: Meta,
    }

    /// The Secrets Store CSI driver's.
    pub struct SecretProviderClass {
        pub metadata: Meta,
        pub spec: ProviderSpec,
    }

    pub struct ProviderSpec {
        pub provider: String,
        pub secret_objects: Vec<SecretName>,
    }
}

impl Certificate {
    pub fn secret_names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.spec.secret_name.as_str())
    }
}

impl ExternalSecret {
    pub fn secret_names(&self) -> impl Iterator<Item = &str> {
        [&self.spec.target.name, &self.metadata.name]
            .into_iter()
            .find(|name| !name.is_empty())
            .map(String::as_str)
            .into_iter()
    }
}

impl SealedSecret {
    pub fn secret_names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.metadata.name.as_str())
    }
}

impl SecretProviderClass {
    pub fn secret_names(&self) -> impl Iterator<Item = &str> {
        self.spec.secret_objects.iter().map(|each| each.secret_name.as_str())
    }
}

#[cfg(test)]
mod tests {
    use crate::model::Object;
    use crate::rules::testing::{object, parse};

    #[test]
    fn only_keys_are_kept_and_they_read_back() {
        let secret =
            parse(&object("v1", "Secret", "db", "data: {user: aHVudGVyMg==}, stringData: {pin: hunter2}")).remove(0);
        let written = secret.to_json().unwrap();
        assert_eq!(written["data"], serde_json::json!({"pin": "", "user": ""}));
        assert!(!format!("{secret:?}").contains("hunter2"));
        assert_eq!(Object::from_value(secret.kind(), written, "").unwrap(), secret);
    }
}
