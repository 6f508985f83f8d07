//! A release's image and chart, from a registry, on a real kubelet, under faults. `tests/install.sh` runs it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::chart::{SECRET, watches_every_kind};
use crate::support::control_plane::collection;
use crate::support::manifests::*;
use crate::support::node::{self, Node};
use crate::support::process::signal;
use crate::support::tls::Answer;
use crate::support::{ControlPlane, assert_says, eventually};

/// Where the script has pushed the release.
const RELEASE: &str = "localhost:5000/example/foregate";
const CONFIGURATIONS: &str = "mutatingwebhookconfigurations,validatingwebhookconfigurations";

struct Cluster {
    node: Node,
    plane: ControlPlane,
}

/// How a stream of applies fared.
#[derive(Debug, Default)]
struct Tally {
    accepted: usize,
    denied: usize,
    /// Good applies that failed.
    refused: Vec<String>,
    /// Bad applies that passed.
    slipped: Vec<String>,
}

fn bad() -> Value {
    deployment("bad", cpu("5000"), json!({}))
}

impl Cluster {
    fn helm(&self, flags: &[&str]) {
        let chart = format!("oci://{RELEASE}/charts/foregate --version {} --plain-http", env!("CARGO_PKG_VERSION"));
        // The long timeout is for a busy test machine.
        let command = format!("upgrade --install foregate {chart} -n foregate --set webhook.timeoutSeconds=10");
        self.plane.run("helm", &[&[command.as_str()], flags].concat().join(" "), "").ok();
    }

    fn runs_only(&self, tag: &str) -> bool {
        self.pods().iter().all(|pod| pod["spec"]["containers"][0]["image"] == format!("{RELEASE}:{tag}"))
    }

    fn try_apply(&self, object: &Value) -> Option<Answer> {
        self.plane.try_call("POST", &format!("{}?dryRun=All", collection(object)), object)
    }

    fn pods(&self) -> Vec<Value> {
        self.plane.get("/api/v1/namespaces/foregate/pods")["items"].as_array().unwrap().clone()
    }

    /// Counts new lines rather than all, since the kubelet removes the logs of old pods when it likes.
    fn logged_since(&self, earlier: &str, words: &str) -> usize {
        self.node.logs().lines().filter(|line| line.contains(words) && !earlier.contains(line)).count()
    }

    /// Whether a pod watches every kind that the chart lets it.
    fn is_watching(&self, pod: &Value) -> bool {
        let url = format!("http://{}:8080/metrics", pod["status"]["podIP"].as_str().unwrap_or(node::ADDRESS));
        let request =
            self.plane.identity.client().get(url).config().timeout_global(Some(Duration::from_secs(5))).build();
        Answer::of(request.call()).is_some_and(|metrics| watches_every_kind(&metrics.body))
    }

    /// Waits until there are just two pods, both ready and watching, and a run of bad applies is denied.
    fn recover(&self) {
        let is_ready = |pod: &Value| {
            pod["status"]["containerStatuses"][0]["ready"] == true && pod["metadata"]["deletionTimestamp"].is_null()
        };
        let is_denied = |_| self.try_apply(&bad()).is_some_and(|answer| answer.body.contains("[schedule/too-large]"));
        eventually("two replicas enforce", || {
            std::thread::sleep(Duration::from_millis(500));
            let pods = self.pods();
            (pods.len() == 2
                && pods.iter().all(|pod| is_ready(pod) && self.is_watching(pod))
                && self.node.replicas().len() == 2
                && (0..20).all(is_denied))
            .then_some(())
        });
    }

    fn apply_once(&self, tally: &mut Tally) {
        let good = [
            deployment("good", cpu("10m"), json!({})),
            pod("good", cpu("10m"), json!({})),
            service("good", json!([{"port": 80}])),
        ];
        for object in &good {
            match self.try_apply(object) {
                Some(answer) if answer.status == 201 => tally.accepted += 1,
                answer => tally.refused.push(answer.map_or("no answer".to_owned(), |answer| answer.body)),
            }
        }
        match self.try_apply(&bad()).map(|answer| (answer.status, answer.warnings.concat())) {
            Some((403, _)) => tally.denied += 1,
            // On a busy machine a confirming read can miss its deadline, which is no fault of what is tested here.
            Some((201, warnings)) if !warnings.contains("the API server was too slow") => tally.slipped.push(warnings),
            _ => {}
        }
    }

