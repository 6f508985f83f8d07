use foregate_cluster::View;
use foregate_model::kinds::storage::PersistentVolumeClaim;
use foregate_model::{FieldPath, Finding, Kind, Verdict};

use super::update::SurgeOnly;
use crate::analysis::placement::scheduling::open_nodes;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "rollout/shared-disk",
    summary: "Two pods of a Deployment need one ReadWriteOnce disk on different nodes",
    documentation: "\
A block disk such as an EBS volume attaches to one node at a time. A second pod that lands on another node stays in \
ContainerCreating with a Multi-Attach error. That happens to the extra pod of a rolling update, and to further replicas.

The verdict is `waits` if the second pod cannot share the first one's node, and `suspect` if the scheduler is free to \
choose. An update whose two pods would write to the disk on one node is `suspect` too. Volumes that are tied to one node, or that are not known to be block disks, get no finding.

Use `strategy: {type: Recreate}` with one replica, or a StatefulSet with a claim for each.",
    patches: &[],
    on: &[On::Workload(check)],
};

/// Parts of the names of drivers and volume types whose disks attach to one node.
const BLOCK_DRIVERS: [&str; 11] = [
    "ebs.csi",
    "aws-ebs",
    "awsElasticBlockStore",
    "pd.csi",
    "gce-pd",
    "gcePersistentDisk",
    "disk.csi",
    "azure-disk",
    "cinder",
    "rbd",
    "longhorn",
];

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    let claims = || pods.spec.claim_names().filter_map(|name| view.claims().get(workload.namespace(), name).found());
    let Some(claim) = claims().find(|claim| workload.kind == Kind::Deployment && is_single_attach(claim, view)) else {
        return;
    };
    let update = SurgeOnly::of(pods, context).filter(|update| update.is_under_way);
    if (update.is_none() && workload.replicas() < 2)
        || !pods.workload.node_name().is_empty()
        || pods.scheduling_result().fit_error.is_some()
    {
        return;
    }
    let pod = pods.pending_pod();
    let before = context.before();
    let holder = before
        .pods_of(workload)
        .flat_map(|group| &group.nodes)
        .find(|node| !node.is_empty())
        .filter(|_| update.is_some());
    let open = open_nodes(pod, if holder.is_some() { before } else { view }, holder.is_some());
    let repels_itself =
        !pod.pod_info.host_ports.is_empty()
            || pod.pod_info.anti_affinity.iter().any(|term| {
                term.label_selector.as_ref().is_some_and(|selector| selector.matches(&pod.pod_info.labels))
            });
    let must_part = holder.is_some_and(|holder| !open.contains(&&**holder)) || workload.replicas() > 1 && repels_itself;
    let stays_together = pods
        .spec
        .affinity
        .pod_affinity
        .required
        .iter()
        .any(|term| term.topology_key == foregate_model::kinds::node::HOSTNAME);
    let name = &claim.metadata.name;
    if open.is_empty() || (!must_part && (open.len() == 1 || stays_together)) {
        let is_locked =
            update.is_some() && holder.is_some() && !open.is_empty() && !stays_together && writes(pods, name);
        return context.report_all(is_locked.then(|| {
            let outcome = format!(
                "may never finish its rolling update: the old pod still writes to claim {name} while the new one starts"
            );
            Finding::suspect(FieldPath::of("spec.strategy"), outcome)
                .evidence("the claim is ReadWriteOnce, and a program that locks its data will not start beside itself")
                .fix("set spec.strategy.type to Recreate")
        }));
    }
    let (field, outcome, fix) = match &update {
        Some(_) if workload.replicas() == 1 => {
            ("spec.strategy", "never finish its rolling update", "set spec.strategy.type to Recreate")
        }
        _ => (
            "spec.replicas",
            "leave replicas in ContainerCreating",
            "run one replica with the Recreate strategy, or use a StatefulSet with volumeClaimTemplates",
        ),
    };
    let (verdict, modal) = if must_part { (Verdict::Waits, "will") } else { (Verdict::Suspect, "may") };
    let finding = Finding::new(
        verdict,
        FieldPath::of(field),
        format!("{modal} {outcome}: claim {name} is ReadWriteOnce, and a pod on another node cannot attach it"),
    );
    let held = holder.map(|node| {
        format!(
            "the disk is attached to node {node}, which {} take the new pod",
            if must_part { "cannot" } else { "need not" }
        )
    });
    context.report(
        finding
            .all_evidence(held)
            .all_evidence(update.map(|update| update.evidence))
            .evidence("the pod's events will say Multi-Attach error")
            .fix(fix),
    );
}

