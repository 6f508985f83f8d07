use foregate_cluster::Lookup;
use foregate_cluster::view::Reader;
use foregate_model::kinds::device::DeviceClaimSpec;
use foregate_model::values::text::nearest;
use foregate_model::{FieldPath, Finding};

use crate::analysis::absence::absent;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/resource-claim",
    summary: "A pod needs a ResourceClaim, a template for one or a DeviceClass that does not exist",
    documentation: "\
A pod stays Pending until each of its `resourceClaims` exists and names a DeviceClass that exists. A template must \
be in the pod's own namespace.

Create the object, or correct its name. A DeviceClass comes with its device's driver.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let view = context.view;
    for (index, entry) in pods.spec.resource_claims.iter().enumerate().filter(|_| !pods.is_past()) {
        let field = |name| pods.workload.field("spec.resourceClaims").index(index).key(name);
        let finding = match (entry.resource_claim_name.as_str(), entry.resource_claim_template_name.as_str()) {
            ("", "") => None,
            ("", name) => judge(
                view.resource_claim_templates(),
                name,
                |each| &each.spec.spec,
                field("resourceClaimTemplateName"),
                pods,
            ),
            (name, _) => judge(view.resource_claims(), name, |each| &each.spec, field("resourceClaimName"), pods),
        };
        context.report_all(finding.map(Finding::stops_pods));
    }
}

fn judge<T>(
    objects: Reader<T>,
    name: &str,
    spec_of: fn(&T) -> &DeviceClaimSpec,
    field: FieldPath,
    pods: &Pods,
) -> Option<Finding> {
    let kind = objects.kind;
    let namespace = pods.workload.namespace();
    let classes = objects.view().device_classes();
    match objects.get(namespace, name) {
        Lookup::Unknown => None,
        Lookup::Absent => {
            let finding = Finding::waits(field, format!("will stay Pending: {kind} {name} does not exist"));
            Some(absent(finding, objects, namespace, name))
        }
        Lookup::Found(object) => {
            let class = spec_of(object).class_names().find(|class| classes.named(class).is_absent())?;
            let meant = nearest(class, classes.hints().all().map(|each| each.metadata.name.as_str()));
            let outcome =
                format!("will stay Pending: {kind} {name} asks for DeviceClass {class}, which does not exist");
            let fix = meant.map_or("install the driver that makes this class".to_owned(), |meant| {
                format!("did you mean {meant}?")
            });
            Some(Finding::waits(field, outcome).key(format!("DeviceClass/{class}")).fix(fix))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    const VERSION: &str = "resource.k8s.io/v1";

    #[test]
    fn a_template_and_its_class_must_exist() {
        let app = deployment("api", "", "resourceClaims: [{name: card, resourceClaimTemplateName: card}]");
        let requests = "spec: {spec: {devices: {requests: [{exactly: {deviceClassName: gpu.example.com}}]}}}";
        let template = object(VERSION, "ResourceClaimTemplate", "card", requests);
        assert_says(&caught(RULE.id, "", &app), &["Waits Warn", "ResourceClaimTemplate card does not exist"]);
        assert_says(&caught(RULE.id, &template, &app), &["DeviceClass gpu.example.com"]);
        assert_quiet(RULE.id, &(template + &object(VERSION, "DeviceClass", "gpu.example.com", "")), &app);
    }

    #[test]
    fn so_must_a_shared_claim() {
        let app = deployment("api", "", "resourceClaims: [{name: card, resourceClaimName: shared-card}]");
        assert_says(
            &caught(RULE.id, &object(VERSION, "ResourceClaim", "shared-cards", ""), &app),
            &["use the name shared-cards"],
        );
        assert_quiet(RULE.id, &object(VERSION, "ResourceClaim", "shared-card", ""), &app);
    }
}
