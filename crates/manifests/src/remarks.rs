//! Gives an object what only its file shows.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use foregate_model::kinds::manifest::{Manifest, Other, WrittenType};
use foregate_model::{FieldPath, Kind, Meta, Object};
use foregate_validation::built_in::BuiltIn;
use serde::Deserialize;
use serde_json::Value;

use crate::location::{Document, Origin};
use crate::{duplicate_keys, read_file, split, yaml};

/// The kind of the stand-in for a file that holds no object.
pub const FILE: &str = "File";

/// `None` if there is nothing to tell, as for most objects.
pub(crate) fn boxed(manifest: Manifest) -> Option<Box<Manifest>> {
    if manifest != Manifest::default() { Some(Box::new(manifest)) } else { None }
}

/// Stands for an object that no projection reads, so that a finding can be about it. `namespace` is for one that
/// names none, and is empty for a custom kind that has no namespaces.
pub fn stand_in(object: &Value, namespace: &str, manifest: Manifest) -> Object {
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
    let current = manifest.removal.map_or(api_version, |removal| removal.instead);
    let is_namespaced = match (BuiltIn::find(current, kind), Kind::find(current, kind)) {
        (Some(built_in), _) => built_in.is_namespaced,
        (None, Some(projected)) => projected.is_namespaced(),
        (None, None) => !namespace.is_empty(),
    };
    let mut metadata = Meta::deserialize(&object["metadata"]).unwrap_or_default();
    let text = |key: &str| object["metadata"][key].as_str().filter(|text| !text.is_empty());
    text("name").or(text("generateName")).unwrap_or_default().clone_into(&mut metadata.name);
    (if is_namespaced { text("namespace").unwrap_or(namespace) } else { "" }).clone_into(&mut metadata.namespace);
    metadata.manifest = Some(Box::new(manifest));
    let written_type = Arc::new(WrittenType { api_version: api_version.to_owned(), kind: kind.to_owned() });
    Object::Other(Arc::new(Other { metadata, written_type }))
}

/// Stands for a values file or a kustomization, if it has a key twice. `name` is its path in the repository.
pub fn of_settings(path: &Path, name: &str) -> Option<(Object, Origin)> {
    let file = read_file(path).ok()?;
    let parse = |range: Range<usize>| Some((yaml::tree(&file.text, range.clone())?, range));
    let (root, range) = split::documents(&file.text, 0).into_iter().find_map(parse)?;
    let ignored = duplicate_keys::of_object(&duplicate_keys::find(&root, &file), &FieldPath::default());
    if ignored.is_empty() {
        return None;
    }
    let object = serde_json::json!({"kind": FILE, "metadata": {"name": name}});
    Some((stand_in(&object, "", Manifest { ignored, ..Manifest::default() }), Origin::of(Document::new(&file, range))))
}
