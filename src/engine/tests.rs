use super::*;
use crate::rules::testing::*;

const HELM: &str = "annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: default}";

fn huge(cpu: u32) -> String {
    deployment("api", &format!("resources: {{requests: {{cpu: {cpu}}}}}"), "")
}

fn with_meta(object: &str, meta: &str) -> String {
    object.replacen("metadata: {name: api}", &format!("metadata: {{name: api, {meta}}}"), 1)
}

fn actions(config: &str, cluster_yaml: &str, new: &str, old: Option<&str>) -> Vec<Action> {
    let mut cluster = cluster(&(node("a", "", "") + cluster_yaml));
    cluster.as_of = "2026-01-01T12:00:00Z".parse().unwrap();
    let old = old.map(|old| parse(old).remove(0));
    let outcome = Engine::new(Config::parse(config).unwrap()).judge(&parse(new)[0], old.as_ref(), &cluster);
    outcome.findings.iter().map(|judged| judged.action).collect()
}

#[test]
fn a_contradiction_is_denied_only_on_create_and_outside_a_settled_release() {
    let pods = deployment("api", "ports: [{name: http, containerPort: 80}]", "");
    let wrong = service("api", "selector: {app: api}, ports: [{port: 80, targetPort: web}]");
    let right = wrong.replace("web", "http");
    let created = |time: &str| with_meta(&pods, &format!("{HELM}, creationTimestamp: '2026-01-01T{time}Z'"));
    assert_eq!(actions("", &pods, &wrong, None), [Action::Deny]);
    assert_eq!(actions("", &pods, &wrong, Some(&right)), [Action::Warn]);
    assert_eq!(actions("", &created("11:50:00"), &with_meta(&wrong, HELM), None), [Action::Warn]);
    assert_eq!(actions("", &created("11:59:00"), &with_meta(&wrong, HELM), None), [Action::Deny]);
    assert_eq!(
        actions("", &created("11:50:00"), &with_meta(&wrong, &HELM.replace("shop", "other")), None),
        [Action::Deny]
    );
}

#[test]
fn an_update_is_denied_only_for_a_fault_that_it_introduces() {
    assert_eq!(actions("", "", &huge(150), Some(&huge(1))), [Action::Deny]);
    assert_eq!(actions("", "", &huge(150), Some(&huge(160))), [Action::Warn]);
    assert_eq!(actions("", "", &huge(150), Some(&huge(150).replace("replicas: 1", "replicas: 0"))), [Action::Warn]);
}

#[test]
fn a_rollback_passes() {
    let retained = with_meta(
        &huge(150),
        "ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: api, controller: true}]",
    )
    .replacen("Deployment", "ReplicaSet", 1)
    .replace("{app: api}", "{app: api, pod-template-hash: abc}");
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
    assert_eq!(actions("", "", &by_cron.replace("apps/v1, kind: Deployment", "batch/v1, kind: Job"), None), []);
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
    let outcome = engine.judge(&parse(&huge(150))[0], None, &cluster(&node("a", "", "")));
    assert_eq!((outcome.crashed, outcome.findings.len()), (vec!["test/broken"], 1));
}

#[test]
fn unknown_is_not_absent() {
    let outcome = Engine::new(Config::default()).judge(&parse(&huge(150))[0], None, &Cluster::default());
    assert!(outcome.findings.is_empty());
    assert!(outcome.skipped.contains(&("schedule/too-large", "no cluster was given".to_owned())));
}

#[test]
fn a_fault_between_two_objects_is_reported_once_on_the_one_at_hand() {
    let pods = deployment("api", "ports: [{name: http, containerPort: 80}]", "");
    let front = service("api", "selector: {app: api}, ports: [{port: 80, targetPort: web}]");
    let reported = |stored: &str, checked: &str| {
        let base = node("a", "", "") + stored;
        let batch =
            Engine::new(Config::default()).check(&parse(checked), &cluster(&base), &cluster(&(base.clone() + checked)));
        batch.findings.iter().map(|(_, judged)| judged.object.kind).collect::<Vec<_>>()
    };
    assert_eq!(reported("", &(pods.clone() + &front)), [Kind::Service]);
    assert_eq!(reported(&front, &pods), [Kind::Deployment]);
    assert_eq!(reported(&pods, &front), [Kind::Service]);
}

#[test]
fn past_a_limit_nothing_is_denied_and_the_limit_is_named() {
    let cluster = cluster(&node("a", "", ""));
    let late = Engine { time_limit: Duration::ZERO, ..Engine::new(Config::default()) }.judge(
        &parse(&huge(150))[0],
        None,
        &cluster,
    );
    assert!(late.findings.is_empty() && late.over_limit.unwrap().contains("took over the limit"));

    let crowded = huge(150).replace("containers: [", &format!("containers: [{}", "{name: c}, ".repeat(500)));
    let outcome = Engine::new(Config::default()).judge(&parse(&crowded)[0], None, &cluster);
    assert!(outcome.findings.is_empty() && outcome.over_limit.unwrap().contains("limit of 500 containers"));

    let swarm = Engine::new(Config::default()).judge(
        &parse(&huge(0).replace("replicas: 1", "replicas: 2147483647"))[0],
        None,
        &cluster,
    );
    assert_says(&describe(&swarm.findings[0]), &["only 110 of its 2147483647 pods"]);
    assert!(swarm.skipped.iter().any(|(_, why)| why.contains("first 1000 replicas")));
}
