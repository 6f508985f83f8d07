//! Shapes of one namespace that invite quadratic work, each at its size and at four times that.

use std::process::Command;

use serde_json::{Value, json};

use crate::files::{write, write_cluster, write_manifests};
use crate::generate::{self, App, Size};
use crate::median;
use crate::support::assert_says;
use crate::support::manifests::with;
use crate::support::process::run;

const CLEAN: &str = "0 errors and 0 warnings";

/// Its name, its size, what its output must say, and what writes its files and gives its arguments.
type Shape = (&'static str, usize, &'static str, fn(&Files) -> String);

const SHAPES: [Shape; 19] = [
    ("`check`: applications, each with a NetworkPolicy that selects by `matchExpressions`", 200, CLEAN, |files| {
        files.check([], files.each(|app| vec![app.deployment(), app.service(), policy(app, "In")]))
    }),
    ("`check`: the same, where each policy selects by `Exists`", 200, CLEAN, |files| {
        let marked = |app: &App| {
            with(app.deployment(), json!({"spec": {"template": {"metadata": {"labels": {&app.name: "here"}}}}}))
        };
        files.check([], files.each(|app| vec![marked(app), app.service(), policy(app, "Exists")]))
    }),
    ("`check`: Deployments and as many Services, all with one selector", 50, CLEAN, |files| {
        let shared = json!({"app.kubernetes.io/name": null, "app.kubernetes.io/instance": null, "tier": "web"});
        let labelled = json!({"spec": {"template": {"metadata": {"labels": {"tier": "web"}}}}});
        files.check(
            [],
            files.each(|app| {
                vec![
                    with(app.deployment(), labelled.clone()),
                    with(app.service(), json!({"spec": {"selector": shared}})),
                ]
            }),
        )
    }),
    ("`audit`: running StatefulSets, each with anti-affinity to itself", 750, CLEAN, |files| {
        format!("audit {}", files.cluster(files.each(|app| files.stateful(app))))
    }),
    ("`check`: the same StatefulSets, applied again", 750, CLEAN, |files| {
        files.check(files.each(|app| files.stateful(app)), files.each(|app| files.stateful(app)[..2].to_vec()))
    }),
    ("`check`: Services that select nothing, beside as many Deployments", 1_000, "service/selector", |files| {
        let lost = |app: &App| json!({"spec": {"selector": {"app.kubernetes.io/name": format!("gone-{}", app.index), "app.kubernetes.io/instance": null}}});
        files.check([], files.each(|app| vec![app.deployment(), with(app.service(), lost(app))]))
    }),
    ("`check`: Deployments with claims, over twice as many local volumes", 250, CLEAN, |files| {
        let class = json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "local"}, "provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"});
        let volumes = (0..2 * files.size.apps).map(|index| local_volume(index, index % files.size.nodes));
        files.check(volumes.chain([class]), files.each(claiming))
    }),
    ("`fix`: one `List`, with a repair in each item", 100, "repairs to make", |files| {
        let slip = |app: &App| with(app.service(), json!({"spec": {"ports": [{"port": 80}]}}));
        let list = json!({"apiVersion": "v1", "kind": "List", "items": files.each(|app| vec![slip(app)])});
        let file = write(&files.name("list.yaml"), [generate::yaml(&list, 0)]);
        format!("fix --diff {file} {}", files.cluster(files.each(|app| vec![app.deployment()])))
    }),
    ("`fix`: one file, with a repair in each document", 500, "repairs to make", |files| {
        let slips =
            files.each(|app| vec![app.deployment(), with(app.service(), json!({"spec": {"ports": [{"port": 80}]}}))]);
        files.check([], slips).replacen("check", "fix --diff", 1)
    }),
    ("`check`: members of one IngressGroup", 500, CLEAN, |files| {
        files.check([], files.each(|app| vec![app.deployment(), app.service(), app.grouped_ingress()]))
    }),
    ("`check`: HTTPRoutes of one Gateway", 500, CLEAN, |files| {
        files.check(generate::gateway(), files.each(|app| vec![app.deployment(), app.service(), app.route()]))
    }),
    ("`check`: applications, each with an autoscaler and a disruption budget", 500, CLEAN, |files| {
        let metrics = json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1beta1.metrics.k8s.io"}});
        files.check(
            [metrics],
            files.each(|app| {
                vec![with(app.deployment(), json!({"spec": {"replicas": null}})), scaler(app), budget(app)]
            }),
        )
    }),
    ("`check`: applications that each dial the first through a NetworkPolicy", 200, CLEAN, |files| {
        let dialling = |app: &App| {
            with_container(app.deployment(), json!({"env": [{"name": "API_URL", "value": "http://app-0:80"}]}))
        };
        files.check([], files.each(|app| vec![dialling(app), app.service(), policy(app, "In")]))
    }),
    ("`check`: Deployments whose images a snapshot knows", 500, CLEAN, |files| {
        files.check(files.each(|app| vec![image(app)]), files.each(|app| vec![app.deployment(), app.service()]))
    }),
    ("`audit`: Deployments whose pods crash, each with Events", 500, "status/crash-loop", |files| {
        format!("audit {}", files.cluster(files.each(|app| files.crashing(app))))
    }),
    ("`why`: a URL, among the members of one IngressGroup", 500, "Pod team-0/app-7-", |files| {
        let members = files.each(|app| [files.running(app), vec![app.grouped_ingress(), policy(app, "In")]].concat());
        format!("why https://app-7.example.com/ {}", files.cluster(members))
    }),
    ("`whatif`: a zone is drained, and each application has a budget", 500, "team-0/app-", |files| {
        let apps = files.each(|app| [files.running(app), vec![budget(app)]].concat());
        format!("whatif --drain topology.kubernetes.io/zone=eu-west-1a {}", files.cluster(apps))
    }),
    ("`whatif`: a zone is lost, and the StatefulSets have anti-affinity", 750, "team-0/app-", |files| {
        format!(
            "whatif --lose topology.kubernetes.io/zone=eu-west-1a {}",
            files.cluster(files.each(|app| files.stateful(app)))
        )
    }),
    ("`whatif`: a ConfigMap that every Deployment reads is deleted", 500, "reference/config-map", |files| {
        format!("whatif --delete configmap/settings -n team-0 {}", files.cluster(files.each(|app| files.running(app))))
    }),
];

