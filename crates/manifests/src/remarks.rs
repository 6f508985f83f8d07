//! Gives an object what only its file shows.

use std::sync::Arc;

use foregate_model::kinds::manifest::{Manifest, Other, WrittenType};
use foregate_model::{Meta, Object};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::parts::Type;
use crate::{schema, unknown_fields, versions};

/// `None` if there is nothing to tell, as for most objects.
pub(crate) fn of<'de>((api_version, kind): &Type, object: impl Deserializer<'de>) -> Option<Box<Manifest>> {
    let unknown_fields =
        schema::of(api_version, kind).map(|each| unknown_fields::find(object, each.fields)).unwrap_or_default();
    let manifest = Manifest { unknown_fields, removal: versions::removal(api_version, kind), ..Manifest::default() };
    if manifest != Manifest::default() { Some(Box::new(manifest)) } else { None }
}

/// Stands for an object that no projection reads, so that a finding can be about it.
pub fn stand_in((api_version, kind): &Type, object: &Value, namespace: &str, manifest: Box<Manifest>) -> Object {
    let mut metadata = Meta::deserialize(&object["metadata"]).unwrap_or_default();
    let text = |key: &str| object["metadata"][key].as_str().filter(|text| !text.is_empty());
    let current = manifest.removal.map_or(api_version.as_str(), |removal| removal.instead);
    let is_namespaced = schema::of(current, kind).is_none_or(|each| each.is_namespaced);
    text("name").or(text("generateName")).unwrap_or_default().clone_into(&mut metadata.name);
    (if is_namespaced { text("namespace").unwrap_or(namespace) } else { "" }).clone_into(&mut metadata.namespace);
    metadata.manifest = Some(manifest);
    let written_type = Arc::new(WrittenType { api_version: api_version.clone(), kind: kind.clone() });
    Object::Other(Arc::new(Other { metadata, written_type }))
}
