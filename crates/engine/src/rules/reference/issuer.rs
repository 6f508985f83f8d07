use foregate_model::{Doubt, FieldPath, Kind, Object};

use super::provider;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/issuer",
    summary: "A certificate is asked of an issuer that does not exist",
    documentation: "\
cert-manager makes no Secret until the issuer is there, so the site serves a fallback certificate and pods that \
mount the Secret do not start. An Issuer must be in the same namespace, and a Certificate's default `kind` is \
Issuer. The rule reads Certificates, and the annotations of Ingresses and Gateways. An issuer of another group is \
left alone.

Create the issuer, or correct its name and its kind.",
    patches: &[],
    on: &[
        On::Kind(Kind::Certificate, of_certificate),
        On::Kind(Kind::Ingress, of_annotations),
        On::Kind(Kind::Gateway, of_annotations),
    ],
};

const EFFECT: &str = "will get no certificate";

fn of_certificate(object: &Object, context: &mut Context) {
    let Object::Certificate(certificate) = object else { return };
    let issuer = &certificate.spec.issuer_ref;
    let view = context.view;
    if !provider::are_untold([view.issuers(), view.cluster_issuers()])
        && matches!(issuer.group.as_str(), "" | "cert-manager.io")
        && certificate.metadata.owner().is_none()
    {
        let named = (issuer.kind == "ClusterIssuer", certificate.metadata.namespace.as_str(), issuer.name.as_str());
        context.report_all(provider::check(
            [view.issuers(), view.cluster_issuers()],
            named,
            FieldPath::of("spec.issuerRef.name"),
            EFFECT,
        ));
    }
}

fn of_annotations(object: &Object, context: &mut Context) {
    let meta = object.meta();
    let view = context.view;
    let has_own_kind =
        meta.annotations.has("cert-manager.io/issuer-kind") || meta.annotations.has("cert-manager.io/issuer-group");
    let has_tls = !matches!(object, Object::Ingress(ingress) if ingress.spec.tls.is_empty());
    for (key, is_shared) in [("cert-manager.io/issuer", false), ("cert-manager.io/cluster-issuer", true)] {
        if let Some(name) = meta.annotation(key)
            && has_tls
            && !has_own_kind
        {
            let kinds = [view.issuers(), view.cluster_issuers()];
            let finding =
                provider::check(kinds, (is_shared, &meta.namespace, name), FieldPath::annotation(key), EFFECT);
            // The annotation silences the rule about the absent Secret, so this one speaks even where it is unsure.
            context.report_all(finding.map(|each| each.doubted_if(provider::are_untold(kinds), Doubt::Unseen)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn the_issuer_is_of_the_kind_that_is_named() {
        let shared = object("cert-manager.io/v1", "ClusterIssuer", "public", "");
        let asking = |kind: &str| {
            object(
                "cert-manager.io/v1",
                "Certificate",
                "web",
                &format!("spec: {{issuerRef: {{name: public, {kind}}}}}"),
            )
        };
        assert_says(&caught(RULE.id, &shared, &asking("")), &["Waits Warn", "public is a ClusterIssuer"]);
        assert_quiet(RULE.id, &shared, &asking("kind: ClusterIssuer"));
        assert_quiet(RULE.id, "", &asking("group: awspca.cert-manager.io"));
        let site = annotated(
            &object("networking.k8s.io/v1", "Ingress", "web", "spec: {tls: [{secretName: web}]}"),
            "cert-manager.io/cluster-issuer: public",
        );
        assert_says(
            &caught(RULE.id, &shared.edit("public", "internal"), &site),
            &["Waits Warn", "ClusterIssuer public does not exist"],
        );
        assert_says(&caught(RULE.id, "", &site), &["Suspect Warn"]);
        assert_quiet(RULE.id, "", &asking(""));
        assert_quiet(RULE.id, &shared, &site);
    }
}
