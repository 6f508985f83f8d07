//! Ingresses and their controllers, for tests.

use foregate_testing::EditText;
use serde_json::{Value, json};

use super::{deployment, object, service};

/// `NAME: VALUE` lines as annotations with a prefix.
pub fn annotations(prefix: &str, lines: &str) -> Value {
    let pairs = lines.lines().filter_map(|line| line.trim().split_once(": "));
    let key = |name: &str| if name.contains('/') { name.to_owned() } else { format!("{prefix}{name}") };
    pairs.map(|(name, value)| (key(name), Value::from(value))).collect()
}

/// An Ingress for `shop.example.com`. Each of `paths`, between semicolons, is `TYPE PATH SERVICE:PORT`.
pub fn ingress(name: &str, class: &str, written: &str, paths: &str) -> String {
    let path = |text: &str| {
        let [kind, path, backend] = text.trim().split(' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
        let (service, port) = backend.split_once(':').unwrap();
        let port = port.parse::<u16>().map_or(json!({"name": port}), |number| json!({"number": number}));
        let kind = if kind == "Specific" { "ImplementationSpecific" } else { kind };
        json!({"pathType": kind, "path": path, "backend": {"service": {"name": service, "port": port}}})
    };
    let rule = json!({"host": "shop.example.com", "http": {"paths": paths.split(';').map(path).collect::<Vec<_>>()}});
    let ingress = json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
        "metadata": {"name": name, "annotations": annotations(&format!("{class}.ingress.kubernetes.io/"), written)},
        "spec": {"ingressClassName": (!class.is_empty()).then_some(class), "rules": [rule]},
    });
    format!("---\n{ingress}\n")
}

/// An ALB Ingress that sends everything to `web`.
pub fn alb(written: &str) -> String {
    ingress("door", "alb", written, "Prefix / web:80")
}

pub fn class(name: &str, spec: &str) -> String {
    object("networking.k8s.io/v1", "IngressClass", name, &format!("spec: {{{spec}}}"))
}

pub fn load_balancer_controller(version: &str, args: &str) -> String {
    deployment("lbc", &format!("args: [{args}]"), "")
        .edit("image: lbc", &format!("image: 'eks/aws-load-balancer-controller:v{version}'"))
}

/// The class `alb`, its controller, and the NodePort Service `web` in front of port 8080.
pub fn alb_cluster() -> String {
    alb_cluster_at("2.14.1", "")
}

/// The same, with IngressClassParams for the class.
pub fn with_params(spec: &str) -> String {
    alb_cluster() + &class_with_params("alb", "shared", spec)
}

pub fn class_with_params(name: &str, params: &str, spec: &str) -> String {
    let named = format!("apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: {params}");
    class(name, &format!("controller: ingress.k8s.aws/alb, parameters: {{{named}}}"))
        + &object("elbv2.k8s.aws/v1beta1", "IngressClassParams", params, &format!("spec: {{{spec}}}"))
}

pub fn alb_cluster_at(version: &str, args: &str) -> String {
    class("alb", "controller: ingress.k8s.aws/alb")
        + &load_balancer_controller(version, args)
        + &service("web", "type: NodePort, selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]")
        + &deployment(
            "web",
            "ports: [{containerPort: 8080}], readinessProbe: {httpGet: {port: 8080, path: /healthz}}",
            "",
        )
}

pub fn nginx_cluster(version: &str, settings: &str) -> String {
    let args = "args: ['--configmap=$(POD_NAMESPACE)/settings', --validating-webhook-certificate=/cert]";
    class("nginx", "controller: k8s.io/ingress-nginx")
        + &deployment("nginx", args, "").edit("image: nginx", &format!("image: 'ingress-nginx/controller:v{version}'"))
        + &object("v1", "ConfigMap", "settings", &format!("data: {{{settings}}}"))
}
