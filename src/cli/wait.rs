//! `foregate wait`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{ArgGroup, Args};
use foregate_commands::wait::{Subjects, Wait};
use foregate_commands::{ClusterSource, GlobalOptions};
use foregate_report::Format;

use super::arguments::ExtraArgs;
use super::wait_display::Display;
use super::{FOUND, output};

#[derive(Args)]
#[command(group(ArgGroup::new("subjects").required(true)))]
pub struct WaitArgs {
    /// Objects as kubectl spells them: deploy/api job/migrate
    #[arg(value_name = "KIND/NAME", group = "subjects")]
    objects: Vec<String>,
    /// Wait for the objects in these manifests or kustomizations; - is standard input
    #[arg(short, long = "filename", value_name = "PATH", num_args = 1.., group = "subjects")]
    files: Vec<PathBuf>,
    /// Wait for the objects of this Helm release
    #[arg(long, value_name = "NAME", group = "subjects")]
    release: Option<String>,
    /// The namespace of the objects or the release [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Read the cluster that this kubeconfig names
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Give up after this long, such as 90s or 10m
    #[arg(long, default_value = "5m", value_name = "TIME", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    extras: ExtraArgs,
    /// Output format
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    layout: output::LayoutArgs,
}

fn duration(written: &str) -> Result<Duration, String> {
    let signed: Option<jiff::SignedDuration> = written.parse().ok();
    signed.and_then(|signed| Duration::try_from(signed).ok()).ok_or_else(|| "write it like 90s, 5m or 1h30m".to_owned())
}

impl WaitArgs {
    pub fn run(self, global: &GlobalOptions) -> Result<ExitCode> {
        let Self { objects, files, release, namespace, kubeconfig, timeout, extras, format, layout } = self;
        let subjects = match release {
            Some(name) => Subjects::Release(name),
            None if files.is_empty() => Subjects::Named(objects),
            None => Subjects::Files(files),
        };
        let source = ClusterSource { cluster: Vec::new(), kubeconfig, is_offline: false };
        let wait = Wait { subjects, source, namespace, timeout, extras: extras.into() };
        let result = wait.run(global, &mut Display::new())?;
        let mut report = result.report;
        report.layout = layout.layout();
        output::to_stdout(|out| report.write(format, |entry| entry.judged.is_error(), out))?;
        output::say_logs(&report, format);
        Ok(if result.has_succeeded { ExitCode::SUCCESS } else { FOUND.into() })
    }
}
