use foregate_model::findings::repair::Repair;
use foregate_model::kinds::ingress::IngressPath;
use foregate_model::{FieldPath, Finding};

use super::sides::unless_redirected;
use crate::analysis::alb::owner::Alb;
use crate::analysis::alb::paths::patterns;
use crate::analysis::balancer::refused;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/path",
    summary: "An ALB refuses a path, or matches less with it than it seems to",
    documentation: "\
The controller refuses `*` and `?` in a Prefix or Exact path, most often `/*`, and a `resource` backend. AWS refuses the \
brackets and bars of a regular expression, unless `use-regex-path-match` is on, and more than six wildcards in a rule.

An ImplementationSpecific path is a glob that is used as written, so `/` matches the root alone and every other URL gets \
404. That warns where nothing else on the host would take those requests.

Use `pathType: Prefix` with a plain path, or ImplementationSpecific with `/*`.",
    patches: &[],
    on: &[On::Alb(check)],
};

const WILDCARD_LIMIT: usize = 6;

fn check(alb: &Alb, context: &mut Context) {
    for route in alb.ingress.paths().filter(|route| !alb.is_regex(route)) {
        context.report_all(
            refusal(&route).or_else(|| root_only(&route, alb)).map(|finding| finding.key(route.to_string())),
        );
    }
    let mut backends = alb
        .ingress
        .spec
        .rules
        .iter()
        .flat_map(|rule| &rule.http.paths)
        .map(|path| &path.backend)
        .chain(&alb.ingress.spec.default_backend);
    if backends.any(|backend| backend.resource.is_some()) {
        context.report(
            refused(FieldPath::of("spec.rules"), "it has a `resource` backend, and the controller takes only Services")
                .fix("route to a Service, or use an action"),
        );
    }
    unless_redirected(alb, context);
}

fn refusal(route: &IngressPath) -> Option<Finding> {
    let (path, at) = (route.path, || route.entry_field("path"));
    let wildcards = path.matches(['*', '?']).count();
    if let Some(bad) = path.chars().find(|c| "()[]{}|^\\ ".contains(*c)) {
        let fix = "use a plain path or a glob such as /api/*; an ALB takes expressions only with use-regex-path-match";
        Some(
            refused(at(), format!("the path {path} has `{bad}`, which AWS does not take in a path pattern"))
                .note("not a regular expression")
                .fix(fix),
        )
    } else if wildcards > 0 && route.is_literal() {
        let stem = path.strip_suffix('*').filter(|_| wildcards == 1 && route.path_type == "Prefix");
        let or_else = stem.map(|stem| format!("use the path {stem}, or ")).unwrap_or_default();
        let finding =
            refused(at(), format!("the {} path {path} has a wildcard, which the controller refuses", route.path_type));
        Some(
            finding
                .note("wildcard")
                .fix(format!("{or_else}set pathType: ImplementationSpecific"))
                .repair(Repair::suggest(route.entry_field("pathType"), "ImplementationSpecific")),
        )
    } else if wildcards + route.host.matches('*').count() > WILDCARD_LIMIT || path.len() > 128 {
        Some(
            refused(at(), format!("the path {path} has more than {WILDCARD_LIMIT} wildcards or 128 characters"))
                .fix("simplify the path"),
        )
    } else {
        None
    }
}

fn root_only(route: &IngressPath, alb: &Alb) -> Option<Finding> {
    let is_suspect = route.path == "/"
        && !route.is_literal()
        && !route.service.port.is_action()
        && alb.ingress.spec.default_backend.is_none();
    let catches_rest = |other: IngressPath| {
        (other.host.is_empty() || other.host == route.host)
            && !other.service.port.is_action()
            && patterns(&other).iter().all(|pattern| pattern == "/*")
    };
    if !is_suspect
        || alb.for_backend("conditions", &route.service.name).is_some()
        || alb.ingress.paths().any(catches_rest)
    {
        return None;
    }
    Some(Finding::suspect(route.entry_field("pathType"), format!("will answer 404 for everything below {route}: on an ALB the ImplementationSpecific path / matches only the root"))
            .fix("set pathType: Prefix, or use the path /*")
            .repair(Repair::suggest(route.entry_field("pathType"), "Prefix")))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn the_path_type_decides_what_a_path_may_hold() {
        let door = |written, path: &str| ingress("door", "alb", written, &format!("{path} web:80"));
        assert_says(&caught(RULE.id, &alb_cluster(), &door("", "Prefix /*")), &["Fails Deny", "use the path /, or"]);
        assert_says(&caught(RULE.id, &alb_cluster(), &door("", "Specific /api(/|$)(.*)")), &["Fails Deny", "`(`"]);
        assert_says(&caught(RULE.id, &alb_cluster(), &door("", "Specific /")), &["Suspect", "only the root"]);
        for healthy in
            [door("", "Specific /*"), door("", "Prefix /"), door("use-regex-path-match: true", "Specific /^/a/(.*)")]
        {
            assert_quiet(RULE.id, &alb_cluster(), &healthy);
        }
    }
}
