//! `--format concise`: one line for each finding, in the form that editors take from a compiler.

use std::io;
use std::io::Write;

use foregate_model::values::text::printable;

use crate::{Report, summary};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for entry in &report.entries {
        let place = entry.location.as_ref().map(|at| format!("{}:{}: ", at.file, at.line)).unwrap_or_default();
        let line = format!("{place}{}[{}]: {}", entry.level(), entry.judged.rule, entry.judged.message());
        writeln!(out, "{}", printable(line))?;
    }
    let ending = [summary::remarks(report), summary::unchecked(report), summary::conclusion(report)];
    ending.iter().flatten().try_for_each(|line| writeln!(out, "{line}"))
}
