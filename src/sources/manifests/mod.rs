//! Reads manifests from files, directories and standard input.

mod documents;
mod kustomize;
pub mod location;
mod parallel;
mod templates;
pub mod text;
mod versions;
mod walk;
pub mod yaml;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use self::location::{Document, Origin, SourceFile};
use self::walk::Source;
use super::snapshot;
use crate::model::{Kind, Object};

pub const STANDARD_INPUT: &str = "-";

/// One thing found in the input.
pub enum Entry {
    Object(Object, Origin),
    /// A custom resource of a kind that no rule reads.
    Custom {
        namespace: String,
        name: String,
    },
    Snapshot(snapshot::Header),
    /// A built-in kind that no rule reads.
    Other,
    NotKubernetes,
    Problem(Problem),
}

/// Why a file or a document could not be read.
#[derive(Clone)]
pub struct Problem {
    pub file: String,
    /// Line and column, from 1.
    pub position: Option<(usize, usize)>,
    pub message: String,
    /// What failed, if it could be read as text.
    document: Option<Arc<Document>>,
}

impl Problem {
    pub fn line(&self) -> usize {
        self.position.map_or(1, |(line, _)| line)
    }

    /// Whether what could not be read might have been such an object.
    pub fn may_hide(&self, kind: Kind, name: Option<&str>) -> bool {
        match self.document.as_ref().map(|document| document.text()).filter(|text| text.contains("kind")) {
            Some(text) => {
                text.contains(kind.name()) && name.is_none_or(|name| text.contains(name) || text.contains("{{"))
            }
            None => kind.is_namespaced(),
        }
    }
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
    for source in paths.iter().flat_map(|root| walk::sources_under(root)) {
        let (path, file) = match source {
            Source::File(path) => (path.clone(), SourceFile::read(&path)),
            Source::Kustomization(path) => (path.clone(), kustomize::build(&path)),
            Source::Chart(path) => {
                let why = anyhow!(
                    "this is an unrendered Helm chart; use: helm template {} | foregate check -",
                    path.display()
                );
                (path, Err(why))
            }
            Source::Unreadable(path, why) => (path, Err(anyhow!(why))),
        };
        match file {
            Ok(file) => read_file(&Arc::new(file), namespace, found),
            Err(error) => {
                let (file, message) = (path.display().to_string(), format!("{error:#}"));
                found(Entry::Problem(Problem { file, position: None, message, document: None }));
            }
        }
    }
}

pub fn read_file(file: &Arc<SourceFile>, namespace: &str, found: &mut dyn FnMut(Entry)) {
    documents::read(file, namespace, found);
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
