//! `--format text`. It is written with colour, which the output stream strips where it is not wanted.

use std::io;
use std::io::Write;

use annotate_snippets::renderer::AnsiColor;
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use foregate_model::values::text::{count, list, printable};

use crate::chain::Chain;
use crate::{Entry, Layout, Report, causes, readiness, summary, workloads};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    if let Some(chain) = &report.chain {
        return write_chain(chain, report, out);
    }
    let layout = report.layout;
    if let Some(rows) = &report.workloads {
        writeln!(out, "{}\n", workloads::table(rows, layout).join("\n"))?;
    }
    for (entry, others) in report.groups().filter_map(<[Entry]>::split_first) {
        writeln!(out, "{}\n", render(entry, others, report))?;
    }
    if let Some(line) = hidden_details(report) {
        writeln!(out, "{line}")?;
    }
    let remarks = wrapped([summary::remarks(report), summary::unchecked(report)].concat(), layout);
    let table = readiness::table(report);
    let gap = |is_needed: bool| vec![String::new(); usize::from(is_needed)];
    let before_table = gap(!table.is_empty() && (!remarks.is_empty() || hidden_details(report).is_some()));
    let after_table = gap(!table.is_empty());
    let ending = [remarks, before_table, table, after_table, wrapped(summary::conclusion(report), layout)];
    ending.iter().flatten().try_for_each(|line| writeln!(out, "{line}"))
}

/// The root cause comes last, where the reader's eye is, and only there.
fn write_chain(chain: &Chain, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let layout = report.layout;
    let mut sections = vec![chain.tree(layout)];
    let mut ending = wrapped(chain.conclusion(report), layout);
    for (entry, others) in report.groups().filter_map(<[Entry]>::split_first) {
        if chain.is_told_by(entry) {
            ending = vec!["Root cause:".to_owned(), render(entry, others, report)];
        } else {
            sections.push(vec![render(entry, others, report)]);
        }
    }
    let remarks = hidden_details(report).into_iter().chain(summary::remarks(report)).collect();
    sections.extend([wrapped(remarks, layout), chain.changes(), chain.logs(), ending]);
    sections.retain(|lines| !lines.is_empty());
    writeln!(out, "{}", Vec::from_iter(sections.iter().map(|lines| lines.join("\n"))).join("\n\n"))
}

fn wrapped(lines: Vec<String>, layout: Layout) -> Vec<String> {
    lines.iter().map(|line| layout.paragraph(line, "", "  ")).collect()
}

fn render(entry: &Entry, others: &[Entry], report: &Report) -> String {
    let Entry { judged, location, roots, .. } = entry;
    let finding = &judged.finding;
    let layout = report.layout;
    let level = if judged.is_error() { Level::ERROR } else { Level::WARNING };
    let title = layout.after(format!("{}[{}]: ", entry.level(), judged.rule).len(), &printable(judged.message()));
    let mut group = Group::with_title(level.primary_title(title).id(judged.rule));
    let mut notes: Vec<String> = layout.evidence(finding).map(printable).collect();
    match location {
        Some(at) if at.excerpt.is_empty() => {
            group = group.element(Origin::path(printable(&at.file)).line(at.line));
            if !finding.field.steps().is_empty() {
                notes.insert(0, format!("at {}", printable(&finding.field)));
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
        None => group = group.element(Origin::path(printable(&finding.field))),
    }
    let roots = roots.iter().chain(others.iter().flat_map(|other| &other.roots));
    if report.roots > 1 {
        notes.push(printable(format!("in {}", list(roots))));
    }
    notes.extend(causes::other_victims(others).map(|line| printable(&line)));

    // A note follows the column of line numbers and " = ".
    let margin = location.as_ref().map_or(1, |at| at.line.to_string().len()) + " = ".len();
    let notes = notes.iter().map(|note| Level::NOTE.no_name().message(layout.after(margin, note)));
    let mut renderer = Renderer::styled();
    if let Some(width) = layout.width {
        renderer = renderer.term_width(width);
    }
    let style = AnsiColor::BrightCyan.on_default().bold();
    let help = layout.paragraph(&printable(&finding.fix), &format!("{style}help{style:#}: "), "      ");
    format!("{}\n{help}", renderer.render(&[group.elements(notes)]))
}

/// Says what `--verbose` would add.
fn hidden_details(report: &Report) -> Option<String> {
    let shown = report.groups().filter_map(<[Entry]>::first);
    let details = shown.flat_map(|entry| &entry.judged.finding.evidence).filter(|line| line.is_detail()).count();
    if report.layout.is_verbose || details == 0 {
        return None;
    }
    Some(format!("--verbose shows {} of evidence.", count(details, "more line")))
}
