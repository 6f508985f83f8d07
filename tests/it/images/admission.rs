//! `serve --images`.

use serde_json::{Value, json};

use super::mock::Mock;
use super::protocol::{redirecting_to, with_tokens};
use super::{strict, web, with_secret};
use crate::support::manifests::{deployment, namespace, node, service, stream, with};
use crate::support::registry::{Image, PASSWORD, Registry, login, pull_secret};
use crate::support::webhook::review;
use crate::support::{ControlPlane, Webhook, assert_says, chart, eventually};

pub fn listing(host: &str) -> String {
    json!({"registries": [{"host": host}]}).to_string()
}

/// A server whose cluster is one node and these objects.
pub fn server(config: &str, objects: &[Value]) -> Webhook {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, stream(objects.iter().chain([&node("a", json!({}), json!([]))]))).unwrap();
    Webhook::spawn(config, &["--images", "--cluster", file.path().to_str().unwrap()]).ready()
}

/// The first answer that a busy machine did not keep from the registry's.
fn settled(answer: impl Fn() -> Value) -> Value {
    eventually("the registry answers in time", || Some(answer()).filter(|each| !each.to_string().contains("in time")))
}

pub fn validated(server: &Webhook, object: &Value) -> Value {
    settled(|| server.review("/validate", object))
}

fn is_silent(answer: &Value) -> bool {
    answer["allowed"] == true && answer["warnings"].is_null()
}

#[test]
fn only_listed_hosts_are_contacted() {
    let (mock, realm) = (Mock::serving(web(""), |_| None), Mock::serving(web(""), |_| None));
    let sends_on = with_tokens(Some(realm.host.clone()));
    let server = server(&listing(&sends_on.host), &[]);
    let app = strict("web", &mock.image("web:1"));
    assert!(is_silent(&validated(&server, &app)));
    assert!(is_silent(&validated(&server, &strict("web", &sends_on.image("public:1")))));
    assert_says(&server.daemon.log(), &[&format!("it sends Foregate to {}, which is not among", realm.host)]);
    assert_eq!([mock.requests(), realm.requests()].concat(), [""; 0]);

    std::fs::write(&server.config_file, listing(&mock.host)).unwrap();
    eventually("the registry is listed", || (server.review("/validate", &app)["allowed"] == false).then_some(()));
}

#[test]
fn a_cached_answer_admits_and_only_a_fresh_one_denies() {
    let mock = Mock::serving(web(""), |_| None);
    let (server, image) = (server(&listing(&mock.host), &[]), mock.image("web:1"));
    let (lax, app) = (deployment("web", json!({"image": image}), json!({})), strict("web", &image));
    let pinned = strict("web", &mock.image(&format!("web@{}", web("").digest())));
    assert_says(&validated(&server, &pinned)["status"].to_string(), &["image/user"]);
    assert!(is_silent(&validated(&server, &lax)));
    mock.forget_requests();
    assert!(is_silent(&server.review("/validate", &lax)));
    assert_eq!(server.review("/validate", &pinned)["allowed"], false);
    assert_eq!(mock.requests(), [""; 0]);

    assert_eq!(validated(&server, &app)["allowed"], false);
    assert!(!mock.requests().is_empty() && mock.requests().iter().all(|line| line == "HEAD /v2/web/manifests/1"));
    mock.stall.send_replace(true);
    let unconfirmed = server.review("/validate", &app);
    assert_eq!(unconfirmed["allowed"], true);
    assert_says(&unconfirmed["warnings"].to_string(), &["image/user", "could not be confirmed"]);
    *mock.served.lock().unwrap() = web("1000");
    mock.stall.send_replace(false);
    assert!(is_silent(&validated(&server, &app)));
}

#[test]
fn an_update_is_denied_only_for_a_fault_that_its_image_brings() {
    let registry = Registry::open();
    let server = server(&listing(&registry.host), &[]);
    let [good, root, next] = [("web:1", "1000"), ("web:2", ""), ("web:3", "0")]
        .map(|(name, user)| strict("web", &registry.push(name, &web(user))));
    let is_allowed = |old: &Value, new: &Value| {
        let update = with(review(new), json!({"request": {"operation": "UPDATE", "oldObject": old}})).to_string();
        settled(|| server.post("/validate", &update).json())["response"]["allowed"] == true
    };
    assert!(!is_allowed(&good, &root));
    assert!(is_allowed(&root, &next));
    assert!(is_allowed(&root, &root));
}

