//! Nodes that do not exist yet, across all the scheduling rules.

use crate::rules::testing::*;

const NOW: &str = "2026-01-01T12:00:00Z";

/// Every finding, or nothing.
fn verdict(cluster_yaml: &str, container: &str, pod: &str) -> String {
    let mut cluster = cluster(cluster_yaml);
    cluster.as_of = NOW.parse().unwrap();
    judge_with("", &cluster, &deployment("api", container, pod)).iter().map(describe).collect()
}

fn requests(amounts: &str) -> String {
    format!("resources: {{requests: {{{amounts}}}}}")
}

fn pool(spec: &str) -> String {
    let template = format!(
        "{{metadata: {{labels: {{team: data}}}}, spec: {{nodeClassRef: {{group: karpenter.k8s.aws, kind: EC2NodeClass, name: standard}}, {spec}}}}}"
    );
    object("karpenter.sh/v1", "NodePool", "general", &format!("spec: {{template: {template}}}"))
}

fn pool_of(key: &str, values: &str) -> String {
    pool(&format!("requirements: [{{key: {key}, operator: In, values: [{values}]}}]"))
}

fn node_class(spec: &str) -> String {
    object("karpenter.k8s.aws/v1", "EC2NodeClass", "standard", &format!("spec: {{{spec}}}"))
}

#[test]
fn a_pool_at_zero_nodes_is_never_denied() {
    for pod in [
        "",
        "nodeSelector: {team: data}",
        "nodeSelector: {karpenter.sh/nodepool: general, kubernetes.io/arch: arm64, topology.kubernetes.io/zone: eu-west-1a}",
    ] {
        assert_eq!(verdict(&pool(""), &requests("cpu: 60"), pod), "", "{pod}");
    }
    assert_eq!(verdict(&pool(""), "resources: {limits: {nvidia.com/gpu: 8}}", ""), "");
    assert_eq!(verdict(&pool("startupTaints: [{key: cni, effect: NoSchedule}]"), "", ""), "");
}

#[test]
fn a_selector_that_no_node_or_pool_can_meet_is_denied() {
    assert_says(
        &verdict(&pool(""), "", "nodeSelector: {team: date}"),
        &["Fails Deny", "NodePool general", "did you mean team=data?"],
    );
    assert_says(&verdict(&pool(""), "", "nodeSelector: {eks.amazonaws.com/nodegroup: general}"), &["Fails Deny"]);
    assert_says(
        &verdict(&pool_of("kubernetes.io/arch", "amd64"), "", "nodeSelector: {beta.kubernetes.io/arch: arm64}"),
        &["Fails Deny"],
    );
    assert_says(
        &verdict(
            &pool_of("karpenter.sh/capacity-type", "spot"),
            "",
            "nodeSelector: {karpenter.sh/capacity-type: on-demand}",
        ),
        &["Fails Deny"],
    );
    assert_eq!(
        verdict(&pool("requirements: [{key: tier, operator: Exists}]"), "", "nodeSelector: {tier: anything}"),
        ""
    );
}

#[test]
fn above_the_largest_instance_that_a_pool_allows_is_denied() {
    assert_says(&verdict(&pool(""), &requests("cpu: 5000"), ""), &["Fails Deny", "write 5000m"]);
    let small = pool_of("node.kubernetes.io/instance-type", "m5.large, m5.xlarge");
    assert_says(&verdict(&small, &requests("cpu: 4"), ""), &["Fails Deny", "at best m5.xlarge", "3920m"]);
    assert_eq!(verdict(&small, &requests("cpu: 3920m"), ""), "");
    assert_says(&verdict(&small, &requests("memory: 14900Mi"), ""), &["Suspect Warn", "near thing"]);
    assert_says(
        &verdict(
            &pool_of("karpenter.k8s.aws/instance-category", "c, m, r"),
            "resources: {limits: {nvidia.com/gpu: 1}}",
            "",
        ),
        &["Fails Deny"],
    );
}

#[test]
fn daemon_sets_take_their_share_of_a_new_node() {
    let agent = deployment("agent", &requests("cpu: 500m"), "").replace("Deployment", "DaemonSet");
    assert_says(
        &verdict(&(pool_of("node.kubernetes.io/instance-type", "m5.xlarge") + &agent), &requests("cpu: 3500m"), ""),
        &["Fails Deny", "3420m"],
    );
}

