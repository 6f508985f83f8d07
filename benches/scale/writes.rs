//! What a write through a real API server costs with the chart's webhooks, against a namespace that they leave out.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::USUAL;
use crate::generate::App;
use crate::server::plane_with;
use crate::support::control_plane::collection;
use crate::support::manifests::with;
use crate::support::{ControlPlane, Webhook, assert_says, chart};

const JUDGED: &str = "team-7";
/// It holds as many objects as the other.
const LEFT_OUT: &str = "team-8";
const WARM_UP: usize = 50;
const WRITES: usize = 500;

/// Its name, what its warning says, and its object.
type Row = (&'static str, Option<&'static str>, fn(&App) -> Value);

const ROWS: [Row; 4] = [
    ("A controller's ordinary Pod", None, |app| {
        let owner =
            json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app.name, "uid": "0", "controller": true});
        with(app.bare_pod(), json!({"metadata": {"ownerReferences": [owner]}}))
    }),
    ("A Deployment", None, App::deployment),
    ("A Service ahead of its pods, which gets a warning", Some("service/selector"), |app| {
        with(app.service(), json!({"metadata": {"labels": null}}))
    }),
    ("The same with the labels of a release, which gets none", None, App::service),
];

pub fn all() {
    println!("| Write | Left out | With the webhooks | Times as long |\n|---|---|---|---|");
    let plane = plane_with(USUAL.objects());
    let webhook = Webhook::spawn("", &["--kubeconfig", plane.kubeconfig.to_str().unwrap()]).ready();
    // A call that fails must not pass for a fast one.
    let values = json!({"webhook": {"excludedNamespaces": [LEFT_OUT], "failurePolicy": "Fail"}});
    chart::register(&plane, &chart::webhooks(values, &webhook));
    // The cluster has no application of this name.
    let app = USUAL.app(7 * USUAL.apps + 7);
    for (name, warning, object) in ROWS {
        let [mut left_out, mut judged] = [Vec::new(), Vec::new()];
        // The two take turns, so that a busy moment on the machine hits both.
        for _ in 0..WARM_UP + WRITES {
            left_out.push(write(&plane, object(&app), LEFT_OUT, None));
            judged.push(write(&plane, object(&app), JUDGED, warning));
        }
        let [left_out, judged] = [left_out, judged].map(|mut times| {
            times.drain(..WARM_UP);
            times.sort();
            times[WRITES / 2]
        });
        println!("| {name} | {left_out:.2?} | {judged:.2?} | {:.2} |", judged.div_duration_f64(left_out));
    }
}

/// How long the creation takes. The object is then deleted, so that every write meets the same cluster.
fn write(plane: &ControlPlane, object: Value, namespace: &str, warning: Option<&str>) -> Duration {
    let object = with(object, json!({"metadata": {"namespace": namespace}}));
    let started = Instant::now();
    let answer = plane.create(&object);
    let taken = started.elapsed();
    let warnings = answer.ok().warnings.concat();
    assert_eq!(warnings.is_empty(), warning.is_none(), "{warnings}");
    assert_says(&warnings, warning.as_slice());
    let name = object["metadata"]["name"].as_str().unwrap();
    plane.call("DELETE", &format!("{}/{name}", collection(&object)), &Value::Null).ok();
    taken
}
