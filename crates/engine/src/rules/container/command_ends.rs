use foregate_model::Finding;
use foregate_model::kinds::container::shell::Course;

use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/command-ends",
    summary: "A container that must keep running has a command that ends at once",
    documentation: "\
A container of a Deployment, a StatefulSet or a DaemonSet is started again whenever it ends, even with success, and \
ends up in CrashLoopBackOff. The rule knows a command that only prints or copies, a script that leaves its program \
in the background, and a bare shell without `stdin` or `tty`. An image could give these names another meaning, so the verdict \
is `suspect`.

Run the program in the foreground. Work that is done once belongs in an init container or a Job.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let lasting = pods.spec.all_containers().filter(|((list, _), each)| *list == "containers" || each.is_sidecar());
    for (at, container) in lasting.filter(|_| !pods.workload.runs_to_its_end()) {
        let (fault, fix) = match container.invocation.as_ref().and_then(|invocation| invocation.course) {
            Some(Course::Ends) => ("ends at once", "run something that lasts, or make this an init container or a Job"),
            Some(Course::Detaches) => (
                "starts its program in the background, and ends",
                "run the last program without &, or end the script with wait",
            ),
            Some(Course::ReadsInput) if !container.has_input() => {
                ("is a shell with nothing to read", "give the shell a script with -c, or set stdin: true")
            }
            _ => continue,
        };
        let outcome = format!("will go into CrashLoopBackOff: the command of container {} {fault}", container.name);
        context.report(
            Finding::suspect(pods.workload.container_field(at, "command"), outcome)
                .key(&container.name)
                .evidence("the kubelet starts the container again whenever it ends, even with success")
                .fix(fix)
                .stops_pods(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_server_must_stay_in_the_foreground() {
        let app = |container: &str| deployment("api", container, "");
        assert_says(&caught(RULE.id, "", &app("command: [echo, done]")), &["Suspect Warn", "ends at once"]);
        assert_says(&caught(RULE.id, "", &app("command: [sh, -c, 'httpd -f &']")), &["in the background"]);
        assert_says(&caught(RULE.id, "", &app("command: [bash]")), &["nothing to read"]);
        assert_quiet(RULE.id, "", &app("command: [/server/echo]"));
        assert_quiet(RULE.id, "", &app("command: [bash], stdin: true"));
        assert_quiet(RULE.id, "", &app("command: [bash], tty: true"));
        assert_quiet(RULE.id, "", &app("command: [sh, -c, 'echo starting && httpd -f']"));
        assert_quiet(RULE.id, "", &app("command: [sh, -c, 'httpd -f & wait']"));
        assert_quiet(
            RULE.id,
            "",
            &app("command: [echo, done]").edit("apps/v1, kind: Deployment", "batch/v1, kind: Job"),
        );
    }
}