#[test]
fn an_unknown_instance_type_never_denies() {
    assert_eq!(verdict(&pool_of("karpenter.k8s.aws/instance-family", "m5, m42z"), &requests("cpu: 5000"), ""), "");
    assert_eq!(verdict(&pool(""), "", "nodeSelector: {node.kubernetes.io/instance-type: m42z.large}"), "");
}

#[test]
fn a_pools_taints_count() {
    let tainted = pool("taints: [{key: gpu, effect: NoSchedule}]");
    assert_says(&verdict(&tainted, "", ""), &["Fails Deny", "taint gpu:NoSchedule"]);
    assert_eq!(verdict(&tainted, "", "tolerations: [{key: gpu, operator: Exists}]"), "");
}

#[test]
fn the_node_class_gives_the_disk() {
    let scratch = requests("ephemeral-storage: 90Gi");
    assert_says(
        &verdict(&(pool("") + &node_class("")), &scratch, ""),
        &["Fails Deny", "EC2NodeClass standard gives each node a disk of 20Gi"],
    );
    for spec in
        ["blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 200Gi}}]", "instanceStorePolicy: RAID0"]
    {
        assert_eq!(verdict(&(pool("") + &node_class(spec)), &scratch, ""), "", "{spec}");
    }
}

#[test]
fn auto_mode_has_its_own_labels() {
    let auto = pool_of("eks.amazonaws.com/instance-category", "c")
        .replace("karpenter.k8s.aws, kind: EC2NodeClass", "eks.amazonaws.com, kind: NodeClass");
    assert_eq!(
        verdict(&auto, "", "nodeSelector: {eks.amazonaws.com/compute-type: auto, eks.amazonaws.com/instance-cpu: '8'}"),
        ""
    );
    assert_says(&verdict(&auto, "", "nodeSelector: {karpenter.k8s.aws/instance-cpu: '8'}"), &["Fails Deny"]);
}

#[test]
fn a_node_group_at_zero_counts() {
    let group = |sizes: &str| {
        let gpu = format!(
            "{{name: gpu, instanceType: g5.xlarge, labels: {{role: gpu}}, taints: {{gpu: 'yes:NoSchedule'}}, {sizes}}}"
        );
        node("a", "", "")
            + &object("eksctl.io/v1alpha5", "ClusterConfig", "demo", &format!("managedNodeGroups: [{gpu}]"))
    };
    let (gpu, pinned) = (
        "resources: {limits: {nvidia.com/gpu: 1}}",
        "nodeSelector: {role: gpu}, tolerations: [{key: gpu, operator: Exists}]",
    );
    assert_eq!(verdict(&group("desiredCapacity: 0, maxSize: 4"), gpu, pinned), "");
    assert_says(
        &verdict(&group("desiredCapacity: 0, maxSize: 4"), gpu, ""),
        &["Fails Deny", "node group gpu", "taint gpu=yes"],
    );
    assert_says(
        &verdict(&group("desiredCapacity: 0, maxSize: 4"), &requests("cpu: 8"), pinned),
        &["Fails Deny", "3920m"],
    );
}

#[test]
fn cluster_autoscaler_softens_only_what_it_might_cure() {
    let with = |time: &str, groups: &str| {
        let status = format!("data: {{status: \"time: 2026-01-01 {time} +0000 UTC\\nnodeGroups:\\n{groups}\"}}");
        node("a", "eks.amazonaws.com/nodegroup: web", "")
            + &running("other", "a", &requests("cpu: 3"), "")
            + &object("v1", "ConfigMap", "cluster-autoscaler-status", &status)
    };
    let group = |name: &str, target: u32, max: u32| {
        format!("- name: eks-{name}-1a2b\\n  health:\\n    cloudProviderTarget: {target}\\n    maxSize: {max}\\n")
    };
    let (growing, huge) = (group("web", 1, 5), requests("cpu: 64"));
    assert_eq!(verdict(&with("11:59:50", &growing), &requests("cpu: 2"), ""), "");
    assert_says(&verdict(&with("11:59:50", &group("web", 1, 1)), &requests("cpu: 2"), ""), &["Waits Warn"]);
    assert_says(&verdict(&with("11:59:50", &growing), &huge, ""), &["Fails Deny"]);
    assert_says(
        &verdict(&with("11:59:50", &(growing.clone() + &group("big", 0, 2))), &huge, ""),
        &["Suspect Warn", "empty group eks-big-1a2b"],
    );
    assert_says(&verdict(&with("09:00:00", &growing), &huge, ""), &["Suspect Warn", "out of date"]);
    assert_says(&verdict(&with("11:59:50", "???"), &huge, ""), &["Suspect Warn", "cannot be read"]);
}
