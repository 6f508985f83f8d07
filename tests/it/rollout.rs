//! The rollout of `docs/operations.md`, and what the reports say along the way.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::process::Run;
use crate::support::{ControlPlane, Webhook, assert_says, chart, eventually, foregate};

fn huge(namespace: &str, name: &str) -> Value {
    with(deployment(name, cpu("150"), json!({})), json!({"metadata": {"namespace": namespace}}))
}

fn excepted(object: Value, rule: &str, until: &str) -> Value {
    let annotations = json!({
        "foregate.dev/ignore": rule, "foregate.dev/ignore-reason": "nodes are on order", "foregate.dev/ignore-until": until,
    });
    with(object, json!({"metadata": {"annotations": annotations}}))
}

/// The report's row for a namespace, with single spaces.
fn row(report: &str, namespace: &str) -> String {
    let line = report.lines().find(|line| line.starts_with(&format!("{namespace} ")));
    line.unwrap_or_else(|| panic!("{report}")).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The chart on an API server that keeps an audit log, with the server on loopback in place of its pods.
struct Release {
    plane: ControlPlane,
    server: Webhook,
    folder: tempfile::TempDir,
}

impl Release {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let rules = json!([{"level": "Metadata", "verbs": ["create"], "resources": [{"group": "apps"}]}]);
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules});
        std::fs::write(folder.path().join("policy"), policy.to_string()).unwrap();
        let flags = [("policy-file", "policy"), ("log-path", "log")]
            .map(|(flag, file)| format!("--audit-{flag}={}", folder.path().join(file).display()));
        let plane = ControlPlane::api_only(&flags.each_ref().map(String::as_str));
        plane.apply(&(two_pools() + &stream(&["payments", "search"].map(namespace)))).ok();
        let server = Webhook::in_pod(&chart::apply(&plane, &["--set", "webhook.enabled=false"]), &[]).ready();
        Self { plane, server, folder }
    }

    /// Applies the chart with these values, and copies the configuration as the kubelet would.
    fn upgrade(&self, values: &str, mode_for_payments: &str) {
        self.plane.apply(&chart::on_loopback(values, &self.server)).ok();
        let stored = self.plane.get("/api/v1/namespaces/foregate/configmaps/foregate");
        std::fs::write(&self.server.config_file, stored["data"]["config.yaml"].as_str().unwrap()).unwrap();
        self.await_audit(&format!("webhooks are registered, trusted and being called, in {mode_for_payments} mode"));
    }

    fn audit(&self, more: &[&str]) -> String {
        let (kubeconfig, config) = (self.plane.kubeconfig.to_str().unwrap(), self.server.config_file.to_str().unwrap());
        foregate(&[&["audit", "--kubeconfig", kubeconfig, "--config", config], more].concat(), "").stdout
    }

    fn await_audit(&self, words: &str) {
        eventually(words, || self.audit(&["-n", "payments"]).contains(words).then_some(()));
    }

    fn apply(&self, object: &Value) -> Run {
        self.plane.apply(&object.to_string())
    }

    fn dry_run(&self, object: &Value) -> Run {
        self.plane.run("kubectl", "apply --dry-run=server -f -", &object.to_string())
    }

    /// The first line of a kind in the server's log that is about an object.
    fn logged(&self, message: &str, object: &str) -> Value {
        let log = self.server.daemon.log();
        let mut lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.find(|line| line["message"] == message && line["object"] == object).unwrap_or_else(|| panic!("{log}"))
    }

    fn await_audit_log(&self, words: &str) {
        eventually(words, || {
            std::fs::read_to_string(self.folder.path().join("log")).ok()?.contains(words).then_some(())
        });
    }
}

