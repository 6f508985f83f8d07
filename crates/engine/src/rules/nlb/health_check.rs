use foregate_model::values::port::Protocol;
use foregate_model::{Doubt, Finding};

use crate::analysis::backends::Backends;
use crate::analysis::balancer::refused;
use crate::analysis::health_check::{bad_code, port_fault};
use crate::analysis::nlb::{ADVANCED_HEALTH_CHECK, Nlb, Owner, PREFIX, field};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/health-check",
    summary: "An NLB's health check is refused, or dials the wrong place",
    documentation: "\
An NLB's timeout may equal its interval, but not exceed it; both default to 10 seconds. Success codes lie in 200 to 599. A \
port given by name must be a port of the Service, and one given by number is dialled on the pod for `ip` targets and on \
the node for instances. Health checks are never UDP, so a UDP port needs a TCP one to check. A path has no effect while the \
protocol is TCP. With the feature gate `NLBHealthCheckAdvancedConfig` off, the timeout and the codes are not read.

Set the timeout, the port and the protocol together.",
    patches: &[],
    on: &[On::Nlb(check)],
};

fn check(nlb: &Nlb, context: &mut Context) {
    let service = nlb.service;
    let view = context.view;
    if let Some(written) = nlb
        .annotation("healthcheck-port")
        .filter(|port| nlb.is_modern() || nlb.owner == Owner::LegacyNlb && port.parse::<i32>().is_ok())
    {
        let finding = port_fault(written, service, nlb.has_ip_targets(), field("healthcheck-port"), view);
        context.report_all(finding);
    }
    if !nlb.is_modern() {
        return;
    }
    let is_local = nlb.is_local();
    let is_tcp =
        nlb.annotation("healthcheck-protocol").map_or(!is_local, |protocol| protocol.eq_ignore_ascii_case("tcp"));
    if nlb.has_advanced_health_check() {
        let faults = timing(nlb, is_local).into_iter().chain(codes(nlb).filter(|_| !is_tcp));
        context.report_all(faults.map(|finding| nlb.since(ADVANCED_HEALTH_CHECK, finding)));
    }
    if let Some(path) = nlb
        .annotation("healthcheck-path")
        .filter(|path| *path != "/" && is_tcp && nlb.annotation("healthcheck-protocol").is_none())
    {
        let outcome = format!("will not check {path}: the health check's protocol is TCP unless it is set");
        context.report(
            Finding::suspect(field("healthcheck-path"), outcome).fix(format!("set {PREFIX}healthcheck-protocol: http")),
        );
    }
    let is_unchecked = |port: &&foregate_model::kinds::service::ServicePort| {
        let as_tcp = foregate_model::kinds::service::ServicePort { protocol: Protocol::Tcp, ..(*port).clone() };
        port.protocol == Protocol::Udp
            && service.spec.ports.iter().all(|other| other.protocol != Protocol::Tcp || other.port != port.port)
            && Backends::of(service, view)
                .is_some_and(|backends| !nlb.has_ip_targets() || backends.reaches(port) && !backends.reaches(&as_tcp))
    };
    if let Some(port) = service
        .spec
        .ports
        .iter()
        .find(is_unchecked)
        .filter(|_| !is_local && nlb.annotation("healthcheck-port").is_none())
    {
        let outcome =
            format!("will find every target of port {port} unhealthy: the health check dials that UDP port over TCP");
        context.report(
            Finding::suspect(field("healthcheck-port"), outcome)
                .fix(format!("set {PREFIX}healthcheck-port to a TCP port that answers")),
        );
    }
}

fn codes(nlb: &Nlb) -> Option<Finding> {
    let code = bad_code(nlb.annotation("healthcheck-success-codes")?, 200..=599)?;
    let why = format!("the success code {code:?} is not from 200 to 599");
    Some(refused(field("healthcheck-success-codes"), why).fix("use a range such as 200-399"))
}

fn timing(nlb: &Nlb, is_local: bool) -> Option<Finding> {
    let seconds = |name, default: i32| nlb.annotation(name).map_or(Some(default), |text| text.parse().ok());
    let interval = seconds("healthcheck-interval", 10).filter(|seconds| *seconds >= 5)?;
    let timeout = seconds("healthcheck-timeout", if is_local { 6 } else { 10 })?;
    if timeout <= interval {
        return None;
    }
    Some(
        refused(
            field("healthcheck-timeout"),
            format!("the health check's timeout, {timeout} seconds, is above its interval, {interval}"),
        )
        // That AWS refuses the controller's own default is inferred, not reported.
        .doubted_if(nlb.annotation("healthcheck-timeout").is_none(), Doubt::Unproven)
        .fix(format!("set {PREFIX}healthcheck-timeout to at most {interval}")),
    )
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn each_fault_has_a_healthy_neighbour() {
        for (wrong, says, right) in [
            ("healthcheck-timeout: 11", "Fails Deny", "healthcheck-timeout: 10"),
            ("healthcheck-interval: 5", "Fails Warn", "healthcheck-interval: 5\nhealthcheck-timeout: 5"),
            ("healthcheck-port: admin", "Fails Deny", "healthcheck-port: http"),
            ("healthcheck-port: 8080", "of the node", "healthcheck-port: 8080\nnlb-target-type: ip"),
            ("healthcheck-path: /ready", "protocol is TCP", "healthcheck-path: /ready\nhealthcheck-protocol: HTTP"),
            ("healthcheck-success-codes: 0\nhealthcheck-protocol: http", "200 to 599", "healthcheck-success-codes: 0"),
        ] {
            assert_says(&caught(RULE.id, &nlb_cluster(), &nlb(wrong, "")), &[says]);
            assert_quiet(RULE.id, &nlb_cluster(), &nlb(right, ""));
        }
        let udp = |written| nlb(written, "ports: [{port: 53, protocol: UDP}]");
        assert_says(&caught(RULE.id, &nlb_cluster(), &udp("")), &["over TCP"]);
        assert_quiet(RULE.id, &nlb_cluster(), &udp("healthcheck-port: 10256"));
    }

    #[test]
    fn a_feature_gate_switches_the_timeout_and_the_codes_off() {
        let off = nlb_cluster_at("2.14.1", "'--feature-gates=A=true,NLBHealthCheckAdvancedConfig=False'");
        assert_quiet(
            RULE.id,
            &off,
            &nlb("healthcheck-timeout: 11\nhealthcheck-success-codes: 0\nhealthcheck-protocol: http", ""),
        );
    }
}
