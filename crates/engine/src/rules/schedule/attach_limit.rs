use foregate_cluster::scheduler::reason::ReasonKind;
use foregate_model::FieldPath;

use super::blocked::blocked_by;
use crate::analysis::placement::scheduling::limited_driver;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/attach-limit",
    summary: "Every node that suits a pod has as many volumes as it can attach",
    documentation: "\
A CSI driver says in each node's CSINode how many of its volumes the node can attach; for EBS that is about 25. A \
pod that would go over it stays Pending, however idle the node is. Only the claims of pods are counted.

Add nodes, or use instance types that take more volumes.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(blocked) = blocked_by(&[ReasonKind::AttachLimit], pods) else { return };
    let Some(driver) = limited_driver(blocked.reason, pods.pending_pod(), context.view) else { return };
    let has_templates = !pods.workload.spec.volume_claim_templates.is_empty();
    let field =
        if has_templates { FieldPath::of("spec.volumeClaimTemplates") } else { pods.workload.field("spec.volumes") };
    let finding =
        blocked.finding(field, &format!("no node left for it can attach more volumes of {driver}"), pods, context);
    context.report(finding.fix("add nodes, or use instance types that take more volumes"));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn taking(limit: u32) -> String {
        let drivers = format!("spec: {{drivers: [{{name: ebs.csi.aws.com, allocatable: {{count: {limit}}}}}]}}");
        let claim = |name| object("v1", "PersistentVolumeClaim", name, "spec: {storageClassName: gp3}");
        node("a", "", "")
            + &object("storage.k8s.io/v1", "CSINode", "a", &drivers)
            + &object("storage.k8s.io/v1", "StorageClass", "gp3", "provisioner: ebs.csi.aws.com")
            + &claim("old")
            + &claim("new")
            + &running("db", "a", "", &volume("old"))
    }

    fn volume(claim: &str) -> String {
        format!("volumes: [{{name: data, persistentVolumeClaim: {{claimName: {claim}}}}}]")
    }

    #[test]
    fn only_a_volume_that_is_not_attached_yet_counts() {
        let app = |claim| deployment("api", "", &volume(claim));
        assert_says(&caught(RULE.id, &taking(1), &app("new")), &["Waits Warn", "ebs.csi.aws.com", "limit of 1"]);
        assert_quiet(RULE.id, &taking(2), &app("new"));
        assert_quiet(RULE.id, &taking(1), &app("old"));
    }

    #[test]
    fn each_pod_of_a_stateful_set_has_its_own() {
        let claims = "replicas: 3, volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: gp3}}]";
        let set = deployment("api", "", "").edit("Deployment", "StatefulSet").edit("replicas: 1", claims);
        assert_says(&caught(RULE.id, &taking(3), &set), &["only 2 of its 3 pods"]);
        assert_quiet(RULE.id, &taking(4), &set);
    }
}
