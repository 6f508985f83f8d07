//! Behind a real API server, what would work is let in, and what would not is still kept out.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::process::{run, tool};
use crate::support::{ControlPlane, Webhook, assert_says, chart, eventually, foregate};

pub fn selecting(name: &str, labels: Value) -> Value {
    deployment(name, json!({}), json!({"nodeSelector": labels}))
}

fn pool(name: &str, labels: Value, taints: Value) -> Value {
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    let sizes = json!([{"key": "karpenter.k8s.aws/instance-category", "operator": "In", "values": ["c", "m", "r"]}]);
    let template = json!({"metadata": {"labels": labels}, "spec": {"nodeClassRef": class, "requirements": sizes, "taints": taints}});
    json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": {"template": template}})
}

/// EKS with one managed node, its usual webhooks, and Karpenter with an open pool and a tainted one.
pub fn eks_with_karpenter() -> ControlPlane {
    let plane = ControlPlane::api_only(&[]);
    let class = with(
        definition("karpenter.k8s.aws/v1", "EC2NodeClass", "Cluster"),
        json!({"metadata": {"name": "ec2nodeclasses.karpenter.k8s.aws"}, "spec": {"names": {"plural": "ec2nodeclasses"}}}),
    );
    let kinds = [
        definition("karpenter.sh/v1", "NodePool", "Cluster"),
        definition("karpenter.sh/v1alpha1", "NodeOverlay", "Cluster"),
        class,
    ];
    plane.apply(&(stream(&kinds) + &eks_webhooks())).ok();
    plane.kubectl("wait --for=condition=Established crd --all").ok();
    plane
        .apply(&stream(&[
            node("system", json!({"eks.amazonaws.com/nodegroup": "system"}), json!([])),
            json!({"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}}),
            pool("general", json!({"pool": "general"}), json!([])),
            pool(
                "batch",
                json!({"pool": "batch"}),
                json!([{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}]),
            ),
        ]))
        .ok();
    plane
}

fn released(object: Value) -> Value {
    with(object, json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "shop"}}}))
}

#[test]
fn on_eks_with_karpenter_a_release_is_still_denied_for_its_own_faults() {
    let plane = eks_with_karpenter();
    let _webhook = Webhook::install(&plane, "", &[]);
    let apply = |object: Value| plane.apply(&released(object).to_string());

    apply(deployment("api", json!({}), json!({}))).accepted();
    // Helm may be about to send a Deployment that listens on 80, so the Service is not patched.
    apply(service("api", json!([{"port": 80}]))).warned(&["[service/target-port]"]);
    assert_eq!(plane.get("/api/v1/namespaces/default/services/api")["spec"]["ports"][0]["targetPort"], 80);

    apply(selecting("job", json!({"pool": "batch"}))).rejected(&["[schedule/taint]", "NodePool batch"]);
    apply(deployment("huge", cpu("1500"), json!({}))).rejected(&["[schedule/too-large]", "NodePool general"]);
    apply(deployment("large", cpu("60"), json!({}))).accepted();
}

#[test]
fn helm_may_send_a_deployment_before_its_pool() {
    let plane = eks_with_karpenter();
    let _webhook = Webhook::install(&plane, "", &[]);
    let install = |name: &str, label: &str| {
        std::fs::create_dir_all(plane.folder().join(name).join("templates")).unwrap();
        let objects = [pool(name, json!({"pool": name}), json!([])), selecting(name, json!({"pool": label}))];
        plane.file(&format!("{name}/templates/all.yaml"), &stream(&objects));
        plane.file(&format!("{name}/Chart.yaml"), &format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}"));
        plane.run("helm", &format!("install {name} {}", plane.folder().join(name).display()), "")
    };
    install("render", "render").ok();
    install("other", "genral").rejected(&["did you mean pool=general?"]);
}

