//! Real etcd, kube-apiserver, scheduler and controller manager on loopback, without a kubelet.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::eventually;
use super::process::{Daemon, Run, api_server_of, free_port, run, tool};
use super::tls::{Answer, Identity};

pub const TOKEN: &str = "test-admin";
const NO_CONTROLLERS: &str = "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount";

pub struct ControlPlane {
    /// Dropped in this order, before the folder.
    others: Vec<Daemon>,
    api_server: Mutex<(Command, Daemon)>,
    _etcd: Daemon,
    pub url: String,
    pub identity: Identity,
    pub kubeconfig: PathBuf,
    client: ureq::Agent,
    folder: tempfile::TempDir,
}

impl ControlPlane {
    /// All four programs.
    pub fn start() -> Self {
        Self::api_only(&[]).with_scheduler().with_controllers()
    }

    /// Pods need no ServiceAccount here, since nothing would make one.
    pub fn api_only(extra_flags: &[&str]) -> Self {
        Self::launch(&tool("kube-apiserver"), &[&[NO_CONTROLLERS], extra_flags].concat())
    }

    /// The same, of another minor version.
    pub fn of_minor(minor: u32, extra_flags: &[&str]) -> Self {
        Self::launch(&api_server_of(minor), &[&[NO_CONTROLLERS], extra_flags].concat())
    }

    /// One that pods can reach, on a node with this address, and that gives them tokens and Services.
    pub fn for_node(address: &str) -> Self {
        let advertised = format!("--advertise-address={address}");
        let plane = Self::launch(
            &tool("kube-apiserver"),
            &[
                "--bind-address=0.0.0.0",
                &advertised,
                "--endpoint-reconciler-type=lease",
                "--kubelet-preferred-address-types=InternalIP",
            ],
        );
        let authority = plane.file("ca.crt", &plane.identity.ca_pem);
        plane.with_scheduler().with("kube-controller-manager", &["--root-ca-file", &authority])
    }

    fn launch(program: &Path, extra_flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        let identity = Identity::create(folder.path());
        let [store, peer] = [free_port(), free_port()].map(|port| format!("http://127.0.0.1:{port}"));
        let mut etcd = Command::new(tool("etcd"));
        etcd.args([
            "--unsafe-no-fsync",
            "--listen-client-urls",
            &store,
            "--advertise-client-urls",
            &store,
            "--listen-peer-urls",
            &peer,
        ]);
        let etcd = Daemon::start(etcd.arg("--data-dir").arg(path("etcd")), &path("etcd.log"));

        std::fs::write(path("tokens"), format!("{TOKEN},admin,1,system:masters\n")).unwrap();
        let signing = rcgen::KeyPair::generate().unwrap();
        std::fs::write(path("sa.key"), signing.serialize_pem()).unwrap();
        std::fs::write(path("sa.pub"), signing.public_key_pem()).unwrap();
        let port = free_port();
        let mut api_server = Command::new(program);
        api_server.current_dir(folder.path()).args([
            &format!("--etcd-servers={store}"),
            &format!("--secure-port={port}"),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=sa.pub",
            "--service-account-signing-key-file=sa.key",
        ]);
        let running = Daemon::start(api_server.args(extra_flags), &path("api-server.log"));
        let api_server = Mutex::new((api_server, running));
        let (url, client, kubeconfig) =
            (format!("https://127.0.0.1:{port}"), identity.client(), path("admin.kubeconfig"));
        let plane = Self { others: Vec::new(), api_server, _etcd: etcd, url, identity, kubeconfig, client, folder };
        plane.kubeconfig_for("admin", TOKEN);
        plane.await_api_server();
        plane
    }

    fn await_api_server(&self) {
        eventually("the API server is ready", || {
            self.api_server.lock().unwrap().1.assert_running();
            ["/readyz", "/api/v1/namespaces/default"]
                .iter()
                .all(|path| self.try_call("GET", path, &Value::Null).is_some_and(|answer| answer.status == 200))
                .then_some(())
        });
    }

    pub fn restart_api_server(&self) {
        {
            let (command, running) = &mut *self.api_server.lock().unwrap();
            running.child.kill().and_then(|()| running.child.wait()).unwrap();
            *running = Daemon::start(command, &self.folder().join("api-server.log"));
        }
        self.await_api_server();
    }

