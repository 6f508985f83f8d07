use std::collections::BTreeSet;

use foregate_model::kinds::gateway::Listener;
use foregate_model::values::text::list;
use foregate_model::{FieldPath, Finding};

use super::wording::not_attached;
use crate::analysis::gateway::attachment::{Attached, Attachment};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/hostname",
    summary: "A route's hostname is not one that its listeners serve",
    documentation: "\
A route attaches to a listener only if their hostnames intersect. `*.example.com` covers `a.example.com` and \
`a.b.example.com`, and not `example.com`. With no match at all, the route's status says \
`NoMatchingListenerHostname`. If only some of its hostnames match, the others are dropped in silence, which is \
`suspect`. Neither is denied.

Correct the hostname, or add a listener for it.",
    patches: &[],
    on: &[On::Attached(check)],
};

fn check(route: &Attached, context: &mut Context) {
    let hostnames = &route.route.spec.hostnames;
    let served = |listeners: &[&Listener]| list(listeners.iter().map(|each| &each.hostname).collect::<BTreeSet<_>>());
    for (reference, attachment, field) in route.references() {
        if let Attachment::NoHostname(parent, listeners) = attachment {
            let at = if route.parents.len() == 1 { FieldPath::of("spec.hostnames").index(0) } else { field("") };
            context.report(
                not_attached(at, reference, *parent, &format!("no listener for it serves {}", list(hostnames)))
                    .evidence(format!("those that would take it serve {}", served(listeners)))
                    .fix("use a hostname that a listener serves, or have a listener added for it"),
            );
        }
    }
    if route.parents.is_empty() || route.accepted().count() < route.parents.len() {
        return;
    }
    let listeners: Vec<&Listener> = route.accepted().flat_map(|(_, listeners)| listeners).copied().collect();
    for (index, hostname) in
        hostnames.iter().enumerate().take_while(|_| context.view.spend(listeners.len())).collect::<Vec<_>>()
    {
        if !listeners.iter().any(|listener| listener.serves_host(hostname)) {
            context.report(
                Finding::suspect(
                    FieldPath::of("spec.hostnames").index(index),
                    format!("will not serve {hostname}: none of its listeners does"),
                )
                .key(hostname)
                .evidence(format!("they serve {}", served(&listeners)))
                .fix("remove the hostname, or have a listener added for it"),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    #[test]
    fn a_wildcard_needs_one_label_or_more() {
        let front = gateway("{name: http, protocol: HTTP, port: 80, hostname: '*.shop.test'}");
        let on = |hosts: &str| route("HTTPRoute", "name: front", &format!("hostnames: [{hosts}]"));
        assert_says(&caught(RULE.id, &front, &on("shop.test")), &["Fails Warn", "serve *.shop.test"]);
        assert_says(&caught(RULE.id, &front, &on("myshop.test")), &["Fails Warn"]);
        assert_says(
            &caught(RULE.id, &front, &on("www.shop.test, shop.test")),
            &["Suspect Warn", "not serve shop.test"],
        );
        for hosts in ["a.b.shop.test", "'*.test'", "'*.eu.shop.test'", ""] {
            assert_quiet(RULE.id, &front, &on(hosts));
        }
    }
}
