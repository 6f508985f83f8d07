use std::collections::BTreeSet;

use foregate_cluster::View;
use foregate_model::Finding;
use foregate_model::kinds::container::start::Start;
use foregate_model::kinds::image::facts::Config;
use foregate_model::values::port::{IntOrString, Protocol};
use foregate_model::values::text::list;

use crate::analysis::images::Pulled;
use crate::analysis::listening::{is_side_port, takes_outside_configuration};
use crate::analysis::mutators::sidecar::gets_sidecar;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "image/port",
    summary: "Probes and Services dial a port, and the image serves on another",
    documentation: "\
`containerPort` does not tell a program where to listen. A pod, its probes and its Service can all agree on port 80 \
while the image serves on 8080, and every connection is then refused.

The verdict is `suspect`, and the rule speaks only if nothing could have moved the program: the pod has one container, \
which gives no command or arguments, takes no outside configuration and names the port in no variable. The image's \
ports are those that its command or variables tell it to listen on, or that it exposes. An `EXPOSE` with layers after \
it may be a base image's, and does not count.

Use the image's port in the pod, its probes and the Service's `targetPort`, or tell the program to listen on yours.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let pod = pods.spec;
    let view = context.view;
    let Some(pulled) = pods.images().iter().find(|pulled| pulled.at == ("containers", 0)) else { return };
    let container = pulled.container;
    let is_unmoved =
        container.start == Start::Image && container.env.iter().all(|each| each.clues().listen_port.is_none());
    if !is_unmoved || pod.running_containers().count() > 1 || takes_outside_configuration(pod) {
        return;
    }
    let Some(served) = pulled.in_every_config(served) else { return };
    let is_possible = |port: i32| container.mentions(port) || pulled.image.configs().any(|each| each.names_port(port));
    // Where the declaration is right, the slip is the probe's or the Service's, whose own rules tell of it.
    if container.ports.iter().any(|port| is_possible(port.container_port)) {
        return;
    }
    let dialled = dialled(pulled, pods, view);
    if dialled.is_empty() || dialled.iter().any(|port| is_possible(*port)) || gets_sidecar(pods.workload, view) {
        return;
    }
    let name = &container.name;
    let dialled = list(dialled);
    let served = list(served);
    let outcome = format!(
        "will refuse connections: container {name} is dialled on port {dialled}, and its image serves on {served}"
    );
    let field = pods.workload.container_field(pulled.at, if container.ports.is_empty() { "image" } else { "ports" });
    context.report(
        Finding::suspect(field, outcome)
            .key(name)
            .evidence(format!("{} does not name port {dialled}, and nothing in the pod moves it", pulled.reference))
            .fix(format!("use port {served} in the pod, its probes and the Service's targetPort; or tell the program to listen on {dialled}")),
    );
}

fn served(config: &Config) -> Option<&[u16]> {
    let exposed = if !config.may_inherit_ports { Some(&config.exposed) } else { None };
    [Some(&config.listens), exposed].into_iter().flatten().map(Vec::as_slice).find(|ports| !ports.is_empty())
}

/// The TCP ports to which its probes and Services lead, apart from those for monitoring.
fn dialled(pulled: &Pulled, pods: &Pods, view: View) -> BTreeSet<i32> {
    let workload = pods.workload;
    let probes = pulled.container.probes().filter_map(|(_, probe)| probe.dial());
    let probed = probes.filter(|(_, dial)| dial.host.is_empty()).map(|(_, dial)| dial.port.clone());
    let services = view.services_selecting(workload.namespace(), workload.pod_labels());
    let ports = services.filter(|service| !service.is_headless()).flat_map(|service| &service.spec.ports);
    let targets = ports.filter(|port| port.protocol == Protocol::Tcp && !is_side_port(&port.name));
    let number = |port| match port {
        IntOrString::Int(number) => Some(number),
        IntOrString::Text(name) => pods.spec.named_port(&name, Protocol::Tcp),
    };
    let is_aside =
        |number: &i32| pods.spec.ports().any(|port| port.container_port == *number && is_side_port(&port.name));
    probed.chain(targets.map(|port| port.target())).filter_map(number).filter(|number| !is_aside(number)).collect()
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::*;
    use super::RULE;
    use crate::rules::testing::*;

    const PROBED: &str = "ports: [{name: http, containerPort: 80}], readinessProbe: {httpGet: {port: http}}";

    #[test]
    fn the_image_must_have_a_port_that_is_dialled() {
        let app = deployment("api", PROBED, "");
        assert_says(&caught(RULE.id, &configured("exposed: [8080]"), &app), &["Suspect Warn", "port 80,", "on 8080"]);
        assert_says(&caught(RULE.id, &configured("listens: [8080], mayInheritPorts: true"), &app), &["on 8080"]);
        for config in
            ["", "exposed: [80, 8080]", "exposed: [8080], mentions: [80]", "exposed: [8080], mayInheritPorts: true"]
        {
            assert_quiet(RULE.id, &configured(config), &app);
        }
    }

    #[test]
    fn the_pod_may_move_the_program() {
        for more in ["args: [serve]", "env: [{name: PORT, value: '80'}]", "envFrom: [{configMapRef: {name: site}}]"] {
            assert_quiet(RULE.id, &configured("exposed: [8080]"), &deployment("api", &format!("{PROBED}, {more}"), ""));
        }
    }

    #[test]
    fn a_declaration_that_nothing_dials_does_no_harm() {
        let (image, app) = (configured("exposed: [8080]"), deployment("api", "ports: [{containerPort: 80}]", ""));
        assert_quiet(RULE.id, &image, &app);
        let cluster = image + &service("api", "selector: {app: api}, ports: [{port: 80}]");
        assert_says(&caught(RULE.id, &cluster, &app), &["dialled on port 80"]);
        assert_says(&caught(RULE.id, &cluster, &deployment("api", "", "")), &["dialled on port 80"]);
    }

    #[test]
    fn a_port_of_the_image_is_no_slip_of_a_service_or_a_probe() {
        let app = |more: &str| deployment("api", &format!("ports: [{{containerPort: 8080}}], {more}"), "");
        let (has_it, lacks_it) = (configured("exposed: [80, 8080]"), configured("exposed: [8080]"));
        let front =
            |target| service("api", &format!("selector: {{app: api}}, ports: [{{port: 80, targetPort: {target}}}]"));
        assert_says(&caught("service/target-port", &(lacks_it.clone() + &app("")), &front(80)), &["Deny"]);
        assert_quiet("service/target-port", &(has_it.clone() + &app("")), &front(80));
        let probed = app("readinessProbe: {tcpSocket: {port: 80}}");
        assert_says(&caught("probe/port", &(lacks_it + &front(8080)), &probed), &["Suspect Warn"]);
        assert_quiet("probe/port", &(has_it + &front(8080)), &probed);
    }

    #[test]
    fn a_variable_of_the_image_is_named_as_such() {
        let app = deployment("api", "env: [{name: PATH, value: '$(PATH):/opt'}]", "");
        assert_says(
            &caught("container/variable", &configured("variables: [PATH]"), &app),
            &["only the image sets PATH"],
        );
    }
}
