//! The tree that `why` prints, and its conclusion.

use std::fmt;

use annotate_snippets::renderer::AnsiColor;
use foregate_engine::why::{Cause, Link, State};
use foregate_manifests::printing::HIDDEN;
use foregate_model::ObjectRef;
use foregate_model::values::text::{count, printable};
use serde::Serialize;

use crate::{Entry, Layout, Report};

/// How many changed fields of one template are listed.
const FIELDS_SHOWN: usize = 15;

/// It has no links after a `wait` that has succeeded.
#[derive(Default)]
pub struct Chain {
    /// Its trees are those of the objects that `wait` gave up on.
    pub(crate) is_of_wait: bool,
    pub(crate) links: Vec<Link>,
    pub(crate) cause: Option<Cause>,
    pub(crate) background: Background,
}

/// What is read from a live cluster once the failing workloads are known.
#[derive(Default)]
pub struct Background {
    pub changes: Vec<RevisionChange>,
    /// They may hold secrets, so only the text and the JSON have them. The other formats are made to be published.
    pub logs: Vec<Log>,
}

pub struct RevisionChange {
    pub object: ObjectRef,
    pub from: i64,
    pub to: i64,
    /// Whether the earlier revision is known to work.
    pub has_ready_pods: bool,
    pub fields: Vec<FieldChange>,
    /// How to go back to it.
    pub undo: String,
}

#[derive(Serialize)]
pub struct FieldChange {
    pub field: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

pub struct Log {
    pub pod: ObjectRef,
    pub container: String,
    pub lines: Vec<String>,
}

impl fmt::Display for FieldChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = &self.field;
        match (&self.before, &self.after) {
            (Some(_), Some(after)) if after == HIDDEN => write!(out, "{field}: changed {HIDDEN}"),
            (Some(before), Some(after)) => write!(out, "{field}: {before} -> {after}"),
            (Some(before), None) => write!(out, "{field}: removed {before}"),
            (None, after) => write!(out, "{field}: added {}", after.as_deref().unwrap_or_default()),
        }
    }
}

impl Chain {
    pub fn is_broken(&self) -> bool {
        self.links.iter().any(|link| link.state == State::Broken)
    }

    pub(crate) fn tree(&self, layout: Layout) -> Vec<String> {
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
            // A line that is too long goes on beside the stems of the links below it.
            let stems: String = open.iter().skip(1).map(|is_open| if *is_open { "│  " } else { "   " }).collect();
            let has_children = self.links.get(at + 1).is_some_and(|next| next.depth > link.depth);
            let rest = format!("{:7} {stems}{} ", "", if has_children { '│' } else { ' ' });
            let text = printable(format!("{} {}", link.object, link.detail));
            layout.paragraph(&text, &format!("{style}{word:7}{style:#} {branches}"), &rest)
        };
        self.links.iter().enumerate().map(line).collect()
    }

    pub(crate) fn changes(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for RevisionChange { object, from, to, has_ready_pods, fields, undo } in &self.background.changes {
            let which = if *has_ready_pods { "which still serves" } else { "the one before" };
            lines.push(format!("What changed in {object} from revision {from}, {which}, to {to}:"));
            lines.extend(fields.iter().take(FIELDS_SHOWN).map(|field| format!("  {field}")));
            if fields.len() > FIELDS_SHOWN {
                lines.push(format!("  and {}", count(fields.len() - FIELDS_SHOWN, "more field")));
            }
            lines.push(format!("To go back: {undo}"));
        }
        lines.iter().map(printable).collect()
    }

    pub fn logs(&self) -> Vec<String> {
        let mut all = Vec::new();
        for Log { pod, container, lines } in &self.background.logs {
            let how = if lines.is_empty() { "printed nothing." } else { "printed last:" };
            all.push(format!("Container {container} of {pod} {how}"));
            // With the bar in front, no CI runner takes a line for a command of its own.
            all.extend(lines.iter().map(|line| format!("  | {line}")));
        }
        all.iter().map(printable).collect()
    }

    /// Whether this finding is the root cause.
    pub(crate) fn is_told_by(&self, entry: &Entry) -> bool {
        self.cause.as_ref().is_some_and(|cause| cause.message == entry.judged.message())
    }

    /// For where no finding is the root cause.
    pub(crate) fn conclusion(&self, report: &Report) -> Vec<String> {
        let line = match &self.cause {
            Some(cause) => {
                return vec![
                    printable(format!("Root cause: {}", cause.message)),
                    printable(format!("help: {}", cause.fix)),
                ];
            }
            None if self.links.is_empty() && report.objects == 0 => "Done: there was nothing to wait for.".to_owned(),
            None if self.links.is_empty() => format!("Done: {} ready.", count(report.objects, "object")),
            None if self.is_broken() => "A link is broken, and no rule that is switched on says why.".to_owned(),
            None if !report.entries.is_empty() => "No link is known to be broken, but see the warnings.".to_owned(),
            None if self.links.iter().all(|link| link.state == State::Ok) => "All that can be seen is well.".to_owned(),
            None => "Nothing that can be seen is broken, but some links are unknown.".to_owned(),
        };
        vec![line]
    }

    /// The tree without colour, and what changed, for formats that list the findings in their own way.
    pub(crate) fn plain(&self) -> Vec<String> {
        let tree = self.tree(Layout::default()).into_iter().map(|line| anstream::adapter::strip_str(&line).to_string());
        tree.chain(self.changes()).collect()
    }
}
