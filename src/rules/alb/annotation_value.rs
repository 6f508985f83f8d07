use super::table::{self, Annotation, Scope};
use crate::analysis::alb::owner::{Alb, PREFIX};
use crate::analysis::alb::targets::Target;
use crate::analysis::annotations::syntax::parse_bool;
use crate::cluster::View;
use crate::model::service::Service;
use crate::model::{Doubt, FieldPath, Finding, Kind};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/annotation-value",
    summary: "An ALB annotation has a value that the controller or AWS refuses",
    documentation: "\
Values are case-sensitive and are not trimmed: `IP`, `Internet-facing`, `yes`, `30s` and JSON with a trailing comma all \
fail. The Ingress is stored, but no load balancer is made, or the existing one stops following changes; in an \
IngressGroup that freezes every member. The rule checks each annotation's type and range, on the Ingress and on its \
backend Services.

It only warns where the value may never be read, and about attribute keys and choices that it does not know, since AWS \
adds those often. An annotation that IngressClassParams replace gets no finding.

Write the value that the finding gives.",
    patches: &[],
    on: &[On::Targets(check), On::Service(check_service)],
};

fn check(alb: &Alb, targets: &[Target], context: &mut Context) {
    let view = context.view;
    for (key, value) in alb.ingress.metadata.annotations.iter() {
        let Some((name, row)) = key.strip_prefix(PREFIX).and_then(|name| Some((name, table::find(name)?))) else {
            continue;
        };
        if let Some(problem) = row.value.problem(value).filter(|_| !alb.is_replaced(name) && !alb.predates(row.since)) {
            context.report(problem.finding(key).doubt(Doubt::Unseen, unread(row, name, alb, view)));
        }
    }
    for target in targets {
        for mut finding in on_service(target.service, Some(alb)) {
            finding.outcome = format!("{} (on its backend {})", finding.outcome, target.service.id());
            finding.field = FieldPath::of("spec.rules");
            context.report(finding.repair(None).contradicts(Kind::Service, &target.service.metadata).echo());
        }
    }
}

/// Why the controller may never come to parse an annotation of the Ingress.
fn unread(row: &Annotation, name: &str, alb: &Alb, view: View) -> Option<String> {
    let is_overridden = |service: &str| {
        view.services()
            .get(alb.namespace(), service)
            .found()
            .is_some_and(|each| each.metadata.annotations.below(PREFIX, name).is_some())
    };
    let is_unused = || {
        alb.ingress.paths().all(|route| route.service.port.is_action() || is_overridden(&route.service.name))
            && alb.targets(view).iter().all(|target| is_overridden(&target.service.metadata.name))
    };
    let why = match row.idleness(|other| alb.annotation(other)) {
        Some(why) => why,
        None if row.scope == Scope::Backend && is_unused() => "no backend takes this value from the Ingress just now",
        None if is_conditional(name, alb) => "it is read only in some set-ups",
        None => return None,
    };
    Some(why.to_owned())
}

/// Annotations that only some listeners, target types or features lead the controller to.
fn is_conditional(name: &str, alb: &Alb) -> bool {
    match name {
        "group.order" => alb.group_name().is_none(),
        "target-node-labels" | "shield-advanced-protection" | "jwt-validation" => true,
        "auth-type" => false,
        _ if name.starts_with("frontend-nlb-") => {
            alb.annotation("enable-frontend-nlb").and_then(parse_bool) != Some(true)
        }
        _ => name.starts_with("auth-") || name.starts_with("listener-attributes."),
    }
}

fn on_service(service: &Service, alb: Option<&Alb>) -> Vec<Finding> {
    let judge = |(key, value): (&str, &String)| {
        let name = key.strip_prefix(PREFIX)?;
        let row = table::find(name).filter(|row| {
            row.is_read_from_services() && alb.is_none_or(|alb| !alb.is_replaced(name) && !alb.predates(row.since))
        })?;
        let finding = row.value.problem(value)?.finding(key).key(format!("{}/{name}", service.metadata.name));
        Some(finding.doubt(
            Doubt::Unseen,
            match alb {
                Some(alb) => is_conditional(name, alb).then(|| "it is read only in some set-ups".to_owned()),
                None => Some("no ALB Ingress routes to it yet".to_owned()),
            },
        ))
    };
    service.metadata.annotations.iter().filter_map(judge).collect()
}

