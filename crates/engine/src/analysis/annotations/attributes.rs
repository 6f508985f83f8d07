//! The attributes of load balancers and target groups. AWS adds keys often, so an unknown one is never sure to fail.

use foregate_model::values::text::nearest;

use self::Attributes::{Alb, AlbTargets, Nlb, NlbListener, NlbTargets};
use super::problem::Problem;
use super::syntax::{map, pairs};
use super::values::Type::{Int, OneOf, Text};
use super::values::{Elsewhere, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Attributes {
    Alb,
    Nlb,
    AlbTargets,
    NlbTargets,
    NlbListener,
}

pub(crate) const OF_ALB: Type = Type::Attributes(|text, is_elsewhere| problem(Alb, text, is_elsewhere));
pub(crate) const OF_NLB: Type = Type::Attributes(|text, is_elsewhere| problem(Nlb, text, is_elsewhere));
pub(crate) const OF_ALB_TARGETS: Type = Type::Attributes(|text, is_elsewhere| problem(AlbTargets, text, is_elsewhere));
pub(crate) const OF_NLB_TARGETS: Type = Type::Attributes(|text, is_elsewhere| problem(NlbTargets, text, is_elsewhere));
pub(crate) const OF_NLB_LISTENER: Type =
    Type::Attributes(|text, is_elsewhere| problem(NlbListener, text, is_elsewhere));
pub(crate) const ACCESS_LOG_BUCKET: &str = "access_logs.s3.bucket";

/// The controller checks the values of these itself.
const CHECKED: [&str; 2] = ["dns_record.client_routing_policy", "preserve_client_ip.enabled"];
const BALANCERS: &[Attributes] = &[Alb, Nlb];
const TARGETS: &[Attributes] = &[AlbTargets, NlbTargets];
const SWITCH: Type = Type::Bool;

#[rustfmt::skip]
const KEYS: &[(&str, &[Attributes], Type)] = &[
    ("deletion_protection.enabled", BALANCERS, SWITCH),
    ("load_balancing.cross_zone.enabled", BALANCERS, SWITCH),
    ("access_logs.s3.enabled", BALANCERS, SWITCH),
    ("access_logs.s3.bucket", BALANCERS, Text),
    ("access_logs.s3.prefix", BALANCERS, Text),
    ("ipv6.deny_all_igw_traffic", BALANCERS, SWITCH),
    ("zonal_shift.config.enabled", BALANCERS, SWITCH),
    ("idle_timeout.timeout_seconds", &[Alb], Int(1, 4000)),
    ("client_keep_alive.seconds", &[Alb], Int(60, 604_800)),
    ("connection_logs.s3.enabled", &[Alb], SWITCH),
    ("connection_logs.s3.bucket", &[Alb], Text),
    ("connection_logs.s3.prefix", &[Alb], Text),
    ("health_check_logs.s3.enabled", &[Alb], SWITCH),
    ("health_check_logs.s3.bucket", &[Alb], Text),
    ("health_check_logs.s3.prefix", &[Alb], Text),
    ("routing.http.desync_mitigation_mode", &[Alb], OneOf(&["monitor", "defensive", "strictest"])),
    ("routing.http.xff_header_processing.mode", &[Alb], OneOf(&["append", "preserve", "remove"])),
    ("routing.http.drop_invalid_header_fields.enabled", &[Alb], SWITCH),
    ("routing.http.preserve_host_header.enabled", &[Alb], SWITCH),
    ("routing.http.x_amzn_tls_version_and_cipher_suite.enabled", &[Alb], SWITCH),
    ("routing.http.x_amzn_tls_kx.enabled", &[Alb], SWITCH),
    ("routing.http.xff_client_port.enabled", &[Alb], SWITCH),
    ("routing.http2.enabled", &[Alb], SWITCH),
    ("waf.fail_open.enabled", &[Alb], SWITCH),
    ("dns_record.client_routing_policy", &[Nlb], OneOf(&["availability_zone_affinity", "partial_availability_zone_affinity", "any_availability_zone"])),
    ("secondary_ips.auto_assigned.per_subnet", &[Nlb], Int(0, 7)),
    ("deregistration_delay.timeout_seconds", TARGETS, Int(0, 3600)),
    ("stickiness.enabled", TARGETS, SWITCH),
    ("stickiness.type", &[AlbTargets], OneOf(&["lb_cookie", "app_cookie"])),
    ("stickiness.type", &[NlbTargets], OneOf(&["source_ip"])),
    ("load_balancing.cross_zone.enabled", TARGETS, OneOf(&["true", "false", "use_load_balancer_configuration"])),
    ("target_group_health.dns_failover.minimum_healthy_targets.count", TARGETS, Text),
    ("target_group_health.dns_failover.minimum_healthy_targets.percentage", TARGETS, Text),
    ("target_group_health.unhealthy_state_routing.minimum_healthy_targets.count", TARGETS, Text),
    ("target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage", TARGETS, Text),
    ("load_balancing.algorithm.type", &[AlbTargets], OneOf(&["round_robin", "least_outstanding_requests", "weighted_random"])),
    ("load_balancing.algorithm.anomaly_mitigation", &[AlbTargets], OneOf(&["on", "off"])),
    ("slow_start.duration_seconds", &[AlbTargets], Int(0, 900)),
    ("stickiness.lb_cookie.duration_seconds", &[AlbTargets], Int(1, 604_800)),
    ("stickiness.app_cookie.duration_seconds", &[AlbTargets], Int(1, 604_800)),
    ("stickiness.app_cookie.cookie_name", &[AlbTargets], Text),
    ("routing.http2.rst_stream_error_forwarding.enabled", &[AlbTargets], SWITCH),
    ("waf.http2.traffic_inspection_behavior", &[AlbTargets], OneOf(&["inspect_immediately", "inspect_after_sufficient_data"])),
    ("preserve_client_ip.enabled", &[NlbTargets], SWITCH),
    ("proxy_protocol_v2.enabled", &[NlbTargets], SWITCH),
    ("proxy_protocol_v2.client_to_server.header_placement", &[NlbTargets], Text),
    ("deregistration_delay.connection_termination.enabled", &[NlbTargets], SWITCH),
    ("target_health_state.unhealthy.connection_termination.enabled", &[NlbTargets], SWITCH),
    ("target_health_state.unhealthy.draining_interval_seconds", &[NlbTargets], Int(0, 360_000)),
    ("tcp.idle_timeout.seconds", &[NlbListener], Int(60, 6000)),
];

pub fn value<'a>(attributes: &'a str, key: &str) -> Option<&'a str> {
    pairs(attributes).filter(|(each, _)| *each == key).last().map(|(_, value)| value)
}

