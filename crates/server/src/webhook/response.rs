//! The answer of an `admission.k8s.io/v1` review.

use base64::Engine;
use serde::Serialize;

use super::request::{API_VERSION, KIND};

/// An answer. The default allows the object as it is.
#[derive(Debug, Default)]
pub struct Response {
    pub(crate) denial: Option<String>,
    pub(crate) warnings: Vec<String>,
    pub patch: Option<json_patch::Patch>,
    /// For the API server's audit log.
    pub audit: Vec<(&'static str, String)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reply<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: ResponseBody<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResponseBody<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    audit_annotations: std::collections::BTreeMap<&'a str, &'a str>,
}

impl Response {
    pub(crate) fn to_json(&self, uid: &str) -> serde_json::Result<Vec<u8>> {
        let patch = self.patch.as_ref().map(serde_json::to_vec).transpose()?;
        let response = ResponseBody {
            uid,
            allowed: self.denial.is_none(),
            status: self
                .denial
                .as_ref()
                .map(|message| serde_json::json!({"code": 403, "reason": "Forbidden", "message": message})),
            warnings: &self.warnings,
            patch_type: patch.as_ref().map(|_| "JSONPatch"),
            patch: patch.map(|patch| base64::engine::general_purpose::STANDARD.encode(patch)),
            audit_annotations: self.audit.iter().map(|(key, value)| (*key, value.as_str())).collect(),
        };
        serde_json::to_vec(&Reply { api_version: API_VERSION, kind: KIND, response })
    }
}
