use std::collections::BTreeMap;

use foregate_cluster::View;
use foregate_model::kinds::node::Node;
use foregate_model::kinds::storage::{AUTO_MODE_DRIVER, EBS_DRIVER, IN_TREE_EBS, PersistentVolumeClaim, StorageClass};
use foregate_model::kinds::volume::Volume;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Doubt, FieldPath, Finding};

use super::agents::{Agents, mentions, mounts_folder};
use super::binding::claimed_volumes;
use super::storage_advice;
use crate::analysis::managed_compute::{ManagedCompute, possible_nodes};
use crate::analysis::placement::describe;
use crate::analysis::placement::describe::some_nodes;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/csi-driver",
    summary: "A volume's CSI driver, or its provider, does not run on the pod's nodes",
    documentation: "\
The scheduler does not ask whether a node has a volume's driver, so the pod is placed and then stays in \
ContainerCreating. The rule reports a driver that is not installed, and one whose DaemonSet does not tolerate or \
select the nodes or the pools where the pod must run. For the Secrets Store driver, it does the same for the \
provider that the SecretProviderClass names.

A node whose CSINode lists the driver has it. The verdict is `waits`, or `suspect` if only some of the pod's nodes \
lack the driver. Fargate and Auto Mode's own EBS driver need no DaemonSet, and get no finding.

The driver `ebs.csi.aws.com`, which also mounts in-tree EBS volumes, does not run on Auto Mode's nodes. There the cure is \
a volume of `ebs.csi.eks.amazonaws.com`. Elsewhere, install the driver, or give its DaemonSet the toleration.",
    patches: &[],
    on: &[On::Workload(check)],
};

const SECRETS_STORE: &str = "secrets-store.csi.k8s.io";
const PROVIDERS: [&str; 4] = ["aws", "azure", "gcp", "vault"];

/// A driver that the pod needs.
struct Need {
    field: FieldPath,
    /// Its volume is yet to be made, so a node that lacks the driver is passed over.
    is_unbound: bool,
}

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    for (driver, need) in needs(workload, view).into_iter().filter(|(driver, _)| *driver != AUTO_MODE_DRIVER) {
        context.report_all(of_driver(driver, &need, pods, view));
    }
    for (index, volume) in pods.spec.volumes.iter().enumerate() {
        let Some(csi) = volume.csi.as_ref().filter(|csi| csi.driver == SECRETS_STORE) else { continue };
        let class =
            view.secret_provider_classes().get(workload.namespace(), &csi.volume_attributes.secret_provider_class);
        let provider = class.found().map(|class| class.spec.provider.as_str()).filter(|name| PROVIDERS.contains(name));
        if let Some(provider) = provider
            && pods.spec.used_volumes().any(|(used, _)| used == index)
        {
            let need = Need { field: workload.field("spec.volumes").index(index).key("csi"), is_unbound: false };
            context.report_all(of_provider(provider, &need, pods, view));
        }
    }
}

fn needs<'a>(workload: &'a Workload, view: View<'a>) -> BTreeMap<&'a str, Need> {
    let of_claim = |claim: &'a PersistentVolumeClaim| match claim.spec.volume_name.as_str() {
        "" => Some((view.storage_class_of(claim).map(StorageClass::driver)?, true)),
        name => Some((view.volumes().named(name).found()?.driver()?, false)),
    };
    let stored = |name: &str| view.claims().get(workload.namespace(), name).found();
    let mut needs = BTreeMap::new();
    let has_driver = |volume: &Volume| inline_driver(volume).is_some() || volume.ephemeral.is_some();
    if claimed_volumes(workload).next().is_some() || workload.pod().volumes.iter().any(has_driver) {
        for (index, volume) in workload.pod().used_volumes().filter(|(_, each)| workload.volume(&each.name).is_some()) {
            let claim = volume.persistent_volume_claim.as_ref().and_then(|source| stored(&source.claim_name));
            let claim = claim.or(volume.ephemeral.as_ref().map(|each| &each.volume_claim_template));
            if let Some((driver, is_unbound)) =
                inline_driver(volume).map(|driver| (driver, false)).or_else(|| of_claim(claim?))
            {
                needs.insert(driver, Need { field: workload.field("spec.volumes").index(index), is_unbound });
            }
        }
    }
    for (index, template) in workload.spec.volume_claim_templates.iter().enumerate() {
        if let Some((driver, is_unbound)) = of_claim(stored(&workload.first_claim_of(template)).unwrap_or(template)) {
            needs.insert(driver, Need { field: FieldPath::of("spec.volumeClaimTemplates").index(index), is_unbound });
        }
    }
    needs
}

