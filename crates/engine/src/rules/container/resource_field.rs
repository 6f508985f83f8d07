use foregate_model::findings::repair::Repair;
use foregate_model::values::text::{list, nearest};
use foregate_model::{Aspect, Doubt, FieldPath, Finding};

use crate::analysis::kubelet::by_kubelet;
use crate::analysis::mutators::sidecar::gets_sidecar;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/resource-field",
    summary: "A `resourceFieldRef` names a container that the pod does not have",
    documentation: "\
The API server does not check `containerName`. The kubelet then cannot fill the variable or the file, and the pod \
stays in CreateContainerConfigError or ContainerCreating. The rule only warns of a pod that gets a sidecar, which \
may have that name.

Name one of the pod's containers.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let spec = pods.spec;
    let view = context.view;
    let names = || spec.all_containers().map(|(_, container)| container.name.as_str());
    let mut judge = |name: &str, symptom: &str, field: &dyn Fn() -> FieldPath| {
        if name.is_empty() || !view.spend(spec.containers.len()) || names().any(|each| each == name) {
            return;
        }
        let field = field().then("resourceFieldRef.containerName");
        let meant = if names().count() == 1 { names().next() } else { nearest(name, names()) };
        let outcome =
            format!("will stay in {symptom}: a resourceFieldRef names container {name}, which the pod does not have");
        let finding = Finding::fails(field.clone(), outcome)
            .key(name)
            .fix(format!("name one of its containers: {}", list(names())))
            .doubt(
                Doubt::Sidecar,
                gets_sidecar(workload, view).then(|| "an injected sidecar may have that name".to_owned()),
            );
        let repair = meant.map(|meant| Repair::suggest(field, meant));
        context.report(by_kubelet(finding.repair(repair).stops_pods(), Aspect::Containers, view));
    };
    for (at, container) in spec.all_containers() {
        for (index, variable) in container.env.iter().enumerate() {
            if let Some(source) = variable.value_from.as_ref().and_then(|from| from.resource_field_ref.as_ref()) {
                let field = || workload.container_field(at, "env").index(index).key("valueFrom");
                judge(&source.container_name, "CreateContainerConfigError", &field);
            }
        }
    }
    for (index, volume) in spec.used_volumes() {
        let projected = volume.projected.iter().flat_map(|each| each.sources.iter().enumerate());
        let sources = projected
            .map(|(position, each)| (Some(position), &each.downward_api))
            .chain([(None, &volume.downward_api)]);
        for (position, source) in sources {
            for (item, each) in source.iter().flat_map(|source| source.items.iter().enumerate()) {
                let field = || {
                    let volume = workload.field("spec.volumes").index(index);
                    let source = position.map_or(volume.clone(), |at| volume.then("projected.sources").index(at));
                    source.then("downwardAPI.items").index(item)
                };
                let name = each.resource_field_ref.as_ref().map_or("", |source| &source.container_name);
                judge(name, "ContainerCreating", &field);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_variable_names_one_of_the_containers() {
        let app = |name| {
            deployment(
                "api",
                &format!("env: [{{name: CPUS, valueFrom: {{resourceFieldRef: {{containerName: {name}}}}}}}]"),
                "",
            )
        };
        assert_says(&caught(RULE.id, "", &app("app")), &["Fails Deny", "container app"]);
        assert_quiet(RULE.id, "", &app("main"));
        assert_quiet(RULE.id, "", &app("''"));
        let meshed = app("istio-proxy").edit("labels: {", "labels: {sidecar.istio.io/inject: 'true', ");
        assert_says(&caught(RULE.id, "", &meshed), &["Suspect Warn"]);
    }

    #[test]
    fn so_does_a_file_that_is_mounted() {
        let volume =
            "{name: info, projected: {sources: [{downwardAPI: {items: [{resourceFieldRef: {containerName: app}}]}}]}}";
        assert_says(&caught(RULE.id, "", &mounting("{name: info}", volume)), &["ContainerCreating"]);
        assert_quiet(RULE.id, "", &mounting("", volume));
    }
}