#[test]
fn a_service_is_neither_denied_nor_patched_for_a_port_that_the_image_has() {
    let exposing = |ports| Image::new("linux/amd64", json!({"Cmd": ["serve"], "ExposedPorts": ports}));
    let mock = Mock::serving(exposing(json!({"8080/tcp": {}})), |_| None);
    let server = server(&listing(&mock.host), &[deployment("web", json!({"image": mock.image("web:1")}), json!({}))]);
    let front = service("web", json!([{"port": 80}]));
    assert_eq!(validated(&server, &front)["allowed"], false);
    assert!(settled(|| server.review("/mutate", &front))["patch"].is_string());
    *mock.served.lock().unwrap() = exposing(json!({"80/tcp": {}, "8080/tcp": {}}));
    assert!(is_silent(&validated(&server, &front)));
    assert!(server.review("/mutate", &front)["patch"].is_null());
}

#[test]
fn a_stalled_registry_holds_up_few_reviews_and_denies_nothing() {
    let (mock, healthy) = (Mock::serving(web(""), |_| None), Mock::serving(web(""), |_| None));
    let server = server(&json!({"registries": [{"host": mock.host}, {"host": healthy.host}]}).to_string(), &[]);
    mock.stall.send_replace(true);
    // Were each to wait, the look-ups would time out on the way, and the warnings would say so.
    for at in 0..100 {
        let answer = server.review("/validate", &strict("web", &mock.image(&format!("web:{at}"))));
        assert_eq!(answer["allowed"], true);
        let warnings = answer["warnings"].to_string();
        assert!(warnings.contains("did not answer in time") || warnings.contains("too many look-ups"), "{warnings}");
    }
    assert_eq!(mock.requests().len(), 8);
    server.await_metric("foregate_trouble_total{reason=\"registry\"} 100");
    assert_eq!(validated(&server, &strict("web", &healthy.image("web:1")))["allowed"], false);
    mock.stall.send_replace(false);
    assert_eq!(validated(&server, &strict("web", &mock.image("web:0")))["allowed"], false);
}

#[test]
fn pull_secrets_are_read_only_with_the_charts_option_and_serve_only_their_namespace() {
    let (plane, store) = (chart::plane(), Mock::serving(web(""), |_| None));
    let mock = redirecting_to(&store);
    let config = json!({"registries": [{"host": mock.host, "redirectHosts": [store.host]}]});
    let app = with_secret(strict("web", &mock.image("web:1")));
    plane
        .apply(&stream(&[node("a", json!({}), json!([])), namespace("other"), pull_secret(&mock.host, PASSWORD)]))
        .ok();
    let start = |reads: bool| {
        let values = json!({"images": {"enabled": true, "readPullSecrets": reads}, "config": config, "webhook": {"enabled": false}});
        let kubeconfig = chart::apply(&plane, &["--values", &plane.file("values.json", &values.to_string())]);
        let stored = plane.get("/apis/apps/v1/namespaces/foregate/deployments/foregate");
        let given = stored["spec"]["template"]["spec"]["containers"][0]["args"].as_array().unwrap();
        let flags = given.iter().filter_map(Value::as_str).filter(|flag| ["--images", "--pull-secrets"].contains(flag));
        let may_get = plane.kubectl("auth can-i get secrets --as=system:serviceaccount:foregate:foregate");
        assert_eq!(may_get.code == 0, reads);
        let arguments: Vec<&str> = flags.chain(["--kubeconfig", &kubeconfig, "--log-level=debug"]).collect();
        Webhook::spawn(&config.to_string(), &arguments).ready()
    };
    assert!(is_silent(&validated(&start(false), &app)));
    assert_eq!(mock.requests(), ["HEAD /v2/web/manifests/1"]);

    let server = start(true);
    eventually("the login is used", || (server.review("/validate", &app)["allowed"] == false).then_some(()));
    assert!(is_silent(&validated(&server, &with(app.clone(), json!({"metadata": {"namespace": "other"}})))));
    plane.apply(&pull_secret(&mock.host, "wrong").to_string()).ok();
    let refused = validated(&server, &app);
    assert_eq!(refused["allowed"], true);
    assert_says(&refused["warnings"].to_string(), &["image/access"]);
    assert!(!server.daemon.log().contains(PASSWORD) && !server.daemon.log().contains(&login(PASSWORD)));
    assert_says(&chart::render(&["--set", "images.enabled=true"]).stderr, &["config.registries"]);
}

#[test]
fn the_periodic_audit_tells_of_an_image_that_is_gone() {
    let (registry, plane) = (Registry::open(), ControlPlane::start());
    registry.push("web:1", &web("1000"));
    let app = strict("web", &format!("{}/web:2", registry.host));
    plane.apply(&stream(&[node("a", json!({}), json!([])), namespace("foregate"), app])).ok();
    let server = Webhook::in_pod(plane.kubeconfig.to_str().unwrap(), &["--images", "--audit-interval=1s"]);
    std::fs::write(&server.config_file, listing(&registry.host)).unwrap();
    let events = || plane.get("/api/v1/namespaces/default/events").to_string();
    eventually("an Event tells of it", || events().contains("has no tag 2").then_some(()));
}
