//! `--format github`: workflow commands, which GitHub Actions shows as annotations.

use std::io;
use std::io::Write;

use foregate_model::values::text::printable;

use crate::{Entry, Report, causes, exceptions, in_repository, snapshots, summary, webhooks};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for line in report.chain.iter().flat_map(|chain| chain.plain()) {
        writeln!(out, "{line}")?;
    }
    let alone = report.entries.iter().filter(|_| report.is_audit).map(|entry| (entry, &[][..]));
    for (entry, others) in report.groups().filter(|_| !report.is_audit).filter_map(<[Entry]>::split_first).chain(alone)
    {
        let lines: Vec<String> = [entry.explanation_in(report.layout)]
            .into_iter()
            .chain(causes::other_victims(others).map(|line| printable(&line)))
            .collect();
        command(out, entry.level(), entry.place(), entry.judged.rule, &lines.join("\n"))?;
    }
    for each in &report.unchecked {
        let level = if report.fails_on_unchecked { "error" } else { "warning" };
        let place = each.place.as_ref();
        let text = each.explanation();
        command(out, level, place.map(|(file, line)| (in_repository(file), *line)), "unchecked", &text)?;
    }
    for problem in &report.problems {
        let place = (in_repository(&problem.file), problem.line());
        command(out, "error", Some(place), "unreadable input", &printable(problem.to_string()))?;
    }
    let omissions = [summary::omissions(report), snapshots::lines(report)].concat();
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

fn command(
    out: &mut dyn Write,
    level: &str,
    place: Option<(String, usize)>,
    title: &str,
    text: &str,
) -> io::Result<()> {
    let place = place.map(|(file, line)| format!("file={},line={line},", property(&file))).unwrap_or_default();
    writeln!(out, "::{level} {place}title=Foregate {}::{}", property(title), data(text))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&printable(text)).replace(':', "%3A").replace(',', "%2C")
}
