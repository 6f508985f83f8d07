//! `helm upgrade` after others have written to the chart's objects.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::process::{run, tool};
use crate::support::webhook::review;
use crate::support::{ControlPlane, Webhook, chart, eventually};

const KINDS: [&str; 2] = ["mutatingwebhookconfiguration", "validatingwebhookconfiguration"];
const HOST: &str = "--tls-host=foregate.foregate.svc";

fn configurations(plane: &ControlPlane, pointer: &str) -> [Value; 2] {
    KINDS.map(|kind| {
        let object = plane.get(&format!("/apis/admissionregistration.k8s.io/v1/{kind}s/foregate"));
        object.pointer(pointer).cloned().unwrap_or_default()
    })
}

fn bundles(plane: &ControlPlane) -> [Value; 2] {
    configurations(plane, "/webhooks/0/clientConfig/caBundle")
}

fn inject(plane: &ControlPlane, manager: &str, bundle: &str) {
    let patch = json!([{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": bundle}]);
    for kind in KINDS {
        plane.kubectl(&format!("patch {kind} foregate --field-manager={manager} --type=json -p {patch}")).ok();
    }
}

fn await_own_bundle(plane: &ControlPlane, server: &Webhook) {
    eventually("the server has injected its bundle", || {
        let own = plane.get(chart::SECRET)["data"]["ca.crt"].take();
        (own.is_string() && bundles(plane).iter().all(|bundle| *bundle == own)).then_some(())
    });
    for webhook in ["validate", "mutate"] {
        server.await_metric(&format!("foregate_webhook_trusted{{webhook=\"{webhook}\"}} 1"));
    }
}

fn secret_flags(plane: &ControlPlane) -> String {
    let authority = plane.file("own-ca.crt", &plane.identity.ca_pem);
    format!("--set tls.source=secret,tls.secretName=own --set-file tls.caBundle={authority}")
}

#[test]
fn the_source_of_the_certificate_can_change_in_every_direction() {
    let plane = chart::plane();
    chart::define(&plane, "cert-manager.io/v1", ["Issuer", "Certificate"]);
    chart::upgrade(&plane, chart::PATH, "").ok();
    // It runs throughout, as an old pod does during a rollout.
    let server = Webhook::in_pod(&plane.account("foregate", "foregate"), &[HOST]).ready();
    await_own_bundle(&plane, &server);
    let given = [(); 2].map(|()| json!(plane.identity.ca_bundle()));

    for source in ["secret", "certManager", "self", "certManager", "secret", "self"] {
        let flags = if source == "secret" { secret_flags(&plane) } else { format!("--set tls.source={source}") };
        chart::upgrade(&plane, chart::PATH, &flags).ok();
        let asked = configurations(&plane, "/metadata/annotations/cert-manager.io~1inject-ca-from");
        assert_eq!(asked.map(|from| from == "foregate/foregate"), [source == "certManager"; 2]);
        if source != "self" {
            assert_eq!(configurations(&plane, "/webhooks/0/clientConfig/service/path"), ["/mutate", "/validate"]);
        }
        match source {
            "self" => await_own_bundle(&plane, &server),
            "certManager" => inject(&plane, "cert-manager-cainjector", "aXNzdWVk"),
            _ => assert_eq!(bundles(&plane), given),
        }
    }

    // A rollback replays a stored revision, so no template can see the conflict coming.
    plane.run("helm", "rollback foregate -n foregate --force-conflicts", "").ok();
    assert_eq!(bundles(&plane), given);
}

#[test]
fn a_bundle_of_the_released_server_is_taken_over_and_helms_own_is_changed_in_place() {
    let plane = chart::plane();
    chart::upgrade(&plane, chart::RELEASED, "").ok();
    // The released server names no field manager.
    inject(&plane, "unknown", "cmVsZWFzZWQ=");
    chart::upgrade(&plane, chart::PATH, &format!("--reuse-values {}", secret_flags(&plane))).ok();
    assert_eq!(bundles(&plane), [(); 2].map(|()| json!(plane.identity.ca_bundle())));

    let identities = configurations(&plane, "/metadata/uid");
    chart::upgrade(&plane, chart::PATH, "--reuse-values --set tls.caBundle=next").ok();
    assert_eq!(bundles(&plane), ["bmV4dA=="; 2]);
    assert_eq!(configurations(&plane, "/metadata/uid"), identities);
}

/// Runs the line of the release's notes that starts so, as it is printed.
fn follow_the_notes(plane: &ControlPlane, start: &str) {
    let notes = plane.run("helm", "get notes foregate -n foregate", "").ok().stdout;
    let line = notes.lines().find(|line| line.trim().starts_with(start)).unwrap();
    let path = format!("{}:{}", tool("kubectl").parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.args(["-o", "pipefail", "-c", line]).env("PATH", path);
    run(shell.env("KUBECONFIG", &plane.kubeconfig).env("HOME", plane.folder()), "").ok();
}

#[test]
fn the_emergency_commands_work_and_the_next_upgrade_undoes_them() {
    // Helm 3 applies on the client's side, and Helm 4 goes on doing so for a release that it takes over.
    for is_server_side in [true, false] {
        let plane = chart::plane();
        plane.apply(&two_pools()).ok();
        let scope = "config.scopes[0].namespaces[0]=default,config.scopes[0].mode=enforce";
        chart::upgrade(&plane, chart::PATH, &format!("--server-side={is_server_side} --set {scope}")).ok();
        let server = Webhook::in_pod(&plane.account("foregate", "foregate"), &[HOST]).ready();
        let upgrade = || chart::upgrade(&plane, chart::PATH, "--reuse-values").ok();

        follow_the_notes(&plane, "kubectl delete");
        server.await_metric("foregate_webhook_registered{webhook=\"validate\"} 0");
        server.await_metric("foregate_webhook_registered{webhook=\"mutate\"} 0");
        upgrade();
        await_own_bundle(&plane, &server);

        // Copies the file as the kubelet would.
        let allows_in = |mode: &str| {
            let stored = plane.get("/api/v1/namespaces/foregate/configmaps/foregate");
            std::fs::write(&server.config_file, stored["data"]["config.yaml"].as_str().unwrap()).unwrap();
            server.await_metric(&format!("foregate_scopes{{mode=\"{mode}\"}} 1"));
            server.await_metric(&format!("foregate_mode{{mode=\"{mode}\"}} 1"));
            chart::post(&plane, &server, "/validate", &review(&deployment("huge", cpu("150"), json!({}))))["allowed"]
                == true
        };
        follow_the_notes(&plane, "kubectl get configmap");
        assert!(allows_in("warn"));
        upgrade();
        eventually("it denies again", || (!allows_in("enforce")).then_some(()));
    }
}
