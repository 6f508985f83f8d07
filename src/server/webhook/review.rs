//! The wire format of `admission.k8s.io/v1`. The objects stay unparsed until they are known to matter.

use crate::model::Kind;
use std::borrow::Cow;

use base64::Engine;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::engine::config::Sender;

const API_VERSION: &str = "admission.k8s.io/v1";
const KIND: &str = "AdmissionReview";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a> {
    #[serde(borrow)]
    api_version: Cow<'a, str>,
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    #[serde(borrow)]
    pub uid: Cow<'a, str>,
    #[serde(borrow)]
    pub kind: GroupKind<'a>,
    #[serde(borrow)]
    pub operation: Cow<'a, str>,
    pub namespace: Option<String>,
    #[serde(borrow, default)]
    pub name: Option<Cow<'a, str>>,
    #[serde(borrow)]
    user_info: Option<&'a RawValue>,
    sub_resource: Option<String>,
    #[serde(borrow)]
    options: Option<&'a RawValue>,
    dry_run: Option<bool>,
    #[serde(borrow)]
    pub object: Option<&'a RawValue>,
    #[serde(borrow)]
    pub old_object: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct GroupKind<'a> {
    #[serde(borrow, default)]
    pub group: Cow<'a, str>,
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
}

impl<'a> Request<'a> {
    /// The error says why the body is no AdmissionReview, without quoting it.
    pub fn parse(body: &'a [u8]) -> Result<Self, String> {
        let text = std::str::from_utf8(body).map_err(|_| "the body is not UTF-8")?;
        let review: Review = serde_json::from_str(text).map_err(|error| match error.classify() {
            serde_json::error::Category::Data => crate::model::object::without_value(&error.to_string()),
            _ => format!("the body is not JSON: {error}"),
        })?;
        if review.api_version != API_VERSION || review.kind != KIND {
            return Err(format!("apiVersion must be {API_VERSION} and kind must be {KIND}"));
        } else if review.request.uid.is_empty() {
            return Err("request.uid is empty".to_owned());
        }
        Ok(review.request)
    }

    /// Most reviews have no use for it, so it is parsed on demand.
    pub fn sender(&self) -> Sender {
        self.user_info.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }

    pub fn known_kind(&self) -> Option<Kind> {
        Kind::in_group(&self.kind.group, &self.kind.kind)
    }

    pub fn is_for_subresource(&self) -> bool {
        self.sub_resource.as_ref().is_some_and(|name| !name.is_empty())
    }

    /// The name that the client gives itself. A deletion has none.
    pub fn field_manager(&self) -> String {
        let options: Option<serde_json::Value> = self.options.and_then(|json| serde_json::from_str(json.get()).ok());
        options.as_ref().and_then(|all| all.get("fieldManager")?.as_str()).unwrap_or_default().to_owned()
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry_run == Some(true)
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }
}

/// An answer. The default allows the object as it is.
#[derive(Debug, Default)]
pub struct Response {
    pub denial: Option<String>,
    pub warnings: Vec<String>,
    pub patch: Option<json_patch::Patch>,
    /// For the API server's audit log.
    pub audit: Vec<(&'static str, String)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reply<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: Written<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Written<'a> {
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
    pub fn to_json(&self, uid: &str) -> serde_json::Result<Vec<u8>> {
        let patch = self.patch.as_ref().map(serde_json::to_vec).transpose()?;
        let response = Written {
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
