use super::RULE;
use crate::Apply;
use crate::rules::testing::outage::*;
use crate::rules::testing::*;

const PORTS: &str = "ports: [{name: http, containerPort: 8080}]";
const BY_HAND: Apply = Apply { is_dry_run: false, is_from_a_tool: false, is_deletion: false };
const BY_A_TOOL: Apply = Apply { is_from_a_tool: true, ..BY_HAND };

fn front(colour: &str) -> String {
    service("web", &format!("selector: {{app: {colour}}}, ports: [{{port: 80, targetPort: 8080}}]"))
}

fn ingress(paths: &[(&str, &str)]) -> String {
    let path = |(path, name): &(&str, &str)| {
        format!("{{path: '{path}', pathType: Prefix, backend: {{service: {{name: {name}, port: {{number: 80}}}}}}}}")
    };
    let paths = Vec::from_iter(paths.iter().map(path)).join(", ");
    let spec = format!("spec: {{rules: [{{host: shop.test, http: {{paths: [{paths}]}}}}]}}");
    object("networking.k8s.io/v1", "Ingress", "shop", &spec)
}

fn http_route(rule: &str) -> String {
    let rules = format!("rules: [{{backendRefs: [{{name: web, port: 80}}], {rule}}}]");
    let spec = format!("spec: {{parentRefs: [{{name: front}}], hostnames: [shop.test], {rules}}}");
    object("gateway.networking.k8s.io/v1", "HTTPRoute", "shop", &spec)
}

fn gateway() -> String {
    let spec = "spec: {listeners: [{name: http, protocol: HTTP, port: 80}]}";
    object("gateway.networking.k8s.io/v1", "Gateway", "front", spec)
}

fn blue() -> String {
    deployment("blue", PORTS, "")
}

/// Only blue has a ready pod.
fn backends() -> String {
    blue() + &running("blue", "a", PORTS, "") + &deployment("green", PORTS, "") + &front("blue")
}

fn site() -> String {
    backends() + &ingress(&[("/", "web")])
}

#[test]
fn a_selector_is_switched_only_to_ready_pods() {
    let told = updated(&site(), &front("green"), BY_HAND).unwrap();
    assert_says(&told, &["Suspect Warn", "take down shop.test/", "Deployment default/green has no ready pod"]);
    assert_says(&updated(&site(), &front("gren"), BY_HAND).unwrap(), &["selects no pod"]);
    assert_eq!(updated(&(site() + &running("green", "a", PORTS, "")), &front("green"), BY_HAND), None);
    assert_eq!(updated(&backends(), &front("green"), BY_HAND), None);
}

#[test]
fn what_is_down_already_has_nothing_to_lose() {
    assert_eq!(updated(&site().edit("status: 'True'", "status: 'False'"), &front("gren"), BY_HAND), None);
}

#[test]
fn a_new_target_port_is_one_that_the_pods_have() {
    for wrong in ["8008", "htpp"] {
        assert_says(&updated(&site(), &front("blue").edit("8080", wrong), BY_HAND).unwrap(), &["has no port", wrong]);
    }
    assert_eq!(updated(&site(), &front("blue").edit("8080", "http"), BY_HAND), None);
    let undeclared = site().edit("targetPort: 8080", "targetPort: 3000");
    let wider = front("blue").edit("targetPort: 8080}", "targetPort: 3000}, {port: 81}");
    assert_eq!(updated(&undeclared, &wider, BY_HAND), None);
}

#[test]
fn a_route_keeps_a_backend_and_a_controller() {
    assert_says(&updated(&site(), &ingress(&[("/", "wbe")]), BY_HAND).unwrap(), &["default/wbe does not exist"]);
    let other_class = ingress(&[("/", "web")]).edit("rules:", "ingressClassName: ngnix, rules:");
    assert_says(&updated(&site(), &other_class, BY_HAND).unwrap(), &["IngressClass ngnix does not exist"]);
    assert_eq!(updated(&site(), &ingress(&[("/", "web"), ("/new", "absent")]), BY_HAND), None);

    let routed = backends() + &gateway() + &http_route("");
    assert_says(&updated(&routed, &http_route("").edit("front", "frnt"), BY_HAND).unwrap(), &["no listener"]);
    assert_says(&deleted(&routed, &gateway(), BY_HAND).unwrap(), &["HTTPRoute default/shop"]);
    let shared = http_route("").edit("port: 80}", "port: 80}, {name: absent, port: 80}");
    assert_eq!(updated(&routed, &shared, BY_HAND), None);
}

#[test]
fn the_only_backend_stays() {
    let idle = blue().edit("replicas: 1", "replicas: 0");
    assert_says(&updated(&site(), &idle, BY_HAND).unwrap(), &["Deployment default/blue has no replicas"]);
    assert_says(&deleted(&site(), &blue(), BY_HAND).unwrap(), &["shop.test/", "selects no pod"]);
    assert_says(&deleted(&site(), &front("blue"), BY_HAND).unwrap(), &["Service default/web does not exist"]);
    assert_eq!(deleted(&site(), &deployment("green", PORTS, ""), BY_HAND), None);
    assert_eq!(updated(&site(), &blue().edit("image: blue", "image: blue:2"), BY_HAND), None);
    assert_eq!(updated(&(site() + &scaled_object("").edit("name: api", "name: blue")), &idle, BY_HAND), None);
}

