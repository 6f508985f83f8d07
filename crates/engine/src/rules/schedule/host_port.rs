use foregate_cluster::scheduler::reason::ReasonKind;

use super::blocked::blocked_by;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/host-port",
    summary: "A pod's host port is taken on every node that suits it",
    documentation: "\
Only one pod on a node can have a host port, so a workload with one has at most one replica on each node. With \
`hostNetwork`, every declared port is a host port.

Remove the `hostPort` and use a Service, choose another port, or add nodes.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(blocked) = blocked_by(&[ReasonKind::HostPort], pods) else { return };
    let Some(taken) = pods.pending_pod().pod_info.host_ports.get(blocked.reason.index) else { return };
    let field = pods.spec.all_containers().find_map(|(at, container)| {
        let index = container.ports.iter().position(|port| {
            port.host_port == taken.number || (pods.spec.host_network && port.container_port == taken.number)
        })?;
        Some(pods.workload.container_field(at, "ports").index(index))
    });
    let because = format!("host port {} is taken on every node left for it", taken.number);
    let fix = if pods.spec.host_network {
        "choose another port, leave the host's network, or add nodes"
    } else {
        "remove the hostPort and use a Service, choose another port, or add nodes"
    };
    let finding = blocked.finding(field.unwrap_or_else(|| pods.workload.field("spec")), &because, pods, context);
    context.report(
        finding
            .all_evidence(
                pods.spec.host_network.then(|| "with hostNetwork, every containerPort is a host port".to_owned()),
            )
            .fix(fix),
    );
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_taken_port_waits() {
        let cluster = node("a", "", "") + &running("proxy", "a", "ports: [{containerPort: 8080, hostPort: 80}]", "");
        let on_host =
            |port: &str| deployment("web", &format!("ports: [{{containerPort: {port}}}]"), "hostNetwork: true");
        assert_says(&caught(RULE.id, &cluster, &on_host("80")), &["Waits Warn", "host port 80 is taken"]);
        assert_says(
            &caught(RULE.id, &cluster, &on_host("80").edit("Deployment", "DaemonSet")),
            &["DaemonSet default/web will stay Pending"],
        );
        assert_quiet(RULE.id, &cluster, &on_host("80, protocol: UDP"));
    }
}
