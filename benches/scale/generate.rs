//! A healthy EKS-like cluster of any size.

use std::fmt;

use serde_json::{Value, json};

use crate::support::manifests::{node, with};

/// One application in this many has topology spread and anti-affinity.
pub const CHOOSY_EVERY: usize = 5;
const GATEWAY_API: &str = "gateway.networking.k8s.io/v1";
const REVISION: &str = "6d4cf56db6";

#[derive(Clone, Copy)]
pub struct Size {
    pub nodes: usize,
    pub pods: usize,
    /// Each is a Deployment, a ReplicaSet, a Service and an Ingress.
    pub apps: usize,
    pub namespaces: usize,
}

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} nodes, {} pods and {} Services", self.nodes, self.pods, self.apps)
    }
}

pub struct App {
    pub index: usize,
    pub name: String,
    namespace: String,
    replicas: usize,
}

impl Size {
    pub fn app(self, index: usize) -> App {
        App {
            index,
            name: format!("app-{index}"),
            namespace: format!("team-{}", index % self.namespaces),
            replicas: (self.pods / self.apps).max(2),
        }
    }

    pub fn objects(self) -> impl Iterator<Item = Value> {
        let namespaces = (0..self.namespaces).map(
            |index| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": format!("team-{index}")}}),
        );
        let class = json!({"apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": {"name": "alb"}, "spec": {"controller": "ingress.k8s.aws/alb"}});
        let settings = (0..self.namespaces).map(|index| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": format!("team-{index}")}, "data": {"region": "eu-west-1"}}));
        let apps = (0..self.apps)
            .map(move |index| self.app(index))
            .flat_map(|app| [app.deployment(), app.replica_set(), app.service(), app.ingress()]);
        namespaces
            .chain([class])
            .chain(settings)
            .chain((0..self.nodes).map(worker))
            .chain(apps)
            .chain((0..self.pods).map(move |index| self.pod(index, 0)))
    }

    /// An application's pods lie on consecutive nodes, which keeps its spread and anti-affinity.
    pub fn pod(self, index: usize, generation: usize) -> Value {
        let app = self.app(index / (self.pods / self.apps));
        let owner = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{}-{REVISION}", app.name), "uid": "0", "controller": true}]);
        let metadata = json!({"name": format!("{}-{REVISION}-{index}-{generation}", app.name), "labels": {"pod-template-hash": REVISION}, "ownerReferences": owner});
        let conditions = ["Initialized", "Ready", "ContainersReady", "PodScheduled"]
            .map(|name| json!({"type": name, "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}));
        let status = json!({"phase": "Running", "podIP": "10.0.0.1", "conditions": conditions});
        with(
            app.bare_pod(),
            json!({"metadata": metadata, "spec": {"nodeName": format!("node-{}", index % self.nodes)}, "status": status}),
        )
    }

    /// It has no owner, and one container with only an image and requests.
    pub fn plain_pod(self, index: usize) -> Value {
        let mut pod = with(self.pod(index, 0), json!({"metadata": {"ownerReferences": null}}));
        let usual = &pod["spec"]["containers"][0];
        let container =
            json!({"name": "main", "image": usual["image"], "resources": {"requests": usual["resources"]["requests"]}});
        pod["spec"] = json!({"nodeName": pod["spec"]["nodeName"], "containers": [container]});
        pod
    }

    /// Such a pod is a workload of its own, and is kept whole. Its variables' names are its application's own.
    pub fn unowned_pod(self, index: usize) -> Value {
        let (mut pod, app) = (self.pod(index, 0), index / (self.pods / self.apps));
        let variable = |at| json!({"name": format!("APP_{app}_SETTING_{at}"), "value": format!("value-{index}-{at}")});
        pod["spec"]["containers"][0]["env"] = (0..15).map(variable).collect();
        with(pod, json!({"metadata": {"ownerReferences": null}}))
    }
}

/// One that admits the routes of every namespace, and its class.
pub fn gateway() -> [Value; 2] {
    let listener =
        json!({"name": "http", "port": 80, "protocol": "HTTP", "allowedRoutes": {"namespaces": {"from": "All"}}});
    [
        json!({"apiVersion": GATEWAY_API, "kind": "GatewayClass", "metadata": {"name": "envoy"}, "spec": {"controllerName": "gateway.envoyproxy.io/gatewayclass-controller"}}),
        json!({"apiVersion": GATEWAY_API, "kind": "Gateway", "metadata": {"name": "edge", "namespace": "team-0"}, "spec": {"gatewayClassName": "envoy", "listeners": [listener]}}),
    ]
}

fn worker(index: usize) -> Value {
    let zone = format!("eu-west-1{}", ["a", "b", "c"][index % 3]);
    let labels = json!({
        "beta.kubernetes.io/arch": "amd64", "beta.kubernetes.io/instance-type": "m5.4xlarge", "beta.kubernetes.io/os": "linux",
        "eks.amazonaws.com/capacityType": "ON_DEMAND", "eks.amazonaws.com/nodegroup": "general", "eks.amazonaws.com/nodegroup-image": "ami-0123456789abcdef0",
        "failure-domain.beta.kubernetes.io/region": "eu-west-1", "failure-domain.beta.kubernetes.io/zone": zone, "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": "m5.4xlarge", "topology.kubernetes.io/region": "eu-west-1", "topology.kubernetes.io/zone": zone,
    });
    let room = json!({"cpu": "15890m", "memory": "60Gi", "pods": "110"});
    with(
        node(&format!("node-{index}"), labels, json!([])),
        json!({"status": {"allocatable": room, "capacity": with(room.clone(), json!({"cpu": "16"}))}}),
    )
}

impl App {
    pub fn selector(&self) -> Value {
        json!({"app.kubernetes.io/name": self.name, "app.kubernetes.io/instance": self.name})
    }

    pub fn object(&self, api_version: &str, kind: &str, spec: Value) -> Value {
        let labels = with(
            self.selector(),
            json!({"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/version": "1.4.2"}),
        );
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": self.name, "namespace": self.namespace, "labels": labels}, "spec": spec})
    }

    fn pod_spec(&self) -> Value {
        let probe = json!({"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 10});
        let env = json!([{"name": "LOG_LEVEL", "value": "info"}, {"name": "REGION", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "region"}}}]);
        let container = json!({
            "name": "main", "image": format!("registry.example.com/shop/{}:1.4.2", self.name), "args": ["--log-format=json"], "env": env,
            "ports": [{"name": "http", "containerPort": 8080}], "readinessProbe": probe, "livenessProbe": probe,
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        });
        let mut spec = json!({"containers": [container]});
        if self.index.is_multiple_of(CHOOSY_EVERY) {
            let selector = json!({"matchLabels": self.selector()});
            spec["affinity"] = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}]}});
            spec["topologySpreadConstraints"] = json!([{"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]);
        }
        spec
    }

    pub fn bare_pod(&self) -> Value {
        self.object("v1", "Pod", self.pod_spec())
    }

    pub fn deployment(&self) -> Value {
        let template = json!({"metadata": {"labels": self.selector()}, "spec": self.pod_spec()});
        self.object(
            "apps/v1",
            "Deployment",
            json!({"replicas": self.replicas, "selector": {"matchLabels": self.selector()}, "template": template}),
        )
    }

    pub fn too_large(&self) -> Value {
        let mut huge = with(self.deployment(), json!({"metadata": {"name": "huge"}}));
        huge["spec"]["template"]["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": "150"}});
        huge
    }

