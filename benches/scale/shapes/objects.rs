//! The objects that only some shapes have.

use serde_json::{Value, json};

use crate::generate::App;
use crate::support::manifests::{definition, with};

const ISTIO: &str = "networking.istio.io/v1";
const CUSTOM: &str = "example.com/v1";

pub fn with_container(mut workload: Value, changes: Value) -> Value {
    json_patch::merge(&mut workload["spec"]["template"]["spec"]["containers"][0], &changes);
    workload
}

pub fn policy(app: &App, operator: &str) -> Value {
    let requirement = match operator {
        "In" => json!({"key": "app.kubernetes.io/name", "operator": operator, "values": [app.name]}),
        _ => json!({"key": app.name, "operator": operator}),
    };
    let ingress = json!([{"ports": [{"port": 8080}]}]);
    app.object(
        "networking.k8s.io/v1",
        "NetworkPolicy",
        json!({"podSelector": {"matchExpressions": [requirement]}, "ingress": ingress}),
    )
}

pub fn scaler(app: &App) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": app.name});
    app.object(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        json!({"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 3}),
    )
}

pub fn budget(app: &App) -> Value {
    app.object(
        "policy/v1",
        "PodDisruptionBudget",
        json!({"selector": {"matchLabels": app.selector()}, "maxUnavailable": 1}),
    )
}

pub fn image(app: &App) -> Value {
    let name = app.bare_pod()["spec"]["containers"][0]["image"].take();
    let build = json!({"platform": {"os": "linux", "architecture": "amd64"}, "config": {"entrypoint": "Program", "command": "Program"}});
    json!({"apiVersion": "foregate.dev/v1", "kind": "Image", "metadata": {"name": name}, "digest": "sha256:0", "isIndex": true, "builds": [build]})
}

pub fn claiming(app: &App) -> Vec<Value> {
    let claim = json!({"storageClassName": "local", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": app.name}}]);
    let alone = json!({"replicas": 1, "strategy": {"type": "Recreate"}, "template": {"spec": {"volumes": volumes}}});
    let mounted = with_container(app.deployment(), json!({"volumeMounts": [{"name": "data", "mountPath": "/data"}]}));
    vec![with(mounted, json!({"spec": alone})), app.object("v1", "PersistentVolumeClaim", claim)]
}

pub fn local_volume(index: usize, node: usize) -> Value {
    let here = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [format!("node-{node}")]});
    let spec = json!({
        "storageClassName": "local", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "10Gi"}, "local": {"path": format!("/disks/{index}")},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
    });
    json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": format!("disk-{index}")}, "spec": spec, "status": {"phase": "Available"}})
}

/// The CRD of a kind whose spec is a list with keys, a pattern and a CEL rule.
pub fn pipeline_definition(kind: &str) -> Value {
    let stage = json!({
        "type": "object", "required": ["name"], "x-kubernetes-validations": [{"rule": "self.size > 0"}],
        "properties": {"name": {"type": "string", "maxLength": 20, "pattern": "^[a-z0-9-]+$"}, "size": {"type": "integer", "default": 1}},
    });
    let stages = json!({"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], "items": stage});
    let spec = json!({"type": "object", "properties": {"stages": stages}});
    let mut crd = definition(CUSTOM, kind, "Namespaced");
    crd["spec"]["versions"][0]["schema"] = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    crd
}

pub fn pipeline(app: &App, kind: &str, stages: usize) -> Value {
    app.object(
        CUSTOM,
        kind,
        json!({"stages": Value::from_iter((0..stages).map(|at| json!({"name": format!("stage-{at}")})))}),
    )
}

pub fn rows() -> Value {
    let needs = json!([{"kind": "Secret", "name": "spec.login"}]);
    json!({"kinds": [
        {"group": "example.com", "kind": "Worker", "pods": [{"template": "spec.template"}], "needs": needs},
        {"group": "example.com", "kind": "Database", "makes": [{"kind": "Secret", "name": "{name}-*"}]},
    ]})
}

/// A Worker behind a Service, and the Database that makes the Worker's Secret.
pub fn declared(app: &App) -> Vec<Value> {
    let spec = json!({"template": app.deployment()["spec"]["template"], "login": format!("{}-login", app.name)});
    vec![app.object(CUSTOM, "Worker", spec), app.object(CUSTOM, "Database", json!({"size": 1})), app.service()]
}

pub fn istio_gateway(app: &App) -> Value {
    let server = json!({"port": {"number": 80, "name": "http", "protocol": "HTTP"}, "hosts": ["*.example.com"]});
    with(
        app.object(ISTIO, "Gateway", json!({"selector": app.selector(), "servers": [server]})),
        json!({"metadata": {"name": "edge"}}),
    )
}

/// An application with a subset, and a VirtualService that leads to it from the Gateway and from the mesh.
pub fn in_mesh(app: &App) -> Vec<Value> {
    let route = json!({"route": [{"destination": {"host": app.name, "subset": "all"}}]});
    let routes = json!({"hosts": [format!("{}.example.com", app.name)], "gateways": ["edge", "mesh"], "http": [route]});
    let subsets = json!({"host": app.name, "subsets": [{"name": "all", "labels": app.selector()}]});
    vec![
        app.deployment(),
        app.service(),
        app.object(ISTIO, "VirtualService", routes),
        app.object(ISTIO, "DestinationRule", subsets),
    ]
}
