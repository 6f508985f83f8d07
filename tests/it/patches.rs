//! Patches at admission, and `foregate fix`.

mod fix;

use foregate_testing::EditText;
use serde_json::{Value, json};

use crate::support::control_plane::collection;
use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, eventually};

const TARGET_TYPE: &str = "/metadata/annotations/alb.ingress.kubernetes.io~1target-type";
const NLB_TARGET_TYPE: &str = "/metadata/annotations/service.beta.kubernetes.io~1aws-load-balancer-nlb-target-type";

fn stored(plane: &ControlPlane, object: &Value) -> Value {
    plane.get(&format!("{}/{}", collection(object), object["metadata"]["name"].as_str().unwrap()))
}

/// A cluster whose only capacity is Fargate, for pods labelled `compute: fargate`, with the load balancer controller.
fn fargate_cluster() -> (ControlPlane, String) {
    let plane = ControlPlane::api_only(&[]);
    let class = json!({"apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": {"name": "alb"}, "spec": {"controller": "ingress.k8s.aws/alb"}});
    let controller = deployment(
        "aws-load-balancer-controller",
        json!({"image": "example.com/aws-load-balancer-controller:v2.11.0"}),
        json!({}),
    );
    let backend = with(
        deployment("api", json!({}), json!({})),
        json!({"spec": {"template": {"metadata": {"labels": {"compute": "fargate"}}}}}),
    );
    let fargate_node = node("fargate-1", json!({"eks.amazonaws.com/compute-type": "fargate"}), json!([]));
    plane.apply(&stream(&[class, controller, backend, fargate_node, service("api", json!([{"port": 8080}]))])).ok();
    let lone =
        ["client", "server", "created", "helm"].map(|each| deployment(&format!("front-{each}"), json!({}), json!({})));
    let on_fargate = json!({"spec": {"template": {"metadata": {"labels": {"compute": "fargate"}}}}});
    plane.apply(&stream(&lone.map(|each| with(each, on_fargate.clone())))).ok();
    let profile = json!({"name": "apps", "selectors": [{"namespace": "default", "labels": {"compute": "fargate"}}]});
    let eksctl = json!({"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": "demo"}, "fargateProfiles": [profile]});
    let file = plane.file("eksctl.json", &eksctl.to_string());
    (plane, file)
}

fn mislabelled(name: &str) -> Value {
    with(deployment(name, json!({}), json!({})), json!({"metadata": {"labels": {"compute": "fargate"}}}))
}

