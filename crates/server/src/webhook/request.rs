//! The request of an `admission.k8s.io/v1` review. Its objects stay unparsed until they are known to matter.

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

use foregate_engine::config::Sender;
use foregate_model::kinds::meta::HELM_RELEASE;
use foregate_model::values::text::or_default;
use foregate_model::{Kind, Meta, Object};
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

pub const API_VERSION: &str = "admission.k8s.io/v1";
pub const KIND: &str = "AdmissionReview";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a, const PROJECTS: bool> {
    #[serde(borrow)]
    api_version: Cow<'a, str>,
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    request: Reading<'a, PROJECTS>,
}

#[derive(Default)]
pub struct Request<'a> {
    pub(crate) uid: Cow<'a, str>,
    pub kind: GroupKind<'a>,
    pub(crate) operation: Cow<'a, str>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    user_info: Option<&'a RawValue>,
    resource: Option<&'a RawValue>,
    sub_resource: Option<String>,
    options: Option<&'a RawValue>,
    dry_run: Option<bool>,
    /// In the order of `Version`.
    objects: [Sent<'a>; 2],
    body: &'a str,
}

/// One of a request's two objects.
#[derive(Clone, Copy)]
pub enum Version {
    New,
    Old,
}

#[derive(Default)]
struct Sent<'a> {
    /// Set if it was projected as the body was read. Its text is then looked for only on demand.
    projected: Option<Object>,
    json: OnceLock<Option<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
pub struct GroupKind<'a> {
    #[serde(borrow, default)]
    pub group: Cow<'a, str>,
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
}

impl<'a> Request<'a> {
    /// `projects` saves a pass over each object, and is for a body that is small enough to judge at once.
    /// The error says why the body is no AdmissionReview, without quoting it.
    pub fn parse(body: &'a [u8], projects: bool) -> Result<Self, String> {
        let body = std::str::from_utf8(body).map_err(|_| "the body is not UTF-8")?;
        // An object of an odd shape fails the first way, and is no fault of the review.
        let projected = if projects { Self::read::<true>(body).ok() } else { None };
        projected.map_or_else(|| Self::read::<false>(body), Ok)
    }

    fn read<const PROJECTS: bool>(body: &'a str) -> Result<Self, String> {
        let review: Review<PROJECTS> = serde_json::from_str(body).map_err(|error| match error.classify() {
            serde_json::error::Category::Data => foregate_model::kinds::object::without_value(&error.to_string()),
            _ => format!("the body is not JSON: {error}"),
        })?;
        if review.api_version != API_VERSION || review.kind != KIND {
            return Err(format!("apiVersion must be {API_VERSION} and kind must be {KIND}"));
        } else if review.request.0.uid.is_empty() {
            return Err("request.uid is empty".to_owned());
        }
        Ok(Self { body, ..review.request.0 })
    }

    /// The object, if it was projected as the body was read.
    pub(crate) fn projected(&self, version: Version) -> Option<&Object> {
        self.objects[version as usize].projected.as_ref()
    }

