use std::collections::BTreeMap;

use foregate_cluster::View;
use foregate_model::kinds::container::Container;
use foregate_model::kinds::pod::ContainerAt;
use foregate_model::values::port::Protocol;
use foregate_model::{FieldPath, Finding};

use crate::analysis::pods::Pods;
use crate::analysis::sockets::Sockets;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "probe/shared-port",
    summary: "Two containers of a pod use the same port",
    documentation: "\
The containers of a pod share one network, so only one can listen on a port. The second gets \"address already \
in use\", and most programs then crash. The rule compares declared ports, those that the command of a well-known \
server opens, and those of an image that runs twice with no settings. A declaration proves nothing about what a \
program does, so the verdict is `suspect`. The same number with another protocol, and an init container that ends before the others start, get no finding.

Move one program to another port, or run the two in separate pods.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    if pods.spec.running_containers().count() < 2 {
        return;
    }
    let mut taken = BTreeMap::new();
    for (at, container) in pods.spec.running_containers_at() {
        for (number, protocol, field) in ports_of(at, container, pods, context.view) {
            let name = &container.name;
            let first = *taken.entry((number, protocol)).or_insert(name);
            if first == name {
                continue;
            }
            let outcome = format!(
                "will have a container that gets \"address already in use\": containers {first} and {name} both use port {number}"
            );
            context.report_once(
                Finding::suspect(field, outcome)
                    .note(format!("{first} has this port too"))
                    .key(number.to_string())
                    .evidence("the containers of a pod share one network")
                    .fix(format!("make {name} listen on another port; or, if it does not listen on {number}, remove the declaration")),
            );
        }
    }
}

/// Those that its command opens, and those that it declares unless the command shows that it has no others.
fn ports_of(at: ContainerAt, container: &Container, pods: &Pods, view: View) -> Vec<(i32, Protocol, FieldPath)> {
    let field = |name| pods.workload.container_field(at, name);
    let sockets = Sockets::of(container, pods, view);
    let mut ports = Vec::new();
    for (index, port) in container.ports.iter().enumerate() {
        if !sockets.is_complete || sockets.on(port.container_port).next().is_some() {
            ports.push((port.container_port, port.protocol, field("ports").index(index).key("containerPort")));
        }
    }
    let opened = sockets.known.iter().filter(|socket| socket.is_sure);
    ports.extend(opened.map(|socket| (socket.port, Protocol::Tcp, field("command"))));
    // The same program with the same settings opens the same ports, whatever its container declares.
    let mut earlier = pods.spec.running_containers().take_while(|other| other.name != container.name);
    if let Some(twin) = earlier.find(|other| container.runs_the_same_as(other)) {
        ports.extend(twin.ports.first().map(|port| (port.container_port, port.protocol, field("image"))));
    }
    ports
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn only_containers_that_run_together_clash() {
        let beside = |rest: &str| {
            deployment("api", "ports: [{containerPort: 80}]", &format!("initContainers: [{{name: proxy, {rest}}}]"))
        };
        let clash = beside("restartPolicy: Always, ports: [{containerPort: 80}]");
        assert_says(&caught(RULE.id, "", &clash), &["Suspect Warn", "main and proxy both use port 80"]);
        assert_quiet(RULE.id, "", &beside("ports: [{containerPort: 80}]"));
        assert_quiet(RULE.id, "", &beside("restartPolicy: Always, ports: [{containerPort: 80, protocol: UDP}]"));
        assert_says(
            &caught(RULE.id, "", &beside("restartPolicy: Always, command: [httpd, -f, -h, /www]")),
            &["port 80"],
        );
        assert_says(&caught(RULE.id, "", &beside("restartPolicy: Always, image: api")), &["port 80"]);
        assert_quiet(RULE.id, "", &beside("restartPolicy: Always, image: api, args: [work]"));
        assert_quiet(RULE.id, "", &clash.edit("restartPolicy", "command: [sleep, infinity], restartPolicy"));
    }
}
