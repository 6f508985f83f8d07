//! What the chart renders. `install.rs` runs it.

mod calls;
mod configuration;
mod options;
mod secret_path;
mod upgrades;

use std::path::Path;
use std::process::Command;

use crate::support::manifests::two_pools;
use crate::support::process::{run, tool};
use crate::support::{ControlPlane, assert_says, chart, foregate};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_generated_manifests_are_current_and_the_same_every_time() {
    let folder = tempfile::tempdir().unwrap();
    run(Command::new(format!("{ROOT}/deploy/generate.sh")).arg(folder.path()).env("HELM", tool("helm")), "").ok();
    for file in ["deploy/plain/foregate.yaml", "deploy/alerts.yaml", "certs/cert-manager.yaml"] {
        let under = |root: &Path| std::fs::read_to_string(root.join(file)).unwrap();
        assert!(under(folder.path()) == under(Path::new(ROOT)), "{file} is stale; run deploy/generate.sh");
    }
    let plain = run(Command::new(tool("kustomize")).args(["build", &format!("{ROOT}/deploy/plain")]), "").ok().stdout;
    assert_says(&plain, &[concat!("image: foregate:", env!("CARGO_PKG_VERSION"))]);
    let cluster = folder.path().join("cluster.yaml");
    std::fs::write(&cluster, two_pools()).unwrap();
    foregate(&["check", "-", "--cluster", cluster.to_str().unwrap(), "--fail-on", "warning"], &plain).ok();
}

#[test]
fn the_schema_refuses_mistakes() {
    for (value, cause) in [
        ("mode=block", "mode"),
        ("replica=3", "replica"),
        ("tls.source=secret", "secretName"),
        ("config.rule.x=off", "rule"),
        ("image.digest=latest", "digest"),
        ("serviceAccount.create=false", "name"),
        ("fullnameOverride=Gate", "fullnameOverride"),
        ("webhook.objectSelector.team=a", "team"),
        ("networkPolicy.webhookFrom[0].cidr=10.0.0.0/8", "cidr"),
    ] {
        assert_says(&chart::render(&["--set", value]).stderr, &["schema", cause]);
    }
}

#[test]
fn the_options_reach_the_manifests() {
    let rendered = |values: &str| chart::render(&["--set", values]).ok().stdout;
    let issued =
        rendered("tls.source=certManager,tls.issuerRef.name=ours,serviceMonitor.enabled=true,hostNetwork=true");
    assert_says(
        &issued,
        &["inject-ca-from: foregate/foregate", "name: ours", "kind: ServiceMonitor", "hostNetwork: true"],
    );
    assert!(!issued.contains("[secrets]") && !issued.contains("kind: Issuer"), "{issued}");
    assert!(!rendered("webhook.enabled=false").contains("WebhookConfiguration"));
}

#[test]
fn an_api_server_takes_it_and_grants_no_more_than_is_asked() {
    let plane = ControlPlane::api_only(&[]);
    let may = |what: &str| {
        plane.kubectl(&format!("auth can-i {what} --as system:serviceaccount:foregate:foregate")).code == 0
    };
    chart::apply(&plane, &[]);
    crate::support::eventually("its roles apply", || {
        (may("list nodes") && may("update secrets/foregate-tls -n foregate")).then_some(())
    });
    for what in [
        "list secrets -A",
        "get secrets/other -n foregate",
        "create secrets -n foregate",
        "patch validatingwebhookconfigurations/other",
        "create events -A",
    ] {
        assert!(!may(what), "{what}");
    }
    let values = "rbac.readSecrets=true,audit.interval=10m,tls.source=secret,tls.secretName=own,tls.caBundle=x,\
        tls.clientCA=x,tls.clientNames={api},eks.cluster=prod,eks.region=eu-west-1,eks.eksctl=x,mode=warn,\
        config.rules.probe=warn,podLabels.a=b,podAnnotations.a=b,serviceAccount.annotations.a=b,\
        priorityClassName=high,tolerations[0].operator=Exists,env[0].name=A,image.pullSecrets[0].name=pull";
    chart::apply(&plane, &["--set", values]);
    crate::support::eventually("it may read Secrets", || may("watch secrets -A").then_some(()));
}
