//! What the chart keeps away from the webhooks would have got an empty answer.

use std::collections::BTreeSet;

use foregate_model::findings::repair::Patch;
use serde_json::{Value, json};

use crate::support::control_plane::collection;
use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, assert_says, chart, eventually};

const GPU: &str = "example.com/gpu";
const ROLLOUTS: &str = "argoproj.io/v1alpha1";

/// A cluster in which each patch can be made.
fn install(plane: &ControlPlane, config: &Value, has_fargate: bool) -> Webhook {
    // EKS itself would tolerate `NoSchedule`.
    let gpus = node("gpus", json!({}), json!([{"key": GPU, "effect": "NoExecute"}]));
    let gpus = with(gpus, json!({"status": {"allocatable": {GPU: "4"}, "capacity": {GPU: "4"}}}));
    let class =
        with(ingress_class(), json!({"metadata": {"name": "alb"}, "spec": {"controller": "ingress.k8s.aws/alb"}}));
    let image = json!({"image": "example.com/aws-load-balancer-controller:v2.11.0"});
    let controller = deployment("aws-load-balancer-controller", image, json!({}));
    let runtime = json!({
        "apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "batch"}, "handler": "runc",
        "scheduling": {"nodeSelector": {"pool": "batch"}},
    });
    let [api, lone] = ["api", "lone"].map(|name| deployment(name, json!({}), json!({})));
    let rollouts = definition(ROLLOUTS, "Rollout", "Namespaced");
    let stored = [gpus, class, controller, runtime, api, lone, service("api", json!([{"port": 8080}])), rollouts];
    plane.apply(&(two_pools() + &stream(&stored))).ok();
    plane.kubectl("wait --for=condition=Established crd --all").ok();
    let profile = json!({"name": "apps", "selectors": [{"namespace": "default", "labels": {"compute": "fargate"}}]});
    let eksctl = json!({"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": "demo"}, "fargateProfiles": [profile]});
    let file = plane.file("eksctl.json", &eksctl.to_string());
    let mut arguments = vec!["--kubeconfig", plane.kubeconfig.to_str().unwrap()];
    if has_fargate {
        arguments.extend(["--eksctl", &file]);
    }
    Webhook::spawn(&config.to_string(), &arguments).ready()
}

fn owned(object: &Value, api_version: &str, kind: &str) -> Value {
    let owner = json!({"apiVersion": api_version, "kind": kind, "name": "owner", "uid": "0", "controller": true});
    with(object.clone(), json!({"metadata": {"ownerReferences": [owner]}}))
}

fn ordinary_pod() -> Value {
    owned(&pod("web", cpu("100m"), json!({"nodeSelector": {"kubernetes.io/os": "linux"}})), "apps/v1", "ReplicaSet")
}

/// A Deployment, and its template in each other kind, with and without an owner.
fn in_every_kind(deployment: &Value) -> Vec<Value> {
    let as_kind = |version: &str, kind: &str, spec: Value| json!({"apiVersion": version, "kind": kind, "metadata": deployment["metadata"], "spec": spec});
    let spec = &deployment["spec"];
    let run = json!({"template": with(spec["template"].clone(), json!({"spec": {"restartPolicy": "Never"}}))});
    let [pod, set, job] = [
        as_kind("v1", "Pod", spec["template"]["spec"].clone()),
        as_kind("apps/v1", "ReplicaSet", spec.clone()),
        as_kind("batch/v1", "Job", run.clone()),
    ];
    let mut all = vec![
        owned(&pod, "apps/v1", "ReplicaSet"),
        owned(&pod, "example.com/v1", "Database"),
        owned(&set, "apps/v1", "Deployment"),
        owned(&set, "example.com/v1", "Deployment"),
        owned(&job, "batch/v1", "CronJob"),
        owned(deployment, "example.com/v1", "Database"),
        as_kind("v1", "ReplicationController", json!({"template": spec["template"]})),
        as_kind("batch/v1", "CronJob", json!({"schedule": "@daily", "jobTemplate": {"spec": run}})),
        as_kind(ROLLOUTS, "Rollout", spec.clone()),
    ];
    all.extend(["Deployment", "StatefulSet", "DaemonSet"].map(|kind| as_kind("apps/v1", kind, spec.clone())));
    all.extend([pod, set, job]);
    all
}

