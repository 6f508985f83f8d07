use foregate_model::Finding;
use foregate_model::values::quantity::Quantity;

use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/memory-limit",
    summary: "A memory limit is too small for the runtime to start a container",
    documentation: "\
The runtime's own process is counted against the limit while it sets up the container, and is killed under a limit \
of a few mebibytes. The pod shows `StartError`, or stays in ContainerCreating. How much is enough depends on the \
runtime, so a limit below 5Mi is `suspect`. `resources/unit-slip` reports those below 1Mi.

Raise the limit.",
    patches: &[],
    on: &[On::Workload(check)],
};

const DOUBTFUL: std::ops::Range<Quantity> = Quantity::from_mebibytes(1)..Quantity::from_mebibytes(5);

fn check(pods: &Pods, context: &mut Context) {
    let of_containers = pods.spec.all_containers().map(|(at, each)| (Some((at, &each.name)), &each.resources));
    for (container, resources) in of_containers.chain(pods.spec.resources.as_ref().map(|own| (None, own))) {
        let Some(limit) = resources.limits.get("memory").filter(|limit| DOUBTFUL.contains(limit)) else { continue };
        let (level, owner) = match container {
            Some((at, name)) => (pods.workload.container_field(at, ""), format!("container {name}")),
            None => (pods.workload.field("spec"), "the pod".to_owned()),
        };
        let outcome = format!("will be killed as it starts: {owner} has a memory limit of {}", limit.of("memory"));
        context.report(
            Finding::suspect(level.then("resources.limits.memory"), outcome)
                .key(owner)
                .evidence("the runtime needs a few mebibytes of it before the program runs")
                .fix("raise the limit to what the program needs, and to no less than 8Mi")
                .stops_pods(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_few_mebibytes_are_too_few() {
        let limited = |amount| deployment("api", &format!("resources: {{limits: {{memory: {amount}}}}}"), "");
        assert_says(&caught(RULE.id, "", &limited("2Mi")), &["Suspect Warn", "limit of 2Mi"]);
        assert_quiet(RULE.id, "", &limited("8Mi"));
        assert_quiet(RULE.id, "", &limited("512"));
    }
}
