//! Finds the keys that are written twice in one map.

use foldhash::HashMap;
use foregate_model::FieldPath;
use foregate_model::kinds::manifest::Ignored;
use foregate_model::values::field::Step;
use foregate_validation::Completeness;
use serde_json::Value;

use crate::location::SourceFile;
use crate::yaml::{Data, Node, Pair};

/// How many are kept of one document.
const KEPT: usize = 100;

pub struct Duplicate {
    /// From the top of the document.
    field: FieldPath,
    lines_above: usize,
}

/// Those whose first value is lost.
pub fn find(root: &Node, file: &SourceFile) -> Vec<Duplicate> {
    let mut search = Search { file, steps: Vec::new(), found: Vec::new() };
    search.node(root);
    search.found
}

/// Those of the object that lies `within` the document.
pub fn of_object(duplicates: &[Duplicate], within: &FieldPath) -> Vec<Ignored> {
    let own = |duplicate: &Duplicate| {
        let field = duplicate.field.steps().strip_prefix(within.steps())?.iter().cloned().collect();
        Some(Ignored::DuplicateKey { field, lines_above: duplicate.lines_above })
    };
    duplicates.iter().filter_map(own).collect()
}

struct Search<'a> {
    file: &'a SourceFile,
    /// The way to the present node: a key, or else a position in a list.
    steps: Vec<(Option<&'a str>, usize)>,
    found: Vec<Duplicate>,
}

impl<'a> Search<'a> {
    /// What an alias stands for is searched where it is written.
    fn node(&mut self, node: &'a Node) {
        match &node.data {
            Data::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.steps.push((None, index));
                    self.node(item);
                    self.steps.pop();
                }
            }
            Data::Map(pairs) => self.map(pairs),
            Data::Scalar(_) | Data::Alias(_) => {}
        }
    }

    fn map(&mut self, pairs: &'a [Pair]) {
        // A winner is taken out once its key is reported.
        let mut winners: HashMap<&str, Option<&Pair>> = HashMap::default();
        for pair in pairs.iter().rev().filter(|pair| !pair.is_merge) {
            self.steps.push((Some(&pair.key), 0));
            match winners.get_mut(pair.key.as_str()) {
                Some(slot) => {
                    if let Some(winner) = slot.take_if(|winner| self.is_lost(pair, winner)) {
                        self.report(pair, winner);
                    }
                }
                None => {
                    winners.insert(&pair.key, Some(pair));
                    self.node(&pair.value);
                }
            }
            self.steps.pop();
        }
    }

    fn is_lost(&self, first: &Pair, winner: &Pair) -> bool {
        let value = first.value.to_json();
        let matters = match &value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            // A template writes a label twice so that the second can override the first.
            scalar => !scalar.is_null() && scalar != "" && self.file.completeness() != Completeness::Whole,
        };
        matters && value != winner.value.to_json()
    }

    fn report(&mut self, lost: &Pair, winner: &Pair) {
        if self.found.len() < KEPT {
            let step =
                |(key, index): &(Option<&str>, usize)| key.map_or(Step::Index(*index), |key| Step::Key(key.to_owned()));
            let line = |pair: &Pair| self.file.position(pair.key_span.start).0;
            let lines_above = line(winner).saturating_sub(line(lost));
            self.found.push(Duplicate { field: self.steps.iter().map(step).collect(), lines_above });
        }
    }
}
