//! `foregate why`.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use foregate_commands::GlobalOptions;
use foregate_commands::why::Why;
use foregate_report::Format;

use super::arguments::{ExtraArgs, SourceArgs};
use super::{FOUND, output};

#[derive(Args)]
pub struct WhyArgs {
    /// A URL, or an object as kubectl spells it: deploy/api, or svc api
    #[arg(value_name = "URL|KIND/NAME")]
    subject: String,
    /// The name, where the kind stands alone
    name: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
    /// The object's namespace [default: the context's], or the only one in which a URL is looked for
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    extras: ExtraArgs,
    /// Output format
    #[arg(long, value_enum, default_value = "text")]
    format: WhyFormat,
    #[command(flatten)]
    layout: output::LayoutArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum WhyFormat {
    Text,
    Json,
    Html,
}

impl WhyArgs {
    pub fn run(self, global: &GlobalOptions) -> Result<ExitCode> {
        let Self { subject, name, source, namespace, extras, format, layout } = self;
        let mut report = Why { subject, name, source: source.into(), namespace, extras: extras.into() }.run(global)?;
        report.layout = layout.layout();
        let format = match format {
            WhyFormat::Text => Format::Text,
            WhyFormat::Json => Format::Json,
            WhyFormat::Html => Format::Html,
        };
        output::to_stdout(|out| report.write(format, |_| false, out))?;
        output::say_logs(&report, format);
        Ok(if report.chain.is_some_and(|chain| chain.is_broken()) { FOUND.into() } else { ExitCode::SUCCESS })
    }
}
