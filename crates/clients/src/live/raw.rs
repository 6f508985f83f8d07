//! An object as it came from the API server, which lives only until it is projected.

use std::borrow::Cow;
use std::fmt;

use foregate_cluster::knowledge::SetAside;
use foregate_model::kinds::meta::ResourceVersion;
use foregate_model::{Kind, Labels, Object, ObjectRef};
use kube::api::{ApiResource, ObjectMeta};
use kube::core::DynamicResourceScope;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// What every object has, however odd the rest is.
#[derive(Default, Deserialize)]
pub struct Head {
    pub metadata: Identity,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    pub namespace: String,
    pub name: String,
    pub resource_version: String,
}

#[derive(Clone)]
pub struct Raw {
    /// Only the resource version, which kube's watcher needs.
    meta: ObjectMeta,
    json: Box<RawValue>,
}

impl Raw {
    pub(crate) fn project(&self, kind: Kind) -> Result<Object, SetAside> {
        let mut object = Object::from_json(kind, self.json.get(), "").map_err(|error| SetAside {
            id: self.id(kind),
            pod_labels: self.pod_labels(),
            problem: error.to_string(),
        })?;
        object.meta_mut().resource_version =
            ResourceVersion::new(self.meta.resource_version.as_deref().unwrap_or_default());
        Ok(object)
    }

    pub fn id(&self, kind: Kind) -> ObjectRef {
        let Identity { namespace, name, .. } = head(&self.json);
        ObjectRef::new(kind, &namespace, &name)
    }

    /// All of it, with what may be secrets.
    pub fn value(&self) -> Value {
        serde_json::from_str(self.json.get()).unwrap_or_default()
    }

    fn pod_labels(&self) -> Labels {
        let object = self.value();
        let labels = object.pointer("/spec/template/metadata/labels").and_then(Value::as_object).into_iter().flatten();
        labels.map(|(key, value)| (key, value.as_str().map_or_else(|| value.to_string(), str::to_owned))).collect()
    }
}

fn head(json: &RawValue) -> Identity {
    serde_json::from_str::<Head>(json.get()).unwrap_or_default().metadata
}

/// The text may hold secrets.
impl fmt::Debug for Raw {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Raw")
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(input)?;
        let resource_version = Some(head(&json).resource_version);
        Ok(Self { meta: ObjectMeta { resource_version, ..ObjectMeta::default() }, json })
    }
}

impl kube::Resource for Raw {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
