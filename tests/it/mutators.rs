//! The chart, beside the policy engines and injectors of a real cluster.

use serde_json::{Value, json};

use crate::safety::{eks_with_karpenter, selecting};
use crate::support::manifests::*;
use crate::support::process::Run;
use crate::support::{ControlPlane, Webhook, assert_says, chart, eventually, foregate};

const UNKNOWN: &str = "sizer.example.com";
const DRY_RUNS: &str = "{dryRunPods: {enabled: true}}";

fn custom(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn kyverno_policy(name: &str, resources: Value, patch: Value) -> Value {
    let rule =
        json!({"name": name, "match": {"any": [{"resources": resources}]}, "mutate": {"patchStrategicMerge": patch}});
    custom("kyverno.io/v1", "ClusterPolicy", name, json!({"rules": [rule]}))
}

/// Kyverno with a policy that adds a label, an idle Gatekeeper, Istio, and the VPA for another workload.
fn add_usual_mutators(plane: &ControlPlane) {
    let assign = with(
        definition("mutations.gatekeeper.sh/v1", "Assign", "Cluster"),
        json!({"metadata": {"name": "assign.mutations.gatekeeper.sh"}, "spec": {"names": {"plural": "assign"}}}),
    );
    let kinds = [
        assign,
        definition("kyverno.io/v1", "ClusterPolicy", "Cluster"),
        definition("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "Namespaced"),
    ];
    plane.apply(&stream(&kinds)).ok();
    plane.kubectl("wait --for=condition=Established crd --all").ok();
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "other"});
    let objects = [
        mutating_webhook("kyverno-resource-mutating-webhook-cfg", "mutate.kyverno.svc-fail"),
        mutating_webhook("gatekeeper-mutating-webhook-configuration", "mutation.gatekeeper.sh"),
        mutating_webhook("vpa-webhook-config", "vpa.k8s.io"),
        mutating_webhook("istio-sidecar-injector", "namespace.sidecar-injector.istio.io"),
        kyverno_policy("team", json!({"kinds": ["Pod"]}), json!({"metadata": {"labels": {"+(team)": "shop"}}})),
        custom("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "other", json!({"targetRef": target})),
    ];
    plane.apply(&stream(&objects)).ok();
}

/// The chart with these values, and the server on loopback in place of its pods.
fn install(plane: &ControlPlane, values: &str) -> Webhook {
    let profile = json!({"name": "apps", "selectors": [{"namespace": "default", "labels": {"compute": "fargate"}}]});
    let eksctl = json!({"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": "demo"}, "fargateProfiles": [profile]});
    let text = eksctl.to_string();
    let eksctl = plane.file("eksctl.json", &text);
    let mut flags = vec!["--eksctl", &eksctl];
    if chart::render_with(values, &[]).ok().stdout.contains("--dry-run-pods") {
        flags.push("--dry-run-pods");
    }
    let values_file = plane.file("values.yaml", values);
    let account = chart::apply(plane, &["--values", &values_file, "--set", "webhook.enabled=false"]);
    let server = Webhook::in_pod(&account, &flags).ready();
    // The chart must know of the Fargate profiles too, or it sends no workload to the mutating webhook.
    let values = with(foregate_manifests::single_value(values).unwrap(), json!({"eks": {"eksctl": text}}));
    plane.apply(&chart::on_loopback(&values.to_string(), &server)).ok();
    chart::await_probe(plane);
    // The API server answers 429 for a new CRD until it has filled its own cache, and the kind is stale meanwhile.
    eventually("every watch works", || chart::watches_every_kind(&server.admin("/metrics").body).then_some(()));
    server
}

fn try_out(plane: &ControlPlane, object: &Value) -> Run {
    plane.run("kubectl", "apply --dry-run=server -f -", &object.to_string())
}

fn on_tainted_pool(name: &str) -> Value {
    selecting(name, json!({"pool": "batch"}))
}

fn assert_founding_faults_are_stopped(plane: &ControlPlane) {
    let apply = |object: Value| plane.apply(&object.to_string());
    apply(deployment("api", json!({}), json!({}))).accepted();
    apply(service("api", json!([{"port": 80, "targetPort": 3000}]))).rejected(&["[service/target-port]"]);
    apply(service("api", json!([{"port": 80}]))).warned(&["[service/target-port]"]);
    assert_eq!(plane.get("/api/v1/namespaces/default/services/api")["spec"]["ports"][0]["targetPort"], 8080);
    apply(on_tainted_pool("job")).rejected(&["[schedule/taint]"]);
    apply(deployment("huge", cpu("1500"), json!({}))).rejected(&["[schedule/too-large]"]);
    let misplaced = json!({"metadata": {"labels": {"compute": "fargate"}}});
    apply(with(deployment("bill", json!({}), json!({})), misplaced)).warned(&["copied the label compute=fargate"]);
    let only_fargate = selecting("mail", json!({"eks.amazonaws.com/compute-type": "fargate"}));
    let misspelt = json!({"spec": {"template": {"metadata": {"labels": {"compute": "fargte"}}}}});
    apply(with(only_fargate, misspelt)).rejected(&["will stay Pending"]);
}

fn as_admin(plane: &ControlPlane, arguments: &[&str], input: &str) -> Run {
    foregate(&[arguments, &["--kubeconfig", plane.kubeconfig.to_str().unwrap()]].concat(), input)
}

