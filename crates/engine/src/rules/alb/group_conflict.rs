use std::collections::BTreeSet;

use foregate_model::{Doubt, FieldPath, Finding, Kind};

use super::merge::IMPLIED;
use super::table::{ANNOTATIONS, Scope};
use super::{merge, table};
use crate::analysis::alb::group::Group;
use crate::analysis::alb::owner::{Alb, PREFIX, field};
use crate::analysis::balancer::refused;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/group-conflict",
    summary: "Members of an IngressGroup disagree about their shared ALB",
    documentation: "\
The controller builds one model for the whole group, so a single disagreement freezes every member. Members that set \
`scheme`, `subnets`, `security-groups` or another setting of the load balancer must agree; silent members are fine. \
Members that share a port must agree on its protocol, `ssl-policy`, `inbound-cidrs` and `mutual-authentication`, and only \
one may have a `defaultBackend`. Tags and attributes are merged, and must agree on each key that IngressClassParams do \
not settle. Subnets come from parameters or from annotations, never from both. The settings of a front-end NLB are \
compared once a member enables it.

An Ingress is no member if its class excludes its namespace or lacks its parameters, or if the controller does not watch it.

Of a member in another namespace, the finding gives no value, and the server gives no name either.

Use the other member's value, leave the annotation out, or choose another `group.name`.",
    patches: &[],
    on: &[On::Group(check)],
};

