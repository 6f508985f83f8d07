use std::cell::LazyCell;

use foregate_cluster::View;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::container::{Container, ContainerPort};
use foregate_model::kinds::service::ServicePort;
use foregate_model::values::port::IntOrString;
use foregate_model::values::text::nearest;
use foregate_model::{Doubt, FieldPath, Finding};

use crate::analysis::backends::{Backends, leads_to};
use crate::analysis::chain;
use crate::analysis::near_miss::COMPARISON;
use crate::analysis::route::Route;
use crate::analysis::serving_ports::{has_evident_target, is_reached};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "service/named-port",
    summary: "A Service targets a port name that none of its pods has",
    documentation: "\
A `targetPort` given as a name is looked up in each selected pod, together with the protocol. A pod without that name \
gets no endpoint for the port, so connections are refused and an Ingress answers 503.

The rule is quiet if any selected workload has the name. A name that is spelt nearly like a port that nothing reaches is \
denied. Otherwise, beside a port that works, it warns only if a spare port has a like name or another protocol, or an \
Ingress routes there, since charts list the ports of features that are off. It also only warns for a headless Service, \
where a sidecar may bring the port, and where the pods have another Service and no Ingress routes to this one.

Before Kubernetes 1.33, the ports of sidecars under `initContainers` are not looked at. Where two containers give one \
name to different ports, only the first gets the traffic. That is `suspect` if it starts no server, or if only the \
second has a readiness probe.

Give the container's port that name, or target the name or number that it has.",
    patches: &[],
    on: &[On::Backends(check)],
};

fn check(backends: &Backends, context: &mut Context) {
    let service = backends.service;
    let has_working_port = LazyCell::new(|| backends.has_working_port());
    for (index, port) in service.spec.ports.iter().enumerate() {
        let IntOrString::Text(name) = port.target() else { continue };
        if context.is_full() {
            return;
        } else if backends.reaches(port) {
            context.report_all(only_in_sidecar(backends, (index, port), &name, context.view));
            context.report_all(named_twice(backends, (index, port), &name, context.view));
            continue;
        }
        let declared: Vec<_> = backends.workloads.iter().flat_map(|workload| workload.pod().ports()).collect();
        context.view.spend(declared.len() * (COMPARISON + 4 * service.spec.ports.len()));
        // A port that the Service already leads to is not the one that was meant here.
        let is_spare = |each: &&&ContainerPort| service.spec.ports.iter().all(|other| !leads_to(other, each));
        let usable = || declared.iter().filter(|each| each.protocol == port.protocol).filter(is_spare);
        let alike = nearest(&name, usable().map(|each| each.name.as_str()));
        let other_protocol = declared.iter().filter(is_spare).find(|each| each.name == name);
        let is_routed = || Route::to(service, context.view).iter().any(|route| route.port.matches(port));
        // Charts list the ports of features that are switched off.
        if *has_working_port && alike.is_none() && other_protocol.is_none() && !is_routed() {
            continue;
        }
        let meant = match alike {
            Some(alike) => usable().find(|each| each.name == alike),
            None => usable().next().filter(|first| usable().all(|each| each.container_port == first.container_port)),
        };
        let meant = meant.map(|each| {
            if each.name.is_empty() {
                IntOrString::Int(each.container_port)
            } else {
                IntOrString::Text(each.name.clone())
            }
        });

        let fix = match (other_protocol, &meant) {
            (Some(other), _) => format!(
                "use one protocol on both sides: the Service has {} and the container {}",
                port.protocol, other.protocol
            ),
            (None, Some(meant)) => {
                format!("set the Service's targetPort to {meant}, or name the container's port {name}")
            }
            (None, None) => format!("add `name: {name}` to the container port that should receive the traffic"),
        };
        let finding = match backends.seen_from {
            Some(workload) => Finding::fails(
                workload.container_field(("containers", 0), "ports"),
                format!(
                    "has no {} port named {name}, so port {} of {} will lead nowhere",
                    port.protocol,
                    port.port,
                    service.id()
                ),
            ),
            None => {
                let field = FieldPath::of("spec.ports").index(index).key("targetPort");
                let outcome = format!(
                    "will have no endpoints on port {}: no selected pod has a {} port named {name}",
                    port.port, port.protocol
                );
                let repair = meant
                    .filter(|_| other_protocol.is_none())
                    .map(|meant| Repair::suggest(field.clone(), serde_json::json!(meant)));
                Finding::fails(field, outcome).note("no pod has this name").repair(repair)
            }
        };
        let partly = if *has_working_port { Some("the Service's other ports work".to_owned()) } else { None };
        let finding = (finding.key(format!("{}/{name}", service.metadata.name)).all_evidence(backends.declarations()))
            .all_evidence(if partly.is_none() { chain::routes_to_empty(service, context.view) } else { Vec::new() })
            .fix(fix);
        let headless = if service.is_headless() {
            Some("a headless Service still gives its pods' addresses".to_owned())
        } else {
            None
        };
        let is_unreached = |each: &&ContainerPort| !is_reached(each, backends, context.view);
        let is_misspelt = usable().any(|each| Some(each.name.as_str()) == alike && is_unreached(each));
        let finding = match headless.or(partly) {
            _ if is_misspelt && !service.is_headless() => finding,
            Some(why) => finding.doubt(Doubt::Harmless, Some(why)),
            None => backends.unless_needless(finding, context.view),
        };
        let is_evident = other_protocol.is_some() || has_evident_target(port, backends, context.view);
        context.report(
            backends.disagreement(finding.about_port(port.target()).on_its_way_unless(is_evident), context.view),
        );
    }
}