#[test]
fn a_load_balancer_needs_no_route() {
    let exposed = |colour| front(colour).edit("selector:", "type: LoadBalancer, selector:");
    let told = updated(&(backends() + &exposed("blue")), &exposed("green"), BY_HAND).unwrap();
    assert_says(&told, &["the load balancer of Service default/web:80"]);
}

#[test]
fn a_route_goes_only_once_another_has_its_paths() {
    let whole = ingress(&[("/", "web")]);
    assert_says(&deleted(&site(), &whole, BY_HAND).unwrap(), &["no route has it any more"]);
    assert_eq!(deleted(&(site() + &gateway() + &http_route("")), &whole, BY_HAND), None);
    let only_a_part = site() + &gateway() + &http_route("matches: [{path: {value: /cart}}]");
    assert_says(&deleted(&only_a_part, &whole, BY_HAND).unwrap(), &["take down shop.test/:"]);
    assert_eq!(updated(&(backends() + &ingress(&[("/", "web"), ("/cart", "web")])), &whole, BY_HAND), None);
}

#[test]
fn a_wildcard_or_a_default_backend_takes_a_host_over() {
    let whole = ingress(&[("/", "web")]);
    let other = |host: &str| whole.edit("name: shop", "name: other").edit("host: shop.test", host);
    let fallback = "spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}";
    let heirs = [
        other("host: '*.test'"),
        other("host: ''"),
        object("networking.k8s.io/v1", "Ingress", "other", fallback),
        gateway() + &http_route("").edit("shop.test", "'*.test'"),
        gateway() + &http_route("").edit("[shop.test]", "[]"),
    ];
    for heir in heirs {
        assert_eq!(deleted(&(site() + &heir), &whole, BY_HAND), None, "{heir}");
    }
    for host in ["host: blog.test", "host: '*.example'"] {
        assert_says(&deleted(&(site() + &other(host)), &whole, BY_HAND).unwrap(), &["no route has it any more"]);
    }
}

#[test]
fn a_release_may_complete_its_change() {
    let release = in_release(&site());
    let switched = in_release(&front("green"));
    assert!(updated(&release, &switched, BY_HAND).is_some());
    assert_eq!(updated(&release, &switched, BY_A_TOOL), None);
    // Nothing is sent after an Ingress.
    assert!(updated(&release, &in_release(&ingress(&[("/", "wbe")])), BY_A_TOOL).is_some());
}

#[test]
fn helm_removes_a_release_from_its_ingress_inwards() {
    assert_eq!(deleted(&in_release(&site()), &ingress(&[("/", "web")]), BY_HAND), None);
    assert!(deleted(&in_release(&site()), &blue(), BY_HAND).is_some());
    let routed = in_release(&(backends() + &gateway() + &http_route("")));
    assert_eq!(deleted(&routed, &front("blue"), BY_HAND), None);
}

#[test]
fn a_branch_lists_the_paths_and_rewrites_that_a_move_loses() {
    let cart = deployment("cart", PORTS, "") + &front("cart").edit("name: web", "name: cart");
    let rest = blue() + &front("blue") + &cart + &gateway();
    let base = rest.clone() + &ingress(&[("/", "web"), ("/cart", "cart")]);
    let told = branched(&base, &(rest.clone() + &http_route(""))).unwrap();
    assert_says(&told, &["will lose shop.test/cart", "sends it to Service default/web"]);
    assert_eq!(branched(&base, &(blue() + &front("blue") + &gateway() + &http_route(""))), None);

    let rewriting = annotated(&ingress(&[("/api(/|$)(.*)", "web")]), "nginx.ingress.kubernetes.io/rewrite-target: /$2");
    let moved = |filters: &str| rest.clone() + &http_route(&format!("matches: [{{path: {{value: /api}}}}], {filters}"));
    let base = rest.clone() + &rewriting;
    assert_says(&branched(&base, &moved("")).unwrap(), &["the rewrite of shop.test/api", "URLRewrite"]);
    assert_eq!(branched(&base, &moved("filters: [{type: URLRewrite}]")), None);
}

#[test]
fn the_configuration_makes_it_a_denial_and_the_annotation_overrides_that() {
    let denying = format!("rules: {{{}: deny}}", RULE.id);
    assert_says(&updated_under(&denying, &site(), &front("green"), BY_HAND).unwrap(), &["Suspect Deny"]);
    let excused = annotated(&front("green"), "foregate.dev/ignore: traffic/outage");
    assert_eq!(updated_under(&denying, &site(), &excused, BY_HAND), None);
}
