use foregate_cluster::{Lookup, View};
use foregate_model::kinds::gateway_aws::Action;
use foregate_model::{Doubt, FieldPath, Finding, Kind, Verdict};

use crate::analysis::gateway::attachment::Attached;
use crate::analysis::gateway::aws::{AwsGateway, rule_configurations};
use crate::analysis::gateway::backends::requests;
use crate::analysis::makers::is_promised;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/aws-action",
    summary: "A route's ListenerRuleConfiguration cannot be applied",
    documentation: "\
- A rule with more than one ListenerRuleConfiguration loses its backends. Only that rule is lost.
- A `redirect` action without a RequestRedirect filter beside it freezes the whole Gateway.
- So does an OIDC action whose Secret, in the route's namespace, is absent or lacks `clientID` or `clientSecret`.
- An action that authenticates is dropped in silence on an HTTP listener, which leaves the backend open there. That \
is `suspect`.

This follows the controller's source at 3.5, and was not run against AWS.

Keep one configuration for each rule, and attach a route that authenticates only to HTTPS listeners, by \
`sectionName`.",
    patches: &[],
    on: &[On::Attached(check)],
};

fn check(route: &Attached, context: &mut Context) {
    let view = context.view;
    let namespace = route.namespace();
    for (index, rule) in route.route.spec.rules.iter().enumerate() {
        let named: Vec<_> = rule_configurations(rule, namespace, view).collect();
        let Some((aws, listeners)) = named.first().and_then(|_| AwsGateway::above(route, view).next()) else {
            continue;
        };
        let field = |at| FieldPath::of("spec.rules").index(index).key("filters").index(at).then("extensionRef.name");
        let (at, configuration) = match named.as_slice() {
            [(at, Some(only))] => (*at, only),
            [_, (second, _), ..] => {
                let outcome = format!(
                    "will answer 500 for {}: its rule has more than one ListenerRuleConfiguration",
                    requests(route.kind, route.route, rule)
                );
                let finding = Finding::fails(field(*second), outcome)
                    .evidence("only this rule is lost, and the rest of the Gateway goes on working");
                context.report(finding.fix("put their actions and conditions in one").doubted(Doubt::Partial));
                continue;
            }
            _ => continue,
        };
        let name = &configuration.metadata.name;
        let actions = &configuration.spec.actions;
        if configuration.has_action("redirect") && rule.filters.len() == 1 && route.kind == Kind::HTTPRoute {
            let finding = aws.frozen(
                field(at),
                &format!("ListenerRuleConfiguration {name} redirects, and the rule has no RequestRedirect filter"),
            );
            let finding = finding.key(format!("{name}/redirect")).fix("add a RequestRedirect filter to the rule");
            context.report_once(finding.contradicts(Kind::ListenerRuleConfiguration, &configuration.metadata));
        }
        let authenticates =
            |action: &&Action| action.name.starts_with("authenticate-") || action.name == "jwt-validation";
        let Some(action) = actions.iter().find(authenticates) else { continue };
        if let Some(plain) = listeners.iter().find(|listener| listener.protocol == "HTTP") {
            let outcome = format!(
                "will let everyone in through listener {}: the action {} is dropped on HTTP",
                plain.name, action.name
            );
            context.report_once(
                Finding::suspect(field(at), outcome)
                    .key(format!("{name}/http"))
                    .fix("attach the route only to HTTPS listeners, by sectionName"),
            );
        }
        let secret = action
            .oidc
            .as_ref()
            .filter(|_| listeners.iter().any(|each| each.protocol == "HTTPS"))
            .map(|oidc| oidc.secret.name.as_str());
        if let Some((secret, fault)) = secret.and_then(|secret| Some((secret, secret_fault(namespace, secret, view)?)))
        {
            let finding =
                aws.frozen(field(at), &format!("the OIDC Secret {secret} {fault}")).key(format!("{name}/secret"));
            let fix = format!("create Secret {secret} in namespace {namespace}, with clientID and clientSecret");
            context.report_once(Finding { verdict: finding.verdict.max(Verdict::Waits), ..finding }.fix(fix));
        }
    }
}

fn secret_fault(namespace: &str, name: &str, view: View) -> Option<&'static str> {
    let fault = match view.secrets().get(namespace, name) {
        Lookup::Absent => "does not exist",
        Lookup::Found(secret) if !secret.data.has("clientID") && !secret.data.has("clientId") => "has no clientID",
        Lookup::Found(secret) if !secret.data.has("clientSecret") => "has no clientSecret",
        _ => return None,
    };
    if !is_promised(namespace, name, view) { Some(fault) } else { None }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    const FILTER: &str =
        "{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: settings}}";

    fn acting(listener: &str, action: &str) -> String {
        aws("alb", "")
            + &gateway(listener)
            + &settings("ListenerRuleConfiguration", &format!("actions: [{{{action}}}]"))
    }

    fn filtered(more: &str) -> String {
        ruled(&format!("filters: [{FILTER}, {more}]"))
    }

    #[test]
    fn a_rule_has_one_configuration_and_a_redirect_its_filter() {
        let redirecting = acting(HTTP, "type: redirect");
        assert_says(&caught(RULE.id, &redirecting, &filtered(FILTER)), &["Fails Warn", "only this rule is lost"]);
        assert_says(&caught(RULE.id, &redirecting, &filtered("")), &["Fails Deny", "whole Gateway"]);
        assert_quiet(RULE.id, &redirecting, &filtered("{type: RequestRedirect}"));
    }

    #[test]
    fn authentication_needs_https_and_its_secret() {
        let oidc = "type: authenticate-oidc, authenticateOIDCConfig: {secret: {name: login}}";
        let secure = acting("{name: https, protocol: HTTPS, port: 443}", oidc);
        assert_says(&caught(RULE.id, &acting(HTTP, oidc), &filtered("")), &["Suspect Warn", "let everyone in"]);
        assert_says(&caught(RULE.id, &secure, &filtered("")), &["Waits Warn", "login does not exist"]);
        assert_quiet(
            RULE.id,
            &(secure + &object("v1", "Secret", "login", "data: {clientId: '', clientSecret: ''}")),
            &filtered(""),
        );
    }
}
