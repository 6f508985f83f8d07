//! Edits of one working application, written without sight of the rules. A real node says which of them work, and
//! Foregate must find the others.

use std::process::Command;
use std::time::{Duration, Instant};

use foregate_testing::EditText;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::wait::{self, Trial};
use crate::support::control_plane::collection;
use crate::support::manifests::{gateway_definitions, namespace, stream, with};
use crate::support::node::{self, Node};
use crate::support::process::{Daemon, run, tool};
use crate::support::{ControlPlane, eventually, foregate};
use crate::traefik::with_defaults;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/kubelet/edits");
const GATEWAY_API: &str = "gateway.networking.k8s.io/v1";
const CLUSTER_KINDS: [&str; 5] = ["Namespace", "PersistentVolume", "PriorityClass", "RuntimeClass", "StorageClass"];

/// A JSON merge patch.
type Patch = Map<String, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    name: String,
    /// A public report of the same kind of mistake.
    source: Option<String>,
    why: String,
    /// `GET /` through Traefik gives 200, and no container has restarted.
    works: bool,
    /// The objects and the cluster alone tell that it is very likely broken.
    #[serde(default)]
    shows: bool,
    #[serde(default)]
    container: Patch,
    #[serde(default)]
    pod: Patch,
    #[serde(default)]
    workload: Patch,
    #[serde(default)]
    service: Patch,
    #[serde(default)]
    ingress: Patch,
    #[serde(default)]
    site: Patch,
    /// With this, an HTTPRoute takes the place of the Ingress.
    route: Option<Patch>,
    /// More containers.
    #[serde(default)]
    beside: Vec<Value>,
    #[serde(default)]
    objects: Vec<Value>,
    /// What the text OWN stands for.
    #[serde(skip)]
    namespace: String,
}

fn rounds() -> Vec<u32> {
    std::env::var("FOREGATE_ROUND").map_or(vec![1, 2, 3, 4, 5, 6], |round| vec![round.parse().unwrap()])
}

fn edits(round: u32) -> Vec<Edit> {
    let text = std::fs::read_to_string(format!("{FOLDER}/round-{round}.yaml")).unwrap();
    let mut edits: Vec<Edit> = serde_saphyr::from_str(&text).unwrap();
    for (number, edit) in edits.iter_mut().enumerate() {
        edit.namespace = format!("edit-{round}-{:02}", number + 1);
    }
    edits
}

