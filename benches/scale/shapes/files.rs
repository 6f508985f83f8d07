//! Writes the input of one shape at one size.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::files::{write, write_cluster, write_manifests};
use crate::generate::{App, Size};
use crate::support::manifests::with;
use crate::support::process::run;

pub struct Files {
    pub number: usize,
    pub size: Size,
}

impl Files {
    pub fn name(&self, ending: &str) -> String {
        format!("shape-{}-{}/{ending}", self.number, self.size.apps)
    }

    pub fn each(&self, objects: impl Fn(&App) -> Vec<Value>) -> Vec<Value> {
        (0..self.size.apps).flat_map(|index| objects(&self.size.app(index))).collect()
    }

    /// The flag for a cluster of the nodes and these objects.
    pub fn cluster(&self, objects: impl IntoIterator<Item = Value>) -> String {
        let base = Size { apps: 0, pods: 0, ..self.size }.objects();
        format!("--cluster {}", write_cluster(&self.name("cluster.json"), base.chain(objects)))
    }

    pub fn check(&self, stored: impl IntoIterator<Item = Value>, checked: Vec<Value>) -> String {
        format!("check {} {}", write_manifests(&self.name("manifests.yaml"), checked), self.cluster(stored))
    }

    pub fn folder(&self) -> PathBuf {
        Path::new(&write(&self.name(".keep"), [])).with_file_name("")
    }

    pub fn git(&self, arguments: &str) {
        let author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"];
        run(Command::new("git").args(author).args(arguments.split(' ')).current_dir(self.folder()), "").ok();
    }

    /// `check --base` of a working tree that has changed since its one commit.
    pub fn branch(&self, before: Vec<Value>, after: Vec<Value>) -> String {
        write_manifests(&self.name("deploy/all.yaml"), before);
        self.git("add deploy");
        self.git("commit --quiet --allow-empty --message base");
        let changed = write_manifests(&self.name("deploy/all.yaml"), after);
        format!("check {changed} --base HEAD {}", self.cluster([]))
    }

    fn pods(&self, app: &App) -> [Value; 2] {
        [0, 1].map(|replica| self.size.pod(2 * app.index + replica, 0))
    }

    pub fn running(&self, app: &App) -> Vec<Value> {
        [[app.deployment(), app.service()], self.pods(app)].concat()
    }

    pub fn crashing(&self, app: &App) -> Vec<Value> {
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
    pub fn stateful(&self, app: &App) -> Vec<Value> {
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
