//! Questions that end at a NodePool or a Secret's maker, and those about a namespace or a budget.

use foregate_model::{Kind, ObjectRef};
use foregate_testing::EditText;

use super::{assert_well, serving, told};
use crate::rules::testing::status::*;
use crate::rules::testing::{assert_says, budget, hpa, node, running as ready_pod};
use crate::why::Question;

fn about(kind: Kind, name: &str) -> Question {
    Question::Object(ObjectRef::new(kind, if kind.is_namespaced() { "default" } else { "" }, name))
}

#[test]
fn a_pending_pod_leads_to_the_class_or_the_claim_of_its_pool() {
    let size = "resources: {requests: {cpu: 3}}";
    let pending = pod("api-1", "phase: Pending").edit("nodeName: a, ", "");
    let full = app(size, "") + &pending + &ready_pod("other", "a", size, "");
    let unready = node_pool("{type: Ready, status: 'False'}") + &node_class(NO_SUBNETS);
    let api = about(Kind::Deployment, "api");
    assert_says(
        &told(&api, &(full.clone() + &unready)),
        &["Broken NodePool main", "cause: status/node-pool EC2NodeClass main", "subnetSelectorTerms"],
    );
    let advice: Vec<String> =
        audited(&(full.clone() + &unready)).iter().map(|each| each.finding.fix.to_string()).collect();
    assert_says(&advice.join(" "), &["repair NodePool main"]);

    let working = node_pool(IS_READY) + &node_class(IS_READY);
    let refused = node_claim("11:59", "{type: Launched, status: Unknown, reason: Unauthorized}");
    assert_says(&told(&api, &(full + &working + &refused)), &["cause: status/node-pool NodeClaim main-x"]);
    assert_says(&told(&about(Kind::NodePool, "main"), &unready), &["cause: status/node-pool EC2NodeClass"]);
    assert_well(&about(Kind::NodePool, "main"), &working);
}

#[test]
fn a_late_secret_leads_to_its_maker() {
    let lacking = app("envFrom: [{secretRef: {name: login}}]", "")
        + &pod("api-1", &waiting("CreateContainerConfigError", r#"secret "login" not found"#));
    assert_says(
        &told(&about(Kind::Deployment, "api"), &(lacking + &external_secret(CANNOT_SYNC))),
        &["Broken Secret default/login", "cause: status/secret ExternalSecret default/login cannot make its Secret"],
    );
}

#[test]
fn a_namespace_shows_only_what_has_trouble() {
    let well = serving("web", "") + &node("a", "", "");
    let namespace = about(Kind::Namespace, "default");
    assert_well(&namespace, &well);
    let broken = told(&namespace, &(well.clone() + &app("", "") + &pod("api-1", &crashed("exitCode: 3"))));
    assert_says(&broken, &["2 workloads, of which 1 is not ready", "cause: status/crash-loop"]);
    assert!(!broken.contains("default/web"), "{broken}");
    assert_says(&told(&namespace, &(well + &external_secret(CANNOT_SYNC))), &["cause: status/secret"]);
}

#[test]
fn a_budget_that_allows_no_eviction_is_broken() {
    let with = |spec: &str| serving("api", "") + &node("a", "", "") + &budget("guard", "api", spec);
    let guard = about(Kind::PodDisruptionBudget, "guard");
    assert_says(&told(&guard, &with("minAvailable: 1")), &["blocks every drain", "use maxUnavailable: 1"]);
    assert_well(&guard, &with("maxUnavailable: 1"));
    let crashing = app("", "") + &pod("api-1", &crashed("exitCode: 3")) + &budget("guard", "api", "maxUnavailable: 1");
    assert_says(&told(&guard, &crashing), &["blocks every drain", "cause: status/crash-loop"]);
}

#[test]
fn an_autoscaler_leads_to_its_workload() {
    let crashing =
        app("resources: {requests: {cpu: 1}}", "") + &pod("api-1", &crashed("exitCode: 3")) + &hpa("maxReplicas: 3");
    assert_says(
        &told(&about(Kind::HorizontalPodAutoscaler, "scaler"), &crashing),
        &["scales Deployment default/api", "Broken Pod"],
    );
}
