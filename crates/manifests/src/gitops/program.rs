//! Runs git, kustomize and helm.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::checkout::without_credentials;
use super::scratch::{ProcessGroup, Scratch};
use super::{RenderError, sandbox, threads};

pub const TIME_LIMIT: Duration = Duration::from_secs(120);
const OUTPUT_LIMIT: u64 = 128 << 20;

pub enum Failure {
    Missing,
    /// Its own complaint, which may quote a secret.
    Refused(String),
}

pub fn command<Text: AsRef<OsStr>>(program: &str, arguments: impl IntoIterator<Item = Text>) -> Command {
    let mut command = Command::new(program);
    // A remote base must not ask for a password, read a local repository, or name a command as its transport.
    command.args(arguments).env("GIT_TERMINAL_PROMPT", "0").env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git");
    command.env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
    command
}

/// What it prints. It has the user's rights and logins, so this is only for fetching.
pub fn run(command: &mut Command) -> Result<String, Failure> {
    threads::alone(|| run_on_this_thread(command, ""))
}

/// What a renderer prints. It gets `folder` and none of the environment. `helper` is a program that it may start.
pub fn render(
    program: &'static str,
    helper: Option<&'static str>,
    arguments: &[OsString],
    folder: &Path,
    input: &str,
) -> Result<String, Failure> {
    let result = run_confined(program, helper, arguments, folder, input);
    if matches!(result, Err(Failure::Refused(_))) && [program].into_iter().chain(helper).any(cannot_start_confined) {
        return threads::alone(|| run_on_this_thread(command(program, arguments).env("TMPDIR", folder), input));
    }
    result
}

fn run_confined(
    program: &str,
    helper: Option<&str>,
    arguments: &[OsString],
    folder: &Path,
    input: &str,
) -> Result<String, Failure> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let mut files: Vec<PathBuf> = Vec::new();
    for name in [program].into_iter().chain(helper) {
        files.extend(std::env::split_paths(&search_path).map(|each| each.join(name)).filter(|file| file.is_file()));
    }
    let mut command = Command::new(program);
    command.args(arguments).env_clear().env("PATH", search_path).env("HOME", folder).env("TMPDIR", folder);
    threads::alone(|| {
        sandbox::confine_thread(folder, &files);
        run_on_this_thread(&mut command, input)
    })
}

/// True for a wrapper, such as a version manager's shim, which needs the user's files to find the real program.
/// The repository has no part in this test, so it cannot switch the confinement off.
fn cannot_start_confined(program: &'static str) -> bool {
    static KNOWN: Mutex<BTreeMap<&str, bool>> = Mutex::new(BTreeMap::new());
    *KNOWN.lock().entry(program).or_insert_with(|| {
        let Ok(empty) = Scratch::new() else { return false };
        matches!(run_confined(program, None, &["--help".into()], empty.path(), ""), Err(Failure::Refused(_)))
    })
}

fn run_on_this_thread(command: &mut Command, input: &str) -> Result<String, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.and_then(|runtime| runtime.block_on(exchange(command, input))) {
        Ok(result) => result,
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Failure::Missing),
        Err(error) => Err(Failure::Refused(error.to_string())),
    }
}

async fn exchange(command: &mut Command, input: &str) -> io::Result<Result<String, Failure>> {
    let (mut child, group) =
        ProcessGroup::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    sandbox::limit_memory(group.0);
    let stdin = child.stdin.take();
    let write = async move {
        // A program that does not read its input says why in its own complaint.
        if let Some(mut pipe) = stdin {
            let _ = pipe.write_all(input.as_bytes()).await;
        }
        Ok(())
    };
    let talk = async {
        let ((), printed, complaint) = tokio::try_join!(write, read(child.stdout.take()), read(child.stderr.take()))?;
        Ok(if child.wait().await?.success() { Ok(printed) } else { Err(Failure::Refused(complaint)) })
    };
    let too_long = || io::Error::other(format!("it takes over the limit of {} seconds", TIME_LIMIT.as_secs()));
    let result = tokio::time::timeout(TIME_LIMIT, talk).await.unwrap_or_else(|_| Err(too_long()));
    if result.is_err() {
        group.kill();
        let _ = child.wait().await;
    }
    result
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(OUTPUT_LIMIT).read_to_end(&mut bytes).await?;
    }
    if bytes.len() as u64 == OUTPUT_LIMIT {
        return Err(io::Error::other(format!("it prints over the limit of {} MiB", OUTPUT_LIMIT >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn missing_helm() -> RenderError {
    RenderError::new("it needs helm, which is not on the PATH", "install it: https://helm.sh/docs/intro/install/")
}

/// The programs quote patches, literals and values in their errors, and those are often secrets.
pub fn without_quotations(complaint: &str) -> String {
    let is_aside =
        |line: &&str| ["# Warning", "WARNING", "level=", "Use --debug"].iter().any(|start| line.starts_with(start));
    let complaint = complaint.lines().filter(|line| !is_aside(line)).collect::<Vec<_>>().join("\n");
    let urls = complaint.split_whitespace().filter(|word| word.contains("://"));
    let complaint = urls.fold(complaint.clone(), |text, url| text.replacen(url, &without_credentials(url), 1));
    // YAML takes a value that begins with `*` for an alias, and the error names it.
    if let Some((start, _)) = complaint.split_once("anchor '") {
        return without_quotations(&format!("{start}anchor; a value that begins with * needs quotes"));
    }
    // A patch in a file is named by its path alone.
    let path =
        complaint.lines().find(|line| line.starts_with("path: ")).map(|line| format!(" {line}")).unwrap_or_default();
    match complaint.trim().split_once(['[', '{', '`', '"', '\n']) {
        Some((start, _)) => {
            format!("{}{path} ... (run it to see the rest, which may quote a secret)", start.trim_end())
        }
        None => complaint.trim().to_owned(),
    }
}
