//! Denials and warnings as kubectl shows them.

use std::fmt::Write;

use foregate_engine::{IGNORE_ANNOTATION, Judged};
use foregate_model::values::text::printable;

/// The API server may cut a warning at 256 characters.
const WARNING_LIMIT: usize = 255;
/// All the warnings of a reply share 4,096 characters, and other webhooks want some.
const WARNINGS_LIMIT: usize = 3_000;
/// A denial lists this many faults in full.
const DENIAL_LIMIT: usize = 20;

/// Every fault at once, each in the shape that `check` gives it without `--verbose`.
pub fn denial(denied: &[&Judged], may_override: impl Fn(&str) -> bool) -> String {
    let mut text = String::new();
    for judged in denied.iter().take(DENIAL_LIMIT) {
        let _ = write!(text, "\n[{}] {}", judged.rule, printable(judged.message()));
        let finding = &judged.finding;
        if !finding.field.steps().is_empty() {
            let _ = write!(text, "\n --> {}", printable(&finding.field));
        }
        for line in finding.evidence.iter().filter(|line| !line.is_detail()) {
            let _ = write!(text, "\n  = {}", printable(line));
        }
        let _ = write!(text, "\nhelp: {}", printable(&finding.fix));
    }
    if denied.len() > DENIAL_LIMIT {
        let _ = write!(text, "\nand {} more; `foregate check --live` lists them all", denied.len() - DENIAL_LIMIT);
    }
    let rules = || denied.iter().map(|judged| judged.rule);
    let _ = match rule_list(rules().filter(|rule| !may_override(rule))).as_str() {
        "" => write!(text, "\nTo apply it anyway, annotate it with {IGNORE_ANNOTATION}: \"{}\"", rule_list(rules())),
        fixed => {
            write!(text, "\n{IGNORE_ANNOTATION} cannot silence {fixed}, which the configuration lists under noOverride")
        }
    };
    text
}

/// Rule ids as the annotation takes them.
pub fn rule_list<'a>(rules: impl IntoIterator<Item = &'a str>) -> String {
    let mut rules: Vec<&str> = rules.into_iter().collect();
    rules.sort_unstable();
    rules.dedup();
    rules.join(",")
}

/// A finding and its cure on one line, or on two if they do not fit.
pub fn warning(judged: &Judged) -> Vec<String> {
    let would = judged.would().map(|action| format!("would {}: ", action.name())).unwrap_or_default();
    let message = would + &judged.message();
    let fix = &judged.finding.fix;
    match line(judged.rule, &format!("{message}; help: {fix}")) {
        whole if !whole.ends_with('…') => vec![whole],
        _ => vec![line(judged.rule, &message), line(judged.rule, &format!("help: {fix}"))],
    }
}

/// What has kept findings from being denied and, for an unknown mutator, how to change that. Each is said once.
pub fn holds(findings: &[Judged]) -> Vec<String> {
    let mut lines = Vec::new();
    for hold in findings.iter().filter(|judged| judged.is_held()).filter_map(|judged| judged.hold.as_ref()) {
        let topic = if hold.unknown.is_some() { "weakened" } else { "not denied" };
        let why = line(topic, &format!("this only warns, since {}", hold.why));
        let cures = hold.unknown.as_ref().map(|mutator| line(topic, &format!("to enforce: {}", mutator.cures())));
        for text in [why].into_iter().chain(cures) {
            if !lines.contains(&text) {
                lines.push(text);
            }
        }
    }
    lines
}

pub fn line(topic: &str, text: &str) -> String {
    let mut line = printable(format!("foregate [{topic}] {text}"));
    if line.len() > WARNING_LIMIT {
        line.truncate(line.floor_char_boundary(WARNING_LIMIT - '…'.len_utf8()));
        line.push('…');
    }
    line
}

/// Keeps a reply's warnings within their shared budget.
pub fn within_budget(mut warnings: Vec<String>) -> Vec<String> {
    let mut total = 0;
    let fitting = warnings.iter().take_while(|warning| {
        total += warning.len();
        total <= WARNINGS_LIMIT
    });
    let kept = fitting.count();
    if kept < warnings.len() {
        let left_out = warnings.split_off(kept).len();
        warnings.push(line("more", &format!("{left_out} more warnings; `foregate check --live` lists them all")));
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_is_one_short_printable_line() {
        let warning = line("a/b", &format!("two\nlines \u{1b}[31m {}", "é".repeat(300)));
        assert!(warning.len() <= WARNING_LIMIT && warning.ends_with('…'));
        assert!(warning.starts_with("foregate [a/b] two\\nlines \\u{1b}[31m"));
    }

    #[test]
    fn warnings_over_the_budget_are_counted() {
        let warnings = within_budget(vec!["x".repeat(250); 20]);
        assert_eq!(warnings.len(), 13);
        assert!(warnings[12].contains("8 more warnings"));
    }
}