#[test]
fn beside_the_usual_mutators_only_a_fault_that_one_cures_is_admitted() {
    let plane = eks_with_karpenter();
    add_usual_mutators(&plane);
    let _server = install(&plane, "{}");
    assert_founding_faults_are_stopped(&plane);

    let jobs = json!({"kinds": ["Pod"], "selector": {"matchLabels": {"app": "job"}}});
    let tolerations = json!({"spec": {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}});
    plane.apply(&kyverno_policy("tolerate", jobs, tolerations).to_string()).ok();
    plane.apply(&on_tainted_pool("job").to_string()).warned(&["Kyverno's ClusterPolicy tolerate"]);
    plane.apply(&on_tainted_pool("other").to_string()).rejected(&["[schedule/taint]"]);
    assert!(!as_admin(&plane, &["audit"], "").stdout.contains("weakened"));
}

#[test]
fn an_unknown_webhook_weakens_enforcement_and_everything_says_so() {
    let plane = eks_with_karpenter();
    plane.apply(&mutating_webhook("sizer", UNKNOWN).to_string()).ok();
    let server = install(&plane, "{}");
    let doomed = on_tainted_pool("job").to_string();
    plane.apply(&doomed).warned(&["[schedule/taint]", UNKNOWN, "dryRunPods.enabled", "mutators:"]);
    server.await_metric(&format!("foregate_unknown_mutator{{mutator=\"{UNKNOWN}\"}} 1"));
    assert_says(&server.daemon.log(), &["Enforcement is weakened by the mutating webhook"]);
    server.await_metric(&format!("foregate_weakened_total{{mutator=\"{UNKNOWN}\"}} 1"));

    let weakened = format!("enforcement is weakened by {UNKNOWN}");
    let audit = as_admin(&plane, &["audit"], "").stdout;
    assert_says(&audit, &["WEAKENED BY", "dryRunPods.enabled", "The installed configuration was used"]);
    assert_says(audit.lines().last().unwrap(), &[&weakened]);
    assert!(!audit.contains("would deny nothing"), "{audit}");
    let another = on_tainted_pool("another").to_string();
    assert_says(&as_admin(&plane, &["check", "-", "--live"], &another).ok().stdout, &[&weakened]);
    assert_says(&as_admin(&plane, &["fix", "-", "--live", "--diff"], &another).stderr, &["is weakened by", UNKNOWN]);

    // The user's own dry run settles it, for a Pod as for a Deployment.
    let bare = pod("bare", json!({}), json!({"nodeSelector": {"pool": "batch"}})).to_string();
    for manifest in [another, bare] {
        let settled = as_admin(&plane, &["check", "-", "--live", "--dry-run"], &manifest);
        assert_eq!(settled.code, 1, "{settled:?}");
        assert_says(&settled.stdout, &["schedule/taint", "still had this fault"]);
    }

    // `audit` follows what is installed.
    let cleared = format!("{{config: {{mutators: {{{UNKNOWN}: []}}}}}}");
    plane.apply(&chart::on_loopback(&cleared, &server)).ok();
    let audit = as_admin(&plane, &["audit"], "").stdout;
    assert!(audit.contains("Enforcement would deny") && !audit.contains("weakened"), "{audit}");
}

#[test]
fn the_charts_notes_name_an_unknown_webhook() {
    let plane = chart::plane();
    plane.apply(&(eks_webhooks() + &stream([&mutating_webhook("sizer", UNKNOWN)]))).ok();
    let notes = |flags: &str| chart::upgrade(&plane, chart::PATH, flags).ok().stdout;
    assert_says(&notes(""), &[&format!("Enforcement is weakened by {UNKNOWN}.\n"), "dryRunPods.enabled"]);
    for cure in ["--set dryRunPods.enabled=true", "--set config.harmlessWebhooks={sizer}"] {
        assert!(!notes(cure).contains("is weakened by"), "{cure}");
    }
}

#[test]
fn dry_runs_keep_enforcement_on_beside_an_unknown_webhook() {
    let plane = eks_with_karpenter();
    add_usual_mutators(&plane);
    plane.apply(&mutating_webhook("sizer", UNKNOWN).to_string()).ok();
    let server = install(&plane, DRY_RUNS);
    assert_founding_faults_are_stopped(&plane);
    assert!(!server.admin("/metrics").body.contains(UNKNOWN));
    assert_eq!(plane.get("/api/v1/pods")["items"], json!([]));

    // A second Foregate is the unknown webhook that really cures: it gives pods a toleration.
    let kubeconfig = plane.kubeconfig.to_str().unwrap();
    let curing = Webhook::spawn("tolerableTaints: [dedicated]", &["--kubeconfig", kubeconfig]).ready();
    let mut registration = mutating_webhook("curing", "curing.example.com");
    registration["webhooks"][0]["clientConfig"] =
        json!({"url": format!("{}/mutate", curing.url), "caBundle": curing.identity.ca_bundle()});
    plane.apply(&registration.to_string()).ok();
    eventually("the cured fault is admitted", || (try_out(&plane, &on_tainted_pool("job")).code == 0).then_some(()));
    plane.apply(&deployment("huge", cpu("1500"), json!({})).to_string()).rejected(&["still had this fault"]);
}

#[test]
fn the_account_can_try_a_pod_but_not_store_one() {
    let plane = ControlPlane::api_only(&[]);
    let account = chart::apply(&plane, &["--set", "dryRunPods.enabled=true,webhook.enabled=false"]);
    let create = |flags: &str| {
        let named = with(
            pod("", json!({}), json!({})),
            json!({"metadata": {"name": null, "generateName": "any-", "labels": null}}),
        );
        plane.run("kubectl", &format!("--kubeconfig {account} create --validate=false -f -{flags}"), &named.to_string())
    };
    // The API server takes a moment to load a policy.
    let refused = eventually("the policy is in force", || Some(create("")).filter(|run| run.code != 0));
    assert_says(&refused.stderr, &["may only make dry runs"]);
    create(" --dry-run=server").ok();
}