fn writes(pods: &Pods, claim: &str) -> bool {
    let is_its = |name: &str| {
        pods.workload
            .volume(name)
            .and_then(|volume| volume.persistent_volume_claim.as_ref())
            .is_some_and(|source| source.claim_name == claim)
    };
    pods.spec
        .running_containers()
        .flat_map(|container| &container.volume_mounts)
        .any(|mount| !mount.read_only && is_its(&mount.name))
}

fn is_single_attach(claim: &PersistentVolumeClaim, view: View) -> bool {
    let is_block = |name: &str| BLOCK_DRIVERS.iter().any(|part| name.contains(part));
    let is_shared = |modes: &[String]| modes.iter().any(|mode| mode.ends_with("Many"));
    claim.has_mode("ReadWriteOnce")
        && !is_shared(&claim.spec.access_modes)
        && match view.volumes().named(&claim.spec.volume_name).found() {
            Some(volume) => {
                !is_shared(&volume.spec.access_modes)
                    && volume
                        .spec
                        .csi
                        .iter()
                        .map(|csi| csi.driver.as_str())
                        .chain(volume.spec.other.keys())
                        .any(is_block)
            }
            None => view.storage_class_of(claim).is_some_and(|class| is_block(&class.provisioner)),
        }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    const MOUNTS: &str = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";

    fn storage(provisioner: &str) -> String {
        object("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce], storageClassName: fast}")
            + &object("storage.k8s.io/v1", "StorageClass", "fast", &format!("provisioner: {provisioner}"))
    }

    #[test]
    fn an_update_may_land_away_from_the_disk() {
        let stored = deployment("db", "", MOUNTS);
        let with = |first: &str, provisioner| {
            node("a", "", first)
                + &node("b", "", "")
                + &storage(provisioner)
                + &running("db", "a", "", MOUNTS)
                + &stored
        };
        let new = stored.edit("image: db", "image: db2");
        assert_says(&caught(RULE.id, &with("", "ebs.csi.aws.com"), &new), &["Suspect Warn", "Recreate"]);
        assert_says(
            &caught(RULE.id, &with("unschedulable: true", "ebs.csi.aws.com"), &new),
            &["Waits Warn", "node a, which cannot"],
        );
        assert_quiet(RULE.id, &with("", "ebs.csi.aws.com"), &new.edit("replicas: 1", "strategy: {type: Recreate}"));
        assert_quiet(RULE.id, &with("", "efs.csi.aws.com"), &new);
        assert_quiet(RULE.id, &with("", "openebs.io/local"), &new);
    }

    #[test]
    fn replicas_on_several_nodes_cannot_share_it() {
        let (one_node, two) = (
            node("a", "", "") + &storage("ebs.csi.aws.com"),
            deployment("db", "", MOUNTS).edit("replicas: 1", "replicas: 2"),
        );
        assert_quiet(RULE.id, &one_node, &two);
        assert_says(&caught(RULE.id, &(one_node + &node("b", "", "")), &two), &["ContainerCreating", "StatefulSet"]);
    }

    #[test]
    fn replicas_that_must_be_apart_are_certain_to_fail() {
        let nodes = node("a", "", "") + &node("b", "", "") + &storage("ebs.csi.aws.com");
        let apart = deployment("db", "", &format!("{MOUNTS}, {}", avoiding("db"))).edit("replicas: 1", "replicas: 2");
        assert_says(&caught(RULE.id, &nodes, &apart), &["Waits Warn", "will leave replicas"]);
    }

    #[test]
    fn on_one_node_the_two_pods_write_at_once() {
        let stored = deployment("db", "volumeMounts: [{name: data}]", MOUNTS);
        let here = node("a", "", "") + &storage("ebs.csi.aws.com") + &running("db", "a", "", MOUNTS) + &stored;
        let new = stored.edit("image: db", "image: db2");
        assert_says(&caught(RULE.id, &here, &new), &["Suspect Warn", "still writes"]);
        assert_quiet(RULE.id, &here, &new.edit("{name: data}", "{name: data, readOnly: true}"));
    }
}
