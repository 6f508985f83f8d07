use foregate_cluster::Lookup;
use foregate_model::{Doubt, FieldPath, Finding, Kind};

use crate::analysis::gateway::parent::{Parent, takes_sets_of};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/listener-set",
    summary: "A ListenerSet's Gateway does not exist, or does not allow it",
    documentation: "\
A Gateway takes no ListenerSet until its `allowedListeners` says from which namespaces. The set's listeners and \
their routes are then not served. The cure usually lies with the Gateway's owners, so this is never denied.

Correct `parentRef`, or set `allowedListeners` on the Gateway.",
    patches: &[],
    on: &[On::Listeners(check)],
};

fn check(parent: Parent, context: &mut Context) {
    let Some(reference) = parent.object.spec.parent_ref.as_ref() else {
        return;
    };
    if parent.kind != Kind::ListenerSet {
        return;
    }
    let own = parent.namespace();
    let field = FieldPath::of("spec.parentRef");
    let named = format!("Gateway {}/{}", reference.namespace_or(own), reference.name);
    match parent.gateway(context.view) {
        Lookup::Absent => context.report(
            Finding::waits(field.key("name"), format!("will not be served: {named} does not exist"))
                .fix("create the Gateway, or correct the name and the namespace in parentRef"),
        ),
        Lookup::Found(gateway) if !takes_sets_of(gateway, own, context.view) => context.report(
            Finding::fails(field, format!("will not be served: {named} allows no ListenerSets from namespace {own}"))
                .fix("let the namespace in under the Gateway's allowedListeners.namespaces, whose default is None")
                .contradicts(Kind::Gateway, &gateway.metadata)
                .doubted(Doubt::Elsewhere),
        ),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    #[test]
    fn the_gateway_must_ask_for_sets() {
        let set = object(VERSION, "ListenerSet", "more", "spec: {parentRef: {name: front}}");
        assert_says(&caught(RULE.id, "", &set), &["Waits Warn", "Gateway default/front does not exist"]);
        assert_says(&caught(RULE.id, &gateway(HTTP), &set), &["Fails Warn", "allowedListeners"]);
        assert_quiet(
            RULE.id,
            &gateway(HTTP).edit("listeners:", "allowedListeners: {namespaces: {from: Same}}, listeners:"),
            &set,
        );
    }
}
