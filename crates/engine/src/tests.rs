use foregate_cluster::knowledge::SetAside;
use foregate_model::{ObjectRef, Verdict};

use crate::change::Change;
use crate::rules::testing::*;
use crate::*;

const HELM: &str = "annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: default}";

fn huge(cpu: u32) -> String {
    deployment("api", &format!("resources: {{requests: {{cpu: {cpu}}}}}"), "")
}

fn with_meta(object: &str, meta: &str) -> String {
    object.edit_first("metadata: {name: api}", &format!("metadata: {{name: api, {meta}}}"))
}

fn actions(config: &str, cluster_yaml: &str, new: &str, old: Option<&str>) -> Vec<Action> {
    let mut cluster = cluster(&(node("a", "", "") + cluster_yaml));
    cluster.as_of = "2026-01-01T12:00:00Z".parse().unwrap();
    let outcome = forecast(&Engine::new(Config::parse(config).unwrap()), new, old, &cluster);
    outcome.findings.iter().map(|judged| judged.action()).collect()
}

#[test]
fn a_contradiction_is_denied_only_on_create_and_if_the_other_side_is_not_about_to_change() {
    let pods = deployment("api", "ports: [{name: http, containerPort: 80}]", "");
    let wrong = service("api", "selector: {app: api}, ports: [{port: 80, targetPort: web}]");
    let right = wrong.edit("web", "http");
    let created = |time: &str| with_meta(&pods, &format!("{HELM}, creationTimestamp: '2026-01-01T{time}Z'"));
    assert_eq!(actions("", &pods, &wrong, None), [Action::Deny]);
    assert_eq!(actions("", &pods, &wrong, Some(&right)), [Action::Warn]);
    assert_eq!(actions("", &created("11:50:00"), &with_meta(&wrong, HELM), None), [Action::Warn]);
    // The Deployment is sent after the Service, whatever its age.
    assert_eq!(actions("", &created("11:59:00"), &with_meta(&wrong, HELM), None), [Action::Warn]);
    let sent = |time: &str| with_meta(&wrong, &format!("{HELM}, creationTimestamp: '2026-01-01T{time}Z'"));
    assert_eq!(actions("", &sent("11:59:00"), &with_meta(&pods, HELM), None), [Action::Deny]);
    assert_eq!(actions("", &sent("11:50:00"), &with_meta(&pods, HELM), None), [Action::Warn]);
    assert_eq!(
        actions("", &created("11:50:00"), &with_meta(&wrong, &HELM.edit("shop", "other")), None),
        [Action::Deny]
    );
}

#[test]
fn an_update_is_denied_only_for_a_fault_that_it_introduces() {
    assert_eq!(actions("", "", &huge(150), Some(&huge(1))), [Action::Deny]);
    assert_eq!(actions("", "", &huge(150), Some(&huge(160))), [Action::Warn]);
    assert_eq!(actions("", "", &huge(150), Some(&huge(150).edit("replicas: 1", "replicas: 0"))), [Action::Warn]);
}

#[test]
fn a_rollback_passes() {
    let retained = with_meta(
        &huge(150),
        "ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: api, controller: true}]",
    )
    .edit_first("Deployment", "ReplicaSet")
    .edit("{app: api}", "{app: api, pod-template-hash: abc}");
    assert_eq!(actions("", &retained, &huge(150), Some(&huge(1))), [Action::Warn]);
    assert_eq!(actions("", &retained, &huge(151), Some(&huge(1))), [Action::Deny]);
}

#[test]
fn what_a_controller_owns_is_never_denied() {
    let by_operator = with_meta(
        &huge(150),
        "ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: db, controller: true}]",
    );
    assert_eq!(actions("", "", &by_operator, None), [Action::Warn]);
    let by_cron =
        with_meta(&huge(150), "ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: api, controller: true}]");
    assert_eq!(actions("", "", &by_cron.edit("apps/v1, kind: Deployment", "batch/v1, kind: Job"), None), []);
}

#[test]
fn configuration_and_annotation_change_the_action() {
    assert_eq!(actions("rules: {schedule: warn}", "", &huge(150), None), [Action::Warn]);
    assert_eq!(actions("rules: {schedule/too-large: off}", "", &huge(150), None), []);
    assert_eq!(actions("exemptNamespaces: ['def*']", "", &huge(150), None), []);
    let ignoring = |rules: &str| with_meta(&huge(150), &format!("annotations: {{foregate.dev/ignore: '{rules}'}}"));
    assert_eq!(actions("", "", &ignoring("schedule/taint, schedule/too-large"), None), []);
    assert_eq!(actions("", "", &ignoring("schedule/taint"), None), [Action::Deny]);
}

