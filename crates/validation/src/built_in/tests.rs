//! `tests/it/validation` holds the checks themselves to a real API server.

use foregate_model::kinds::manifest::Meant;
use foregate_testing::EditText;

use super::*;
use crate::testing::{places, refusals, samples, yaml};

fn validated(object: &Value, completeness: Completeness) -> Manifest {
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap());
    validate(api_version, kind, object, completeness)
}

fn pod(container: &str) -> Value {
    yaml(&format!("{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{{container}}}]}}}}"))
}

#[test]
fn every_refusal_of_an_object_is_told_at_once() {
    let broken = pod("name: A, stdin: 1, colour: red, ports: [{containerPort: 0}]");
    let fields = ["colour is unknown", "stdin must be true or false", "name must be", "image is required", "ports[0]"];
    let found = refusals(&validated(&broken, Completeness::Whole));
    assert_eq!(found.len(), fields.len(), "{found:?}");
    for (told, field) in found.iter().zip(fields) {
        assert!(told.starts_with(&format!("spec.containers[0].{field}")), "{told}");
    }
}

#[test]
fn a_misspelt_field_is_not_also_told_as_absent() {
    let found = refusals(&validated(&pod("name: a, imag: b"), Completeness::Whole));
    assert_eq!(found, ["spec.containers[0].imag is unknown"]);
}

#[test]
fn a_repair_of_a_field_is_certain_only_with_one_answer() {
    let meant = |object: &Value| validated(object, Completeness::Whole).unknown_fields.remove(0).meant.unwrap();
    let is_certain = |object: &Value| match meant(object) {
        Meant::Spelling { is_certain, .. } | Meant::Place { is_certain, .. } => is_certain,
    };
    assert!(is_certain(&pod("name: a, image: b, arg: [c]")));
    assert!(!is_certain(&pod("name: a, image: b, arg: c")), "args is a list");
    assert!(is_certain(&pod("name: a, image: b, nodeName: c")));
    let mut two = pod("name: a, image: b}, {name: c, image: d");
    two["spec"]["workingDir"] = "/".into();
    assert!(!is_certain(&two), "either container may be meant");
}

#[test]
fn a_placeholder_in_any_field_makes_no_refusal() {
    for sample in samples().iter().filter(|sample| !is_custom(sample["apiVersion"].as_str().unwrap())) {
        for place in places(sample).into_iter().filter(|place| !["/apiVersion", "/kind"].contains(&place.as_str())) {
            let mut object = sample.clone();
            *object.pointer_mut(&place).unwrap() = "${VALUE}".into();
            let mut found = validated(&object, Completeness::Whole).invalid;
            found.retain(|each| each.minors.covers(&(34..=34)));
            assert_eq!(found, [], "{place} of a {}", sample["kind"]);
        }
    }
}

#[test]
fn a_placeholder_hides_no_refusal_of_another_value() {
    let broken = pod("name: a, image: '${IMAGE}', resources: '${SIZE}', imagePullPolicy: always");
    assert_eq!(refusals(&validated(&broken, Completeness::Whole)).len(), 1);
}

#[test]
fn only_what_is_plainly_a_patch_is_spared() {
    let deployment = |rest: &str| yaml(&format!("{{apiVersion: apps/v1, kind: Deployment, {rest}}}"));
    let is_patch = |rest: &str, completeness| validated(&deployment(rest), completeness).is_patch;
    let one_image = "metadata: {name: a}, spec: {replicas: 2, template: {spec: {containers: [{name: a}]}}}";
    for patch in [one_image, "metadata: {name: a}, spec: {replicas: 2}", "metadata: {name: a, annotations: {a: b}}"] {
        assert!(is_patch(patch, Completeness::Unknown), "{patch}");
        assert!(!is_patch(patch, Completeness::Whole), "{patch}");
    }
    let slip = one_image.edit("replicas: 2", "selector: {matchLabels: {a: b}}");
    assert!(!is_patch(&slip, Completeness::Unknown));
    assert!(is_patch(&slip, Completeness::LikelyPatch));
    let merged = one_image.edit_first("name: a", "name: a, annotations: {kustomize.toolkit.fluxcd.io/ssa: Merge}");
    assert!(is_patch(&merged, Completeness::Whole));
}

#[test]
fn no_refusal_quotes_a_value_that_may_be_a_secret() {
    for sample in samples().iter().filter(|sample| !is_custom(sample["apiVersion"].as_str().unwrap())) {
        for place in places(sample).into_iter().filter(|place| !["/apiVersion", "/kind"].contains(&place.as_str())) {
            let keys: Vec<&str> = place.split('/').filter(|step| step.parse::<usize>().is_err()).collect();
            let mut object = sample.clone();
            *object.pointer_mut(&place).unwrap() = "Hunter2 !".into();
            let told = format!("{:?}", validated(&object, Completeness::Whole)).to_lowercase();
            assert!(
                !told.contains("hunter2") || !foregate_model::values::private::is_private(&keys),
                "{place}: {told}"
            );
        }
    }
}
