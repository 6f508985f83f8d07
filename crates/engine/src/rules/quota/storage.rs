use foregate_cluster::View;
use foregate_model::kinds::storage::PersistentVolumeClaim;
use foregate_model::values::quantity::Quantity;
use foregate_model::{Effect, FieldPath, Object};

use super::counts::{Shortage, is_created, unscoped};
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "quota/storage",
    summary: "A ResourceQuota has no room for a workload's claims",
    documentation: "\
A StatefulSet makes a claim for each replica and template, and an ephemeral volume one for each pod. Where a quota \
on storage or on the number of claims refuses one, its pod is never made or stays Pending. One pod's claims that are \
larger than the whole quota `fails`; claims that need more than is left `waits`. Claims that exist do not count \
again. `check` also reports a new claim of its own.

Ask for less, run fewer replicas, or raise the quota.",
    patches: &[],
    on: &[On::Workload(of_workload), On::Manifest(of_claim)],
};

/// Claims are looked up for this many replicas, and the rest are left out.
const REPLICAS: u32 = 100;

fn of_workload(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    let namespace = pods.workload.namespace();
    let templates = &workload.spec.volume_claim_templates;
    let replicas = workload.needed_at_once().min(REPLICAS);
    let ephemeral =
        || pods.spec.volumes.iter().filter_map(|volume| Some(&volume.ephemeral.as_ref()?.volume_claim_template));
    if templates.is_empty() && ephemeral().next().is_none()
        || unscoped(namespace, view).next().is_none()
        || pods.is_past()
    {
        return;
    }
    let absent = |template| {
        (0..replicas)
            .map(|each| u32::from(view.claims().get(namespace, &workload.claim_of(template, each)).is_absent()))
            .sum()
    };
    // The pods that it has now give their claims back.
    let new_pods = if context.before().pods_of(workload).next().is_some() { 0 } else { replicas };
    let claims = templates
        .iter()
        .map(|template| (template, absent(template)))
        .chain(ephemeral().map(|template| (template, new_pods)));
    let claims: Vec<(&PersistentVolumeClaim, u32)> = claims.filter(|(_, times)| *times > 0).collect();
    let needed = |key: &str| {
        let charges = claims.iter().map(|(claim, times)| (charge(key, claim, view), *times));
        charges.fold(Default::default(), |(one, all): (Quantity, Quantity), (each, times)| {
            (one + each, all + each * times)
        })
    };
    for shortage in Shortage::all(namespace, context, needed) {
        let field = if templates.is_empty() {
            workload.field("spec.volumes")
        } else {
            FieldPath::of("spec.volumeClaimTemplates")
        };
        context.report(shortage.finding(field, "will not get its claims", Effect::OverQuota));
    }
}

fn of_claim(object: &Object, context: &mut Context) {
    let (Object::PersistentVolumeClaim(claim), view) = (object, context.view) else { return };
    for shortage in
        Shortage::all(&claim.metadata.namespace, context, |key| (charge(key, claim, view), charge(key, claim, view)))
    {
        if is_created(object, context) {
            let field = FieldPath::of("spec.resources.requests.storage");
            context.report(shortage.finding(field, "will be refused by the API server", Effect::Refused));
        }
    }
}

fn charge(key: &str, claim: &PersistentVolumeClaim, view: View) -> Quantity {
    let counted = match key.split_once(".storageclass.storage.k8s.io/") {
        Some((class, counted)) if class == view.storage_class_name(claim) => counted,
        _ => key,
    };
    match counted {
        "requests.storage" => claim.spec.resources.requests.amount("storage"),
        "persistentvolumeclaims" | "count/persistentvolumeclaims" => Quantity::from_units(1),
        _ => Quantity::ZERO,
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    const SPEC: &str = "spec: {storageClassName: gp3, resources: {requests: {storage: 10Gi}}}";

    fn quota(hard: &str, used: &str) -> String {
        object("v1", "ResourceQuota", "disks", &format!("spec: {{hard: {{{hard}}}}}, status: {{used: {{{used}}}}}"))
    }

    #[test]
    fn a_stateful_set_needs_room_for_the_claims_that_it_lacks() {
        let claims = format!("replicas: 2, volumeClaimTemplates: [{{metadata: {{name: data}}, {SPEC}}}]");
        let set = deployment("db", "", "").edit("Deployment", "StatefulSet").edit("replicas: 1", &claims);
        assert_says(&caught(RULE.id, &quota("requests.storage: 5Gi", ""), &set), &["Fails Deny", "at least 20Gi"]);
        assert_says(
            &caught(RULE.id, &quota("gp3.storageclass.storage.k8s.io/persistentvolumeclaims: 1", ""), &set),
            &["Waits Warn"],
        );
        assert_quiet(RULE.id, &quota("io2.storageclass.storage.k8s.io/persistentvolumeclaims: 1", ""), &set);
        let half = quota("requests.storage: 20Gi", "requests.storage: 10Gi");
        assert_says(&caught(RULE.id, &half, &set), &["Waits Warn", "10Gi is used"]);
        assert_quiet(RULE.id, &(half + &object("v1", "PersistentVolumeClaim", "data-db-0", SPEC)), &set);
    }

    #[test]
    fn so_do_ephemeral_volumes_and_new_claims() {
        let (small, claim) = (quota("requests.storage: 5Gi", ""), object("v1", "PersistentVolumeClaim", "data", SPEC));
        let app = mounting("", &format!("{{name: scratch, ephemeral: {{volumeClaimTemplate: {{{SPEC}}}}}}}"));
        assert_says(&caught(RULE.id, &small, &app), &["Fails Deny"]);
        assert_says(&checked(RULE.id, &small, &claim).unwrap(), &["Fails Warn", "refused by the API server"]);
        assert_eq!(checked(RULE.id, &(small + &claim), &claim), None);
    }
}