/// One object for each patch that is not a toleration, with the field that it is given and the value.
fn patchable(suffix: &str) -> [(Value, &'static str, Value); 4] {
    let spec = json!({"selector": {"app": "api"}, "type": "LoadBalancer", "loadBalancerClass": "service.k8s.aws/nlb"});
    let balanced = with(service(&format!("nlb-{suffix}"), json!([{"port": 8080}])), json!({"spec": spec}));
    [
        (mislabelled(&format!("web-{suffix}")), "/spec/template/metadata/labels/compute", json!("fargate")),
        (
            with(ingress(&format!("door-{suffix}"), "api", 8080), json!({"spec": {"ingressClassName": "alb"}})),
            TARGET_TYPE,
            json!("ip"),
        ),
        (balanced, NLB_TARGET_TYPE, json!("ip")),
        (service(&format!("front-{suffix}"), json!([{"port": 80}])), "/spec/ports/0/targetPort", json!(8080)),
    ]
}

#[test]
fn each_patch_lands_and_stays_without_drift() {
    let (plane, eksctl) = fargate_cluster();
    let _webhook = Webhook::install(&plane, "", &["--eksctl", &eksctl]);
    for (suffix, flags) in [("client", ""), ("server", " --server-side")] {
        let cases = patchable(suffix);
        let manifests = stream(cases.iter().map(|(object, ..)| object));
        let kubectl = |verb: &str| plane.run("kubectl", &format!("{verb} -f -"), &manifests);
        let state = || {
            cases.each_ref().map(|(object, field, value)| {
                let stored = stored(&plane, object);
                assert_eq!(stored.pointer(field), Some(value), "{stored}");
                assert!(stored["metadata"]["annotations"]["foregate.dev/patched"].is_string(), "{stored}");
                (stored["metadata"]["resourceVersion"].clone(), stored["spec"].clone())
            })
        };
        kubectl(&format!("apply{flags}")).warned(&[
            "[fargate/no-profile]",
            "[alb/target-type]",
            "[nlb/target-type]",
            "[service/target-port]",
        ]);
        let first = state();
        kubectl(&format!("apply{flags}")).accepted();
        assert_eq!(state(), first);
        assert_eq!(kubectl(&format!("diff{flags}")).ok().stdout, "");
        kubectl("replace").ok();
        assert_eq!(state().map(|(_, spec)| spec), first.map(|(_, spec)| spec));
    }

    // Without a record of what was written, a target port that equals the port may have been meant.
    let [.., (front, ..)] = patchable("created");
    plane.run("kubectl", "create -f -", &front.to_string()).rejected(&["[service/target-port]"]);
    plane
        .apply(&with(front, json!({"spec": {"ports": [{"port": 80, "targetPort": 80}]}})).to_string())
        .rejected(&["[service/target-port]"]);

    let cases = patchable("helm");
    std::fs::create_dir_all(plane.folder().join("chart/templates")).unwrap();
    plane.file("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    for (revision, verb) in ["install", "upgrade"].iter().enumerate() {
        let labelled = cases.each_ref().map(|(object, ..)| {
            with(object.clone(), json!({"metadata": {"labels": {"revision": revision.to_string()}}}))
        });
        plane.file("chart/templates/all.yaml", &stream(&labelled).substitute("}}", "} }").substitute("}}", "} }"));
        plane.run("helm", &format!("{verb} shop ./chart"), "").ok();
        cases.iter().for_each(|(object, field, value)| {
            assert_eq!(stored(&plane, object).pointer(field), Some(value), "{verb} {object}")
        });
    }
}

#[test]
fn annotating_an_older_workload_changes_nothing_else() {
    let (plane, eksctl) = fargate_cluster();
    let template = with(mislabelled("old")["spec"]["template"].take(), json!({"spec": {"restartPolicy": "Never"}}));
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": mislabelled("old")["metadata"], "spec": {"template": template}});
    let objects = [mislabelled("old"), job];
    plane.apply(&stream(&objects)).ok();
    let specs = || objects.each_ref().map(|object| stored(&plane, object)["spec"].take());
    let before = specs();
    let _webhook = Webhook::install(&plane, "", &["--eksctl", &eksctl]);
    plane.kubectl("annotate deployment/old job/old team=a").ok();
    assert_eq!(specs(), before);
}

#[test]
fn a_gpu_pod_gets_its_toleration_and_keeps_it() {
    let plane = ControlPlane::start();
    let gpus = json!({"status": {"allocatable": {"nvidia.com/gpu": "4"}, "capacity": {"nvidia.com/gpu": "4"}}});
    let fenced = with(
        node("gpu", json!({}), json!([{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}])),
        gpus,
    );
    plane.apply(&(two_pools() + &stream([&fenced]))).ok();
    let _webhook = Webhook::install(&plane, "", &[]);
    let wants = json!({"resources": {"limits": {"nvidia.com/gpu": "1"}}});
    let manifests = stream(&[
        pod("bare", wants.clone(), json!({"tolerations": [{"key": "own", "operator": "Exists"}]})),
        deployment("train", wants, json!({})),
    ]);
    plane
        .apply(&manifests)
        .warned(&["added the toleration {key: nvidia.com/gpu, operator: Exists", "Foregate adds to its pods"]);
    for app in ["bare", "train"] {
        eventually("the pod is bound", || plane.pods_of(app).into_iter().find(|pod| pod["spec"]["nodeName"] == "gpu"));
    }
    let spec = || plane.pods_of("bare")[0]["spec"].clone();
    let bound = spec();
    plane.apply(&manifests).ok();
    assert_eq!(spec(), bound);
    assert_eq!(plane.run("kubectl", "diff -f -", &manifests).ok().stdout, "");
    let unlisted = deployment("job", json!({}), json!({"nodeSelector": {"pool": "batch"}}));
    plane
        .apply(&unlisted.to_string())
        .rejected(&["{key: dedicated, operator: Equal, value: \"batch\", effect: NoSchedule}"]);
}
