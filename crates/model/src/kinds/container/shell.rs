//! Reads a command line as far as it is plain: whether a shell runs it, and whether it will end.

use serde::{Deserialize, Serialize};

const SHELLS: [&str; 6] = ["ash", "bash", "dash", "ksh", "sh", "zsh"];
/// They do one thing and end, whatever their arguments.
const BRIEF: [&str; 22] = [
    ":", "cd", "chmod", "chown", "cp", "date", "echo", "exit", "export", "false", "hostname", "id", "ln", "ls",
    "mkdir", "printenv", "printf", "pwd", "set", "touch", "true", "whoami",
];
/// A `sleep` of fewer seconds keeps no container up, and one of a year is not meant to end.
const BRIEF_SLEEP: f64 = 10.0;
const ENDLESS_SLEEP: f64 = 365.0 * 86_400.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Course {
    Ends,
    /// It starts its program in the background, and ends.
    Detaches,
    /// A shell with neither a script nor a file, which ends with its input.
    ReadsInput,
    Endless,
}

/// What a command line asks for.
#[derive(Clone, Copy)]
pub enum Line<'a> {
    Program(&'a [&'a str]),
    /// The text after a shell's `-c`.
    Script(&'a str),
    /// The file that a shell reads.
    File(&'a str),
    Input,
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn is_shell(program: &str) -> bool {
    SHELLS.contains(&file_name(program))
}

/// Whether a word is `-c`, alone or among other switches.
pub(crate) fn announces_script(word: &str) -> bool {
    let switches = word.strip_prefix('-').unwrap_or_default();
    switches.contains('c') && switches.chars().all(|switch| "ceiloux".contains(switch))
}

impl<'a> Line<'a> {
    pub fn of(words: &'a [&'a str]) -> Self {
        let [program, rest @ ..] = words else { return Self::Program(words) };
        if !is_shell(program) {
            return Self::Program(words);
        }
        let mut rest = rest.iter();
        let mut has_script = false;
        while let Some(word) = rest.next() {
            if !word.starts_with(['-', '+']) {
                return if has_script { Self::Script(word) } else { Self::File(word) };
            } else if word.starts_with("--") && *word != "--" {
                return Self::Program(words);
            }
            has_script |= word.contains('c');
            if word.ends_with(['o', 'O']) {
                rest.next();
            }
        }
        if has_script { Self::Program(words) } else { Self::Input }
    }

    pub fn course(self) -> Option<Course> {
        match self {
            Self::Program(words) => course_of_program(words),
            Self::Script(script) => course_of_script(script),
            Self::File(_) => None,
            Self::Input => Some(Course::ReadsInput),
        }
    }
}

fn course_of_program(words: &[&str]) -> Option<Course> {
    let (program, arguments) = words.split_first()?;
    match (file_name(program), arguments) {
        ("exec", [next, ..]) if *next != "exec" => course_of_program(arguments),
        ("sleep", ["inf" | "infinity"]) => Some(Course::Endless),
        ("sleep", [time, rest @ ..]) if rest.iter().all(|word| word.contains('>')) => match time.parse::<f64>().ok()? {
            ..BRIEF_SLEEP => Some(Course::Ends),
            ENDLESS_SLEEP.. => Some(Course::Endless),
            _ => None,
        },
        ("tail", ["-f" | "-F", "/dev/null"]) => Some(Course::Endless),
        // Elsewhere, a program of such a name is the image's own.
        (name, _) => {
            if BRIEF.contains(&name) && matches!(program.strip_suffix(name), Some("" | "/bin/" | "/usr/bin/")) {
                Some(Course::Ends)
            } else {
                None
            }
        }
    }
}

fn course_of_script(script: &str) -> Option<Course> {
    // What is longer is seldom plain, and would cost every review its time.
    let script = without_quotes(Some(script).filter(|script| script.len() <= 500)?)?;
    let script = script.replace("&&", ";").replace(">&", ">").replace("&>", ">");
    if script.contains(['|', '<', '\\', '{']) {
        return None;
    }
    let commands: Vec<(Vec<&str>, bool)> = (script.split_inclusive([';', '\n', '&']))
        .map(|command| (command.trim_end_matches([';', '&']).split_whitespace().collect(), command.ends_with('&')))
        .filter(|(words, _): &(Vec<&str>, bool)| !words.is_empty())
        .collect();
    let in_front = || commands.iter().filter(|(_, is_behind)| !is_behind).map(|(words, _)| words.as_slice());
    if in_front().all(|words| course_of_program(words) == Some(Course::Ends)) {
        return Some(if in_front().count() < commands.len() { Course::Detaches } else { Course::Ends });
    }
    let has = |wanted: &[&str]| in_front().flatten().any(|word| wanted.contains(word));
    let is_endless = match in_front().next_back()? {
        ["done"] => in_front().any(|words| matches!(words, ["while", "true" | ":"])),
        last => course_of_program(last) == Some(Course::Endless),
    };
    let execs_early = in_front().rev().skip(1).flatten().any(|word| *word == "exec");
    if !is_endless || execs_early || has(&["break", "exit", "if", "case", "kill", "trap", "source", ".", "eval"]) {
        return None;
    }
    Some(Course::Endless)
}

/// The script without its quoted texts. `None` if it has comments, or may run commands for their output.
fn without_quotes(script: &str) -> Option<String> {
    let mut plain = String::new();
    let mut rest = script;
    while let Some(at) = rest.find(['"', '\'']) {
        let (before, quoted) = rest.split_at(at);
        plain.push_str(before);
        plain.push('_');
        rest = quoted.get(1..)?.split_once(quoted.get(..1)?)?.1;
    }
    plain.push_str(rest);
    if script.contains(['`', '\\']) || script.contains("$(") || plain.contains(['#', '(']) {
        return None;
    }
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_script_has_a_course() {
        for (script, course) in [
            ("echo 'a; serve'; date\n", Some(Course::Ends)),
            ("mkdir /a && sleep 2 >/dev/null 2>&1", Some(Course::Ends)),
            ("echo up; serve &", Some(Course::Detaches)),
            ("serve & wait", None),
            ("echo $(serve)", None),
            ("echo a | serve", None),
            ("sleep 3600", None),
            ("prepare && exec sleep infinity", Some(Course::Endless)),
            ("while true; do sync; sleep 60; done", Some(Course::Endless)),
            ("while true; do nc -z db 5432 && break; done", None),
            ("while true; do check && exec true; done", None),
            ("check && exit 0; tail -f /dev/null", None),
            ("until check; do sleep 1; done", None),
        ] {
            assert_eq!(Line::of(&["/bin/bash", "-euo", "pipefail", "-c", script]).course(), course, "{script}");
        }
    }
}
