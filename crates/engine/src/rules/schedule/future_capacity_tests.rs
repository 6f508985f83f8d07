//! Nodes that do not exist yet, across all the scheduling rules.

use foregate_model::{Kind, ObjectRef};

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
    assert_says(&verdict(&pool(""), "", "nodeSelector: {eks.amazonaws.com/nodegroup: general}"), &["Waits Warn"]);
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
    assert_says(&verdict(&small, &requests("cpu: 4"), ""), &["Fails Deny", "NodePool general: at most 3920m"]);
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
    let agent = deployment("agent", &requests("cpu: 500m"), "").edit("Deployment", "DaemonSet");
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
        .edit("karpenter.k8s.aws, kind: EC2NodeClass", "eks.amazonaws.com, kind: NodeClass");
    assert_eq!(
        verdict(&auto, "", "nodeSelector: {eks.amazonaws.com/compute-type: auto, eks.amazonaws.com/instance-cpu: '8'}"),
        ""
    );
    assert_eq!(verdict(&auto, "", "nodeSelector: {eks.amazonaws.com/placement-group-id: pg-1}"), "");
    assert_says(&verdict(&auto, "", "nodeSelector: {karpenter.k8s.aws/instance-cpu: '8'}"), &["Fails Deny"]);
}

#[test]
fn another_provider_has_labels_that_are_not_known() {
    let azure = pool("").edit("karpenter.k8s.aws, kind: EC2NodeClass", "karpenter.azure.com, kind: AKSNodeClass");
    for label in ["kubernetes.azure.com/sku-cpu: '8'", "topology.disk.csi.azure.com/zone: westeurope-1"] {
        assert_eq!(verdict(&azure, "", &format!("nodeSelector: {{{label}}}")), "", "{label}");
    }
    assert_says(&verdict(&pool(""), "", "nodeSelector: {kubernetes.azure.com/sku-cpu: '8'}"), &["Fails Deny"]);
    assert_says(&verdict(&azure, "", "nodeSelector: {team: web}"), &["Fails Deny"]);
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
            + &object("v1", "ConfigMap", "cluster-autoscaler-status, namespace: kube-system", &status)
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

#[test]
fn a_daemon_set_that_avoids_the_pools_types_takes_no_share() {
    let term = "{matchExpressions: [{key: kubernetes.io/arch, operator: NotIn, values: [arm64]}]}";
    let avoids = format!(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}}}}}"
    );
    let agent = deployment("agent", &requests("cpu: 500m"), &avoids).edit("Deployment", "DaemonSet");
    assert_eq!(
        verdict(&(pool_of("node.kubernetes.io/instance-type", "m7g.xlarge") + &agent), &requests("cpu: 3700m"), ""),
        ""
    );
}

#[test]
fn an_overlay_adds_its_resources() {
    let overlay = object("karpenter.sh/v1alpha1", "NodeOverlay", "fuse", "spec: {capacity: {example.com/fuse: 4}}");
    let fuse = |count: u32| format!("resources: {{limits: {{example.com/fuse: {count}}}}}");
    assert_eq!(verdict(&(pool("") + &overlay), &fuse(4), ""), "");
    assert_says(&verdict(&(pool("") + &overlay), &fuse(5), ""), &["Fails Deny"]);
    assert_says(&verdict(&pool(""), &fuse(1), ""), &["Fails Deny"]);
}

#[test]
fn a_static_pool_supplies_only_the_replicas_that_it_lacks() {
    let fixed = |replicas: u32| {
        pool("").edit("spec: {template", &format!("spec: {{replicas: {replicas}, template"))
            + &node("a", "karpenter.sh/nodepool: general", "")
    };
    assert_eq!(verdict(&fixed(2), &requests("cpu: 8"), ""), "");
    assert_says(&verdict(&fixed(1), &requests("cpu: 8"), ""), &["Fails Deny"]);
}

#[test]
fn a_release_may_bring_its_own_pool_but_a_slip_stays_denied() {
    let released = |stored: &str, selector: &str| -> String {
        let api = deployment("api", "", &format!("nodeSelector: {{{selector}}}"))
            .edit("{name: api}", "{name: api, annotations: {meta.helm.sh/release-name: shop}}");
        judge_with("", &cluster(stored), &api).iter().map(describe).collect()
    };
    for own in ["workload: render", "team: render"] {
        assert_says(&released(&pool(""), own), &["Waits Warn", "may bring a NodePool"]);
        assert_says(&released(&node("a", "team: data", ""), own), &["Fails Deny"]);
        assert_says(&verdict(&pool(""), "", &format!("nodeSelector: {{{own}}}")), &["Fails Deny"]);
    }
    for slip in ["team: date", "teams: data", "example.com/team: data", "kubernetes.io/hostname: a"] {
        assert_says(&released(&pool(""), slip), &["Fails Deny"]);
    }
}