pub fn all() {
    println!("| Shape | Size | CPU time | At four times the size | Factor |\n|---|---|---|---|---|");
    for (number, (what, apps, says, prepare)) in SHAPES.into_iter().enumerate() {
        let [small, large] = [apps, 4 * apps].map(|apps| {
            let size = Size { nodes: (apps / 10).next_multiple_of(3), pods: 2 * apps, apps, namespaces: 1 };
            let files = Files { number, size };
            let arguments = prepare(&files);
            let saved = write(&files.name("arguments"), [arguments.clone()]);
            // `fix` searches the whole checkout for other users of a file, so each shape is a checkout of its own.
            let folder = std::path::Path::new(&saved).parent().unwrap();
            run(Command::new("git").args(["init", "--quiet"]).arg(folder), "").ok();
            median(|()| cpu_milliseconds(&arguments, says))
        });
        println!("| {what} | {apps} | {small:.0} ms | {large:.0} ms | {:.1} |", large / small);
    }
}

/// Of all its threads. Running out of its budget would make any shape look cheap.
fn cpu_milliseconds(arguments: &str, says: &str) -> f64 {
    let script = format!("TIMEFORMAT='%U %S'; time {} {arguments} 2>&1", env!("CARGO_BIN_EXE_foregate"));
    let done = run(Command::new("bash").args(["-c", &script]).env("LC_ALL", "C"), "");
    assert!(!done.stdout.contains("over the limit"), "{arguments}");
    assert_says(&done.stdout, &[says]);
    done.stderr.split_whitespace().map(|seconds| seconds.parse::<f64>().unwrap() * 1e3).sum()
}

struct Files {
    number: usize,
    size: Size,
}

impl Files {
    fn name(&self, ending: &str) -> String {
        format!("shape-{}-{}/{ending}", self.number, self.size.apps)
    }

    fn each(&self, objects: impl Fn(&App) -> Vec<Value>) -> Vec<Value> {
        (0..self.size.apps).flat_map(|index| objects(&self.size.app(index))).collect()
    }

    /// The flag for a cluster of the nodes and these objects.
    fn cluster(&self, objects: impl IntoIterator<Item = Value>) -> String {
        let base = Size { apps: 0, pods: 0, ..self.size }.objects();
        format!("--cluster {}", write_cluster(&self.name("cluster.json"), base.chain(objects)))
    }