    /// Starts the API server of another minor version on the same etcd.
    pub fn upgrade_to(&self, minor: u32) {
        {
            let (command, _) = &mut *self.api_server.lock().unwrap();
            let mut newer = Command::new(api_server_of(minor));
            newer.current_dir(self.folder()).args(command.get_args());
            *command = newer;
        }
        self.restart_api_server();
    }

    pub fn with_scheduler(self) -> Self {
        self.with("kube-scheduler", &[])
    }

    pub fn with_controllers(self) -> Self {
        let wanted = "deployment,replicaset,statefulset,daemonset,job,cronjob,serviceaccount,resourcequota,persistentvolume-binder,pvc-protection,pv-protection,garbagecollector,horizontalpodautoscaling,disruption";
        self.with("kube-controller-manager", &[&format!("--controllers={wanted}")])
    }

    fn with(mut self, program: &str, flags: &[&str]) -> Self {
        let mut command = Command::new(tool(program));
        command.arg("--kubeconfig").arg(&self.kubeconfig).args([
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=2000",
            "--kube-api-burst=2000",
        ]);
        self.others.push(Daemon::start(command.args(flags), &self.folder().join(format!("{program}.log"))));
        self
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file that lasts as long as the control plane, and returns its path.
    pub fn file(&self, name: &str, text: &str) -> String {
        let path = self.folder().join(name);
        std::fs::write(&path, text).unwrap();
        path.display().to_string()
    }

    pub fn kubeconfig_for(&self, user: &str, token: &str) -> String {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority-data": self.identity.ca_bundle()}}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
        });
        self.file(&format!("{user}.kubeconfig"), &config.to_string())
    }

    /// The kubeconfig of a ServiceAccount, which is made if it does not exist.
    pub fn account(&self, namespace: &str, name: &str) -> String {
        let account =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}});
        self.create(&account);
        self.kubeconfig_for(name, self.kubectl(&format!("create token {name} -n {namespace}")).ok().stdout.trim())
    }

    /// Runs kubectl or helm with arguments that are separated by spaces.
    pub fn run(&self, program: &str, arguments: &str, input: &str) -> Run {
        let mut command = Command::new(tool(program));
        command
            .args(arguments.split(' '))
            .current_dir(self.folder())
            .env("KUBECONFIG", &self.kubeconfig)
            .env("HOME", self.folder());
        run(&mut command, input)
    }

    pub fn kubectl(&self, arguments: &str) -> Run {
        self.run("kubectl", arguments, "")
    }

    pub fn apply(&self, manifests: &str) -> Run {
        self.run("kubectl", "apply --validate=false -f -", manifests)
    }

    pub fn try_call(&self, method: &str, path: &str, body: &Value) -> Option<Answer> {
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = request.header("authorization", format!("Bearer {TOKEN}")).header("content-type", content_type);
        Answer::of(match body {
            Value::Null => self.client.run(request.body(()).unwrap()),
            body => self.client.run(request.body(body.to_string()).unwrap()),
        })
    }

    /// A direct request, for where kubectl would be too slow.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Answer {
        self.try_call(method, path, body).expect("the API server does not answer")
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, &Value::Null).ok().json()
    }

    #[track_caller]
    pub fn create(&self, object: &Value) -> Answer {
        self.call("POST", &collection(object), object)
    }

    /// The pods of the default namespace that are labelled `app: NAME`.
    pub fn pods_of(&self, app: &str) -> Vec<Value> {
        self.get(&format!("/api/v1/namespaces/default/pods?labelSelector=app%3D{app}"))["items"]
            .as_array()
            .unwrap()
            .clone()
    }
}

/// The URL path under which an object is created.
pub fn collection(object: &Value) -> String {
    let (version, kind) = (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
    let root = if version.contains('/') { "apis" } else { "api" };
    let plural = plural(kind);
    let namespace =
        object["metadata"]["namespace"].as_str().map(|name| format!("/namespaces/{name}")).unwrap_or_default();
    format!("/{root}/{version}{namespace}/{plural}")
}

pub fn plural(kind: &str) -> String {
    match kind.to_lowercase() {
        name if name.ends_with('s') => name + "es",
        name if name.ends_with("ay") => name + "s",
        name => name.strip_suffix('y').map_or(format!("{name}s"), |stem| format!("{stem}ies")),
    }
}
