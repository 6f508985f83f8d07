use foregate_cluster::scheduler::reason::ReasonKind;

use super::blocked::blocked_by;
use crate::analysis::placement::scheduling::reaches;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/volume",
    summary: "A pod's volume cannot be used on any node that suits it",
    documentation: "\
A bound volume is tied to the nodes of its node affinity, usually one zone, and a claim that is yet to be provisioned to \
its StorageClass's `allowedTopologies`. A `ReadWriteOncePod` claim serves one pod at a time.

Let the pod run where the volume is, add nodes there, or move the data to a new volume.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(blocked) = blocked_by(&[ReasonKind::Volume, ReasonKind::ClaimInUse], pods) else { return };
    let volumes = pods.workload.field("spec.volumes");
    if blocked.reason.obstacle == ReasonKind::ClaimInUse {
        let Some(claim) =
            pods.spec.volumes.get(blocked.reason.index).and_then(|volume| volume.persistent_volume_claim.as_ref())
        else {
            return;
        };
        let because = format!("claim {} is ReadWriteOncePod, and another pod has it", claim.claim_name);
        let finding = blocked.finding(volumes.index(blocked.reason.index), &because, pods, context);
        return context
            .report(finding.fix("give each pod a claim of its own, as a StatefulSet does, or stop the other pod"));
    }
    let reaches = reaches(pods.pending_pod(), context.view);
    let Some(reach) = reaches.get(blocked.reason.index) else { return };
    let place = reach.place();
    let field = match reach.volume_index {
        Some(index) => volumes.index(index),
        None => foregate_model::FieldPath::of("spec.volumeClaimTemplates"),
    };
    let because = format!(
        "claim {} can be used only where {place}, and no node that suits the pod is there",
        reach.claim.metadata.name
    );
    let finding = blocked.finding(field, &because, pods, context);
    context.report(finding.fix(format!("let the pod run on a node with {place}, or add such a node")));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    const MOUNTS: &str = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";

    fn claim(spec: &str) -> String {
        object("v1", "PersistentVolumeClaim", "data", &format!("spec: {{{spec}}}"))
    }

    #[test]
    fn a_volume_in_another_zone_is_denied() {
        let affinity = "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [b]}]}]}}}";
        let storage = claim("volumeName: disk") + &object("v1", "PersistentVolume", "disk", affinity);
        let db = deployment("db", "", MOUNTS);
        assert_says(
            &caught(RULE.id, &(node("a", "zone: a", "") + &storage), &db),
            &["Fails Deny", "only where zone=b"],
        );
        assert_quiet(RULE.id, &(node("a", "zone: b", "") + &storage), &db);
    }

    #[test]
    fn a_class_topology_waits() {
        let class = "volumeBindingMode: WaitForFirstConsumer, allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [b]}]}]";
        let storage = claim("storageClassName: fast") + &object("storage.k8s.io/v1", "StorageClass", "fast", class);
        assert_says(
            &caught(RULE.id, &(node("a", "zone: a", "") + &storage), &deployment("db", "", MOUNTS)),
            &["Waits Warn"],
        );
    }

    #[test]
    fn a_second_replica_cannot_share_an_exclusive_claim() {
        let (cluster, db) =
            (node("a", "", "") + &claim("accessModes: [ReadWriteOncePod]"), deployment("db", "", MOUNTS));
        assert_says(
            &caught(RULE.id, &cluster, &db.edit("replicas: 1", "replicas: 2")),
            &["only 1 of its 2 pods", "ReadWriteOncePod"],
        );
        assert_quiet(RULE.id, &cluster, &db);
    }

    #[test]
    fn a_volumes_affinity_is_read_as_the_scheduler_reads_it() {
        let stored = |source: &str, term: &str| {
            let spec = format!("spec: {{{source}: {{}}, nodeAffinity: {{required: {{nodeSelectorTerms: [{term}]}}}}}}");
            node("a", "topology.kubernetes.io/zone: north", "")
                + &object("v1", "PersistentVolume", "disk", &spec)
                + &object("v1", "PersistentVolumeClaim", "books", "spec: {volumeName: disk}")
        };
        let api = deployment("api", "", "volumes: [{name: data, persistentVolumeClaim: {claimName: books}}]");
        let beta = "{matchExpressions: [{key: failure-domain.beta.kubernetes.io/zone, operator: In, values: [north]}]}";
        assert_quiet(RULE.id, &stored("awsElasticBlockStore", beta), &api);
        assert_says(&caught(RULE.id, &stored("local", beta), &api), &["Fails Deny"]);
        assert_quiet(
            RULE.id,
            &stored("local", "{matchFields: [{key: metadata.name, operator: In, values: [b]}]}"),
            &api,
        );
    }
}
