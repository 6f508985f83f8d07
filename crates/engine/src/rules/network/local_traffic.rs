use std::collections::BTreeSet;

use foregate_cluster::View;
use foregate_model::kinds::node::Node;
use foregate_model::kinds::service::Service;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::count;
use foregate_model::{FieldPath, Finding, Kind};

use crate::analysis::backends::Backends;
use crate::analysis::placement::describe::some_nodes;
use crate::analysis::placement::scheduling::{eligible_nodes, pending_pod};
use crate::analysis::pods::Pods;
use crate::analysis::service_calls::ServiceCall;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "network/local-traffic",
    summary: "A Service keeps traffic on the node, and a client can be on a node without its pods",
    documentation: "\
With `internalTrafficPolicy: Local`, a connection from a node that has no pod of the Service is dropped. The rule \
looks at the workloads whose settings name the Service. It reports one that can be placed where the Service's pods \
cannot, or on more nodes than there are pods. It is quiet if a pod affinity ties the two together. The verdict is \
`suspect`.

Use `internalTrafficPolicy: Cluster`, or run the pods as a DaemonSet on the clients' nodes.",
    patches: &[],
    on: &[On::Service(of_service), On::Workload(of_workload)],
};

/// How many clients are placed.
const CLIENTS: usize = 8;

fn of_service(service: &Service, context: &mut Context) {
    let view = context.view;
    let mut service_calls =
        is_local(service).then(|| ServiceCall::all_to(service, view)).into_iter().flatten().take(CLIENTS);
    if let Some((client, why)) =
        service_calls.find_map(|dial| Some((dial.client, stranded(dial.client, service, view)?)))
    {
        let outcome = format!(
            "will drop the connections of {}: internalTrafficPolicy is Local, and {why}",
            view.name_of(&client.id())
        );
        context.report(finding(FieldPath::of("spec.internalTrafficPolicy"), outcome, service));
    }
}

fn of_workload(pods: &Pods, context: &mut Context) {
    let view = context.view;
    for dial in ServiceCall::all_of(pods.workload, view) {
        let Some(service) = dial.service(view).found().filter(|service| is_local(service)) else { continue };
        if let Some(why) = stranded(pods.workload, service, view) {
            let outcome = format!("will not reach {}: its internalTrafficPolicy is Local, and {why}", service.id());
            context.report_once(
                finding(dial.field(), outcome, service).contradicts(Kind::Service, &service.metadata).echo(),
            );
        }
    }
}

fn finding(field: FieldPath, outcome: String, service: &Service) -> Finding {
    Finding::suspect(field, outcome)
        .key(&service.metadata.name)
        .fix("use internalTrafficPolicy: Cluster, or run its pods on every node of its clients")
}

fn is_local(service: &Service) -> bool {
    service.spec.internal_traffic_policy == "Local" && !service.is_headless()
}

fn stranded(client: &Workload, service: &Service, view: View) -> Option<String> {
    let servers = Backends::of(service, view)?.workloads;
    let is_tied = |each: &Workload| !each.pod().affinity.pod_affinity.required.is_empty();
    if is_tied(client) || servers.iter().any(|server| is_tied(server) || server.id() == client.id()) {
        return None;
    }
    let nodes_of = |workload: &Workload| eligible_nodes(&pending_pod(workload, view), view).nodes;
    let own = nodes_of(client);
    let served: BTreeSet<&str> = servers.iter().flat_map(|each| nodes_of(each)).map(Node::name).collect();
    let bare: Vec<&Node> = own.iter().copied().filter(|node| !served.contains(node.name())).collect();
    let pods: usize = servers
        .iter()
        .map(|each| if each.kind == Kind::DaemonSet { served.len() } else { each.replicas() as usize })
        .sum();
    if bare.is_empty() {
        if pods < own.len() {
            Some(format!(
                "the client can be on any of {} nodes, with only {} to serve it",
                own.len(),
                count(pods, "pod")
            ))
        } else {
            None
        }
    } else {
        Some(format!("the client can be placed on {}, where the Service's pods cannot", some_nodes(&bare)))
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn every_node_of_a_client_needs_a_pod() {
        let local = service("db", "selector: {app: db}, internalTrafficPolicy: Local");
        let client = |pod: &str| deployment("api", "env: [{name: DB_HOST, value: db}]", pod);
        let with = |server: String, pod: &str| node("a", "", "") + &node("b", "", "") + &server + &client(pod) + &local;
        let (on_a, on_b) = ("nodeSelector: {kubernetes.io/hostname: a}", "nodeSelector: {kubernetes.io/hostname: b}");
        assert_says(&caught(RULE.id, &with(deployment("db", "", on_a), on_b), &local), &["Suspect Warn", "node b"]);
        assert_says(&caught(RULE.id, &with(deployment("db", "", ""), ""), &client("")), &["only 1 pod"]);
        assert_quiet(RULE.id, &with(deployment("db", "", on_a), on_a), &local);
        assert_quiet(RULE.id, &with(deployment("db", "", "").edit("Deployment", "DaemonSet"), ""), &local);
    }
}
