mod platform;
mod ports;

use foregate_model::{Kind, ObjectRef};
use foregate_testing::EditText;

use super::{Answer, Question, Request, State};
use crate::Engine;
use crate::config::Config;
use crate::rules::testing::ingress::{class, ingress};
use crate::rules::testing::status::{app, at_noon, crashed, made, pod};
use crate::rules::testing::{assert_says, deployment, istio, node, object, ready, running, service, traefik, within};

const URL: &str = "http://shop.example.com/api/cart";

fn ask(question: &Question, yaml: &str) -> Result<Answer, String> {
    Engine::new(Config::default()).why(question, &at_noon(yaml))
}

fn url(text: &str) -> Question {
    Question::Url { request: Request::parse(text).unwrap(), namespace: String::new(), own: "default".to_owned() }
}

/// The tree, with its links indented by their depth, and then the cause.
#[track_caller]
fn told(question: &Question, yaml: &str) -> String {
    let answer = ask(question, yaml).unwrap();
    let is_broken = answer.links.iter().any(|link| link.state == State::Broken);
    let lines = answer
        .links
        .iter()
        .map(|link| format!("{}{:?} {} {}\n", " ".repeat(link.depth), link.state, link.object, link.detail));
    let cause = answer
        .cause
        .as_ref()
        .map(|cause| format!("cause: {} {}; {}", cause.rule.unwrap_or("-"), cause.message, cause.fix));
    let text = lines.chain(cause).collect();
    assert_eq!(is_broken, answer.cause.is_some(), "{text}");
    text
}

#[track_caller]
fn assert_well(question: &Question, yaml: &str) {
    let text = told(question, yaml);
    assert!(!text.contains("Broken") && !text.contains("Unknown"), "{text}");
}

fn front(name: &str) -> String {
    made("11:00", &service(name, &format!("selector: {{app: {name}}}, ports: [{{port: 80, targetPort: 8080}}]")))
}

/// A Deployment with a ready pod, behind its Service.
fn serving(name: &str, container: &str) -> String {
    ready(&deployment(name, container, "")) + &running(name, "a", container, "") + &front(name)
}

fn stopped(workload: &str) -> String {
    workload.edit("replicas: 1", "replicas: 0")
}

/// An Ingress that sends `/api` to `api` and the rest to `web`, which serves.
fn door(controller: &str) -> String {
    ingress("door", "traefik", "", "Prefix / web:80; Prefix /api api:80")
        + &class("traefik", "controller: traefik.io/ingress-controller")
        + &within("edge", controller)
        + &serving("web", "")
        + &node("a", "", "")
}

fn traefik() -> String {
    ready(&deployment("traefik", "", ""))
}

#[test]
fn only_the_path_that_wins_is_followed() {
    let failing = door(&traefik()) + &app("", "") + &pod("api-5d-1", &crashed("exitCode: 3")) + &front("api");
    assert_says(
        &told(&url(URL), &failing),
        &[
            " Ok Ingress default/door sends shop.example.com/api to api:80\n",
            "  Broken Service default/api has 0 of 1 endpoints ready",
            "    Broken Pod default/api-5d-1 is CrashLoopBackOff, after 4 restarts\n",
            "cause: status/crash-loop Deployment default/api keeps crashing: container main exits with 3",
        ],
    );
    assert_well(&url("shop.example.com/apiary"), &failing);
    assert_well(&url(URL), &(door(&traefik()) + &serving("api", "")));
}

#[test]
fn a_route_to_zero_replicas_is_broken_and_an_idle_workload_is_not() {
    let idle = door(&traefik()) + &stopped(&deployment("api", "", "")) + &front("api");
    assert_says(&told(&url(URL), &idle), &["is at zero replicas; scale Deployment default/api up"]);
    assert_well(&Question::Object(ObjectRef::new(Kind::Deployment, "default", "api")), &idle);
}

#[test]
fn a_controller_that_is_down_is_the_cause() {
    let down = door(&stopped(&deployment("traefik", "", ""))) + &serving("api", "");
    assert_says(
        &told(&url(URL), &down),
        &["Broken Deployment edge/traefik is the controller", "scale Deployment edge/traefik up"],
    );
}

#[test]
fn a_dependency_in_another_namespace_is_the_cause_of_a_crash() {
    let client = app("env: [{name: CART, value: 'http://cart.store.svc.cluster.local:80'}]", "");
    let crashing = door(&traefik())
        + &client
        + &pod("api-5d-1", &crashed("exitCode: 1"))
        + &front("api")
        + &within("store", &front("cart"));
    let cart = deployment("cart", "", "");
    assert_says(
        &told(&url(URL), &(crashing.clone() + &within("store", &stopped(&cart)))),
        &["cause: - Service store/cart has no endpoints"],
    );
    assert_says(
        &told(&url(URL), &(crashing + &within("store", &ready(&cart)))),
        &["Ok Service store/cart", "cause: status/crash-loop"],
    );
}

#[test]
fn the_clusters_dns_is_on_the_path() {
    let name = within("kube-system", &service("kube-dns", "selector: {app: coredns}, ports: [{port: 53}]"));
    let with = |server: &str| door(&traefik()) + &serving("api", "") + &name + &within("kube-system", server);
    let server = deployment("coredns", "", "");
    assert_says(
        &told(&url(URL), &with(&stopped(&server))),
        &["cause: - Deployment kube-system/coredns is the cluster's DNS"],
    );
    assert_well(&url(URL), &with(&ready(&server)));
}

