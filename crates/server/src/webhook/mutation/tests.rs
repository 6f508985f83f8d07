//! Every patch applies, only adds, removes its finding, adds none, and leaves nothing for a second pass.

use foregate_engine::change::Write;
use foregate_engine::config::Config;
use foregate_engine::{AdmissionOptions, Engine, Webhook};
use foregate_model::Kind;
use foregate_testing::{EditText, cluster, deployment, node, object, service};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn read(json: &Value) -> Object {
    Object::from_json(
        Kind::find(json["apiVersion"].as_str().unwrap(), json["kind"].as_str().unwrap()).unwrap(),
        &json.to_string(),
        "default",
    )
    .unwrap()
}

fn assert_converges(expected: Patch, config: &str, cluster_yaml: &str, mut json: Value) {
    let (engine, cluster) = (
        Engine::new(Config::from_value(foregate_manifests::single_value(config).unwrap()).unwrap()),
        cluster(cluster_yaml),
    );
    let write = |json: &Value| Write { object: read(json), replaces: None };
    let forecast = |json: &Value| engine.forecast(&write(json), &cluster).findings;
    let patches = |json: &Value| {
        let options = AdmissionOptions {
            webhook: Webhook::Mutating,
            sender: None,
            work_limit: usize::MAX,
            apply: Default::default(),
        };
        let findings = engine.admit(&write(json), &cluster, options).findings;
        Vec::from_iter(findings.into_iter().filter(|judged| judged.patch().is_some()))
    };
    let before = forecast(&json);
    let repairs = patches(&json);
    assert_eq!(
        repairs.iter().filter_map(|judged| Some(judged.repair()?.0)).collect::<Vec<_>>(),
        [expected],
        "{before:#?}"
    );

    let patch = patch(&read(&json), &json.to_string(), &repairs).unwrap();
    let only_adds = |operation: &json_patch::PatchOperation| {
        matches!(operation, json_patch::PatchOperation::Add(_))
            || json.pointer(operation.path().as_str()) == Some(&Value::Null)
    };
    assert!(patch.iter().all(only_adds), "{patch}");
    json_patch::patch(&mut json, &patch).unwrap();

    assert_eq!(recorded(&read(&json)).collect::<Vec<_>>(), [expected]);
    assert!(patches(&json).is_empty());
    for after in forecast(&json) {
        assert!(
            before.iter().any(|old| old.is_same_fault(&after)) && !repairs.iter().any(|old| old.is_same_fault(&after)),
            "{after:#?}"
        );
    }
}

/// Keys with the characters that a JSON pointer must escape.
fn key() -> impl Strategy<Value = String> {
    "k[a-z~]{0,4}(\\.io/[a-z~01/]{1,5})?"
}

/// An object whose `metadata.annotations` is absent, null, empty or in use.
fn manifest(api_version: &'static str, kind: &'static str) -> impl Strategy<Value = Value> {
    let annotations = prop_oneof![
        Just(json!({})),
        Just(json!({"annotations": null})),
        Just(json!({"annotations": {}})),
        key().prop_map(|key| json!({"annotations": {key: "x"}}))
    ];
    annotations.prop_map(move |mut metadata| {
        metadata["name"] = "api".into();
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
    })
}

fn tolerations() -> impl Strategy<Value = Value> {
    prop_oneof![
        Just(json!({})),
        Just(json!({"tolerations": null})),
        Just(json!({"tolerations": []})),
        Just(json!({"tolerations": [{"key": "other", "operator": "Exists"}]}))
    ]
}

fn tainted(key: &str, value: &str, effect: &str) -> String {
    node("plain", "", "")
        + &node(
            "special",
            "pool: special",
            &format!("taints: [{}]", json!({"key": key, "value": value, "effect": effect})),
        )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn pinned_toleration(mut pod in manifest("v1", "Pod"), mut spec in tolerations(), key in key(), value in "[a-z0-9]{0,3}", effect in "NoSchedule|NoExecute") {
        (spec["nodeSelector"], spec["containers"]) = (json!({"pool": "special"}), json!([{"name": "main"}]));
        pod["spec"] = spec;
        assert_converges(Patch::PinnedToleration, &json!({"tolerableTaints": [key]}).to_string(), &tainted(&key, &value, &effect), pod);
    }

    #[test]
    fn extended_resource_toleration(mut pod in manifest("v1", "Pod"), mut spec in tolerations(), key in "[a-z]{1,4}\\.com/[a-z~]{1,4}", value in "[a-z]{0,3}") {
        spec["containers"] = json!([{"name": "main", "resources": {"limits": {&key: 1}}}]);
        pod["spec"] = spec;
        let nodes = tainted(&key, &value, "NoSchedule");
        let (plain, special) = nodes.split_at(nodes.rfind("---").unwrap());
        assert_converges(Patch::ExtendedResourceToleration, "", &(plain.to_owned() + &special.edit("cpu: 4", &format!("{key}: 2, cpu: 4"))), pod);
    }

    #[test]
    fn fargate_label(mut workload in manifest("apps/v1", "Deployment"), key in key(), value in "[a-z0-9]{1,3}", has_labels: bool) {
        workload["metadata"]["labels"] = json!({&key: value});
        workload["spec"] = json!({"template": {"spec": {"containers": [{"name": "main"}]}}});
        if has_labels {
            workload["spec"]["template"]["metadata"] = json!({"labels": {"app": "api"}});
        }
        let profiles = format!("fargateProfiles: [{}]", json!({"name": "apps", "selectors": [{"namespace": "default", "labels": {key: value}}]}));
        assert_converges(Patch::FargateLabel, "", &object("eksctl.io/v1alpha5", "ClusterConfig", "demo", &profiles), workload);
    }

    #[test]
    fn target_type(mut ingress in manifest("networking.k8s.io/v1", "Ingress"), port in 1..65536) {
        ingress["spec"] = json!({"ingressClassName": "alb", "defaultBackend": {"service": {"name": "api", "port": {"number": port}}}});
        let class = object("networking.k8s.io/v1", "IngressClass", "alb", "spec: {controller: ingress.k8s.aws/alb}");
        let controller = deployment("aws-load-balancer-controller", "", "").edit("image: aws-load-balancer-controller", "image: 'aws-load-balancer-controller:v2.11.0'");
        let backend = deployment("api", "", "") + &service("api", &format!("selector: {{app: api}}, ports: [{{port: {port}}}]"));
        assert_converges(Patch::TargetType, "", &(node("a", "", "") + &class + &controller + &backend), ingress);
    }

    #[test]
    fn target_port(mut front in manifest("v1", "Service"), port in 1..1000, declared in 1000..65536) {
        front["spec"] = json!({"selector": {"app": "api"}, "ports": [{"port": port}]});
        assert_converges(Patch::TargetPort, "", &deployment("api", &format!("ports: [{{containerPort: {declared}}}]"), ""), front);
    }
}
