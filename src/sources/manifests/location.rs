//! Finds the place in a file where a field was written.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::unfinished::Placeholder;
use super::yaml::{self, Data, Node};
use super::{private, text};
use crate::model::FieldPath;
use crate::model::field::Step;

pub struct SourceFile {
    /// As it is shown to the user.
    pub name: String,
    /// `None` for text that is not in a file.
    pub path: Option<PathBuf>,
    /// The kustomization that the text was built from.
    pub built_from: Option<PathBuf>,
    pub text: String,

    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    pub fn new(name: String, text: String) -> Self {
        Self { name, path: None, built_from: None, text, line_starts: OnceLock::new() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = text::read(path)?;
        Ok(if path == Path::new(super::STANDARD_INPUT) {
            Self::new("<stdin>".to_owned(), text)
        } else {
            Self { path: Some(path.to_owned()), ..Self::new(path.display().to_string(), text) }
        })
    }

    /// The line and column of a byte offset, from 1.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let (line, start) = self.line_at(offset);
        (line, self.text.get(start..offset).map_or(0, |before| before.chars().count()) + 1)
    }

    fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            let end = if self.text.trim_end().contains('\n') { '\n' } else { '\r' };
            [0].into_iter().chain(self.text.match_indices(end).map(|(at, _)| at + 1)).collect()
        });
        let line = starts.partition_point(|start| *start <= offset);
        (line, starts.get(line - 1).copied().unwrap_or(0))
    }
}

/// The line and column of a byte offset, from 1.
pub fn position(text: &str, offset: usize) -> (usize, usize) {
    SourceFile::new(String::new(), text.to_owned()).position(offset)
}

/// One document of a file. Its tree is built again only if a finding needs it, which few do.
pub struct Document {
    pub file: Arc<SourceFile>,
    pub range: Range<usize>,
    tree: OnceLock<Option<Node>>,
}

impl Document {
    pub fn new(file: &Arc<SourceFile>, range: Range<usize>) -> Arc<Self> {
        Arc::new(Self { file: file.clone(), range, tree: OnceLock::new() })
    }

    pub fn text(&self) -> &str {
        self.file.text.get(self.range.clone()).unwrap_or_default()
    }
}

/// Where an object was read.
#[derive(Clone)]
pub struct Origin {
    pub document: Arc<Document>,
    /// The way from the document's root to the object, through any Lists.
    pub within: FieldPath,
    pub placeholders: Vec<Placeholder>,
}

/// A place in a file, with as much of its line as is safe to show.
#[derive(Clone, Debug)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The file and line that a code host can show: these, or the top of a kustomization.
    pub in_repository: Option<(String, usize)>,
    /// The field's own key and value. The rest of the line could be a secret's.
    pub excerpt: String,
    /// The bytes of `excerpt` to point at.
    pub highlight: Range<usize>,
}

/// An excerpt is indented like its line only up to this many bytes.
const INDENT_LIMIT: usize = 80;

impl Origin {
    pub fn of(document: Arc<Document>) -> Self {
        Self { document, within: FieldPath::default(), placeholders: Vec::new() }
    }

    /// The place of a field or, if it is not written, of the nearest thing around it.
    pub fn locate(&self, field: &FieldPath) -> Location {
        let Document { file, range, tree } = self.document.as_ref();
        let root = tree.get_or_init(|| yaml::tree(&file.text, range.clone())).as_ref();
        let object = root.map(|root| descend(root, self.within.steps()).node);
        let found = object.map(|object| match descend(object, field.steps()) {
            Found { key: None, depth: 0, .. } => {
                Found { depth: 0, ..descend(object, FieldPath::of("metadata.name").steps()) }
            }
            found => found,
        });
        let spans = |found: Found| {
            let steps = field.steps().iter().take(found.depth);
            found.spans(
                steps.filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None }).collect(),
            )
        };
        let (shown, marked) = found.map_or((range.start..range.start, range.start..range.start), spans);

        let (line, line_start) = file.line_at(marked.start);
        let start = shown.start.max(line_start);
        let written = file
            .text
            .get(start..shown.end.max(start))
            .unwrap_or_default()
            .split(yaml::is_line_break)
            .next()
            .unwrap_or_default()
            .trim_end();
        let before = file.text.get(line_start..start).filter(|before| before.len() <= INDENT_LIMIT).unwrap_or_default();
        let indent = if before.trim_matches([' ', '-']).is_empty() {
            before.to_owned()
        } else {
            " ".repeat(before.chars().count())
        };
        let within = |offset: usize| indent.len() + offset.saturating_sub(start).min(written.len());
        let highlight = within(marked.start)..within(marked.end);
        let built_from = || file.built_from.as_ref().map(|path| (path.display().to_string(), 1));
        Location {
            in_repository: file.path.as_ref().map(|_| (file.name.clone(), line)).or_else(built_from),
            file: file.name.clone(),
            line,
            column: file.position(marked.start).1,
            excerpt: indent + written,
            highlight,
        }
    }
}

struct Found<'a> {
    node: &'a Node,
    key: Option<Range<usize>>,
    /// How many steps of the path exist.
    depth: usize,
}

impl<'a> Found<'a> {
    /// What to show, and what to point at in it. `keys` are those that lead to it.
    fn spans(&self, mut keys: Vec<&'a str>) -> (Range<usize>, Range<usize>) {
        let value = self.node.span.clone();
        match (&self.node.data, &self.key) {
            (Data::Scalar(scalar), key) if !scalar.is_null() && !private::is_private(&keys) => {
                (key.as_ref().map_or(value.start, |key| key.start)..value.end, value)
            }
            (_, Some(key)) => (key.start..key.end + 1, key.clone()),
            (Data::Map(pairs), None) => {
                match pairs.iter().find(|pair| pair.key == "name" || pair.key == "key").or(pairs.first()) {
                    Some(pair) => {
                        keys.push(&pair.key);
                        Found { node: &pair.value, key: Some(pair.key_span.clone()), depth: 0 }.spans(keys)
                    }
                    None => (value.clone(), value),
                }
            }
            _ => (value.start..value.start, value.start..value.start),
        }
    }
}

fn descend<'a>(root: &'a Node, steps: &[Step]) -> Found<'a> {
    let mut found = Found { node: root, key: None, depth: 0 };
    for step in steps {
        let next = match step {
            Step::Key(key) => found.node.pair(key).map(|pair| (&pair.value, Some(pair.key_span.clone()))),
            Step::Index(index) => found.node.items().get(*index).map(|item| (item, None)),
        };
        let Some((node, key)) = next else { break };
        found = Found { node, key, depth: found.depth + 1 };
    }
    found
}
