//! The webhook behind a real API server, driven by kubectl and Helm.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, eventually};

fn pinned(name: &str) -> Value {
    deployment(name, json!({}), json!({"nodeSelector": {"pool": "batch"}}))
}

fn plain(name: &str) -> Value {
    deployment(name, json!({}), json!({}))
}

#[test]
fn the_founding_faults_are_denied_and_explained() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&(two_pools() + &eks_webhooks() + &stream([&ingress_class()]))).ok();
    let _webhook = Webhook::install(&plane, "", &[]);

    plane.apply(&stream([&plain("api")])).accepted();
    let wrong_port = service("api", json!([{"port": 80, "targetPort": 3000}]));
    plane.apply(&wrong_port.to_string()).rejected(&[
        "[service/target-port]",
        "declare only 8080",
        "targetPort: 8080",
        "containerPort: 3000",
    ]);
    plane
        .apply(&stream(&[service("api", json!([{"port": 80, "targetPort": 8080}])), ingress("door", "api", 81)]))
        .rejected(&["[ingress/backend-port]", "has no port 81"]);
    plane.apply(&pinned("job").to_string()).rejected(&[
        "[schedule/taint]",
        "dedicated=batch:NoSchedule",
        "{key: dedicated, operator: Equal",
    ]);
    let huge = deployment("huge", cpu("150"), json!({}));
    plane.apply(&huge.to_string()).rejected(&["[schedule/too-large]", "offers 3920m"]);

    let template = with(huge["spec"]["template"].clone(), json!({"spec": {"restartPolicy": "Never"}}));
    let batch =
        |kind, spec| json!({"apiVersion": "batch/v1", "kind": kind, "metadata": {"name": "huge"}, "spec": spec});
    let others = ["StatefulSet", "DaemonSet", "ReplicaSet"].map(|kind| with(huge.clone(), json!({"kind": kind})));
    let jobs = [
        batch("Job", json!({"template": template})),
        batch("CronJob", json!({"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}})),
    ];
    for object in others.iter().chain(&jobs).chain([&pod("huge", cpu("150"), json!({}))]) {
        plane
            .apply(&object.to_string())
            .rejected(&[&format!("[schedule/too-large] {} default/huge", object["kind"].as_str().unwrap())]);
    }

    let dry_run = |object: &Value| plane.run("kubectl", "apply --dry-run=server -f -", &object.to_string());
    dry_run(&ingress("dry", "api", 81)).rejected(&["has no port 81"]);
    dry_run(&ingress("dry", "api", 80)).accepted();
    assert_eq!(plane.kubectl("get ingress,deployment -o name").ok().stdout, "deployment.apps/api\n");

    let two_ports = service("api", json!([{"name": "a", "port": 80, "targetPort": 8080}, {"name": "b", "port": 9090}]));
    plane.apply(&two_ports.to_string()).accepted();
    plane
        .apply(
            &with(huge.clone(), json!({"metadata": {"annotations": {"foregate.dev/ignore": "schedule/too-large"}}}))
                .to_string(),
        )
        .accepted();
    plane.apply(&with(huge, json!({"metadata": {"namespace": "kube-system"}})).to_string()).accepted();
    plane
        .apply(&stream(&[mutating_webhook("policies", "own.example.com"), pinned("job")]))
        .warned(&["[schedule/taint]"]);
}

#[test]
fn a_fargate_label_miss_is_denied() {
    let plane = ControlPlane::api_only(&[]);
    let profile = json!({"name": "apps", "selectors": [{"namespace": "default", "labels": {"compute": "fargate"}}]});
    let eksctl = json!({"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": "demo"}, "fargateProfiles": [profile]});
    let _webhook = Webhook::install(&plane, "", &["--eksctl", &plane.file("eksctl.json", &eksctl.to_string())]);
    let labelled = |value| {
        with(plain("api"), json!({"spec": {"template": {"metadata": {"labels": {"compute": value}}}}})).to_string()
    };
    plane
        .apply(&labelled("Fargate"))
        .rejected(&["[fargate/no-profile]", "wants the label compute=fargate, and the pod has compute=Fargate"]);
    plane.apply(&labelled("fargate")).accepted();
}

#[test]
fn a_patched_pod_is_bound_by_the_scheduler() {
    let plane = ControlPlane::start();
    plane.apply(&two_pools()).ok();
    let _webhook = Webhook::install(&plane, "tolerableTaints: [dedicated]", &[]);
    plane
        .apply(&pod("bare", json!({}), json!({"nodeSelector": {"pool": "batch"}})).to_string())
        .warned(&["added the toleration {key: dedicated"]);
    plane.apply(&pinned("job").to_string()).warned(&["Foregate adds to its pods", "{key: dedicated"]);
    for app in ["bare", "job"] {
        let bound = eventually("the pod is bound", || {
            plane.pods_of(app).into_iter().find(|pod| pod["spec"]["nodeName"] == "batch")
        });
        assert_eq!(bound["metadata"]["annotations"]["foregate.dev/patched"], "pinned-toleration");
    }
    assert_eq!(
        plane.get("/apis/apps/v1/namespaces/default/deployments/job")["spec"]["template"]["spec"]["tolerations"],
        Value::Null
    );
}

#[test]
fn a_fault_that_predates_the_webhook_blocks_nothing() {
    let plane = ControlPlane::start();
    plane.apply(&(two_pools() + &stream([&deployment("old", cpu("150"), json!({}))]))).ok();
    eventually("its first pod exists", || plane.pods_of("old").pop());
    let _webhook = Webhook::install(&plane, "", &[]);

    plane.kubectl("patch deployment old -p {\"spec\":{\"replicas\":2}}").warned(&["[schedule/too-large]"]);
    plane.kubectl("scale deployment old --replicas=3").ok();
    plane.kubectl("label deployment old team=a").ok();
    eventually("its pods are still created", || (plane.pods_of("old").len() == 3).then_some(()));

    plane.kubectl("set resources deployment old --requests=cpu=100m").accepted();
    eventually("the cured revision has a pod", || {
        plane.pods_of("old").into_iter().find(|pod| pod["spec"]["nodeName"] == "plain")
    });
    plane.kubectl("set resources deployment old --requests=cpu=151").rejected(&["[schedule/too-large]"]);
    plane.kubectl("rollout undo deployment old").ok();
    let stored = plane.get("/apis/apps/v1/namespaces/default/deployments/old");
    assert_eq!(stored["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"], "150");
}

#[test]
fn helms_own_chart_installs_and_upgrades_without_a_warning() {
    let plane = ControlPlane::start();
    plane.apply(&two_pools()).ok();
    let webhook = Webhook::install(&plane, "", &[]);
    for arguments in ["create demo", "install demo ./demo", "upgrade demo ./demo --set replicaCount=2,image.tag=1.27"] {
        plane.run("helm", arguments, "").accepted();
    }
    // Without a kubelet the test Pod never ends, so Helm would wait for ever.
    let test_pod =
        plane.run("helm", "template demo ./demo --show-only templates/tests/test-connection.yaml", "").ok().stdout;
    plane.apply(&test_pod).accepted();
    assert!(!webhook.daemon.log().contains("\"decision\""), "{}", webhook.daemon.log());
}

#[test]
fn healthy_changes_pass_in_any_order() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&(two_pools() + &stream([&ingress_class()]))).ok();
    let _webhook = Webhook::install(&plane, "", &[]);
    let front = |name: &str, target: &str| service(name, json!([{"port": 80, "targetPort": target}]));

    for (round, order) in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]].iter().enumerate() {
        let name = format!("app{round}");
        let objects = [plain(&name), front(&name, "http"), ingress(&name, &name, 80)];
        plane.apply(&stream(order.iter().map(|index| &objects[*index]))).ok();
        plane
            .apply(&stream(&objects.map(|object| with(object, json!({"metadata": {"labels": {"settled": "yes"}}})))))
            .accepted();
    }
    let renamed = |name| {
        [deployment(name, json!({"ports": [{"name": "web", "containerPort": 8080}]}), json!({})), front(name, "web")]
    };
    plane.apply(&stream(&renamed("app0"))).ok();
    plane.apply(&stream(renamed("app1").iter().rev())).ok();
}

