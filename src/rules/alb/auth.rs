use crate::analysis::alb::owner::{Alb, PREFIX, field};
use crate::analysis::alb::targets::Target;
use crate::analysis::annotations::json;
use crate::analysis::balancer::refused;
use crate::analysis::makers::{is_promised, unless_made};
use crate::analysis::whereabouts::absent;
use crate::cluster::Lookup;
use crate::model::{Doubt, Finding, Kind};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/auth",
    summary: "An ALB's sign-in is incomplete, or can be bypassed",
    documentation: "\
`auth-type` needs its `auth-idp-cognito` or `auth-idp-oidc`, and OIDC needs a Secret in the Ingress's namespace with the \
keys `clientID` and `clientSecret`. Otherwise the controller stops updating the load balancer.

Sign-in is attached to HTTPS listeners only. An HTTP listener serves the same rules to anyone, with no error, which warns.

Complete the settings, and add `ssl-redirect` or listen on HTTPS alone.",
    patches: &[],
    on: &[On::Targets(check)],
};

fn check(alb: &Alb, targets: &[Target], context: &mut Context) {
    for &target in targets {
        let Some(kind @ ("cognito" | "oidc")) = alb.backend_setting(target.service, "auth-type") else { continue };
        let listeners = alb.serving_listeners(&alb.siblings(context.view));
        if let Some(plain) = listeners.iter().find(|listener| !listener.is_https) {
            context.report(
                Finding::suspect(
                    field("auth-type"),
                    format!("will let anyone in on {plain}: an ALB asks for sign-in only on HTTPS"),
                )
                .key("plain")
                .fix(format!("listen on HTTPS, and set {PREFIX}ssl-redirect: \"443\""))
                .doubt(Doubt::Unseen, alb.unseen_params()),
            );
        }
        if listeners.iter().any(|listener| listener.is_https)
            && let Some(finding) = incomplete(kind, alb, target, context)
        {
            context.report(finding);
        }
    }
}

fn incomplete(kind: &str, alb: &Alb, target: Target, context: &mut Context) -> Option<Finding> {
    let (view, namespace, provider) = (context.view, alb.namespace(), format!("auth-idp-{kind}"));
    let Some(written) = alb.backend_setting(target.service, &provider) else {
        let finding = refused(field("auth-type"), format!("auth-type is {kind}, and there is no {provider}"))
            .fix(format!("add {PREFIX}{provider}"));
        return Some(target.involved_by(&["auth-type"], finding));
    };
    let config = json::parse(written).ok().filter(|_| kind == "oidc")?;
    let name = json::required_text(&config, "secretName").ok().filter(|name| !is_promised(namespace, name, view))?;
    let finding = |fault: &str| {
        Finding::waits(
            field(&provider),
            format!("will get no changes to its load balancer: the OIDC Secret {name} {fault}"),
        )
    };
    let secret = match view.secrets().get(namespace, name) {
        Lookup::Found(secret) => secret,
        Lookup::Unknown => return None,
        Lookup::Absent => {
            let finding = absent(finding("does not exist"), view.secrets(), namespace, name).repair(None);
            return Some(unless_made(finding, Kind::Secret, namespace, name, view));
        }
    };
    let lacking = ["clientID", "clientSecret"]
        .into_iter()
        .find(|key| !secret.data.has(key) && !secret.data.has(&key.replace("ID", "Id")))?;
    Some(finding(&format!("has no key {lacking}")).fix("give it the keys clientID and clientSecret"))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn sign_in_needs_https_a_provider_and_its_secret() {
        let oidc = alb("certificate-arn: arn:x\nauth-type: oidc\nauth-idp-oidc: {\"secretName\": \"login\"}");
        let with_keys = |keys: &str| alb_cluster() + &object("v1", "Secret", "login", &format!("data: {{{keys}}}"));
        assert_says(
            &caught(RULE.id, &alb_cluster(), &alb("auth-type: oidc")),
            &["Suspect", "let anyone in on HTTP 80"],
        );
        assert_says(
            &caught(RULE.id, &alb_cluster(), &alb("certificate-arn: arn:x\nauth-type: oidc")),
            &["Fails Deny", "no auth-idp-oidc"],
        );
        assert_says(&caught(RULE.id, &alb_cluster(), &oidc), &["Waits", "login does not exist"]);
        assert_says(&caught(RULE.id, &with_keys("clientId: x"), &oidc), &["no key clientSecret"]);
        assert_quiet(RULE.id, &with_keys("clientId: x, clientSecret: x"), &oidc);
    }
}