    /// Streams good and bad applies through a fault and the recovery from it.
    fn during(&self, name: &str, fault: impl FnOnce() + Send) -> Tally {
        let mut tally = Tally::default();
        let has_begun = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let course = scope.spawn(|| {
                eventually("the stream has begun", || has_begun.load(Ordering::Relaxed).then_some(()));
                fault();
                self.recover();
            });
            while !course.is_finished() {
                self.apply_once(&mut tally);
                has_begun.store(true, Ordering::Relaxed);
                std::thread::sleep(Duration::from_millis(20));
            }
        });
        let Tally { accepted, denied, refused, slipped } = &tally;
        println!(
            "{name}: good {accepted} accepted, {} failed; bad {denied} denied, {} passed",
            refused.len(),
            slipped.len()
        );
        assert!(*accepted > 0 && *denied > 0);
        tally
    }

    fn upgrade(&self) {
        self.helm(&["--set image.tag=next,audit.interval=5s"]);
        eventually("the old pods are gone", || self.runs_only("next").then_some(()));
    }

    fn rotate(&self) {
        let (old, logs) = (self.plane.get(SECRET)["data"]["tls.crt"].take(), self.node.logs());
        self.plane.kubectl("annotate -n foregate secret foregate-tls foregate.dev/renew=now").ok();
        eventually("both replicas serve a new certificate", || {
            (self.logged_since(&logs, "serving a certificate") >= 2).then_some(())
        });
        assert_ne!(self.plane.get(SECRET)["data"]["tls.crt"], old);
        // Open connections would hide a certificate that is not trusted.
        self.replace_pods();
    }

    fn replace_pods(&self) {
        let names = || self.pods().iter().map(|pod| pod["metadata"]["name"].clone()).collect::<Vec<_>>();
        let old = names();
        self.plane.kubectl("rollout restart -n foregate deployment/foregate").ok();
        eventually("the pods are new", || names().iter().all(|name| !old.contains(name)).then_some(()));
    }

    fn kill_a_replica(&self) {
        signal("KILL", &self.node.replicas()[0]);
        let has_restarted = |pod: &Value| pod["status"]["containerStatuses"][0]["restartCount"] == 1;
        eventually("it is restarted", || self.pods().iter().any(has_restarted).then_some(()));
    }

    /// A restarted API server has no history, so a replica that slept through it resumes from a version that is gone.
    fn expire_watches(&self) {
        let (sleeper, logs) = (self.node.replicas().remove(0), self.node.logs());
        eventually("a watch expires", || {
            signal("STOP", &sleeper);
            self.plane.restart_api_server();
            signal("CONT", &sleeper);
            self.recover();
            (self.logged_since(&logs, "too old resource version") > 0).then_some(())
        });
    }

    fn await_no_enforcement(&self) {
        eventually("a bad apply passes", || self.try_apply(&bad()).filter(|answer| answer.status == 201));
    }

    fn withdraw_permissions(&self) {
        self.plane.kubectl("delete clusterrolebinding foregate").ok();
        self.replace_pods();
        self.await_no_enforcement();
        self.helm(&["--set image.tag=next"]);
    }

    fn stop_all_replicas(&self) {
        self.plane.kubectl("scale -n foregate deployment/foregate --replicas=0").ok();
        eventually("no replica is left", || self.node.replicas().is_empty().then_some(()));
        self.await_no_enforcement();
        self.plane.kubectl("scale -n foregate deployment/foregate --replicas=2").ok();
    }
}

#[test]
#[ignore = "needs root and the namespaces that tests/install.sh makes"]
fn the_chart_installs_enforces_and_never_refuses_a_good_apply() {
    node::images();
    let plane = ControlPlane::for_node(node::ADDRESS);
    let cluster = Cluster { node: Node::start(&plane), plane };
    let plane = &cluster.plane;
    plane.apply(include_str!("../../deploy/plain/namespace.yaml")).ok();
    plane.apply(&with(bad(), json!({"metadata": {"name": "older"}})).to_string()).ok();
    cluster.helm(&[]);
    cluster.recover();
    assert!(cluster.runs_only(env!("CARGO_PKG_VERSION")));
    plane.apply(&bad().to_string()).rejected(&["validate.foregate.dev", "[schedule/too-large]"]);
    let logs = cluster.node.logs();
    assert!(logs.lines().filter(|line| line.contains("forbidden")).all(|line| line.contains("\"Secret\"")), "{logs}");

    for tally in [cluster.during("upgrade", || cluster.upgrade()), cluster.during("CA rotation", || cluster.rotate())] {
        assert!(tally.refused.is_empty() && tally.slipped.is_empty(), "{tally:?}");
    }
    eventually("the audit has written an Event", || {
        plane.kubectl("describe deployment older").stdout.contains("[schedule/too-large]").then_some(())
    });
    for tally in [
        cluster.during("replica killed", || cluster.kill_a_replica()),
        cluster.during("permission withdrawn", || cluster.withdraw_permissions()),
        cluster.during("all replicas down", || cluster.stop_all_replicas()),
    ] {
        assert!(tally.refused.is_empty(), "{tally:?}");
    }
    // An API server that is down or starting fails some requests by itself.
    for tally in [
        cluster.during("API server restart", || plane.restart_api_server()),
        cluster.during("watch expiry", || cluster.expire_watches()),
    ] {
        assert!(!tally.refused.iter().any(|why| why.contains("webhook")), "{tally:?}");
    }

    assert_says(&plane.kubectl(&format!("get {CONFIGURATIONS} -o name")).ok().stdout, &["/foregate"]);
    plane.run("helm", "uninstall foregate -n foregate", "").ok();
    assert_eq!(plane.kubectl(&format!("get {CONFIGURATIONS},secrets -n foregate -o name")).ok().stdout, "");
}
