//! `--format text`. It is written with colour, which the output stream strips where it is not wanted.

use std::io;
use std::io::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use foregate_model::values::text::{list, printable};

use crate::chain::Chain;
use crate::{Entry, Report, causes, readiness, summary, verdict, workloads};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    if let Some(chain) = &report.chain {
        return write_chain(chain, report, out);
    }
    if let Some(rows) = &report.workloads {
        writeln!(out, "{}\n", workloads::table(rows).join("\n"))?;
    }
    for (entry, others) in report.groups().filter_map(<[Entry]>::split_first) {
        writeln!(out, "{}\n", render(entry, others, report.roots > 1))?;
    }
    let remarks = [summary::remarks(report), summary::unchecked(report)].concat();
    let table = readiness::table(report);
    let gap = vec![String::new(); usize::from(!table.is_empty())];
    let verdict = Vec::from_iter(verdict::of(report).map(|verdict| format!("Verdict: {verdict}.")));
    let ending =
        [remarks, gap.clone(), table, gap, summary::enforcement(report), vec![summary::totals(report)], verdict];
    ending.iter().flatten().try_for_each(|line| writeln!(out, "{line}"))
}

/// The root cause comes last, where the reader's eye is, and only there.
fn write_chain(chain: &Chain, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut sections = vec![chain.tree()];
    let mut ending = chain.conclusion(report);
    for (entry, others) in report.groups().filter_map(<[Entry]>::split_first) {
        if chain.is_told_by(entry) {
            ending = vec!["Root cause:".to_owned(), render(entry, others, false)];
        } else {
            sections.push(vec![render(entry, others, false)]);
        }
    }
    sections.extend([summary::remarks(report), chain.changes(), chain.logs(), ending]);
    let sections: Vec<String> =
        sections.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n")).collect();
    writeln!(out, "{}", sections.join("\n\n"))
}

fn render(Entry { judged, location, roots, .. }: &Entry, others: &[Entry], names_roots: bool) -> String {
    let finding = &judged.finding;
    let level = if judged.is_error() { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(printable(judged.message())).id(judged.rule));
    let mut notes: Vec<String> = finding.evidence.iter().map(printable).collect();
    match location {
        Some(at) if at.excerpt.is_empty() => {
            group = group.element(Origin::path(printable(&at.file)).line(at.line));
            if !finding.field.steps().is_empty() {
                notes.insert(0, format!("at {}", printable(finding.field.to_string())));
            }
        }
        Some(at) => {
            let shown = |range| printable(at.excerpt.get(range).unwrap_or_default());
            let span = shown(0..at.highlight.start).len()..shown(0..at.highlight.end).len();
            let note = Some(printable(&finding.note)).filter(|note| !note.is_empty());
            let mark = AnnotationKind::Primary.span(span).label(note);
            group = group.element(
                Snippet::source(printable(&at.excerpt)).line_start(at.line).path(printable(&at.file)).annotation(mark),
            );
        }
        None if finding.field.steps().is_empty() => {}
        None => notes.insert(0, format!("at {}", printable(finding.field.to_string()))),
    }
    notes.push(format!("fix: {}", printable(&finding.fix)));
    let roots = roots.iter().chain(others.iter().flat_map(|other| &other.roots));
    if names_roots {
        notes.push(printable(format!("in {}", list(roots))));
    }
    notes.extend(causes::other_victims(others).map(|line| printable(&line)));
    Renderer::styled().render(&[group.elements(notes.into_iter().map(|note| Level::NOTE.no_name().message(note)))])
}
