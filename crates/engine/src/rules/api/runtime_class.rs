use foregate_model::{Aspect, Finding, Kind};

use super::refusal;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/runtime-class",
    summary: "A pod's `nodeSelector` or `overhead` conflicts with its RuntimeClass",
    documentation: "\
The API server adds a RuntimeClass's node selector and overhead to each pod. It refuses a pod that has another value \
for one of those labels, or an `overhead` that is not exactly the class's. The workload is accepted, so the only \
trace is an event on the ReplicaSet or Job.

Remove the label or the overhead from the pod.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let spec = pods.spec;
    let name = &pods.spec.runtime_class_name;
    let class = context.view.runtime_classes().named(name).found();
    if workload.is_final() || class.is_none() && !name.is_empty() {
        return;
    }
    let mut report = |finding: Finding| {
        context.report(
            class.into_iter().fold(finding, |finding, class| finding.contradicts(Kind::RuntimeClass, &class.metadata)),
        );
    };
    for (key, value) in class.iter().flat_map(|class| class.scheduling.node_selector.iter()) {
        if let Some(own) = spec.node_selector.get(key).filter(|own| *own != value) {
            let cause = format!("it selects {key}={own}, and RuntimeClass {name} selects {key}={value}");
            let finding = refusal::of_pods(workload.field("spec.nodeSelector").key(key), &cause);
            report(
                finding
                    .fix(format!("remove {key} from the nodeSelector, or use another RuntimeClass"))
                    .depends_on(Aspect::Placement),
            );
        }
    }
    if !spec.overhead.is_empty() && class.is_none_or(|class| class.overhead.pod_fixed != spec.overhead) {
        let cause = match class {
            Some(_) => format!("its overhead is not that of RuntimeClass {name}"),
            None => "it has an overhead, and no RuntimeClass".to_owned(),
        };
        let finding = refusal::of_pods(workload.field("spec.overhead"), &cause);
        report(
            finding
                .fix("remove overhead, which the API server fills in from the RuntimeClass")
                .depends_on(Aspect::Size),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn class() -> String {
        let rest = "handler: kata, scheduling: {nodeSelector: {pool: kata}}, overhead: {podFixed: {cpu: 250m}}";
        object("node.k8s.io/v1", "RuntimeClass", "kata", rest)
    }

    #[test]
    fn a_label_has_one_value() {
        let app = |label| deployment("api", "", &format!("runtimeClassName: kata, nodeSelector: {{{label}}}"));
        assert_says(&caught(RULE.id, &class(), &app("pool: web")), &["Fails Deny", "selects pool=kata"]);
        assert_quiet(RULE.id, &class(), &app("pool: kata, zone: a"));
    }

    #[test]
    fn an_overhead_is_the_classs() {
        let app = |rest| deployment("api", "", &format!("overhead: {{cpu: {rest}"));
        assert_says(&caught(RULE.id, &class(), &app("250m}")), &["Fails Deny", "no RuntimeClass"]);
        assert_says(&caught(RULE.id, &class(), &app("1}, runtimeClassName: kata")), &["not that of"]);
        assert_quiet(RULE.id, &class(), &app("0.25}, runtimeClassName: kata"));
    }
}
