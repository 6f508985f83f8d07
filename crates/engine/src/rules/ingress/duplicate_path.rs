use foregate_cluster::View;
use foregate_cluster::indexes::IndexKey;
use foregate_model::kinds::ingress::{CLASS_ANNOTATION, Ingress, IngressPath};
use foregate_model::{Doubt, Finding, Kind, Verdict};

use super::nginx;
use super::nginx::Nginx;
use crate::analysis::alb::owner::Alb;
use crate::analysis::controller::class_of;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "ingress/duplicate-path",
    summary: "A host and path are already routed by another Ingress of the class",
    documentation: "\
A controller has one route for each host and path. ingress-nginx keeps the oldest, and its own webhook refuses the \
newcomer with \"is already defined in ingress\". The finding is on the newer Ingress. It is never denied, since a second \
Ingress may be made on purpose just before the first is removed.

One canary beside the main Ingress gets no finding. Each ALB Ingress has a load balancer of its own, or else \
`alb/shadowed-path` applies.

Remove one of the two, or give it another host or path.",
    patches: &[],
    on: &[On::Ingress(check)],
};

/// How many Ingresses with one host and path are compared, and how many duplicates one Ingress reports.
const SEARCHED: usize = 32;
const REPORTED: usize = 3;

fn check(ingress: &Ingress, context: &mut Context) {
    let view = context.view;
    if Alb::of(ingress, view).is_some() {
        return;
    }
    let duplicates = ingress.paths().filter(|route| route.position.is_some()).filter_map(|route| {
        let others = view.ingresses().indexed(IndexKey::new("route", route.host, route.path)).take(SEARCHED);
        let others = others.filter(|other| competes(ingress, &route, other, view));
        Some((others.min_by_key(|other| seniority(other))?, route))
    });
    for (other, route) in duplicates.take(REPORTED) {
        let is_refused = Nginx::of(ingress, view).is_some_and(|nginx| nginx.has_webhook());
        let verdict = if is_refused { Verdict::Fails } else { Verdict::Suspect };
        let outcome =
            format!("will get no requests for {route}: {} already has that host and path", view.name_of(&other.id()));
        context.report(
            Finding::new(verdict, route.entry_field("path"), outcome)
                .doubted(Doubt::Elsewhere)
                .note("already routed")
                .key(route.to_string())
                .all_evidence(
                    is_refused
                        .then(|| "ingress-nginx refuses the second with \"is already defined in ingress\"".to_owned()),
                )
                .fix("remove one of the two, or give it another host or path")
                .contradicts(Kind::Ingress, &other.metadata),
        );
    }
}

/// What is stored comes before what is only in a file.
fn seniority(ingress: &Ingress) -> impl Ord {
    let meta = &ingress.metadata;
    (meta.creation_timestamp.unwrap_or(jiff::Timestamp::MAX), &meta.namespace, &meta.name)
}

fn competes(ingress: &Ingress, route: &IngressPath, other: &Ingress, view: View) -> bool {
    let class =
        |each: &Ingress| each.class_name().or_else(|| Some(&class_of(each, view)?.metadata.name)).map(str::to_owned);
    let is_canary = |each| nginx::annotation(each, "canary") == Some("true");
    // Other controllers tell routes apart by annotations, such as Traefik's entry points, whose values are not kept.
    let has_routing =
        |each: &Ingress| each.metadata.annotations.keys().any(|key| key.contains("ingress") && key != CLASS_ANNOTATION);
    (&ingress.metadata.namespace, &ingress.metadata.name) != (&other.metadata.namespace, &other.metadata.name)
        && seniority(other) < seniority(ingress)
        && !other.metadata.is_terminating()
        && class(ingress) == class(other)
        && is_canary(ingress) == is_canary(other)
        && other.paths().any(|each| (each.host, each.path, each.path_type) == (route.host, route.path, route.path_type))
        && match Nginx::of(ingress, view) {
            Some(nginx) => nginx.controller.is_none_or(|each| each.watches(&other.metadata.namespace, view)),
            None => !route.host.is_empty() && !has_routing(ingress) && !has_routing(other),
        }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn the_second_ingress_on_a_path_warns() {
        let taken = nginx_cluster("1.12.0", "") + &ingress("first", "nginx", "", "Prefix /api web:80");
        let second = |class, written, path: &str| ingress("second", class, written, &format!("Prefix {path} api:80"));
        assert_says(
            &caught(RULE.id, &taken, &second("nginx", "", "/api")),
            &["Fails Warn", "Ingress default/first already has"],
        );
        assert_quiet(RULE.id, &taken, &second("nginx", "", "/api/v2"));
        assert_quiet(RULE.id, &taken, &second("nginx", "canary: true", "/api"));
        assert_quiet(RULE.id, &taken, &second("internal", "", "/api"));
    }

    #[test]
    fn a_controller_sees_only_the_namespaces_that_it_watches() {
        let first = ingress("first", "nginx", "", "Prefix / web:80")
            .edit(r#""name":"first""#, r#""name":"first","namespace":"bank""#);
        let (taken, second) = (nginx_cluster("1.12.0", "") + &first, ingress("second", "nginx", "", "Prefix / web:80"));
        caught(RULE.id, &taken, &second);
        assert_quiet(RULE.id, &taken.edit("args: [", "args: [--watch-namespace=default, "), &second);
    }
}