/// Objects that get each patch, their nearest neighbours, and objects that lack the fields which the conditions read.
fn written_cases() -> Vec<Value> {
    let gpu = json!({"resources": {"limits": {GPU: "1"}}});
    let term = json!({"matchExpressions": [{"key": "pool", "operator": "In", "values": ["batch"]}]});
    let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
    let init = with(gpu.clone(), json!({"name": "init", "image": "example.com/init:1"}));
    let labelled =
        |labels: Value| with(deployment("web", json!({}), json!({})), json!({"metadata": {"labels": labels}}));
    let deployments = [
        labelled(json!({"app": "web"})),
        labelled(json!({"compute": "fargate"})),
        deployment("web", gpu, json!({})),
        deployment("web", cpu("150"), json!({})),
        deployment("web", json!({}), json!({"initContainers": [init]})),
        deployment("web", json!({}), json!({"nodeSelector": {"kubernetes.io/os": "linux", "pool": "batch"}})),
        deployment("web", json!({}), json!({"affinity": {"nodeAffinity": required}})),
        deployment("web", json!({}), json!({"runtimeClassName": "batch"})),
    ];
    let mut all = Vec::from_iter(deployments.iter().flat_map(in_every_kind));
    for kind in in_every_kind(&labelled(json!({"app": "web"}))) {
        all.push(with(kind.clone(), json!({"spec": null})));
        all.push(with(kind, json!({"spec": {"template": {"metadata": null}}})));
    }
    let door = with(ingress("door", "api", 8080), json!({"spec": {"ingressClassName": "alb"}}));
    for (key, value) in
        [("target-type", "ip"), ("target-type", "instance"), ("target-type", ""), ("scheme", "internal")]
    {
        all.push(with(
            door.clone(),
            json!({"metadata": {"annotations": {format!("alb.ingress.kubernetes.io/{key}"): value}}}),
        ));
    }
    all.push(door);
    let balanced = json!({"type": "LoadBalancer", "loadBalancerClass": "service.k8s.aws/nlb", "allocateLoadBalancerNodePorts": false});
    for ports in [json!([{"port": 80}]), json!([{"port": 80, "targetPort": "http"}]), json!([{}]), Value::Null] {
        // Only such a record shows that a targetPort was left out.
        let applied =
            json!({"kubectl.kubernetes.io/last-applied-configuration": service("lone", ports.clone()).to_string()});
        let plain = with(service("lone", ports), json!({"metadata": {"annotations": applied}}));
        all.push(with(plain.clone(), json!({"metadata": {"name": null, "generateName": "lone-"}})));
        all.push(with(plain.clone(), json!({"spec": balanced})));
        all.push(plain);
    }
    all.push(with(
        labelled(json!({"app": "web"})),
        json!({"apiVersion": ROLLOUTS, "kind": "Rollout", "spec": {"template": "text"}}),
    ));
    all
}

/// Of each rule's golden manifests, the built-in kinds that a webhook is sent, and a controller's Pod of each template.
fn golden_cases() -> Vec<Value> {
    let mut seen = BTreeSet::new();
    let mut all = Vec::new();
    for rule in foregate_engine::rules::all() {
        let wanted = if rule.patches.is_empty() { 2 } else { usize::MAX };
        for case in foregate_testing::golden::cases(rule.id).into_iter().take(wanted) {
            let Ok(object) = foregate_manifests::single_value(&case.manifest) else { continue };
            let is_built_in = ["v1", "apps/v1", "batch/v1", "networking.k8s.io/v1", "policy/v1", "autoscaling/v2"]
                .iter()
                .any(|version| object["apiVersion"] == *version);
            if !is_built_in || !object["kind"].is_string() || !seen.insert(case.manifest) {
                continue;
            }
            let template = &object["spec"]["template"];
            if template.is_object() {
                all.push(with(ordinary_pod(), json!({"metadata": {"labels": template["metadata"]["labels"]}})));
                all.last_mut().unwrap()["spec"] = template["spec"].clone();
            }
            all.push(with(object, json!({"metadata": {"namespace": "default"}})));
        }
    }
    all
}

/// The status of a dry run, its warnings, and the patches on record.
fn answer(plane: &ControlPlane, object: &Value) -> (u16, Vec<String>, Value) {
    let answer = plane.call("POST", &format!("{}?dryRun=All", collection(object)), object);
    let patched = answer.json()["metadata"]["annotations"]["foregate.dev/patched"].take();
    (answer.status, answer.warnings, patched)
}

/// How many reviews the creation of an object causes, for `/mutate` and for `/validate`.
fn calls(plane: &ControlPlane, server: &Webhook, object: &Value) -> [u32; 2] {
    let count = || {
        let metrics = server.admin("/metrics").body;
        ["mutate", "validate"].map(|webhook| {
            let start = format!("foregate_{webhook}_duration_seconds_count ");
            metrics.lines().find_map(|line| line.strip_prefix(&start)).unwrap().parse::<u32>().unwrap()
        })
    };
    let before = count();
    answer(plane, object);
    let after = count();
    [after[0] - before[0], after[1] - before[1]]
}

