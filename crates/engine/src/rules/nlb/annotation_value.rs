use std::cell::LazyCell;

use foregate_model::Doubt;

use super::protocol::listener_names;
use super::table;
use crate::analysis::annotations::attributes;
use crate::analysis::annotations::attributes::ACCESS_LOG_BUCKET;
use crate::analysis::annotations::values::Type;
use crate::analysis::nlb::{ADVANCED_HEALTH_CHECK, Nlb, PREFIX, SOURCE_RANGES};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/annotation-value",
    summary: "An NLB annotation has a value that the controller or AWS refuses",
    documentation: "\
The AWS load balancer controller parses a Service's annotations as strictly as an Ingress's: `internal: 0.0.0.0/0`, a \
`proxy-protocol` other than `*`, or a threshold outside 2 to 10 leave the Service `<pending>`. A target type other than \
`ip` or `instance` silently means instance, which warns, as does a value that is read only in some set-ups. A value \
that another annotation overrides, or that a feature gate switches off, gets no finding.

Write the value that the finding gives.",
    patches: &[],
    on: &[On::Nlb(check)],
};

fn check(nlb: &Nlb, context: &mut Context) {
    let view = context.view;
    let listeners = LazyCell::new(|| listener_names(nlb, view));
    for (key, value) in nlb.service.metadata.annotations.iter().filter(|_| nlb.is_modern()) {
        let name = key.strip_prefix(PREFIX).unwrap_or(key);
        let (expected, since) = match table::find(name) {
            Some(row) if name != key && !nlb.predates(row.since) && !is_skipped(name, nlb) => {
                (row.value, if name == "healthcheck-timeout" { ADVANCED_HEALTH_CHECK } else { row.since })
            }
            None if key == SOURCE_RANGES && nlb.service.spec.load_balancer_source_ranges.is_empty() => {
                (Type::Lenient(&Type::Cidrs), (0, 0, 0))
            }
            _ => continue,
        };
        let version = nlb.controller.and_then(|controller| controller.version());
        let is_elsewhere = |attribute: &str| view.spend(value.len()) && is_set_elsewhere(name, value, attribute, nlb);
        if let Some(problem) = expected.problem_as_read(value, version, &is_elsewhere) {
            let since = since.max(problem.since);
            let unread =
                if !is_read(name, &listeners, nlb) { Some("it is read only in some set-ups".to_owned()) } else { None };
            context.report(nlb.since(since, problem.finding(key).doubt(Doubt::Unseen, unread)));
        }
    }
}

/// Whether the controller is known to pass over the annotation.
fn is_skipped(name: &str, nlb: &Nlb) -> bool {
    match name {
        "internal" => nlb.annotation("scheme").is_some(),
        "healthcheck-timeout" => !nlb.has_advanced_health_check(),
        "minimum-load-balancer-capacity" => nlb.gate("LBCapacityReservation") == Some(false),
        _ => false,
    }
}

/// Whether the controller is sure to come to the annotation.
fn is_read(name: &str, listeners: &[String], nlb: &Nlb) -> bool {
    match name.split_once('.') {
        Some(("listener-attributes", listener)) => listeners.iter().any(|each| each == listener),
        Some((_, number)) => nlb.service.spec.ports.iter().any(|port| port.port.to_string() == number),
        None => match name {
            "alpn-policy" => listeners.iter().any(|each| each.starts_with("TLS-")),
            "manage-backend-security-group-rules" => nlb.has_own_security_groups(),
            "target-node-labels" => !nlb.has_ip_targets(),
            _ => true,
        },
    }
}

