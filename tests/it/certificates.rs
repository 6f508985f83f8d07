//! Self-managed certificates, certificates in files, and client certificates.

use std::path::Path;
use std::process::Command;

use base64::Engine;
use serde_json::{Value, json};

use crate::support::chart::{self, SECRET};
use crate::support::manifests::*;
use crate::support::process::run;
use crate::support::tls::{Identity, client};
use crate::support::{ControlPlane, Webhook, assert_says, eventually};

const VALIDATING: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/foregate";

fn answers(webhook: &Webhook, client: ureq::Agent) -> bool {
    client.post(format!("{}/validate", webhook.url)).send("").is_ok()
}

fn bundle(plane: &ControlPlane) -> String {
    let encoded = plane.get(VALIDATING)["webhooks"][0]["clientConfig"]["caBundle"].take();
    String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded.as_str().unwrap_or_default()).unwrap())
        .unwrap()
}

#[test]
fn replicas_agree_on_a_certificate_inject_it_and_renew_it_with_an_overlap() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&two_pools()).ok();
    let kubeconfig = chart::apply(&plane, &[]);
    plane.kubectl("delete -n foregate secret foregate-tls").ok();
    let replicas = [(); 2].map(|()| Webhook::in_pod(&kubeconfig, &[])).map(Webhook::ready);
    let all_trusted_by = |authorities: &str| replicas.iter().all(|replica| answers(replica, client(authorities, None)));
    let first = eventually("the bundle is injected", || Some(bundle(&plane)).filter(|bundle| !bundle.is_empty()));
    assert!(all_trusted_by(&first));

    // This wipes the bundle too.
    let by_url = json!([{"op": "replace", "path": "/webhooks/0/clientConfig", "value": {"url": format!("{}/validate", replicas[0].url)}}]);
    plane.kubectl(&format!("patch validatingwebhookconfiguration foregate --type=json -p {by_url}")).ok();
    let huge = deployment("huge", cpu("150"), json!({}));
    eventually("the API server trusts it again", || {
        (plane.call("POST", "/apis/apps/v1/namespaces/default/deployments?dryRun=All", &huge).status == 403)
            .then_some(())
    });
    assert_eq!(bundle(&plane), first);

    plane.kubectl("annotate -n foregate secret foregate-tls foregate.dev/renew=now").ok();
    let both = eventually("the new CA is added", || Some(bundle(&plane)).filter(|bundle| *bundle != first));
    let second = both.strip_prefix(&first).unwrap();
    eventually("both serve the new certificate", || {
        assert!(all_trusted_by(&bundle(&plane)));
        all_trusted_by(second).then_some(())
    });

    let future = plane.call("PATCH", SECRET, &json!({"stringData": {"version": "2"}})).ok().json();
    eventually("the version is refused", || replicas[0].daemon.log().contains("format version 2").then_some(()));
    assert!(all_trusted_by(second) && plane.get(SECRET)["data"] == future["data"]);
    assert!(!replicas[0].daemon.log().contains("PRIVATE KEY"));
}

#[test]
fn files_are_reloaded_and_a_bad_one_is_refused() {
    let webhook = Webhook::spawn("", &["--cluster", "examples/cluster.yaml"]).ready();
    let folder = webhook.identity.cert_file.parent().unwrap();
    std::fs::write(folder.join("tls.key"), "half a key").unwrap();
    webhook.await_metric("foregate_reload_successful{file=\"certificate\"} 0");
    assert!(answers(&webhook, webhook.identity.client()));

    run(Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("certs/dev.sh")).arg(folder), "").ok();
    let authority = std::fs::read_to_string(folder.join("ca.crt")).unwrap();
    eventually("the new certificate is served", || answers(&webhook, client(&authority, None)).then_some(()));
}

#[test]
fn only_a_client_with_the_right_certificate_gets_an_answer() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [ours, foreign] = folders.each_ref().map(|folder| Identity::create(folder.path()));
    let authority = folders[0].path().join("ca.crt");
    std::fs::write(&authority, &ours.ca_pem).unwrap();
    let serve = |name| {
        Webhook::spawn(
            "",
            &["--cluster", "examples/cluster.yaml", "--client-ca", authority.to_str().unwrap(), "--client-name", name],
        )
        .ready()
    };
    let accepts = |webhook: &Webhook, identity| answers(webhook, client(&webhook.identity.ca_pem, identity));
    let webhook = serve("127.0.0.1");
    assert_eq!([Some(&ours), Some(&foreign), None].map(|identity| accepts(&webhook, identity)), [true, false, false]);
    assert!(!accepts(&serve("kube-apiserver"), Some(&ours)));
}

#[test]
fn an_api_server_can_present_its_client_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let (identity, path) =
        (Identity::create(folder.path()), |name: &str| folder.path().join(name).display().to_string());
    let write = |name: &str, content: Value| std::fs::write(path(name), content.to_string()).unwrap();
    let user =
        json!({"name": "*", "user": {"client-certificate": identity.cert_file, "client-key": identity.key_file}});
    write("kubeconfig", json!({"apiVersion": "v1", "kind": "Config", "users": [user]}));
    let plugins = ["ValidatingAdmissionWebhook", "MutatingAdmissionWebhook"].map(|name| {
        json!({"name": name, "configuration": {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "WebhookAdmissionConfiguration", "kubeConfigFile": path("kubeconfig")}})
    });
    write(
        "admission",
        json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins}),
    );
    std::fs::write(path("ca.crt"), &identity.ca_pem).unwrap();

    let plane = ControlPlane::api_only(&["--admission-control-config-file", &path("admission")]);
    plane.apply(&two_pools()).ok();
    let _webhook = Webhook::install(&plane, "", &["--client-ca", &path("ca.crt")]);
    assert_says(&plane.create(&deployment("huge", cpu("150"), json!({}))).body, &["[schedule/too-large]"]);
}