#[test]
fn a_platform_team_warns_enforces_for_one_team_makes_an_exception_and_switches_off_and_on() {
    let release = Release::new();
    let Release { plane, server, .. } = &release;
    assert_says(&release.audit(&[]), &["Foregate's webhooks are not registered"]);

    release.upgrade("mode: warn", "warn");
    release.apply(&huge("search", "indexer")).warned(&["[schedule/too-large] would deny: Deployment search/indexer"]);
    release.dry_run(&huge("search", "tried")).warned(&["would deny"]);
    let in_payments = |object| with(object, json!({"metadata": {"namespace": "payments"}}));
    release.apply(&in_payments(deployment("api", json!({}), json!({})))).accepted();
    release.apply(&in_payments(service("api", json!([{"port": 80}])))).warned(&["would patch"]);
    assert_eq!(plane.get("/api/v1/namespaces/payments/services/api")["spec"]["ports"][0]["targetPort"], 80);
    plane.kubectl("delete service api -n payments").ok();
    let waiting = release.apply(&in_payments(deployment(
        "late",
        json!({"envFrom": [{"configMapRef": {"name": "late"}}]}),
        json!({}),
    )));
    assert!(!waiting.stderr.contains("would"), "{}", waiting.stderr);
    waiting.warned(&["[reference/config-map]"]);

    let line = release.logged("decision", "Deployment search/indexer");
    let fields = ["user", "action", "would", "verdict", "dry_run"].map(|field| &line[field]);
    assert_eq!(json!(fields), json!(["admin", "warn", "deny", "fails", false]));
    assert_says(line["finding"].as_str().unwrap(), &["will stay Pending"]);
    release.await_audit_log(r#""validate.foregate.dev/would-deny":"schedule/too-large""#);
    for series in [
        r#"decisions_total{rule="schedule/too-large",action="warn"}"#,
        r#"would_be_decisions_total{rule="schedule/too-large",action="deny"}"#,
        r#"would_be_decisions_total{rule="schedule/too-large",action="deny",dry_run="true"}"#,
        r#"mode{mode="warn"}"#,
    ] {
        server.await_metric(&format!("foregate_{series} 1"));
    }
    let report = release.audit(&[]);
    assert_eq!(row(&report, "payments"), "payments warn ready to enforce 1 0 0");
    assert_eq!(row(&report, "search"), "search warn not ready to enforce 1 0 1 schedule/too-large");

    let enforcing =
        "{mode: warn, config: {noOverride: [schedule/taint], scopes: [{namespaces: [payments], mode: enforce}]}}";
    release.upgrade(enforcing, "enforce");
    release.apply(&huge("payments", "ledger")).rejected(&["[schedule/too-large]"]);
    release.apply(&huge("search", "crawler")).warned(&["would deny"]);

    let ledger = |rule, until| excepted(huge("payments", "ledger"), rule, until);
    release.apply(&ledger("schedule/too-larg", "2999-01-01")).rejected(&["did you mean schedule/too-large?"]);
    let pinned = in_payments(deployment("pinned", json!({}), json!({"nodeSelector": {"pool": "batch"}})));
    release.apply(&excepted(pinned, "schedule", "2999-01-01")).rejected(&["noOverride"]);
    release.apply(&ledger("schedule/too-large", "2999-01-01")).accepted();
    let line = release.logged("exception", "Deployment payments/ledger");
    assert_eq!(
        json!([line["user"], line["reason"], line["until"]]),
        json!(["admin", "nodes are on order", "2999-01-01"])
    );
    let report = release.audit(&[]);
    assert_says(
        &report,
        &["until 2999-01-01: schedule/too-large on Deployment payments/ledger", "1 finding suppressed"],
    );
    assert_eq!(row(&report, "payments"), "payments enforce ready to enforce 1 0 0 1");

    let soon = (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2)).to_string();
    let copy = excepted(huge("payments", "copy"), "schedule/too-large", &soon);
    release.apply(&ledger("schedule/too-large", &soon)).ok();
    eventually("it has expired", || Some(release.dry_run(&copy)).filter(|run| run.code != 0)).rejected(&["expired on"]);
    release.await_audit("on Deployment payments/ledger expired on");

    plane.kubectl("delete mutatingwebhookconfiguration,validatingwebhookconfiguration foregate").ok();
    eventually("it is off", || (release.dry_run(&copy).code == 0).then_some(()));
    release.await_audit("webhooks are not registered. Nothing is enforced");
    server.await_metric(r#"foregate_webhook_registered{webhook="validate"} 0"#);

    release.upgrade(enforcing, "enforce");
    server.await_metric(r#"foregate_webhook_registered{webhook="validate"} 1"#);
    server.await_metric(r#"foregate_webhook_trusted{webhook="validate"} 1"#);
    release.dry_run(&copy).rejected(&["[schedule/too-large]"]);

    crate::support::process::signal("KILL", &server.daemon.child.id().to_string());
    release.await_audit("registered but not being called");
}

#[test]
fn a_scope_can_follow_a_label_or_a_group_and_a_wrong_bundle_shows() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&(two_pools() + &stream([&namespace("payments")]))).ok();
    let config = "scopes: [{groups: ['system:serviceaccounts'], mode: warn}, \
                  {namespaceSelector: {matchLabels: {ready: 'yes'}}, mode: enforce}]";
    let server = Webhook::install(&plane, config, &["--mode=warn"]);
    let dry_run = |flags: &str| {
        plane.run("kubectl", &format!("create --dry-run=server -f -{flags}"), &huge("payments", "api").to_string())
    };
    dry_run("").warned(&["would deny"]);
    plane.kubectl("label namespace payments ready=yes").ok();
    eventually("the label is seen", || Some(dry_run("")).filter(|run| run.code != 0)).rejected(&[]);
    dry_run(" --as=ci --as-group=system:masters --as-group=system:serviceaccounts").warned(&["would deny"]);

    let other = crate::support::tls::Identity::create(tempfile::tempdir().unwrap().path()).ca_bundle();
    let patch = json!([{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": other}]);
    plane.kubectl(&format!("patch validatingwebhookconfiguration foregate --type=json -p {patch}")).ok();
    server.await_metric(r#"foregate_webhook_trusted{webhook="validate"} 0"#);
    server.await_metric(r#"foregate_webhook_trusted{webhook="mutate"} 1"#);
    eventually("the audit sees it", || {
        let report =
            foregate(&["audit", "--kubeconfig", plane.kubeconfig.to_str().unwrap(), "--format=json"], "").json();
        (report["webhooks"][0]["trusted"] == false && report["webhooks"][1]["called"] == true).then_some(())
    });
}

/// Runs `check` or `audit` on objects and two nodes.
fn offline(command: &str, config: &str, objects: &[Value], more: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let stored = if command == "audit" { stream(objects) } else { String::new() };
    let [config, cluster] = [("config", config.to_owned()), ("cluster", two_pools() + &stored)].map(|(name, text)| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    });
    let input = if command == "audit" { &[][..] } else { &["-"] };
    foregate(&[&[command, "--config", &config, "--cluster", &cluster], input, more].concat(), &stream(objects))
}

#[test]
fn the_reports_account_for_each_suppression_and_each_idle_exception() {
    let objects = [
        excepted(huge("default", "excused"), "schedule", "2999-01-01"),
        excepted(deployment("cured", json!({}), json!({})), "schedule/too-large", "2999-01-01"),
        huge("sandbox", "toy"),
    ];
    for command in ["check", "audit"] {
        let run = |more: &[&str]| offline(command, "exemptNamespaces: [sandbox]", &objects, more).ok();
        let report = run(&["--format=json"]).json();
        let listed = |key: &str, fields: &[&str]| -> Vec<Value> {
            let of = |each: &Value| fields.iter().map(|field| each.pointer(field).cloned()).collect::<Vec<_>>();
            report[key].as_array().unwrap().iter().map(|each| json!(of(each))).collect()
        };
        assert_eq!(
            listed("suppressed", &["/object/name", "/rule", "/by", "/reason", "/until"]),
            [
                json!(["excused", "schedule/too-large", "annotation", "nodes are on order", "2999-01-01"]),
                json!(["toy", "schedule/too-large", "configuration", "its namespace is exempt", null]),
            ]
        );
        assert_eq!(listed("lapsed", &["/object/name", "/why"]), [json!(["cured", "unused"])]);
        for format in ["text", "markdown", "github", "junit", "sarif", "html"] {
            let text = run(&["--format", format]).stdout;
            assert_says(&text, &["nodes are on order", "Suppressed by the configuration", "no longer suppresses"]);
            assert!(!text.contains("would deny nothing"), "{text}");
        }
        let text = run(&[]).stdout;
        assert_says(text.lines().last().unwrap(), &["0 errors", "2 findings suppressed; namespace sandbox is exempt"]);
    }

    let (baseline, objects) = (tempfile::NamedTempFile::new().unwrap(), [huge("default", "old")]);
    std::fs::write(&baseline, offline("check", "", &objects, &["--format=json"]).stdout).unwrap();
    let report = offline("check", "", &objects, &["--format=json", "--baseline", baseline.path().to_str().unwrap()]);
    assert_eq!(report.ok().json()["suppressed"][0]["by"], "baseline");
}

#[test]
fn check_audit_and_the_webhook_give_one_action() {
    let rollout = with(huge("default", "canary"), json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}));
    for (config, object, expected) in [
        ("", huge("default", "api"), json!(["error", "deny", null])),
        ("mode: warn", huge("default", "api"), json!(["error", "warn", "deny"])),
        (
            "scopes: [{namespaces: [def*], rules: {schedule: warn}}]",
            huge("default", "api"),
            json!(["warning", "warn", null]),
        ),
        ("", huge("kube-system", "api"), json!(["error", "warn", null])),
        ("", rollout, json!(["error", "deny", null])),
    ] {
        for command in ["check", "audit"] {
            let report = offline(command, config, std::slice::from_ref(&object), &["--format=json"]).json();
            let found = &report["findings"][0];
            assert_eq!(json!([found["severity"], found["action"], found["would"]]), expected, "{command} {report}");
        }
        let answer =
            Webhook::spawn(config, &["--cluster", "examples/cluster.yaml"]).ready().review("/validate", &object);
        assert_eq!(answer["allowed"], expected[1] != "deny", "{answer}");
    }

    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "cap"}, "spec": {"hard": {"limits.cpu": "1"}}});
    let cluster = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&cluster, two_pools() + &stream([&deployment("api", json!({}), json!({}))])).unwrap();
    let report =
        foregate(&["check", "-", "--format=json", "--cluster", cluster.path().to_str().unwrap()], &quota.to_string());
    let found = report.json()["findings"][0].take();
    assert_eq!(json!([found["object"]["name"], found["severity"], found["action"]]), json!(["api", "error", "warn"]));
}

