//! Holds `check` to a real API server, on seeded edits of the samples.
//!
//! `FOREGATE_SEED` and `FOREGATE_EDITS` choose other edits, and `KUBEBUILDER_ASSETS` another server.

use std::collections::{BTreeMap, HashSet};

use foregate_testing::EditText;
use serde_json::{Value, json};

use super::edits::Editor;
use super::{CRD, documents, with_crd};
use crate::support::control_plane::{ControlPlane, collection};
use crate::support::{foregate, setting};

const SAMPLES: &str = include_str!("samples.yaml");
/// Objects of one run select each other, which makes a large run slow.
const BATCH: usize = 400;
/// Marks an object that ends the run with status 2, which no fault of an object should.
const UNREAD: &str = "cannot be read: ";

/// The server's message, if it refuses the object.
fn refusal(plane: &ControlPlane, object: &Value) -> Option<(u16, String)> {
    let answer = plane.call("POST", &format!("{}?dryRun=All&fieldValidation=Strict", collection(object)), object);
    if answer.status < 300 { None } else { Some((answer.status, answer.json()["message"].to_string())) }
}

/// Before 1.34 the server takes a StatefulSet with any template, and then refuses what is made from it.
fn refusal_of_its_parts(plane: &ControlPlane, set: &Value) -> Option<(u16, String)> {
    let metadata = json!({"name": "part", "namespace": "default"});
    let mut pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": set["spec"]["template"]["spec"]});
    for key in ["labels", "annotations"] {
        pod["metadata"][key] = set["spec"]["template"]["metadata"][key].clone();
    }
    let mut volumes = pod["spec"]["volumes"].as_array().cloned().unwrap_or_default();
    let mut parts = Vec::new();
    for claim in set["spec"]["volumeClaimTemplates"].as_array().into_iter().flatten() {
        volumes.retain(|volume| volume["name"] != claim["metadata"]["name"]);
        volumes.push(json!({"name": claim["metadata"]["name"], "persistentVolumeClaim": {"claimName": "part"}}));
        parts.push(
            json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": claim["spec"]}),
        );
    }
    pod["spec"]["volumes"] = volumes.into();
    parts.iter().chain([&pod]).find_map(|part| refusal(plane, part))
}

/// For an object that passes a dry run.
fn is_refused_later(plane: &ControlPlane, object: &Value, messages: &[String]) -> bool {
    match object["kind"].as_str().unwrap() {
        "StatefulSet" => {
            messages.iter().all(|each| each.contains("no pods")) && refusal_of_its_parts(plane, object).is_some()
        }
        // A dry run does not look at the range of node ports.
        "Service" if messages.iter().all(|each| each.contains("nodePort must be from")) => {
            plane.create(object).status == 422
        }
        _ => false,
    }
}

/// For each object that has errors of the family `api`, by its position, their messages.
fn errors(plane: &ControlPlane, objects: &[&Value], version: &str) -> BTreeMap<usize, Vec<String>> {
    // With helm's comment they count as rendered, so none is taken for a patch.
    let text: String = objects.iter().map(|object| format!("---\n{object}\n")).collect();
    let file = plane.file("edited.yaml", &format!("# Source: samples\n{text}"));
    let crd = plane.file("crd.yaml", CRD);
    let run = foregate(&["check", &file, "--schemas", &crd, "--kubernetes-version", version, "--format", "json"], "");
    let report = run.json();
    let mut found = BTreeMap::<usize, Vec<String>>::new();
    let is_refusal =
        |finding: &&Value| finding["severity"] == "error" && finding["rule"].as_str().unwrap().starts_with("api/");
    let findings = report["findings"].as_array().unwrap().iter().filter(is_refusal).map(|each| (each, ""));
    let problems = report["problems"].as_array().unwrap().iter().map(|each| (each, UNREAD));
    for (each, mark) in findings.chain(problems) {
        let position = (each["line"].as_u64().unwrap() as usize - 3) / 2;
        found.entry(position).or_default().push(format!("{mark}{}", each["message"].as_str().unwrap()));
    }
    found
}

#[test]
fn check_refuses_what_the_api_server_refuses_and_nothing_else() {
    let plane = with_crd(ControlPlane::api_only(&[]));
    let version = plane.get("/version")["gitVersion"].as_str().unwrap().to_owned();
    let samples = documents(SAMPLES);
    let unedited = documents(&SAMPLES.edit("NNN", "0"));
    for sample in &unedited {
        assert_eq!(refusal(&plane, sample), None, "{}", sample["kind"]);
    }
    assert_eq!(errors(&plane, &Vec::from_iter(&unedited), &version), BTreeMap::new());

    let mut editor = Editor::new(samples, setting("FOREGATE_SEED", 1));
    let mut waiting: Vec<(Value, String)> =
        (0..setting("FOREGATE_EDITS", 1200) as usize).map(|at| editor.next(at)).collect();
    let (mut refused, mut missed, mut wrong) = (0, 0, Vec::new());
    while !waiting.is_empty() {
        // A later object would replace an earlier one of the same name, and a webhook would cast doubt on the pods.
        let kind = waiting[0].0["kind"].as_str().unwrap().to_owned();
        let mut names = HashSet::new();
        let mut fits = |(object, _): &mut (Value, String)| {
            let name = object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
            object["kind"] == kind && names.len() < BATCH && names.insert(name)
        };
        let batch: Vec<(Value, String)> = waiting.extract_if(.., &mut fits).collect();
        let found = errors(&plane, &Vec::from_iter(batch.iter().map(|(object, _)| object)), &version);
        for (position, (object, edit)) in batch.iter().enumerate() {
            match (refusal(&plane, object), found.get(&position)) {
                (_, Some(messages)) if messages.iter().any(|each| each.starts_with(UNREAD)) => {
                    wrong.push(format!("{kind} {edit:.150}: {messages:?}"));
                }
                (Some(_), Some(_)) => refused += 1,
                // An admission plugin has missed something in the cluster.
                (Some((403, _)), None) | (None, None) => {}
                (Some((_, message)), None) => {
                    (refused, missed) = (refused + 1, missed + 1);
                    println!("missed: {kind} {edit:.150}: {message:.400}");
                }
                (None, Some(messages)) if is_refused_later(&plane, object, messages) => {}
                (None, Some(messages)) => wrong.push(format!("{kind} {edit:.150}: {messages:?}")),
            }
        }
    }
    println!("{version}: {} of {refused} refusals caught, {} false findings", refused - missed, wrong.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(missed * 25 <= refused, "{missed} of {refused} refusals were missed");
}
