use foregate_cluster::View;
use foregate_model::{Doubt, Finding};

use super::claims::if_claimed;
use crate::analysis::pods::Pods;
use crate::rules::{On, Rule};

pub const RULE: Rule = Rule {
    id: "fargate/reserved-port",
    summary: "A pod on Fargate uses port 10250, which is the kubelet's",
    documentation: "\
On Fargate a pod shares its address with its kubelet. Whoever dials port 10250 reaches the kubelet, and gets a \
certificate error or a 401. The metrics server and cert-manager's webhook use that port by default. The rest of the \
program may work, so this is never denied, and a port that is only declared is `suspect`.

Move the program to another port, such as 10251.",
    patches: &[],
    on: &[On::Workload(|pods, context| if_claimed(pods, context, faults))],
};

const KUBELET_PORT: i32 = 10250;

fn faults(pods: &Pods, _: View) -> Vec<Finding> {
    let users = pods
        .spec
        .all_containers()
        .filter(|(_, container)| container.ports.iter().any(|port| port.container_port == KUBELET_PORT));
    let findings = users.map(|(at, container)| {
        let outcome = format!(
            "cannot be reached on port {KUBELET_PORT} of container {}: on Fargate that port is the kubelet's",
            container.name
        );
        Finding::fails(pods.workload.container_field(at, "ports"), outcome)
            .doubted(Doubt::Partial)
            .fix("make the program listen on another port, such as 10251, and declare that one")
            .doubt(
                Doubt::Harmless,
                (!container.is_told_to_listen_on(KUBELET_PORT))
                    .then(|| "the port is declared, but may be unused".to_owned()),
            )
    });
    findings.collect()
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::fargate::*;
    use crate::rules::testing::*;

    #[test]
    fn the_kubelets_port_is_taken() {
        let on = |port: u16| {
            deployment("api", &format!("args: [--secure-port={port}], ports: [{{containerPort: {port}}}]"), "")
        };
        assert_says(&caught(RULE.id, &claiming(), &on(10250)), &["Fails Warn", "the kubelet's"]);
        assert_quiet(RULE.id, &claiming(), &on(10251));
        assert_quiet(RULE.id, &node("a", "", ""), &on(10250));
    }
}
