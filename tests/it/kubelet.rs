//! Holds the rules to what a real kubelet and control plane do with each case. `tests/kubelet.sh` runs it.

mod edits;
mod front;
mod images;
mod outage;
mod probe;
mod wait;
mod why;

use foregate_testing::EditText;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::control_plane::collection;
use crate::support::node::{self, Node};
use crate::support::{ControlPlane, eventually, foregate};

const CASES: &str = include_str!("kubelet/cases.yaml");
/// The families whose judge is the kubelet or the API server.
const FAMILIES: [&str; 7] = ["api", "container", "image", "probe", "quota", "reference", "resources"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    rule: String,
    /// The verdict and the action that Foregate must give.
    gives: String,
    /// What Kubernetes says of the broken application.
    seen: String,
    #[serde(default)]
    both: Value,
    broken: Value,
    healthy: Value,
    /// The healthy application gets the same finding, which shows why that must not deny.
    #[serde(default)]
    looks_the_same: bool,
}

struct Application<'a> {
    namespace: String,
    case: &'a Case,
    is_broken: bool,
    objects: Vec<Value>,
}

fn cases() -> Vec<Case> {
    serde_saphyr::from_str(CASES).unwrap()
}

/// A web server, with merge patches for its `container`, `pod` and `workload`, and for its other `objects`.
fn web_server(namespace: &str, edits: &[&Value]) -> Vec<Value> {
    let mut parts = json!({
        "container": {
            "name": "web", "image": "localhost/web:1", "ports": [{"name": "http", "containerPort": 8080}],
            "readinessProbe": {"httpGet": {"path": "/", "port": "http"}, "periodSeconds": 3, "timeoutSeconds": 3},
        },
        "pod": {"terminationGracePeriodSeconds": 0},
        "workload": {
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
            "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": {"labels": {"app": "web"}}}},
        },
        "objects": [],
    });
    for edit in edits {
        if !edit.is_null() {
            json_patch::merge(&mut parts, edit);
        }
    }
    let (mut workload, mut pod) = (parts["workload"].take(), parts["pod"].take());
    pod["containers"] = json!([parts["container"]]);
    match workload["kind"] == "Pod" {
        true => workload = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": pod}),
        false => workload["spec"]["template"]["spec"] = pod,
    }
    let mut objects = vec![
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}),
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"token": "made-up"}}),
        json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "site"}, "binaryData": {"packed": "ODA4MA=="},
            "data": {"index.html": "served", "port": "8080", "run.sh": "#!/bin/sh\nexec httpd -f -p 8080 -h /www\n"},
        }),
    ];
    // Objects without a namespace need names of their own.
    let own: Vec<Value> = serde_json::from_str(&parts["objects"].to_string().substitute("OWN", namespace)).unwrap();
    objects.extend(own);
    objects.push(serde_json::from_str(&workload.to_string().substitute("OWN", namespace)).unwrap());
    for object in &mut objects {
        if !matches!(object["kind"].as_str(), Some("Namespace" | "PersistentVolume" | "PriorityClass" | "RuntimeClass"))
        {
            object["metadata"]["namespace"] = namespace.into();
        }
    }
    objects
}

/// Creates the objects, and returns what the API server has refused.
fn create_all(objects: &[Value], plane: &ControlPlane) -> String {
    let answers = objects.iter().map(|object| {
        let answer = plane.create(object);
        if object["kind"] == "ResourceQuota" {
            eventually("the quota is counted", || {
                plane.get(&collection(object))["items"][0]["status"].get("used").cloned()
            });
        }
        answer
    });
    // 409: the controller was faster to make the default ServiceAccount.
    let refused = answers.filter(|answer| answer.status >= 400 && answer.status != 409);
    refused.map(|answer| answer.json()["message"].to_string()).collect()
}

impl<'a> Application<'a> {
    fn new(namespace: String, case: &'a Case, is_broken: bool) -> Self {
        let objects = web_server(&namespace, &[&case.both, if is_broken { &case.broken } else { &case.healthy }]);
        Self { namespace, case, is_broken, objects }
    }

    /// The broken one and the healthy one of each case.
    fn all_of(cases: &'a [Case]) -> Vec<Self> {
        let both = |(number, case)| {
            [("broken", true), ("healthy", false)]
                .map(|(name, is_broken)| Self::new(format!("{name}-{number}"), case, is_broken))
        };
        cases.iter().enumerate().flat_map(both).collect()
    }

