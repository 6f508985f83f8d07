use foregate_model::Finding;

use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "fargate/efs-driver",
    summary: "A pod on Fargate mounts EFS, and the driver's CSIDriver object is absent",
    documentation: "\
Fargate mounts EFS without the driver's pods, but Kubernetes still needs the CSIDriver `efs.csi.aws.com` to know \
that the volume is not attached first. Without it the pod waits for an attachment that never comes.

Apply the CSIDriver object, with `attachRequired: false`.",
    patches: &[],
    on: &[On::Workload(check)],
};

const EFS: &str = "efs.csi.aws.com";

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    let is_efs = |name: &str| {
        let claim = view.claims().get(workload.namespace(), name).found();
        let volume = claim.and_then(|claim| {
            view.volumes()
                .named(&claim.spec.volume_name)
                .found()
                .or_else(|| view.volumes_for(claim).min_by_key(|each| &each.metadata.name))
        });
        volume.and_then(|volume| volume.spec.csi.as_ref()).is_some_and(|csi| csi.driver == EFS)
    };
    let mut names = pods.spec.claim_names().take_while(|_| pods.pending_pod().is_on_fargate());
    if let Some(name) = names.find(|name| is_efs(name))
        && view.csi_drivers().named(EFS).is_absent()
    {
        let outcome = format!("will never mount claim {name}: there is no CSIDriver {EFS}");
        let fix =
            format!("create the CSIDriver {EFS} with attachRequired: false; Fargate needs nothing else of the driver");
        context.report(Finding::waits(workload.field("spec.volumes"), outcome).fix(fix).stops_pods());
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn efs_needs_its_driver_object() {
        let here = fargate::claiming()
            + &object("v1", "PersistentVolumeClaim", "files", "spec: {volumeName: efs}")
            + &object("v1", "PersistentVolume", "efs", "spec: {csi: {driver: efs.csi.aws.com}}");
        let app = mounting("{name: files}", "{name: files, persistentVolumeClaim: {claimName: files}}");
        assert_says(&caught(RULE.id, &here, &app), &["Waits Warn", "attachRequired: false"]);
        assert_quiet(RULE.id, &(here + &object("storage.k8s.io/v1", "CSIDriver", "efs.csi.aws.com", "")), &app);
    }
}
