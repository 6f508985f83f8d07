//! Whether anything listens: on a URL's port at the entrance, and on a Service's target in the pod.

use foregate_model::values::reply::{ProxyRequest, Reply};
use foregate_testing::EditText;

use super::{door, mesh, serving, told, traefik, url};
use crate::Engine;
use crate::config::Config;
use crate::rules::testing::ingress::{class, ingress};
use crate::rules::testing::status::at_noon;
use crate::rules::testing::{annotated, assert_says, node, object, service, within};
use crate::why::State;

/// Those of the URLs whose own link is broken.
fn closed<'a>(yaml: &str, starts: &[&'a str]) -> Vec<&'a str> {
    starts.iter().copied().filter(|start| told(&url(&format!("{start}/")), yaml).starts_with("Broken URL")).collect()
}

const PLAIN: &str = "http://shop.example.com";
const SECURE: &str = "https://shop.example.com";
const OTHER_PORT: &str = "http://shop.example.com:8080";
const ALL: [&str; 4] = [PLAIN, SECURE, OTHER_PORT, "shop.example.com"];

#[test]
fn an_alb_takes_only_its_listeners() {
    let alb = |annotations: &str| {
        ingress("door", "alb", &format!("target-type: ip\n{annotations}"), "Prefix / web:80")
            + &class("alb", "controller: ingress.k8s.aws/alb")
            + &serving("web", "")
            + &node("a", "", "")
    };
    assert_eq!(closed(&alb("scheme: internal"), &ALL), [SECURE, OTHER_PORT]);
    assert_says(
        &told(&url(SECURE), &alb("scheme: internal")),
        &["asks for HTTPS 443, and is served only on HTTP 80", "listen-ports"],
    );
    assert_eq!(closed(&alb(r#"listen-ports: [{"HTTPS":443}]"#), &ALL), [PLAIN, OTHER_PORT]);
}

#[test]
fn a_controller_takes_only_the_ports_of_its_load_balancer() {
    let front =
        within("edge", &service("traefik", "type: LoadBalancer, selector: {app: traefik}, ports: [{port: 80}]"));
    assert_eq!(closed(&(door(&traefik()) + &front), &ALL), [SECURE, OTHER_PORT]);
    assert_eq!(closed(&door(&traefik()), &ALL), [""; 0]);
}

#[test]
fn a_gateway_takes_only_the_listeners_of_the_route() {
    let api = "gateway.networking.k8s.io/v1";
    let listeners = "[{name: http, protocol: HTTP, port: 80}, {name: other, protocol: HTTP, port: 8080}]";
    let route = "parentRefs: [{name: public, sectionName: http}], hostnames: [shop.example.com], rules: [{backendRefs: [{name: web, port: 80}]}]";
    let cluster = object(api, "GatewayClass", "edge", "spec: {controllerName: example.com/edge}")
        + &object(api, "Gateway", "public", &format!("spec: {{gatewayClassName: edge, listeners: {listeners}}}"))
        + &object(api, "HTTPRoute", "shop", &format!("spec: {{{route}}}"))
        + &serving("web", "")
        + &node("a", "", "");
    assert_eq!(closed(&cluster, &ALL), [SECURE, OTHER_PORT]);
    assert_eq!(closed(&cluster.edit(", sectionName: http", ""), &ALL), [SECURE]);
}

#[test]
fn a_load_balancer_may_end_tls_in_front_of_a_plain_listener() {
    let front = service("ingress", "type: LoadBalancer, selector: {istio: ingress}, ports: [{port: 80}, {port: 443}]");
    let with = |front: &str| mesh() + &within("edge", front);
    assert_eq!(closed(&with(&front), &ALL), [SECURE, OTHER_PORT]);
    let ending_tls = annotated(&front, "service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn");
    assert_eq!(closed(&with(&ending_tls), &ALL), [OTHER_PORT]);
}

/// The details of the broken links, if each request gets what `program` gives.
fn probed(yaml: &str, program: impl Fn(&ProxyRequest) -> Reply) -> String {
    let engine = Engine::new(Config::default());
    let question = url(PLAIN);
    let mut cluster = at_noon(yaml);
    cluster.replies = Some(Default::default());
    while let Some(request) = engine.follow(&question, &cluster).unsent.pop_first() {
        cluster.replies.as_mut().unwrap().insert(request.clone(), program(&request));
    }
    let links = engine.why(&question, &cluster).unwrap().links;
    links.into_iter().filter(|link| link.state == State::Broken).map(|link| link.detail).collect()
}

#[test]
fn a_program_must_speak_what_its_route_sends() {
    let plain = door(&traefik());
    let secure =
        plain.edit(r#""annotations":{}"#, r#""annotations":{"nginx.ingress.kubernetes.io/backend-protocol":"HTTPS"}"#);
    let speaks_tls = |request: &ProxyRequest| if request.is_https { Reply::Status(200) } else { Reply::WantsTls };
    let speaks_http = |request: &ProxyRequest| if request.is_https { Reply::OtherProtocol } else { Reply::Status(200) };
    assert_says(&probed(&plain, speaks_tls), &["speaks HTTPS, and its route sends plain HTTP"]);
    assert_says(&probed(&secure, speaks_http), &["speaks plain HTTP, and its route sends HTTPS"]);
    assert_eq!([probed(&plain, speaks_http), probed(&secure, speaks_tls)], ["", ""]);
}

#[test]
fn silence_proves_nothing_and_an_error_of_the_program_is_told() {
    assert_eq!(probed(&door(&traefik()), |_| Reply::Silent), "");
    assert_says(&probed(&door(&traefik()), |_| Reply::Status(502)), &["is answered with 502"]);
}
