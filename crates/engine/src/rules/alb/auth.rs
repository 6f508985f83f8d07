use std::cell::LazyCell;
use std::collections::BTreeSet;

use foregate_cluster::{Lookup, View};
use foregate_model::values::version::Release;
use foregate_model::{Doubt, Finding, Kind, Meta};

use crate::analysis::absence::absent;
use crate::analysis::alb::owner::{Alb, PREFIX, field};
use crate::analysis::alb::targets::Target;
use crate::analysis::annotations::json;
use crate::analysis::balancer::refused;
use crate::analysis::makers::{is_promised, unless_made};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/auth",
    summary: "An ALB's sign-in is incomplete, or can be bypassed",
    documentation: "\
`auth-type` needs its `auth-idp-cognito` or `auth-idp-oidc`, and OIDC needs a Secret in the Ingress's namespace with the \
keys `clientID` and `clientSecret`. Otherwise the controller stops updating the load balancer, as it does for sign-in together \
with `jwt-validation`. A Service's own `auth-` annotations count only on a path that forwards to that Service alone.

Sign-in is attached to HTTPS listeners only. An HTTP listener serves the same rules to anyone, with no error, which warns.

Complete the settings, and add `ssl-redirect` or listen on HTTPS alone.",
    patches: &[],
    on: &[On::Targets(check)],
};

fn check(alb: &Alb, targets: &[Target], context: &mut Context) {
    let has_auth = |meta: &Meta| meta.annotations.below(PREFIX, "auth-type").is_some();
    if !has_auth(&alb.ingress.metadata) && !targets.iter().any(|target| has_auth(&target.service.metadata)) {
        return;
    }
    let view = context.view;
    let mut seen = BTreeSet::new();
    let listeners = LazyCell::new(|| alb.serving_listeners(&alb.siblings(view)));
    for route in alb.ingress.paths().filter(|route| seen.insert((&route.service.name, route.service.port.is_action())))
    {
        let sole = alb.sole_backend(&route).map(|name| targets.iter().find(|each| each.service.metadata.name == name));
        // A Service that is still to come may bring annotations of its own.
        if matches!(sole, Some(None)) || context.is_full() {
            continue;
        }
        let target = sole.flatten().copied();
        let Some(kind @ ("cognito" | "oidc")) = setting("auth-type", alb, target) else { continue };
        let plain = listeners.iter().find(|listener| !listener.is_https);
        if let Some(plain) = plain
            && !alb.backends_of(&route).is_empty()
        {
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
        if listeners.iter().any(|listener| listener.is_https) {
            context.report_all(incomplete(kind, alb, target, view).into_iter().chain(beside_jwt(kind, alb, target)));
        }
    }
}

fn setting<'a>(name: &str, alb: &Alb<'a>, target: Option<Target<'a>>) -> Option<&'a str> {
    match target {
        Some(target) => alb.backend_setting(target.service, name),
        None => alb.setting(name),
    }
}

fn involving(target: Option<Target>, finding: Finding) -> Finding {
    match target {
        Some(target) => target.involved_by(&["auth-type"], finding),
        None => finding,
    }
}

fn beside_jwt(kind: &str, alb: &Alb, target: Option<Target>) -> Option<Finding> {
    const SINCE: Release = (2, 15, 0);
    alb.annotation("jwt-validation").filter(|_| !alb.predates(SINCE))?;
    let why = format!("auth-type is {kind}, and a rule cannot have both sign-in and jwt-validation");
    let finding = refused(field("jwt-validation"), why)
        .fix("remove one of the two, or move the paths that take tokens to an Ingress of their own");
    Some(alb.since(SINCE, involving(target, finding)))
}

fn incomplete(kind: &str, alb: &Alb, target: Option<Target>, view: View) -> Option<Finding> {
    let namespace = alb.namespace();
    let provider = format!("auth-idp-{kind}");
    let Some(written) = setting(&provider, alb, target) else {
        let finding = refused(field("auth-type"), format!("auth-type is {kind}, and there is no {provider}"))
            .fix(format!("add {PREFIX}{provider}"));
        return Some(involving(target, finding));
    };
    let config = json::parse(written).ok()?;
    if kind != "oidc" {
        return None;
    }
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

    #[test]
    fn a_services_sign_in_counts_only_where_it_is_the_one_target() {
        let guarded = service("vault, annotations: {alb.ingress.kubernetes.io/auth-type: oidc}", "ports: [{port: 80}]");
        let to = |names: &[&str], rest: &str| {
            let group = |name: &&str| format!(r#"{{"serviceName": "{name}", "servicePort": 80, "weight": 1}}"#);
            let groups = names.iter().map(group).collect::<Vec<_>>().join(",");
            let action =
                format!(r#"actions.mix: {{"type": "forward", "forwardConfig": {{"targetGroups": [{groups}]}}}}"#);
            ingress("door", "alb", &format!("certificate-arn: arn:x\n{action}\n{rest}"), "Prefix / mix:use-annotation")
        };
        let cluster = alb_cluster() + &guarded;
        assert_says(
            &caught(RULE.id, &cluster, &to(&["vault"], "")),
            &["Fails Deny", "comes from Service default/vault"],
        );
        assert_quiet(RULE.id, &cluster, &to(&["vault", "web"], ""));
        assert_says(&caught(RULE.id, &cluster, &to(&["vault", "web"], "auth-type: cognito")), &["no auth-idp-cognito"]);
    }

    #[test]
    fn sign_in_excludes_jwt_validation() {
        let both = |kind: &str| {
            alb(&format!("certificate-arn: arn:x\nauth-type: {kind}\nauth-idp-cognito: {{}}\njwt-validation: {{}}"))
        };
        assert_says(&caught(RULE.id, &alb_cluster_at("2.15.0", ""), &both("cognito")), &["Fails Deny", "both sign-in"]);
        assert_quiet(RULE.id, &alb_cluster_at("2.15.0", ""), &both("none"));
        assert_quiet(RULE.id, &alb_cluster(), &both("cognito"));
    }
}
