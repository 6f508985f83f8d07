//! The Gateway API at each door: the webhook, `audit`, `snapshot`, `check` and `fix`.

use crate::support::manifests::{gateway_definitions, stream};
use crate::support::{ControlPlane, Webhook, assert_says, eventually, foregate};
use foregate_testing::EditText;

const PLATFORM: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: edge}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: main}, spec: {controllerName: example.com/proxy}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: front, namespace: edge}, spec: {gatewayClassName: main, listeners: [
  {name: web, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}},
  {name: backoffice, protocol: HTTP, port: 8080}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {type: ExternalName, externalName: shop.test}}
---
{apiVersion: v1, kind: Service, metadata: {name: cart}, spec: {ports: [{port: 80, targetPort: 8080}]}}
";

fn route(name: &str, parent: &str, backend: &str) -> String {
    format!(
        "apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {{name: {name}}}
spec:
  hostnames: [{name}.test]
  parentRefs:
    - {parent}
  rules:
    - matches: [{{headers: [{{name: key, value: hunter2}}]}}]
      filters: [{{type: RequestHeaderModifier, requestHeaderModifier: {{set: [{{name: authorization, value: hunter2}}]}}}}]
      backendRefs:
        - {backend}
"
    )
}

const FRONT: &str = "{name: front, namespace: edge}";
const SHOP: &str = "{name: shop, port: 80}";

#[test]
fn a_route_is_explained_as_it_is_applied_even_if_its_crds_came_later() {
    let plane = ControlPlane::api_only(&[]);
    let _webhook = Webhook::install(&plane, "", &[]);
    plane.apply(&stream(&gateway_definitions())).ok();
    eventually("the kinds are served", || (plane.apply(PLATFORM).code == 0).then_some(()));

    let astray = plane.apply(&route("astray", "{name: front, namespace: edge, sectionName: https}", SHOP));
    assert!(!astray.stderr.contains("backoffice"), "{}", astray.stderr);
    astray.warned(&[
        "gateway/section",
        "will not attach to Gateway edge/front: it has no listener named https",
        "set sectionName to",
        "web",
    ]);
    plane.apply(&route("fine", FRONT, SHOP)).accepted();
    plane
        .apply(&route("pods-port", FRONT, "{name: cart, port: 8080}"))
        .rejected(&["gateway/backend-port", "use port 80"]);

    // Only the watch finds a Gateway by its name alone.
    eventually("the Gateways are watched", || {
        let run = plane.run(
            "kubectl",
            "create --dry-run=server --validate=false -f -",
            &route("lost", "{name: front}", SHOP),
        );
        run.stderr.contains("set its namespace to edge").then_some(())
    });

    let kubeconfig = plane.kubeconfig.to_str().unwrap();
    let snapshot = foregate(&["snapshot", "--kubeconfig", kubeconfig], "").ok().stdout;
    assert!(snapshot.contains("HTTPRoute") && !snapshot.contains("hunter2"), "{snapshot}");
    let audit =
        |source: &[&str]| foregate(&[&["audit", "--format", "json"], source].concat(), "").json()["findings"].take();
    let live = audit(&["--kubeconfig", kubeconfig]);
    assert_says(&live.to_string(), &["gateway/section", "backoffice"]);
    assert_eq!(audit(&["--cluster", &plane.file("snapshot.json", &snapshot)]), live);
}

#[test]
fn fix_supplies_the_parents_namespace_and_the_services_port() {
    let folder = tempfile::tempdir().unwrap();
    let [cluster, file] = ["cluster.yaml", "route.yaml"].map(|name| folder.path().join(name).display().to_string());
    std::fs::write(&cluster, PLATFORM).unwrap();
    std::fs::write(&file, route("cart", "name: front", "{name: cart, port: 8080}")).unwrap();
    let diff = foregate(&["fix", &file, "--cluster", &cluster, "--unsafe", "--diff"], "");
    assert!(diff.stdout.contains("namespace: edge") && !diff.stdout.contains("hunter2"), "{}", diff.stdout);
    foregate(&["fix", &file, "--cluster", &cluster, "--unsafe"], "").ok();
    let fixed = route("cart", "name: front\n      namespace: edge", "{name: cart, port: 80}");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), fixed);
}

#[test]
fn check_reports_the_routes_that_a_gateways_change_detaches() {
    let cluster = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    std::fs::write(&cluster, format!("{PLATFORM}---\n{}", route("shop", FRONT, SHOP))).unwrap();
    let closed = PLATFORM.split("---").nth(2).unwrap().edit("from: All", "from: Same");
    let run = foregate(&["check", "-", "--cluster", cluster.path().to_str().unwrap()], &closed);
    assert_says(&run.stdout, &["error[gateway/not-allowed]: HTTPRoute default/shop will not attach"]);
}
