use foregate_cluster::View;
use foregate_model::kinds::storage::PersistentVolumeClaim;
use foregate_model::kinds::volume::Volume;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Aspect, Finding, Kind};

use crate::analysis::kubelet::by_kubelet;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/volume-mode",
    summary: "A block claim is mounted as a file system, or the reverse",
    documentation: "\
A claim with `volumeMode: Block` goes under `volumeDevices`, and any other under `volumeMounts`. The kubelet sets up \
neither in the other's place, and the pod stays in ContainerCreating. A claim's mode cannot be changed.

Move the entry to the other list, or use a claim of the other mode.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    let has_claims = |volume: &Volume| volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some();
    if workload.spec.volume_claim_templates.is_empty() && !pods.spec.volumes.iter().any(has_claims) {
        return;
    }
    for (at, container) in pods.spec.all_containers() {
        let mounts = container.volume_mounts.iter().enumerate().map(|(index, each)| (false, index, &each.name));
        let devices = container.volume_devices.iter().enumerate().map(|(index, each)| (true, index, &each.name));
        for (is_device, index, name) in mounts.chain(devices).take_while(|_| view.spend(pods.spec.volumes.len())) {
            let Some((claim, is_stored)) = claim_of(name, workload, view) else { continue };
            let (list, mode, other) = match (is_device, claim.is_block()) {
                (true, false) => ("volumeDevices", "Filesystem", "volumeMounts, with a mountPath"),
                (false, true) => ("volumeMounts", "Block", "volumeDevices, with a devicePath"),
                _ => continue,
            };
            let outcome =
                format!("will stay in ContainerCreating: volume {name} has volumeMode {mode}, and is under {list}");
            let finding = Finding::fails(workload.container_field(at, list).index(index), outcome)
                .key(name)
                .fix(format!("list it under {other}, or use a claim of the other mode"))
                .stops_pods();
            let finding =
                if is_stored { finding.contradicts(Kind::PersistentVolumeClaim, &claim.metadata) } else { finding };
            context.report(by_kubelet(finding, Aspect::Containers, view));
        }
    }
}

/// The claim behind a volume, and whether it is an object of its own.
fn claim_of<'a>(name: &str, workload: &'a Workload, view: View<'a>) -> Option<(&'a PersistentVolumeClaim, bool)> {
    let stored = |name: &str| Some((view.claims().get(workload.namespace(), name).found()?, true));
    if let Some(template) = workload.spec.volume_claim_templates.iter().find(|each| each.metadata.name == name) {
        return stored(&workload.first_claim_of(template)).or(Some((template, false)));
    }
    let volume = workload.volume(name)?;
    let ephemeral = volume.ephemeral.as_ref().map(|each| (&each.volume_claim_template, false));
    ephemeral.or_else(|| stored(&volume.persistent_volume_claim.as_ref()?.claim_name))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn each_mode_has_its_own_list() {
        let claim = |mode| object("v1", "PersistentVolumeClaim", "data", &format!("spec: {{volumeMode: {mode}}}"));
        let volumes = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";
        let [mounted, device] = ["volumeMounts", "volumeDevices"]
            .map(|list| deployment("db", &format!("{list}: [{{name: data}}]"), volumes));
        assert_says(&caught(RULE.id, &claim("Block"), &mounted), &["Fails Deny", "under volumeDevices"]);
        assert_says(&caught(RULE.id, &claim("Filesystem"), &device), &["Fails Deny", "under volumeMounts"]);
        assert_quiet(RULE.id, &claim("Block"), &device);
        assert_quiet(RULE.id, &claim("Filesystem"), &mounted);
    }

    #[test]
    fn a_stateful_sets_template_counts() {
        let template = "volumeClaimTemplates: [{metadata: {name: data}, spec: {volumeMode: Block}}], replicas";
        let set = mounting("{name: data}", "").edit("Deployment", "StatefulSet").edit("replicas", template);
        assert_says(&caught(RULE.id, "", &set), &["volumeMode Block"]);
    }
}
