use std::cmp::Reverse;

use foregate_model::kinds::ingress::IngressPath;
use foregate_model::values::text::glob_matches;
use foregate_model::{Finding, Kind};

use crate::analysis::alb::group::Group;
use crate::analysis::alb::owner::{Alb, PREFIX};
use crate::analysis::alb::paths::patterns;
use crate::analysis::annotations::json;
use crate::analysis::annotations::listeners::Listener;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/shadowed-path",
    summary: "An earlier rule of the ALB takes every request of a path",
    documentation: "\
An ALB takes the first rule that matches, not the best. Members of a group come by `group.order` and then by namespace and \
name, and `spec.rules` as written. Within one rule, Exact paths come first, then Prefix paths from long to short, then \
ImplementationSpecific ones as written. So a leading `/*`, or a catch-all in an earlier member, hides what follows, and \
nothing reports it.

Each listener is judged by itself, without the redirects that would point at themselves, so the usual redirect from HTTP \
to HTTPS hides nothing. A path that leads to the same backend anyway gets no finding.

Put the narrow path first, use `pathType: Prefix` for both, or give the catch-all a higher `group.order`.",
    patches: &[],
    on: &[On::Group(check)],
};

/// An ALB takes 100 rules unless its quota is raised.
const RULE_LIMIT: usize = 200;
const REPORTED: usize = 3;

struct AlbRule<'a> {
    alb: &'a Alb<'a>,
    route: IngressPath<'a>,
}

/// An Ingress's rules in the order in which the ALB tries them.
fn rules_of<'a>(alb: &'a Alb<'a>) -> Vec<AlbRule<'a>> {
    let routes = alb.ingress.paths().filter(|route| route.position.is_some() && !alb.is_regex(route)).take(RULE_LIMIT);
    let mut rules: Vec<_> = routes.map(|route| AlbRule { alb, route }).collect();
    if !alb.predates((2, 4, 3)) {
        rules.sort_by_key(|AlbRule { route, .. }| {
            let rank = match route.path_type {
                "Exact" => (0, Reverse(0)),
                "Prefix" => (1, Reverse(route.path.len())),
                _ => (2, Reverse(0)),
            };
            (route.position.map(|(rule, _)| rule), rank)
        });
    }
    rules
}

fn check(Group { own: alb, siblings }: &Group, context: &mut Context) {
    if siblings.is_empty() && alb.ingress.paths().nth(1).is_none() {
        return;
    }
    let rank = alb.rank();
    let (before, after) = siblings.split_at(siblings.partition_point(|member| member.rank() < rank));
    let earlier: Vec<_> = before.iter().flat_map(rules_of).collect();
    let own = rules_of(alb);
    let hidden = own.iter().enumerate().filter_map(|(index, rule)| {
        Some((rule, rule.hidden_by(earlier.iter().chain(own.iter().take(index)), siblings)?))
    });
    for (rule, first) in hidden.take(REPORTED) {
        let is_own = std::ptr::eq(first.alb, alb);
        let taker = if is_own {
            format!("its earlier path {} takes them to {}", first.route, first.route.service.name)
        } else {
            format!("{} comes first and takes them", first.alb.name())
        };
        let finding = Finding::suspect(
            rule.route.entry_field("path"),
            format!("will send no requests for {} to {}: {taker}", rule.route, rule.route.service.name),
        );
        let finding = finding
            .note("never reached")
            .key(rule.route.to_string())
            .evidence("an ALB takes the first rule that matches, not the longest");
        context.report(if is_own {
            finding.fix(format!(
                "put {} ahead of {} in the same rule, with the same pathType",
                rule.route.path, first.route.path
            ))
        } else {
            finding
                .fix(format!("give this Ingress a {PREFIX}group.order below {}", first.alb.told_order()))
                .contradicts(Kind::Ingress, &first.alb.ingress.metadata)
        });
    }
    let later = after.iter().flat_map(rules_of).filter_map(|rule| Some((rule.hidden_by(own.iter(), siblings)?, rule)));
    for (first, rule) in later.take(REPORTED) {
        let outcome = format!(
            "will take the requests of {}: its path {} comes first in their group",
            rule.alb.name(),
            first.route
        );
        let finding = Finding::suspect(first.route.entry_field("path"), outcome).key(rule.route.to_string());
        let fix = format!(
            "give this Ingress a {PREFIX}group.order above {}, or a narrower host or path",
            rule.alb.told_order()
        );
        context.report(finding.fix(fix).contradicts(Kind::Ingress, &rule.alb.ingress.metadata).echo());
    }
}