fn named_twice(backends: &Backends, (index, port): (usize, &ServicePort), name: &str, view: View) -> Option<Finding> {
    // A workload answers only for its own containers.
    let judged = if backends.seen_from.is_some() { backends.seen_from.as_slice() } else { &backends.workloads };
    let (first, second) = judged.iter().find_map(|workload| {
        let mut named = workload.pod().running_containers().filter_map(|container| {
            Some((container, container.ports.iter().find(|each| leads_to(port, each))?.container_port))
        });
        let (taker, first) = named.next()?;
        let (other, second) = named.find(|(_, number)| *number != first)?;
        // Charts give their sidecars such a name too, and put the server first.
        let is_side = starts_no_server(taker) || taker.readiness_probe.is_none() && other.readiness_probe.is_some();
        if is_side { Some((first, second)) } else { None }
    })?;
    let service = backends.service;
    if service.spec.ports.iter().any(|other| other.target() == IntOrString::Int(second)) {
        return None;
    }
    let field = match backends.seen_from {
        Some(workload) => workload.field("spec.containers"),
        None => FieldPath::of("spec.ports").index(index).key("targetPort"),
    };
    let outcome = format!(
        "will send port {} of {} to {first}, and never to {second}: both are named {name}",
        port.port,
        service.id()
    );
    let finding = Finding::suspect(field, outcome)
        .key(format!("{}/{name}", service.metadata.name))
        .fix("give each port of the pod a name of its own");
    Some(backends.disagreement(finding, view))
}

fn starts_no_server(container: &Container) -> bool {
    let behaviour = container.invocation.as_ref().map(|invocation| &invocation.behaviour);
    behaviour.is_some_and(|behaviour| behaviour.has_no_other_listener && behaviour.listeners.is_empty())
}

/// The first minor version that looks up a name in sidecars too.
const NAMES_IN_SIDECARS: u32 = 33;

