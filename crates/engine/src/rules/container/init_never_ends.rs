use foregate_model::Finding;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::container::shell::Course;

use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/init-never-ends",
    summary: "An init container has a command that never ends",
    documentation: "\
No other container starts until each init container has ended, so the pod stays at `Init:0/1`. The rule knows `sleep \
infinity`, `tail -f /dev/null` and a `while true` with no way out. The verdict is `suspect`, since a person may mean \
to end it by hand.

Set `restartPolicy: Always` on it, which makes it a sidecar, or let it end.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    for (index, container) in pods.spec.init_containers.iter().enumerate() {
        if container.is_sidecar() || container.invocation.as_ref().and_then(|each| each.course) != Some(Course::Endless)
        {
            continue;
        }
        let field = |name| pods.workload.container_field(("initContainers", index), name);
        let outcome = format!("will never get past its init container {}, whose command does not end", container.name);
        context.report(
            Finding::suspect(field("command"), outcome)
                .key(&container.name)
                .fix("set restartPolicy: Always on it, so that it runs beside the others, or let it end")
                .repair(Repair::suggest(field("restartPolicy"), "Always"))
                .stops_pods(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn only_a_sidecar_may_run_for_ever() {
        let app = |rest: &str| deployment("api", "", &format!("initContainers: [{{name: helper, {rest}}}]"));
        assert_says(&caught(RULE.id, "", &app("command: [sleep, infinity]")), &["Suspect Warn", "helper"]);
        assert_says(&caught(RULE.id, "", &app("command: [sh, -c, 'while true; do sync; sleep 5; done']")), &["helper"]);
        assert_quiet(RULE.id, "", &app("command: [sleep, infinity], restartPolicy: Always"));
        assert_quiet(RULE.id, "", &app("command: [sh, -c, 'while true; do nc db 5432 && break; done']"));
        assert_quiet(RULE.id, "", &app("command: [sleep, '30']"));
    }
}