/// The older annotations for single attributes win, and so do the attributes for one port unless they are empty.
fn is_set_elsewhere(name: &str, written: &str, attribute: &str, nlb: &Nlb) -> bool {
    let has = |name| nlb.annotation(name).is_some();
    let is_empty = || attributes::value(written, attribute) == Some("");
    let each_port_has_it = || {
        nlb.service.spec.ports.iter().all(|port| {
            let own = nlb.annotation(&format!("target-group-attributes.{}", port.port));
            own.and_then(|all| attributes::value(all, attribute)).is_some_and(|value| !value.is_empty())
        })
    };
    match attribute {
        "load_balancing.cross_zone.enabled" if name == "attributes" => has("cross-zone-load-balancing-enabled"),
        ACCESS_LOG_BUCKET => has("access-log-enabled") && has("access-log-s3-bucket-name"),
        "proxy_protocol_v2.enabled" => is_empty() || has("proxy-protocol") || has("proxy-protocol-per-target-group"),
        // The controller parses this one before it merges.
        "preserve_client_ip.enabled" => false,
        _ if name == "target-group-attributes" => !nlb.predates((2, 13, 0)) && each_port_has_it(),
        _ => name.starts_with("target-group-attributes.") && is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn values_are_parsed_as_the_controller_does() {
        for (wrong, says, right) in [
            ("internal: 0.0.0.0/0", "Fails Deny", "internal: 0.0.0.0/0\nscheme: internal"),
            ("proxy-protocol: true", "Fails Deny", "proxy-protocol: *"),
            ("healthcheck-protocol: udp", "Fails Deny", "healthcheck-protocol: Http"),
            ("proxy-protocol-per-target-group: 80, http", "Fails Deny", "proxy-protocol-per-target-group: 80, 81"),
            ("private-ipv4-addresses: fd00::1", "Fails Deny", "private-ipv4-addresses: 10.0.0.1"),
            ("source-nat-ipv6-prefixes: fd00::/64", "Fails Deny", "source-nat-ipv6-prefixes: fd00::/80, auto_assigned"),
            (
                "attributes: dns_record.client_routing_policy=near",
                "Fails Deny",
                "attributes: dns_record.client_routing_policy=any_availability_zone",
            ),
            (
                "listener-attributes.TCP-80: tcp.idle_timeout.seconds=5",
                "Fails Deny",
                "listener-attributes.TCP-80: tcp.idle_timeout.seconds=60",
            ),
            (
                "listener-attributes.TLS-80: none",
                "Suspect Warn",
                "listener-attributes.TLS-80: tcp.idle_timeout.seconds=60",
            ),
            ("alpn-policy: h2\nssl-cert: arn:a:certificate/a", "Fails Deny", "alpn-policy: None"),
            ("nlb-target-type: IP", "Suspect Warn", "nlb-target-type: ip"),
            (
                "target-group-attributes: stickiness.type=lb_cookie",
                "source_ip",
                "target-group-attributes: stickiness.type=source_ip",
            ),
        ] {
            assert_says(&caught(RULE.id, &nlb_cluster(), &nlb(wrong, "")), &[says]);
            assert_quiet(RULE.id, &nlb_cluster(), &nlb(right, ""));
        }
        assert_quiet(RULE.id, &nlb_cluster(), &classless("internal: 0.0.0.0/0", ""));
    }

    #[test]
    fn what_is_switched_off_or_overridden_is_left_alone() {
        let hasty = nlb("healthcheck-timeout: 1", "");
        assert_says(&caught(RULE.id, &nlb_cluster(), &hasty), &["Fails Deny"]);
        assert_quiet(RULE.id, &nlb_cluster_at("2.14.1", "--feature-gates=NLBHealthCheckAdvancedConfig=false"), &hasty);
        let draining = |own: &str| {
            let delay = "deregistration_delay.timeout_seconds";
            nlb(&format!("target-group-attributes: {delay}=9000\ntarget-group-attributes.80: {delay}={own}"), "")
        };
        assert_says(&caught(RULE.id, &nlb_cluster(), &draining("")), &["Fails Deny", "9000"]);
        assert_quiet(RULE.id, &nlb_cluster(), &draining("90"));
        assert_says(&caught(RULE.id, &nlb_cluster_at("4.1.0", ""), &hasty), &["Fails Warn", "does not know"]);
    }
}
