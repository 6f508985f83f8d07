//! The tree that `why` prints, and its conclusion.

use annotate_snippets::renderer::AnsiColor;
use foregate_engine::why::{Cause, Link, State};
use foregate_model::values::text::printable;

pub struct Chain {
    pub(crate) links: Vec<Link>,
    pub(crate) cause: Option<Cause>,
}

impl Chain {
    pub fn is_broken(&self) -> bool {
        self.links.iter().any(|link| link.state == State::Broken)
    }

    pub(crate) fn tree(&self) -> Vec<String> {
        // For each depth above a link, whether more links follow there.
        let mut open: Vec<bool> = Vec::new();
        let line = |(at, link): (usize, &Link)| {
            let next = self.links.iter().skip(at + 1).find(|later| later.depth <= link.depth);
            open.truncate(link.depth);
            open.push(next.is_some_and(|next| next.depth == link.depth));
            let stem = |(depth, is_open): (usize, &bool)| match (depth == link.depth, is_open) {
                (true, true) => "├─ ",
                (true, false) => "└─ ",
                (false, true) => "│  ",
                (false, false) => "   ",
            };
            let branches: String = open.iter().enumerate().skip(1).map(stem).collect();
            let (word, colour) = match link.state {
                State::Ok => ("ok", AnsiColor::Green),
                State::Unknown => ("unknown", AnsiColor::Yellow),
                State::Broken => ("broken", AnsiColor::Red),
            };
            let style = colour.on_default().bold();
            format!("{style}{word:7}{style:#} {branches}{}", printable(format!("{} {}", link.object, link.detail)))
        };
        self.links.iter().enumerate().map(line).collect()
    }

    pub(crate) fn conclusion(&self) -> Vec<String> {
        let is_sure = self.links.iter().all(|link| link.state == State::Ok);
        match &self.cause {
            Some(cause) => {
                vec![printable(format!("Root cause: {}", cause.message)), printable(format!("Cure: {}", cause.fix))]
            }
            None if self.is_broken() => vec!["A link is broken, and no rule that is switched on says why.".to_owned()],
            None if is_sure => vec!["All that can be seen is well.".to_owned()],
            None => vec!["Nothing that can be seen is broken, but some links are unknown.".to_owned()],
        }
    }
}
