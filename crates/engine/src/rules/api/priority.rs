use foregate_model::{Aspect, Kind};

use super::refusal;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/priority",
    summary: "A pod's `priority` or `preemptionPolicy` differs from its PriorityClass",
    documentation: "\
The API server takes both from the pod's PriorityClass, or from the default class, and refuses a pod that has other \
values. The workload is accepted, so the only trace is an event on the ReplicaSet or Job.

Remove the field, and name a PriorityClass that has the value.",
    patches: &[],
    on: &[On::Workload(check)],
};

const USUAL_POLICY: &str = "PreemptLowerPriority";

fn check(pods: &Pods, context: &mut Context) {
    let spec = pods.spec;
    let classes = context.view.priority_classes();
    if spec.priority.is_none() && spec.preemption_policy.is_empty() || pods.workload.is_final() {
        return;
    }
    let class = match (classes.named(&spec.priority_class_name).found(), classes.all()) {
        (Some(named), _) => Some(named),
        (None, all) if all.is_complete && spec.priority_class_name.is_empty() => {
            all.filter(|class| class.global_default).min_by_key(|class| class.value)
        }
        _ => return,
    };
    let policy = class.map(|class| class.preemption_policy.as_str()).filter(|policy| !policy.is_empty());
    let settings = [
        ("priority", spec.priority.map(|value| value.to_string()), class.map_or(0, |class| class.value).to_string()),
        ("preemptionPolicy", Some(spec.preemption_policy.clone()), policy.unwrap_or(USUAL_POLICY).to_owned()),
    ];
    for (name, written, given) in settings {
        let Some(written) = written.filter(|written| !written.is_empty() && *written != given) else { continue };
        let source = class.map_or("a pod without a PriorityClass".to_owned(), |class| {
            format!("PriorityClass {}", class.metadata.name)
        });
        let finding = refusal::of_pods(
            pods.workload.field("spec").key(name),
            &format!("its {name} is {written}, and that of {source} is {given}"),
        )
        .fix(format!("remove {name}, and name a PriorityClass that has this value in priorityClassName"))
        .depends_on(Aspect::Placement);
        context.report(
            class.into_iter().fold(finding, |finding, class| finding.contradicts(Kind::PriorityClass, &class.metadata)),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn class(rest: &str) -> String {
        object("scheduling.k8s.io/v1", "PriorityClass", "high", &format!("value: 100, {rest}"))
    }

    #[test]
    fn the_number_is_that_of_the_class() {
        let app = |number| deployment("api", "", &format!("priorityClassName: high, priority: {number}"));
        assert_says(&caught(RULE.id, &class(""), &app(1000)), &["Fails Deny", "PriorityClass high is 100"]);
        assert_quiet(RULE.id, &class(""), &app(100));
        assert_quiet(RULE.id, "", &app(1000));
    }

    #[test]
    fn without_a_name_the_default_class_counts() {
        let app = deployment("api", "", "preemptionPolicy: Never");
        assert_says(&caught(RULE.id, "", &app), &["Fails Deny", "without a PriorityClass"]);
        assert_quiet(RULE.id, &class("globalDefault: true, preemptionPolicy: Never"), &app);
        assert_quiet(RULE.id, "", &deployment("api", "", "priority: 0, preemptionPolicy: PreemptLowerPriority"));
    }
}
