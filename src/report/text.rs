//! `--format text`. It is written with colour, which the output stream strips where it is not wanted.

use std::collections::BTreeMap;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Entry, Report};
use crate::engine::batch::Severity;
use crate::model::text::{count, list, printable};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for entry in &report.entries {
        writeln!(out, "{}\n", render(entry))?;
    }
    let mut skipped: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    report.skipped.iter().for_each(|(rule, why)| skipped.entry(why).or_default().push(rule));
    for (why, rules) in skipped {
        writeln!(out, "Skipped {}: {}.", list(rules), printable(why))?;
    }
    if report.not_kubernetes > 0 {
        writeln!(out, "Skipped {} that Kubernetes would not take.", count(report.not_kubernetes, "document"))?;
    }
    let (errors, warnings) = (report.count(Severity::Error), report.count(Severity::Warning));
    writeln!(
        out,
        "{} and {} in {}.",
        count(errors, "error"),
        count(warnings, "warning"),
        count(report.objects, "object")
    )
}

fn render(Entry { severity, judged, location }: &Entry) -> String {
    let finding = &judged.finding;
    let level = if *severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(printable(&judged.message())).id(judged.rule));
    let mut notes: Vec<String> = finding.evidence.iter().map(|line| printable(line)).collect();
    match location {
        Some(at) => {
            let shown = |range| printable(at.excerpt.get(range).unwrap_or_default());
            let span = shown(0..at.highlight.start).len()..shown(0..at.highlight.end).len();
            let note = Some(printable(&finding.note)).filter(|note| !note.is_empty());
            let mark = AnnotationKind::Primary.span(span).label(note);
            group = group.element(
                Snippet::source(printable(&at.excerpt)).line_start(at.line).path(printable(&at.file)).annotation(mark),
            );
        }
        None => notes.insert(0, format!("at {}", printable(&finding.field.to_string()))),
    }
    notes.push(format!("fix: {}", printable(&finding.fix)));
    Renderer::styled().render(&[group.elements(notes.into_iter().map(|note| Level::NOTE.no_name().message(note)))])
}
