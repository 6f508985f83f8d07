use foregate_model::Finding;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::gateway::{Listener, Reference};
use foregate_model::values::text::{list, nearest};

use super::wording::{key_of, known_listeners};
use crate::analysis::gateway::attachment::{Attached, Attachment};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/section",
    summary: "A route names a section or a port that its Gateway does not have",
    documentation: "\
`sectionName` is the name of one of the Gateway's listeners, and `port` is a listener's port, not the Service's. \
With both, one listener must have both. Otherwise the route's status says `NoMatchingParent`. The listener may still \
be added, so this is never denied.

Name one of the Gateway's listeners, or leave both fields out to attach to all that allow the route.",
    patches: &[],
    on: &[On::Attached(check)],
};

fn check(route: &Attached, context: &mut Context) {
    for (reference, attachment, field) in route.references() {
        let Attachment::NoListener(parent) = attachment else { continue };
        let section = reference.section_name.as_str();
        let known = known_listeners(*parent, route.namespace(), context.view);
        let is_named = parent.listeners().iter().any(|listener| listener.name == section);
        let attaching = |listener: &&&Listener| {
            let named = Reference { section_name: listener.name.clone(), ..Reference::default() };
            matches!(
                Attachment::to(*parent, &named, route.kind, route.route, context.view.hints()),
                Attachment::Accepted(..)
            )
        };
        let fitting: Vec<&Listener> =
            known.iter().filter(attaching).filter(|each| !is_named || each.name == section).copied().collect();
        let alike = nearest(section, fitting.iter().map(|each| each.name.as_str()));
        let meant = fitting.iter().find(|each| Some(each.name.as_str()) == alike || fitting.len() == 1);

        let (name, lacking, value) = match reference.port {
            Some(port) if section.is_empty() => ("port", format!("on port {port}"), meant.map(|each| each.port.into())),
            Some(port) if is_named => ("port", format!("{section} on port {port}"), meant.map(|each| each.port.into())),
            _ => (
                "sectionName",
                format!("named {section}"),
                meant.map(|each| serde_json::Value::from(each.name.as_str())),
            ),
        };
        let fix = match &value {
            Some(value) => format!("set {name} to {value}, or have that listener added to the {}", parent.kind),
            None => {
                format!("name one of its listeners, remove {name}, or have that listener added to the {}", parent.kind)
            }
        };
        let is_whole_cure =
            name == "port" || reference.port.is_none_or(|port| meant.is_some_and(|each| each.port == port));
        context.report(
            Finding::waits(field(name), format!("will not attach to {}: it has no listener {lacking}", parent.id()))
                .note("no such listener")
                .key(key_of(reference))
                .all_evidence((!known.is_empty()).then(|| format!("it has {}", list(&known))))
                .fix(fix)
                .repair(value.filter(|_| is_whole_cure).map(|value| Repair::suggest(field(name), value)))
                .contradicts(parent.kind, &parent.object.metadata),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    #[test]
    fn one_listener_has_the_name_and_the_port() {
        let front = gateway(&format!("{HTTP}, {{name: db, protocol: TCP, port: 5432}}"));
        let to = |parent: &str| route("HTTPRoute", &format!("name: front, {parent}"), "");
        assert_says(
            &caught(RULE.id, &front, &to("sectionName: https")),
            &["Waits Warn", "has http (HTTP 80) and db", "to \"http\""],
        );
        assert_says(&caught(RULE.id, &front, &to("port: 8080")), &["on port 8080", "set port to 80"]);
        assert_says(&caught(RULE.id, &front, &to("sectionName: http, port: 5432")), &["http on port 5432"]);
        assert_quiet(RULE.id, &front, &to("sectionName: http, port: 80"));
    }

    #[test]
    fn a_listener_set_has_sections_of_its_own() {
        let both = gateway(HTTP)
            + &object(VERSION, "ListenerSet", "more", "spec: {listeners: [{name: alt, protocol: HTTP, port: 81}]}");
        let to =
            |section: &str| route("HTTPRoute", &format!("kind: ListenerSet, name: more, sectionName: {section}"), "");
        assert_says(&caught(RULE.id, &both, &to("http")), &["ListenerSet default/more"]);
        assert_quiet(RULE.id, &both, &to("alt"));
    }
}
