//! Running the webhook: reloads, metrics, audit annotations, tenants and the periodic audit.

mod periodic;

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::process::signal;
use crate::support::{ControlPlane, Webhook, assert_says, chart, eventually};

const OFFLINE: [&str; 2] = ["--cluster", "examples/cluster.yaml"];

fn huge() -> Value {
    deployment("huge", cpu("150"), json!({}))
}

#[test]
fn the_configuration_is_reloaded_and_a_bad_one_is_refused() {
    let webhook = Webhook::spawn("", &OFFLINE).ready();
    let is_allowed = || webhook.review("/validate", &huge())["allowed"] == true;
    assert!(!is_allowed());
    std::fs::write(&webhook.config_file, "rules: {schedule: warn}").unwrap();
    eventually("the rule only warns", || is_allowed().then_some(()));
    std::fs::write(&webhook.config_file, "rule: {}").unwrap();
    webhook.await_metric("foregate_reload_successful{file=\"config\"} 0");
    assert!(is_allowed());
    assert_says(&webhook.daemon.log(), &["did you mean `rules`?"]);
    std::fs::write(&webhook.config_file, "{}").unwrap();
    webhook.await_metric("foregate_reload_successful{file=\"config\"} 1");
    assert!(!is_allowed());
}

#[test]
fn a_configuration_that_becomes_empty_does_not_end_warn_mode() {
    let webhook = Webhook::spawn("mode: warn\n", &OFFLINE).ready();
    std::fs::write(&webhook.config_file, "").unwrap();
    webhook.await_metric("foregate_reload_successful{file=\"config\"} 0");
    assert_says(&webhook.daemon.log(), &["the file has become empty"]);
    assert_eq!(webhook.review("/validate", &huge())["allowed"], true);
}

#[test]
fn decisions_and_exemptions_are_annotated_and_counted() {
    let webhook = Webhook::spawn("", &OFFLINE).ready();
    for (change, annotations) in [
        (json!({}), json!({"denied": "schedule/too-large"})),
        (json!({"annotations": {"foregate.dev/ignore": "schedule"}}), json!({"ignored": "schedule/too-large"})),
        (json!({"namespace": "kube-system"}), json!({"exempt": "namespace"})),
    ] {
        assert_eq!(
            webhook.review("/validate", &with(huge(), json!({"metadata": change})))["auditAnnotations"],
            annotations
        );
    }
    let metrics = webhook.admin("/metrics").body;
    assert_says(
        &metrics,
        &[
            "foregate_decisions_total{rule=\"schedule/too-large\",action=\"deny\"} 1",
            "foregate_validate_duration_seconds_bucket{le=\"+Inf\"} 3",
            "\nforegate_certificate_expiry_timestamp_seconds",
        ],
    );
    assert!(!metrics.contains("\nforegate_aws_refresh"), "{metrics}");
}

#[test]
fn a_broken_watch_shows_as_the_age_of_the_cache() {
    let plane = ControlPlane::api_only(&[]);
    let webhook = Webhook::spawn("", &["--kubeconfig", plane.kubeconfig.to_str().unwrap()]).ready();
    webhook.await_metric("foregate_kind_known{group=\"\",kind=\"Node\"} 1");
    drop(plane);
    eventually("the cache ages", || (!webhook.admin("/metrics").body.contains("cache_age_seconds 0\n")).then_some(()));
}

#[test]
fn a_replica_that_is_leaving_is_unready_but_still_answers() {
    let webhook = Webhook::spawn("", &[&OFFLINE[..], &["--shutdown-delay", "1h"]].concat()).ready();
    signal("TERM", &webhook.daemon.child.id().to_string());
    eventually("it is unready", || (webhook.admin("/readyz").status == 503).then_some(()));
    assert_eq!(webhook.review("/validate", &huge())["allowed"], false);
}

