use foregate_model::findings::repair::Repair;
use foregate_model::kinds::gateway_route::{Filter, Match, Redirect};
use foregate_model::values::version::Release;
use foregate_model::{Doubt, FieldPath, Finding, Kind};

use crate::analysis::gateway::attachment::Attached;
use crate::analysis::gateway::aws::{AwsGateway, rule_configurations};
use crate::analysis::gateway::backends::BackendRef;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/aws-rule",
    summary: "A route asks for what an ALB cannot do",
    documentation: "\
Each of these freezes the whole Gateway, for every team's routes, so it is denied where the controller can be seen:

- a filter other than RequestRedirect, URLRewrite and ExtensionRef, or on a GRPCRoute other than ExtensionRef. One \
that follows a redirect, or stands beside a fixed response, is never looked at;
- `*` or `?` in a path prefix or in a redirect's new path;
- a weight above 999, on an NLB too.

AWS itself refuses a redirect code other than 301 and 302, and a match with more than five values; those only warn. \
Timeouts, retries and session persistence are ignored, which is `suspect`. This follows the controller's source at \
3.5, and was not run against AWS.

Remove the field. Headers can be set through the listener attributes of the LoadBalancerConfiguration.",
    patches: &[],
    on: &[On::Attached(check)],
};

const REWRITES: Release = (2, 15, 0);
const HEAVIEST: i32 = 999;
const VALUES_OF_A_RULE: usize = 5;

fn check(route: &Attached, context: &mut Context) {
    let view = context.view;
    let Some((aws, listeners)) = AwsGateway::above(route, view).next() else { return };
    // Only the Gateway's class makes any of this a fault.
    let mut report =
        |finding: Finding| context.report_once(finding.contradicts(Kind::GatewayClass, &aws.class.metadata));
    let is_heavy = |each: &BackendRef| each.target.weight > Some(HEAVIEST) && each.service(view).found().is_some();
    if let Some(backend) = BackendRef::all_of(route.kind, route.route).find(is_heavy) {
        report(
            aws.frozen(backend.field("weight"), &format!("a weight may be at most {HEAVIEST}"))
                .fix("scale the weights down"),
        );
    }
    let has_host = !route.route.spec.hostnames.is_empty() || listeners.iter().any(|each| !each.hostname.is_empty());
    for (index, rule) in route.route.spec.rules.iter().enumerate().filter(|_| aws.is_alb) {
        let field = |name: &str| FieldPath::of("spec.rules").index(index).key(name);
        // With a configuration that is absent or unseen, the rule may never get as far as its filters.
        if rule_configurations(rule, route.namespace(), view)
            .all(|(_, each)| each.is_some_and(|each| !each.has_action("fixed-response")))
        {
            let examined = rule
                .filters
                .iter()
                .position(|filter| filter.name == "RequestRedirect")
                .map_or(rule.filters.len(), |at| at + 1);
            let filters = rule.filters.iter().take(examined).enumerate();
            filters
                .filter_map(|(at, filter)| of_filter(filter, field("filters").index(at), route.kind, &aws))
                .for_each(&mut report);
        }
        let matches = rule.matches.iter().enumerate().filter(|_| route.kind == Kind::HTTPRoute);
        matches
            .filter_map(|(at, each)| of_match(each, field("matches").index(at), has_host, &aws))
            .for_each(&mut report);
        for (name, _) in
            [("timeouts", &rule.timeouts), ("retry", &rule.retry), ("sessionPersistence", &rule.session_persistence)]
                .iter()
                .filter(|(_, value)| value.is_some())
        {
            let finding = Finding::suspect(
                field(name),
                format!("will have its {name} ignored: AWS's controller does not support that"),
            );
            report(finding.fix(format!("remove {name}; an ALB has its idle timeout and its stickiness as attributes")));
        }
    }
}

fn of_filter(filter: &Filter, field: FieldPath, kind: Kind, aws: &AwsGateway) -> Option<Finding> {
    let name = filter.name.as_str();
    let redirect = filter.request_redirect.as_deref();
    let unsupported = || {
        let finding =
            aws.frozen(field.clone().key("type"), &format!("an ALB does not support the filter {name} on a {kind}"));
        finding
            .key(name)
            .fix("remove the filter; headers can be set through the LoadBalancerConfiguration's listenerAttributes")
    };
    match (name, kind) {
        ("ExtensionRef", _) => None,
        ("URLRewrite", Kind::HTTPRoute) => {
            if aws.controller?.predates(REWRITES) {
                Some(unsupported().fix("upgrade the controller to 2.15 or later"))
            } else {
                None
            }
        }
        ("RequestRedirect", Kind::HTTPRoute) => match redirect? {
            Redirect { path, .. }
                if path.replace_full_path.has_wildcard() || path.replace_prefix_match.has_wildcard() =>
            {
                Some(
                    aws.frozen(field.then("requestRedirect.path"), "a redirect's path may have neither * nor ?")
                        .fix("remove that character"),
                )
            }
            Redirect { status_code: Some(code), .. } if !matches!(code, 301 | 302) => {
                let finding = aws
                    .frozen(field.then("requestRedirect.statusCode"), &format!("an ALB cannot redirect with {code}"));
                Some(finding.fix("use 301 or 302").doubted(Doubt::Unproven))
            }
            _ => None,
        },
        _ => Some(unsupported()),
    }
}

