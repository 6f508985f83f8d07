//! Tools send a release in an order of their own. A correct change passes in that order, and a wrong one does not.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, chart};

const WITH_ADMIN: [(&str, u32); 2] = [("http", 8080), ("admin", 9000)];

/// A Deployment with these ports, and a Service for all of them.
fn app(ports: &[(&str, u32)]) -> Vec<Value> {
    let declared: Value = ports.iter().map(|(name, number)| json!({"name": name, "containerPort": number})).collect();
    let exposed = ports.iter().map(|(name, number)| json!({"name": name, "port": number, "targetPort": name}));
    vec![deployment("api", json!({"ports": declared}), json!({})), service("api", exposed.collect())]
}

fn by_number(mut objects: Vec<Value>) -> Vec<Value> {
    for port in objects[1]["spec"]["ports"].as_array_mut().unwrap() {
        port["targetPort"] = port["port"].clone();
    }
    objects
}

/// The chart's own webhooks, which also see the updates that harm other objects.
fn plane() -> (ControlPlane, Webhook) {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&(two_pools() + &stream([&ingress_class()]))).ok();
    let server = Webhook::in_pod(&chart::apply(&plane, &["--set", "webhook.enabled=false"]), &[]).ready();
    plane.apply(&chart::on_loopback("{}", &server)).ok();
    crate::support::eventually("the API server calls the webhook", || {
        let huge = deployment("huge", cpu("150"), json!({})).to_string();
        (plane.run("kubectl", "apply --dry-run=server -f -", &huge).code != 0).then_some(())
    });
    (plane, server)
}

fn write(plane: &ControlPlane, path: &str, text: &str) {
    std::fs::create_dir_all(plane.folder().join(path).parent().unwrap()).unwrap();
    plane.file(path, text);
}

#[test]
fn a_kustomization_may_add_a_port_and_its_service() {
    let (plane, _server) = plane();
    write(&plane, "shop/kustomization.yaml", "resources: [all.yaml]");
    write(&plane, "shop/all.yaml", &stream(&app(&WITH_ADMIN[..1])));
    plane.kubectl("apply -k shop").ok();

    let second = with(
        service("admin", json!([{"port": 80, "targetPort": 9000}])),
        json!({"spec": {"selector": {"app": "api"}}}),
    );
    let mut objects = app(&WITH_ADMIN);
    objects[1] = app(&WITH_ADMIN[..1]).remove(1);
    objects.push(second);
    write(&plane, "shop/all.yaml", &stream(&objects));
    // It exits with 1 for a difference, and with more for an error.
    let diff = plane.kubectl("diff -k shop");
    assert_eq!(diff.code, 1, "{diff:?}");
    plane.kubectl("apply -k shop").ok();
}

#[test]
fn helm_may_change_ports_right_after_the_install() {
    let (plane, _server) = plane();
    write(&plane, "shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    let upgrade = |objects: &[Value]| {
        write(&plane, "shop/templates/all.yaml", &stream(objects));
        plane.run("helm", "upgrade --install shop ./shop", "")
    };
    let routed = |objects: Vec<Value>, port: u32| [objects, vec![ingress("api", "api", port)]].concat();
    upgrade(&routed(app(&WITH_ADMIN[..1]), 8080)).accepted();

    let second = with(
        service("admin", json!([{"port": 80, "targetPort": 9000}])),
        json!({"spec": {"selector": {"app": "api"}}}),
    );
    upgrade(&[routed(app(&WITH_ADMIN), 8080), vec![second]].concat()).ok();

    // The Service's port changes together with the Ingress that names it.
    let mut moved = app(&WITH_ADMIN);
    moved[1]["spec"]["ports"][0]["port"] = json!(80);
    upgrade(&routed(moved, 80)).accepted();
}

#[test]
fn a_wrong_port_beside_a_plain_deployment_is_denied_in_either_order() {
    let (plane, _server) = plane();
    let mut objects = by_number(app(&WITH_ADMIN[..1]));
    objects[1]["spec"]["ports"][0]["targetPort"] = json!(3000);
    plane.apply(&stream(&objects)).rejected(&["[service/target-port]"]);

    plane.kubectl("delete deployment api").ok();
    objects.reverse();
    plane.apply(&stream(&objects)).rejected(&["[service/target-port]"]);
}
