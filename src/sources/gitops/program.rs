//! Runs git, kustomize and helm.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::Obstacle;

const TIME_LIMIT: Duration = Duration::from_secs(120);

pub enum Failure {
    Missing,
    /// Its own complaint, which may quote a secret.
    Refused(String),
}

pub fn command<Text: AsRef<OsStr>>(program: &str, arguments: impl IntoIterator<Item = Text>) -> Command {
    let mut command = Command::new(program);
    // A remote base must not ask for a password, read a local repository, or name a command as its transport.
    command.args(arguments).env("GIT_TERMINAL_PROMPT", "0").env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git");
    command
}

/// What it prints.
pub fn run(command: &mut Command, input: &str) -> Result<String, Failure> {
    let exchange = async {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.kill_on_drop(true).spawn()?;
        let pipe = child.stdin.take();
        let write = async move { pipe?.write_all(input.as_bytes()).await.ok() };
        tokio::time::timeout(TIME_LIMIT, async { tokio::join!(write, child.wait_with_output()).1 }).await?
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.and_then(|runtime| runtime.block_on(exchange)) {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => Err(Failure::Refused(String::from_utf8_lossy(&output.stderr).into_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Failure::Missing),
        Err(error) => Err(Failure::Refused(error.to_string())),
    }
}

pub fn missing_helm() -> Obstacle {
    Obstacle::new("it needs helm, which is not on the PATH", "install it: https://helm.sh/docs/intro/install/")
}

/// The programs quote patches, literals and values in their errors, and those are often secrets.
pub fn without_quotations(complaint: &str) -> String {
    let is_aside =
        |line: &&str| ["# Warning", "WARNING", "level=", "Use --debug"].iter().any(|start| line.starts_with(start));
    let complaint = complaint.lines().filter(|line| !is_aside(line)).collect::<Vec<_>>().join("\n");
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
