use foregate_cluster::View;
use foregate_model::kinds::storage::{PersistentVolume, PersistentVolumeClaim};
use foregate_model::{Doubt, FieldPath, Finding, Kind};

use super::claims::{OR_EC2, if_claimed, pending};
use crate::analysis::pods::Pods;
use crate::rules::{On, Rule};

pub const RULE: Rule = Rule {
    id: "fargate/volume",
    summary: "A pod that Fargate takes has a volume that Fargate cannot mount",
    documentation: "\
The only persistent storage on Fargate is EFS, through a PersistentVolume that is already bound. `hostPath`, EBS, FSx and \
S3 leave the pod Pending. AWS publishes no complete list, so other kinds, and an EFS claim that is still to be \
provisioned, only warn. `emptyDir`, `configMap`, `secret`, `projected` and `downwardAPI` work.

Use a statically provisioned EFS volume, or keep the pod out of the profile.",
    patches: &[],
    on: &[On::Workload(|pods, context| if_claimed(pods, context, faults))],
};

const EFS: &str = "efs.csi.aws.com";
const REFUSED: &[&str] = &[
    "hostPath",
    "awsElasticBlockStore",
    "kubernetes.io/aws-ebs",
    "ebs.csi.aws.com",
    "ebs.csi.eks.amazonaws.com",
    "fsx.csi.aws.com",
    "s3.csi.aws.com",
];

pub fn faults(pods: &Pods, view: View) -> Vec<Finding> {
    let workload = pods.workload;
    let templates = &pods.workload.spec.volume_claim_templates;
    let own = pods
        .spec
        .volumes
        .iter()
        .enumerate()
        .filter(|(_, volume)| templates.iter().all(|each| each.metadata.name != volume.name));
    let from_volumes = own.filter_map(|(index, volume)| {
        let field = || workload.field("spec.volumes").index(index);
        match (volume.type_name(), &volume.persistent_volume_claim, &volume.ephemeral, &volume.csi) {
            ("emptyDir" | "configMap" | "secret" | "projected" | "downwardAPI", ..) => None,
            (_, Some(source), ..) => {
                let claim = view.claims().get(workload.namespace(), &source.claim_name).found()?;
                Some(
                    of_claim(field(), &volume.name, claim, view)?
                        .contradicts(Kind::PersistentVolumeClaim, &claim.metadata),
                )
            }
            (_, _, Some(ephemeral), _) => of_claim(field(), &volume.name, &ephemeral.volume_claim_template, view),
            (_, _, _, Some(csi)) => of_kind(field(), &volume.name, &csi.driver),
            (kind, ..) => of_kind(field(), &volume.name, kind),
        }
    });
    let from_templates = templates.iter().enumerate().filter_map(|(index, template)| {
        let first = view
            .claims()
            .get(workload.namespace(), &format!("{}-{}-0", template.metadata.name, workload.metadata.name))
            .found();
        of_claim(
            FieldPath::of("spec.volumeClaimTemplates").index(index),
            &template.metadata.name,
            first.unwrap_or(template),
            view,
        )
    });
    from_volumes.chain(from_templates).collect()
}

fn of_kind(field: FieldPath, name: &str, kind: &str) -> Option<Finding> {
    if kind == EFS {
        return None;
    }
    Some(
        pending(field, format!("its volume {name} is {kind}, which Fargate cannot mount"))
            .note("not on Fargate")
            .key(name)
            .fix(format!("use emptyDir or a statically provisioned EFS volume, {OR_EC2}"))
            .doubt(
                Doubt::Unseen,
                (!REFUSED.contains(&kind)).then(|| "AWS publishes no complete list of what Fargate mounts".to_owned()),
            ),
    )
}

fn kind_of(volume: &PersistentVolume) -> Option<&str> {
    let in_tree =
        || ["hostPath", "awsElasticBlockStore", "nfs", "local"].into_iter().find(|kind| volume.spec.other.has(kind));
    volume.spec.csi.as_ref().map(|csi| csi.driver.as_str()).or_else(in_tree)
}

fn of_claim(field: FieldPath, name: &str, claim: &PersistentVolumeClaim, view: View) -> Option<Finding> {
    let bound = view.volumes().named(&claim.spec.volume_name).found();
    let mut suitable: Vec<_> =
        if claim.spec.volume_name.is_empty() { view.volumes_for(claim).collect() } else { bound.into_iter().collect() };
    suitable.sort_by_key(|each| &each.metadata.name);
    if let Some(first) = suitable.first() {
        return of_kind(field, name, kind_of(first)?)
            .filter(|_| suitable.iter().all(|volume| kind_of(volume) != Some(EFS)));
    }
    let class = view.storage_class_of(claim).filter(|class| class.provisions())?;
    let finding = match of_kind(field.clone(), name, &class.provisioner) {
        Some(finding) => finding.evidence(format!("it comes from StorageClass {}", class.metadata.name)),
        None if claim.status.phase == "Bound" || !claim.spec.volume_name.is_empty() => return None,
        None => Finding::suspect(field, format!("may stay Pending: Fargate wants the claim of volume {name} bound already, and supports no dynamic provisioning"))
            .key(name)
            .fix("create a PersistentVolume for the EFS file system, and bind the claim to it"),
    };
    Some(finding.doubt(Doubt::Unseen, view.why_unknown(Kind::PersistentVolume)))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::fargate::*;
    use crate::rules::testing::*;

    fn mounting(source: &str) -> String {
        deployment("api", "", &format!("volumes: [{{name: v, {source}}}]"))
    }

    #[test]
    fn only_documented_refusals_are_denied() {
        assert_says(&caught(RULE.id, &claiming(), &mounting("hostPath: {path: /}")), &["Fails Deny", "v is hostPath"]);
        assert_says(&caught(RULE.id, &claiming(), &mounting("nfs: {server: a}")), &["Suspect Warn"]);
        assert_quiet(RULE.id, &claiming(), &mounting("emptyDir: {}"));
    }

    #[test]
    fn a_claim_must_be_static_efs() {
        let api = mounting("persistentVolumeClaim: {claimName: files}");
        let class = |driver: &str| {
            claiming()
                + &object("storage.k8s.io/v1", "StorageClass", "fast", &format!("provisioner: {driver}.csi.aws.com"))
                + &object("v1", "PersistentVolumeClaim", "files", "spec: {storageClassName: fast}")
        };
        assert_says(&caught(RULE.id, &class("ebs"), &api), &["Fails Deny", "StorageClass fast"]);
        assert_says(&caught(RULE.id, &class("efs"), &api), &["Suspect Warn", "dynamic"]);
        let volume =
            object("v1", "PersistentVolume", "efs", "spec: {storageClassName: fast, csi: {driver: efs.csi.aws.com}}");
        assert_quiet(RULE.id, &(class("efs") + &volume), &api);
    }
}
