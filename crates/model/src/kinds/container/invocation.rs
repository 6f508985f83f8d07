//! What is kept of the way in which a container, a probe or a hook is run. Its words may be secrets, and are not.

use serde::{Deserialize, Serialize};

use super::shell::{Course, Line, announces_script, file_name, is_shell};
use super::{EnvVar, VolumeMount, kubectl, references};
use crate::values::address;
use crate::values::address::Address;

const INTERPRETERS: [&str; 5] = ["node", "perl", "python", "python3", "ruby"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Invocation {
    pub joined: Option<Joined>,
    pub course: Option<Course>,
    pub script: Option<Script>,
    pub references: Vec<Reference>,
    pub addresses: Vec<Address>,
    /// The ports on which it is told to listen on loopback; 0 stands for any.
    pub loopback: Vec<u16>,
    pub requests: Vec<kubectl::Request>,
    /// It opens, or calls, the endpoint by which a proxy is stopped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub can_be_told_to_quit: bool,
}

/// A first word that holds several.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Joined {
    /// It could be the path of a file with a space in its name.
    pub may_be_path: bool,
    /// Its words, if it is all of the command and only a shell with its `-c`.
    pub shell: Vec<String>,
}

/// The file that is run, if it lies in a volume.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Script {
    pub path: String,
    pub run_by: RunBy,
    pub word: Word,
}

/// A variable that a word names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub name: String,
    pub word: Word,
    /// It is `$NAME` or `${NAME}`, which only a shell expands.
    pub needs_shell: bool,
    pub is_whole_word: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Word {
    pub is_in_args: bool,
    pub index: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RunBy {
    #[default]
    Runtime,
    /// It is the whole of a shell's `-c`, or the start of its one command.
    Shell,
    /// It is read, and so need not be executable.
    Interpreter,
}

/// What of a container gives its words their meaning.
pub struct Surroundings<'a> {
    pub env: &'a [EnvVar],
    pub mounts: &'a [VolumeMount],
}

impl Invocation {
    /// `None` if there is nothing to keep, as for most containers.
    pub fn of(command: &[String], args: &[String], around: &Surroundings) -> Option<Box<Self>> {
        let words: Vec<&str> = command.iter().chain(args).map(String::as_str).collect();
        let word = |at: usize| match at.checked_sub(command.len()) {
            Some(index) => Word { is_in_args: true, index },
            None => Word { is_in_args: false, index: at },
        };
        // Without a command, the image's entry point gets the arguments.
        let line = command.first().map(|_| Line::of(&words));
        let invocation = Self {
            joined: joined(command).map(|joined| joined.unless_in_a_volume(command, around)),
            course: line.and_then(Line::course),
            script: line.and_then(|line| script(line, around)).and_then(|(path, run_by)| {
                let at = words.iter().position(|each| each.contains(path))?;
                Some(Script { path: path.to_owned(), run_by, word: word(at) })
            }),
            references: references_in(&words, around.env, word),
            addresses: address::in_words(words.iter().copied()),
            loopback: loopback_in(&words),
            requests: kubectl::requests(&words),
            can_be_told_to_quit: words.iter().any(|word| word.contains("quitquitquit")),
        };
        if invocation != Self::default() { Some(Box::new(invocation)) } else { None }
    }
}

impl Joined {
    /// A volume may hold a file of any name.
    fn unless_in_a_volume(self, command: &[String], around: &Surroundings) -> Self {
        let is_mounted = |path: &String| around.mounts.iter().any(|mount| mount.holds(path).is_some());
        let is_plain = |path: &String| !path.contains(" -") && !path.contains(".sh ");
        Self {
            may_be_path: self.may_be_path || command.first().is_some_and(|path| is_mounted(path) && is_plain(path)),
            ..self
        }
    }
}

fn loopback_in(words: &[&str]) -> Vec<u16> {
    let split = || words.iter().flat_map(|text| text.split_whitespace());
    let pairs = split().zip(split().skip(1).chain([""])).filter(|(flag, _)| flag.starts_with('-'));
    let settings = pairs.map(|(flag, next)| flag.split_once('=').unwrap_or((flag, next)));
    settings.filter_map(|(name, value)| address::on_loopback(name, value)).take(references::KEPT).collect()
}

pub(super) fn joined(command: &[String]) -> Option<Joined> {
    let program = command.first().filter(|program| program.contains(char::is_whitespace))?;
    let words: Vec<&str> = program.split_whitespace().collect();
    let (first, rest) = words.split_first()?;
    // Windows has spaces in its usual paths, and takes a command line as one string.
    if first.contains('\\') || first.ends_with(".exe") || first.starts_with("$(") || first.get(1..2) == Some(":") {
        return None;
    }
    let is_program = is_shell(first) || first.contains("bin/") || first.ends_with(".sh") || !first.contains('/');
    let is_syntax = |word: &&str| word.starts_with(|c| "-/\"'$|&;<>".contains(c));
    let may_be_path = !is_program && !rest.is_empty() && !rest.iter().any(is_syntax);
    if may_be_path && rest.last().is_some_and(|last| last.contains('/')) {
        return None;
    }
    let is_only_shell = command.len() == 1 && is_shell(first) && matches!(rest, [switch] if announces_script(switch));
    Some(Joined { may_be_path, shell: words.iter().filter(|_| is_only_shell).map(|&word| word.to_owned()).collect() })
}

fn script<'a>(line: Line<'a>, around: &Surroundings) -> Option<(&'a str, RunBy)> {
    let (path, run_by) = match line {
        Line::Program([program, file, ..]) if INTERPRETERS.contains(&file_name(program)) => (*file, RunBy::Interpreter),
        Line::Program(words) => (*words.first()?, RunBy::Runtime),
        Line::File(file) => (file, RunBy::Interpreter),
        Line::Script(text) if text.trim().contains([';', '\n', '|', '&']) => return None,
        Line::Script(text) => (text.split_whitespace().find(|word| *word != "exec")?, RunBy::Shell),
        Line::Input => return None,
    };
    let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) && !path.contains("..");
    if !is_plain || !around.mounts.iter().any(|mount| mount.holds(path).is_some()) {
        return None;
    }
    Some((path, run_by))
}

fn references_in(words: &[&str], env: &[EnvVar], word: impl Fn(usize) -> Word) -> Vec<Reference> {
    let has_shell = || {
        let runs_script = |word: &str| is_shell(word) || word == "eval" || word.ends_with(".sh");
        words.iter().any(|each| announces_script(each) || each.split_whitespace().any(runs_script))
    };
    let is_declared = |name: &&str| env.iter().any(|each| each.name == *name);
    let has_shell = std::cell::LazyCell::new(has_shell);
    let mut found = Vec::<Reference>::new();
    for (at, text) in words.iter().enumerate().filter(|(_, text)| text.contains('$')) {
        let for_kubelet = references::for_kubelet(text).filter(|name| references::is_upper_case(name));
        // A text of several words is a program or a template of its own.
        let for_shell = references::for_shell(text).take_while(|_| !text.contains(char::is_whitespace) && !*has_shell);
        let both =
            for_kubelet.map(|name| (name, false)).chain(for_shell.take(8).filter(is_declared).map(|name| (name, true)));
        for (name, needs_shell) in both {
            let is_new =
                |found: &[Reference]| !found.iter().any(|each| each.name == name && each.needs_shell == needs_shell);
            if found.len() < references::KEPT && is_new(&found) {
                let is_whole_word = text.trim_matches(['$', '{', '}']) == name;
                found.push(Reference { name: name.to_owned(), word: word(at), needs_shell, is_whole_word });
            }
        }
    }
    found
}