fn of_match(each: &Match, field: FieldPath, has_host: bool, aws: &AwsGateway) -> Option<Finding> {
    if each.is_prefix() && each.path.value.contains(['*', '?']) {
        let field = field.then("path.value");
        let plain = each.path.value.trim_end_matches(['*', '/']);
        let repair = if !plain.contains(['*', '?']) {
            Some(Repair::suggest(field.clone(), if plain.is_empty() { "/" } else { plain }))
        } else {
            None
        };
        let finding = aws.frozen(field, "a path prefix may have neither * nor ?").key(each.path());
        return Some(finding.fix("remove the wildcard: a prefix already matches all below it").repair(repair));
    }
    // A prefix becomes the path itself and all below it.
    let of_path = if each.is_prefix() && each.path() != "/" { 2 } else { 1 };
    let of_headers: usize = each.headers.iter().map(|header| header.value.parts()).sum();
    let values =
        usize::from(has_host) + of_path + of_headers + each.query_params.len() + usize::from(each.method.is_some());
    if values <= VALUES_OF_A_RULE {
        return None;
    }
    let finding =
        aws.frozen(field, &format!("a match comes to {values} values, and an ALB's rule may have {VALUES_OF_A_RULE}"));
    Some(
        finding
            .key(format!("values/{}", each.path()))
            .fix("match on less; the host counts as one value, and a prefix as two")
            .doubted(Doubt::Unproven),
    )
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    fn alb() -> String {
        aws("alb", "") + &gateway(HTTP) + &web()
    }

    #[test]
    fn an_unsupported_filter_freezes_the_gateway() {
        let (header, filtered) =
            ("{type: RequestHeaderModifier}", |filters: &str| ruled(&format!("filters: [{filters}]")));
        assert_says(
            &caught(RULE.id, &alb(), &filtered(header)),
            &["Fails Deny", "whole Gateway", "RequestHeaderModifier"],
        );
        assert_says(&caught(RULE.id, &alb().edit("3.5.0", "4.0.0"), &filtered(header)), &["Fails Warn"]);
        assert_quiet(RULE.id, &(class("example.com/proxy", "") + &gateway(HTTP)), &filtered(header));
        assert_quiet(RULE.id, &alb(), &filtered(&format!("{{type: URLRewrite}}, {{type: RequestRedirect}}, {header}")));
        let fixed = alb() + &settings("ListenerRuleConfiguration", "actions: [{type: fixed-response}]");
        let extension = "{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: settings}}";
        assert_quiet(RULE.id, &fixed, &filtered(&format!("{extension}, {header}")));
    }

    #[test]
    fn so_do_wildcards_and_heavy_weights() {
        assert_says(
            &caught(RULE.id, &alb(), &ruled("matches: [{path: {value: /api/*}}]")),
            &["Fails Deny", "path prefix"],
        );
        assert_quiet(RULE.id, &alb(), &ruled("matches: [{path: {type: RegularExpression, value: /api/.*}}]"));
        let redirect = |to: &str| ruled(&format!("filters: [{{type: RequestRedirect, requestRedirect: {{{to}}}}}]"));
        assert_says(&caught(RULE.id, &alb(), &redirect("path: {replaceFullPath: '/a?b'}")), &["Fails Deny"]);
        assert_says(&caught(RULE.id, &alb(), &redirect("statusCode: 308")), &["Fails Warn", "301 or 302"]);
        let weighted = |weight| ruled(&format!("backendRefs: [{{name: web, port: 80, weight: {weight}}}]"));
        assert_says(&caught(RULE.id, &alb(), &weighted(1000)), &["Fails Deny", "at most 999"]);
        assert_quiet(RULE.id, &alb(), &weighted(999));
    }

    #[test]
    fn a_match_has_five_values_and_no_timeout() {
        let matching = |values: &str| {
            ruled(&format!("matches: [{{path: {{value: /api}}, headers: [{{name: tier, value: '{values}'}}]}}]"))
        };
        assert_says(&caught(RULE.id, &alb(), &matching("a,b,c,d")), &["Fails Warn", "6 values"]);
        assert_quiet(RULE.id, &alb(), &matching("a,b,c"));
        assert_says(&caught(RULE.id, &alb(), &ruled("timeouts: {request: 5s}")), &["Suspect Warn", "timeouts ignored"]);
    }
}