#[test]
fn a_change_made_a_moment_earlier_counts() {
    let plane = ControlPlane::api_only(&[]);
    let ports = |port: u32| json!([{"port": port, "targetPort": 8080}]);
    plane.apply(&(two_pools() + &stream(&[ingress_class(), plain("api"), service("api", ports(999))]))).ok();
    let _webhook = Webhook::install(&plane, "", &[]);
    for round in 1000..1200 {
        plane.call("PATCH", "/api/v1/namespaces/default/services/api", &json!({"spec": {"ports": ports(round)}})).ok();
        let created = plane.create(&ingress("door", "api", round)).ok();
        assert_eq!(created.warnings, Vec::<String>::new());
        plane.call("DELETE", "/apis/networking.k8s.io/v1/namespaces/default/ingresses/door", &Value::Null).ok();
    }
    assert_eq!(plane.create(&ingress("door", "api", 999)).status, 403);
}

#[test]
fn a_denial_that_cannot_be_confirmed_warns() {
    let plane = ControlPlane::api_only(&[]);
    let role = |verbs| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "reader"}, "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}]});
    plane
        .apply(&stream(&[role(json!(["list", "watch"])), ingress_class(), service("api", json!([{"port": 80}]))]))
        .ok();
    plane.kubectl("create serviceaccount reader").ok();
    plane.kubectl("create clusterrolebinding reader --clusterrole=reader --serviceaccount=default:reader").ok();
    let kubeconfig = plane.kubeconfig_for("reader", plane.kubectl("create token reader").ok().stdout.trim());
    let webhook = Webhook::spawn("", &["--kubeconfig", &kubeconfig]).ready();
    let wrong = ingress("door", "api", 81);
    assert_eq!(webhook.review("/validate", &wrong)["allowed"], false);

    // Open watches outlive the permission to list, so the cache stays as it is.
    plane.apply(&role(json!(["watch"])).to_string()).ok();
    let answer = eventually("the denial becomes a warning", || {
        Some(webhook.review("/validate", &wrong)).filter(|answer| answer["allowed"] == true)
    });
    crate::support::assert_says(&answer["warnings"].to_string(), &["could not be confirmed", "has no port 81"]);
    crate::support::assert_says(&webhook.admin("/metrics").body, &["foregate_trouble_total{reason=\"unconfirmed\"}"]);
}
