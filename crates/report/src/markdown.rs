//! `--format markdown`. Users' text is only ever in code, where links, mentions and HTML do nothing.

use std::cmp::Reverse;
use std::io;
use std::io::Write;

use foregate_engine::Severity;
use foregate_model::values::text::{count, printable};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    ChangedRoot, Entry, Report, RootChange, causes, exceptions, readiness, snapshots, summary, weakened, webhooks,
};

/// GitHub refuses a comment of over 65,536 characters.
const SIZE_LIMIT: usize = 60_000;
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const TABLE_ROWS: usize = 50;
/// Of one root's difference, so that it leaves room for the others.
const DIFFERENCE_LINES: usize = 200;

pub fn write(report: &Report, fails: impl Fn(&Entry) -> bool, out: &mut dyn Write) -> io::Result<()> {
    let totals = summary::totals(report).replace(|c: char| !c.is_alphanumeric() && !" ,;.-".contains(c), "?");
    writeln!(out, "## Foregate\n\n**{}** {totals}", verdict(report, fails))?;
    if let Some(verdict) = crate::verdict::of(report) {
        writeln!(out, "\n{}", block(&format!("Verdict: {verdict}.")))?;
    }
    if let Some(chain) = report.chain.as_ref().filter(|chain| !chain.links.is_empty()) {
        writeln!(out, "\n{}", block(&chain.plain().join("\n")))?;
    }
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
    let findings = report.groups().filter_map(|group| section(group, report));
    let differences = report.changed_roots.iter().filter(|root| !root.difference.is_empty()).map(difference);
    for section in
        table(report).into_iter().chain(problems).chain(findings).chain(unchecked).chain(folded).chain(differences)
    {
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

pub fn verdict(report: &Report, fails: impl Fn(&Entry) -> bool) -> &'static str {
    if !report.problems.is_empty() {
        "Could not check everything."
    } else if report.entries.iter().any(fails) || report.fails_on_unchecked && !report.unchecked.is_empty() {
        "Fails."
    } else if report.unchecked.is_empty() {
        "Passes."
    } else {
        "Passes, as far as it could be checked."
    }
}

/// The roots that the branch changes, those with errors first.
fn table(report: &Report) -> Option<String> {
    let findings = |root: &ChangedRoot, severity: Severity| {
        let own = report.entries.iter().filter(|entry| entry.roots.contains(&root.name));
        own.filter(|entry| entry.judged.severity() == severity).count()
    };
    let mut rows: Vec<_> = (report.changed_roots.iter())
        .map(|root| (findings(root, Severity::Error), findings(root, Severity::Warning), root))
        .collect();
    if rows.is_empty() {
        return None;
    }
    rows.sort_by_key(|(errors, warnings, _)| Reverse((*errors, *warnings)));
    let mut text = "\n| Application | Change | Errors | Warnings |\n|---|---|---|---|\n".to_owned();
    for (errors, warnings, root) in rows.iter().take(TABLE_ROWS) {
        let objects = count(root.objects, "object");
        let change = match root.change {
            RootChange::Added => format!("new, with {objects}"),
            RootChange::Changed => format!("{objects} changed"),
            RootChange::Removed => format!("removed, with {objects}"),
            RootChange::NotRendered => "not rendered".to_owned(),
        };
        text += &format!("| {} | {change} | {errors} | {warnings} |\n", code(&root.name));
    }
    if rows.len() > TABLE_ROWS {
        text += &format!("| and {} more | | | |\n", rows.len() - TABLE_ROWS);
    }
    Some(text)
}

fn difference(root: &ChangedRoot) -> String {
    let mut lines: Vec<String> = root.difference.lines().take(DIFFERENCE_LINES).map(printable).collect();
    let more = root.difference.lines().count() - lines.len();
    if more > 0 {
        lines.push(format!("# and {}; `foregate render` prints the whole root", count(more, "more line")));
    }
    let title = format!("What changes in {}", code(&root.name));
    format!("\n<details><summary>{title}</summary>\n\n{}\n</details>\n", fenced("diff", &lines.join("\n")))
}

fn section(group: &[Entry], report: &Report) -> Option<String> {
    let (entry, others) = group.split_first()?;
    let mut lines = vec![entry.explanation_in(report.layout)];
    lines.extend(entry.location.as_ref().map(|at| format!("in: {}:{}", printable(&at.file), at.line)));
    lines.extend(causes::other_victims(others).map(|line| printable(&line)));
    let link = match (&report.web_address, entry.place()) {
        (Some(address), Some((file, line))) => {
            let path = utf8_percent_encode(&file, IN_A_PATH);
            format!("[{}]({address}{path}#L{line})\n\n", code(&format!("{file}:{line}")))
        }
        _ => String::new(),
    };
    Some(format!("\n### {}: `{}`\n\n{link}{}", entry.level(), entry.judged.rule, block(&lines.join("\n"))))
}

/// Text within a line. Markdown still acts inside this tag, so each sign is written as its number.
fn code(text: &str) -> String {
    let escape = |c: char| {
        if c.is_alphanumeric() || " /.,-".contains(c) { c.to_string() } else { format!("&#{};", u32::from(c)) }
    };
    format!("<code>{}</code>", printable(text).chars().map(escape).collect::<String>())
}

fn block(text: &str) -> String {
    fenced("text", text)
}

/// The fence is longer than any run of backticks in the text, so the text cannot close it.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}{language}\n{text}\n{fence}\n")
}
