//! The command line.

mod audit;
mod base;
mod certificates;
mod check;
mod clusters;
mod dry_run;
mod fix;
mod images;
mod input;
mod installed;
mod judging;
mod names;
mod output;
mod pod_dry_runs;
mod progress;
mod proof;
mod repairs;
mod serve;
mod snapshot;
mod source;
mod survey;
mod whatif;
mod why;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::engine::Engine;
use crate::engine::config::{Config, expect_one_of};
use crate::model::text::printable;
use crate::report::reference;
use crate::rules;
use crate::sources::manifests::{single_value, text};

/// The exit status for findings at or above `--fail-on`.
const FOUND: u8 = 1;
/// The exit status for a job that could not be done.
const FAILED: u8 = 2;

/// Stops Kubernetes specs that can never work, and explains the cause and the cure
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// Configuration file: actions, exemptions and patches
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    #[command(flatten)]
    eks: source::EksArgs,
    /// Ask registries about the containers' images; without this, none is contacted
    #[arg(long, global = true)]
    images: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the admission webhook
    Serve(Box<serve::Serve>),
    /// Check manifests before they are applied
    Check(check::Check),
    /// Write repairs into manifests
    Fix(fix::Fix),
    /// Report on what a cluster already runs, and on what enforcement would deny
    Audit(audit::Audit),
    /// Follow a URL or an object down to the reason why it does not work
    Why(why::Why),
    /// Foresee what a drain, the loss of nodes or a deletion would break
    Whatif(whatif::Whatif),
    /// Save what the rules need of a cluster, without secret values, for `--cluster`
    Snapshot(snapshot::Snapshot),
    /// List the rules
    Rules,
    /// Say what a rule finds and how to cure it
    Explain {
        /// A rule id such as schedule/too-large, or a family
        rule: String,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Global {
    fn engine(&self) -> Result<Engine> {
        self.config.as_deref().map_or_else(|| Ok(Config::default()), read_config).map(Engine::new)
    }
}

fn read_config(path: &Path) -> Result<Config> {
    let written = text::read(path).and_then(|yaml| single_value(&yaml));
    written.and_then(Config::from_value).with_context(|| format!("configuration {}", path.display()))
}

/// Runs the command in the process's arguments. The status is 0 if clean, 1 on findings, and 2 if the job could not be done.
pub fn run() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    let _ = crate::server::webhook::tls::provider().install_default();
    // The server shuts down in its own way.
    if !matches!(command, Command::Serve(_))
        && let Err(error) = crate::sources::gitops::scratch::clean_up_on_signals()
    {
        output::warn(&format!("temporary files will stay if a signal ends this run: {error}"));
    }
    let status = match command {
        Command::Serve(serve) => serve.run(&global),
        Command::Check(check) => check.run(&global),
        Command::Fix(fix) => fix.run(&global),
        Command::Audit(audit) => audit.run(&global),
        Command::Why(why) => why.run(&global),
        Command::Whatif(whatif) => whatif.run(&global),
        Command::Snapshot(snapshot) => snapshot.run(&global),
        Command::Completions { shell } => completions(shell),
        Command::Rules => global.engine().and_then(|_| output::print(&reference::table())),
        Command::Explain { rule } => explain(&rule),
    };
    status.unwrap_or_else(|error| {
        output::complain(&printable(&format!("{error:#}")));
        ExitCode::from(FAILED)
    })
}

fn explain(name: &str) -> Result<ExitCode> {
    expect_one_of("rule", name, rules::names())?;
    let named = rules::all().filter(|rule| rules::is_named(rule.id, name));
    output::print(&named.map(reference::section).collect::<Vec<_>>().join("\n"))
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    output::print(&String::from_utf8_lossy(&script))
}
