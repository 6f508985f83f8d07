use foregate_model::findings::repair::Repair;
use foregate_model::values::text::nearest;
use foregate_model::{Aspect, Doubt, Effect};

use super::refusal;
use crate::analysis::mutators::sidecar::gets_sidecar;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/volume-name",
    summary: "A mount names a volume that the pod does not have",
    documentation: "\
Each of a container's `volumeMounts` and `volumeDevices` names one of the pod's `volumes`, or one of a StatefulSet's \
`volumeClaimTemplates`. The API server refuses a Deployment with any other name. A StatefulSet or a Rollout can be \
accepted, and then gets no pods.

Correct the name, or add the volume.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let spec = pods.spec;
    let view = context.view;
    let claims = workload.spec.volume_claim_templates.iter().map(|template| template.metadata.name.as_str());
    let names = spec.volumes.iter().map(|volume| volume.name.as_str()).chain(claims);
    for (at, container) in spec.all_containers() {
        for (position, name) in container.volume_names().enumerate().take_while(|_| view.spend(spec.volumes.len())) {
            if names.clone().any(|each| each == name) || refusal::is_fragment(spec) || context.is_full() {
                continue;
            }
            let field = match position.checked_sub(container.volume_mounts.len()) {
                Some(index) => workload.container_field(at, "volumeDevices").index(index).key("name"),
                None => workload.container_field(at, "volumeMounts").index(position).key("name"),
            };
            let cause = format!("container {} mounts volume {name}, which the pod does not have", container.name);
            let meant = nearest(name, names.clone());
            let finding = refusal::of_template(field.clone(), &cause, Aspect::Containers, pods)
                .note("no such volume")
                .key(format!("{}/{name}", container.name))
                .fix(meant.map_or(format!("add a volume named {name}, or remove the mount"), |meant| {
                    format!("did you mean {meant}?")
                }))
                .repair(meant.map(|meant| Repair::suggest(field, meant)));
            let may_be_added = finding.effect == Effect::PodsRefused && gets_sidecar(workload, view);
            context.report(
                finding.doubt(Doubt::Sidecar, may_be_added.then(|| "a sidecar's injector may add it".to_owned())),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_mount_needs_its_volume() {
        let app = |volume: &str| mounting("{name: config, mountPath: /config}", &format!("{{name: {volume}}}"));
        assert_says(&caught(RULE.id, "", &app("configs")), &["Fails Warn", "did you mean configs?"]);
        assert_quiet(RULE.id, "", &app("config"));
        assert_quiet(RULE.id, "", &app("other").edit("image: api,", ""));
        let set = app("other").edit("Deployment", "StatefulSet");
        assert_says(&caught(RULE.id, "", &set), &["Fails Deny", "no pods"]);
        assert_quiet(
            RULE.id,
            "",
            &set.edit("replicas", "volumeClaimTemplates: [{metadata: {name: config}}], replicas"),
        );
    }
}
