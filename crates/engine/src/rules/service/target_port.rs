use std::collections::BTreeSet;

use foregate_cluster::View;
use foregate_cluster::record::ReadScope;
use foregate_model::findings::repair::{Patch, Repair};
use foregate_model::kinds::container::ContainerPort;
use foregate_model::kinds::pod::PodSpec;
use foregate_model::kinds::service::{Service, ServicePort};
use foregate_model::kinds::workload::Workload;
use foregate_model::values::port::{IntOrString, Protocol};
use foregate_model::values::text::list;
use foregate_model::{Effect, FieldPath, Finding, Kind};

use crate::analysis::backends::{Backends, leads_to};
use crate::analysis::chain;
use crate::analysis::listening::{
    is_confirmed, is_in_an_image, is_mentioned, is_side_port, only_way_in, takes_outside_configuration, ways_in,
};
use crate::analysis::service_calls::ServiceCall;
use crate::analysis::serving_ports::{has_evident_target, is_reached};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "service/target-port",
    summary: "A Service forwards to another port than the one on which its pods serve",
    documentation: "\
A Service sends traffic to its `targetPort`, which defaults to its `port`. If nothing in the pod listens there, every \
connection is refused although the pods are ready.

Healthy programs listen on ports that they never declare, so an undeclared target is no finding by itself. Nor is one \
that is mentioned: in the pod, in an address that another workload dials or, with `--images`, in an image. Any other \
is reported if:

- the pods declare the number for UDP or SCTP, and the Service forwards another protocol;
- the pods have a port with the name or the number of the Service's port, and the Service does not lead there. A \
protocol before the name, as in `http-metrics`, is passed over;
- no port of the Service works, every container declares ports, no Service reaches one that serves traffic, and either \
a probe confirms a declared port or the pod takes no outside configuration. Ports named for metrics, health or \
administration do not count as serving.

The finding is denied, although it is `suspect`, in two cases. The port of the same name is confirmed by a probe, or the \
pod takes no outside configuration, and no other Service reaches it. Or the pods declare one number in all, and the \
Service is their only one or an Ingress routes to it. Headless Services get no finding, since their clients dial the \
pods directly.

Point `targetPort` at the port that the program listens on, or declare the port that it really uses. Where the pods \
declare one number, the webhook supplies a `targetPort` that was left out of a Service with one port.",
    patches: &[Patch::TargetPort],
    on: &[On::Backends(check)],
};

fn check(backends: &Backends, context: &mut Context) {
    let service = backends.service;
    let view = context.view;
    if service.is_headless() {
        return;
    }
    for (index, port) in service.spec.ports.iter().enumerate() {
        let IntOrString::Int(target) = port.target() else { continue };
        if context.is_full() || backends.reaches(port) {
            continue;
        }
        let Some(slip) = Slip::of(port, target, backends, view) else { continue };
        let finding = slip.finding(index, port, target, backends).key(format!("{}/{target}", service.metadata.name));
        let defaulted = if port.target_port.is_none() {
            Some(format!("targetPort is not set, so it defaults to the Service's port, {target}"))
        } else {
            None
        };
        let mut finding = finding.all_evidence(defaulted).all_evidence(backends.declarations());
        if !backends.has_working_port() {
            finding = finding.all_evidence(chain::routes_to(service, view));
        }
        finding = match slip {
            Slip::Plain { is_named: false, .. } => backends.unless_needless(finding.effect(Effect::DeadPort), view),
            Slip::Plain { .. } | Slip::Named { is_sure: true, .. } => finding.effect(Effect::DeadPort),
            _ => finding,
        };
        let finding = finding.about_port(port.target()).on_its_way_unless(has_evident_target(port, backends, view));
        context.report(backends.disagreement(finding, view));
    }
}

