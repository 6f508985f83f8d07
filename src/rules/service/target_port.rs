use std::cell::LazyCell;

use crate::analysis::backends::Backends;
use crate::analysis::chain;
use crate::model::port::IntOrString;
use crate::model::repair::{Patch, Repair};
use crate::model::text::list;
use crate::model::{Effect, FieldPath, Finding};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "service/target-port",
    summary: "A Service forwards to a port number that its pods do not declare",
    documentation: "\
A Service sends traffic to its `targetPort`, which defaults to its `port`. If nothing in the pod listens there, every \
connection is refused although the pods are ready.

A `containerPort` is only a declaration, so the verdict is `suspect`. It is denied all the same when the spec \
contradicts itself: every selected workload declares ports, no sidecar is injected, and no port of the Service reaches \
one that is declared, probed or named on the command line. One dead port beside a working one warns. Pods that declare \
no port, and headless Services, whose clients dial the pods directly, get no finding.

Point `targetPort` at the port that the program listens on, or declare the port that it really uses. The webhook \
supplies a `targetPort` that was left out, if the Service has one port and the pods declare one.",
    patches: &[Patch::TargetPort],
    on: &[On::Backends(check)],
};

fn check(backends: &Backends, context: &mut Context) {
    let service = backends.service;
    if service.is_headless() || backends.workloads.iter().any(|workload| workload.pod().ports().next().is_none()) {
        return;
    }
    let has_working_port = LazyCell::new(|| backends.has_working_port());
    for (index, port) in service.spec.ports.iter().enumerate() {
        let IntOrString::Int(target) = port.target() else { continue };
        if context.is_full() || backends.reaches(port) {
            continue;
        }
        let declared = || backends.workloads.iter().flat_map(|workload| workload.pod().ports());
        let mut numbers: Vec<i32> =
            declared().filter(|each| each.protocol == port.protocol).map(|each| each.container_port).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let other_protocol = declared().find(|each| each.container_port == target);
        let declares = match other_protocol {
            Some(other) => format!("{target} as {}, not {}", other.protocol, port.protocol),
            None if numbers.is_empty() => format!("no {} port", port.protocol),
            None => format!("only {}", list(&numbers)),
        };
        let fix = match (other_protocol, numbers.as_slice()) {
            (Some(_), _) => "use one protocol on both sides".to_owned(),
            (None, [only]) => format!(
                "set targetPort: {only} on the Service; or, if the program does listen on {target}, declare containerPort: {target}"
            ),
            (None, _) => format!(
                "set the Service's targetPort to a declared port; or, if the program does listen on {target}, declare containerPort: {target}"
            ),
        };
        let finding = match backends.seen_from {
            Some(workload) => Finding::suspect(
                workload.container_field(("containers", 0), "ports"),
                format!(
                    "will refuse connections from {}: it forwards to port {target}, but the pods declare {declares}",
                    service.id()
                ),
            ),
            None => {
                let field = FieldPath::of("spec.ports").index(index).key("targetPort");
                let outcome = format!(
                    "will refuse connections on port {}: it forwards to {target}, but the pods declare {declares}",
                    port.port
                );
                let only = numbers.first().filter(|_| numbers.len() == 1 && other_protocol.is_none());
                // With a second port on either side, the one declared port may not be the one that was meant.
                let is_beyond_doubt = port.target_port.is_none()
                    && service.spec.ports.len() == 1
                    && declared().all(|each| each.protocol == port.protocol);
                let patch = is_beyond_doubt.then_some(Patch::TargetPort);
                let repair = only.map(|only| Repair { patch, ..Repair::suggest(field.clone(), *only) });
                Finding::suspect(field, outcome).note(format!("nothing declares {target}")).repair(repair)
            }
        };
        let is_dead = !*has_working_port;
        let defaulted = port
            .target_port
            .is_none()
            .then(|| format!("targetPort is not set, so it defaults to the Service's port, {target}"));
        let finding = (finding
            .key(format!("{}/{target}", service.metadata.name))
            .all_evidence(defaulted)
            .all_evidence(backends.declarations()))
        .all_evidence(if is_dead { chain::routes_to(service, context.view) } else { Vec::new() })
        .fix(fix)
        .effect(if is_dead { Effect::DeadService } else { Effect::Misbehaves });
        context.report(backends.disagreement(finding, context.view));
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
            &["Suspect Deny"],
        );
        assert_says(
            &caught(RULE.id, &deployment("api", DECLARES, ""), &with_ports("{port: 80, targetPort: 80}")),
            &["Suspect Deny"],
        );
    }

    #[test]
    fn one_dead_port_beside_a_working_one_warns() {
        let both = with_ports("{port: 80, targetPort: 8080}, {port: 9090}");
        assert_says(
            &caught(RULE.id, &deployment("api", DECLARES, ""), &both),
            &["Suspect Warn", "defaults to the Service's port"],
        );
    }

    #[test]
    fn other_signs_of_a_listener_count() {
        let service = with_ports("{port: 3000}");
        for sign in [
            "readinessProbe: {tcpSocket: {port: 3000}}",
            "args: ['--listen=:3000']",
            "env: [{name: PORT, value: '3000'}]",
        ] {
            assert_quiet(RULE.id, &deployment("api", &format!("{DECLARES}, {sign}"), ""), &service);
        }
        assert_quiet(RULE.id, &deployment("api", "", ""), &service);
    }
}