fn patched(base: Value, patch: &Patch) -> Value {
    with(base, Value::Object(patch.clone()))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Edit {
    fn workload(&self) -> Value {
        let container = json!({
            "name": "web", "image": "localhost/shop:1", "ports": [{"name": "http", "containerPort": 8080}],
            "readinessProbe": {"httpGet": {"path": "/", "port": "http"}, "periodSeconds": 2, "timeoutSeconds": 3},
        });
        let mut containers = vec![patched(container, &self.container)];
        containers.extend(self.beside.iter().cloned());
        let pod = patched(json!({"terminationGracePeriodSeconds": 0, "containers": containers}), &self.pod);
        let labels = json!({"app": "web"});
        // For pods that the kubelet rejects, which a Deployment would make again without end.
        if self.workload.get("kind").is_some_and(|kind| kind == "Pod") {
            let metadata = json!({"name": "web", "labels": labels});
            return json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod});
        }
        let deployment = json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
        });
        patched(deployment, &self.workload)
    }

    fn entrance(&self) -> Value {
        if let Some(patch) = &self.route {
            let spec = json!({
                "parentRefs": [{"name": "public", "namespace": "edge"}], "hostnames": ["OWN.shop.test"],
                "rules": [{"backendRefs": [{"name": "web", "port": 80}]}],
            });
            let route =
                json!({"apiVersion": GATEWAY_API, "kind": "HTTPRoute", "metadata": {"name": "web"}, "spec": spec});
            return patched(route, patch);
        }
        let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
        let paths = json!([{"path": "/", "pathType": "Prefix", "backend": backend}]);
        let ingress = json!({
            "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "web"},
            "spec": {"ingressClassName": "traefik", "rules": [{"host": "OWN.shop.test", "http": {"paths": paths}}]},
        });
        patched(ingress, &self.ingress)
    }

    /// The edited application, in the order in which it is applied.
    fn manifests(&self) -> Vec<Value> {
        let site = json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "site"},
            "data": {"index.html": "served", "port": "8080", "run.sh": "#!/bin/sh\nexec httpd -f -p 8080 -h /www\n"},
        });
        let service = json!({
            "apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"},
            "spec": {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": "http"}]},
        });
        let mut objects = self.objects.clone();
        // An edit may bring its own namespace, to give it labels.
        if !objects.iter().any(|each| each["kind"] == "Namespace" && each["metadata"]["name"] == "OWN") {
            objects.insert(0, namespace("OWN"));
        }
        objects.extend([
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}),
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"token": "made-up"}}),
            patched(site, &self.site),
            patched(service, &self.service),
            self.workload(),
            self.entrance(),
        ]);
        for object in &mut objects {
            if !CLUSTER_KINDS.iter().any(|kind| object["kind"] == *kind) && object["metadata"]["namespace"].is_null() {
                object["metadata"]["namespace"] = "OWN".into();
            }
        }
        // Only at the start of a string or after a dot, so that the capability CHOWN keeps its name.
        let mut text = json!(objects).to_string();
        for before in ['"', '.'] {
            text = text.substitute(&format!("{before}OWN"), &format!("{before}{}", self.namespace));
        }
        serde_json::from_str(&text).unwrap()
    }

    /// A second namespace of an edit has a name that starts with OWN.
    fn owns(&self, namespace: &Value) -> bool {
        namespace.as_str().is_some_and(|name| name.starts_with(&self.namespace))
    }

    /// Returns what the API server refused. Unknown fields are refused, as with kubectl.
    fn apply(&self, plane: &ControlPlane) -> String {
        let mut refusals = String::new();
        for object in self.manifests() {
            let path = collection(&object);
            let object = if object["kind"] == "HTTPRoute" { with_defaults(&object) } else { object };
            let answer = plane.call("POST", &format!("{path}?fieldValidation=Strict"), &object);
            // 409: the controller was faster to make the default ServiceAccount.
            if answer.status >= 400 && answer.status != 409 {
                refusals += &answer.json()["message"].to_string();
            } else if object["kind"] == "ResourceQuota" {
                eventually("the quota is counted", || plane.get(&path)["items"][0]["status"].get("used").cloned());
            }
        }
        refusals
    }

    /// The status of `GET /` through Traefik, or 0 without an answer.
    fn status(&self) -> u16 {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
        let client: ureq::Agent = config.timeout_global(Some(Duration::from_secs(3))).build().into();
        let answer = client.get("http://127.0.0.1/").header("host", format!("{}.shop.test", self.namespace)).call();
        answer.map_or(0, |answer| answer.status().as_u16())
    }

    fn restarts(&self, plane: &ControlPlane) -> u64 {
        let pods = plane.get(&format!("/api/v1/namespaces/{}/pods", self.namespace));
        let mut restarts = 0;
        for status in items(&pods["items"]).map(|pod| &pod["status"]) {
            for container in items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"])) {
                restarts += container["restartCount"].as_u64().unwrap();
            }
        }
        restarts
    }

    /// The last warnings and log lines, which tell whether it broke for the reason that it gives.
    fn evidence(&self, plane: &ControlPlane) -> String {
        let events = plane.get(&format!("/api/v1/namespaces/{}/events?fieldSelector=type%3DWarning", self.namespace));
        let warnings = items(&events["items"]).filter(|event| event["reason"] != "BackOff");
        let warning = warnings.last().and_then(|event| event["message"].as_str()).unwrap_or_default();
        let tails = format!("tail -qn1 /var/log/pods/{}_*/*/*.log | cut -d' ' -f4- | sort -u", self.namespace);
        let logs = run(Command::new("sh").args(["-c", &tails]), "").stdout;
        format!("{warning:.400} {logs:.200}").split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// Traefik, with its IngressClass and the Gateway `edge/public`. Port 80 is free in the script's network namespace.
fn start_traefik(plane: &ControlPlane) -> Daemon {
    plane.apply(&stream(&gateway_definitions())).ok();
    let listener = json!({
        "name": "open", "protocol": "HTTP", "port": 80, "hostname": "*.shop.test",
        "allowedRoutes": {"namespaces": {"from": "All"}},
    });
    for object in [
        namespace("edge"),
        json!({
            "apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": {"name": "traefik"},
            "spec": {"controller": "traefik.io/ingress-controller"},
        }),
        json!({
            "apiVersion": GATEWAY_API, "kind": "GatewayClass", "metadata": {"name": "traefik"},
            "spec": {"controllerName": "traefik.io/gateway-controller"},
        }),
        json!({
            "apiVersion": GATEWAY_API, "kind": "Gateway", "metadata": {"name": "public", "namespace": "edge"},
            "spec": {"gatewayClassName": "traefik", "listeners": [listener]},
        }),
    ] {
        eventually("its kind is served", || (plane.create(&object).status == 201).then_some(()));
    }
    let mut traefik = Command::new(tool("traefik"));
    traefik.env("KUBECONFIG", &plane.kubeconfig).env_remove("KUBERNETES_SERVICE_HOST").args([
        "--entrypoints.web.address=127.0.0.1:80",
        "--providers.kubernetesingress",
        "--providers.kubernetesingress.throttleduration=2s",
        "--providers.kubernetesgateway",
        "--providers.kubernetesgateway.throttleduration=2s",
        "--global.checknewversion=false",
        "--global.sendanonymoususage=false",
    ]);
    Daemon::start(&mut traefik, &plane.folder().join("traefik.log"))
}

/// A busy machine starts pods slowly. So this waits for as long as more of the edits that should work begin to serve.
fn await_working(edits: &[Edit]) {
    let mut waiting: Vec<&Edit> = edits.iter().filter(|edit| edit.works).collect();
    let mut deadline = Instant::now() + Duration::from_mins(5);
    while !waiting.is_empty() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_secs(2));
        let before = waiting.len();
        waiting.retain(|edit| edit.status() != 200);
        if waiting.len() < before {
            deadline = Instant::now() + Duration::from_mins(1);
        }
    }
}