fn inline_driver(volume: &Volume) -> Option<&str> {
    match &volume.csi {
        Some(csi) => Some(&csi.driver),
        None if volume.type_name() == IN_TREE_EBS => Some(EBS_DRIVER),
        None => None,
    }
}

fn of_driver(driver: &str, need: &Need, pods: &Pods, view: View) -> Option<Finding> {
    let agents = Agents::find(view, |each| {
        mounts_folder(each, driver) || driver == SECRETS_STORE && mounts_folder(each, "csi-secrets-store")
    })?;
    let what = format!("the CSI driver {driver}");
    let is_registered =
        |node: &Node| view.csi_nodes().named(node.name()).found().is_some_and(|each| each.driver(driver).is_some());
    if driver == EBS_DRIVER
        && let Some(finding) = on_auto_mode(need, |node| agents.run_on(node) || is_registered(node), pods, view)
    {
        return Some(finding.key(what));
    }
    if !agents.is_empty() {
        return elsewhere(&what, &agents, need, is_registered, pods, view);
    }
    // A provisioner need not be a CSI driver. Where one of AWS is absent, the claim's own rule says so.
    if need.is_unbound || !view.csi_drivers().named(driver).is_absent() {
        return None;
    }
    let is_known =
        driver == SECRETS_STORE || driver.ends_with(".csi.aws.com") || view.csi_nodes().watched().next().is_some();
    (is_known && view.csi_nodes().watched().all(|node| node.driver(driver).is_none()))
        .then(|| not_installed(&what, need, pods))?
}

/// The EBS driver keeps off Auto Mode's nodes, so it is no cure to install it or to widen its DaemonSet.
fn on_auto_mode(need: &Need, has_driver: impl Fn(&Node) -> bool, pods: &Pods, view: View) -> Option<Finding> {
    // If the driver is absent, the rule of an unbound claim says so.
    if ManagedCompute::of_cluster(view) != Some(ManagedCompute::AutoMode)
        || need.is_unbound && view.csi_drivers().named(EBS_DRIVER).is_absent()
    {
        return None;
    }
    let lacks_driver = |node: &Node| node.is_auto_mode() && !has_driver(node);
    possible_nodes(pods).find(|node| lacks_driver(node))?;
    let why = format!("the CSI driver {EBS_DRIVER} does not run on the nodes of EKS Auto Mode");
    let finding = if possible_nodes(pods).all(lacks_driver) {
        Finding::waits(need.field.clone(), format!("will not get its volume: {why}")).stops_pods()
    } else if need.is_unbound {
        return None;
    } else {
        Finding::suspect(need.field.clone(), format!("may be placed where it gets no volume: {why}"))
    };
    Some(finding.fix(if need.is_unbound {
        storage_advice::cure(ManagedCompute::AutoMode)
    } else {
        format!("move the disk to a PersistentVolume of the driver {AUTO_MODE_DRIVER}, or keep the pod off those nodes")
    }))
}

