use foregate_model::kinds::gateway::Reference;
use foregate_model::{Doubt, Finding, Verdict};

use super::wording::listener_field;
use crate::analysis::gateway::parent::Parent;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/listener-kinds",
    summary: "A listener allows a kind of route that it cannot carry",
    documentation: "\
Each of a listener's `allowedRoutes.kinds` must be a kind of route that its protocol can carry. Otherwise the status \
says `InvalidRouteKinds`, and some controllers then drop the whole listener. A standard kind's name in another group \
is `suspect`. Any other kind of another group is left alone.

Correct the kind, or remove the list.",
    patches: &[],
    on: &[On::Listeners(check)],
};

fn check(parent: Parent, context: &mut Context) {
    for (index, listener) in parent.listeners().iter().enumerate() {
        let Some(possible) = listener.possible_kinds() else { continue };
        for (position, allowed @ Reference { group, kind, .. }) in listener.allowed_routes.kinds.iter().enumerate() {
            let (verdict, name, fault) = match (allowed.is_standard(), possible.contains(&kind.as_str())) {
                (true, false) => {
                    (Verdict::Fails, "kind", format!("a listener for {} cannot carry a {kind}", listener.protocol))
                }
                (false, true) => (Verdict::Suspect, "group", format!("{kind} is not of the group {group}")),
                _ => continue,
            };
            let field = listener_field(index, "allowedRoutes.kinds").index(position).key(name);
            context.report(
                Finding::new(verdict, field, format!("will have an invalid listener {}: {fault}", listener.name))
                    .key(format!("{}/{kind}", listener.name))
                    .fix(format!("list only {}, with no group, or remove the list", possible.join(" or ")))
                    .doubted(Doubt::Partial),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    #[test]
    fn a_kind_suits_the_protocol() {
        let allowing = |kind: &str| {
            gateway(&format!("{{name: http, protocol: HTTP, port: 80, allowedRoutes: {{kinds: [{{{kind}}}]}}}}"))
        };
        assert_says(&caught(RULE.id, "", &allowing("kind: TCPRoute")), &["Fails Warn", "cannot carry a TCPRoute"]);
        assert_says(&caught(RULE.id, "", &allowing("kind: HTTPRoute, group: networking.k8s.io")), &["Suspect Warn"]);
        assert_quiet(RULE.id, "", &allowing("kind: GRPCRoute"));
        assert_quiet(RULE.id, "", &allowing("kind: MCPRoute, group: example.com"));
    }
}
