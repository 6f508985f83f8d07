//! `--format markdown`. Users' text is only ever in code blocks, where links, mentions and HTML do nothing.

use std::io;
use std::io::Write;

use foregate_model::values::text::{count, printable};

use crate::{Entry, Report, causes, exceptions, readiness, snapshots, summary, weakened, webhooks};

/// GitHub refuses a comment of over 65,536 characters.
const SIZE_LIMIT: usize = 60_000;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "## Foregate\n\n{}",
        summary::totals(report).replace(|c: char| !c.is_alphanumeric() && !" ,;.-".contains(c), "?")
    )?;
    summary::enforcement(report).iter().try_for_each(|line| writeln!(out, "\n{line}"))?;
    let problems = (report.problems.iter())
        .map(|problem| format!("\n### Could not be read\n\n{}", block(&printable(problem.to_string()))));
    let folded = [
        ("Namespaces", readiness::table(report)),
        ("Webhooks", webhooks::lines(&report.webhooks)),
        ("Weakened enforcement", weakened::lines(report)),
        ("Exceptions", exceptions::lines(report)),
        ("Not checked", [summary::omissions(report), snapshots::lines(report)].concat()),
    ];
    let folded = folded.into_iter().filter(|(_, lines)| !lines.is_empty()).map(|(title, lines)| {
        format!("\n<details><summary>{title}</summary>\n\n{}\n</details>\n", block(&lines.join("\n")))
    });
    let unchecked = summary::unchecked(report).into_iter().map(|line| format!("\n### Unchecked\n\n{}", block(&line)));
    let mut room = SIZE_LIMIT;
    let mut left_out = 0;
    for section in problems.chain(report.groups().filter_map(section)).chain(unchecked).chain(folded) {
        match room.checked_sub(section.len()) {
            Some(rest) => room = out.write_all(section.as_bytes()).map(|()| rest)?,
            None => left_out += 1,
        }
    }
    if left_out > 0 {
        writeln!(out, "\nThis leaves out {} for lack of room; `--format text` shows all.", count(left_out, "section"))?;
    }
    Ok(())
}

fn section(group: &[Entry]) -> Option<String> {
    let (entry, others) = group.split_first()?;
    let mut lines = vec![entry.explanation()];
    lines.extend(entry.location.as_ref().map(|at| format!("in: {}:{}", printable(&at.file), at.line)));
    lines.extend(causes::other_victims(others).map(|line| printable(&line)));
    Some(format!("\n### {}: `{}`\n\n{}", entry.level(), entry.judged.rule, block(&lines.join("\n"))))
}

/// The fence is longer than any run of backticks in the text, so the text cannot close it.
fn block(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}text\n{text}\n{fence}\n")
}
