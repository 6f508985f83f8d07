//! One repository or one namespace does not keep the server from judging the others.

use axum::body::Body;
use serde_json::{Value, json};

use super::admission::{listing, server, validated};
use super::mock::{Mock, reply};
use super::{strict, web, with_secret};
use crate::support::assert_says;
use crate::support::manifests::{deployment, with};
use crate::support::registry::{PASSWORD, login, pull_secret};

/// A workload of another namespace, with a container for each image.
fn neighbour(images: impl Iterator<Item = String>) -> Value {
    let containers: Vec<Value> =
        images.enumerate().map(|(at, image)| json!({"name": format!("c{at}"), "image": image})).collect();
    let changes =
        json!({"metadata": {"namespace": "other"}, "spec": {"template": {"spec": {"containers": containers}}}});
    with(deployment("many", json!({}), json!({})), changes)
}

#[test]
fn many_absent_tags_share_one_listing() {
    let tags: Vec<String> = (0..7000).map(|at| format!("1.{at}.0")).collect();
    let page = json!({"tags": tags}).to_string();
    let mock = Mock::serving(web(""), move |request| {
        let is_listing = request.path.contains("/tags/list");
        Some(if is_listing { reply(200, &[], page.clone()) } else { reply(404, &[], "") })
    });
    let found = super::check(&[neighbour((0..32).map(|at| mock.image(&format!("big:v1.{}.0", 6900 + at))))]);
    assert_says(&found, &["has no tag v1.6900.0", "nearest tags: 1.6900.0"]);
    assert_eq!(mock.requests().iter().filter(|line| line.contains("/tags/list")).count(), 1);
}

#[test]
fn look_ups_that_never_end_leave_turns_for_other_namespaces() {
    let mock = Mock::serving(web(""), |request| {
        let never = futures::stream::pending::<Result<Vec<u8>, std::io::Error>>();
        match &request.path {
            path if path.contains("/tags/list") => Some(reply(200, &[], Body::from_stream(never))),
            path if path.starts_with("/v2/slow") => Some(reply(404, &[], "")),
            _ => None,
        }
    });
    let server = server(&listing(&mock.host), &[]);
    for round in 0..3 {
        let greedy = neighbour((0..32).map(|at| mock.image(&format!("slow-{round}-{at}:1"))));
        assert_eq!(server.review("/validate", &greedy)["allowed"], true);
    }
    assert_eq!(validated(&server, &strict("web", &mock.image("web:1")))["allowed"], false);
    // The rest of the neighbour's look-ups still wait, or were turned away.
    assert!(mock.requests().iter().all(|line| !line.contains("slow-2")), "{:?}", mock.requests());
}

#[test]
fn a_rate_limit_pauses_only_its_repository() {
    let mock = Mock::serving(web(""), |request| {
        request.path.starts_with("/v2/busy/").then(|| reply(429, &[("retry-after", "3600")], ""))
    });
    let server = server(&listing(&mock.host), &[]);
    for tag in ["busy:1", "busy:2"] {
        assert_says(&validated(&server, &strict("web", &mock.image(tag)))["warnings"].to_string(), &["429"]);
    }
    assert_eq!(mock.requests(), ["HEAD /v2/busy/manifests/1"]);
    assert_eq!(validated(&server, &strict("web", &mock.image("web:1")))["allowed"], false);
}

#[test]
fn a_rate_limit_of_one_login_does_not_pause_the_others() {
    let mock = Mock::serving(web(""), |request| match request.authorization.strip_prefix("Basic ") {
        None => Some(reply(401, &[("www-authenticate", r#"Basic realm="mock""#)], "")),
        Some(given) if given == login(PASSWORD) => None,
        Some(_) => Some(reply(429, &[("retry-after", "3600")], "")),
    });
    let mut objects = Vec::new();
    // The last look-up starts only after the first ones have met the limit.
    for (namespace, password, tags) in [("a", "spent", 0..20), ("b", PASSWORD, 20..21)] {
        let apps = tags.map(|tag| with_secret(strict(&format!("web-{tag}"), &mock.image(&format!("web:{tag:02}")))));
        let all = apps.chain([pull_secret(&mock.host, password)]);
        objects.extend(all.map(|each| with(each, json!({"metadata": {"namespace": namespace}}))));
    }
    assert_says(&super::check(&objects), &["image/user fails deny: Deployment b/web-20", "429"]);
}
