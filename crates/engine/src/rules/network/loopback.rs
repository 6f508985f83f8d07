use foregate_model::Finding;
use foregate_model::kinds::service::Service;

use crate::analysis::mutators::sidecar::gets_sidecar;
use crate::analysis::pods::Pods;
use crate::analysis::reachability::target_of;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "network/loopback",
    summary: "A program is told to listen on loopback, on a port that a Service leads to",
    documentation: "\
A Service dials the pod's own address, so a program that listens on `127.0.0.1` refuses its connections. `kubectl \
port-forward` works all the same, which hides the fault. The rule reads flags and variables such as `--listen` and \
`BIND_ADDRESS`. It is quiet in a pod with another container, which may be a proxy, unless the setting names the \
port. The verdict is `suspect`.

Listen on `0.0.0.0`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    for (index, container) in pods.spec.containers.iter().enumerate() {
        let from_flags = container.invocation.iter().flat_map(|each| each.loopback.iter().copied());
        for number in container.env.iter().filter_map(|each| each.clues().loopback).chain(from_flags).map(i32::from) {
            // Without a port, it can only be about the one that the pod has.
            let only = pods
                .spec
                .ports()
                .next()
                .filter(|_| pods.spec.running_containers().count() == 1 && container.ports.len() == 1);
            let Some(number) = Some(number).filter(|number| *number != 0).or(only.map(|port| port.container_port))
            else {
                continue;
            };
            let mut others = pods
                .spec
                .running_containers()
                .filter(|other| other.name != container.name)
                .flat_map(|other| &other.ports);
            let leads_there = |service: &&Service| {
                service
                    .spec
                    .ports
                    .iter()
                    .any(|port| target_of(port, workload).is_some_and(|(target, _)| target == number))
            };
            let is_served = others.any(|port| port.container_port == number)
                || container.is_told_to_listen_on(number) && container.ports.len() > 1;
            let service = view.services_selecting(workload.namespace(), workload.pod_labels()).find(leads_there);
            if let Some(service) = service
                && !is_served
                && workload.serves()
                && !gets_sidecar(workload, view)
            {
                let outcome = format!(
                    "will refuse the connections of {}: container {} listens for port {number} on loopback",
                    service.id(),
                    container.name
                );
                let finding = Finding::suspect(workload.container_field(("containers", index), "name"), outcome);
                context.report_once(finding.key(number.to_string()).fix("have it listen on 0.0.0.0"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_served_port_is_not_on_loopback() {
        let front = service("api", "selector: {app: api}, ports: [{port: 80, targetPort: 8080}]");
        let app = |rest: &str| deployment("api", &format!("ports: [{{containerPort: 8080}}], {rest}"), "");
        assert_says(&caught(RULE.id, &front, &app("args: ['--listen=127.0.0.1:8080']")), &["Suspect Warn", "0.0.0.0"]);
        assert_says(&caught(RULE.id, &front, &app("env: [{name: HOST, value: localhost}]")), &["port 8080"]);
        assert_quiet(RULE.id, &front, &app("args: ['--admin-listen=127.0.0.1:9090']"));
        assert_quiet(RULE.id, &front, &app("env: [{name: DB_HOST, value: localhost}]"));
        assert_quiet(RULE.id, "", &app("args: ['--listen=127.0.0.1:8080']"));
    }
}