#[test]
#[ignore = "needs the namespaces of tests/kubelet.sh"]
fn a_real_node_agrees_on_which_edits_work() {
    let [round] = rounds()[..] else { panic!("set FOREGATE_ROUND: each round needs a node of its own") };
    let edits = edits(round);
    let plane = ControlPlane::for_node(node::ADDRESS);
    let _node = Node::start(&plane);
    let _traefik = start_traefik(&plane);

    let refusals: Vec<String> = edits.iter().map(|edit| edit.apply(&plane)).collect();
    await_working(&edits);
    std::thread::sleep(Duration::from_secs(90));

    let mut wrong = Vec::new();
    for (edit, refusal) in edits.iter().zip(refusals) {
        let mut status = edit.status();
        // One slow probe takes a healthy pod out for a moment.
        if edit.works && status != 200 {
            std::thread::sleep(Duration::from_secs(5));
            status = edit.status();
        }
        let restarts = edit.restarts(&plane);
        println!("{}: status {status}, {restarts} restarts. {refusal:.300} {}", edit.name, edit.evidence(&plane));
        let works = refusal.is_empty() && status == 200 && restarts == 0;
        if works != edit.works {
            wrong.push(format!("{}: works is {works}. {}", edit.name, edit.why));
        }
    }
    // `cluster.yaml` is a trimmed copy of this file.
    if let Some(path) = std::env::var_os("FOREGATE_SAVE_CLUSTER") {
        let kinds = "nodes,namespaces,priorityclasses,ingressclasses,gatewayclasses,gateways,customresourcedefinitions";
        std::fs::write(path, plane.kubectl(&format!("get {kinds} --all-namespaces -o yaml")).ok().stdout).unwrap();
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs the namespaces of tests/kubelet.sh"]
fn no_edit_that_works_fails_a_wait() {
    let [round] = rounds()[..] else { panic!("set FOREGATE_ROUND: each round needs a node of its own") };
    let edits = edits(round);
    let plane = &ControlPlane::for_node(node::ADDRESS);
    let _node = Node::start(plane);
    let _traefik = start_traefik(plane);
    let try_edit = |edit: &Edit| {
        let refusal = edit.apply(plane);
        let name = format!("{} {} {refusal:.60}", if edit.works { "works" } else { "broken" }, edit.name);
        let trial = Trial::of(&name, &edit.manifests(), &["--probe".to_owned(), "--timeout=150s".to_owned()], plane);
        trial.print();
        wait::remove(&edit.namespace, plane);
        (edit.works && trial.run.code != 0).then(|| format!("{name}: {}", trial.run.stderr))
    };
    let wrong = wait::in_parallel(edits.iter().map(|edit| Box::new(|| try_edit(edit)) as _).collect());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// They cannot be told from healthy applications, or only a Secret's value shows them.
const LEFT_ALONE: [&str; 12] = [
    "flags-without-a-program",
    "grpc-probe-on-http-port",
    "no-replicas",
    "or-for-and",
    "port-with-line-end",
    "sub-path-of-an-absent-optional-map",
    "user-writes-to-etc",
    // A snapshot does not hold the cluster's address ranges, and the API server gives a clear refusal.
    "service-requires-two-families",
    // Spring, Grafana and others expand such a value themselves.
    "curly-brackets-in-value",
    // In a file, the variables of these three may be a pipeline's placeholders.
    "service-link-sets-the-port",
    "service-link-takes-the-name",
    "variable-as-probe-path",
];

#[test]
fn edits_that_show_are_found_and_no_edit_that_works_gets_an_error() {
    let cluster = format!("{FOLDER}/cluster.yaml");
    let mut wrong = Vec::new();
    for round in rounds() {
        let edits = edits(round);
        let objects: Vec<Value> = edits.iter().flat_map(Edit::manifests).collect();
        let report = foregate(&["check", "-", "--cluster", &cluster, "--format", "json"], &stream(&objects)).json();
        let all = report["findings"].as_array().unwrap();
        for edit in &edits {
            let mut findings = all.iter().filter(|each| edit.owns(&each["object"]["namespace"]));
            if edit.works {
                let errors = findings.filter(|each| each["severity"] == "error");
                wrong.extend(errors.map(|each| format!("{} works, and got {}", edit.name, each["rule"])));
            } else if edit.shows && findings.next().is_none() && !LEFT_ALONE.contains(&edit.name.as_str()) {
                wrong.push(format!("missed {}: {} {}", edit.name, edit.why, edit.source.as_deref().unwrap_or("")));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
