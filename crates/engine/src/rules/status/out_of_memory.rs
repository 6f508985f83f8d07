use foregate_model::Doubt;

use super::symptom::{container_of, of_pods};
use crate::analysis::health::Health;
use crate::analysis::health::problem::PodProblemKind;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/out-of-memory",
    summary: "A container is killed for using too much memory",
    documentation: "\
The kernel has killed the container (`OOMKilled`, exit code 137), because it reached its memory limit or its node ran \
out. If it has been running well since, the kill is a warning for an hour.

Raise the limit, or make the program use less. A JVM or Node.js must also be told the size of its heap.",
    patches: &[],
    on: &[On::Running(check)],
};

const CAUSES: &[&str] = rule_names!["container/memory-limit", "resources/unit-slip"];

fn check(health: &Health, context: &mut Context) {
    for problem in health.with(PodProblemKind::OutOfMemory).chain(health.with(PodProblemKind::WasOutOfMemory)) {
        let limit = container_of(health, problem).and_then(|(_, container)| container.resources.limits.get("memory"));
        let (why, fix) = match limit {
            Some(limit) => (
                format!("at its limit of {}", limit.of("memory")),
                "raise resources.limits.memory, or make the program use less",
            ),
            None => (
                "with no limit in its template".to_owned(),
                "request the memory that it needs, and look for a LimitRange that gives it a limit",
            ),
        };
        let outcome = format!("runs out of memory: container {} was OOMKilled {why}", problem.container_name());
        let recovered = if problem.kind == PodProblemKind::WasOutOfMemory {
            Some("it has been running again since".to_owned())
        } else {
            None
        };
        context
            .report(of_pods(health, problem, outcome).doubt(Doubt::Harmless, recovered).fix(fix).explained_by(CAUSES));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::assert_says;
    use crate::rules::testing::status::*;

    #[test]
    fn a_kill_is_an_error_then_a_warning_and_then_forgotten() {
        let (end, limited) = ("exitCode: 137, reason: OOMKilled", app("resources: {limits: {memory: 64Mi}}", ""));
        assert_says(
            &observed(RULE.id, &(limited.clone() + &pod("a", &crashed(end)))),
            &["Fails", "OOMKilled at its limit of 64Mi"],
        );
        let since = |run| limited.clone() + &pod("a", &ready(&restarted(1, run, end)));
        assert_says(&observed(RULE.id, &since(("11:29", "11:30"))), &["Suspect", "running again"]);
        assert_no_symptom(&since(("09:29", "09:30")));
    }
}
