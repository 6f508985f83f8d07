use std::cell::LazyCell;

use foregate_cluster::View;
use foregate_model::kinds::service::Service;
use foregate_model::values::version::Release;
use foregate_model::{Doubt, FieldPath, Finding, Kind, Sentence};

use super::table;
use super::table::{Annotation, Scope};
use crate::analysis::alb::group::Group;
use crate::analysis::alb::owner::{Alb, PREFIX};
use crate::analysis::alb::targets::Target;
use crate::analysis::annotations::attributes;
use crate::analysis::annotations::attributes::ACCESS_LOG_BUCKET;
use crate::analysis::annotations::syntax::parse_bool;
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
adds those often. An annotation or an attribute that IngressClassParams replace, or that a feature gate switches off, gets \
no finding. Of a key that is repeated in a map, only the last value counts.

Write the value that the finding gives.",
    patches: &[],
    on: &[On::Targets(check), On::Service(check_service)],
};

fn check(alb: &Alb, targets: &[Target], context: &mut Context) {
    let view = context.view;
    let group = LazyCell::new(|| alb.group(view));
    for (key, value) in alb.ingress.metadata.annotations.iter() {
        let Some((name, row)) = key.strip_prefix(PREFIX).and_then(|name| Some((name, table::find(name)?))) else {
            continue;
        };
        let is_elsewhere = |attribute: &str| row.scope == Scope::Keys && is_set_elsewhere(name, attribute, &group);
        let problem = row.value.problem_as_read(value, version(alb), &is_elsewhere);
        if let Some(problem) = problem
            && is_known(row, name, alb)
            && !group.skips(name)
        {
            let since = row.since.max(problem.since);
            let finding = problem.finding(key).doubt(Doubt::Unseen, unread(row, name, &group, targets, view));
            context.report(alb.since(since, finding));
        }
    }
    for target in targets {
        for mut finding in on_service(target.service, Some(alb)) {
            finding.outcome = Sentence::new(format!("{} (on its backend {})", finding.outcome, target.service.id()));
            finding.field = FieldPath::of("spec.rules");
            context.report(finding.repair(None).contradicts(Kind::Service, &target.service.metadata).echo());
        }
    }
}

fn version(alb: &Alb) -> Option<Release> {
    alb.controller?.version()
}

fn is_known(row: &Annotation, name: &str, alb: &Alb) -> bool {
    !alb.is_replaced(name) && !alb.predates(row.since)
}

/// The class's parameters override an attribute, and another member may bring the bucket for the logs.
fn is_set_elsewhere(name: &str, attribute: &str, group: &Group) -> bool {
    let brings = |other: &Alb| other.annotation(name).and_then(|all| attributes::value(all, attribute)).is_some();
    group.params_set_attribute(name, attribute) || attribute == ACCESS_LOG_BUCKET && group.siblings.iter().any(brings)
}

/// Why the controller may never come to parse an annotation of the Ingress.
fn unread(row: &Annotation, name: &str, group: &Group, targets: &[Target], view: View) -> Option<String> {
    let alb = &group.own;
    let is_overridden = |service: &str| {
        view.services()
            .get(alb.namespace(), service)
            .found()
            .is_some_and(|each| each.metadata.annotations.below(PREFIX, name).is_some())
    };
    let is_unused = || {
        alb.ingress.paths().all(|route| route.service.port.is_action() || is_overridden(&route.service.name))
            && targets.iter().all(|target| is_overridden(&target.service.metadata.name))
    };
    let is_read = match name {
        "manage-backend-security-group-rules" => group.has_own_security_groups(),
        "use-regex-path-match" if alb.why_no_rules().is_some() => false,
        "use-regex-path-match" => alb.ingress.paths().any(|route| !route.is_literal() && !route.path.is_empty()),
        "jwt-validation" => alb.ingress.paths().next().is_some() && !alb.serving_listeners(&group.siblings).is_empty(),
        _ if name.starts_with("frontend-nlb-") => group.has_frontend_nlb(),
        _ if name.starts_with("listener-attributes.") => {
            alb.listeners().into_iter().flatten().any(|listener| listener.attributes_name() == name)
        }
        _ if row.scope != Scope::Backend => true,
        _ if is_unused() => return Some("no backend takes this value from the Ingress just now".to_owned()),
        _ if alb.why_no_rules().is_some() => return alb.why_no_rules(),
        _ if name == "target-node-labels" || name.starts_with("target-control-port.") => {
            targets.iter().any(|target| is_read_for(target.service, name, alb))
        }
        _ => name == "auth-type" || !name.starts_with("auth-"),
    };
    let idleness = || row.idleness(|other| alb.annotation(other));
    if is_read {
        return None;
    }
    Some(idleness().unwrap_or("it is read only in some set-ups").to_owned())
}

