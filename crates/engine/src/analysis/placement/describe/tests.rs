use crate::Judged;
use crate::config::Config;
use crate::rules::testing::*;

fn finding(cluster_yaml: &str, container: &str, pod: &str) -> Judged {
    let engine = crate::Engine::new(Config::default());
    forecast(&engine, &deployment("api", container, pod), None, &cluster(cluster_yaml)).findings.remove(0)
}

/// The lines of evidence that are no details.
fn facts(judged: &Judged) -> Vec<String> {
    judged.finding.evidence.iter().filter(|line| !line.is_detail()).map(ToString::to_string).collect()
}

#[test]
fn a_label_is_told_of_a_group_only_if_all_its_nodes_agree() {
    let first = |one: &str, other: &str, selector: &str| {
        let nodes = node("a", one, "") + &node("b", other, "");
        facts(&finding(&nodes, "", &format!("nodeSelector: {{{selector}}}"))).remove(0)
    };
    assert_eq!(first("team: data", "team: data", "team: web"), "2 nodes, such as a: team is data");
    assert_eq!(first("", "", "team: web"), "2 nodes, such as a: no label team");
    assert_eq!(first("", "team: data", "team: web"), "2 nodes, such as a: none has team=web");
    assert_eq!(first("", "disk: ssd", "team: web, disk: ssd"), "2 nodes, such as a: no label team");
    assert_eq!(
        first("team: web", "disk: ssd", "team: web, disk: ssd"),
        "2 nodes, such as a: not among the nodes asked for"
    );
}

#[test]
fn a_drain_does_not_say_that_a_node_lacks_a_label_that_it_has() {
    let nodes = node("a", "team: web", "") + &node("b", "", "") + &node("c", "team: data", "");
    let yaml = whatif::app("api", "", "nodeSelector: {team: web}", "a") + &nodes;
    let found = whatif::forecast("drain a", &yaml).batch.findings;
    let facts = facts(&found[0]).join("\n");
    assert_says(&facts, &["2 nodes, such as b: none has team=web"]);
    assert!(!facts.contains("no label"), "{facts}");
}

#[test]
fn unequal_amounts_are_told_as_a_bound() {
    let nodes = node("a", "", "") + &node("b", "", "").edit("cpu: 4, memory: 16Gi", "cpu: 2, memory: 32Gi");
    let engine = crate::Engine::new(Config::default());
    let large = deployment("api", "resources: {requests: {cpu: 8, memory: 64Gi}}", "");
    let found = forecast(&engine, &large, None, &cluster(&nodes)).findings;
    assert_eq!(
        facts(&found[0])[0],
        "2 nodes, such as a: at most 4 cpu allocatable; at most 32Gi of memory allocatable"
    );
    let messages: String = found.iter().map(Judged::message).collect();
    assert_says(&messages, &["the largest node offers 4", "the nearest node that suits it offers 16Gi"]);
}

#[test]
fn a_topology_domain_is_named_only_if_the_group_is_in_one() {
    let term = "{labelSelector: {matchLabels: {app: cache}}, topologyKey: zone}";
    let affinity = format!("affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}");
    for (zone, told) in [("zone: east", "in zone=east"), ("zone: west", "in the same zone")] {
        let nodes = node("a", "zone: east", "") + &node("b", zone, "");
        assert_says(&facts(&finding(&nodes, "", &affinity))[0], &["2 nodes", told]);
    }
}

#[test]
fn a_headline_does_not_speak_for_nodes_that_differ() {
    let idle = node("b", "", "taints: [{key: team, effect: NoSchedule}]");
    let busy = node("a", "", "") + &running("web", "a", "resources: {requests: {cpu: 3}}", "");
    let message = |nodes: &str| finding(nodes, "resources: {requests: {cpu: 2}}", "").message();
    assert_says(&message(&busy), &["no node has more than 1 free"]);
    assert_says(&message(&(busy + &idle)), &["the nearest node that suits it has 1 free"]);

    let down = node_with("b", "conditions: [{type: Ready, status: 'False'}]");
    let mixed = node("a", "", "unschedulable: true") + &down;
    assert_says(&finding(&mixed, "", "").message(), &["the nearest node that suits it is"]);
}

#[test]
fn nodes_that_the_pod_never_asked_for_are_details() {
    let nodes = node("a", "team: web", "") + &node("b", "team: data", "");
    let judged = finding(&nodes, "resources: {requests: {cpu: 8}}", "nodeSelector: {team: web}");
    assert_eq!(facts(&judged), ["node a: 4 cpu allocatable"]);
    assert_says(&describe(&judged), &["node b: team is data"]);
}

#[test]
fn a_pool_is_not_described_by_one_instance_type() {
    let judged = finding(&any_pool(), "", "nodeSelector: {node.kubernetes.io/instance-type: m5.large, team: web}");
    assert_eq!(facts(&judged)[0], "NodePool general: it can add no suitable node with team=web");
}
