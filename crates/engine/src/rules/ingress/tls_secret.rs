use foregate_cluster::Lookup;
use foregate_model::kinds::ingress::Ingress;
use foregate_model::values::text::list;
use foregate_model::{Doubt, FieldPath, Finding, Kind};

use super::nginx::Nginx;
use crate::analysis::absence::absent;
use crate::analysis::alb::owner::Alb;
use crate::analysis::makers::{is_promised, unless_made};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "ingress/tls-secret",
    summary: "An Ingress's TLS Secret does not exist or holds no certificate",
    documentation: "\
Without its Secret, or with one that lacks `tls.crt` and `tls.key`, the controller serves its own fallback certificate \
and browsers refuse the site. The verdict is `suspect` where ingress-nginx was given a default certificate.

A Secret that cert-manager or another known controller will make counts as there. ALBs take certificates from AWS and \
never read the Secret, so they get no finding.

Create the Secret in the Ingress's namespace, or ask cert-manager for it.",
    patches: &[],
    on: &[On::Ingress(check)],
};

fn check(ingress: &Ingress, context: &mut Context) {
    let view = context.view;
    let namespace = &ingress.metadata.namespace;
    if ingress.spec.tls.is_empty() || ingress.asks_for_certificates() || Alb::of(ingress, view).is_some() {
        return;
    }
    for (index, tls) in ingress.spec.tls.iter().enumerate() {
        let name = tls.secret_name.as_str();
        // Contour and others take `namespace/name`.
        if name.is_empty() || name.contains('/') || is_promised(namespace, name, view) {
            continue;
        }
        let finding = |fault: &str| {
            let field = FieldPath::of("spec.tls").index(index).key("secretName");
            Finding::waits(field, format!("will serve a certificate that browsers refuse: Secret {name} {fault}"))
        };
        let finding = match view.secrets().get(namespace, name) {
            Lookup::Found(secret) if secret.holds_certificate() => {
                continue;
            }
            Lookup::Found(secret) => finding("lacks tls.crt or tls.key")
                .key(name)
                .all_evidence((!secret.data.is_empty()).then(|| format!("its keys are {}", list(secret.data.keys()))))
                .fix("make it again with `kubectl create secret tls`"),
            Lookup::Absent => unless_made(
                absent(finding("does not exist"), view.secrets(), namespace, name),
                Kind::Secret,
                namespace,
                name,
                view,
            ),
            Lookup::Unknown => continue,
        };
        let fallback = Nginx::of(ingress, view).and_then(|nginx| nginx.controller?.flag("--default-ssl-certificate"));
        context.report(finding.doubt(
            Doubt::Unseen,
            fallback.map(|_| "the controller has a default certificate, which may cover the host".to_owned()),
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    fn secured(class: &str, written: &str) -> String {
        ingress("door", class, written, "Prefix / web:80")
            .edit(r#""rules""#, r#""tls":[{"secretName":"shop-tls"}],"rules""#)
    }

    #[test]
    fn the_secret_must_hold_a_certificate_unless_none_is_read() {
        let secret = |keys| object("v1", "Secret", "shop-tls", &format!("data: {{{keys}}}"));
        assert_says(&caught(RULE.id, "", &secured("nginx", "")), &["Waits Warn", "Secret shop-tls does not exist"]);
        assert_says(&caught(RULE.id, &secret("cert: x"), &secured("nginx", "")), &["lacks tls.crt"]);
        assert_quiet(RULE.id, &secret("tls.crt: x, tls.key: x"), &secured("nginx", ""));
        assert_quiet(RULE.id, "", &secured("nginx", "cert-manager.io/cluster-issuer: public"));
        assert_quiet(RULE.id, &alb_cluster(), &secured("alb", ""));
    }
}
