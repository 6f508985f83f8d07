//! The command line.

mod arguments;
mod audit;
mod check;
mod examples;
mod explain;
mod fix;
mod output;
mod progress;
mod render;
mod rules;
mod serve;
mod snapshot;
mod wait;
mod wait_display;
mod whatif;
mod why;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::{CommandFactory, Parser, Subcommand};
use foregate_commands::GlobalOptions;
use foregate_model::values::text::printable;

use self::arguments::GlobalArgs;

/// The exit status for findings at or above `--fail-on`.
const FOUND: u8 = 1;
/// The exit status for a job that could not be done.
const FAILED: u8 = 2;

/// Stops Kubernetes specs that can never work, and explains the cause and the cure
#[derive(Parser)]
#[command(version, after_help = examples::FOREGATE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Run the admission webhook
    #[command(after_help = examples::SERVE)]
    Serve(Box<serve::ServeArgs>),
    /// Check manifests before they are applied
    #[command(after_help = examples::CHECK)]
    Check(check::CheckArgs),
    /// Write repairs into manifests
    #[command(after_help = examples::FIX)]
    Fix(fix::FixArgs),
    /// Print the objects that `check` judges, without their secrets
    #[command(after_help = examples::RENDER)]
    Render(render::RenderArgs),
    /// Report on what a cluster already runs, and on what enforcement would deny
    #[command(after_help = examples::AUDIT)]
    Audit(audit::AuditArgs),
    /// Wait until a deployment is done, and fail as soon as it cannot be
    #[command(after_help = examples::WAIT)]
    Wait(wait::WaitArgs),
    /// Follow a URL or an object down to the reason why it does not work
    #[command(after_help = examples::WHY)]
    Why(why::WhyArgs),
    /// Foresee what a drain, the loss of nodes, a deletion or an upgrade would break
    #[command(after_help = examples::WHATIF)]
    Whatif(whatif::WhatifArgs),
    /// Save what the rules need of a cluster, without secret values, for `--cluster`
    #[command(after_help = examples::SNAPSHOT)]
    Snapshot(snapshot::SnapshotArgs),
    /// List the rules, and what each can do
    #[command(after_help = examples::RULES)]
    Rules(rules::RulesArgs),
    /// Say what a rule finds and how to cure it
    #[command(after_help = examples::EXPLAIN)]
    Explain(explain::ExplainArgs),
    /// Print a completion script for a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
}

/// Runs the command in the process's arguments. The status is 0 if clean, 1 on findings, and 2 if the job could not be done.
pub fn run() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    let contexts = global.context.clone();
    let global = GlobalOptions::from(global);
    let _ = foregate_server::crypto_provider().install_default();
    // The server shuts down in its own way.
    if !matches!(command, Command::Serve(_))
        && let Err(error) = foregate_manifests::gitops::scratch::clean_up_on_signals()
    {
        output::warn(&format!("temporary files will stay if a signal ends this run: {error}"));
    }
    let status = match command {
        Command::Audit(audit) => audit.run(&global, contexts),
        _ if contexts.len() > 1 => Err(anyhow!("--context is given more than once, and only `audit` takes several")),
        Command::Serve(serve) => serve.run(&global),
        Command::Check(check) => check.run(&global),
        Command::Fix(fix) => fix.run(&global),
        Command::Render(render) => render.run(&global),
        Command::Wait(wait) => wait.run(&global),
        Command::Why(why) => why.run(&global),
        Command::Whatif(whatif) => whatif.run(&global),
        Command::Snapshot(snapshot) => snapshot.run(&global),
        Command::Completions { shell } => completions(shell),
        Command::Rules(rules) => rules.run(&global),
        Command::Explain(explain) => explain.run(),
    };
    status.unwrap_or_else(|error| {
        output::complain(&printable(format!("{error:#}")));
        ExitCode::from(FAILED)
    })
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    output::print(&String::from_utf8_lossy(&script))
}
