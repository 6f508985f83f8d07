//! Roles, Pod Identity associations and certificates.

use serde_json::{Value, json};

use super::proxy::{Proxy, refusal};
use super::{NONE, assert_one_error};
use crate::support::account::{Account, send};
use crate::support::manifests::*;
use crate::support::*;
use crate::traffic::{alb_class, alb_controller, alb_ingress};

const ROLE: &str = "arn:aws:iam::123456789012:role/web";

/// moto has no Pod Identity, so its two calls are answered here, in the shape of AWS's API reference.
pub fn association(call: &str, account: &str) -> Option<(u16, String)> {
    let one = json!({"associationId": "a-1", "namespace": "default", "serviceAccount": account, "roleArn": ROLE});
    let answer = if call.contains("/a-1") { json!({"association": one}) } else { json!({"associations": [one]}) };
    call.contains("pod-identity-associations").then(|| (200, answer.to_string()))
}

fn create_role(aws: &Account, statement: Value) {
    let policy =
        json!({"Version": "2012-10-17", "Statement": [with(statement, json!({"Effect": "Allow"}))]}).to_string();
    let encoded: String = form_urlencoded::byte_serialize(policy.as_bytes()).collect();
    aws.call(
        "iam",
        "/",
        &format!("Version=2010-05-08&Action=CreateRole&RoleName=web&AssumeRolePolicyDocument={encoded}"),
    );
}

fn of_rule(rule: &str, report: &Value) -> Vec<Value> {
    report["findings"].as_array().unwrap().iter().filter(|finding| finding["rule"] == rule).cloned().collect()
}

#[test]
fn a_role_must_exist_and_trust_the_account() {
    let aws = Account::start();
    let account = |name: &str| {
        let metadata =
            json!({"name": name, "namespace": "default", "annotations": {"eks.amazonaws.com/role-arn": ROLE}});
        [json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}), node("a", json!({}), json!([]))]
    };
    assert_one_error(&aws.findings(&account("web")), "aws/role-trust", "ServiceAccount", &["has no role web"]);

    let cluster: Value =
        serde_json::from_str(&send(&format!("{}/clusters/demo", aws.url), "eks", "GET", "").unwrap().1).unwrap();
    let issuer = cluster["cluster"]["identity"]["oidc"]["issuer"].as_str().unwrap().trim_start_matches("https://");
    create_role(
        &aws,
        json!({
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Principal": {"Federated": format!("arn:aws:iam::123456789012:oidc-provider/{issuer}")},
            "Condition": {"StringEquals": {format!("{issuer}:sub"): "system:serviceaccount:default:web"}},
        }),
    );
    assert_eq!(aws.findings(&account("web")), NONE);
    assert_one_error(
        &aws.findings(&account("api")),
        "aws/role-trust",
        "ServiceAccount",
        &["admits only", "default:web"],
    );

    let denying =
        Proxy::start(&aws.url, |call, _| call.contains("ListRoles").then(|| refusal(call, 403, "AccessDenied")));
    let report = aws.audit_through(&denying.url, &account("api")).ok().json();
    assert_eq!(report["findings"], json!([]));
    assert_says(&report["skipped"].to_string(), &["iam:ListRoles was denied"]);
}

#[test]
fn an_association_needs_a_role_that_trusts_pod_identity() {
    let aws = Account::start();
    let proxy = Proxy::start(&aws.url, |call, _| association(call, "default"));
    let agent =
        deployment("agent", json!({"image": "eks/eks-pod-identity-agent"}), json!({"serviceAccountName": "agent"}));
    let cluster = [node("a", json!({}), json!([])), agent, super::web()];
    let found = || of_rule("aws/pod-identity", &aws.audit_through(&proxy.url, &cluster).json());
    assert_one_error(&found(), "aws/pod-identity", "Deployment", &["role web does not exist"]);
    create_role(
        &aws,
        json!({"Action": ["sts:AssumeRole", "sts:TagSession"], "Principal": {"Service": "pods.eks.amazonaws.com"}}),
    );
    assert_eq!(found(), NONE);
}

#[test]
fn a_certificate_must_be_in_acm() {
    let aws = Account::start();
    let requested: Value =
        serde_json::from_str(&aws.call("acm", "/", r#"{"DomainName": "shop.example.com"}"#)).unwrap();
    let arn = requested["CertificateArn"].as_str().unwrap();
    let found = |arn: &str| {
        let cluster = [alb_class(), alb_controller(), alb_ingress("door", "web", &[("certificate-arn", arn)])];
        of_rule("aws/certificate", &aws.audit_through(&aws.url, &cluster).json())
    };
    assert_eq!(found(arn), NONE);
    assert_one_error(&found(&format!("{arn}0")), "aws/certificate", "Ingress", &["does not exist in ACM"]);
}

/// moto lists every certificate, so ACM's filter is applied here, as its API reference describes it.
#[test]
fn a_certificate_that_acm_lists_only_on_request_is_not_called_absent() {
    const ARN: &str = "arn:aws:acm:eu-west-1:123456789012:certificate/acme";
    let aws = Account::start();
    let proxy = Proxy::start(&aws.url, |call, _| {
        let request: Value = serde_json::from_str(call.strip_prefix("/ ")?).ok()?;
        let is_asked_for = request["CertificateKeyPairOrigins"].to_string().contains("ACME");
        let summary = json!({"CertificateArn": ARN, "Status": "ISSUED", "CertificateKeyPairOrigin": "ACME"});
        let listed = if is_asked_for { vec![summary] } else { Vec::new() };
        Some((200, json!({"CertificateSummaryList": listed}).to_string()))
    });
    let cluster = [alb_class(), alb_controller(), alb_ingress("door", "web", &[("certificate-arn", ARN)])];
    let found = of_rule("aws/certificate", &aws.audit_through(&proxy.url, &cluster).json());
    assert_one_error(&found, "aws/certificate", "Ingress", &["was issued through ACME"]);
}
