use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/priority-class",
    summary: "A pod names a PriorityClass that does not exist",
    documentation: "\
The API server accepts the workload and then refuses each of its pods, until the class exists.

Create the PriorityClass, or correct `priorityClassName`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    super::class::check(
        context.view.priority_classes(),
        "priorityClassName",
        &pods.spec.priority_class_name,
        pods,
        context,
    );
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn an_absent_class_waits() {
        let class = object("scheduling.k8s.io/v1", "PriorityClass", "special", "");
        assert_says(
            &caught(RULE.id, &class, &deployment("api", "", "priorityClassName: specail")),
            &["Waits Warn", "did you mean special?"],
        );
        assert_quiet(RULE.id, &class, &deployment("api", "", "priorityClassName: special"));
    }
}
