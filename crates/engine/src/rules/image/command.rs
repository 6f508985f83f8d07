use foregate_model::findings::platform::Basis;
use foregate_model::kinds::container::start::{Opening, Start};
use foregate_model::kinds::image::facts::Config;
use foregate_model::{Finding, Verdict};

use crate::analysis::images::Pulled;
use crate::analysis::kubelet::by_runtime;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "image/command",
    summary: "A container and its image together give no program to run",
    documentation: "\
`command` replaces the image's `ENTRYPOINT` and `CMD`, and `args` replaces its `CMD`. The first word of what is left is \
the program, and no shell splits it. The container never starts if:

- there is no word at all;
- `command` begins with a flag, which needs no `--images` to be seen;
- `args` begins with a flag or with several words in one item, and the image has no `ENTRYPOINT`.

Several flags in the first item of `args` are `suspect` where an entry point gets them, since it may split them itself.

Name the program in `command`, and write each word as an item of its own.",
    patches: &[],
    on: &[On::Workload(check)],
};

#[derive(PartialEq)]
enum Fault {
    Nothing,
    /// The image's own command begins so.
    Own(Opening),
    /// The arguments are the command, and begin so.
    Args(Opening),
    /// The entry point gets several flags as one argument.
    Unsplit,
}

fn check(pods: &Pods, context: &mut Context) {
    for (at, container) in pods.spec.all_containers() {
        if matches!(container.start, Start::Command(Opening::Flag)) {
            let name = &container.name;
            let outcome = format!("will never start: the command of container {name} begins with a flag");
            let finding = Finding::fails(pods.workload.container_field(at, "command").index(0), outcome)
                .note("taken as the program's name")
                .key(name)
                .evidence("command replaces the image's ENTRYPOINT, so nothing comes before it")
                .fix("move the flags to args, or put the program in front of them");
            // With a space in it, it is `container/joined-command`'s.
            let is_joined = container.invocation.as_ref().is_some_and(|each| each.joined.is_some());
            if !is_joined {
                context.report(by_runtime(finding.stops_pods().established_on(Basis::Linux), context.view));
            }
        }
    }
    for pulled in pods.images() {
        if let Some(fault) = pulled.in_every_config(|config| Fault::of(pulled.container.start, config)) {
            let finding = pulled.unless_other_config(fault.finding(pulled, pods), context.view);
            context.report(by_runtime(finding.established_on(Basis::Linux), context.view));
        }
    }
}

impl Fault {
    fn of(start: Start, config: &Config) -> Option<Self> {
        use Opening::{Flag, Flags, Joined, JoinedOrPath, Program};
        match (start, config.entrypoint, config.command) {
            (Start::Image, _, None) => Some(Self::Nothing),
            (Start::Image, _, Some(opening @ (Flag | Flags | Joined))) => Some(Self::Own(opening)),
            (Start::Args(opening @ (Flag | Flags | Joined | JoinedOrPath)), None, _) => Some(Self::Args(opening)),
            (Start::Args(Flags), Some(Program), _) => Some(Self::Unsplit),
            _ => None,
        }
    }

    fn finding(&self, pulled: &Pulled, pods: &Pods) -> Finding {
        const SPLIT: &str = "write each word as an item of its own";
        let name = &pulled.container.name;
        let image = &pulled.reference;
        let begins = |opening: &Opening| match opening {
            Opening::Flag | Opening::Flags => "a flag",
            _ => "several words in one item",
        };
        let (outcome, evidence, fix) = match self {
            Self::Nothing => (
                format!("will stay in CreateContainerError: container {name} has no command"),
                format!("{image} has neither ENTRYPOINT nor CMD"),
                "name the program in command",
            ),
            Self::Own(opening) => (
                format!(
                    "will never start: the command of the image of container {name} begins with {}",
                    begins(opening)
                ),
                format!("the runtime takes the first item of the command of {image} as the program's name"),
                "name the program in command, or correct the image",
            ),
            Self::Args(opening) => (
                format!(
                    "will never start: the args of container {name} are its command, and begin with {}",
                    begins(opening)
                ),
                format!(
                    "{image} has no ENTRYPOINT and args replace its CMD, so their first item is the program's name"
                ),
                if begins(opening) == "a flag" {
                    "put the program in front of the flags, or in command"
                } else {
                    SPLIT
                },
            ),
            Self::Unsplit => (
                format!("may crash at once: the first item of the args of container {name} holds several flags"),
                format!("no shell splits it, so the ENTRYPOINT of {image} gets it as one argument"),
                SPLIT,
            ),
        };
        let field = match self {
            Self::Nothing | Self::Own(_) => pods.workload.container_field(pulled.at, "image"),
            Self::Args(_) | Self::Unsplit => pods.workload.container_field(pulled.at, "args").index(0),
        };
        let is_unsure = matches!(self, Self::Unsplit | Self::Args(Opening::JoinedOrPath));
        let verdict = if is_unsure { Verdict::Suspect } else { Verdict::Fails };
        Finding::new(verdict, field, outcome).key(name).evidence(evidence).fix(fix).stops_pods()
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::*;
    use super::RULE;
    use crate::rules::testing::*;

    fn app(container: &str) -> String {
        deployment("api", container, "")
    }

    #[test]
    fn someone_must_name_a_program() {
        assert_says(&caught(RULE.id, &configured(""), &app("")), &["Fails Deny", "has no command"]);
        assert_says(&caught(RULE.id, &configured("command: Flag"), &app("")), &["Fails Deny", "of the image"]);
        assert_quiet(RULE.id, &configured(""), &app("command: [httpd]"));
        assert_quiet(RULE.id, &configured(""), &app("args: [httpd]"));
        assert_quiet(RULE.id, &configured("command: Program"), &app(""));
    }

    #[test]
    fn a_command_of_flags_needs_no_image() {
        assert_says(&caught(RULE.id, "", &app("command: [--port=80]")), &["Fails Deny", "begins with a flag"]);
        assert_quiet(RULE.id, "", &app("args: [--port=80]"));
        assert_quiet(RULE.id, "", &app("command: [--port 80]"));
    }

    #[test]
    fn without_an_entry_point_the_arguments_are_the_command() {
        let (plain, entered) = (configured("command: Program"), configured("entrypoint: Program, command: Program"));
        assert_says(&caught(RULE.id, &plain, &app("args: [-f]")), &["Fails Deny", "begin with a flag"]);
        assert_says(&caught(RULE.id, &plain, &app("args: [httpd -f]")), &["Fails Deny", "several words"]);
        assert_says(&caught(RULE.id, &plain, &app("args: [/opt/my server]")), &["Suspect Warn"]);
        assert_quiet(RULE.id, &plain, &app("args: [sh, -c, httpd -f]"));
        assert_quiet(RULE.id, &entered, &app("args: [-f]"));
        assert_quiet(RULE.id, &entered, &app("args: [httpd -f]"));
    }

    #[test]
    fn a_program_does_not_split_its_arguments_but_a_script_may() {
        let entered = |by| configured(&format!("entrypoint: {by}, command: {by}"));
        assert_says(
            &caught(RULE.id, &entered("Program"), &app("args: [-f -p 80]")),
            &["Suspect Warn", "several flags"],
        );
        assert_quiet(RULE.id, &entered("Script"), &app("args: [-f -p 80]"));
        assert_quiet(RULE.id, &entered("Program"), &app("args: [--jvm=-Xms1g -Xmx2g]"));
    }
}
