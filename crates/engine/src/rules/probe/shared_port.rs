use std::collections::BTreeMap;

use foregate_model::Finding;

use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "probe/shared-port",
    summary: "Two containers of a pod declare the same port",
    documentation: "\
The containers of a pod share one network, so only one can listen on a port. The second crashes with \"address already \
in use\". A declaration proves nothing about what a program does, so the verdict is `suspect`. The same number with \
another protocol, and an init container that ends before the others start, get no finding.

Move one program to another port, or run the two in separate pods.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let mut taken = BTreeMap::new();
    for (at, container) in
        pods.spec.all_containers().filter(|((list, _), each)| *list == "containers" || each.is_sidecar())
    {
        for (index, port) in container.ports.iter().enumerate() {
            let number = port.container_port;
            let name = &container.name;
            let first = *taken.entry((number, port.protocol)).or_insert(name);
            if first != name {
                let field = pods.workload.container_field(at, "ports").index(index).key("containerPort");
                context.report(
                    Finding::suspect(field, format!("will crash with \"address already in use\": containers {first} and {name} both use port {number}"))
                        .note(format!("{first} has this port too"))
                        .key(number.to_string())
                        .evidence("the containers of a pod share one network")
                        .fix(format!("make {name} listen on another port; or, if it does not listen on {number}, remove the declaration")),
                );
            }
        }
    }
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
    }
}