    fn check(&self, stored: impl IntoIterator<Item = Value>, checked: Vec<Value>) -> String {
        format!("check {} {}", write_manifests(&self.name("manifests.yaml"), checked), self.cluster(stored))
    }

    fn pods(&self, app: &App) -> [Value; 2] {
        [0, 1].map(|replica| self.size.pod(2 * app.index + replica, 0))
    }

    fn running(&self, app: &App) -> Vec<Value> {
        [[app.deployment(), app.service()], self.pods(app)].concat()
    }

    fn crashing(&self, app: &App) -> Vec<Value> {
        let crashed = json!({
            "name": "main", "restartCount": 5, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
            "lastState": {"terminated": {"exitCode": 1, "reason": "Error"}},
        });
        let status =
            json!({"status": {"conditions": [{"type": "Ready", "status": "False"}], "containerStatuses": [crashed]}});
        let pods = self.pods(app).map(|pod| with(pod, status.clone()));
        let events = pods.clone().map(|pod| {
            let (name, namespace) = (&pod["metadata"]["name"], &pod["metadata"]["namespace"]);
            json!({
                "apiVersion": "v1", "kind": "Event", "metadata": {"name": name, "namespace": namespace}, "type": "Warning",
                "involvedObject": {"kind": "Pod", "name": name, "namespace": namespace}, "reason": "BackOff", "message": "Back-off restarting",
            })
        });
        [[app.deployment(), app.service()], pods, events].concat()
    }

    /// The StatefulSet and its Service, and then its pods.
    fn stateful(&self, app: &App) -> Vec<Value> {
        let term = json!({"labelSelector": {"matchLabels": app.selector()}, "topologyKey": "kubernetes.io/hostname"});
        let apart =
            json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
        let set = with(
            app.deployment(),
            json!({"kind": "StatefulSet", "spec": {"serviceName": app.name, "template": {"spec": apart}}}),
        );
        let owner =
            json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": app.name, "uid": "0", "controller": true}]);
        let pods = self.pods(app).into_iter().enumerate().map(|(ordinal, pod)| {
            let name = format!("{}-{ordinal}", app.name);
            let labels = json!({"pod-template-hash": null, "statefulset.kubernetes.io/pod-name": name});
            with(pod, json!({"metadata": {"name": name, "labels": labels, "ownerReferences": owner}, "spec": apart}))
        });
        [set, with(app.service(), json!({"spec": {"clusterIP": "None"}}))].into_iter().chain(pods).collect()
    }
}

fn with_container(mut workload: Value, changes: Value) -> Value {
    json_patch::merge(&mut workload["spec"]["template"]["spec"]["containers"][0], &changes);
    workload
}

fn policy(app: &App, operator: &str) -> Value {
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

fn scaler(app: &App) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": app.name});
    app.object(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        json!({"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 3}),
    )
}

fn budget(app: &App) -> Value {
    app.object(
        "policy/v1",
        "PodDisruptionBudget",
        json!({"selector": {"matchLabels": app.selector()}, "maxUnavailable": 1}),
    )
}

fn image(app: &App) -> Value {
    let name = app.bare_pod()["spec"]["containers"][0]["image"].take();
    let build = json!({"platform": {"os": "linux", "architecture": "amd64"}, "config": {"entrypoint": "Program", "command": "Program"}});
    json!({"apiVersion": "foregate.dev/v1", "kind": "Image", "metadata": {"name": name}, "digest": "sha256:0", "isIndex": true, "builds": [build]})
}

fn claiming(app: &App) -> Vec<Value> {
    let claim = json!({"storageClassName": "local", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": app.name}}]);
    let alone = json!({"replicas": 1, "strategy": {"type": "Recreate"}, "template": {"spec": {"volumes": volumes}}});
    let mounted = with_container(app.deployment(), json!({"volumeMounts": [{"name": "data", "mountPath": "/data"}]}));
    vec![with(mounted, json!({"spec": alone})), app.object("v1", "PersistentVolumeClaim", claim)]
}

fn local_volume(index: usize, node: usize) -> Value {
    let here = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [format!("node-{node}")]});
    let spec = json!({
        "storageClassName": "local", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "10Gi"}, "local": {"path": format!("/disks/{index}")},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
    });
    json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": format!("disk-{index}")}, "spec": spec, "status": {"phase": "Available"}})
}
