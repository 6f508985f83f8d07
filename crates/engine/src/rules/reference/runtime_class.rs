use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/runtime-class",
    summary: "A pod names a RuntimeClass that does not exist",
    documentation: "\
The API server accepts the workload and then refuses each of its pods, until the class exists.

Create the RuntimeClass, or correct `runtimeClassName`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    super::class::check(
        context.view.runtime_classes(),
        "runtimeClassName",
        &pods.spec.runtime_class_name,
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
        let class = object("node.k8s.io/v1", "RuntimeClass", "special", "");
        assert_says(
            &caught(RULE.id, &class, &deployment("api", "", "runtimeClassName: specail")),
            &["Waits Warn", "did you mean special?"],
        );
        assert_quiet(RULE.id, &class, &deployment("api", "", "runtimeClassName: special"));
    }
}
