//! A node that runs pods: containerd, the kubelet and kube-proxy. Only for the namespaces of `tests/tools/sandbox.sh`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::process::{Daemon, run, tool};
use super::{ControlPlane, eventually};

/// The script gives it to an interface.
pub const ADDRESS: &str = "10.200.0.1";
const SOCKET: &str = "/run/containerd/containerd.sock";

pub struct Node {
    _programs: [Daemon; 3],
}

/// The folder of image archives. It fails outside the script's namespaces, where a kubelet would change the machine.
pub fn images() -> PathBuf {
    let folder = std::env::var_os("FOREGATE_TEST_IMAGES").filter(|_| std::os::unix::process::parent_id() == 1);
    folder.expect("run this test with its script in tests/").into()
}

fn ctr(arguments: &[&str]) -> super::process::Run {
    run(Command::new("ctr").args(["--address", SOCKET, "--namespace", "k8s.io"]).args(arguments), "")
}

impl Node {
    pub fn start(plane: &ControlPlane) -> Self {
        let log = |name: &str| plane.folder().join(format!("{name}.log"));
        let containerd =
            Daemon::start(Command::new("containerd").args(["--config", &containerd_config(plane)]), &log("containerd"));
        eventually("containerd answers", || (Path::new(SOCKET).exists() && ctr(&["version"]).code == 0).then_some(()));
        for path in std::fs::read_dir(images()).unwrap().map(|entry| entry.unwrap().path()) {
            if path.extension().is_some_and(|ending| ending == "tar") {
                ctr(&["images", "import", path.to_str().unwrap()]).ok();
            }
        }

        let program = |name: &str, flags: &[&str]| {
            let mut command = Command::new(tool(name));
            command.arg("--kubeconfig").arg(&plane.kubeconfig).arg("--hostname-override=node").args(flags);
            Daemon::start(&mut command, &log(name))
        };
        let mut kubelet = program("kubelet", &["--config", &kubelet_config(plane), "--node-ip", ADDRESS]);
        let proxy = program(
            "kube-proxy",
            &[
                "--conntrack-max-per-core=0",
                "--conntrack-tcp-timeout-established=0",
                "--conntrack-tcp-timeout-close-wait=0",
                "--oom-score-adj=0",
            ],
        );
        eventually("the node is ready", || {
            kubelet.assert_running();
            plane.kubectl("get node node --no-headers").stdout.contains(" Ready").then_some(())
        });
        Self { _programs: [proxy, kubelet, containerd] }
    }

    /// The processes of the Foregate pods. This process namespace holds only what the test started.
    pub fn replicas(&self) -> Vec<String> {
        let processes = std::fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
        let is_replica =
            |path: &PathBuf| std::fs::read(path.join("cmdline")).is_ok_and(|line| line.starts_with(b"/foregate\0"));
        processes.filter(is_replica).map(|path| path.file_name().unwrap().display().to_string()).collect()
    }

    /// What the Foregate pods have logged.
    pub fn logs(&self) -> String {
        run(Command::new("sh").args(["-c", "cat /var/log/pods/foregate_*/foregate/*.log"]), "").stdout
    }
}

fn containerd_config(plane: &ControlPlane) -> String {
    let folder = plane.folder().display();
    std::fs::create_dir(plane.folder().join("cni")).unwrap();
    let addresses = json!({"type": "host-local", "subnet": "10.244.0.0/20", "routes": [{"dst": "0.0.0.0/0"}]});
    let bridge = json!({"type": "bridge", "bridge": "pods", "isGateway": true, "ipam": addresses});
    plane.file("cni/pods.conflist", &json!({"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]}).to_string());
    let config = format!(
        r#"
        version = 2
        root = "{folder}/containerd"
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "localhost/pause:1"
        restrict_oom_score_adj = true
        disable_hugetlb_controller = true
        disable_apparmor = true
        cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{folder}/cni" }}
        "#
    );
    plane.file("containerd.toml", &config)
}

fn kubelet_config(plane: &ControlPlane) -> String {
    let config = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{SOCKET}"),
        // For logs. Only the sandbox's own network reaches it.
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}}, "authorization": {"mode": "AlwaysAllow"},
        "cgroupDriver": "cgroupfs", "cgroupsPerQOS": false, "enforceNodeAllocatable": [],
        "failSwapOn": false, "resolvConf": "", "oomScoreAdj": 0, "syncFrequency": "5s", "maxPods": 250,
        "clusterDNS": ["10.96.0.10"], "clusterDomain": "cluster.local", "registryPullQPS": 0,
        // With 0, the kubelet's client writes only five a second, and Events fall minutes behind.
        "eventRecordQPS": 200, "eventBurst": 400,
        // The machine's disk may be nearly full, and the pause image cannot be pulled again.
        "evictionHard": {"memory.available": "1Mi"}, "imageGCHighThresholdPercent": 100,
    });
    plane.file("kubelet.json", &config.to_string())
}