#[test]
fn a_node_group_that_was_never_read_may_be_empty() {
    let stored = node("a", "eks.amazonaws.com/nodegroup: general-1", "");
    let selecting = |name: &str| format!("nodeSelector: {{eks.amazonaws.com/nodegroup: {name}}}");
    for unseen in ["batch", "general-2"] {
        assert_says(&verdict(&stored, "", &selecting(unseen)), &["Waits Warn", "were not read"]);
    }
    for slip in ["genral-1", "general1"] {
        assert_says(&verdict(&stored, "", &selecting(slip)), &["Fails Deny"]);
    }
    let read = stored + &object("eksctl.io/v1alpha5", "ClusterConfig", "demo", "");
    assert_says(&verdict(&read, "", &selecting("batch")), &["Fails Deny"]);
}

#[test]
fn a_node_that_left_within_the_hour_may_come_back() {
    let after = |minutes: i64, container: &str| -> String {
        let mut stored = cluster(&(node("a", "", "") + &node("b", "tier: batch", "")));
        stored.on_delete(&ObjectRef::new(Kind::Node, "", "b"));
        stored.as_of += jiff::SignedDuration::from_mins(minutes);
        judge_with("", &stored, &deployment("api", container, "nodeSelector: {tier: batch}"))
            .iter()
            .map(describe)
            .collect()
    };
    assert_says(&after(5, ""), &["Waits Warn", "node b: left the cluster 5 min ago"]);
    assert_says(&after(61, ""), &["Fails Deny"]);
    assert_says(&after(5, &requests("cpu: 9")), &["Fails Deny"]);
}

#[test]
fn a_new_node_may_yet_get_its_cloud_labels_and_lose_its_readiness_taints() {
    let starting = |key: &str| node("a", "", &format!("taints: [{{key: {key}, effect: NoSchedule}}]"));
    let uninitialized = starting("node.cloudprovider.kubernetes.io/uninitialized");
    assert_says(&verdict(&uninitialized, "", "nodeSelector: {topology.kubernetes.io/zone: a}"), &["Waits Warn"]);
    assert_says(&verdict(&uninitialized, "", "nodeSelector: {tier: batch}"), &["Fails Deny"]);
    assert_says(&verdict(&starting("readiness.k8s.io/network"), "", ""), &["Waits Warn"]);
}

#[test]
fn eksctls_defaults_and_user_data_count() {
    let with = |group: &str| {
        let groups = format!("managedNodeGroups: [{{name: accel, desiredCapacity: 0, {group}}}]");
        verdict(
            &(node("a", "", "") + &object("eksctl.io/v1alpha5", "ClusterConfig", "demo", &groups)),
            "",
            "nodeSelector: {tier: accel}",
        )
    };
    assert_eq!(with("labels: {tier: accel}"), "");
    assert_eq!(with("overrideBootstrapCommand: start"), "");
    assert_says(&with(""), &["Fails Deny"]);
}

fn status_in(namespace: &str, group: &str, target: u32, registered: u32) -> String {
    let health = format!(
        "    nodeCounts:\n      registered:\n        total: {registered}\n    cloudProviderTarget: {target}\n    maxSize: 1"
    );
    let data = format!("data: {{status: {:?}}}", format!("nodeGroups:\n- name: {group}\n  health:\n{health}\n"));
    object("v1", "ConfigMap", &format!("cluster-autoscaler-status, namespace: {namespace}"), &data)
}

#[test]
fn a_scaling_group_without_a_node_has_no_known_shape() {
    let base =
        node("a", "", "") + &object("eksctl.io/v1alpha5", "ClusterConfig", "demo", "managedNodeGroups: [{name: base}]");
    let with = |status: String| verdict(&(base.clone() + &status), "", "nodeSelector: {tier: accel}");
    assert_says(&with(status_in("kube-system", "accel", 1, 0)), &["Suspect Warn"]);
    assert_says(&with(status_in("kube-system", "accel", 1, 1)), &["Fails Deny"]);
    assert_says(&with(status_in("kube-system", "eks-base-accel-1a2b", 0, 0)), &["Suspect Warn"]);
    assert_says(&with(status_in("kube-system", "eks-base-1a2b", 0, 0)), &["Fails Deny"]);
}

#[test]
fn a_tenant_cannot_pose_as_the_autoscaler() {
    let bound = |namespace: &str| {
        let subjects = format!("subjects: [{{kind: ServiceAccount, name: default, namespace: {namespace}}}]");
        object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "cluster-admin", &subjects)
    };
    let runs = deployment("cluster-autoscaler", "", "");
    let with = |stored: String| verdict(&(node("a", "", "") + &stored), &requests("cpu: 9"), "");
    for imitation in [object("v1", "ConfigMap", "cluster-autoscaler-status", ""), status_in("default", "accel", 0, 0)] {
        assert_says(&with(imitation.clone()), &["Fails Deny"]);
        assert_says(&with(imitation.clone() + &runs + &bound("kube-system")), &["Fails Deny"]);
        assert_says(&with(imitation + &runs + &bound("default")), &["Suspect Warn"]);
    }
}