fn check_service(service: &Service, context: &mut Context) {
    let view = context.view;
    if !service.metadata.annotations.keys().any(|key| key.starts_with(PREFIX)) {
        return;
    }
    let alb = view.ingresses_routing_to(service).find_map(|ingress| Alb::of(ingress, view));
    context.report_all(on_service(service, alb.as_ref()).into_iter().map(|finding| match &alb {
        Some(alb) => alb.qualified(finding),
        None => finding,
    }));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn each_type_is_parsed_as_the_controller_does() {
        for (name, wrong, says, right) in [
            ("scheme", "Internet-facing", "write \"internet-facing\"", "internet-facing"),
            ("target-type", "IP", "write \"ip\"", "ip"),
            ("ssl-redirect", "true", "a whole number", "443"),
            ("healthcheck-interval-seconds", "30s", "write \"30\"", "+30"),
            ("healthy-threshold-count", "1", "from 2 to 10", "10"),
            ("multi-cluster-target-group", "yes", "write \"true\"", "T"),
            ("inbound-cidrs", "10.0.0.0/8, 1.2.3.4", "\"1.2.3.4\"", "10.0.0.0/8, ::/0,"),
            ("tags", "team:shop", "KEY=VALUE", "team=shop, a=b=c"),
            ("listen-ports", r#"[{"HTTP": 80},]"#, "not valid JSON", r#"[{"HTTP": 80, "HTTPS": 443}]"#),
            ("listen-ports", r#"[{"HTTPS": "443"}]"#, "without quotes", r#"[{"HTTPS": 443}]"#),
            ("group.name", "Shop_1", "lower-case", "shop.1"),
            ("load-balancer-name", "a-name-that-is-longer-than-thirty-two", "32 are allowed", "shop"),
            (
                "load-balancer-attributes",
                "idle_timeout.timeout_seconds=5000",
                "1 to 4000",
                "idle_timeout.timeout_seconds=600",
            ),
            (
                "mutual-authentication",
                r#"[{"port": 443, "mode": "verify"}]"#,
                "trustStore",
                r#"[{"Port": 443, "Mode": "off"}]"#,
            ),
        ] {
            assert_says(&caught(RULE.id, &alb_cluster(), &alb(&format!("{name}: {wrong}"))), &["Fails Deny", says]);
            assert_quiet(RULE.id, &alb_cluster(), &alb(&format!("{name}: {right}")));
        }
    }

    #[test]
    fn what_is_unverified_or_unread_only_warns() {
        for written in
            ["healthcheck-path: healthz", "load-balancer-attributes: idle_timeout.seconds=1", "group.order: first"]
        {
            assert_says(&caught(RULE.id, &alb_cluster(), &alb(written)), &["Suspect Warn"]);
        }
        let overriding =
            service("web, annotations: {alb.ingress.kubernetes.io/target-type: ip}", "ports: [{port: 80}]");
        assert_says(&caught(RULE.id, &(alb_cluster() + &overriding), &alb("target-type: IP")), &["Suspect Warn"]);
        assert_says(
            &caught(RULE.id, &class("alb", "controller: eks.amazonaws.com/alb"), &alb("scheme: public")),
            &["Fails Warn"],
        );
    }

    #[test]
    fn a_backends_annotation_is_found_from_both_sides() {
        let web =
            service("web, annotations: {alb.ingress.kubernetes.io/backend-protocol: https}", "ports: [{port: 80}]");
        let all = alb_cluster() + &web + &alb("group.name: shop");
        for subject in [&web, &alb("group.name: shop")] {
            assert_says(&caught(RULE.id, &all, subject), &["Fails Deny", "write \"HTTPS\"", "freezes every change"]);
        }
    }
}