/// Whether the controller is sure to come to a target group's annotation for this backend.
fn is_read_for(service: &Service, name: &str, alb: &Alb) -> bool {
    match name {
        "target-node-labels" => !alb.has_ip_targets(service) && alb.controller.is_some(),
        "multi-cluster-target-group" => alb.annotation(name).and_then(parse_bool) != Some(true),
        _ if name.starts_with("target-control-port.") => {
            alb.control_port_names(&service.metadata.name).iter().any(|(used, _)| used == name)
        }
        _ => name == "auth-type" || !name.starts_with("auth-"),
    }
}

fn on_service(service: &Service, alb: Option<&Alb>) -> Vec<Finding> {
    let is_sole_backend =
        |alb: &Alb| alb.ingress.paths().any(|route| alb.sole_backend(&route).as_ref() == Some(&service.metadata.name));
    let judge = |(key, value): (&str, &String)| {
        let name = key.strip_prefix(PREFIX)?;
        let row = table::find(name)
            .filter(|row| row.is_read_from_services() && alb.is_none_or(|alb| is_known(row, name, alb)))?;
        let problem = row.value.problem_as_read(value, alb.and_then(version), &|_| false)?;
        let finding = problem.finding(key).key(format!("{}/{name}", service.metadata.name));
        let Some(alb) = alb else {
            return Some(finding.doubt(Doubt::Unseen, Some("no ALB Ingress routes to it yet".to_owned())));
        };
        let is_read = is_read_for(service, name, alb) && (name != "auth-type" || is_sole_backend(alb));
        let unread = (!is_read).then(|| "it is read only in some set-ups".to_owned()).or_else(|| alb.why_no_rules());
        Some(alb.since(row.since, finding.doubt(Doubt::Unseen, unread)))
    };
    service.metadata.annotations.iter().filter_map(judge).collect()
}