#[test]
fn a_live_audit_finds_a_rollout_and_tells_a_tenant_in_one_line_what_it_could_not_read() {
    let plane = ControlPlane::api_only(&[]);
    chart::define(&plane, "argoproj.io/v1alpha1", ["Rollout", "Experiment"]);
    let rollout = with(huge("default", "canary"), json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}));
    plane.apply(&(two_pools() + &stream(&[rollout, huge("default", "api")]))).ok();
    let report = foregate(&["audit", "--kubeconfig", plane.kubeconfig.to_str().unwrap()], "").stdout;
    assert_says(&report, &["Rollout default/canary", "2 errors", "would deny 2 objects"]);

    let tenant = plane.account("default", "tenant");
    plane
        .kubectl("create rolebinding view --clusterrole=system:aggregate-to-view --serviceaccount=default:tenant")
        .ok();
    let audit = || foregate(&["audit", "--kubeconfig", &tenant, "-n", "default"], "");
    let report = eventually("the role applies", || Some(audit()).filter(|run| run.code == 0)).stdout;
    assert_says(report.lines().last().unwrap(), &["0 errors", "Nodes", "could not be read"]);
    assert_says(&row(&report, "default"), &["partly judged"]);
    assert!(report.lines().count() < 12 && !report.contains("would deny nothing"), "{report}");
}

