//! Custom resources, as the server treats them.

use foregate_model::FieldPath;
use foregate_model::kinds::manifest::{Correction, Invalid, Manifest, Stage};
use foregate_model::values::field::pointer;
use foregate_model::values::text::alternatives;
use foregate_model::values::version::Minors;
use serde_json::{Map, Value, json};

use crate::field::Run;
use crate::formats::DNS_SUBDOMAIN;
use crate::schema::constraints::Checker;
use crate::schema::{Dialect, Schema, WorkLimit, defaults, shape};
use crate::{Completeness, cel, metadata};

/// From this minor version on, an update may keep a value that its CRD would now refuse.
pub const KEEPS_OLD_VALUES_SINCE: u32 = 30;

/// What a CustomResourceDefinition says about one version of its kind.
pub struct Definition {
    /// The error lists the versions that are served instead.
    schema: Result<Schema, Vec<String>>,
    /// The server then ignores the object's own `status`.
    has_status_subresource: bool,
    pub is_namespaced: bool,
    pub plural: Option<String>,
    /// Some of its CEL rules compare with the old object.
    pub has_transition_rules: bool,
}

/// The object that an update replaces.
#[derive(Clone, Copy)]
pub struct Old<'a> {
    pub object: &'a Value,
    /// It is stored, so the server lets its values stay as they are.
    pub is_stored: bool,
}

impl Definition {
    /// `None` if the CRD is not in `apiextensions.k8s.io/v1`, or has no schema for a version that it serves.
    pub fn from_crd(crd: &Value, version: &str) -> Option<Self> {
        let versions = crd["spec"]["versions"].as_array().filter(|_| crd["apiVersion"] == "apiextensions.k8s.io/v1")?;
        // Any value but `false` may be a placeholder.
        let served: Vec<&Value> = versions.iter().filter(|each| each["served"] != false).collect();
        let own = served.iter().find(|each| each["name"] == version);
        let schema = match own {
            Some(own) => Ok(resource(own["schema"].get("openAPIV3Schema")?, Dialect::Crd)),
            None => Err(served.iter().filter_map(|each| each["name"].as_str()).map(str::to_owned).collect()),
        };
        Some(Self {
            has_transition_rules: schema.as_ref().is_ok_and(cel::has_transition_rules),
            schema,
            has_status_subresource: own.is_some_and(|own| own["subresources"]["status"].is_object()),
            is_namespaced: crd["spec"]["scope"] != "Cluster",
            plural: crd["spec"]["names"]["plural"].as_str().map(str::to_owned),
        })
    }

    /// Such a file says nothing of the scope or the subresources, so the usual ones are taken.
    pub fn from_json_schema(schema: &Value) -> Self {
        let schema = resource(schema, Dialect::JsonSchema);
        let has_transition_rules = cel::has_transition_rules(&schema);
        Self {
            schema: Ok(schema),
            has_status_subresource: true,
            is_namespaced: true,
            plural: None,
            has_transition_rules,
        }
    }

    pub fn validate(&self, object: &Value, old: Option<Old>, completeness: Completeness) -> Manifest {
        let schema = match &self.schema {
            Ok(schema) => schema,
            Err(served) => return Manifest { invalid: vec![not_served(object, served)], ..Manifest::default() },
        };
        let shape = shape::check(schema, object, Stage::Schema);
        let mut manifest = Manifest { unknown_fields: shape.unknown_fields, ..Manifest::default() };
        let is_ignored = |field: &FieldPath| self.has_status_subresource && field.overlaps(&FieldPath::of("status"));
        manifest.invalid.extend(shape.wrong_types.into_iter().filter(|each| !is_ignored(&each.field)));
        let Some(new) = self.as_stored(schema, &shape.rest) else {
            manifest.unchecked_parts.push("its CRD's defaults would make it too large".to_owned());
            return manifest;
        };
        // An object of another version would have to be converted.
        let old = old.filter(|old| old.object["apiVersion"] == object["apiVersion"]);
        let old_object = old.and_then(|old| self.as_stored(schema, old.object));

        let work_limit = WorkLimit::default();
        let mut found = self.constraints(schema, &new, &work_limit, &mut manifest.unchecked_parts);
        if completeness.is_patch(object, &found) {
            manifest.is_patch = true;
            return manifest;
        }
        let refused: Vec<&FieldPath> = found.iter().map(|each| &each.field).collect();
        let mut rules = cel::check(schema, &new, old_object.as_ref(), &refused, &work_limit);
        manifest.unchecked_parts.extend(rules.unchecked);
        found.extend(rules.refusals);
        if let Some(stored) = old_object.filter(|_| old.is_some_and(|old| old.is_stored)) {
            for refusal in found.iter_mut().filter(|each| is_unchanged(each, &stored, &new)) {
                refusal.minors.last = KEEPS_OLD_VALUES_SINCE - 1;
            }
            // An apply keeps the fields that a controller has added, so leaving one out changes nothing.
            if !rules.refused_changes.is_empty() {
                let mut applied = stored.clone();
                json_patch::merge(&mut applied, &new);
                let of_applied = cel::check(schema, &applied, Some(&stored), &[], &work_limit).refused_changes;
                rules.refused_changes.retain(|each| of_applied.contains(each));
            }
        }
        manifest.invalid.extend(found.into_iter().chain(rules.refused_changes));
        manifest
    }

