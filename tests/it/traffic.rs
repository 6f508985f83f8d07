//! From the load balancer to the container.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, assert_says, foregate};

pub fn alb_class() -> Value {
    with(ingress_class(), json!({"metadata": {"name": "alb"}, "spec": {"controller": "ingress.k8s.aws/alb"}}))
}

pub fn alb_controller() -> Value {
    deployment("lbc", json!({"image": "example.com/aws-load-balancer-controller:v2.11.0"}), json!({}))
}

/// An ALB Ingress for port 80 of a Service, with annotations given without their prefix.
pub fn alb_ingress(name: &str, service: &str, annotations: &[(&str, &str)]) -> Value {
    let annotations: Value =
        annotations.iter().map(|(name, value)| (format!("alb.ingress.kubernetes.io/{name}"), *value)).collect();
    with(
        ingress(name, service, 80),
        json!({"metadata": {"annotations": annotations}, "spec": {"ingressClassName": "alb"}}),
    )
}

pub fn node_port(name: &str) -> Value {
    with(service(name, json!([{"port": 80, "targetPort": 8080}])), json!({"spec": {"type": "NodePort"}}))
}

fn findings(objects: &[Value]) -> Vec<Value> {
    let cluster = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    std::fs::write(&cluster, stream(&[node("a", json!({}), json!([])), alb_class(), alb_controller()])).unwrap();
    let run =
        foregate(&["check", "-", "--format", "json", "--cluster", cluster.path().to_str().unwrap()], &stream(objects));
    run.json()["findings"].as_array().unwrap().clone()
}

#[test]
fn an_empty_target_group_is_traced_to_the_missing_claim() {
    let volumes = json!({"volumes": [{"name": "models", "persistentVolumeClaim": {"claimName": "efs-claim"}}]});
    let door = alb_ingress("door", "web", &[("target-type", "ip"), ("is-default-class", "true")]);
    let found = findings(&[door, node_port("web"), deployment("web", json!({}), volumes)]);

    let mut verdicts: Vec<_> = found.iter().map(|each| format!("{} {}", each["rule"], each["verdict"])).collect();
    verdicts.sort();
    assert_eq!(verdicts, [r#""alb/ignored-annotation" "suspect""#, r#""reference/claim" "waits""#]);
    assert_says(
        &json!(found).to_string(),
        &[
            "will stay Pending: PersistentVolumeClaim efs-claim does not exist",
            "Service default/web will have no endpoints",
            "the target group will be empty",
        ],
    );
}

#[test]
fn a_redirect_ahead_of_a_weighted_forward_is_sound() {
    let forward =
        r#"{"Type":"forward","ForwardConfig":{"TargetGroups":[{"ServiceName":"web","ServicePort":"80","Weight":20}]}}"#;
    let annotations = [
        ("scheme", "internet-facing"),
        ("certificate-arn", "arn:aws:acm:eu-west-1:111122223333:certificate/1"),
        ("listen-ports", r#"[{"HTTP": 80}, {"HTTPS":443}]"#),
        (
            "actions.ssl-redirect",
            r#"{"Type": "redirect", "RedirectConfig": {"Protocol": "HTTPS", "Port": "443", "StatusCode": "HTTP_301"}}"#,
        ),
        ("actions.site", forward),
        ("success-codes", "200,201"),
        ("healthcheck-interval-seconds", "30"),
        ("healthcheck-timeout-seconds", "16"),
    ];
    let acting = |name| json!({"pathType": "ImplementationSpecific", "backend": {"service": {"name": name, "port": {"name": "use-annotation"}}}});
    let paths = [with(acting("ssl-redirect"), json!({"path": "/*"})), acting("site")];
    let door = with(
        alb_ingress("door", "web", &annotations),
        json!({"spec": {"rules": [{"host": "example.com", "http": {"paths": paths}}]}}),
    );
    assert_eq!(findings(&[door, node_port("web"), deployment("web", json!({}), json!({}))]), [] as [Value; 0]);
}

#[test]
fn a_conflict_in_a_group_is_reported_once() {
    let member = |name, scheme| alb_ingress(name, "web", &[("group.name", "shop"), ("scheme", scheme)]);
    let found = findings(&[
        member("a", "internal"),
        member("b", "internet-facing"),
        node_port("web"),
        deployment("web", json!({}), json!({})),
    ]);
    assert_eq!(found.iter().map(|each| &each["rule"]).collect::<Vec<_>>(), ["alb/group-conflict"]);
}

#[test]
fn the_webhook_warns_of_absence_and_denies_what_the_controller_refuses() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&stream(&[node("a", json!({}), json!([])), alb_class(), alb_controller()])).ok();
    let webhook = Webhook::install(&plane, "", &[]);

    let reading = |key| {
        deployment(
            "web",
            json!({"env": [{"name": "P", "valueFrom": {"secretKeyRef": {"name": "db", "key": key}}}]}),
            json!({}),
        )
    };
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": "hunter2"}});
    plane.apply(&stream(&[secret, reading("password"), node_port("web"), alb_ingress("door", "web", &[])])).accepted();
    plane.apply(&reading("passwd").to_string()).warned(&["Secret db has no key passwd"]);
    plane
        .apply(&alb_ingress("public", "web", &[("scheme", "public")]).to_string())
        .rejected(&["alb/annotation-value", "internet-facing"]);
    assert!(!webhook.daemon.log().contains("hunter2"));
}
