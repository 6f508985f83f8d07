//! A schema's regular expressions, within a limit on the work that they take.

use std::cell::Cell;
use std::sync::OnceLock;

use regex_lite::{Regex, RegexBuilder};

/// In bytes of compiled program. The first that a pattern fits is the measure of its size.
const SIZES: [usize; 4] = [1 << 11, 1 << 14, 1 << 17, 1 << 20];
/// About how many of those bytes make one state.
const STATE: usize = 32;

/// The steps that the patterns and the CEL rules of one object may take.
pub struct WorkLimit(Cell<u64>);

impl WorkLimit {
    const FULL: u64 = 50_000_000;

    /// False, with nothing spent, if there is not that much left.
    pub fn spend(&self, steps: u64) -> bool {
        self.0.get().checked_sub(steps).inspect(|left| self.0.set(*left)).is_some()
    }
}

impl Default for WorkLimit {
    fn default() -> Self {
        Self(Cell::new(Self::FULL))
    }
}

pub struct Pattern {
    pub source: String,
    /// With its number of states. A large CRD has hundreds of patterns, and an object meets a few.
    compiled: OnceLock<Option<(Regex, u64)>>,
}

impl Pattern {
    pub fn new(source: &str) -> Self {
        Self { source: source.to_owned(), compiled: OnceLock::new() }
    }

    /// As in Go, `\d`, `\w` and `\s` match only ASCII.
    fn compiled(&self) -> Option<&(Regex, u64)> {
        let compile = |size: usize| {
            let regex = RegexBuilder::new(&self.source).size_limit(size).build().ok()?;
            Some((regex, (size / STATE) as u64))
        };
        self.compiled.get_or_init(|| SIZES.into_iter().find_map(compile)).as_ref()
    }

    /// A search takes at most this many steps for each byte. `None` if it is too large, or has syntax that only Go has.
    pub fn states(&self) -> Option<u64> {
        self.compiled().map(|(_, states)| *states)
    }

    /// `None` if it cannot be compiled, or would take too long.
    pub fn matches(&self, text: &str, work_limit: &WorkLimit) -> Option<bool> {
        let (regex, states) = self.compiled()?;
        if work_limit.spend((text.len() as u64 + 1) * states) { Some(regex.is_match(text)) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_given_up_where_it_would_take_long() {
        let matches = |source: &str, text: &str| Pattern::new(source).matches(text, &WorkLimit::default());
        assert_eq!(matches("^(a+)+$", &format!("{}b", "a".repeat(10_000))), Some(false));
        assert_eq!(matches("(a{1000}){1000}", "a"), None);
        assert_eq!(matches("a{900}b", &"a".repeat(1 << 20)), None);
        assert_eq!(matches(r"^\d$", "٣"), Some(false));
    }
}
