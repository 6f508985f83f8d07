//! Small valid objects in the default namespace.

use serde_json::{Value, json};

/// `base` with a JSON merge patch applied.
pub fn with(mut base: Value, changes: Value) -> Value {
    json_patch::merge(&mut base, &changes);
    base
}

/// Several objects as one input for kubectl, which applies them in order.
pub fn stream<'a>(objects: impl IntoIterator<Item = &'a Value>) -> String {
    objects.into_iter().map(|object| format!("---\n{object}\n")).collect()
}

/// A ready node with 3920m of CPU.
pub fn node(name: &str, labels: Value, taints: Value) -> Value {
    let room = json!({"cpu": "3920m", "memory": "15Gi", "pods": "110", "ephemeral-storage": "50Gi"});
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": with(json!({"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}), labels)},
        "spec": {"taints": taints},
        "status": {"capacity": with(room.clone(), json!({"cpu": "4"})), "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

/// One plain node, and one in the pool `batch` that is tainted `dedicated=batch`.
pub fn two_pools() -> String {
    let taint = json!([{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}]);
    stream(&[node("plain", json!({}), json!([])), node("batch", json!({"pool": "batch"}), taint)])
}

fn pod_spec(container: Value, pod: Value) -> Value {
    let base =
        json!({"name": "main", "image": "example.com/app:1", "ports": [{"name": "http", "containerPort": 8080}]});
    with(json!({"containers": [with(base, container)]}), pod)
}

/// Its pods are labelled `app: NAME`, and declare port 8080 as `http`.
pub fn deployment(name: &str, container: Value, pod: Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod_spec(container, pod)});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": "default"},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    })
}

pub fn pod(name: &str, container: Value, pod: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default", "labels": {"app": name}}, "spec": pod_spec(container, pod)})
}

pub fn cpu(amount: &str) -> Value {
    json!({"resources": {"requests": {"cpu": amount}}})
}

/// Selects `app: NAME`.
pub fn service(name: &str, ports: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "namespace": "default"}, "spec": {"selector": {"app": name}, "ports": ports}})
}

/// Routes `NAME.example.com` to a Service, under the class that `ingress_class` makes.
pub fn ingress(name: &str, service: &str, port: u32) -> Value {
    let path =
        json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": service, "port": {"number": port}}}});
    json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": name, "namespace": "default"},
        "spec": {"ingressClassName": "nginx", "rules": [{"host": format!("{name}.example.com"), "http": {"paths": [path]}}]},
    })
}

pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

/// A stand-in for a CustomResourceDefinition, which keeps whatever it is given.
pub fn definition(api_version: &str, kind: &str, scope: &str) -> Value {
    let ((group, version), plural) = (api_version.split_once('/').unwrap(), super::control_plane::plural(kind));
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"}},
        "spec": {
            "group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    })
}

/// Stand-ins for the Gateway API's CRDs, in the versions of its release 1.5. They neither default nor validate.
pub fn gateway_definitions() -> Vec<Value> {
    let standard =
        ["GatewayClass", "Gateway", "HTTPRoute", "GRPCRoute", "TLSRoute", "BackendTLSPolicy"].map(|kind| ("v1", kind));
    let with_status = |(version, kind): (&str, &str)| {
        let mut definition = definition(
            &format!("gateway.networking.k8s.io/{version}"),
            kind,
            if kind == "GatewayClass" { "Cluster" } else { "Namespaced" },
        );
        definition["spec"]["versions"][0]["subresources"] = json!({"status": {}});
        definition
    };
    standard.into_iter().chain([("v1beta1", "ReferenceGrant"), ("v1alpha2", "TCPRoute")]).map(with_status).collect()
}

pub fn ingress_class() -> Value {
    json!({"apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": {"name": "nginx"}, "spec": {"controller": "k8s.io/ingress-nginx"}})
}

/// The mutating webhooks of an ordinary EKS cluster. They point at a closed port, and are ignored when they fail.
pub fn eks_webhooks() -> String {
    let hooks = [
        ("pod-identity-webhook", "iam-for-pods.amazonaws.com"),
        ("vpc-resource-mutating-webhook", "mpod.vpc.k8s.aws"),
        ("0500-amazon-eks-fargate-mutation.amazonaws.com", "0500-amazon-eks-fargate-mutation.amazonaws.com"),
        ("aws-load-balancer-webhook", "mpod.elbv2.k8s.aws"),
        ("amazon-cloudwatch-observability-mutating-webhook-configuration", "mpod.kb.io"),
    ];
    stream(&hooks.map(|(configuration, name)| mutating_webhook(configuration, name)))
}

pub fn mutating_webhook(configuration: &str, name: &str) -> Value {
    let hook = json!({
        "name": name, "clientConfig": {"url": "https://127.0.0.1:1/"}, "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Ignore",
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
    });
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": {"name": configuration}, "webhooks": [hook]})
}
