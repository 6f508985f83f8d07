use foregate_model::Kind;
use foregate_model::kinds::gateway::Reference;

use crate::analysis::gateway::attachment::Attached;
use crate::analysis::gateway::backends::BackendRef;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/grant",
    summary: "A route's backend is in another namespace, which has not granted it",
    documentation: "\
A backend in another namespace needs a ReferenceGrant in that namespace. The grant must name the route's own kind \
and namespace under `from`, and the Service under `to`. Without it the requests get a 500, and the status says \
`RefNotPermitted`. The finding tells of a grant that is on the wrong side, or for another kind or name. A mesh's \
routes need none.

Create the ReferenceGrant beside the Service.",
    patches: &[],
    on: &[On::Attached(check)],
};

fn check(route: &Attached, context: &mut Context) {
    let view = context.view;
    for backend in BackendRef::all_of(route.kind, route.route).filter(|_| !route.is_foreign()) {
        let Reference { group, kind, .. } = backend.target;
        let to = if backend.target.is_core("Service") { Some(Kind::Service) } else { Kind::in_group(group, kind) };
        let crossing = to.filter(|to| matches!(to, Kind::Service | Kind::ServiceImport)).map(|to| backend.crossing(to));
        if let Some(crossing) = crossing.filter(|crossing| crossing.is_granted(view) == Some(false)) {
            context.report_once(backend.qualified(crossing.refusal(
                backend.field("namespace"),
                &backend.effect(),
                view,
            )));
        }
    }
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    #[test]
    fn the_other_namespace_must_agree() {
        let across = ruled("backendRefs: [{name: db, namespace: data, port: 80}]");
        let (from, to) = ("kind: HTTPRoute, namespace: default", "kind: Service");
        let told = |grant: String| caught(RULE.id, &grant, &across);
        assert_says(&told(String::new()), &["Waits Warn", "create a ReferenceGrant in namespace data"]);
        assert_says(&told(grant("default", from, to)), &["counts only in the namespace that is referred to"]);
        assert_says(&told(grant("data", "kind: GRPCRoute, namespace: default", to)), &["is for GRPCRoute"]);
        assert_says(&told(grant("data", from, "kind: Service, name: cache")), &["does not list Service db"]);
        assert_quiet(RULE.id, &grant("data", from, to), &across);
        assert_quiet(RULE.id, &grant("data", from, "kind: Service, name: db"), &across);
        assert_quiet(RULE.id, "", &across.edit("name: front", "name: web, group: '', kind: Service"));
    }
}
