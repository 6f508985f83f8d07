//! Tokens, redirects, rate limits, and replies that are too slow, too large or wrong.

use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::Response;
use serde_json::{Value, json};

use super::mock::{Mock, Request, reply};
use super::{Checker, check, strict, web, with_secret};
use crate::support::manifests::stream;
use crate::support::process::run;
use crate::support::registry::{Image, PASSWORD, login, pull_secret};
use crate::support::{assert_says, eventually};

/// Gives the token `member` for the login, and `guest` to anyone.
fn realm(request: &Request) -> Option<Response<Body>> {
    let token = |key: &str, token: &str| reply(200, &[], json!({key: token}).to_string());
    request.path.starts_with("/token").then(|| match request.authorization.strip_prefix("Basic ") {
        Some(given) if given == login(PASSWORD) => token("token", "member"),
        Some(_) => reply(401, &[], ""),
        None if request.body.contains("refresh_token=hunter2") => token("access_token", "member"),
        None => token("token", "guest"),
    })
}

/// Shows `public` to guests and everything to members. Its realm is its own unless one is given.
pub fn with_tokens(other_realm: Option<String>) -> Mock {
    Mock::serving(web(""), move |request| {
        let host = other_realm.as_ref().unwrap_or(&request.host);
        let challenge = format!(r#"Bearer realm="http://{host}/token",service="mock""#);
        let may_read = request.authorization == "Bearer member"
            || request.authorization == "Bearer guest" && request.path.starts_with("/v2/public/");
        realm(request).or_else(|| (!may_read).then(|| reply(401, &[("www-authenticate", &challenge)], "")))
    })
}

fn logging_in(mock: &Mock, name: &str, password: &str) -> [Value; 2] {
    [with_secret(strict("web", &mock.image(name))), pull_secret(&mock.host, password)]
}

fn many(mock: &Mock, count: usize) -> Vec<Value> {
    (0..count).map(|at| strict(&format!("web-{at}"), &mock.image(&format!("web-{at}:1")))).collect()
}

#[test]
fn a_token_is_fetched_once_as_the_login_or_as_a_guest() {
    let mock = with_tokens(None);
    assert_says(&check(&[strict("web", &mock.image("public:1"))]), &["image/user fails deny"]);
    let requests = mock.requests();
    let steps: Vec<&str> = requests.iter().map(|line| line.split("sha256").next().unwrap()).collect();
    assert_eq!(
        steps,
        [
            "HEAD /v2/public/manifests/1",
            "GET /token?service=mock&scope=repository%3Apublic%3Apull",
            "HEAD /v2/public/manifests/1 Bearer guest",
            "GET /v2/public/manifests/",
            "GET /v2/public/blobs/",
        ]
    );
    assert!(check(&[strict("web", &mock.image("private:1"))]).starts_with("skipped"));
    assert_says(&check(&logging_in(&mock, "private:1", PASSWORD)), &["image/user fails deny"]);
    // The kubelet does not fall back to a guest's token.
    assert_says(&check(&logging_in(&mock, "public:1", "wrong")), &["image/access waits warn"]);
    let config = json!({"auths": {&mock.host: {"identitytoken": "hunter2"}}}).to_string();
    let mut checker = Checker::new(json!({})).with_file("config.json", &config);
    assert_says(&checker.check(&[strict("web", &mock.image("private:1"))]), &["image/user fails deny"]);
}

#[test]
fn a_realm_on_another_host_gets_the_login_only_if_it_is_listed() {
    let other = Mock::serving(Image::default(), realm);
    let mock = with_tokens(Some(other.host.clone()));
    let objects = logging_in(&mock, "private:1", PASSWORD);
    let found = check(&objects);
    assert!(found.starts_with("skipped") && found.contains("not among its tokenHosts"), "{found}");
    assert!(!other.requests().is_empty() && other.requests().iter().all(|line| !line.contains("Basic")));
    let mut listed = Checker::new(json!({"registries": [{"host": mock.host, "tokenHosts": [other.host]}]}));
    assert_says(&listed.check(&objects), &["image/user fails deny"]);
}

/// Needs the password, and keeps its blobs elsewhere.
pub fn redirecting_to(store: &Mock) -> Mock {
    let store = store.host.clone();
    Mock::serving(web(""), move |request| match request.authorization == format!("Basic {}", login(PASSWORD)) {
        false => Some(reply(401, &[("www-authenticate", r#"Basic realm="mock""#)], "")),
        true => request
            .path
            .contains("/blobs/")
            .then(|| reply(307, &[("location", &format!("http://{store}{}", request.path))], "")),
    })
}

#[test]
fn a_redirect_to_another_host_leaves_the_login_behind() {
    let store = Mock::serving(web(""), |_| None);
    assert_says(&check(&logging_in(&redirecting_to(&store), "web:1", PASSWORD)), &["image/user fails deny"]);
    assert!(matches!(&*store.requests(), [only] if !only.contains("Basic")), "{:?}", store.requests());
}

#[test]
fn a_challenge_after_a_redirect_is_answered_without_the_login() {
    let store = with_tokens(None);
    let place = store.host.clone();
    let front = Mock::serving(Image::default(), move |request| match request.authorization.as_str() {
        "" => Some(reply(401, &[("www-authenticate", r#"Basic realm="mock""#)], "")),
        _ => Some(reply(307, &[("location", &format!("http://{place}{}", request.path))], "")),
    });
    assert_says(&check(&logging_in(&front, "public:1", PASSWORD)), &["image/user fails deny"]);
    assert_eq!(store.requests().iter().filter(|line| line.starts_with("GET /token")).count(), 1);
    // The other host's refusal is no verdict on the pod's Secret.
    assert!(check(&logging_in(&front, "private:1", PASSWORD)).starts_with("skipped"));
    assert!(store.requests().iter().all(|line| !line.contains("Basic")), "{:?}", store.requests());
    assert!(front.requests().iter().all(|line| !line.contains("Bearer")), "{:?}", front.requests());

    let mut listed = Checker::new(json!({"registries": [{"host": front.host, "tokenHosts": [store.host]}]}));
    assert_says(&listed.check(&logging_in(&front, "private:1", PASSWORD)), &["image/user fails deny"]);
}

#[test]
fn a_registry_that_knows_no_head_is_asked_with_get() {
    let mock = Mock::serving(web(""), |request| match request.method.as_str() {
        "HEAD" => Some(reply(405, &[], "")),
        _ => request.path.ends_with("/gone").then(|| reply(404, &[], "")),
    });
    assert_says(&check(&[strict("web", &mock.image("web:1"))]), &["image/user fails deny"]);
    assert_eq!(mock.requests().iter().filter(|line| line.starts_with("GET /v2/web/manifests/")).count(), 1);
    assert_says(&check(&[strict("web", &mock.image("web:gone"))]), &["image/absent"]);
}

#[test]
fn a_short_retry_after_is_waited_out_and_a_long_one_ends_the_requests_for_that_repository() {
    let until = Mutex::new(None);
    let brief = Mock::serving(web(""), move |_| {
        let until = *until.lock().unwrap().get_or_insert(Instant::now() + Duration::from_secs(1));
        (Instant::now() < until).then(|| reply(429, &[("retry-after", "1")], ""))
    });
    assert_says(&check(&many(&brief, 1)), &["image/user fails deny"]);
    assert_eq!(brief.requests().iter().filter(|line| line.starts_with("HEAD")).count(), 2);

    for headers in [&[("retry-after", "3600")][..], &[("retry-after", "Fri, 31 Dec 2100 23:59:59 GMT")], &[]] {
        let mock = Mock::serving(web(""), move |_| Some(reply(429, headers, "")));
        let expected = format!("skipped: {} could not be read: it answers 429 Too Many Requests\n", mock.host);
        let tags = (0..40).map(|at| strict(&format!("web-{at}"), &mock.image(&format!("web:{at}"))));
        assert_eq!(check(&Vec::from_iter(tags)), expected);
        assert!(mock.requests().len() <= 16, "{:?}", mock.requests());
    }
}

#[test]
fn a_reply_that_cannot_be_used_makes_the_image_unknown() {
    type Reply = fn(&Request) -> Response<Body>;
    let endless: Reply = |_| {
        reply(
            200,
            &[],
            Body::from_stream(futures::stream::repeat_with(|| Ok::<_, std::io::Error>(vec![b' '; 1 << 16]))),
        )
    };
    let cases: [(&str, Reply, &str); 7] = [
        ("GET /v2/web/manifests/", endless, "its reply is over 1 MiB"),
        ("GET /v2/web/blobs/", endless, "its reply is over 1 MiB"),
        ("GET /v2/web/blobs/", |_| reply(200, &[], "{}"), "does not match its digest"),
        ("GET /v2/web/blobs/", |_| reply(404, &[], ""), "does not give out a part"),
        ("", |_| reply(200, &[], "<html>"), "unexpected shape"),
        ("", |request| reply(302, &[("location", &request.path)], ""), "redirects do not end"),
        ("", |_| reply(503, &[], ""), "503 Service Unavailable"),
    ];
    for (start, answer, why) in cases {
        let mock = Mock::serving(web(""), move |request| {
            format!("{} {}", request.method, request.path).starts_with(start).then(|| answer(request))
        });
        let found = check(&[strict("web", &mock.image("web:1"))]);
        assert!(found.starts_with("skipped") && found.contains(why), "{why}: {found}");
    }
}

#[test]
fn a_stalled_registry_is_given_up_once_for_all_its_images() {
    let mock = Mock::serving(web(""), |_| None);
    mock.stall.send_replace(true);
    assert_eq!(
        check(&many(&mock, 200)),
        format!("skipped: {} could not be read: it did not answer in 10s\n", mock.host)
    );
    assert_eq!(mock.requests().len(), 16);
}

#[test]
fn many_images_are_asked_for_at_once_with_a_bar_on_a_terminal() {
    let (mock, file) = (Mock::serving(web("1000"), |_| None), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, stream(&many(&mock, 200))).unwrap();
    mock.stall.send_replace(true);
    let line = format!("{} check {} --images", env!("CARGO_BIN_EXE_foregate"), file.path().display());
    let mut terminal = Command::new("script");
    terminal.args(["--quiet", "--return", "--command", &line, "/dev/null"]).env("TERM", "xterm");
    let shown = std::thread::scope(|threads| {
        let shown = threads.spawn(|| run(terminal.env("DOCKER_CONFIG", "/nonexistent"), "").ok().stdout);
        eventually("sixteen requests wait together", || (mock.requests().len() == 16).then_some(()));
        mock.stall.send_replace(false);
        shown.join().unwrap()
    });
    assert_says(&shown, &["Asking registries", "/200 images"]);
    assert_eq!(mock.requests().iter().filter(|line| line.starts_with("HEAD")).count(), 200);
    assert_eq!(run(&mut Checker::new(json!({})).command, &stream(&many(&mock, 200))).ok().stderr, "");
}
