use std::collections::BTreeSet;

use super::table::{self, ANNOTATIONS, Annotation, Scope};
use crate::analysis::alb::owner::{Alb, PREFIX, field};
use crate::analysis::annotations::syntax::{items, pairs, parse_bool};
use crate::analysis::annotations::values::Type;
use crate::analysis::balancer::refused;
use crate::model::{FieldPath, Finding, Kind};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/group-conflict",
    summary: "Members of an IngressGroup disagree about their shared ALB",
    documentation: "\
The controller builds one model for the whole group, so a single disagreement freezes every member. Members that set \
`scheme`, `subnets`, `security-groups` or another setting of the load balancer must agree; silent members are fine. \
Members that share a port must agree on its protocol, `ssl-policy` and `inbound-cidrs`, and only one may have a \
`defaultBackend`. Tags and attributes are merged, and must agree on each key.

Of a member in another namespace, the finding gives only the name.

Use the other member's value, leave the annotation out, or choose another `group.name`.",
    patches: &[],
    on: &[On::Alb(check)],
};

fn check(alb: &Alb, context: &mut Context) {
    let siblings = alb.siblings(context.view);
    if siblings.is_empty() {
        return;
    }
    let mut report = |at: FieldPath, name: &str, what: &str, other: &Alb, theirs: Option<&str>| {
        let group = alb.group_name().unwrap_or_default();
        let shown = theirs
            .filter(|_| other.namespace() == alb.namespace())
            .map(|theirs| format!("{} has {theirs}", other.ingress.id()));
        let finding: Finding = refused(at, format!("its {what} conflicts with that of {}", other.ingress.id()))
            .note("conflicts in the group")
            .key(name)
            .all_evidence(shown)
            .fix(format!("agree with that Ingress, leave the setting to it, or use another group.name than {group}"))
            .contradicts(Kind::Ingress, &other.ingress.metadata);
        context.report(if alb.rank() < other.rank() { finding.echo() } else { finding });
    };
    let written = alb
        .ingress
        .metadata
        .annotations
        .keys()
        .filter_map(|key| key.strip_prefix(PREFIX))
        .filter(|name| !alb.is_replaced(name));
    let from_params = ANNOTATIONS.iter().map(|row| row.name).filter(|name| alb.is_replaced(name));
    for name in written.chain(from_params) {
        let (Some(row), Some(mine)) = (table::find(name), alb.setting(name)) else { continue };
        if matches!(row.scope, Scope::Own | Scope::Backend) || mine.is_empty() || is_never_compared(row, alb) {
            continue;
        }
        let differs = |other: &'_ Alb<'_>| {
            let theirs = other.setting(name).filter(|theirs| *theirs != mine && !theirs.is_empty())?;
            difference(row, mine, theirs, alb)
                .filter(|_| row.scope != Scope::Listener || shares_listener(name, alb, other))
        };
        if let Some((other, (mine, theirs))) = siblings.iter().find_map(|other| Some((other, differs(other)?))) {
            report(field(name), name, &format!("{name} {mine}"), other, Some(&theirs));
        }
    }
    let own = alb.listeners().unwrap_or_default();
    // Members that write the same listen-ports need no parsing.
    let unlike = siblings.iter().filter(|other| other.annotation("listen-ports") != alb.annotation("listen-ports"));
    let clash = unlike
        .flat_map(|other| other.listeners().into_iter().flatten().map(move |theirs| (other, theirs)))
        .find_map(|(other, theirs)| {
            Some((other, theirs, own.iter().find(|mine| mine.port == theirs.port && mine.is_https != theirs.is_https)?))
        });
    if let Some((other, theirs, mine)) = clash {
        report(field("listen-ports"), "listener", &format!("listener {mine}"), other, Some(&theirs.to_string()));
    }
    let has_default = |member: &&Alb| member.ingress.spec.default_backend.is_some();
    let shares_rules = |other: &&Alb| {
        other.serving_listeners(&siblings).iter().any(|theirs| alb.serving_listeners(&siblings).contains(theirs))
    };
    if let Some(other) = has_default(&alb).then(|| siblings.iter().filter(has_default).find(shares_rules)).flatten() {
        report(FieldPath::of("spec.defaultBackend"), "defaultBackend", "defaultBackend", other, None);
    }
}