#[test]
fn a_rule_that_panics_does_not_stop_the_others() {
    const BROKEN: Rule = Rule {
        patches: &[],
        id: "test/broken",
        summary: "",
        documentation: "",
        on: &[On::Workload(|_, _| panic!("on purpose"))],
    };
    let engine = Engine::with_rules(Config::default(), [&BROKEN].into_iter().chain(rules::all()));
    let outcome = forecast(&engine, &huge(150), None, &cluster(&node("a", "", "")));
    assert_eq!((outcome.crashed, outcome.findings.len()), (vec!["test/broken"], 1));
}

#[test]
fn unknown_is_not_absent() {
    let batch = Engine::new(Config::default()).check(&Change::creating(parse(&huge(150))), &Cluster::default());
    assert!(batch.findings.is_empty());
    assert!(batch.unknown.contains(&("schedule/too-large", Kind::Node)));
}

#[test]
fn a_fault_between_two_objects_is_reported_once_on_the_one_at_hand() {
    let pods = deployment("api", "ports: [{name: http, containerPort: 80}]", "");
    let front = service("api", "selector: {app: api}, ports: [{port: 80, targetPort: web}]");
    let reported = |stored: &str, checked: &str| {
        let base = node("a", "", "") + stored;
        let batch = Engine::new(Config::default()).check(&Change::creating(parse(checked)), &cluster(&base));
        batch.findings.iter().map(|judged| judged.object.kind).collect::<Vec<_>>()
    };
    assert_eq!(reported("", &(pods.clone() + &front)), [Kind::Service]);
    assert_eq!(reported(&front, &pods), [Kind::Deployment]);
    assert_eq!(reported(&pods, &front), [Kind::Service]);
}

#[test]
fn past_a_limit_nothing_is_denied_and_the_limit_is_named() {
    let cluster = cluster(&node("a", "", ""));
    let engine = Engine::new(Config::default());
    let options =
        AdmissionOptions { webhook: Webhook::Validating, sender: None, work_limit: 100, apply: Apply::default() };
    let late = engine.admit(&Write { object: parse(&huge(150)).remove(0), replaces: None }, &cluster, options);
    assert!(late.findings.is_empty() && late.over_limit == Some(OverLimit::Work));

    let crowded = huge(150).edit("containers: [", &format!("containers: [{}", "{name: c}, ".repeat(500)));
    let outcome = forecast(&engine, &crowded, None, &cluster);
    assert!(outcome.findings.is_empty() && outcome.over_limit.unwrap().to_string().contains("limit of 500 containers"));

    let swarm = forecast(&engine, &huge(0).edit("replicas: 1", "replicas: 2147483647"), None, &cluster);
    assert_says(&describe(&swarm.findings[0]), &["only 110 of its 2147483647 pods"]);
    assert!(swarm.skipped.iter().any(|(_, why)| why.contains("first 1000 replicas")));
}

#[test]
fn the_doubts_about_pods_hold_for_every_rule() {
    let quota = object("v1", "ResourceQuota", "small", "spec: {hard: {requests.cpu: 1}}");
    let hook =
        "webhooks: [{name: resizer.example.com, rules: [{operations: [CREATE], apiGroups: [''], resources: [pods]}]}]";
    let resizer = object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "resizer", hook);
    for (stored, faulty) in [(quota, huge(2)), (String::new(), huge(150))] {
        assert_eq!(actions("", &stored, &faulty, None), [Action::Deny]);
        assert_eq!(actions("", &stored, &faulty.edit("replicas: 1", "paused: true"), None), [Action::Warn; 2]);
        assert_eq!(actions("", &(stored + &resizer), &faulty, None), [Action::Warn]);
    }
}

#[test]
fn an_operator_shows_by_what_its_custom_resources_own() {
    let verdict = |owner: &str, others: &str| {
        let owned =
            with_meta(&object("v1", "ConfigMap", "api", ""), &format!("ownerReferences: [{{{owner}, name: db}}]"));
        let stored = cluster(&(owned + &deployment("database", "", "") + others));
        let lonely = service("db", "selector: {app: databse}, ports: [{port: 80}]");
        let findings = forecast(&Engine::new(Config::default()), &lonely, None, &stored).findings;
        findings.iter().map(|judged| judged.finding.verdict).collect::<Vec<_>>()
    };
    let (operator, in_use) =
        ("apiVersion: postgres.example.com/v1, kind: Cluster", service("own", "selector: {app: database}"));
    assert_eq!(verdict("apiVersion: apps/v1, kind: Deployment", &in_use), [Verdict::Waits]);
    assert_eq!(verdict(operator, &in_use), []);
    // A near miss that nothing else uses beats the operator.
    assert_eq!(verdict(operator, ""), [Verdict::Waits]);
}