#[test]
fn a_policy_that_cuts_the_path_is_a_broken_link() {
    let plugin = within(
        "kube-system",
        &ready(&deployment("calico-node", "", ""))
            .edit("Deployment", "DaemonSet")
            .edit("image: calico-node", "image: calico/node"),
    );
    let fenced = |rules: &str| {
        let policy = object(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            "fence",
            &format!("spec: {{podSelector: {{matchLabels: {{app: api}}}}, ingress: [{rules}]}}"),
        );
        door(&traefik()) + &serving("api", "") + &policy + &plugin
    };
    assert_says(
        &told(&url(URL), &fenced("")),
        &["Broken NetworkPolicy default/fence cuts a path", "cause: network/policy"],
    );
    assert_well(&url(URL), &fenced("{ports: [{port: 8080}]}"));
}

#[test]
fn a_service_is_found_by_its_name_in_the_cluster() {
    let cluster = serving("api", "") + &node("a", "", "");
    assert_well(&url("http://api.default.svc.cluster.local/"), &cluster);
    assert_says(&told(&url("http://api.default:8080/"), &cluster), &["for a port that it lacks; use port 80"]);
}

#[test]
fn an_unknown_name_or_host_gets_the_nearest() {
    let refusal = |question| ask(&question, &door(&traefik())).err().unwrap();
    assert_says(&refusal(url("https://shop.exmaple.com/")), &["the nearest hosts are shop.example.com"]);
    assert_says(&refusal(Question::Object(ObjectRef::new(Kind::Deployment, "default", "wbe"))), &["web"]);
    assert_says(&refusal(Question::Object(ObjectRef::new(Kind::Deployment, "default", "traefik"))), &["edge"]);
}

/// Istio's proxy, and a VirtualService on its Gateway that sends `/api` to `api` and the rest to `web`, which serves.
fn mesh() -> String {
    let rules = "{match: [{uri: {prefix: /api}}], route: [{destination: {host: api}}]}, \
                 {route: [{destination: {host: web}}]}";
    let routes = format!("hosts: [shop.example.com], gateways: [door], http: [{rules}]");
    istio::istio("VirtualService", "shop", &routes)
        + &istio::gateway("door", 80, "HTTP", "hosts: ['*.example.com']")
        + &ready(&istio::proxy())
        + &serving("web", "")
        + &node("a", "", "")
}

fn idle_api() -> String {
    stopped(&deployment("api", "", "")) + &front("api")
}

#[test]
fn a_host_of_istio_leads_through_its_gateway_to_the_first_rule_that_matches() {
    assert_says(
        &told(&url(URL), &(mesh() + &idle_api())),
        &["Ok Deployment edge/ingress", "Ok VirtualService default/shop", "scale Deployment default/api up"],
    );
    assert_well(&url("http://shop.example.com/about"), &(mesh() + &idle_api()));
    let unserved = mesh().edit("selector: {istio: ingress}, servers", "selector: {istio: door}, servers");
    assert_says(&told(&url(URL), &(unserved + &serving("api", ""))), &["cause: istio/proxy"]);
}

#[test]
fn a_load_balancer_in_front_of_the_proxy_is_passed_first() {
    let outer = ingress("outer", "", "", "Prefix / ingress:80").edit(r#""outer""#, r#""outer", "namespace": "edge""#);
    assert_says(
        &told(&url(URL), &(outer + &mesh() + &idle_api())),
        &["Ingress edge/outer sends", "VirtualService default/shop sends", "scale Deployment default/api up"],
    );
}

#[test]
fn a_host_of_traefik_leads_through_its_middlewares() {
    let rule = "middlewares: [{name: strip}], services: [{name: api, port: 80}]";
    let cluster = traefik::route("Host(`shop.example.com`) && PathPrefix(`/api`)", rule)
        + &ready(&traefik::traefik("v3.1", ""))
        + &serving("api", "")
        + &node("a", "", "");
    assert_well(&url(URL), &(cluster.clone() + &traefik::middleware("strip", "stripPrefix: {prefixes: [/api]}")));
    assert_says(&told(&url(URL), &cluster), &["cause: traefik/middleware"]);
}

#[test]
fn a_host_of_openshift_leads_to_its_service() {
    let route = object("route.openshift.io/v1", "Route", "shop", "spec: {host: shop.example.com, to: {name: api}}")
        + &node("a", "", "");
    assert_well(&url(URL), &(route.clone() + &serving("api", "")));
    assert_says(&told(&url(URL), &(route + &idle_api())), &["scale Deployment default/api up"]);
}

#[test]
fn a_custom_resource_without_pods_gets_the_finding_on_its_template() {
    let pods = "{containers: [{name: main, image: api, resources: {requests: {cpu: 400}}}]}";
    let yaml = object("apps.kruise.io/v1alpha1", "CloneSet", "api", &format!("spec: {{template: {{spec: {pods}}}}}"));
    let id = crate::rules::testing::parse(&yaml)[0].id();
    assert_says(
        &told(&Question::Object(id), &(yaml + &node("a", "", ""))),
        &["Broken CloneSet default/api has no pods", "cause: schedule/"],
    );
}
