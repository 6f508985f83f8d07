//! A running `foregate serve`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::process::{Daemon, foregate_command};
use super::tls::{Answer, Identity};
use super::{ControlPlane, eventually, manifests};

pub struct Webhook {
    pub daemon: Daemon,
    pub url: String,
    pub admin_url: String,
    pub identity: Identity,
    pub config_file: PathBuf,
    client: ureq::Agent,
    _folder: tempfile::TempDir,
}

impl Webhook {
    /// Starts the server with a configuration, and waits only until it listens.
    pub fn spawn(config: &str, arguments: &[&str]) -> Self {
        Self::launch(config, arguments, |command, identity| {
            command.arg("--tls-cert").arg(&identity.cert_file).arg("--tls-key").arg(&identity.key_file);
        })
    }

    /// Another build of the program.
    #[allow(dead_code, reason = "only the benchmark uses it")]
    pub fn of_program(program: &Path, arguments: &[&str]) -> Self {
        Self::launch("", arguments, |command, identity| {
            let mut other = Command::new(program);
            other.args(command.get_args());
            other.arg("--tls-cert").arg(&identity.cert_file).arg("--tls-key").arg(&identity.key_file);
            *command = other;
        })
    }

    /// Under a resource limit, given as an option of `prlimit`.
    pub fn limited(limit: &str, arguments: &[&str]) -> Self {
        Self::launch("", arguments, |command, identity| {
            let mut limited = Command::new("prlimit");
            limited.arg(limit).arg(command.get_program()).args(command.get_args());
            limited.arg("--tls-cert").arg(&identity.cert_file).arg("--tls-key").arg(&identity.key_file);
            // Each thread has a stack and a heap, so the need would otherwise grow with the machine.
            limited.env("TOKIO_WORKER_THREADS", "2");
            *command = limited;
        })
    }

    /// As the chart runs it, with a self-managed certificate.
    pub fn in_pod(kubeconfig: &str, arguments: &[&str]) -> Self {
        Self::launch("", arguments, |command, _| {
            command.args(["--kubeconfig", kubeconfig, "--tls-host", "127.0.0.1"]).env("POD_NAMESPACE", "foregate");
        })
    }

    fn launch(config: &str, arguments: &[&str], certify: impl FnOnce(&mut Command, &Identity)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let identity = Identity::create(folder.path());
        let config_file = folder.path().join("config.yaml");
        std::fs::write(&config_file, config).unwrap();
        let mut command = foregate_command();
        command
            .args(["serve", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"])
            .args(arguments)
            .arg("--config")
            .arg(&config_file);
        // As in the chart.
        command.env("MIMALLOC_PURGE_DELAY", "0");
        certify(&mut command, &identity);
        let mut daemon = Daemon::start(&mut command, &folder.path().join("foregate.log"));
        let started = daemon.listening();
        let url = |scheme, key: &str| format!("{scheme}://{}", started[key].as_str().unwrap());
        Self {
            daemon,
            url: url("https", "listen"),
            admin_url: url("http", "admin"),
            client: identity.client(),
            identity,
            config_file,
            _folder: folder,
        }
    }

    pub fn ready(self) -> Self {
        eventually("Foregate is ready", || (self.admin("/readyz").status == 200).then_some(()));
        self
    }

    /// Starts the server on a control plane, and registers it.
    pub fn install(plane: &ControlPlane, config: &str, arguments: &[&str]) -> Self {
        Self::spawn(config, &[&["--kubeconfig", plane.kubeconfig.to_str().unwrap()], arguments].concat())
            .ready()
            .register(plane)
    }

    /// Waits until the API server calls both webhooks.
    pub fn register(self, plane: &ControlPlane) -> Self {
        for (kind, path) in [("MutatingWebhookConfiguration", "mutate"), ("ValidatingWebhookConfiguration", "validate")]
        {
            let hook = json!({
                "name": format!("{path}.foregate.dev"),
                "clientConfig": {"url": format!("{}/{path}", self.url), "caBundle": self.identity.ca_bundle()},
                "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Fail",
                "rules": [{
                    "operations": ["CREATE", "UPDATE"], "apiVersions": ["*"], "apiGroups": ["", "apps", "batch", "networking.k8s.io", "gateway.networking.k8s.io"],
                    "resources": ["pods", "services", "deployments", "statefulsets", "daemonsets", "replicasets", "replicationcontrollers", "jobs", "cronjobs", "ingresses", "gateways", "httproutes"],
                }],
            });
            let configuration = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "foregate"}, "webhooks": [hook]});
            plane.apply(&configuration.to_string()).ok();
            eventually("the API server calls the webhook", || {
                plane.call(
                    "POST",
                    "/api/v1/namespaces/default/services?dryRun=All",
                    &manifests::with(
                        manifests::service("probe", json!([{"port": 1}])),
                        json!({"spec": {"selector": null}}),
                    ),
                );
                let metrics = plane.call("GET", "/metrics", &Value::Null).body;
                metrics.contains(&format!("name=\"{path}.foregate.dev\"")).then_some(())
            });
        }
        self
    }

    pub fn admin(&self, path: &str) -> Answer {
        Answer::of(self.client.get(format!("{}{path}", self.admin_url)).call()).unwrap()
    }

    #[track_caller]
    pub fn await_metric(&self, line: &str) {
        eventually(line, || self.admin("/metrics").body.lines().any(|each| each == line).then_some(()));
    }

    pub fn post(&self, path: &str, body: &str) -> Answer {
        self.try_post(path, body).unwrap()
    }

    pub fn try_post(&self, path: &str, body: &str) -> Option<Answer> {
        Answer::of(self.client.post(format!("{}{path}", self.url)).content_type("application/json").send(body))
    }

    /// The `response` to the creation of an object.
    pub fn review(&self, path: &str, object: &Value) -> Value {
        self.post(path, &review(object).to_string()).ok().json()["response"].take()
    }
}

pub fn review(object: &Value) -> Value {
    let group = object["apiVersion"].as_str().unwrap().split_once('/').map_or("", |(group, _)| group);
    let kind = json!({"group": group, "version": "v1", "kind": object["kind"]});
    let request = json!({"uid": "uid-1", "kind": kind, "operation": "CREATE", "namespace": object["metadata"]["namespace"], "object": object, "oldObject": null});
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}
