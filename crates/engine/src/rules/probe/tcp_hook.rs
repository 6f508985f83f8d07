use foregate_model::{Aspect, Finding, Verdict};

use crate::analysis::pods::Pods;
use crate::analysis::symptom;
use crate::analysis::symptom::Failure;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "probe/tcp-hook",
    summary: "A lifecycle hook uses `tcpSocket`",
    documentation: "\
The API server accepts `tcpSocket` in a hook, and the kubelet cannot run it. A `postStart` hook that fails kills its \
container, so that is denied. A `preStop` hook is only skipped.

Use `exec`, `httpGet` or `sleep`. To wait for a port, use a `startupProbe`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    for (at, container) in pods.spec.all_containers() {
        for (role, _) in
            container.handlers().filter(|(role, each)| role.starts_with("lifecycle") && each.tcp_socket.is_some())
        {
            let symptom = symptom::of(role, Failure::Errs, container, pods.workload);
            let name = &container.name;
            let verdict = if symptom.stops_pods { Verdict::Fails } else { Verdict::Suspect };
            let outcome =
                format!("{}: the {role} of container {name} uses tcpSocket, which no kubelet can run", symptom.text);
            let finding = Finding::new(verdict, pods.workload.container_field(at, role).key("tcpSocket"), outcome)
                .key(format!("{name}/{role}"))
                .fix("use exec, httpGet or sleep; to wait for a port, use a startupProbe")
                .depends_on(symptom.stops_pods.then_some(Aspect::Probes));
            context.report(Finding { stops_pods: symptom.stops_pods, ..finding });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn only_probes_can_open_a_socket() {
        let hooked = |hook| deployment("api", &format!("lifecycle: {{{hook}: {{tcpSocket: {{port: 80}}}}}}"), "");
        assert_says(&caught(RULE.id, "", &hooked("postStart")), &["Fails Deny", "restarted again"]);
        assert_says(&caught(RULE.id, "", &hooked("preStop")), &["Suspect Warn"]);
        assert_quiet(RULE.id, "", &deployment("api", "startupProbe: {tcpSocket: {port: 80}}", ""));
    }
}