fn only_in_sidecar(
    backends: &Backends,
    (index, port): (usize, &ServicePort),
    name: &str,
    view: View,
) -> Option<Finding> {
    let pods = || backends.selected().map(|each| each.pod());
    let mut regular = pods().flat_map(|pod| &pod.containers).flat_map(|container| &container.ports);
    if regular.any(|each| leads_to(port, each)) || *view.possible_versions().end() >= NAMES_IN_SIDECARS {
        return None;
    }
    let service = backends.service;
    let number = pods().find_map(|pod| pod.named_port(name, port.protocol))?;
    let target = FieldPath::of("spec.ports").index(index).key("targetPort");
    let (field, repair) = match backends.seen_from {
        Some(workload) => (workload.field("spec.initContainers"), None),
        None => (target.clone(), Some(Repair::suggest(target, number))),
    };
    let outcome = format!(
        "will leave port {} of {} without endpoints: only a sidecar has a port named {name}",
        port.port,
        service.id()
    );
    let finding = Finding::fails(field, outcome)
        .key(format!("{}/{name}", service.metadata.name))
        .evidence(format!("before Kubernetes 1.{NAMES_IN_SIDECARS}, a name is looked up only under containers"))
        .fix(format!("set the Service's targetPort to {number}"))
        .repair(repair)
        .doubted(Doubt::Partial);
    Some(backends.disagreement(finding, view))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn api() -> String {
        deployment("api", "ports: [{name: http, containerPort: 8080}]", "")
    }

    fn targeting(name: &str) -> String {
        service("api", &format!("selector: {{app: api}}, ports: [{{port: 80, targetPort: {name}}}]"))
    }

    #[test]
    fn an_unknown_name_is_denied_from_both_sides() {
        insta::assert_snapshot!(caught(RULE.id, &api(), &targeting("web")), @r"
        Fails Deny: Service default/api will have no endpoints on port 80: no selected pod has a TCP port named web
        Deployment default/api declares 8080 (http)
        fix: set the Service's targetPort to http, or name the container's port web
        ");
        assert_says(&caught(RULE.id, &targeting("web"), &api()), &["Fails Deny", "has no TCP port named web"]);
        assert_quiet(RULE.id, &api(), &targeting("http"));
    }

    #[test]
    fn the_protocol_is_part_of_the_name() {
        assert_says(
            &caught(RULE.id, &api(), &targeting("http, protocol: UDP")),
            &["the Service has UDP and the container TCP"],
        );
    }

    #[test]
    fn one_workload_with_the_name_is_enough() {
        let worker = deployment("api", "", "").edit("{name: api}", "{name: worker}");
        assert_quiet(RULE.id, &(api() + &targeting("http")), &worker);
    }

    #[test]
    fn jobs_and_hooks_are_not_faulted() {
        assert_quiet(RULE.id, &targeting("web"), &api().edit("apps/v1, kind: Deployment", "batch/v1, kind: Job"));
        assert_quiet(
            RULE.id,
            &targeting("web"),
            &api().edit("{name: api}", "{name: api, annotations: {helm.sh/hook: test}}"),
        );
    }

    #[test]
    fn an_injected_sidecar_may_bring_the_port() {
        let meshed =
            "---\n{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {istio-injection: enabled}}}\n";
        assert_says(&caught(RULE.id, &(api() + meshed), &targeting("envoy-prom")), &["Suspect Warn"]);
        assert_says(&caught(RULE.id, &(api() + meshed), &targeting("htp")), &["Fails Deny", "targetPort to http"]);
    }

    #[test]
    fn beside_a_working_port_it_takes_a_slip_or_a_route() {
        let pods =
            deployment("api", "ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 90}]", "");
        let also = |name: &str| targeting(&format!("http}}, {{port: 443, targetPort: {name}"));
        assert_quiet(RULE.id, &pods, &also("https"));
        assert_says(&caught(RULE.id, &pods, &also("metric")), &["Fails Deny", "targetPort to metrics"]);
        assert_says(&caught(RULE.id, &(pods + &routing_to(443)), &also("https")), &["Suspect Warn", "named https"]);
    }

    #[test]
    fn a_dead_service_is_denied_only_if_something_needs_it() {
        let with_another = api() + &service("front", "selector: {app: api}, ports: [{port: 8080}]");
        assert_says(&caught(RULE.id, &with_another, &targeting("web")), &["Suspect Warn", "may be left over"]);
        assert_says(&caught(RULE.id, &(with_another + &routing_to(80)), &targeting("web")), &["Fails Deny"]);
        let headless = targeting("web").edit("selector:", "clusterIP: None, selector:");
        assert_says(&caught(RULE.id, &api(), &headless), &["Suspect Warn", "headless"]);
    }

    fn routing_to(port: u16) -> String {
        let backend = format!("spec: {{defaultBackend: {{service: {{name: api, port: {{number: {port}}}}}}}}}");
        object("networking.k8s.io/v1", "Ingress", "web", &backend)
    }

    #[test]
    fn old_versions_do_not_look_in_sidecars() {
        let sidecar =
            "initContainers: [{name: guard, restartPolicy: Always, ports: [{name: guard, containerPort: 8443}]}]";
        let on = |version: &str| {
            format!(
                "---\n{{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {{name: a, version: '{version}'}}}}\n"
            ) + &deployment("api", "", sidecar)
        };
        let front = service("api", "selector: {app: api}, ports: [{port: 443, targetPort: guard}]");
        assert_says(&caught(RULE.id, &on("1.32"), &front), &["Fails Warn", "targetPort to 8443"]);
        assert_quiet(RULE.id, &on("1.33"), &front);
    }

    #[test]
    fn of_two_ports_with_one_name_the_first_counts() {
        let ports = "command: [sleep, infinity], ports: [{name: http, containerPort: 9100}]}, {name: web, ports: [{name: http, containerPort: 8080}]";
        let front = service("api", "selector: {app: api}, ports: [{port: 80, targetPort: http}]");
        assert_says(&caught(RULE.id, &deployment("api", ports, ""), &front), &["Suspect Warn", "never to 8080"]);
        assert_quiet(RULE.id, &deployment("api", &ports.edit_first("http", "metrics"), ""), &front);
        assert_quiet(RULE.id, &deployment("api", &ports.edit("sleep, infinity", "serve"), ""), &front);
        let sibling =
            deployment("canary", "ports: [{name: http, containerPort: 8080}]", "").edit("app: canary", "app: api");
        assert_quiet(RULE.id, &(deployment("api", ports, "") + &front), &sibling);
    }
}
