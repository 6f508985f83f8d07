//! The region's certificates in ACM.

use foregate_model::kinds::aws_access::{AcmCertificate, CERTIFICATES};
use jiff::Timestamp;
use serde_json::json;

use super::client::{Call, Client, Read, Refusal, all_pages};
use super::endpoint::Service;
use super::query::answers;

/// Unless told, ACM lists only certificates with small RSA keys.
const KEY_TYPES: [&str; 7] =
    ["RSA_1024", "RSA_2048", "RSA_3072", "RSA_4096", "EC_prime256v1", "EC_secp384r1", "EC_secp521r1"];
/// And none that was issued through ACME.
const KEY_ORIGINS: [&str; 3] = ["AWS_MANAGED", "CUSTOMER_PROVIDED", "ACME"];

answers! {
    "PascalCase";

    struct Answer {
        certificate_summary_list: Vec<Summary>,
        next_token: Option<String>,
    }

    struct Summary {
        certificate_arn: String,
        status: String,
        certificate_key_pair_origin: String,
        not_after: Option<f64>,
        subject_alternative_name_summaries: Vec<String>,
        has_additional_subject_alternative_names: bool,
    }
}

pub async fn certificates(client: &Client) -> Read<Vec<AcmCertificate>> {
    let page = |token: String| async move {
        let mut request =
            json!({"MaxItems": 1000, "Includes": {"keyTypes": KEY_TYPES}, "CertificateKeyPairOrigins": KEY_ORIGINS});
        if !token.is_empty() {
            request["NextToken"] = json!(token);
        }
        let text =
            client.call(Service::Acm, Call::Json("CertificateManager.ListCertificates", &request.to_string())).await;
        let answer = text.and_then(|text| serde_json::from_str::<Answer>(&text).map_err(Refusal::misshapen));
        let answer = answer.map_err(|refusal| refusal.explain(CERTIFICATES))?;
        Ok((answer.certificate_summary_list, answer.next_token.unwrap_or_default()))
    };
    let read = |summary: Summary| AcmCertificate {
        arn: summary.certificate_arn,
        status: summary.status,
        is_from_acme: summary.certificate_key_pair_origin == "ACME",
        not_after: summary.not_after.and_then(|seconds| Timestamp::from_second(seconds as i64).ok()),
        hosts: if summary.has_additional_subject_alternative_names {
            Vec::new()
        } else {
            summary.subject_alternative_name_summaries
        },
    };
    Ok(all_pages(CERTIFICATES, page).await?.into_iter().map(read).collect())
}