fn check_service(service: &Service, context: &mut Context) {
    let view = context.view;
    if !service.metadata.annotations.keys().any(|key| key.starts_with(PREFIX)) {
        return;
    }
    // An action may have the name of a Service to which it does not forward.
    let forwards_to_it = |alb: &Alb| {
        let named = alb.ingress.paths().filter(|route| route.service.name == service.metadata.name);
        named.flat_map(|route| alb.backends_of(&route)).any(|(name, _)| name == service.metadata.name)
    };
    let alb = view.ingresses_routing_to(service).filter_map(|ingress| Alb::of(ingress, view)).find(forwards_to_it);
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
            ("group.order", "first", "a whole number", "-3"),
            ("shield-advanced-protection", "on", "write \"true\"", "false"),
            ("tags", "a=1,,b=2", "no KEY=VALUE before it", "a=1, b=2"),
            (
                "listener-attributes.HTTP-80",
                "none",
                "KEY=VALUE",
                r"routing.http.response.access_control_allow_methods.header_value=GET\,PUT",
            ),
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
        for written in [
            "healthcheck-path: healthz",
            "load-balancer-attributes: idle_timeout.seconds=1",
            "load-balancer-attributes: routing.quantum.enabled=true",
            "load-balancer-attributes: idle_timeout.timeout_seconds=60,",
            "listener-attributes.HTTPS-443: none",
            "use-regex-path-match: yes",
            "frontend-nlb-scheme: public\nenable-frontend-nlb: false",
            "minimum-load-balancer-capacity: CapacityUnits=many",
        ] {
            assert_says(&caught(RULE.id, &alb_cluster(), &alb(written)), &["Suspect Warn"]);
        }
        let backendless = class("alb", "controller: ingress.k8s.aws/alb");
        assert_says(&caught(RULE.id, &backendless, &alb("target-type: IP")), &["Fails Deny"]);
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

    #[test]
    fn mutual_authentication_takes_its_extras_only_to_verify() {
        let mutual = |rest: &str| alb(&format!(r#"mutual-authentication: [{{"port": 443, {rest}}}]"#));
        for (wrong, says, right) in [
            (r#""mode": "verify", "trustStore": """#, "without a trustStore", r#""mode": "off", "trustStore": """#),
            (
                r#""mode": "passthrough", "ignoreClientCertificateExpiry": false"#,
                "only verify takes it",
                r#""mode": "verify", "trustStore": "ca", "ignoreClientCertificateExpiry": true"#,
            ),
            (
                r#""mode": "verify", "trustStore": "ca", "advertiseTrustStoreCaNames": "yes""#,
                "on or off",
                r#""mode": "verify", "trustStore": "ca", "advertiseTrustStoreCaNames": "on""#,
            ),
        ] {
            assert_says(&caught(RULE.id, &alb_cluster(), &mutual(wrong)), &["Fails Deny", says]);
            assert_quiet(RULE.id, &alb_cluster(), &mutual(right));
        }
    }

    #[test]
    fn newer_annotations_are_parsed_where_they_are_used() {
        let jwt = |claim: &str| {
            format!(
                r#"jwt-validation: {{"jwksEndpoint": "https://k", "issuer": "i", "additionalClaims": [{{{claim}}}]}}"#
            )
        };
        let front = |rest: &str| format!("enable-frontend-nlb: true\nfrontend-nlb-{rest}");
        for (wrong, says, right) in [
            (
                jwt(r#""format": "single-string", "name": "aud""#),
                "has no values",
                jwt(r#""format": "single-string", "name": "aud", "values": ["shop"]"#),
            ),
            ("target-control-port.web.80: agent".into(), "whole number", "target-control-port.web.80: 3000".into()),
            (front("healthcheck-port: http"), "or traffic-port", front("healthcheck-port: 80")),
            (front("listener-port-mapping: 81=http"), "not a port number", front("listener-port-mapping: 81=80")),
        ] {
            assert_says(&caught(RULE.id, &alb_cluster_at("2.17.0", ""), &alb(&wrong)), &["Fails Deny", says]);
            assert_quiet(RULE.id, &alb_cluster_at("2.17.0", ""), &alb(&right));
        }
    }

    #[test]
    fn a_value_that_never_reaches_aws_is_left_alone() {
        let attributes = |list: &str| alb(&format!("group.name: shop\nload-balancer-attributes: {list}"));
        let (too_long, logs) =
            (attributes("idle_timeout.timeout_seconds=9000"), attributes("access_logs.s3.enabled=true"));
        let overriding = with_params("loadBalancerAttributes: [{key: idle_timeout.timeout_seconds, value: '90'}]");
        assert_quiet(RULE.id, &overriding, &too_long);
        let earlier = ingress("a", "alb", "kubernetes.io/ingress.class: alb\ngroup.name: shop", "Prefix /a web:80");
        assert_says(&caught(RULE.id, &(overriding + &earlier), &too_long), &["Fails Deny"]);
        let repeated = attributes("idle_timeout.timeout_seconds=9000,idle_timeout.timeout_seconds=90");
        assert_quiet(RULE.id, &alb_cluster(), &repeated);
        assert_quiet(RULE.id, &alb_cluster(), &attributes("routing.http.x_amzn_tls_kx.enabled=true"));
        caught(RULE.id, &alb_cluster(), &logs);
        assert_quiet(RULE.id, &(alb_cluster() + &attributes("access_logs.s3.bucket=logs").edit("door", "z")), &logs);
        let capacity = alb("minimum-load-balancer-capacity: Units=5");
        assert_says(&caught(RULE.id, &alb_cluster(), &capacity), &["Fails Deny"]);
        assert_quiet(RULE.id, &alb_cluster_at("2.14.1", "--feature-gates=LBCapacityReservation=0"), &capacity);
    }

    #[test]
    fn a_release_that_is_unseen_or_unknown_only_warns() {
        let (recent, old) = (alb("multi-cluster-target-group: yes"), alb("scheme: public"));
        assert_says(&caught(RULE.id, &alb_cluster_at("next", ""), &recent), &["Fails Warn", "since version 2.10.0"]);
        assert_says(&caught(RULE.id, &alb_cluster_at("next", ""), &old), &["Fails Deny"]);
        assert_says(&caught(RULE.id, &alb_cluster_at("4.0.0", ""), &old), &["Fails Warn", "does not know the release"]);
        assert_quiet(RULE.id, &alb_cluster_at("2.9.0", ""), &recent);
    }
}
