//! What was suppressed and by what, and the exceptions that suppress nothing.

use std::collections::{BTreeMap, BTreeSet};

use foregate_engine::{Suppressed, SuppressedBy};
use foregate_model::values::text::{count, list, printable};

use crate::Report;

/// A line for each annotation. The configuration may hide thousands of findings, so those are counted.
pub fn lines(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    let mut configured = BTreeMap::<&str, (usize, BTreeSet<&str>)>::new();
    for Suppressed { judged, by, reason, until } in &report.suppressed {
        if *by == SuppressedBy::Configuration {
            let (number, rules) = configured.entry(reason.as_deref().unwrap_or_default()).or_default();
            *number += 1;
            rules.insert(judged.rule);
            continue;
        }
        let until = match until.as_ref() {
            Some(day) => format!("until {day}"),
            None => "with no end".to_owned(),
        };
        let reason = match reason.as_ref() {
            Some(reason) => format!("{reason:?}"),
            None => "no reason is given".to_owned(),
        };
        lines.push(format!("Suppressed by annotation, {until}: {} on {}; {reason}.", judged.rule, judged.object));
    }
    lines.dedup();
    lines.extend(configured.iter().map(|(reason, (number, rules))| {
        format!("Suppressed by the configuration, since {reason}: {} of {}.", count(*number, "finding"), list(rules))
    }));
    lines.extend(report.lapsed.iter().map(|each| {
        format!("The exception for {} on {} {}", each.rule, each.object, each.why)
            + if each.why.ends_with('?') { "" } else { "." }
    }));
    lines.iter().map(printable).collect()
}
