//! Broken connections to the API server neither deny nor hang.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::api_proxy::{ApiProxy, Fate, is_watch};
use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, assert_says, eventually, foregate};

const NODES: &str = "/api/v1/nodes?";

fn behind(proxy: &ApiProxy) -> Webhook {
    Webhook::spawn("", &["--kubeconfig", &proxy.kubeconfig])
}

fn large_node(name: &str) -> Value {
    with(node(name, json!({}), json!([])), json!({"status": {"allocatable": {"cpu": "64"}, "capacity": {"cpu": "64"}}}))
}

fn large() -> Value {
    deployment("large", cpu("32"), json!({}))
}

/// Matches the first path that has this beginning, and no later one.
fn once(start: &'static str) -> impl Fn(&str) -> bool {
    let is_spent = AtomicBool::new(false);
    move |path| path.starts_with(start) && !is_spent.swap(true, Ordering::SeqCst)
}

#[test]
fn a_watch_that_has_stalled_in_silence_stops_denying() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&two_pools()).ok();
    let proxy = ApiProxy::start(&plane);
    let webhook = behind(&proxy).ready().register(&plane);
    plane.apply(&large().to_string()).rejected(&["schedule/too-large"]);

    proxy.treat(Fate::Stalled, |path| path.starts_with(NODES));
    plane.create(&large_node("large")).ok();
    let admitted = eventually("it is admitted", || {
        std::thread::sleep(Duration::from_millis(250));
        Some(plane.create(&large())).filter(|answer| answer.status == 201)
    });
    assert_says(&admitted.warnings.concat(), &["could not be confirmed", "Nodes"]);
    assert_says(&webhook.daemon.log(), &["cannot watch"]);
}

#[test]
fn a_list_that_is_never_answered_is_made_again() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&(two_pools() + &stream([&large()]))).ok();
    let [for_server, for_audit] = [(); 2].map(|()| ApiProxy::start(&plane));
    for_server.treat(Fate::Stalled, once(NODES));
    for_audit.treat(Fate::Stalled, once(NODES));

    let webhook = behind(&for_server);
    let audit = foregate(&["audit", "--kubeconfig", &for_audit.kubeconfig], "");
    assert_says(&audit.stderr, &["cannot list Nodes", "trying again"]);
    assert_says(&audit.stdout, &["schedule/too-large"]);
    let webhook = webhook.ready();
    assert_says(&webhook.daemon.log(), &["cannot list; trying again"]);
    assert_eq!(webhook.review("/validate", &large())["allowed"], false);
}

#[test]
fn failing_watches_are_backed_off_from_and_recover() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&two_pools()).ok();
    let servers = [Fate::Answered(502), Fate::Answered(200), Fate::Cut].map(|fate| {
        let proxy = ApiProxy::start(&plane);
        let webhook = behind(&proxy).ready();
        proxy.treat(fate, is_watch);
        proxy.take_paths();
        proxy.cut_open_connections();
        (proxy, webhook)
    });
    // The pause is a window to count in. A slow machine can only make the count lower.
    std::thread::sleep(Duration::from_secs(10));
    let counted = servers.each_ref().map(|(proxy, _)| proxy.take_paths());
    for ((proxy, webhook), paths) in servers.iter().zip(counted) {
        let for_pods: Vec<&String> = paths.iter().filter(|path| path.starts_with("/api/v1/pods?")).collect();
        assert!((1..=6).contains(&for_pods.len()) && for_pods.iter().all(|path| is_watch(path)), "{for_pods:#?}");
        assert_eq!(webhook.review("/validate", &large())["allowed"], true);
        proxy.heal();
    }
    for (_, webhook) in &servers {
        eventually("it denies again", || (webhook.review("/validate", &large())["allowed"] == false).then_some(()));
    }
}

#[test]
fn a_first_list_that_fails_between_pages_leaves_nothing_behind() {
    let plane = ControlPlane::api_only(&[]);
    plane.create(&large_node("a-large")).ok();
    (0..260).for_each(|n| drop(plane.create(&node(&format!("small-{n}"), json!({}), json!([]))).ok()));
    let (proxy, has_failed) = (ApiProxy::start(&plane), Arc::new(AtomicBool::new(false)));
    let failing = has_failed.clone();
    proxy.treat(Fate::Answered(500), move |path| {
        let is_second_page = path.starts_with(NODES) && path.contains("continue=");
        path.starts_with(NODES) && (failing.fetch_or(is_second_page, Ordering::SeqCst) || is_second_page)
    });
    let webhook = behind(&proxy);
    eventually("the second page has failed", || has_failed.load(Ordering::SeqCst).then_some(()));
    plane.call("DELETE", "/api/v1/nodes/a-large", &Value::Null).ok();
    proxy.heal();

    webhook.await_metric("foregate_kind_known{group=\"\",kind=\"Node\"} 1");
    let webhook = webhook.ready();
    // While the node is in the cache, there is no finding.
    assert_says(&webhook.review("/validate", &large()).to_string(), &["schedule/"]);
}