    pub(crate) fn json(&self, version: Version) -> Option<&'a RawValue> {
        let read_again = || *Self::read::<false>(self.body).ok()?.objects[version as usize].json.get()?;
        *self.objects[version as usize].json.get_or_init(read_again)
    }

    pub fn object(&self) -> Option<&'a RawValue> {
        self.json(Version::New)
    }

    /// The bytes of its two objects, unless they were few enough to project.
    pub(crate) fn unread_size(&self) -> usize {
        self.objects.iter().filter_map(|sent| *sent.json.get()?).map(|json| json.get().len()).sum()
    }

    /// Most reviews have no use for it, so it is parsed on demand.
    pub(crate) fn sender(&self) -> Sender {
        self.user_info.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }

    /// Where an object belongs that names no namespace.
    pub(crate) fn namespace_or_default(&self) -> &str {
        or_default(self.namespace(), "default")
    }

    pub(crate) fn is_for_subresource(&self) -> bool {
        self.sub_resource.as_ref().is_some_and(|name| !name.is_empty())
    }

    pub(crate) fn is_for_scale(&self) -> bool {
        self.sub_resource.as_deref() == Some("scale")
    }

    /// The object of such a request is a Scale, so only its resource tells what is scaled.
    pub(crate) fn scaled_kind(&self) -> Option<Kind> {
        let named: serde_json::Value = serde_json::from_str(self.resource?.get()).ok()?;
        Kind::WORKLOADS.into_iter().find(|kind| named["group"] == kind.group() && named["resource"] == kind.resource())
    }

    /// The name that the client gives itself. A deletion has none.
    fn field_manager(&self) -> String {
        let options: Option<serde_json::Value> = self.options.and_then(|json| serde_json::from_str(json.get()).ok());
        options.as_ref().and_then(|all| all.get("fieldManager")?.as_str()).unwrap_or_default().to_owned()
    }

    /// Whether it may be one step of an apply of the object's whole release.
    pub(crate) fn is_from_a_tool(&self, meta: &Meta) -> bool {
        if self.sender().username.starts_with("system:serviceaccount:") {
            return true;
        }
        match self.field_manager().as_str() {
            "helm" => true,
            // `kubectl apply` on a Helm release's object is an edit by hand.
            "kubectl" | "kubectl-client-side-apply" => !meta.annotations.has(HELM_RELEASE),
            _ => false,
        }
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry_run == Some(true)
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }
}

/// The API server sends the kind before the objects.
#[derive(Default)]
struct Reading<'a, const PROJECTS: bool>(Request<'a>);

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Field {
    Uid,
    Kind,
    Operation,
    Namespace,
    Name,
    UserInfo,
    Resource,
    SubResource,
    Options,
    DryRun,
    Object,
    OldObject,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Reads an object of a kind, or `null`.
struct Projection(Kind);

impl<'de> DeserializeSeed<'de> for Projection {
    type Value = Option<Object>;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        input.deserialize_option(self)
    }
}

impl<'de> Visitor<'de> for Projection {
    type Value = Option<Object>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_none<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        Object::read(self.0, input).map(Some)
    }
}

impl<'de: 'a, 'a, const PROJECTS: bool> Deserialize<'de> for Reading<'a, PROJECTS> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de: 'a, 'a, const PROJECTS: bool> Visitor<'de> for Reading<'a, PROJECTS> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let request = &mut self.0;
        let mut uid = None;
        let mut kind = None::<GroupKind>;
        let mut operation = None::<Text>;
        let mut objects = [(None, None), (None, None)];
        while let Some(field) = map.next_key()? {
            match field {
                Field::Uid => uid = Some(map.next_value::<Text>()?),
                Field::Kind => kind = Some(map.next_value()?),
                Field::Operation => operation = Some(map.next_value()?),
                Field::Namespace => request.namespace = map.next_value()?,
                Field::Name => request.name = map.next_value()?,
                Field::UserInfo => request.user_info = map.next_value()?,
                Field::Resource => request.resource = map.next_value()?,
                Field::SubResource => request.sub_resource = map.next_value()?,
                Field::Options => request.options = map.next_value()?,
                Field::DryRun => request.dry_run = map.next_value()?,
                Field::Object | Field::OldObject => {
                    let version = if matches!(field, Field::Object) { Version::New } else { Version::Old };
                    let known = kind.as_ref().and_then(|each| Kind::in_group(&each.group, &each.kind));
                    objects[version as usize] = match known {
                        Some(kind) if PROJECTS && kind.is_admitted() && kind.row().is_none() => {
                            (map.next_value_seed(Projection(kind))?, None)
                        }
                        _ => (None, map.next_value()?),
                    };
                }
                Field::Other => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        request.uid = uid.ok_or_else(|| de::Error::missing_field("uid"))?.0;
        request.kind = kind.ok_or_else(|| de::Error::missing_field("kind"))?;
        request.operation = operation.ok_or_else(|| de::Error::missing_field("operation"))?.0;
        let known = Kind::in_group(&request.kind.group, &request.kind.kind);
        request.objects = objects.map(|(projected, json): (Option<Object>, _)| match projected {
            Some(object) if Some(object.kind()) == known => {
                Sent { projected: Some(object.placed_in(request.namespace_or_default())), json: OnceLock::new() }
            }
            _ => Sent { projected: None, json: OnceLock::from(json) },
        });
        Ok(self)
    }
}