    fn as_stored(&self, schema: &Schema, object: &Value) -> Option<Value> {
        let mut stored = defaults::completed(schema, object)?;
        if self.has_status_subresource {
            stored.as_object_mut()?.remove("status");
        }
        Some(stored)
    }

    fn constraints(
        &self,
        schema: &Schema,
        object: &Value,
        limit: &WorkLimit,
        skipped: &mut Vec<String>,
    ) -> Vec<Invalid> {
        let of_metadata = Run::new(Stage::Value);
        let meta = of_metadata.root(object).get("metadata").with(metadata::has_name);
        meta.with(|meta| metadata::object_meta(meta, DNS_SUBDOMAIN, self.is_namespaced));
        let run = Run::new(Stage::Schema);
        let checker = Checker::new(limit);
        checker.check(schema, run.root(object));
        if checker.has_skipped.get() {
            skipped.push("a pattern of its CRD has syntax that only Go reads, or takes too long".to_owned());
        }
        [of_metadata.found(), run.found()].concat()
    }
}

fn resource(written: &Value, dialect: Dialect) -> Schema {
    Schema { is_resource: true, ..Schema::read(written, dialect) }
}

fn is_unchanged(refusal: &Invalid, old: &Value, new: &Value) -> bool {
    let steps = refusal.field.steps();
    let depth = if refusal.is_absent { steps.len().saturating_sub(1) } else { steps.len() };
    let place = pointer(&steps[..depth]);
    old.pointer(&place) == new.pointer(&place)
}

fn not_served(object: &Value, served: &[String]) -> Invalid {
    let group = object["apiVersion"].as_str().and_then(|text| text.split('/').next()).unwrap_or_default();
    let names: Vec<&str> = served.iter().map(String::as_str).collect();
    let cause = match names[..] {
        [] => "names a version that its CRD does not serve".to_owned(),
        _ => format!("names a version that its CRD does not serve; it serves {}", alternatives(&names)),
    };
    let correction = if let [only] = served { Some(Correction::Guess(format!("{group}/{only}"))) } else { None };
    let field = FieldPath::of("apiVersion");
    Invalid { stage: Stage::Version, field, cause, correction, is_absent: false, minors: Minors::ALL }
}

/// A CRD with only what validation reads, for a snapshot. Descriptions are most of a CRD's size.
pub fn without_prose(crd: &Value) -> Value {
    let spec = &crd["spec"];
    let version = |each: &Value| {
        let schema = json!({"openAPIV3Schema": bare_schema(&each["schema"]["openAPIV3Schema"])});
        json!({"name": each["name"], "served": each["served"], "subresources": each["subresources"], "schema": schema})
    };
    let versions: Vec<Value> = spec["versions"].as_array().into_iter().flatten().map(version).collect();
    let names = json!({"kind": spec["names"]["kind"], "plural": spec["names"]["plural"]});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": crd["metadata"]["name"]},
        "spec": {"group": spec["group"], "names": names, "scope": spec["scope"], "versions": versions},
    })
}

fn bare_schema(schema: &Value) -> Value {
    let Value::Object(keywords) = schema else { return schema.clone() };
    let mut bare = Map::new();
    for (keyword, value) in keywords {
        let kept = match (keyword.as_str(), value) {
            ("description" | "title" | "example" | "externalDocs", _) => continue,
            ("items" | "additionalProperties", _) => bare_schema(value),
            ("properties", Value::Object(all)) => all.iter().map(|(name, own)| (name, bare_schema(own))).collect(),
            _ => value.clone(),
        };
        bare.insert(keyword.clone(), kept);
    }
    Value::Object(bare)
}

#[cfg(test)]
mod tests;