#[test]
fn the_periodic_audit_lists_exceptions_and_outlasts_a_dying_namespace_and_a_failed_lookup() {
    let plane = ControlPlane::api_only(&[]);
    chart::define(&plane, "openreports.io/v1alpha1", ["Report", "Unused"]);
    let excused = excepted(huge("default", "excused"), "schedule, probe", "2999-01-01");
    plane.apply(&(two_pools() + &stream(&[namespace("dying"), huge("dying", "last"), excused]))).ok();
    plane.kubectl("delete namespace dying --wait=false").ok();
    let kubeconfig = chart::apply(&plane, &["--set", "audit.interval=1s,webhook.enabled=false"]);
    let server = Webhook::in_pod(&kubeconfig, &["--audit-interval=1s"]).ready();

    // Its watch of StatefulSets goes on, but it can no longer look one up.
    let mut role = plane.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/foregate");
    let rules = role["rules"].as_array_mut().unwrap();
    rules.iter_mut().filter(|rule| rule["apiGroups"][0] == "apps").for_each(|rule| rule["verbs"] = json!(["watch"]));
    rules.push(json!({"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["list"]}));
    plane.run("kubectl", "replace -f -", &role.to_string()).ok();
    plane.apply(&with(huge("default", "hidden"), json!({"kind": "StatefulSet"})).to_string()).ok();
    eventually("a lookup fails", || server.daemon.log().contains("got no new Event").then_some(()));
    plane.apply(&huge("default", "seen").to_string()).ok();
    eventually("Events go on", || {
        plane.kubectl("describe deployment seen").stdout.contains("[schedule/").then_some(())
    });
    let report = eventually("the report has both", || {
        let report = plane.get("/apis/openreports.io/v1alpha1/namespaces/default/reports/foregate");
        (report["summary"]["fail"] == 2).then_some(report)
    });
    assert_says(&server.daemon.log(), &["audited the cluster", "StatefulSet default/hidden"]);
    assert!(!server.daemon.log().contains("audit failed"), "{}", server.daemon.log());
    assert_eq!(report["summary"], json!({"pass": 0, "fail": 2, "warn": 1, "error": 0, "skip": 1}));
    assert_eq!(report["results"][2]["properties"]["lapsed"], "unused");
    assert_eq!(report["results"][3]["properties"]["reason"], "nodes are on order");
    server.await_metric(r#"foregate_audit_findings{rule="schedule/too-large",severity="error",action="deny"} 3"#);
}