/// The evidence that a target is wrong.
enum Slip<'a> {
    /// The pods declare the number with another protocol.
    Protocol(&'a ContainerPort),
    /// The Service misses the pods' port that has the name, or the number, of its own.
    Named { meant: &'a ContainerPort, is_sure: bool },
    /// No Service leads to any of the ports on which the pods serve.
    Unreached(Vec<i32>),
    /// And they have only one.
    Plain { number: i32, is_named: bool },
}

impl<'a> Slip<'a> {
    fn of(port: &ServicePort, target: i32, backends: &Backends<'a>, view: View<'a>) -> Option<Self> {
        let mut declared = backends.workloads.iter().flat_map(|workload| workload.pod().ports());
        if let Some(other) = declared.find(|each| each.container_port == target) {
            // TCP is the default, so a container that says it may just have left the protocol out.
            let is_slip = other.protocol != Protocol::Tcp && !is_reached_by_any(other, backends, view);
            return if is_slip { Some(Self::Protocol(other)) } else { None };
        }
        let is_named_by =
            |workload: &Workload| is_mentioned(target, workload) || is_in_an_image(target, workload.pod(), view);
        let named = Self::by_name(port, backends, view);
        let slip = match (Self::by_declarations(port, backends, view), named) {
            (Some(Self::Plain { number, .. }), named) => {
                Self::Plain { number, is_named: matches!(named, Some(Self::Named { is_sure: true, .. })) }
            }
            (unreached, named) => named.or(unreached)?,
        };
        if may_serve(backends).any(is_named_by) || is_dialled(target, backends.service, view) {
            return None;
        }
        Some(slip)
    }

    fn by_name(port: &ServicePort, backends: &Backends<'a>, view: View<'a>) -> Option<Self> {
        let meant = namesake(port, backends.workloads.first()?)?;
        if !may_serve(backends).all(|workload| namesake(port, workload).is_some()) {
            return None;
        }
        if backends.service.spec.ports.iter().any(|each| leads_to(each, meant)) {
            return None;
        }
        let is_reached = is_reached(meant, backends, view);
        if port.name.is_empty() || meant.name != port.name {
            return if is_reached { None } else { Some(Self::Named { meant, is_sure: false }) };
        }
        let is_trusted = |workload: &Workload| is_as_declared(&[meant], workload.pod());
        Some(Self::Named { meant, is_sure: may_serve(backends).all(is_trusted) && !is_reached })
    }

    fn by_declarations(port: &ServicePort, backends: &Backends<'a>, view: View<'a>) -> Option<Self> {
        let is_trusted = |workload: &Workload| is_as_declared(&ways_in(workload.pod()), workload.pod());
        if is_side_port(&port.name) || backends.has_working_port() || !may_serve(backends).all(is_trusted) {
            return None;
        }
        let ways: Vec<_> = backends.workloads.iter().flat_map(|workload| ways_in(workload.pod())).collect();
        if ways.iter().any(|way| is_reached(way, backends, view)) {
            return None;
        }
        let numbers: BTreeSet<i32> =
            ways.iter().filter(|way| way.protocol == port.protocol).map(|way| way.container_port).collect();
        let number = *numbers.first()?;
        let has_only_that =
            |workload: &&Workload| only_way_in(workload.pod()).is_some_and(|way| way.container_port == number);
        Some(if backends.workloads.iter().all(has_only_that) {
            Self::Plain { number, is_named: false }
        } else {
            Self::Unreached(Vec::from_iter(numbers))
        })
    }

    fn finding(&self, index: usize, port: &ServicePort, target: i32, backends: &Backends) -> Finding {
        let or_declare = format!("or, if the program does listen on {target}, declare containerPort: {target}");
        let (declares, meant) = match self {
            Self::Protocol(other) => (format!("{target} as {}, not {}", other.protocol, port.protocol), None),
            Self::Unreached(numbers) => {
                (format!("only {}", list(numbers)), numbers.first().filter(|_| numbers.len() == 1))
            }
            Self::Named { meant, .. } if meant.name.is_empty() => {
                (meant.container_port.to_string(), Some(&meant.container_port))
            }
            Self::Named { meant, .. } => {
                (format!("{} as {}", meant.name, meant.container_port), Some(&meant.container_port))
            }
            Self::Plain { number, .. } => (format!("only {number}"), Some(number)),
        };
        let fix = match (self, meant) {
            (Self::Protocol(_), _) => "use one protocol on both sides".to_owned(),
            (_, Some(meant)) => format!("set targetPort: {meant} on the Service; {or_declare}"),
            (_, None) => format!("set the Service's targetPort to a declared port; {or_declare}"),
        };
        let service = backends.service;
        if let Some(workload) = backends.seen_from {
            let outcome = format!(
                "will refuse connections from {}: it forwards to port {target}, but the pods declare {declares}",
                service.id()
            );
            return Finding::suspect(workload.container_field(("containers", 0), "ports"), outcome).fix(fix);
        }
        let field = FieldPath::of("spec.ports").index(index).key("targetPort");
        let outcome = format!(
            "will refuse connections on port {}: it forwards to {target}, but the pods declare {declares}",
            port.port
        );
        // With a second port, the one declared port may not be the one that was meant.
        let is_beyond_doubt =
            matches!(self, Self::Plain { .. }) && port.target_port.is_none() && service.spec.ports.len() == 1;
        let patch = if is_beyond_doubt { Some(Patch::TargetPort) } else { None };
        let repair = meant.map(|meant| Repair { patch, ..Repair::suggest(field.clone(), *meant) });
        Finding::suspect(field, outcome).note(format!("nothing declares {target}")).repair(repair).fix(fix)
    }
}

/// The declared port that has the name of the Service's port, or else its number.
fn namesake<'a>(port: &ServicePort, workload: &'a Workload) -> Option<&'a ContainerPort> {
    let declared = || workload.pod().ports().filter(|each| each.protocol == port.protocol);
    let named = |name: &str| declared().find(|each| !name.is_empty() && each.name == name);
    // Istio asks for a protocol before the name of a Service's port.
    let bare_name = match port.name.split_once('-') {
        Some(("grpc" | "http" | "http2" | "https" | "tcp" | "tls" | "udp", rest)) => rest,
        _ => "",
    };
    named(&port.name).or_else(|| named(bare_name)).or_else(|| declared().find(|each| each.container_port == port.port))
}