/// Sends each object through webhooks that get everything, and then through the chart's. Returns the patches made.
fn compare(plane: &ControlPlane, server: &Webhook, values: Value, objects: &[Value]) -> BTreeSet<String> {
    // An error in a condition then refuses the object.
    let narrow =
        chart::webhooks(with(values, json!({"webhook": {"failurePolicy": "Fail", "timeoutSeconds": 30}})), server);
    let mut wide = narrow.clone();
    for configuration in &mut wide {
        let hook = configuration["webhooks"][0].as_object_mut().unwrap();
        hook.remove("matchConditions");
        hook["rules"] = narrow[1]["webhooks"][0]["rules"].clone();
    }
    let [expected, got] = [(wide, [1, 1]), (narrow, [0, 0])].map(|(configurations, for_a_pod)| {
        chart::register(plane, &configurations);
        eventually("the new webhooks apply", || (calls(plane, server, &ordinary_pod()) == for_a_pod).then_some(()));
        Vec::from_iter(objects.iter().map(|object| answer(plane, object)))
    });
    for ((object, expected), got) in objects.iter().zip(&expected).zip(&got) {
        // On a busy machine a confirming read may be too slow.
        let is_slow = [expected, got].iter().any(|answer| answer.1.concat().contains("too slow"));
        assert!(expected == got || is_slow, "{object}\nwith every call: {expected:?}\nwith the chart's: {got:?}");
    }
    let records = got.iter().filter_map(|(_, _, patched)| patched.as_str());
    records.flat_map(|names| names.split(',')).map(str::to_owned).collect()
}

#[test]
fn with_every_patch_on_no_answer_changes() {
    let plane = ControlPlane::api_only(&[]);
    let config = json!({"tolerableTaints": ["dedicated"]});
    let server = install(&plane, &config, true);
    let values = json!({"config": config, "eks": {"cluster": "demo", "region": "eu-west-1"}});
    let made = compare(&plane, &server, values, &[written_cases(), golden_cases()].concat());
    let offered = foregate_engine::rules::all().flat_map(|rule| rule.patches).map(|patch| patch.name().to_owned());
    assert_eq!(made, offered.collect());
}

#[test]
fn on_the_oldest_kubernetes_a_scope_that_enforces_gets_its_patches() {
    let plane = ControlPlane::of_minor(29, &[]);
    let config = json!({"mode": "warn", "scopes": [{"namespaces": ["default"], "mode": "enforce"}]});
    let server = install(&plane, &config, false);
    let made = compare(&plane, &server, json!({"config": config}), &written_cases());
    let expected = [Patch::ExtendedResourceToleration, Patch::TargetPort, Patch::TargetType];
    assert_eq!(Vec::from_iter(made), expected.map(Patch::name));

    let web = with(deployment("web", json!({}), json!({})), json!({"metadata": {"labels": {"version": "1"}}}));
    let copy = owned(&with(web.clone(), json!({"kind": "ReplicaSet"})), "apps/v1", "Deployment");
    let named = service("web", json!([{"port": 80, "targetPort": "http"}]));
    assert_eq!([web, copy, named].map(|object| calls(&plane, &server, &object)), [[0, 1], [0, 0], [0, 1]]);

    // The conditions that these values leave out must compile there too.
    let any = chart::webhooks(json!({"webhook": {"followsValues": false}}), &server);
    chart::register(&plane, &any);
}

#[test]
fn the_values_decide_what_may_be_patched() {
    let mutating = |values: &str| {
        let rendered = chart::render_with(values, &["--show-only", "templates/webhooks.yaml"]).ok().stdout;
        rendered.split("kind: ValidatingWebhookConfiguration").next().unwrap().to_owned()
    };
    for (values, sent, kept_away) in [
        ("{}", "[pods]", "[deployments]"),
        ("{mode: warn}", "foregate-probe", "[pods]"),
        ("{config: {patches: {target-type: false}}}", "p.targetPort", "[ingresses]"),
        ("{extraArgs: [--eks-cluster=prod]}", "[deployments]", "nodeSelector"),
        ("{mode: warn, webhook: {followsValues: false}}", "nodeSelector", "poddisruptionbudgets"),
    ] {
        let rendered = mutating(values);
        assert_says(&rendered, &[sent]);
        assert!(!rendered.contains(kept_away), "{values}: {rendered}");
    }
}
