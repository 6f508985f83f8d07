use foregate_cluster::View;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::gateway::{GROUP, Gateway, Reference};
use foregate_model::values::text::{list, nearest};
use foregate_model::{Doubt, FieldPath, Finding, Kind};

use super::wording::{key_of, known_listeners};
use crate::analysis::absence::{may_be_hand_written, similar_name};
use crate::analysis::gateway::attachment::{Attached, Attachment};
use crate::analysis::gateway::parent::Parent;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/parent",
    summary: "A route has no parent, or names one that does not exist",
    documentation: "\
No controller writes a status for a route whose parent is absent, so nothing tells why its hosts answer 404. A \
`parentRefs` entry without a `namespace` means the route's own, and that is the usual slip. The Gateway may still \
come, so this is never denied. A route without any parent is `suspect`, since some controllers let another route \
delegate to it. A parent of another kind, such as a mesh's Service, is left alone, and so is a `--cluster` file \
that has no Gateway and no class at all.

Correct the name, or add the Gateway's `namespace`.",
    patches: &[],
    on: &[On::Attached(check)],
};

/// How many Gateways are looked at for the one that was meant.
const SEARCHED: usize = 100;

fn check(route: &Attached, context: &mut Context) {
    if route.parents.is_empty() && matches!(route.route.spec.use_default_gateways.as_str(), "" | "None") {
        let finding = Finding::suspect(FieldPath::of("spec.parentRefs"), "will get no traffic: it has no parentRefs");
        context.report(finding.fix("name its Gateway under parentRefs, with the Gateway's namespace"));
    }
    for (reference, attachment, field) in route.references() {
        match attachment {
            Attachment::Absent(_) if !tells_of_gateways(context.view) => {
                context.skip(["the cluster's files have neither a GatewayClass nor a Gateway".to_owned()]);
            }
            Attachment::Absent(kind) => context.report(absent(*kind, reference, &field, route, context.view)),
            Attachment::Foreign => context.report_all(misspelt(reference, &field)),
            _ => {}
        }
    }
}

/// A file that someone wrote may leave the Gateway API out altogether.
pub fn tells_of_gateways(view: View) -> bool {
    !may_be_hand_written(view)
        || view.gateway_classes().watched().next().is_some()
        || view.gateways().watched().next().is_some()
}

fn absent(
    kind: Kind,
    reference: &Reference,
    field: &dyn Fn(&str) -> FieldPath,
    route: &Attached,
    view: View,
) -> Finding {
    let namespace = reference.namespace_or(route.namespace());
    let name = &reference.name;
    let hints = view.hints();
    let all = if kind == Kind::Gateway { hints.gateways() } else { hints.listener_sets() };
    // A Gateway that is open to a tenant is no secret from it.
    let may_name = |object: &&Gateway| !known_listeners(Parent { kind, object }, route.namespace(), view).is_empty();
    let mut elsewhere: Vec<&str> =
        all.with_name(name).take(SEARCHED).filter(may_name).map(|each| each.metadata.namespace.as_str()).collect();
    elsewhere.sort_unstable();
    let neighbours: Vec<&str> =
        all.around(namespace, name, SEARCHED).filter(may_name).map(|each| each.metadata.name.as_str()).collect();

    let finding = |at| {
        Finding::waits(field(at), format!("will not attach: there is no {kind} {name} in namespace {namespace}"))
            .key(key_of(reference))
    };
    match (elsewhere.first(), similar_name(name, neighbours.iter().copied())) {
        (Some(other), _) => finding("namespace")
            .all_evidence(
                reference
                    .namespace
                    .is_empty()
                    .then(|| "a parent without a namespace is looked for in the route's own".to_owned()),
            )
            .fix(format!("set its namespace to {other}, where there is a {kind} {name}"))
            .repair((elsewhere.len() == 1).then(|| Repair::suggest(field("namespace"), *other))),
        (None, Some(meant)) => {
            finding("name").fix(format!("did you mean {meant}?")).repair(Repair::suggest(field("name"), meant))
        }
        (None, None) => finding("name")
            .all_evidence((!neighbours.is_empty()).then(|| format!("that namespace has {}", list(neighbours))))
            .fix(format!("create the {kind}, or correct its name and namespace")),
    }
}

/// A reference that no controller takes for its own, although it is plainly meant for a Gateway.
fn misspelt(reference: &Reference, field: &dyn Fn(&str) -> FieldPath) -> Option<Finding> {
    let (name, written, meant) = match (reference.group.as_str(), reference.kind.as_str()) {
        (_, kind) if reference.is_standard() => ("kind", kind, nearest(kind, ["Gateway", "ListenerSet"])?),
        (group, "" | "Gateway") if group.starts_with(GROUP) || nearest(group, [GROUP]).is_some() => {
            ("group", group, GROUP)
        }
        _ => return None,
    };
    let finding = Finding::fails(
        field(name),
        format!("will not attach: the {name} of its parent is {written}, which no controller knows"),
    );
    Some(
        finding
            .key(key_of(reference))
            .fix(format!("write {name}: {meant}"))
            .repair(Repair::suggest(field(name), meant))
            .doubted(Doubt::Partial),
    )
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    const OPEN: &str = "{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}";

    #[test]
    fn a_parent_is_looked_for_in_the_routes_namespace() {
        let shared = within("edge", &gateway(OPEN));
        let to = |parent| route("HTTPRoute", parent, TO_WEB);
        assert_says(&caught(RULE.id, &shared, &to("name: front")), &["Waits Warn", "set its namespace to edge"]);
        assert_says(&caught(RULE.id, &shared, &to("name: fronts, namespace: edge")), &["did you mean front?"]);
        assert_quiet(RULE.id, &shared, &to("name: front, namespace: edge"));
        assert_quiet(RULE.id, "", &to("name: front"));
        assert_quiet(RULE.id, &shared, &to("name: web, group: '', kind: Service"));
    }

    #[test]
    fn a_tenant_is_not_told_of_a_gateway_that_is_closed_to_it() {
        let closed = within("edge", &gateway(HTTP));
        assert_says(&caught(RULE.id, &closed, &ruled("")), &["set its namespace to edge"]);
    }

    #[test]
    fn it_needs_a_parent_that_is_spelt_right() {
        assert_says(
            &caught(RULE.id, "", &object(VERSION, "HTTPRoute", "shop", "")),
            &["Suspect Warn", "no parentRefs"],
        );
        let to = |parent| caught(RULE.id, &gateway(HTTP), &route("HTTPRoute", parent, ""));
        assert_says(&to("name: front, kind: gateway"), &["Fails Warn", "write kind: Gateway"]);
        assert_says(&to("name: front, group: gateway.networking.k8s.io/v1"), &["write group"]);
    }
}