fn check(group: &Group, context: &mut Context) {
    let Group { own: alb, siblings } = group;
    if siblings.is_empty() {
        return;
    }
    let conflict = |at: FieldPath, name: &str, what: &str, other: &Alb, theirs: Option<&str>| {
        let group = alb.group_name().unwrap_or_default();
        let shown = theirs
            .filter(|_| other.namespace() == alb.namespace())
            .map(|theirs| format!("{} has {theirs}", other.name()));
        let finding: Finding = refused(at, format!("its {what} conflicts with that of {}", other.name()))
            .note("conflicts in the group")
            .key(name)
            .all_evidence(shown)
            .fix(format!("agree with that Ingress, leave the setting to it, or use another group.name than {group}"))
            .contradicts(Kind::Ingress, &other.ingress.metadata)
            .doubt(Doubt::Unseen, other.unseen_params().filter(|_| alb.unseen_params().is_none()));
        if alb.rank() < other.rank() { finding.echo() } else { finding }
    };
    let written = alb.ingress.metadata.annotations.keys().filter_map(|key| key.strip_prefix(PREFIX));
    let from_params = ANNOTATIONS.iter().map(|row| row.name).filter(|name| alb.is_replaced(name));
    let has_frontend_nlb = group.has_frontend_nlb();
    for name in written.chain(from_params).chain(IMPLIED).collect::<BTreeSet<_>>() {
        let Some(row) = table::find(name).filter(|row| !matches!(row.scope, Scope::Own | Scope::Backend)) else {
            continue;
        };
        let is_superseded = name == "web-acl-id" && alb.annotation("waf-acl-id").is_some();
        if alb.predates(row.since) || is_superseded || name.starts_with("frontend-nlb-") && !has_frontend_nlb {
            continue;
        }
        let found = siblings.iter().find_map(|other| Some((other, merge::conflict(row, name, group, other)?)));
        if let Some((other, found)) = found
            && !group.skips(name)
        {
            let finding = conflict(field(name), name, &format!("{name} {}", found.mine), other, Some(&found.theirs));
            context.report(alb.since(row.since.max(found.since), finding));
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
        context.report(conflict(
            field("listen-ports"),
            "listener",
            &format!("listener {mine}"),
            other,
            Some(&theirs.to_string()),
        ));
    }
    let has_default = |member: &&Alb| member.ingress.spec.default_backend.is_some();
    let shares_rules = |other: &&Alb| {
        other.serving_listeners(siblings).iter().any(|theirs| alb.serving_listeners(siblings).contains(theirs))
    };
    if let Some(other) = has_default(&alb).then(|| siblings.iter().filter(has_default).find(shares_rules)).flatten() {
        context.report(conflict(FieldPath::of("spec.defaultBackend"), "defaultBackend", "defaultBackend", other, None));
    }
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
        let other = member("a", "subnets: subnet-private").edit(r#""name":"a""#, r#""name":"a","namespace":"bank""#);
        let told = caught(RULE.id, &(alb_cluster() + &other), &member("b", "subnets: subnet-b"));
        assert!(told.contains("Ingress bank/a") && !told.contains("subnet-private"), "{told}");
    }

    #[test]
    fn each_setting_is_compared_only_where_the_controller_compares_it() {
        let https = |rest: &str| format!("certificate-arn: arn:x\n{rest}");
        let verify = |store: &str| {
            https(&format!(r#"mutual-authentication: [{{"port": 443, "mode": "verify", "trustStore": "{store}"}}]"#))
        };
        let server =
            |value: &str| format!("listener-attributes.HTTPS-443: routing.http.response.server.enabled={value}");
        let front = |rest: &str| format!("enable-frontend-nlb: true\nfrontend-nlb-{rest}");
        for (theirs, wrong, right) in [
            (verify("a"), verify("b"), verify("arn:a")),
            (https(&server("true")), https(&server("false")), server("false")),
            (
                "wafv2-acl-arn: arn:a".into(),
                "wafv2-acl-arn: arn:b".into(),
                "wafv2-acl-arn: arn:b\nwafv2-acl-name: b".into(),
            ),
            ("web-acl-id: a".into(), "waf-acl-id: b".into(), "waf-acl-id: a\nweb-acl-id: b".into()),
            ("tags: team=a".into(), "tags: team=a, team=b".into(), "tags: team=b, team=a".into()),
            ("frontend-nlb-subnets: a,b".into(), front("subnets: a"), "frontend-nlb-subnets: a".into()),
            ("frontend-nlb-tags: a=1,b=2".into(), front("tags: a=1"), front("tags: b=2,a=1")),
            (https(""), front("listener-port-mapping: 443=80"), front("listener-port-mapping: 81=80")),
            (front("healthcheck-path: /a"), front("healthcheck-path: /b"), https(&front("healthcheck-path: /b"))),
            (
                "security-groups: a\nmanage-backend-security-group-rules: true".into(),
                "manage-backend-security-group-rules: false".into(),
                "manage-backend-security-group-rules: T".into(),
            ),
        ] {
            let group = alb_cluster() + &member("a", &theirs);
            assert_says(&caught(RULE.id, &group, &member("b", &wrong)), &["Fails Deny"]);
            assert_quiet(RULE.id, &group, &member("b", &right));
        }
        let first = alb_cluster_at("3.2.0", "") + &member("a", &front("attributes: deletion_protection.enabled=true"));
        assert_says(&caught(RULE.id, &first, &member("b", "")), &["frontend-nlb-attributes (none)"]);
        assert_quiet(RULE.id, &first, &member("0", ""));
    }

    #[test]
    fn an_empty_value_is_silent_only_for_some() {
        let pair = |name: &str, version| {
            let with = |member_name| member(member_name, &format!("{name}: VALUE"));
            (alb_cluster_at(version, "") + &with("a").edit("VALUE", "x"), with("b").edit("VALUE", ""))
        };
        for (group, empty) in [pair("wafv2-acl-arn", "2.14.1"), pair("security-groups", "2.13.0")] {
            assert_says(&caught(RULE.id, &group, &empty), &["Fails Deny", "\"\" conflicts"]);
        }
        for (group, empty) in [pair("wafv2-acl-arn", "2.13.0"), pair("wafv2-acl-name", "2.14.1")] {
            assert_quiet(RULE.id, &group, &empty);
        }
    }

    #[test]
    fn the_parameters_of_another_class_take_part() {
        let beside = |params: &str, written: &str| {
            let other = member("a", written).edit(r#""ingressClassName":"alb""#, r#""ingressClassName":"edge""#);
            alb_cluster() + &class_with_params("edge", "edge", params) + &other
        };
        for (params, wrong, right) in [
            ("subnets: {ids: [a]}", "subnets: a", ""),
            ("tags: [{key: team, value: a}]", "tags: team=b", "tags: team=a"),
            ("inboundCIDRs: [10.0.0.0/8]", "inbound-cidrs: 1.1.1.1/32", "inbound-cidrs: 10.0.0.0/8"),
        ] {
            assert_says(&caught(RULE.id, &beside(params, ""), &member("b", wrong)), &["Fails Deny"]);
            assert_quiet(RULE.id, &beside(params, ""), &member("b", right));
        }
        for (params, theirs, mine) in [
            ("tags: [{key: team, value: b}]", "tags: team=a", "tags: team=b"),
            ("loadBalancerAttributes: [{key: k}]", "load-balancer-attributes: k=1", "load-balancer-attributes: k=2"),
            ("ipamConfiguration: {ipv4IPAMPoolId: c}", "", "ipam-ipv4-pool-id: b"),
        ] {
            assert_quiet(RULE.id, &beside(params, theirs), &member("b", mine));
        }
    }

    #[test]
    fn what_the_controller_leaves_out_is_no_member() {
        let other = member("a", "scheme: internal").edit(r#""name":"a""#, r#""name":"a","namespace":"bank""#);
        let public = member("b", "scheme: internet-facing");
        let only = |namespaces: &str| {
            let term = format!("{{key: kubernetes.io/metadata.name, operator: In, values: [{namespaces}]}}");
            with_params(&format!("namespaceSelector: {{matchExpressions: [{term}]}}")) + &other
        };
        caught(RULE.id, &only("default, bank"), &public);
        assert_quiet(RULE.id, &only("default"), &public);
        assert_quiet(RULE.id, &only("bank"), &public);
        for watched in ["default", "bank"] {
            assert_quiet(
                RULE.id,
                &(alb_cluster_at("2.14.1", &format!("--watch-namespace={watched}")) + &other),
                &public,
            );
        }
    }

    #[test]
    fn an_exception_in_another_namespace_hides_no_conflict() {
        let excepted = r#""annotations":{"foregate.dev/ignore":"alb","#;
        let other = member("a", "scheme: internal")
            .edit(r#""name":"a""#, r#""name":"a","namespace":"bank""#)
            .edit(r#""annotations":{"#, excepted);
        assert!(other.contains(excepted));
        caught(RULE.id, &(alb_cluster() + &other), &member("b", "scheme: internet-facing"));
    }
}