#[test]
fn a_reclaimed_node_may_come_back() {
    let plane = ControlPlane::api_only(&[]);
    let group = |name: &str| node(name, json!({"eks.amazonaws.com/nodegroup": name, "tier": name}), json!([]));
    plane.apply(&stream(&[group("system"), group("spot")])).ok();
    let webhook = Webhook::install(&plane, "", &[]);
    plane.kubectl("delete node spot").ok();
    let by_tier = selecting("by-tier", json!({"tier": "spot"}));
    eventually("the node is missed", || webhook.review("/validate", &by_tier)["warnings"].as_array().map(drop));
    plane.apply(&by_tier.to_string()).warned(&["[schedule/nodes-unavailable]", "wait for a node to replace spot"]);
    plane.apply(&selecting("slip", json!({"tier": "other"})).to_string()).rejected(&["[schedule/node-selector]"]);

    // A server that has started since then never saw it.
    let later = Webhook::spawn("", &["--kubeconfig", plane.kubeconfig.to_str().unwrap()]).ready();
    let allows = |group: &str| {
        later.review("/validate", &selecting("job", json!({"eks.amazonaws.com/nodegroup": group})))["allowed"].clone()
    };
    assert_eq!([allows("spot"), allows("sytem")], [true, false]);
}

#[test]
fn a_pod_that_pod_security_exempts_is_let_in() {
    let exemptions = json!({"usernames": ["builder"], "runtimeClasses": ["sandbox"], "namespaces": ["agents"]});
    let settings = json!({"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration", "exemptions": exemptions});
    let plugins = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": [{"name": "PodSecurity", "configuration": settings}]});
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, plugins.to_string()).unwrap();
    let plane = ControlPlane::api_only(&["--admission-control-config-file", file.path().to_str().unwrap()]);
    let strict = |name| {
        with(namespace(name), json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}))
    };
    let sandbox = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "sandbox"}, "handler": "runsc"});
    plane.apply(&(two_pools() + &stream(&[strict("default"), strict("agents"), sandbox]))).ok();
    let _webhook = Webhook::install(&plane, "", &[]);

    let root = pod("root", json!({}), json!({}));
    assert_says(&plane.apply(&root.to_string()).stderr, &["violates PodSecurity"]);
    plane.run("kubectl", "create -f - --as builder --as-group system:masters", &root.to_string()).accepted();
    plane.apply(&with(root, json!({"metadata": {"namespace": "agents"}})).to_string()).accepted();
    plane.apply(&pod("boxed", json!({}), json!({"runtimeClassName": "sandbox"})).to_string()).accepted();
    plane.apply(&deployment("root", json!({}), json!({})).to_string()).rejected(&["[rollout/pod-security]"]);
}