/// The selected workloads whose pods may be the ones that serve.
fn may_serve<'a>(backends: &Backends<'a>) -> impl Iterator<Item = &'a Workload> {
    backends.selected().filter(|each| each.serves() || each.kind == Kind::Pod && !each.metadata.is_hook())
}

/// Whether there is reason to believe that the program listens on these ports, and not on others.
fn is_as_declared(ports: &[&ContainerPort], pod: &PodSpec) -> bool {
    !ports.is_empty() && (ports.iter().any(|port| is_confirmed(port, pod)) || !takes_outside_configuration(pod))
}

fn is_reached_by_any<'a>(declared: &ContainerPort, backends: &Backends<'a>, view: View<'a>) -> bool {
    let services = [backends.service].into_iter().chain(backends.siblings(view));
    services.flat_map(|service| &service.spec.ports).any(|port| view.spend(1) && leads_to(port, declared))
}

/// Whether another workload is set to dial the Service on this very number. Any Service may be dialled on 80 or 443.
fn is_dialled(target: i32, service: &Service, view: View) -> bool {
    let names_it = |dial: &ServiceCall| dial.address.port.is_some_and(|port| i32::from(port) == target);
    if matches!(target, 80 | 443) {
        return false;
    }
    // The address may be in a ConfigMap, so no denial stands while those are forbidden.
    if view.has_tried(Kind::ConfigMap) {
        view.counts_as_read(Kind::ConfigMap, ReadScope::Anywhere);
    }
    ServiceCall::all_to(service, view).iter().any(names_it)
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    const DECLARES: &str = "ports: [{containerPort: 8080}]";

    fn with_ports(ports: &str) -> String {
        service("api", &format!("selector: {{app: api}}, ports: [{ports}]"))
    }

    #[test]
    fn a_service_that_reaches_nothing_is_denied_with_both_cures() {
        let api = deployment("api", DECLARES, "");
        insta::assert_snapshot!(caught(RULE.id, &api, &with_ports("{port: 80, targetPort: 3000}")), @r"
        Suspect Deny: Service default/api will refuse connections on port 80: it forwards to 3000, but the pods declare only 8080
        Deployment default/api declares 8080
        fix: set targetPort: 8080 on the Service; or, if the program does listen on 3000, declare containerPort: 3000
        ");
        assert_says(&caught(RULE.id, &with_ports("{port: 80, targetPort: 3000}"), &api), &["Suspect Deny: Deployment"]);
        assert_quiet(RULE.id, &api, &with_ports("{port: 80, targetPort: 8080}"));
    }

    #[test]
    fn an_omitted_target_is_patched_only_if_there_is_one_answer() {
        let omitted = with_ports("{port: 80}");
        assert_says(&caught(RULE.id, &deployment("api", DECLARES, ""), &omitted), &["Suspect Patch"]);
        assert_says(
            &caught(RULE.id, &deployment("api", "ports: [{containerPort: 8080}, {containerPort: 9090}]", ""), &omitted),
            &["Suspect Warn"],
        );
        assert_says(
            &caught(RULE.id, &deployment("api", DECLARES, ""), &with_ports("{port: 80, targetPort: 80}")),
            &["Suspect Deny"],
        );
    }

    #[test]
    fn an_undeclared_port_beside_a_working_one_is_no_evidence() {
        let api = deployment("api", DECLARES, "");
        assert_quiet(RULE.id, &api, &with_ports("{port: 80, targetPort: 8080}, {port: 9090}"));
        let working = service("front", "selector: {app: api}, ports: [{port: 8080}]");
        assert_quiet(RULE.id, &(api + &working), &with_ports("{port: 9090}"));
    }

    #[test]
    fn a_pod_that_may_serve_elsewhere_is_left_alone() {
        let omitted = with_ports("{port: 80}");
        let exporter = "}, {name: exporter, ports: [{containerPort: 9113}]";
        assert_quiet(RULE.id, &deployment("api", exporter, ""), &omitted);
        assert_quiet(RULE.id, &deployment("api", "ports: [{name: metrics, containerPort: 9113}]", ""), &omitted);
        assert_quiet(RULE.id, &deployment("api", DECLARES, ""), &with_ports("{name: metrics, port: 9113}"));
    }

    #[test]
    fn outside_configuration_needs_a_probe_that_confirms_the_port() {
        let (omitted, mounted) = (with_ports("{port: 80}"), "volumes: [{name: conf, configMap: {name: conf}}]");
        assert_quiet(RULE.id, &deployment("api", DECLARES, mounted), &omitted);
        assert_quiet(
            RULE.id,
            &deployment("api", &format!("{DECLARES}, envFrom: [{{secretRef: {{name: s}}}}]"), ""),
            &omitted,
        );
        let probed = format!("{DECLARES}, readinessProbe: {{httpGet: {{port: 8080}}}}");
        assert_says(&caught(RULE.id, &deployment("api", &probed, mounted), &omitted), &["Suspect Patch"]);
    }

    #[test]
    fn another_protocol_warns_unless_both_are_offered() {
        let dns = deployment("api", "ports: [{containerPort: 53, protocol: UDP}]", "");
        assert_says(&caught(RULE.id, &dns, &with_ports("{port: 53}")), &["Suspect Warn", "53 as UDP, not TCP"]);
        assert_quiet(RULE.id, &dns, &with_ports("{port: 53}, {port: 53, protocol: UDP}"));
        assert_quiet(RULE.id, &deployment("api", DECLARES, ""), &with_ports("{port: 8080, protocol: UDP}"));
    }

    #[test]
    fn a_service_that_nothing_needs_is_not_denied_or_patched() {
        let with_peers = deployment("api", DECLARES, "") + &service("peers", "clusterIP: None, selector: {app: api}");
        assert_says(&caught(RULE.id, &with_peers, &with_ports("{port: 80}")), &["Suspect Warn", "may be left over"]);
    }

    #[test]
    fn other_signs_of_a_listener_count() {
        let service = with_ports("{port: 3000}");
        for sign in [
            "readinessProbe: {tcpSocket: {port: 3000}}",
            "args: ['--listen=:3000']",
            "env: [{name: PORT, value: '3000'}]",
            "env: [{name: JAVA_OPTS, value: '-Xmx1g -Dserver.port=3000'}]",
            "args: [serve, '3000']",
            "livenessProbe: {exec: {command: [curl, 'localhost:3000/up']}}",
        ] {
            assert_quiet(RULE.id, &deployment("api", &format!("{DECLARES}, {sign}"), ""), &service);
        }
        assert_quiet(RULE.id, &deployment("api", "", ""), &service);
    }

    #[test]
    fn a_port_of_the_same_name_shows_the_slip_beside_other_ports_and_services() {
        let declares = "ports: [{name: web, containerPort: 8080}, {name: metrics, containerPort: 9102}]";
        let api = deployment("api", declares, "");
        let beside_metrics = with_ports("{name: web, port: 80, targetPort: 3000}, {name: metrics, port: 9102}");
        assert_says(&caught(RULE.id, &api, &beside_metrics), &["Suspect Deny", "declare web as 8080"]);
        assert_says(&caught(RULE.id, &api, &with_ports("{name: metrics, port: 9100}")), &["Suspect Deny"]);
        assert_quiet(RULE.id, &api, &beside_metrics.edit("name: web", "name: console"));

        let twin = service("peers", "clusterIP: None, selector: {app: api}, ports: [{port: 8080}]");
        assert_says(&caught(RULE.id, &(api.clone() + &twin), &beside_metrics), &["Suspect Deny"]);
        let front = twin.edit("clusterIP: None,", "");
        assert_says(&caught(RULE.id, &(api + &front), &beside_metrics), &["Suspect Warn"]);
        let configured = deployment("api", declares, "volumes: [{name: conf, configMap: {name: conf}}]");
        assert_says(&caught(RULE.id, &configured, &beside_metrics), &["Suspect Warn"]);
    }

    #[test]
    fn a_port_that_a_client_is_set_to_dial_is_mentioned() {
        let with_client = |address: &str| {
            deployment("api", DECLARES, "") + &deployment("ui", &format!("args: ['--backend=http://{address}']"), "")
        };
        assert_quiet(RULE.id, &with_client("api:9444"), &with_ports("{port: 9444}"));
        caught(RULE.id, &with_client("other:9444"), &with_ports("{port: 9444}"));
        caught(RULE.id, &with_client("api:9444"), &with_ports("{port: 9444, targetPort: 3000}"));
        caught(RULE.id, &with_client("api:80"), &with_ports("{port: 80}"));
    }

    #[test]
    fn a_like_name_or_the_same_number_shows_it_less_surely() {
        let api = deployment("api", "ports: [{containerPort: 8080}, {name: metrics, containerPort: 9102}]", "");
        let beside = |port: &str| with_ports(&format!("{{port: 80, targetPort: 8080}}, {port}"));
        for port in ["{name: http-metrics, port: 9000}", "{name: scrape, port: 9102, targetPort: 9000}"] {
            assert_says(&caught(RULE.id, &api, &beside(port)), &["Suspect Warn", "declare metrics as 9102"]);
            let scraped = api.clone() + &service("scrape", "selector: {app: api}, ports: [{port: 9102}]");
            assert_quiet(RULE.id, &scraped, &beside(port));
        }
        assert_quiet(RULE.id, &api, &beside("{name: jvm-metrics, port: 9000}"));
    }
}
