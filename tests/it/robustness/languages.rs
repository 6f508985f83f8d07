//! Runs the parsers of the small languages that objects hold, and panics if a promise is broken. The fuzzer uses this too.

use foregate_manifests::single_value;
use foregate_model::kinds::istio::host;
use foregate_model::kinds::traefik::matcher::Matcher;
use foregate_model::values::remark::Remark;
use foregate_model::values::{pattern, placeholder, shell};
use foregate_model::{Kind, KindTable, Object};
use foregate_validation::custom::{Definition, Old};
use foregate_validation::{Completeness, built_in};
use serde_json::{Value, json};

/// A value that no result may hold.
const SECRET: &str = "hunter2-Zq9";

/// Projects an object. Its snapshot must read back as the same kind of object.
fn project(kind: Kind, value: Value) -> Option<String> {
    let stored = Object::from_value(kind, value, "default").ok()?.to_json().unwrap();
    assert!(Object::from_value(kind, stored.clone(), "default").is_ok(), "{stored}");
    Some(stored.to_string())
}

/// The two YAML values around a line `===`.
fn two_values(text: &str) -> Option<(Value, Value)> {
    let (first, second) = text.split_once("\n===\n")?;
    Some((single_value(first).ok()?, single_value(second).ok()?))
}

/// A shell script, as a container's command and as a ConfigMap's file.
pub fn scripts(text: &str) {
    if let Some(error) = shell::parse(text).error {
        assert!((1..=text.split('\n').count()).contains(&error.line), "{error:?}");
    }
    let env = json!([{"name": "PORT", "value": "8080"}, {"name": "PASSWORD", "value": SECRET}]);
    let container = json!({"name": "main", "image": "busybox", "command": ["sh", "-c", text], "env": env});
    let pod = project(Kind::Pod, json!({"metadata": {"name": "a"}, "spec": {"containers": [container]}}));
    assert!(text.contains(SECRET) || !pod.unwrap().contains(SECRET));
    project(Kind::ConfigMap, json!({"metadata": {"name": "a"}, "data": {"run.sh": text}})).unwrap();
}

/// A rule of Traefik's. What a snapshot keeps of one that parses is the same rule.
pub fn matchers(text: &str) {
    let matcher = Matcher::from(text.to_owned());
    matcher.first_argument("host");
    if let Ok(tree) = matcher.parse() {
        assert!(!tree.calls().is_empty());
        tree.holds(&|call| call.arguments.len() == 1);
        let stored: Matcher = serde_json::from_value(json!(matcher)).unwrap();
        assert_eq!(stored.parse(), Ok(tree));
    }
}

/// The rows of declared kinds, then a line `===`, then an object of such a kind.
pub fn rows(text: &str) {
    let Some((Value::Array(rows), object)) = two_values(text) else { return };
    let Ok(table) = KindTable::with_rows(rows) else { return };
    let written = |field: &str| object[field].as_str().unwrap_or_default();
    let Some(kind) = table.find(written("apiVersion"), written("kind")) else { return };
    if let Ok(read) = Object::from_value(kind, object.clone(), "default") {
        assert!(read.pod_groups().iter().all(|group| group.as_workload().is_some()));
        foregate_validation::pod_groups::unknown_fields(read.meta(), &object);
        project(kind, object);
    }
}

/// A CRD's schema, then a line `===`, then an object.
pub fn schemas(text: &str) {
    let Some((schema, object)) = two_values(text) else { return };
    validate(&schema, &object);
    Definition::from_json_schema(&schema).validate(&object, None, Completeness::Unknown);
}

/// Gives the causes of the refusals.
fn validate(schema: &Value, object: &Value) -> Vec<String> {
    let versions = json!([{"name": "v1", "schema": {"openAPIV3Schema": schema}}]);
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": {"versions": versions}});
    let definition = Definition::from_crd(&crd, "v1").unwrap();
    definition.validate(object, Some(Old { object, is_stored: true }), Completeness::Whole);
    definition.validate(object, None, Completeness::Whole).invalid.into_iter().map(|each| each.cause).collect()
}

/// Each line as a CEL rule, a regular expression, a cron schedule, a time zone and a host of Istio's.
pub fn expressions(text: &str) {
    for line in text.lines().take(16) {
        pattern::mistake_in_go(line);
        pattern::mistake_in_any_dialect(line);
        host::overlap(&host::in_full(line, "default"), "*.default.svc.cluster.local");
        let metadata = json!({"name": "a"});
        let job = json!({"metadata": metadata, "spec": {"schedule": line, "timeZone": line}});
        built_in::validate("batch/v1", "CronJob", &job, Completeness::Whole);

        let items = json!({"type": "array", "items": {"type": "integer"}});
        let fields =
            json!({"password": {"type": "string", "pattern": line}, "size": {"type": "integer"}, "ports": items});
        let spec = json!({"type": "object", "properties": fields, "x-kubernetes-validations": [{"rule": line}]});
        let object = json!({"metadata": metadata, "spec": {"password": SECRET, "size": 3, "ports": [80, 443]}});
        let causes = validate(&json!({"type": "object", "properties": {"spec": spec}}), &object);
        assert!(line.contains(SECRET) || !causes.concat().contains(SECRET), "{causes:?}");
    }
}

/// One spec, as that of each kind of policy that may change a pod.
pub fn policies(text: &str) {
    let Ok(spec) = single_value(text) else { return };
    for kind in
        [Kind::ClusterPolicy, Kind::MutatingPolicy, Kind::MutatingAdmissionPolicy, Kind::Assign, Kind::ModifySet]
    {
        project(kind, json!({"metadata": {"name": "a"}, "spec": spec}));
    }
}

/// The message of a status or an Event, and any text in which placeholders are looked for.
pub fn remarks(text: &str) {
    let remark = Remark::of(text);
    assert_eq!(Remark::of(remark.phrases()), remark);
    assert!(placeholder::punctuation(text).into_iter().all(|at| text.is_char_boundary(at)));
    assert_eq!(placeholder::filled(text, "\0") != text, placeholder::first(text, placeholder::Place::Other).is_some());
}