    fn name(&self) -> String {
        format!("{} ({}, {})", self.namespace, self.case.rule, self.case.seen)
    }

    /// Where Foregate's findings differ from what the case says.
    fn misjudged(&self, findings: &[Value]) -> Option<String> {
        let own = findings.iter().filter(|each| each["object"]["namespace"] == self.namespace);
        let text = |each: &Value, key: &str| each[key].as_str().unwrap().to_owned();
        let given: Vec<String> =
            own.map(|each| ["rule", "verdict", "action"].map(|key| text(each, key)).join(" ")).collect();
        let expected = format!("{} {}", self.case.rule, self.case.gives);
        let is_right =
            if self.is_broken || self.case.looks_the_same { given.contains(&expected) } else { given.is_empty() };
        (!is_right).then(|| format!("{}: Foregate gave {given:?}", self.name()))
    }

    /// Where the cluster differs from what the case says, so far.
    fn unsettled(&self, refusal: &str, pods: &[Value], events: &[Value]) -> Option<String> {
        let is_own = |each: &&Value| each["metadata"]["namespace"] == self.namespace;
        let statuses: Vec<&Value> = pods.iter().filter(is_own).map(|pod| &pod["status"]).collect();
        let works = statuses.iter().any(|status| {
            let list = |key: &str| status[key].as_array().into_iter().flatten();
            list("conditions").any(|each| each["type"] == "Ready" && each["status"] == "True")
                && list("containerStatuses").all(|each| each["restartCount"] == 0)
        });
        let warnings = events.iter().filter(is_own).map(|event| event["message"].to_string());
        let told = format!("{refusal} {}", warnings.collect::<Vec<_>>().join(" "));
        let is_seen = || told.contains(&self.case.seen) || json!(statuses).to_string().contains(&self.case.seen);
        let is_right = if self.is_broken { !works && is_seen() } else { works };
        (!is_right).then(|| format!("{}: works is {works}, and Kubernetes said {told:.900}", self.name()))
    }
}

#[test]
#[ignore = "needs the namespaces of tests/kubelet.sh"]
fn verdicts_agree_with_what_happens_on_a_real_node() {
    let plane = ControlPlane::for_node(node::ADDRESS);
    let _node = Node::start(&plane);
    let _registries = images::serve();
    let cases = cases();
    let applications = Application::all_of(&cases);

    let all: Vec<&Value> = applications.iter().flat_map(|each| &each.objects).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": all}).to_string();
    let report = foregate(
        &["check", "-", "--images", "--kubeconfig", plane.kubeconfig.to_str().unwrap(), "--format", "json"],
        &list,
    )
    .json();
    let mut wrong: Vec<String> =
        applications.iter().filter_map(|each| each.misjudged(report["findings"].as_array().unwrap())).collect();

    // The broken ones go first, so that each has had as long to work as the slowest healthy one needed.
    let (broken, healthy): (Vec<_>, Vec<_>) = applications.iter().partition(|each| each.is_broken);
    let applied: Vec<(&Application, String)> =
        broken.into_iter().chain(healthy).map(|each| (each, create_all(&each.objects, &plane))).collect();

    let deadline = Instant::now() + Duration::from_mins(6);
    loop {
        let [pods, events] = ["pods", "events?fieldSelector=type%3DWarning"]
            .map(|kind| plane.get(&format!("/api/v1/{kind}"))["items"].take());
        let (pods, events) = (pods.as_array().unwrap(), events.as_array().unwrap());
        let unsettled: Vec<String> =
            applied.iter().filter_map(|(each, refusal)| each.unsettled(refusal, pods, events)).collect();
        if unsettled.is_empty() || Instant::now() > deadline {
            wrong.extend(unsettled);
            break;
        }
        std::thread::sleep(Duration::from_secs(3));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_rule_that_can_deny_has_a_case_that_it_denies() {
    let tried: BTreeSet<String> =
        cases().into_iter().filter(|case| case.gives == "fails deny").map(|case| case.rule).collect();
    for family in FAMILIES {
        for file in std::fs::read_dir(format!("{}/tests/golden/{family}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            let path = file.unwrap().path();
            let rule = format!("{family}/{}", path.file_stem().unwrap().display());
            let can_deny = std::fs::read_to_string(&path).unwrap().contains(r#""action": "deny""#);
            assert!(!can_deny || tried.contains(&rule), "tests/it/kubelet/cases.yaml has no case that {rule} denies");
        }
    }
}
