use std::collections::BTreeMap;

use foregate_cluster::View;
use foregate_model::kinds::node::Node;
use foregate_model::{Aspect, Doubt, Finding, Kind};

use super::start::on_nodes;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/shared-volume",
    summary: "A pod has one volume under two names",
    documentation: "\
Up to Kubernetes 1.34, the kubelet mounts a persistent volume once for each pod, and then waits for ever for its \
second name. The pod stays in ContainerCreating, with no event that says why. It happens with one claim in two \
volumes, and with two claims whose CSI volumes have the same `volumeHandle`, as is common with EFS. The test node \
has no CSI driver, so that case follows the kubelet's `pkg/volume/csi/csi_plugin.go` alone.

Keep one volume, and mount it twice, with `subPath` if need be.",
    patches: &[],
    on: &[On::Workload(check)],
};

/// The last minor version whose kubelet hangs.
const LAST_HANGING: u32 = 34;

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    if pods.spec.claim_names().nth(1).is_none() {
        return;
    }
    let mut seen = BTreeMap::new();
    for (index, volume) in pods.spec.used_volumes().filter(|(_, each)| workload.volume(&each.name).is_some()) {
        let Some(name) = volume.persistent_volume_claim.as_ref().map(|source| source.claim_name.as_str()) else {
            continue;
        };
        let claim = view.claims().get(workload.namespace(), name).found();
        let bound = claim.and_then(|claim| view.volumes().named(&claim.spec.volume_name).found());
        let csi = bound.and_then(|bound| bound.spec.csi.as_ref()).filter(|csi| !csi.volume_handle.is_empty());
        let identity = csi.map_or(("", name), |csi| (csi.driver.as_str(), csi.volume_handle.as_str()));
        let Some((first, first_claim)) = seen.insert(identity, (&volume.name, name)) else { continue };

        let (shared, fix) = match bound.filter(|_| first_claim != name) {
            Some(_) => (
                "their claims have the same volumeHandle".to_owned(),
                "use one of the claims, or give each volume a handle of its own, as with an EFS access point",
            ),
            None => (format!("both are claim {name}"), "keep one volume, and use its name in both mounts"),
        };
        let field = workload.field("spec.volumes").index(index).then("persistentVolumeClaim.claimName");
        let outcome = format!(
            "will stay in ContainerCreating: the kubelet mounts only one of volumes {first} and {}, since {shared}",
            volume.name
        );
        let mut finding = Finding::fails(field, outcome).key(&volume.name).fix(fix).depends_on(Aspect::Containers);
        if let Some(bound) = bound
            && first_claim != name
        {
            finding = finding.contradicts(Kind::PersistentVolume, &bound.metadata);
        }
        context.report_all(on_old_kubelets(finding.stops_pods(), pods, view));
    }
}

fn on_old_kubelets(finding: Finding, pods: &Pods, view: View) -> Option<Finding> {
    let finding = finding.evidence(format!("kubelets after 1.{LAST_HANGING} mount both"));
    if *view.possible_versions().end() <= LAST_HANGING {
        return Some(finding);
    }
    let nodes = || pods.eligible_nodes().nodes.iter().copied();
    let old: Vec<&Node> =
        nodes().filter(|node| node.kubelet_minor().is_some_and(|minor| minor <= LAST_HANGING)).collect();
    match old.is_empty() {
        false => Some(on_nodes(finding, &old, pods, |_| true)),
        true if *view.possible_versions().start() > LAST_HANGING => None,
        true => Some(finding.doubted(Doubt::Unseen)),
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn claiming(second: &str, mounts: &str) -> String {
        let volume = |name, claim| format!("{{name: {name}, persistentVolumeClaim: {{claimName: {claim}}}}}");
        mounting(mounts, &format!("{}, {}", volume("one", "data"), volume("two", second)))
    }
    const BOTH: &str = "{name: one, mountPath: /one}, {name: two, mountPath: /two}";

    fn kubelet(minor: u32) -> String {
        node_with("a", &format!("nodeInfo: {{kubeletVersion: v1.{minor}.0}}"))
    }

    #[test]
    fn old_kubelets_hang_on_one_claim_in_two_volumes() {
        assert_says(&caught(RULE.id, &kubelet(34), &claiming("data", BOTH)), &["Fails Deny", "both are claim data"]);
        assert_says(&caught(RULE.id, "", &claiming("data", BOTH)), &["Suspect Warn"]);
        assert_quiet(RULE.id, &kubelet(35), &claiming("data", BOTH));
        assert_quiet(RULE.id, &kubelet(34), &claiming("data", "{name: one, mountPath: /one}"));
        assert_quiet(RULE.id, &kubelet(34), &claiming("logs", BOTH));
    }

    #[test]
    fn and_on_two_claims_of_one_handle() {
        let bound = |name: &str, handle: &str| {
            object("v1", "PersistentVolumeClaim", name, &format!("spec: {{volumeName: {name}}}"))
                + &object(
                    "v1",
                    "PersistentVolume",
                    name,
                    &format!("spec: {{csi: {{driver: efs.csi.aws.com, volumeHandle: '{handle}'}}}}"),
                )
        };
        let with = |handle| kubelet(30) + &bound("data", "fs-1") + &bound("logs", handle);
        assert_says(&caught(RULE.id, &with("fs-1"), &claiming("logs", BOTH)), &["Fails Deny", "same volumeHandle"]);
        assert_quiet(RULE.id, &with("fs-1::fsap-2"), &claiming("logs", BOTH));
    }
}
