//! `why --probe` and `wait --probe` on programs that are ready and that their Service does not reach.

use serde_json::{Value, json};

use super::front::Front;
use super::{create_all, web_server};
use crate::support::manifests::{service, with};
use crate::support::node::{self, Node};
use crate::support::process::Run;
use crate::support::{ControlPlane, assert_says, eventually, foregate};

/// The script is in the image, as far as the spec shows, and the pod is ready whatever it does.
fn deploy(namespace: &str, script: &str, variables: Value, plane: &ControlPlane) {
    let variables = [
        variables.as_array().unwrap(),
        &[json!({"name": "START", "valueFrom": {"secretKeyRef": {"name": "start", "key": "script"}}})][..],
    ]
    .concat();
    let container = json!({"command": ["sh", "-c", "eval \"$START\""], "env": variables, "readinessProbe": null});
    let start =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "start"}, "stringData": {"script": script}});
    let front = service("web", json!([{"port": 80, "targetPort": "http"}]));
    let route = with(Front::route_to("web"), json!({"spec": {"ingressClassName": null}}));
    let objects = web_server(namespace, &[&json!({"container": container, "objects": [start, front, route]})]);
    assert_eq!(create_all(&objects, plane), "");
}

#[test]
#[ignore = "needs the namespaces of tests/kubelet.sh"]
fn a_program_is_found_where_it_listens() {
    let plane = ControlPlane::for_node(node::ADDRESS);
    let _node = Node::start(&plane);
    let admin = plane.kubeconfig.to_str().unwrap();
    let cases = [
        ("well", "exec httpd -f -p 8080 -h /www", json!([]), None),
        (
            "elsewhere",
            "exec httpd -f -p 3000 -h /www",
            json!([{"name": "APP_WEB_PORT", "value": "3000"}]),
            Some("listens on port 3000"),
        ),
        ("loopback", "exec httpd -f -p 127.0.0.1:8080 -h /www", json!([]), Some("only on loopback")),
        (
            "other-protocol",
            "exec /bin/busybox nc -ll -p 8080 -e echo -ERR unknown",
            json!([]),
            Some("does not speak HTTP/1"),
        ),
    ];
    for (namespace, script, variables, _) in &cases {
        deploy(namespace, script, variables.clone(), &plane);
    }
    let why = |namespace: &str, kubeconfig: &str, flags: &[&str]| -> Run {
        foregate(&[&["why", "svc/web", "-n", namespace, "--kubeconfig", kubeconfig], flags].concat(), "")
    };
    for (namespace, _, _, fault) in cases {
        foregate(&["wait", "svc/web", "-n", namespace, "--kubeconfig", admin], "").ok();
        assert_says(&why(namespace, admin, &[]).ok().stdout, &["--probe shows"]);
        let words = fault.unwrap_or("is answered with 200");
        let probed =
            eventually(words, || Some(why(namespace, admin, &["--probe"])).filter(|run| run.stdout.contains(words)));
        println!("{}", probed.stdout);
        let waited = foregate(&["wait", "svc/web", "-n", namespace, "--probe", "--kubeconfig", admin], "");
        assert_eq!([probed.code, waited.code], [i32::from(fault.is_some()); 2], "{}", waited.stdout);
    }

    let viewer = plane.account("loopback", "viewer");
    plane.kubectl("create rolebinding viewer -n loopback --clusterrole=view --serviceaccount=loopback:viewer").ok();
    let refused =
        eventually("the role applies", || Some(why("loopback", &viewer, &["--probe"])).filter(|run| run.code == 0));
    assert_says(&refused.stdout, &["grant get on services/proxy", "grant get on pods/proxy"]);
}
