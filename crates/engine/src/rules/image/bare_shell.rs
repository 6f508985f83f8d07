use foregate_model::Finding;
use foregate_model::kinds::container::start::{Opening, Start};
use foregate_model::kinds::image::facts::Config;

use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "image/bare-shell",
    summary: "A container that must keep running starts only its image's shell",
    documentation: "\
Base images such as `busybox`, `alpine` and `ubuntu` start a shell. With nothing to read it ends at once, and a \
container of a Deployment, a StatefulSet or a DaemonSet then goes into CrashLoopBackOff. A start-up file could keep \
the shell busy, so the verdict is `suspect`.

Give the container a command that lasts, or set `stdin: true` or `tty: true`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    for pulled in pods.images().iter().filter(|_| !pods.workload.runs_to_its_end()) {
        let container = pulled.container;
        let is_bare = |config: &Config| match container.start {
            Start::Image => config.command == Some(Opening::BareShell),
            Start::Args(Opening::BareShell) => config.entrypoint.is_none(),
            _ => false,
        };
        let must_last = pulled.at.0 == "containers" || container.is_sidecar();
        if must_last && !container.has_input() && pulled.in_every_config(|config| Some(is_bare(config))) == Some(true) {
            let name = &container.name;
            let outcome =
                format!("will go into CrashLoopBackOff: container {name} starts a shell with nothing to read");
            context.report(
                Finding::suspect(pods.workload.container_field(pulled.at, "image"), outcome)
                    .key(name)
                    .evidence("the kubelet starts the container again whenever it ends, even with success")
                    .fix("give it a command that lasts, or set stdin: true")
                    .stops_pods(),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::*;
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_shell_needs_input_or_a_script() {
        let (shell, app) = (configured("command: BareShell"), |container| deployment("api", container, ""));
        assert_says(&caught(RULE.id, &shell, &app("")), &["Suspect Warn", "nothing to read"]);
        assert_says(&caught(RULE.id, &configured("command: Program"), &app("args: [bash]")), &["Suspect Warn"]);
        for container in ["stdin: true", "tty: true", "args: [sleep, infinity]", "command: [httpd]"] {
            assert_quiet(RULE.id, &shell, &app(container));
        }
        assert_quiet(RULE.id, &shell, &job("api", "", ""));
    }
}
