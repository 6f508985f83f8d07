//! The source of a Flux Kustomization.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use foregate_model::FieldPath;
use foregate_model::values::placeholder::ENCRYPTED;
use serde_json::Value;

use super::argo::scalar;
use super::catalogue::{Declared, Surroundings};
use super::kustomize::Build;
use super::recipe::{Recipe, Source};
use super::substitution::Variables;
use super::{RenderError, RenderResult, items, text};

/// Its fields, and those of a kustomization that they become.
const EDITS: [(&str, &str); 6] = [
    ("targetNamespace", "namespace"),
    ("namePrefix", "namePrefix"),
    ("nameSuffix", "nameSuffix"),
    ("patches", "patches"),
    ("images", "images"),
    ("components", "components"),
];

pub fn source(declared: &Declared, around: Surroundings, default_namespace: &str) -> RenderResult<Source> {
    let spec = declared.spec();
    let folder = path_in(&spec["sourceRef"], text(&spec["path"]), &declared.namespace, around)?;
    let is_set = |value: &&Value| !value.is_null() && *value != "";
    let edits = EDITS.into_iter().filter_map(|(own, key)| Some((key, spec.get(own).filter(is_set)?.clone()))).collect();
    let variables = if spec["postBuild"].is_object() { Some(variables(declared, around)) } else { None };
    let recipe = Recipe::Kustomize(Build { folder, edits, is_flux: true }, variables);
    let values = vec![declared.layer(FieldPath::of("spec.postBuild.substitute"))];
    Ok(Source {
        patches: vec![declared.layer(FieldPath::of("spec"))],
        reset_by: Some("Flux"),
        values,
        ..Source::new(recipe, default_namespace, declared.start())
    })
}

/// Whether it names variables that another Kustomization may yet bring.
pub fn waits_for_variables(declared: &Declared, around: Surroundings) -> bool {
    items(&declared.spec()["postBuild"]["substituteFrom"])
        .iter()
        .any(|each| holder(each, &declared.namespace, around).is_none())
}

fn variables(declared: &Declared, around: Surroundings) -> Variables {
    let settings = &declared.spec()["postBuild"];
    let mut variables = Variables::default();
    for reference in items(&settings["substituteFrom"]) {
        // An optional one that is not in the repository may be in the cluster.
        let Some(holder) = holder(reference, &declared.namespace, around) else {
            variables.are_incomplete = true;
            continue;
        };
        for (name, value) in data_of(holder) {
            match value {
                Some(value) => drop(variables.known.insert(name, value.replace('\n', ""))),
                None => drop(variables.known.insert(name.clone(), format!("${{{name}}}"))),
            }
        }
    }
    variables.known.extend(
        settings["substitute"].as_object().into_iter().flatten().map(|(name, value)| (name.clone(), scalar(value))),
    );
    variables
}

/// The ConfigMap or Secret that a reference names.
pub fn holder<'a>(reference: &Value, namespace: &str, around: Surroundings<'a>) -> Option<&'a Declared> {
    around.find(text(&reference["kind"]), namespace, text(&reference["name"]))
}

/// A value is `None` if it is encrypted.
pub fn data_of(holder: &Declared) -> BTreeMap<String, Option<String>> {
    let entries = |key: &'static str| {
        holder.value[key].as_object().into_iter().flatten().map(move |(name, value)| (key, name, scalar(value)))
    };
    let read = |(key, name, value): (&str, &String, String)| {
        let decoded = || String::from_utf8(base64::prelude::BASE64_STANDARD.decode(value.replace('\n', "")).ok()?).ok();
        let plain = if holder.kind() == "Secret" && key == "data" { decoded() } else { Some(value.clone()) };
        (name.clone(), plain.filter(|plain| !plain.contains(ENCRYPTED)))
    };
    entries("data").chain(entries("stringData")).map(read).collect()
}

/// The source object that a reference names.
pub fn referenced<'a>(reference: &Value, namespace: &str, around: Surroundings<'a>) -> RenderResult<&'a Declared> {
    let kind = text(&reference["kind"]);
    let name = text(&reference["name"]);
    let namespace = reference["namespace"].as_str().unwrap_or(namespace);
    around.source(kind, namespace, |each| each.name() == name).ok_or_else(|| {
        RenderError::new(
            format!("its source {kind} {namespace}/{name} is not in this repository"),
            "commit the source, or check what it holds by itself",
        )
    })
}

/// A path in a source, if the source is this checkout.
pub fn path_in(reference: &Value, path: &str, namespace: &str, around: Surroundings) -> RenderResult<PathBuf> {
    let checkout = around.checkout;
    let path = path.trim_start_matches("./");
    match (text(&reference["kind"]), referenced(reference, namespace, around)) {
        ("GitRepository", Ok(repository)) => checkout.expect_remote(text(&repository.spec()["url"]))?,
        // Bootstrapping makes this one, for the repository that it is run on.
        ("GitRepository", Err(_)) if reference["name"] == "flux-system" => {}
        ("GitRepository", Err(render_error)) => return Err(render_error),
        ("ExternalArtifact", _) => return path_in_artifact(reference, path, namespace, around),
        (kind, _) => {
            return Err(RenderError::new(
                format!("its source is of the kind {kind}, and not this checkout"),
                "run the check where that artifact is made",
            ));
        }
    }
    checkout.resolve(&checkout.top, path)
}

/// An ArtifactGenerator copies folders of a repository into an artifact.
fn path_in_artifact(reference: &Value, path: &str, namespace: &str, around: Surroundings) -> RenderResult<PathBuf> {
    let artifact = |generator: &Declared| {
        items(&generator.spec()["artifacts"]).iter().find(|each| each["name"] == reference["name"]).cloned()
    };
    let namespace = reference["namespace"].as_str().unwrap_or(namespace);
    let generator = around.source("ArtifactGenerator", namespace, |each| artifact(each).is_some());
    let copies = generator.and_then(artifact).unwrap_or_default();
    let origin_of = |copy: &Value| {
        let (alias, from) = text(&copy["from"]).strip_prefix('@')?.split_once('/')?;
        let rest = std::path::Path::new(path).strip_prefix(text(&copy["to"]).strip_prefix("@artifact/")?).ok()?;
        let source = items(&generator?.spec()["sources"])
            .iter()
            .find(|each| each["alias"] == alias && each["kind"] == "GitRepository")?;
        Some((source, from.strip_suffix("**").map(|folder| format!("{folder}{}", rest.display()))))
    };
    match &items(&copies["copy"]).iter().filter_map(origin_of).collect::<Vec<_>>()[..] {
        [(source, Some(path))] => path_in(source, path, namespace, around),
        _ => Err(RenderError::new(
            "its ExternalArtifact is not a plain copy of a folder of this checkout",
            "check what it is made from",
        )),
    }
}
