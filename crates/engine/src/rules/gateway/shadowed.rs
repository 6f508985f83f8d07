use foregate_cluster::indexes::IndexKey;
use foregate_cluster::record::ReadScope;
use foregate_model::kinds::gateway_route::{Match, RouteRule};
use foregate_model::{FieldPath, Finding, Kind, Meta, ObjectRef};

use crate::analysis::gateway::attachment::Attached;
use crate::analysis::gateway::backends::requests;
use crate::analysis::gateway::parent::seniority;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/shadowed",
    summary: "An older route, or an earlier rule, takes all the requests of a rule",
    documentation: "\
Of two rules with the same hostname and match on one listener, the older route's wins, and within a route the first. \
The other is accepted and gets nothing. On a TCP or UDP listener, only the oldest route is used. It may be a route \
that waits to take over, so the verdict is `suspect`. Matches on headers and query parameters are not compared, \
since their values are not kept.

Make the match more exact, or put both backends in one rule with weights.",
    patches: &[],
    on: &[On::Attached(check)],
};

/// How many routes with the same host and path are compared.
const COMPARED: usize = 16;

fn check(route: &Attached, context: &mut Context) {
    let rules = &route.route.spec.rules;
    for (index, rule) in
        rules.iter().enumerate().filter(|_| matches!(route.kind, Kind::HTTPRoute | Kind::GRPCRoute) || rules.len() == 1)
    {
        let earlier = rules
            .iter()
            .take(index)
            .take_while(|_| context.view.spend(rule.matches.len() + 1))
            .position(|other| takes_all(std::slice::from_ref(other), rule));
        let winner = earlier.map(|at| format!("its own rule {}", at + 1)).or_else(|| older_route(route, rule, context));
        let Some(winner) = winner else { continue };
        let requests = requests(route.kind, route.route, rule);
        context.report(
            Finding::suspect(
                FieldPath::of("spec.rules").index(index),
                format!("will get no traffic for {requests}: {winner} matches the same, and comes first"),
            )
            .key(requests)
            .fix("make the match more exact, or put both backends in one rule with weights"),
        );
    }
}

/// Whether every match of a rule has its equal among some others.
fn takes_all(others: &[RouteRule], rule: &RouteRule) -> bool {
    let is_plain = |each: &Match| each.headers.is_empty() && each.query_params.is_empty();
    let is_same = |one: &Match, other: &Match| {
        let has_same_type = one.is_prefix() && other.is_prefix() || one.path.match_type == other.path.match_type;
        is_plain(other) && has_same_type && (one.path(), &one.method) == (other.path(), &other.method)
    };
    rule.matches()
        .all(|own| is_plain(own) && others.iter().flat_map(RouteRule::matches).any(|other| is_same(own, other)))
}

fn older_route(route: &Attached, rule: &RouteRule, context: &Context) -> Option<String> {
    let view = context.view;
    let own = &route.route.metadata;
    let (parent, _) = route.accepted().next()?;
    if route.accepted().count() != route.parents.len() {
        return None;
    }
    let index_key = IndexKey::of_match(
        &parent.object.metadata.name,
        route.route.hostnames().next()?,
        rule.matches().next()?.path(),
    );
    let age = |meta| seniority(route.kind, meta, context.before());
    let is_other = |meta: &Meta| (&meta.namespace, &meta.name) != (&own.namespace, &own.name);
    let rivals = view
        .gateway_routes_under(index_key)
        .into_iter()
        .filter(|(kind, other)| *kind == route.kind && is_other(&other.metadata));
    let (_, winner) = rivals.take(COMPARED).find(|(kind, other)| {
        view.spend(other.spec.rules.len() * (1 + rule.matches.len()))
            && route.route.hostnames().all(|host| other.hostnames().any(|each| each == host))
            && takes_all(&other.spec.rules, rule)
            && age(&other.metadata) < age(own)
            && is_on_all_listeners_of(route, &Attached::of(*kind, other, view))
    })?;
    view.counts_as_read(route.kind, ReadScope::Named(&winner.metadata.namespace, &winner.metadata.name));
    Some(view.name_of(&ObjectRef::of(route.kind, &winner.metadata)))
}

fn is_on_all_listeners_of(route: &Attached, other: &Attached) -> bool {
    route.accepted().all(|(parent, listeners)| {
        listeners
            .iter()
            .all(|listener| other.accepted().any(|(theirs, taken)| theirs.is(parent) && taken.contains(listener)))
    })
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    fn on(path: &str) -> String {
        ruled(&format!("matches: [{{path: {{{path}}}}}], backendRefs: [{{name: web, port: 80}}]"))
    }

    fn older(manifest: &str) -> String {
        manifest.edit("{name: shop}", "{name: veteran, creationTimestamp: '2020-01-01T00:00:00Z'}")
    }

    #[test]
    fn the_older_route_wins_a_tie() {
        let here = gateway(&format!("{HTTP}, {{name: alt, protocol: HTTP, port: 81}}")) + &older(&on("value: /cart/"));
        assert_says(
            &caught(RULE.id, &here, &on("type: PathPrefix, value: /cart")),
            &["Suspect Warn", "HTTPRoute default/veteran"],
        );
        assert_quiet(RULE.id, &here, &on("type: Exact, value: /cart"));
        assert_quiet(RULE.id, &here, &on("value: /cart").edit("path:", "headers: [{name: beta, value: 'on'}], path:"));
        assert_quiet(RULE.id, &here.edit("[{name: front}]", "[{name: front, sectionName: alt}]"), &on("value: /cart"));
        assert_quiet(RULE.id, &(gateway(HTTP) + &on("value: /cart")), &older(&on("value: /cart")));
    }

    #[test]
    fn and_the_first_rule_of_one_route() {
        assert_says(
            &caught(RULE.id, "", &route("HTTPRoute", "name: front", "rules: [{}, {matches: [{path: {value: /}}]}]")),
            &["its own rule 1"],
        );
    }

    #[test]
    fn a_port_serves_one_tcp_route() {
        let tcp = route("TCPRoute", "name: front", TO_WEB);
        assert_says(
            &caught(RULE.id, &(gateway("{name: db, protocol: TCP, port: 5432}") + &older(&tcp)), &tcp),
            &["TCPRoute default/veteran"],
        );
    }
}