#[test]
fn a_mutating_policy_may_cure_a_template() {
    let plane = ControlPlane::api_only(&[
        "--feature-gates=MutatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    ]);
    plane.apply(&two_pools()).ok();
    let _webhook = Webhook::install(&plane, "", &[]);
    let pinned = selecting("job", json!({"pool": "batch"}));
    plane.apply(&pinned.to_string()).rejected(&["[schedule/taint]"]);

    let of = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1beta1", "kind": kind, "metadata": {"name": "tolerate"}, "spec": spec});
    let pods = json!([{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}]);
    let add =
        r#"[JSONPatch{op: "add", path: "/spec/tolerations/-", value: {"key": "dedicated", "operator": "Exists"}}]"#;
    let mutations = json!([{"patchType": "JSONPatch", "jsonPatch": {"expression": add}}]);
    let policy =
        json!({"matchConstraints": {"resourceRules": pods}, "reinvocationPolicy": "Never", "mutations": mutations});
    let objects = [
        of("MutatingAdmissionPolicy", policy),
        of("MutatingAdmissionPolicyBinding", json!({"policyName": "tolerate"})),
        pinned,
    ];
    plane.apply(&stream(&objects)).warned(&["[schedule/taint]", "the MutatingAdmissionPolicy tolerate"]);

    // It writes only tolerations.
    plane.apply(&deployment("huge", cpu("150"), json!({})).to_string()).rejected(&["[schedule/too-large]"]);
}

#[test]
fn the_server_tells_a_tenant_nothing_of_other_namespaces_and_the_command_line_does() {
    let plane = ControlPlane::api_only(&[]);
    let hidden = |object: Value| with(object, json!({"metadata": {"namespace": "hidden-team"}}));
    let held = |kind| hidden(json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "keys"}}));
    let shuns = json!({"topologyKey": "kubernetes.io/hostname", "namespaceSelector": {}, "labelSelector": {"matchExpressions": [{"key": "app", "operator": "In", "values": ["shunned", "hidden-label"]}]}});
    let aloof = json!({"nodeName": "plain", "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [shuns]}}});
    let shop = |name: &str| with(ingress("shop", "db", 80), json!({"metadata": {"name": name}}));
    let theirs = [
        deployment("db", json!({}), json!({})),
        pod("hidden-pod", json!({}), aloof),
        service("cache", json!([{"port": 8080}])),
        shop("hidden-door"),
    ];
    let theirs = theirs.map(hidden).into_iter().chain([held("Secret"), held("ConfigMap")]);
    let reports = definition("openreports.io/v1alpha1", "Report", "Namespaced");
    plane
        .apply(
            &(two_pools()
                + &stream(&[namespace("hidden-team"), ingress_class(), reports])
                + &stream(&Vec::from_iter(theirs))),
        )
        .ok();
    let webhook = Webhook::install(&plane, "", &[]);

    let sources = json!({"envFrom": [{"secretRef": {"name": "keys"}}, {"configMapRef": {"name": "keys"}}]});
    let own = [
        deployment("api", sources, json!({})),
        deployment("shunned", json!({}), json!({})),
        service("db", json!([{"port": 80}])),
        ingress("door", "cache", 80),
        shop("shop"),
    ];
    let rules = [
        "reference/secret",
        "reference/config-map",
        "schedule/anti-affinity",
        "service/selector",
        "ingress/backend-service",
        "ingress/duplicate-path",
    ];
    let warnings = plane.apply(&stream(&own)).ok().stderr;
    drop(webhook);
    plane.kubectl("delete mutatingwebhookconfiguration,validatingwebhookconfiguration foregate").ok();

    let kubeconfig = chart::apply(&plane, &["--set", "audit.interval=1s,webhook.enabled=false,rbac.readSecrets=true"]);
    let auditor = Webhook::in_pod(&kubeconfig, &["--audit-interval", "1s"]).ready();
    eventually("it has audited", || auditor.daemon.log().contains("audited the cluster").then_some(()));
    let published = |what: &str| plane.kubectl(&format!("get {what} -n default -o json")).ok().stdout;
    for told in [warnings, published("events"), published("reports")] {
        assert_says(&told, &rules);
        assert!(!told.contains("hidden"), "{told}");
    }
    let audit = foregate(&["audit", "-n", "default", "--kubeconfig", plane.kubeconfig.to_str().unwrap()], "").stdout;
    assert_says(&audit, &["exists in namespace hidden-team", "hidden-team/db", "hidden-label", "hidden-door"]);
}

#[test]
fn the_corpus_script_counts_each_rules_findings() {
    let folder = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    };
    write("charts/api/Chart.yaml", "{apiVersion: v2, name: api, version: 1.0.0}");
    write("charts/api/values.yaml", "cpu: 1");
    write("charts/api/ci/huge-values.yaml", "cpu: 150");
    write("charts/api/templates/api.yaml", &deployment("api", cpu("{{ .Values.cpu }}"), json!({})).to_string());
    write("charts/broken/Chart.yaml", "{}");
    let mut script = std::process::Command::new("python3");
    script.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/corpus.py")).arg(folder.path());
    script.args(["--foregate", env!("CARGO_BIN_EXE_foregate"), "--show", "schedule", "--helm"]).arg(tool("helm"));
    let run = run(&mut script, "").ok();
    let words = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_says(
        &words,
        &[
            "huge-values.yaml: deny [schedule/too-large]",
            "schedule/too-large 1 1 1",
            "2 of 3 installs checked, 1 quiet",
        ],
    );
    assert_says(&run.stderr, &["broken: not rendered"]);
}
