//! What the chart's values do to the objects that an API server stores.

use serde_json::{Value, json};

use crate::support::{ControlPlane, Webhook, assert_says, chart, eventually};

fn install(plane: &ControlPlane, values: &Value) {
    chart::upgrade(plane, chart::PATH, &format!("--values {}", plane.file("values.json", &values.to_string()))).ok();
}

fn get(plane: &ControlPlane, object: &str) -> Value {
    plane.kubectl(&format!("get {object} -n foregate -o json")).ok().json()
}

#[test]
fn options_can_be_added_to_an_installation() {
    let plane = chart::plane();
    chart::define(&plane, "monitoring.coreos.com/v1", ["ServiceMonitor", "PrometheusRule"]);
    install(&plane, &json!({"networkPolicy": {"enabled": true}}));
    let ports = |port: u32| json!([{"protocol": "TCP", "port": port}]);
    let policy = get(&plane, "networkpolicy/foregate")["spec"].take();
    assert_eq!(policy["policyTypes"], json!(["Ingress"]));
    assert_eq!(policy["ingress"], json!([{"ports": ports(8443)}, {"ports": ports(8080)}]));
    let selector = get(&plane, "deployment/foregate")["spec"]["selector"].take();
    assert_eq!(policy["podSelector"], selector);

    let digest = format!("sha256:{}", "0123".repeat(16));
    let (has_team, opted_in) = (json!({"key": "team", "operator": "Exists"}), json!({"gate": "on"}));
    let (api, scraper) = (json!([{"ipBlock": {"cidr": "10.0.0.0/28"}}]), json!([{"namespaceSelector": {}}]));
    let option = json!({"enabled": true, "labels": {"release": "monitoring"}});
    let values = json!({
        "image": {"tag": "2", "digest": digest},
        "audit": {"interval": "10m"},
        "commonLabels": {"owner": "platform", "app.kubernetes.io/name": "other"},
        "webhook": {
            "namespaceSelector": {"matchLabels": opted_in, "matchExpressions": [has_team]},
            "objectSelector": {"matchExpressions": [has_team]},
        },
        "ports": {"webhook": 9443},
        "networkPolicy": {"enabled": true, "webhookFrom": api, "adminFrom": scraper},
        "serviceMonitor": option, "prometheusRule": option, "grafanaDashboard": option,
        "extraArgs": ["--context=a: b"],
        "extraVolumes": [{"name": "roots", "configMap": {"name": "roots"}}],
        "extraVolumeMounts": [{"name": "roots", "mountPath": "/roots"}],
    });
    install(&plane, &values);

    let deployment = get(&plane, "deployment/foregate")["spec"].take();
    let container = &deployment["template"]["spec"]["containers"][0];
    assert_eq!(deployment["selector"], selector);
    assert_eq!(deployment["template"]["metadata"]["labels"]["owner"], "platform");
    assert_eq!(container["image"], format!("foregate:2@{digest}"));
    assert_eq!(container["args"].as_array().unwrap().last().unwrap(), "--context=a: b");
    assert_eq!(container["volumeMounts"][1], values["extraVolumeMounts"][0]);
    assert_eq!(deployment["template"]["spec"]["volumes"][1]["configMap"]["name"], "roots");
    assert_eq!(
        get(&plane, "networkpolicy/foregate")["spec"]["ingress"],
        json!([{"ports": ports(9443), "from": api}, {"ports": ports(8080), "from": scraper}])
    );
    let spared = ["kube-system", "kube-public", "kube-node-lease", "foregate"];
    let excluded = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": spared});
    for kind in ["mutating", "validating"] {
        let hook = get(&plane, &format!("{kind}webhookconfiguration/foregate"))["webhooks"][0].take();
        assert_eq!(
            hook["namespaceSelector"],
            json!({"matchLabels": opted_in, "matchExpressions": [excluded, has_team]})
        );
        assert_eq!(hook["objectSelector"], values["webhook"]["objectSelector"]);
    }
    for object in ["servicemonitor/foregate", "prometheusrule/foregate", "configmap/foregate-dashboard"] {
        assert_eq!(get(&plane, object)["metadata"]["labels"]["release"], "monitoring");
    }
    let dashboard = get(&plane, "configmap/foregate-dashboard");
    assert_eq!(dashboard["metadata"]["labels"]["grafana_dashboard"], "1");
    assert_eq!(dashboard["data"]["foregate.json"], include_str!("../../../deploy/chart/dashboard.json"));

    let manifest = plane.run("helm", "get manifest foregate -n foregate", "").ok().stdout;
    for object in plane.run("kubectl", "get -f - -o json", &manifest).ok().json()["items"].as_array().unwrap() {
        let labels = &object["metadata"]["labels"];
        assert!(labels["owner"] == "platform" && labels["app.kubernetes.io/name"] == "foregate", "{object}");
    }
}

#[test]
fn it_runs_under_other_names_and_an_existing_account() {
    let plane = chart::plane();
    plane.kubectl("create namespace foregate").ok();
    let kubeconfig = plane.account("foregate", "ours");
    install(&plane, &json!({"fullnameOverride": "gate", "serviceAccount": {"create": false, "name": "ours"}}));
    assert_eq!(plane.kubectl("get serviceaccounts -n foregate -o name").ok().stdout, "serviceaccount/ours\n");
    let pod = get(&plane, "deployment/gate")["spec"]["template"]["spec"].take();
    assert_eq!(pod["serviceAccountName"], "ours");
    assert_says(&pod.to_string(), &["--name=gate"]);

    let webhook = Webhook::in_pod(&kubeconfig, &["--name=gate", "--tls-host=gate.foregate.svc"]).ready();
    webhook.await_metric("foregate_webhook_trusted{webhook=\"validate\"} 1");
    eventually("its Secret is filled", || get(&plane, "secret/gate-tls")["data"].is_object().then_some(()));

    let renamed = chart::render_with("{nameOverride: door, serviceAccount: {name: porter}}", &[]).ok().stdout;
    assert_says(
        &renamed,
        &["--name=foregate-door", "app.kubernetes.io/name: door", "Account\nmetadata:\n  name: \"porter\""],
    );
}