    pub fn route(&self) -> Value {
        let rule = json!({"matches": [{"path": {"type": "PathPrefix", "value": "/"}}], "backendRefs": [{"name": self.name, "port": 80}]});
        let parent = json!({"name": "edge", "namespace": "team-0"});
        self.object(
            GATEWAY_API,
            "HTTPRoute",
            json!({"parentRefs": [parent], "hostnames": [format!("{}.example.org", self.name)], "rules": [rule]}),
        )
    }

    pub fn grouped_ingress(&self) -> Value {
        with(self.ingress(), json!({"metadata": {"annotations": {"alb.ingress.kubernetes.io/group.name": "shared"}}}))
    }

    fn replica_set(&self) -> Value {
        let owner =
            json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": self.name, "uid": "0", "controller": true}]);
        with(
            self.deployment(),
            json!({"kind": "ReplicaSet", "metadata": {"name": format!("{}-{REVISION}", self.name), "ownerReferences": owner}}),
        )
    }

    pub fn service(&self) -> Value {
        self.object(
            "v1",
            "Service",
            json!({"selector": self.selector(), "ports": [{"name": "http", "port": 80, "targetPort": "http"}]}),
        )
    }

    pub fn ingress(&self) -> Value {
        let path = json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": self.name, "port": {"number": 80}}}});
        let spec = json!({"ingressClassName": "alb", "rules": [{"host": format!("{}.example.com", self.name), "http": {"paths": [path]}}]});
        let annotations = json!({"alb.ingress.kubernetes.io/scheme": "internet-facing", "alb.ingress.kubernetes.io/target-type": "ip", "alb.ingress.kubernetes.io/healthcheck-path": "/healthz"});
        with(self.object("networking.k8s.io/v1", "Ingress", spec), json!({"metadata": {"annotations": annotations}}))
    }
}

/// Block YAML, as people write manifests.
pub fn yaml(value: &Value, indent: usize) -> String {
    let entry = |head: String, value: &Value| match value {
        Value::Object(_) | Value::Array(_) => format!("{:indent$}{head}\n{}", "", yaml(value, indent + 2)),
        Value::String(text) => format!("{:indent$}{head} {text}\n", ""),
        other => format!("{:indent$}{head} {other}\n", ""),
    };
    match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| entry(format!("{key}:"), value)).collect(),
        Value::Array(items) => items.iter().map(|item| entry("-".to_owned(), item)).collect(),
        _ => String::new(),
    }
}