fn of_provider(provider: &str, need: &Need, pods: &Pods, view: View) -> Option<Finding> {
    let words = [format!("provider-{provider}"), format!("{provider}-csi-provider")];
    let agents = Agents::find(view, |each| words.iter().any(|word| mentions(each, word)))?;
    let what = format!("the Secrets Store provider {provider}");
    if agents.is_empty() {
        not_installed(&what, need, pods).map(|finding| finding.doubted(Doubt::Unseen))
    } else {
        elsewhere(&what, &agents, need, |_| false, pods, view)
    }
}

fn not_installed(what: &str, need: &Need, pods: &Pods) -> Option<Finding> {
    let finding =
        Finding::waits(need.field.clone(), format!("will stay in ContainerCreating: {what} is not installed"));
    if pods.eligible_nodes().nodes.is_empty() {
        return None;
    }
    Some(finding.key(what).fix(format!("install {what}")).stops_pods())
}

/// An agent that is installed, and misses nodes of the pod.
fn elsewhere(
    what: &str,
    agents: &Agents,
    need: &Need,
    has_it: impl Fn(&Node) -> bool,
    pods: &Pods,
    view: View,
) -> Option<Finding> {
    let lacks = |node: &Node| !node.is_fargate() && !agents.run_on(node) && !has_it(node);
    // Usually it runs everywhere, and then it does not matter where the pod does.
    if !view.nodes().any(lacks) && view.node_pools().watched().all(|pool| pool.spec.template.spec.taints.is_empty()) {
        return None;
    }
    let eligible_nodes = pods.eligible_nodes();
    let nodes: Vec<&Node> = eligible_nodes.nodes.iter().copied().filter(|node| lacks(node)).collect();
    let pools: Vec<_> = eligible_nodes.new_nodes.iter().filter(|miss| !agents.tolerate(&miss.node)).collect();
    let is_everywhere = nodes.len() == eligible_nodes.nodes.len()
        && (!nodes.is_empty() || pools.len() == eligible_nodes.new_nodes.len());
    let (place, node) = match (nodes.first(), pools.first()) {
        _ if need.is_unbound && !is_everywhere => return None,
        (Some(node), _) => (some_nodes(&nodes), *node),
        (None, Some(pool)) => (format!("the nodes of {}", describe::nodes(pool)), pool.node.as_ref()),
        (None, None) => return None,
    };
    let (why, fix) = agents.obstacle(node, view)?;
    let is_same = |other: &&Node| agents.obstacle(other, view).is_some_and(|(other_why, _)| other_why == why);
    let why = if nodes.iter().all(is_same) { why } else { format!("on some of them, {why}") };
    let finding = if is_everywhere {
        Finding::waits(need.field.clone(), format!("will not get its volume: {what} does not run on {place}"))
            .stops_pods()
    } else {
        Finding::suspect(
            need.field.clone(),
            format!("may be placed where it gets no volume: {what} does not run on {place}"),
        )
    };
    Some(finding.key(what).evidence(why).fix(fix))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    const TAINT: &str = "taints: [{key: team, effect: NoSchedule}]";

    fn agent(name: &str, folder: &str, pod: &str) -> String {
        let volumes =
            format!("volumes: [{{name: socket, hostPath: {{path: /var/lib/kubelet/plugins/{folder}/}}}}], {pod}");
        deployment(name, "", &volumes).edit("Deployment", "DaemonSet")
    }

    fn using(volume: &str, pod: &str) -> String {
        deployment("api", "volumeMounts: [{name: files}]", &format!("volumes: [{{name: files, {volume}}}], {pod}"))
    }

    #[test]
    fn the_driver_must_tolerate_the_pods_nodes() {
        let claim = object("v1", "PersistentVolumeClaim", "files", "spec: {volumeName: efs}")
            + &object("v1", "PersistentVolume", "efs", "spec: {csi: {driver: efs.csi.aws.com}}");
        let nodes = node("a", "", "") + &node("b", "team: red", TAINT) + &claim;
        let with = |pod| nodes.clone() + &agent("efs-csi-node", "efs.csi.aws.com", pod);
        let app =
            |pod| using("persistentVolumeClaim: {claimName: files}", &format!("tolerations: [{{key: team}}], {pod}"));
        let pinned = app("nodeSelector: {team: red}");
        assert_says(&caught(RULE.id, &with(""), &pinned), &["Waits Warn", "node b", "efs-csi-node does not tolerate"]);
        assert_says(&caught(RULE.id, &with(""), &app("")), &["Suspect Warn"]);
        assert_says(&caught(RULE.id, &nodes, &pinned), &["efs.csi.aws.com is not installed"]);
        assert_quiet(RULE.id, &with("tolerations: [{operator: Exists}]"), &pinned);
        let registered = object("storage.k8s.io/v1", "CSINode", "b", "spec: {drivers: [{name: efs.csi.aws.com}]}");
        assert_quiet(RULE.id, &(with("") + &registered), &pinned);
    }

    #[test]
    fn and_its_pools() {
        let pool = any_pool().edit("nodeClassRef", &format!("{TAINT}, nodeClassRef"));
        let app = using("csi: {driver: s3.csi.aws.com}", "tolerations: [{key: team}]");
        assert_says(
            &caught(RULE.id, &(pool.clone() + &agent("s3", "s3.csi.aws.com", "")), &app),
            &["Waits", "NodePool general"],
        );
        assert_quiet(RULE.id, &(pool + &agent("s3", "s3.csi.aws.com", "tolerations: [{key: team}]")), &app);
    }

    #[test]
    fn the_secrets_store_needs_its_provider() {
        let class = object("secrets-store.csi.x-k8s.io/v1", "SecretProviderClass", "keys", "spec: {provider: aws}");
        let driver = node("a", "", "") + &class + &agent("store", "csi-secrets-store", "");
        let app = using("csi: {driver: secrets-store.csi.k8s.io, volumeAttributes: {secretProviderClass: keys}}", "");
        assert_says(&caught(RULE.id, &driver, &app), &["Suspect Warn", "provider aws is not installed"]);
        assert_quiet(RULE.id, &(driver + &agent("secrets-store-csi-driver-provider-aws", "providers", "")), &app);
    }

    #[test]
    fn auto_mode_does_not_run_the_usual_ebs_driver() {
        let term = "{matchExpressions: [{key: eks.amazonaws.com/compute-type, operator: NotIn, values: [auto]}]}";
        let required = format!("requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}");
        let driver = agent("ebs-csi-node", "ebs.csi.aws.com", &format!("affinity: {{nodeAffinity: {{{required}}}}}"))
            + &object("storage.k8s.io/v1", "CSIDriver", "ebs.csi.aws.com", "");
        let auto_node = node("a", "eks.amazonaws.com/compute-type: auto", "");
        let auto_pool = any_pool().edit("{name: default}", "{group: eks.amazonaws.com, name: default}")
            + &object("eks.amazonaws.com/v1", "NodeClass", "default", "");
        let class = object("storage.k8s.io/v1", "StorageClass", "gp3", "provisioner: ebs.csi.aws.com") + &driver;
        let new = using("ephemeral: {volumeClaimTemplate: {spec: {storageClassName: gp3}}}", "");
        for nodes in [&auto_node, &auto_pool] {
            assert_says(&caught(RULE.id, &(class.clone() + nodes), &new), &["Waits Warn", "a driver of its own"]);
        }
        let mixed = auto_node.clone() + &node("b", "", "");
        assert_quiet(RULE.id, &(class + &mixed), &new);
        let in_tree = using("awsElasticBlockStore: {}", "");
        assert_says(&caught(RULE.id, &auto_node, &in_tree), &["Waits Warn", "move the disk"]);
        assert_says(&caught(RULE.id, &(mixed + &driver), &in_tree), &["Suspect Warn", "move the disk"]);
        assert_quiet(RULE.id, &(node("b", "", "") + &driver), &in_tree);
    }
}
