//! Makes one report of the roots' findings, in which nothing is said twice.

use std::collections::{HashMap, HashSet};

use foregate_engine::{Fault, Lapse};

use crate::{Entry, Report};

impl Report {
    /// Also gives the findings their fingerprints and their order.
    pub fn merged(mut self) -> Self {
        let mut entries = Vec::<Entry>::new();
        let mut positions = HashMap::new();
        let mut repeats: HashMap<Fault, usize> = HashMap::new();
        for entry in self.entries {
            let judged = &entry.judged;
            let line = line_of(&entry).map(|(file, line)| (file.to_owned(), line));
            let fault = judged.fault();
            let whole = (
                fault.clone(),
                entry.judged.severity(),
                judged.action(),
                judged.finding.outcome.clone(),
                judged.finding.field.clone(),
                line,
            );
            let position = *positions.entry(whole).or_insert(entries.len());
            match entries.get_mut(position).filter(|same| same.roots.last() != entry.roots.last()) {
                Some(same) => same.roots.extend(entry.roots),
                None => {
                    let repeat = repeats.entry(fault.clone()).and_modify(|seen| *seen += 1).or_default();
                    entries.push(Entry { fingerprint: entry.judged.fingerprint(*repeat), ..entry });
                }
            }
        }
        let mut firsts = HashMap::new();
        let mut ranked: Vec<_> = entries.into_iter().enumerate().collect();
        for (rank, entry) in &mut ranked {
            if let Some((file, line)) = line_of(entry)
                && self.roots > 1
            {
                *rank = *firsts.entry((entry.judged.rule, file.to_owned(), line)).or_insert(*rank);
            }
        }
        ranked.sort_by_key(|(rank, entry)| (entry.judged.severity(), *rank));
        self.entries = ranked.into_iter().map(|(_, entry)| entry).collect();

        // An exception in a base may be needed by one overlay alone.
        let needed: HashSet<_> =
            self.suppressed.iter().map(|each| (each.judged.object.kind, &each.judged.object.name)).collect();
        let may_be_needed = |kind, name| self.roots > 1 && needed.contains(&(kind, name));
        let lapsed = self
            .lapsed
            .iter()
            .filter(|each| each.lapse != Lapse::Unused || !may_be_needed(each.object.kind, &each.object.name));
        self.lapsed = lapsed.cloned().collect();
        once(&mut self.lapsed, |each| each.message());
        once(&mut self.suppressed, |each| format!("{} {} {:?}", each.judged.rule, each.judged.message(), each.by));
        once(&mut self.notes, String::clone);
        once(&mut self.problems, ToString::to_string);
        once(&mut self.unchecked, |each| format!("{each} {:?}", each.place));
        self
    }
}

fn once<Item>(items: &mut Vec<Item>, key: impl Fn(&Item) -> String) {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(key(item)));
}

fn line_of(entry: &Entry) -> Option<(&str, usize)> {
    entry.location.as_ref().map(|at| (at.file.as_str(), at.line))
}

/// Whether one line gives two roots the same fault, though their objects have other names.
pub fn share_a_line(one: &Entry, other: &Entry) -> bool {
    let cause = |entry: &Entry| {
        (
            entry.judged.severity(),
            entry.judged.rule,
            entry.judged.object.kind,
            entry.judged.finding.field.without_positions(),
        )
    };
    let is_traced = one.location.as_ref().is_some_and(|at| at.line > 1);
    is_traced && one.roots != other.roots && line_of(one) == line_of(other) && cause(one) == cause(other)
}