fn problem(kind: Attributes, text: &str, is_elsewhere: Elsewhere) -> Option<Problem> {
    let each = map(text).into_iter().filter_map(|(key, value)| of_key(kind, key, value).filter(|_| !is_elsewhere(key)));
    each.chain(combination(text, is_elsewhere)).min_by_key(|problem| !problem.is_sure)
}

fn of_key(kind: Attributes, key: &str, value: &str) -> Option<Problem> {
    let own = || KEYS.iter().filter(|(_, kinds, _)| kinds.contains(&kind));
    match own().find(|(name, ..)| *name == key) {
        Some((.., expected)) => expected.problem(value).map(|problem| Problem {
            // AWS adds choices as often as keys, but keeps its ranges.
            is_sure: matches!(expected, Int(..)) || CHECKED.contains(&key),
            ..Problem::sure(format!("has {key}, whose value {}", problem.why))
        }),
        None => Some(Problem::unsure(match nearest(key, own().map(|(name, ..)| *name)) {
            Some(meant) => format!("has the unknown key {key}; did you mean {meant}?"),
            None if KEYS.iter().any(|(name, ..)| *name == key) => {
                format!("has {key}, which belongs to another kind of load balancer or target group")
            }
            None => format!("has the key {key}, which AWS refuses unless it is new"),
        })),
    }
}

fn combination(text: &str, is_elsewhere: Elsewhere) -> Option<Problem> {
    let own = |key| value(text, key).filter(|_| !is_elsewhere(key));
    let slow_start = own("slow_start.duration_seconds").and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
    if (1..30).contains(&slow_start) {
        Some(Problem::sure(format!("has a slow start of {slow_start} seconds, and AWS takes 0 or 30 to 900")))
    } else if slow_start > 0 && own("load_balancing.algorithm.type") == Some("least_outstanding_requests") {
        Some(Problem::sure("has both a slow start and least_outstanding_requests, which exclude each other"))
    } else if value(text, ACCESS_LOG_BUCKET).is_none()
        && own("access_logs.s3.enabled") == Some("true")
        && !is_elsewhere(ACCESS_LOG_BUCKET)
    {
        Some(Problem::unsure("enables access logs without access_logs.s3.bucket"))
    } else {
        None
    }
}
