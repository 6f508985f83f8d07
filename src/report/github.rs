//! `--format github`: workflow commands, which GitHub Actions shows as annotations.

use std::io::{self, Write};

use super::{Report, exceptions, summary, webhooks, without_dot};
use crate::model::text::printable;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for entry in &report.entries {
        command(out, entry.level(), entry.place(), entry.judged.rule, &entry.explanation())?;
    }
    for problem in &report.problems {
        let place = (without_dot(&problem.file), problem.line());
        command(out, "error", Some(place), "unreadable input", &printable(&problem.to_string()))?;
    }
    let omissions = summary::omissions(report);
    if !omissions.is_empty() {
        command(out, "notice", None, "not checked", &omissions.join("\n"))?;
    }
    let exceptions = exceptions::lines(report);
    if !exceptions.is_empty() {
        command(out, "notice", None, "exceptions", &exceptions.join("\n"))?;
    }
    for line in webhooks::lines(&report.webhooks) {
        command(out, "notice", None, "webhooks", &line)?;
    }
    let totals = summary::totals(report);
    summary::enforcement(report).iter().chain([&totals]).try_for_each(|line| writeln!(out, "{line}"))
}

fn command(out: &mut dyn Write, level: &str, place: Option<(&str, usize)>, title: &str, text: &str) -> io::Result<()> {
    let place = place.map(|(file, line)| format!("file={},line={line},", property(file))).unwrap_or_default();
    writeln!(out, "::{level} {place}title=Foregate {}::{}", property(title), data(text))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&printable(text)).replace(':', "%3A").replace(',', "%2C")
}
