use foregate_model::kinds::gateway::Reference;
use foregate_model::{FieldPath, Finding, Kind};

use crate::analysis::absence::absent;
use crate::analysis::gateway::attachment::Attached;
use crate::analysis::gateway::backends::requests;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/extension-filter",
    summary: "A route's extension filter does not exist",
    documentation: "\
A filter that cannot be resolved is never skipped, so the rule's requests get an error. The filter must be in the \
route's own namespace. Traefik's Middleware, Envoy Gateway's HTTPRouteFilter and AWS's ListenerRuleConfiguration are \
known; any other kind is left alone.

Create the object, or correct its name.",
    patches: &[],
    on: &[On::Attached(check)],
};

fn check(route: &Attached, context: &mut Context) {
    let view = context.view;
    let namespace = route.namespace();
    for (at, rule) in route.route.spec.rules.iter().enumerate() {
        let own = [(None, &rule.filters)].into_iter();
        for (backend, filters) in
            own.chain(rule.backend_refs.iter().enumerate().map(|(index, each)| (Some(index), &each.filters)))
        {
            for (index, filter) in filters.iter().enumerate() {
                let Some(Reference { group, kind, name, .. }) = filter.extension_ref.as_deref() else { continue };
                let objects = match Kind::in_group(group, kind) {
                    Some(Kind::Middleware) => view.middlewares().metadata(),
                    Some(Kind::HTTPRouteFilter) => view.route_filters().metadata(),
                    Some(Kind::ListenerRuleConfiguration) => view.rule_configurations().metadata(),
                    _ => continue,
                };
                // Traefik takes `name@provider` from its other configuration.
                if !name.contains('@') && objects.get(namespace, name).is_absent() {
                    let holder = FieldPath::of("spec.rules").index(at);
                    let holder = backend.map_or(holder.clone(), |backend| holder.key("backendRefs").index(backend));
                    let outcome = format!(
                        "will answer 500 for {}: its filter {kind} {name} does not exist",
                        requests(route.kind, route.route, rule)
                    );
                    let finding = Finding::waits(holder.key("filters").index(index).then("extensionRef.name"), outcome);
                    context.report_once(absent(finding, objects, namespace, name));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    #[test]
    fn a_known_kind_of_filter_must_exist() {
        let with = |filter: &str| {
            ruled(&format!("filters: [{{type: ExtensionRef, extensionRef: {{name: limit, {filter}}}}}]"))
        };
        let limited = with("group: traefik.io, kind: Middleware");
        assert_says(&caught(RULE.id, "", &limited), &["Waits Warn", "Middleware limit does not exist"]);
        assert_quiet(RULE.id, &object("traefik.io/v1alpha1", "Middleware", "limit", ""), &limited);
        assert_quiet(RULE.id, "", &with("group: example.com, kind: Limit"));
    }
}
