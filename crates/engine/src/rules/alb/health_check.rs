use foregate_cluster::View;
use foregate_model::Finding;
use foregate_model::findings::repair::Repair;

use super::sides::{from_ingress, from_service};
use crate::analysis::absence::similar_name;
use crate::analysis::alb::owner::{Alb, PREFIX, field};
use crate::analysis::alb::targets::Target;
use crate::analysis::balancer::refused;
use crate::analysis::health_check::{bad_code, port_fault, probes_on};
use crate::rules::{On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/health-check",
    summary: "An ALB's health check is refused, or dials the wrong place",
    documentation: "\
AWS wants the timeout below the interval, which default to 5 and 15 seconds, so an interval of 5 alone fails. Success \
codes lie in 200 to 499, or 0 to 99 for gRPC. A port given by name must be a port of the Service.

A port given by number is dialled as it stands: on the pod for `ip` targets, and on the node for instances. One that \
leads nowhere warns, as does a path that is nearly, but not quite, that of the pod's own probe. An ALB whose targets are \
all unhealthy still sends them traffic, so these are not denied.

Use `traffic-port` and the path of the readiness probe.",
    patches: &[],
    on: &[
        On::Targets(|alb, targets, context| from_ingress(alb, targets, context, judge)),
        On::Behind(|service, alb, context| from_service(service, alb, context, judge)),
    ],
};

const INTERVAL: &str = "healthcheck-interval-seconds";
const TIMEOUT: &str = "healthcheck-timeout-seconds";

fn judge(alb: &Alb, target: Target, view: View) -> Option<Finding> {
    let port = || {
        let written = alb.backend_setting(target.service, "healthcheck-port")?;
        let finding =
            port_fault(written, target.service, alb.has_ip_targets(target.service), field("healthcheck-port"), view)?;
        Some(target.involved(finding.key(&target.service.metadata.name)))
    };
    timing(alb, target).or_else(|| codes(alb, target)).or_else(port).or_else(|| path(alb, target, view))
}

fn timing(alb: &Alb, target: Target) -> Option<Finding> {
    let seconds =
        |name, default: i32| alb.backend_setting(target.service, name).map_or(Some(default), |text| text.parse().ok());
    let interval = seconds(INTERVAL, 15).filter(|seconds| *seconds >= 5)?;
    let timeout = seconds(TIMEOUT, 5)?;
    if timeout < interval {
        return None;
    }
    let written = if alb.annotation(TIMEOUT).is_some() { TIMEOUT } else { INTERVAL };
    let finding = refused(
        field(written),
        format!("the health check's timeout, {timeout} seconds, is not below its interval, {interval}"),
    )
    .key("timing")
    .evidence("unless they are set, the timeout is 5 and the interval 15")
    .fix(format!("set {PREFIX}{TIMEOUT} to at most {}, or raise {INTERVAL}", interval - 1));
    Some(target.involved_by(&[INTERVAL, TIMEOUT], finding))
}

fn codes(alb: &Alb, target: Target) -> Option<Finding> {
    let is_grpc = alb.backend_setting(target.service, "backend-protocol-version") == Some("GRPC");
    let (allowed, protocol) = if is_grpc { (0..=99, "gRPC") } else { (200..=499, "HTTP") };
    let fix = format!("use codes from {} to {}, as one number, a list or a range", allowed.start(), allowed.end());
    let code = bad_code(alb.backend_setting(target.service, "success-codes")?, allowed)?;
    let finding =
        refused(field("success-codes"), format!("success-codes has {code:?}, which AWS does not take for {protocol}"))
            .fix(fix);
    Some(target.involved_by(&["success-codes", "backend-protocol-version"], finding))
}

fn path(alb: &Alb, target: Target, view: View) -> Option<Finding> {
    let is_traffic_port =
        alb.backend_setting(target.service, "healthcheck-port").is_none_or(|port| port == "traffic-port");
    let written =
        alb.backend_setting(target.service, "healthcheck-path").filter(|path| path.len() > 1 && is_traffic_port)?;
    let probes = probes_on(target.service, target.port, view);
    let paths = probes.iter().map(|probe| &*probe.path);
    let meant = similar_name(written, probes.iter().filter_map(|probe| probe.path.whole()))?;
    if !paths.clone().all(|path| path != written && !path.starts_with(&format!("{written}/"))) {
        return None;
    }
    let outcome = format!(
        "may find every target of {} unhealthy: it checks {written}, and the pods are probed on {meant}",
        target.service.id()
    );
    let finding = Finding::suspect(field("healthcheck-path"), outcome)
        .key(&target.service.metadata.name)
        .fix(format!("set {PREFIX}healthcheck-path: {meant}"));
    Some(target.involved(finding.repair(Repair::suggest(field("healthcheck-path"), meant))))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn each_fault_has_a_healthy_neighbour() {
        for (wrong, says, right) in [
            (
                "healthcheck-interval-seconds: 5",
                "Fails Deny",
                "healthcheck-interval-seconds: 30\nhealthcheck-timeout-seconds: 16",
            ),
            ("success-codes: 200-503", "Fails Deny", "success-codes: 200,201"),
            (
                "success-codes: 200\nbackend-protocol-version: GRPC",
                "for gRPC",
                "success-codes: 0-99\nbackend-protocol-version: GRPC",
            ),
            ("healthcheck-port: admin", "not the name of a port", "healthcheck-port: http"),
            ("healthcheck-port: 80\ntarget-type: ip", "port 80 of the pods", "healthcheck-port: 8080\ntarget-type: ip"),
            ("healthcheck-port: 8080", "port 8080 of the node", "healthcheck-port: 31000"),
            ("healthcheck-path: /health", "probed on /healthz", "healthcheck-path: /status"),
        ] {
            assert_says(&caught(RULE.id, &alb_cluster(), &alb(wrong)), &[says]);
            assert_quiet(RULE.id, &alb_cluster(), &alb(right));
        }
    }
}