#[test]
fn an_object_that_was_set_aside_bars_only_the_denials_that_it_could_undo() {
    let wrong = service("api", "selector: {app: api}, ports: [{port: 80, targetPort: web}]");
    let action = |namespace: &str, app: &str| {
        let mut cluster = cluster(&deployment("api", "ports: [{name: http, containerPort: 80}]", ""));
        let pod_labels = parse(&deployment(app, "", ""))[0].as_workload().unwrap().pod_labels().clone();
        cluster.put(Err(SetAside {
            id: ObjectRef::new(Kind::Rollout, namespace, "odd"),
            pod_labels,
            problem: String::new(),
        }));
        forecast(&Engine::new(Config::default()), &wrong, None, &cluster).findings[0].action()
    };
    assert_eq!(action("default", "api"), Action::Warn);
    assert_eq!([action("other", "api"), action("default", "other")], [Action::Deny; 2]);
}

#[test]
fn a_change_answers_for_what_it_newly_breaks_in_any_namespace() {
    let elsewhere = |name: &str, cpu| {
        let object = deployment(name, &format!("resources: {{requests: {{cpu: {cpu}}}}}"), "");
        object.edit_first("metadata: {", "metadata: {namespace: other, ")
    };
    let large = node("large", "", "").edit("cpu: 4", "cpu: 64");
    let before = cluster(
        &[node("a", "", ""), large, elsewhere("small", 1), elsewhere("big", 32), elsewhere("broken", 150)].concat(),
    );
    let shrunk = Change::creating(parse(&node("large", "", "")));
    let removed = Change { removed: vec![ObjectRef::new(Kind::Node, "", "large")], ..Change::default() };
    for change in [shrunk, removed] {
        let batch = Engine::new(Config::default()).check(&change, &before);
        assert_eq!(batch.findings.iter().map(|each| each.object.name.as_str()).collect::<Vec<_>>(), ["big"]);
    }
}

#[test]
fn the_first_scope_that_matches_in_all_its_parts_decides() {
    let labelled = object("v1", "Namespace", "default, labels: {team: a}", "spec: {}");
    for (scopes, expected) in [
        ("{namespaces: ['def*'], mode: enforce}", Action::Deny),
        ("{namespaces: [other], mode: enforce}", Action::Warn),
        ("{namespaceSelector: {matchLabels: {team: a}}, mode: enforce}", Action::Deny),
        ("{namespaces: [default], namespaceSelector: {matchLabels: {team: b}}, mode: enforce}", Action::Warn),
        ("{namespaces: [default], users: ['*'], mode: enforce}", Action::Warn),
        ("{namespaces: [default]}, {mode: enforce}", Action::Warn),
        ("{mode: enforce, rules: {schedule: warn}}", Action::Warn),
    ] {
        assert_eq!(
            actions(&format!("{{mode: warn, scopes: [{scopes}]}}"), &labelled, &huge(150), None),
            [expected],
            "{scopes}"
        );
    }
    let lifted = "{rules: {schedule/too-large: off}, scopes: [{rules: {schedule: deny}}]}";
    assert_eq!(actions(lifted, "", &huge(150), None), [Action::Deny]);
}

#[test]
fn an_exception_holds_to_the_end_of_its_day_unless_the_configuration_forbids_it() {
    let silenced = |config: &str, until: &str| {
        let marks = format!("annotations: {{foregate.dev/ignore: schedule, foregate.dev/ignore-until: '{until}'}}");
        actions(config, "", &with_meta(&huge(150), &marks), None).is_empty()
    };
    assert!(silenced("", "2026-01-01") && silenced("", "2026-01-01T13:00:00Z"));
    for over in ["2025-12-31", "2026-01-01T13:00:00+02:00", "next week", "2026-13-01", ""] {
        assert!(!silenced("", over), "{over}");
    }
    assert!(silenced("noOverride: [schedule/taint]", "2026-01-01"));
    assert!(
        !silenced("noOverride: [schedule/too-large]", "2026-01-01")
            && !silenced("noOverride: [schedule]", "2026-01-01")
    );
}

#[test]
fn check_sees_a_client_in_another_namespace_lose_its_port() {
    let cart = |port: u16| within("store", &service("cart", &format!("ports: [{{port: {port}}}]")));
    let client = deployment("api", "env: [{name: CART, value: 'http://cart.store.svc:80'}]", "");
    let before = cluster(&(cart(80) + &client));
    let found = |port| Engine::new(Config::default()).check(&Change::creating(parse(&cart(port))), &before).findings;
    assert_says(&describe(&found(81)[0]), &["Deployment default/api", "has no port 80"]);
    assert!(found(80).is_empty());
}

#[test]
fn a_quota_is_blamed_at_the_key_that_is_too_small() {
    let before = cluster(&(node("a", "", "") + &deployment("api", "resources: {requests: {cpu: 2}}", "")));
    let quota = object("v1", "ResourceQuota", "team", "spec: {hard: {cpu: 1, pods: 100}}");
    let batch = Engine::new(Config::default()).check(&Change::creating(parse(&quota)), &before);
    let (culprit, field) = *batch.findings[0].finding.culprit.clone().unwrap();
    assert_eq!(format!("{culprit} {field}"), "ResourceQuota default/team spec.hard.cpu");
}
