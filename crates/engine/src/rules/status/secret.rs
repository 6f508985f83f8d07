use foregate_model::{Doubt, FieldPath, Kind, Object};

use super::symptom::seen;
use crate::analysis::health::conditions::failure_of;
use crate::analysis::health::secrets;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/secret",
    summary: "An ExternalSecret, a Certificate or a SealedSecret cannot make its Secret",
    documentation: "\
The object's own condition says that its controller has failed, and the finding quotes it. A Certificate that is being \
issued gets five minutes. While an earlier Secret is still there, the finding is only `suspect`, since pods go on \
using that one.

Correct what the condition and the object's Events name.",
    patches: &[],
    on: &[On::Status(&secrets::MAKERS, check)],
};

const CAUSES: &[&str] = rule_names!["reference/secret-store", "reference/issuer", "certificate"];

fn check(object: &Object, context: &mut Context) {
    let view = context.view;
    let Some(failure) = failure_of(object, view) else { return };
    let meta = object.meta();
    let advice = match object.kind() {
        Kind::ExternalSecret => "check that the store has each remote key, and that the store's login may read it",
        Kind::Certificate => {
            "follow it to its CertificateRequest, Order and Challenge, which say what the issuer lacks"
        }
        _ => "seal it again with this cluster's key, for this name and namespace",
    };
    let is_there = meta.makes().iter().any(|made| view.secrets().get(&meta.namespace, &made.name).found().is_some());
    // An expired certificate serves nobody.
    let still_serves = is_there && failure.reason != "Expired";
    let outcome = if is_there { "cannot renew its Secret" } else { "cannot make its Secret" };
    let describe = format!("kubectl describe {} -n {} {}", object.kind().resource(), meta.namespace, meta.name);
    let finding = seen(FieldPath::of("status.conditions"), format!("{outcome}: {}", failure.words()))
        .doubted_if(still_serves, Doubt::Harmless)
        .fix(format!("{advice}; start with `{describe}`"));
    context.report(finding.explained_by(CAUSES));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::status::*;
    use crate::rules::testing::*;

    #[test]
    fn a_failed_sync_is_an_error_until_there_is_a_secret() {
        let failing = external_secret(CANNOT_SYNC);
        assert_says(
            &observed(RULE.id, &failing),
            &["Fails", "SecretSyncedError: could not get secret data from provider"],
        );
        let stale = failing + &object("v1", "Secret", "login", "");
        assert_says(&observed(RULE.id, &stale), &["Suspect", "cannot renew"]);
        assert_no_symptom(&external_secret(IS_READY));
    }

    #[test]
    fn a_certificate_has_time_to_be_issued() {
        let certificate = |since: &str, issuing: &str| {
            let unready =
                format!("{{type: Ready, status: 'False', reason: DoesNotExist, lastTransitionTime: {}}}", at(since));
            let rest =
                format!("spec: {{secretName: tls}}, status: {{conditions: [{unready}, {{type: Issuing, {issuing}}}]}}");
            object("cert-manager.io/v1", "Certificate", "shop", &rest)
        };
        assert_no_symptom(&certificate("11:58", "status: 'True'"));
        assert_says(&observed(RULE.id, &certificate("11:50", "status: 'True'")), &["DoesNotExist", "Challenge"]);
        assert_says(&observed(RULE.id, &certificate("11:58", "status: 'False', reason: Failed")), &["Secret: Failed"]);
    }

    #[test]
    fn a_sealed_secret_that_cannot_be_opened_is_found() {
        let sealed = |status: &str| {
            let condition = format!("{{type: Synced, status: '{status}', message: 'no key could decrypt secret'}}");
            object("bitnami.com/v1alpha1", "SealedSecret", "login", &format!("status: {{conditions: [{condition}]}}"))
        };
        assert_says(&observed(RULE.id, &sealed("False")), &["no key could decrypt secret", "seal it again"]);
        assert_no_symptom(&sealed("True"));
    }
}
