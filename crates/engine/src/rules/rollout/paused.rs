use foregate_model::kinds::workload::Workload;
use foregate_model::{FieldPath, Finding, Kind};

use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "rollout/paused",
    summary: "A Deployment is paused before it has any pods",
    documentation: "\
A paused Deployment makes no ReplicaSet, so one that is created with `paused: true` runs nothing, and no event says \
why. That may be meant, so the verdict is `suspect`. A Deployment that has pods is left alone.

Remove `paused`, or run `kubectl rollout resume`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    if workload.kind != Kind::Deployment || !workload.spec.paused || workload.replicas() == 0 {
        return;
    }
    let stored = context.before().workload(workload.kind, workload.namespace(), &workload.metadata.name);
    let has_none = |stored: &Workload| stored.status.replicas == 0 && context.before().pods_of(stored).next().is_none();
    if stored.is_absent() || stored.found().is_some_and(has_none) {
        context.report(
            Finding::suspect(FieldPath::of("spec.paused"), "will get no pods: it is paused, and has none yet")
                .fix("remove paused, or run `kubectl rollout resume`")
                .stops_pods(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_pause_holds_only_what_runs() {
        let app = deployment("api", "", "");
        let paused = app.edit("replicas: 1", "replicas: 1, paused: true");
        assert_says(&caught(RULE.id, "", &paused), &["Suspect Warn", "rollout resume"]);
        assert_quiet(RULE.id, &ready(&app), &paused);
        assert_quiet(RULE.id, "", &app);
    }
}
