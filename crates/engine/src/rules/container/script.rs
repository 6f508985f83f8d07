use foregate_cluster::View;
use foregate_model::findings::platform::Basis;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::container::Container;
use foregate_model::kinds::container::invocation::{RunBy, Script};
use foregate_model::kinds::pod::ContainerAt;
use foregate_model::values::text::{list, nearest};
use foregate_model::{Aspect, Finding, Verdict};

use super::files::{Files, innermost};
use super::start::{runner, with_symptom, word_field};
use crate::analysis::kubelet::by_kubelet;
use crate::analysis::pods::Pods;
use crate::analysis::symptom;
use crate::analysis::symptom::Failure;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/script",
    summary: "A mounted script is absent, or is not executable",
    documentation: "\
The files of a ConfigMap or a Secret have the mode 0644 unless the volume says otherwise, and not even root can run \
a file without an executable bit. A command, probe or hook that runs such a file fails with \"permission denied\", \
and is denied. A script that is given to a shell or an interpreter as its argument needs no such bit.

A script that the volume does not have `waits` for its key, and is denied if `items` leaves it out.

Set `defaultMode: 0755` on the volume, or correct the script's name.",
    patches: &[],
    on: &[On::Workload(check)],
};

const EXECUTABLE: i32 = 0o111;

fn check(pods: &Pods, context: &mut Context) {
    for (at, container) in pods.spec.all_containers() {
        for (role, invocation) in container.invocations() {
            let Some(script) = &invocation.script else { continue };
            if let Some(finding) = judge(script, (at, container, role), pods, context.view) {
                let finding = finding.key(format!("{}:{}", container.name, script.path));
                context.report_once(by_kubelet(finding.established_on(Basis::Linux), Aspect::Containers, context.view));
            }
        }
    }
}

fn judge(
    script: &Script,
    (at, container, role): (ContainerAt, &Container, &str),
    pods: &Pods,
    view: View,
) -> Option<Finding> {
    let (mount, rest) =
        innermost(container, &script.path, |_| true).filter(|(mount, _)| mount.sub_path_expr.is_empty())?;
    let volume = pods.workload.volume(&mount.name)?;
    let files = Files::of(volume, pods.workload.namespace(), view)?;
    let path = [mount.sub_path.as_str(), &rest].join("/");
    let path = path.trim_matches('/');

    let failure = if script.run_by == RunBy::Runtime { Failure::Errs } else { Failure::Fails };
    let symptom = symptom::of(role, failure, container, pods.workload);
    let field = word_field(pods, at, role, &script.word);
    let finding = |verdict, fault: &str| {
        with_symptom(
            verdict,
            field.clone(),
            &symptom,
            &format!("{} runs {}, which {fault}", runner(role, container), script.path),
        )
    };
    // node finds a program without its extension.
    let has_extension = |extension: &&str| files.at(&format!("{path}.{extension}")).is_some();
    if script.run_by == RunBy::Interpreter && ["js", "json", "node"].iter().any(has_extension) {
        return None;
    }
    if files.lacks(path) {
        let verdict = if files.open_sources.is_empty() { Verdict::Fails } else { Verdict::Waits };
        let meant = nearest(path, files.paths()).map(|meant| format!("did you mean {meant}?"));
        // With nothing below the mount, the fault is the subPath's.
        return if !rest.is_empty() {
            Some(
                finding(verdict, &format!("volume {} does not have", volume.name))
                    .evidence(format!("its files are {}", list(files.paths())))
                    .fix(meant.unwrap_or_else(|| format!("add {path} to the volume, or run a file that it has"))),
            )
        } else {
            None
        };
    }
    let mode = files.at(path).map_or(files.default_mode, |file| file.mode);
    if script.run_by == RunBy::Interpreter || mode & EXECUTABLE != 0 {
        return None;
    }
    let (index, _) = pods.spec.volume(&volume.name).unwrap_or((0, volume));
    let setting = pods.workload.field("spec.volumes").index(index).key(volume.type_name()).key("defaultMode");
    let repair =
        if mode == files.default_mode { Some(Repair::suggest(setting, mode | (mode & 0o444) >> 2)) } else { None };
    Some(
        finding(Verdict::Fails, "is not executable")
            .evidence(format!("volume {} gives it the mode {mode:04o}", volume.name))
            .fix(format!("set defaultMode: 0755 on volume {}, or run the script through its shell", volume.name))
            .repair(repair),
    )
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn running_script(container: &str, source: &str) -> String {
        let container = format!("volumeMounts: [{{name: site, mountPath: /scripts}}], {container}");
        deployment("api", &container, &format!("volumes: [{{name: site, configMap: {{name: site, {source}}}}}]"))
    }

    #[test]
    fn a_file_that_is_run_needs_an_executable_bit() {
        let (map, direct) = (site(&["run.sh"]), "command: [/scripts/run.sh]");
        assert_says(&caught(RULE.id, &map, &running_script(direct, "")), &["Fails Deny", "mode 0644"]);
        assert_says(&caught(RULE.id, &map, &running_script("command: [sh, -c, /scripts/run.sh]", "")), &["crash"]);
        assert_quiet(RULE.id, &map, &running_script(direct, "defaultMode: 493"));
        assert_quiet(RULE.id, &map, &running_script(direct, "items: [{key: run.sh, path: run.sh, mode: 448}]"));
        assert_quiet(RULE.id, &map, &running_script("command: [sh, /scripts/run.sh]", ""));
        let hook = running_script("lifecycle: {preStop: {exec: {command: [/scripts/run.sh]}}}", "");
        assert_says(&caught(RULE.id, &map, &hook), &["Suspect Warn", "without its hook"]);
    }

    #[test]
    fn the_volume_must_have_it() {
        let command = "command: [sh, /scripts/start.sh]";
        assert_says(&caught(RULE.id, &site(&["run.sh"]), &running_script(command, "")), &["Waits Warn", "are run.sh"]);
        let renamed = running_script(command, "items: [{key: start.sh, path: run.sh}]");
        assert_says(&caught(RULE.id, "", &renamed), &["Fails Deny"]);
        assert_quiet(RULE.id, "", &running_script(command, ""));
    }

    #[test]
    fn node_adds_the_extension_and_a_later_source_sets_the_mode() {
        assert_quiet(RULE.id, &site(&["server.js"]), &running_script("command: [node, /scripts/server]", ""));
        let (plain, executable) =
            ("{configMap: {name: site}}", "{configMap: {name: site, items: [{key: run.sh, path: run.sh, mode: 493}]}}");
        let projecting = |first: &str, last: &str| {
            running_script("command: [/scripts/run.sh]", "")
                .edit("configMap: {name: site, }", &format!("projected: {{sources: [{first}, {last}]}}"))
        };
        assert_quiet(RULE.id, &site(&["run.sh"]), &projecting(plain, executable));
        assert_says(&caught(RULE.id, &site(&["run.sh"]), &projecting(executable, plain)), &["mode 0644"]);
    }
}