/// The controller may not know the annotation, or reaches its comparison only in some set-ups.
fn is_never_compared(row: &Annotation, alb: &Alb) -> bool {
    alb.predates(row.since)
        || row.name.starts_with("frontend-nlb-") && row.name != "frontend-nlb-scheme"
        || row.name != "inbound-cidrs" && row.idleness(|other| alb.annotation(other)).is_some()
        || row.name == "listener-attributes." && alb.params.is_some_and(|params| params.spec.listeners.is_some())
}

fn shares_listener(name: &str, alb: &Alb, other: &Alb) -> bool {
    let (own, theirs) = (alb.listeners().unwrap_or_default(), other.listeners().unwrap_or_default());
    own.iter().any(|listener| theirs.contains(listener) && (listener.is_https || name != "ssl-policy"))
}

/// The two values, or the two entries of a map, that cannot both hold.
fn difference(row: &Annotation, mine: &str, theirs: &str, alb: &Alb) -> Option<(String, String)> {
    if row.scope == Scope::Keys {
        let settled =
            alb.params.iter().flat_map(|params| params.spec.load_balancer_attributes.iter().chain(&params.spec.tags));
        let mut open = pairs(mine).filter(|(key, _)| settled.clone().all(|each| each.key != *key));
        return open.find_map(|(key, value)| {
            let other = crate::analysis::annotations::attributes::value(theirs, key).filter(|other| *other != value)?;
            Some((format!("{key}={value}"), format!("{key}={other}")))
        });
    }
    let set = |text| items(text).collect::<BTreeSet<_>>();
    let agree = match (row.name, row.value) {
        (_, Type::Bool) => parse_bool(mine) == parse_bool(theirs),
        (_, Type::Int(..)) => mine.parse::<i32>().ok() == theirs.parse().ok(),
        (_, Type::Capacity) => pairs(mine).eq(pairs(theirs)),
        ("security-groups", _) => items(mine).eq(items(theirs)),
        _ => set(mine) == set(theirs),
    };
    (!agree).then(|| (mine.to_owned(), theirs.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    fn member(name: &str, written: &str) -> String {
        ingress(name, "alb", &format!("group.name: shop\n{written}"), "Prefix / web:80")
    }

    #[test]
    fn members_must_agree_where_both_speak() {
        for (theirs, wrong, right) in [
            ("scheme: internal", "scheme: internet-facing", ""),
            ("subnets: a, b", "subnets: a,c", "subnets: b,a"),
            ("security-groups: a, b", "security-groups: b, a", "security-groups: a,b"),
            ("tags: team=a, env=prod", "tags: team=b", "tags: env=prod, owner=b"),
            (
                "inbound-cidrs: 10.0.0.0/8",
                "inbound-cidrs: 1.1.1.1/32",
                "inbound-cidrs: 1.1.1.1/32\nlisten-ports: [{\"HTTP\": 81}]",
            ),
            ("", "listen-ports: [{\"HTTPS\": 80}]", "listen-ports: [{\"HTTPS\": 443}]"),
        ] {
            let group = alb_cluster() + &member("a", theirs);
            assert_says(
                &caught(RULE.id, &group, &member("b", wrong)),
                &["Fails Deny", "Ingress default/a has", "freezes"],
            );
            assert_quiet(RULE.id, &group, &member("b", right));
        }
    }

    #[test]
    fn another_namespaces_value_is_not_shown() {
        let other = member("a", "subnets: subnet-private").replace(r#""name":"a""#, r#""name":"a","namespace":"bank""#);
        let told = caught(RULE.id, &(alb_cluster() + &other), &member("b", "subnets: subnet-b"));
        assert!(told.contains("Ingress bank/a") && !told.contains("subnet-private"), "{told}");
    }
}
