//! Reads manifests from files, directories and standard input.

mod documents;
pub mod location;
pub mod text;
pub mod yaml;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use self::location::{Origin, SourceFile};
use super::snapshot;
use crate::model::Object;

pub const STANDARD_INPUT: &str = "-";

/// One thing found in the input.
pub enum Entry {
    Object(Object, Origin),
    /// A custom resource of a kind that no rule reads.
    Custom {
        namespace: String,
    },
    Snapshot(snapshot::Header),
    /// A built-in kind that no rule reads.
    Other,
    NotKubernetes,
    Problem(Problem),
}

/// Why a file or a document could not be read.
#[derive(Clone, Debug)]
pub struct Problem {
    pub file: String,
    /// Line and column, from 1.
    pub position: Option<(usize, usize)>,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some((line, column)) => write!(out, "{}:{line}:{column}: {}", self.file, self.message),
            None => write!(out, "{}: {}", self.file, self.message),
        }
    }
}

/// Passes on everything in `paths`, in order. `namespace` is for objects that name none.
pub fn read(paths: &[PathBuf], namespace: &str, found: &mut dyn FnMut(Entry)) {
    let problem = |path: &Path, message: String| {
        Entry::Problem(Problem { file: path.display().to_string(), position: None, message })
    };
    for root in paths {
        for path in files_under(root) {
            match path.and_then(|path| SourceFile::read(&path).map_err(|error| (path, format!("{error:#}")))) {
                Ok(file) => read_file(&Arc::new(file), namespace, found),
                Err((path, message)) => found(problem(&path, message)),
            }
        }
    }
}

pub fn read_file(file: &Arc<SourceFile>, namespace: &str, found: &mut dyn FnMut(Entry)) {
    documents::read(file, namespace, found);
}

/// A file itself, whatever its name, or a directory's YAML and JSON files outside hidden directories.
fn files_under(root: &Path) -> Vec<Result<PathBuf, (PathBuf, String)>> {
    if !root.is_dir() || root == Path::new(STANDARD_INPUT) {
        return vec![Ok(root.to_owned())];
    }
    let is_manifest = |path: &Path| {
        path.extension().is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end.eq_ignore_ascii_case(known)))
    };
    let walk = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'))
        .filter_map(|entry| match entry {
            Ok(entry) => (entry.file_type().is_file() && is_manifest(entry.path())).then(|| Ok(entry.into_path())),
            Err(error) => Some(Err((error.path().unwrap_or(root).to_owned(), error.to_string()))),
        })
        .collect()
}

/// The one document of a YAML text that is not a manifest.
pub fn single_value(text: &str) -> Result<serde_json::Value> {
    let mut values = Vec::new();
    for range in yaml::documents(text) {
        let node = yaml::parse(text, range).map_err(|error| {
            let (line, column) = location::position(text, error.offset);
            anyhow!("line {line}, column {column}: {}", error.message)
        })?;
        values.extend(node.map(|node| node.to_json()).filter(|value| !value.is_null()));
    }
    ensure!(values.len() <= 1, "expected one YAML document, found {}", values.len());
    Ok(values.pop().unwrap_or_default())
}

#[cfg(test)]
pub fn objects_in(text: &str, namespace: &str) -> Result<Vec<Object>, String> {
    let (mut objects, mut problems) = (Vec::new(), Vec::new());
    read_file(&Arc::new(SourceFile::new("test.yaml".into(), text.into())), namespace, &mut |entry| match entry {
        Entry::Object(object, _) => objects.push(object),
        Entry::Problem(problem) => problems.push(problem.to_string()),
        _ => {}
    });
    problems.into_iter().next().map_or(Ok(objects), Err)
}
