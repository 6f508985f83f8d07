//! What was suppressed and by what, and the exceptions that suppress nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::Report;
use crate::engine::{Silencer, Suppressed};
use crate::model::text::{count, list, printable};

/// A line for each annotation. The configuration may hide thousands of findings, so those are counted.
pub fn lines(report: &Report) -> Vec<String> {
    let (mut lines, mut configured) = (Vec::new(), BTreeMap::<&str, (usize, BTreeSet<&str>)>::new());
    for Suppressed { judged, by, reason, until } in &report.suppressed {
        if *by == Silencer::Configuration {
            let (number, rules) = configured.entry(reason.as_deref().unwrap_or_default()).or_default();
            *number += 1;
            rules.insert(judged.rule);
            continue;
        }
        let until = until.as_ref().map_or_else(|| "with no end".to_owned(), |day| format!("until {day}"));
        let reason = reason.as_ref().map_or_else(|| "no reason is given".to_owned(), |reason| format!("{reason:?}"));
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
    lines.iter().map(|line| printable(line)).collect()
}
