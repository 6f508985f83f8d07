use foregate_model::kinds::gateway_route::failure_of;
use foregate_model::{FieldPath, Finding};

use crate::analysis::gateway::attachment::Attached;
use crate::analysis::gateway::backends::requests;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/no-backend",
    summary: "A rule of a route has no backend, or only backends of weight 0",
    documentation: "\
Such a rule answers every request with a 500, unless one of its filters answers first. That is sometimes meant, to \
close a path or to let a policy answer, so the verdict is `suspect`. A rule with a redirect or an extension filter \
is left alone.

Add a backend, or give one a weight above 0.",
    patches: &[],
    on: &[On::Attached(check)],
};

fn check(route: &Attached, context: &mut Context) {
    for (index, rule) in route.route.spec.rules.iter().enumerate() {
        let may_answer = rule
            .filters
            .iter()
            .any(|filter| matches!(filter.name.as_str(), "RequestRedirect" | "ExtensionRef" | "CORS"));
        if may_answer || rule.backend_refs.iter().any(|backend| backend.target.weight != Some(0)) {
            continue;
        }
        let (fault, fix) = if rule.backend_refs.is_empty() {
            ("has no backendRefs", "add a backend; check that backendRefs is not under a dash of its own")
        } else {
            ("has only backends of weight 0", "give a backend a weight above 0")
        };
        let field = FieldPath::of("spec.rules").index(index).key("backendRefs");
        let requests = requests(route.kind, route.route, rule);
        let outcome = format!("will {} for {requests}: its rule {fault}", failure_of(route.kind));
        context.report(Finding::suspect(field, outcome).key(requests).fix(fix));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    #[test]
    fn something_must_answer() {
        assert_says(
            &caught(RULE.id, "", &ruled("matches: [{path: {value: /cart}}]")),
            &["Suspect Warn", "500 for /cart"],
        );
        assert_says(&caught(RULE.id, "", &ruled("backendRefs: [{name: web, weight: 0}]")), &["weight 0"]);
        assert_quiet(RULE.id, "", &ruled("backendRefs: [{name: web, weight: 0}, {name: new}]"));
        assert_quiet(RULE.id, "", &ruled("filters: [{type: RequestRedirect}]"));
    }
}