impl<'a> AlbRule<'a> {
    /// The rule that takes this one's requests elsewhere, if on each of its listeners one does.
    fn hidden_by<'b>(&self, earlier: impl Iterator<Item = &'b Self>, siblings: &[Alb]) -> Option<&'b Self> {
        let covering: Vec<&Self> = earlier.filter(|other| other.covers(self)).collect();
        covering.first()?;
        let first_on = |listener: Listener| {
            let is_there = |other: &&Self| {
                other.alb.listeners().is_some_and(|all| all.contains(&listener)) && !other.redirects_to_itself(listener)
            };
            covering.iter().copied().find(is_there)
        };
        let listeners =
            self.alb.serving_listeners(siblings).into_iter().filter(|listener| !self.redirects_to_itself(*listener));
        let first = *listeners.map(first_on).collect::<Option<Vec<_>>>()?.last()?;
        let leads_alike = first.route.service == self.route.service && first.alb.namespace() == self.alb.namespace();
        if !leads_alike { Some(first) } else { None }
    }

    fn covers(&self, later: &Self) -> bool {
        let includes =
            |wide: &str, narrow: &str| !(wide.contains('?') && narrow.contains('*')) && glob_matches(wide, narrow);
        let conditions = |rule: &Self| rule.alb.for_backend("conditions", &rule.route.service.name);
        let has_paths = || {
            let wide = patterns(&self.route);
            let narrow = patterns(&later.route);
            let is_covered = |path: &str| wide.is_empty() || wide.iter().any(|each| includes(each, path));
            if narrow.is_empty() { is_covered("/*") } else { narrow.iter().all(|path| is_covered(path)) }
        };
        let stem = self.route.path.split(['*', '?']).next().unwrap_or_default().trim_end_matches('/');
        (self.route.host.is_empty() || !later.route.host.is_empty() && includes(self.route.host, later.route.host))
            && later.route.path.starts_with(stem)
            && conditions(self).is_none()
            // These add hosts and paths to the later rule's own.
            && conditions(later).is_none_or(|json| !json.contains("host-header") && !json.contains("path-pattern"))
            && has_paths()
    }

    /// The controller leaves out a redirect that would loop.
    fn redirects_to_itself(&self, listener: Listener) -> bool {
        let action = if self.route.service.port.is_action() { self.alb.action(&self.route.service.name) } else { None };
        let Some(config) = action.as_ref().and_then(|action| json::get(action, "redirectConfig")) else { return false };
        let keeps = |name: &str, same: &[&str]| {
            json::text(config, name).ok().flatten().is_none_or(|value| same.contains(&value))
        };
        keeps("host", &["#{host}", self.route.host])
            && keeps("path", &["/#{path}", self.route.path])
            && keeps("port", &["#{port}", &listener.port.to_string()])
            && keeps("protocol", &["#{protocol}", listener.protocol()])
            && keeps("query", &["#{query}"])
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn only_some_paths_are_sorted() {
        let door = |paths| ingress("door", "alb", "", paths);
        for hidden in ["Specific /* web:80; Specific /api/* api:80", "Specific /api/* api:80; Prefix / web:80"] {
            assert_says(
                &caught(RULE.id, &alb_cluster(), &door(hidden)),
                &["Suspect Warn", "no requests for shop.example.com/api/* to api"],
            );
        }
        for fine in [
            "Prefix / web:80; Prefix /api api:80",
            "Specific /api/* api:80; Specific /* web:80",
            "Specific /* web:80; Specific /a web:80",
        ] {
            assert_quiet(RULE.id, &alb_cluster(), &door(fine));
        }
    }

    #[test]
    fn a_redirect_to_https_hides_nothing_there() {
        let redirect = r#"actions.up: {"Type": "redirect", "RedirectConfig": {"Protocol": "HTTPS", "Port": "443", "StatusCode": "HTTP_301"}}"#;
        let door = |ports: &str| {
            ingress(
                "door",
                "alb",
                &format!("{redirect}\nlisten-ports: [{ports}]"),
                "Specific /* up:use-annotation; Specific /* web:80",
            )
        };
        assert_quiet(RULE.id, &alb_cluster(), &door(r#"{"HTTP": 80}, {"HTTPS": 443}"#));
        caught(RULE.id, &alb_cluster(), &door(r#"{"HTTP": 80}"#));
    }

    #[test]
    fn a_catch_all_in_an_earlier_member_is_found_from_both_sides() {
        let first = ingress("a", "alb", "group.name: shop", "Prefix / web:80");
        let second =
            |order: &str| ingress("b", "alb", &format!("group.name: shop\ngroup.order: {order}"), "Prefix /api api:80");
        assert_says(
            &caught(RULE.id, &(alb_cluster() + &first), &second("0")),
            &["Ingress default/a comes first", "group.order below 0"],
        );
        assert_says(
            &caught(RULE.id, &(alb_cluster() + &second("0")), &first),
            &["will take the requests of Ingress default/b"],
        );
        assert_quiet(RULE.id, &(alb_cluster() + &first), &second("-1"));
    }
}