#[test]
fn a_tenant_is_told_nothing_of_the_neighbours_in_their_way() {
    let host_port = json!({"ports": [{"containerPort": 80, "hostPort": 80}]});
    let apart = |app: &str| {
        let term = json!({"topologyKey": "kubernetes.io/hostname", "namespaceSelector": {}, "labelSelector": {"matchLabels": {"app": app}}});
        json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
    };
    let container = with(with(cpu("3"), host_port.clone()), json!({"image": "hidden-image"}));
    let neighbour = with(
        pod("hidden-name", container, with(apart("shunned"), json!({"nodeName": "plain"}))),
        json!({"metadata": {"namespace": "hidden-namespace", "labels": {"app": "rival", "project": "hidden-label"}}}),
    );
    let cluster = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&cluster, stream(&[node("plain", json!({}), json!([])), neighbour])).unwrap();
    let webhook = Webhook::spawn("rules: {schedule: deny}", &["--cluster", cluster.path().to_str().unwrap()]).ready();
    for tenant in [
        huge(),
        deployment("hungry", cpu("2"), json!({})),
        deployment("exposed", host_port, json!({})),
        deployment("aloof", json!({}), apart("rival")),
        deployment("shunned", json!({}), json!({})),
    ] {
        let answer = webhook.review("/validate", &tenant);
        assert!(answer["allowed"] == false && !answer.to_string().contains("hidden"), "{answer}");
    }
}

#[test]
fn the_periodic_audit_publishes_findings_and_clears_them_when_cured() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&(two_pools() + &stream([&huge()]))).ok();
    let kubeconfig = chart::apply(&plane, &["--set", "audit.interval=1s,webhook.enabled=false"]);
    let replica = |interval| Webhook::in_pod(&kubeconfig, &["--audit-interval", interval]).ready();
    let audits = |replica: &Webhook| replica.daemon.log().matches("audited the cluster").count();

    let hourly = [replica("1h"), replica("1h")];
    let events = || plane.get("/api/v1/events?fieldSelector=reason%3DForegate")["items"].as_array().unwrap().clone();
    eventually("one has audited", || hourly.iter().any(|replica| audits(replica) > 0).then_some(()));
    assert_says(&plane.kubectl("describe deployment huge").ok().stdout, &["Warning", "[schedule/too-large]", "help: "]);

    let _frequent = replica("1s");
    plane
        .apply(&stream(&[
            definition("openreports.io/v1alpha1", "Report", "Namespaced"),
            definition("openreports.io/v1alpha1", "ClusterReport", "Cluster"),
        ]))
        .ok();
    let report =
        || plane.call("GET", "/apis/openreports.io/v1alpha1/namespaces/default/reports/foregate", &Value::Null);
    let written = eventually("there is a report", || Some(report()).filter(|answer| answer.status == 200)).json();
    assert_eq!(
        (&written["summary"]["fail"], &written["results"][0]["policy"]),
        (&json!(1), &json!("schedule/too-large"))
    );
    assert!(matches!(&events()[..], [event] if event["count"].as_u64() > Some(1)), "{:?}", events());

    plane.kubectl("set resources deployment huge --requests=cpu=1").ok();
    eventually("both are cleared", || (events().is_empty() && report().status == 404).then_some(()));
    assert_eq!(hourly.iter().map(audits).sum::<usize>(), 1);
}

#[test]
fn the_periodic_audit_reads_the_statuses_of_pods() {
    let plane = ControlPlane::api_only(&[]);
    plane.create(&namespace("foregate")).ok();
    let spec = json!({"nodeName": "a", "containers": [{"name": "main", "image": "registry.example.com/web:1"}]});
    plane.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "default"}, "spec": spec})).ok();
    let path = "/api/v1/namespaces/default/pods/web";
    let waiting = json!({"waiting": {"reason": "ImagePullBackOff", "message": "manifest unknown"}});
    let status =
        json!({"name": "main", "image": "web", "imageID": "", "ready": false, "restartCount": 0, "state": waiting});
    let stuck = with(plane.get(path), json!({"status": {"containerStatuses": [status]}}));
    plane.call("PUT", &format!("{path}/status"), &stuck).ok();
    let _server = Webhook::in_pod(plane.kubeconfig.to_str().unwrap(), &["--audit-interval=1s"]).ready();
    let is_told = || plane.kubectl("describe pod web").stdout.contains("[status/image-pull]");
    eventually("the audit tells of it", || is_told().then_some(()));
}
