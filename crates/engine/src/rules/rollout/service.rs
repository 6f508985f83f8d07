use foregate_model::{FieldPath, Finding};

use crate::analysis::absence::absent;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "rollout/service",
    summary: "An Argo Rollout names a Service that does not exist",
    documentation: "\
The Rollouts controller does not create the Services of a canary or blue-green strategy. While one is absent, the \
Rollout is `Degraded` with `InvalidSpec`, and makes no pods.

Create the Service, or correct its name.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let strategy = &pods.workload.spec.strategy;
    let namespace = pods.workload.namespace();
    let services = context.view.services();
    for (sort, named) in [("canary", &strategy.canary), ("blueGreen", &strategy.blue_green)] {
        let Some(named) = named else { continue };
        let all = [
            ("canaryService", &named.canary_service),
            ("stableService", &named.stable_service),
            ("activeService", &named.active_service),
            ("previewService", &named.preview_service),
        ];
        for (field, name) in
            all.into_iter().filter(|(_, name)| !name.is_empty() && services.get(namespace, name).is_absent())
        {
            let finding = Finding::waits(
                FieldPath::of("spec.strategy").key(sort).key(field),
                format!("will make no pods: its {field} {name} does not exist"),
            );
            // The Service with a like name is its other one.
            context.report(
                absent(finding, services, namespace, name)
                    .repair(None)
                    .fix(format!("create Service {name}, or correct the name")),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn each_named_service_must_exist() {
        let strategy = "strategy: {canary: {stableService: api, canaryService: api-canary}}, replicas";
        let rollout = deployment("api", "", "")
            .edit("apps/v1, kind: Deployment", "argoproj.io/v1alpha1, kind: Rollout")
            .edit("replicas", strategy);
        assert_says(&caught(RULE.id, &service("api", ""), &rollout), &["Waits Warn", "canaryService api-canary"]);
        assert_quiet(RULE.id, &(service("api", "") + &service("api-canary", "")), &rollout);
    }
}
