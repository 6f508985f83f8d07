use std::cell::LazyCell;
use std::collections::BTreeSet;

use crate::analysis::backends::{Backends, leads_to};
use crate::analysis::chain;
use crate::analysis::listening::{
    is_confirmed, is_in_an_image, is_mentioned, is_side_port, only_way_in, takes_outside_configuration, ways_in,
};
use crate::cluster::View;
use crate::model::container::ContainerPort;
use crate::model::port::IntOrString;
use crate::model::repair::{Patch, Repair};
use crate::model::service::{Service, ServicePort};
use crate::model::text::list;
use crate::model::workload::Workload;
use crate::model::{Effect, FieldPath, Finding, Kind};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "service/target-port",
    summary: "A Service forwards to another port than the one on which its pods serve",
    documentation: "\
A Service sends traffic to its `targetPort`, which defaults to its `port`. If nothing in the pod listens there, every \
connection is refused although the pods are ready.

Healthy programs listen on ports that they never declare, so an undeclared target is no finding by itself. The rule \
warns if the pods declare the number with another protocol. It also warns if every container declares ports, no \
Service reaches one that serves traffic, the target is mentioned nowhere in the pod, and either a probe confirms a \
declared port or the pod takes no outside configuration. Ports named for metrics, health or administration do not \
count as serving. With `--images`, a port that an image exposes or names counts as mentioned.

That finding is denied, although it is `suspect`, if the pods declare one number in all, no sidecar is injected, and \
the Service is their only one or an Ingress routes to it. Headless Services get no finding, since their clients dial \
the pods directly.

Point `targetPort` at the port that the program listens on, or declare the port that it really uses. Where it would \
deny, the webhook supplies a `targetPort` that was left out of a Service with one port.",
    patches: &[Patch::TargetPort],
    on: &[On::Backends(check)],
};

fn check(backends: &Backends, context: &mut Context) {
    let service = backends.service;
    if service.is_headless() {
        return;
    }
    for (index, port) in service.spec.ports.iter().enumerate() {
        let IntOrString::Int(target) = port.target() else { continue };
        if context.is_full() || backends.reaches(port) {
            continue;
        }
        let Some(slip) = Slip::of(port, target, backends, context.view) else { continue };
        let finding = slip.finding(index, port, target, backends).key(format!("{}/{target}", service.metadata.name));
        let defaulted = (port.target_port.is_none())
            .then(|| format!("targetPort is not set, so it defaults to the Service's port, {target}"));
        let mut finding = finding.all_evidence(defaulted).all_evidence(backends.declarations());
        if !backends.has_working_port() {
            finding = finding.all_evidence(chain::routes_to(service, context.view));
        }
        if let Slip::Plain(_) = slip {
            finding = backends.unless_needless(finding.effect(Effect::DeadService), context.view);
        }
        context.report(backends.disagreement(finding, context.view));
    }
}

/// The evidence that a target is wrong.
enum Slip<'a> {
    /// The pods declare the number with another protocol.
    Protocol(&'a ContainerPort),
    /// No Service leads to any of the ports on which the pods serve.
    Unreached(Vec<i32>),
    /// And they have only one.
    Plain(i32),
}

impl<'a> Slip<'a> {
    fn of(port: &ServicePort, target: i32, backends: &Backends<'a>, view: View<'a>) -> Option<Self> {
        let declared = || backends.workloads.iter().flat_map(|workload| workload.pod().ports());
        let is_reached_by = |services: &[&Service], declared: &ContainerPort| {
            services.iter().flat_map(|each| &each.spec.ports).any(|each| view.spend(1) && leads_to(each, declared))
        };
        let is_reached = |mut ports: std::slice::Iter<&ContainerPort>| {
            let siblings = LazyCell::new(|| backends.siblings(view));
            ports.any(|each| is_reached_by(&[backends.service], each) || is_reached_by(&siblings, each))
        };
        if let Some(other) = declared().find(|each| each.container_port == target) {
            return (!is_reached([other].iter())).then_some(Self::Protocol(other));
        }
        let is_as_declared = |workload: &Workload| {
            let (pod, ways) = (workload.pod(), ways_in(workload.pod()));
            !ways.is_empty()
                && !is_mentioned(target, workload)
                && (ways.iter().any(|way| is_confirmed(way, pod)) || !takes_outside_configuration(pod))
                && !is_in_an_image(target, pod, view)
        };
        let mut may_serve =
            backends.selected().filter(|each| each.serves() || each.kind == Kind::Pod && !each.metadata.is_hook());
        if is_side_port(&port.name) || backends.has_working_port() || !may_serve.all(is_as_declared) {
            return None;
        }
        let ways: Vec<_> = backends.workloads.iter().flat_map(|workload| ways_in(workload.pod())).collect();
        let numbers: BTreeSet<i32> =
            ways.iter().filter(|way| way.protocol == port.protocol).map(|way| way.container_port).collect();
        let first = *numbers.first().filter(|_| !is_reached(ways.iter()))?;
        let has_only_that =
            |workload: &&Workload| only_way_in(workload.pod()).is_some_and(|way| way.container_port == first);
        Some(if backends.workloads.iter().all(has_only_that) {
            Self::Plain(first)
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
            Self::Plain(only) => (format!("only {only}"), Some(only)),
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
            matches!(self, Self::Plain(_)) && port.target_port.is_none() && service.spec.ports.len() == 1;
        let patch = is_beyond_doubt.then_some(Patch::TargetPort);
        let repair = meant.map(|meant| Repair { patch, ..Repair::suggest(field.clone(), *meant) });
        Finding::suspect(field, outcome).note(format!("nothing declares {target}")).repair(repair).fix(fix)
    }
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
}
