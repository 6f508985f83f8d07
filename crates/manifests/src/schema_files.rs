//! The files of `--schemas`: CRDs, and the JSON schemas that kubeconform reads.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use walkdir::WalkDir;

use crate::custom::{Crd, Documents};
use crate::{Entry, Reading, read_file, text};

#[derive(Default)]
pub struct SchemaFiles {
    /// Each with its name in lower case, without `.json`.
    json_schemas: Vec<(String, PathBuf)>,
    manifests: Vec<PathBuf>,
}

impl SchemaFiles {
    /// Only lists them. A catalogue has thousands, and a run needs a few.
    pub fn list(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Self::default();
        for path in paths {
            let is_hidden =
                |entry: &walkdir::DirEntry| entry.depth() > 0 && entry.file_name().to_string_lossy().starts_with('.');
            for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| !is_hidden(entry)) {
                let entry = entry.with_context(|| format!("--schemas {}", path.display()))?;
                let name = entry.file_name().to_string_lossy().to_lowercase();
                let is_manifest =
                    entry.depth() == 0 || [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end));
                match name.strip_suffix(".json") {
                    _ if entry.file_type().is_dir() => {}
                    Some(stem) if ends_with_version(stem) => {
                        files.json_schemas.push((stem.to_owned(), entry.into_path()))
                    }
                    _ if is_manifest => files.manifests.push(entry.into_path()),
                    _ => {}
                }
            }
        }
        Ok(files)
    }

    /// The CRDs in the files that name one of the groups.
    pub fn crds(&self, groups: &[&str]) -> Result<Vec<Crd>> {
        let mut documents = Documents::default();
        let mut problems = Vec::new();
        for path in self.manifests.iter().filter(|_| !groups.is_empty()) {
            let file = read_file(path);
            if file.as_ref().is_ok_and(|file| !groups.iter().any(|group| file.text.contains(group))) {
                continue;
            }
            Reading::of_cluster().read(file, "", &mut |entry| match entry {
                Entry::Problem(problem) => problems.push(problem),
                other => documents.add(other),
            });
        }
        if let Some(problem) = problems.first() {
            bail!("--schemas: {problem}");
        }
        Ok(documents.crds)
    }

    /// It is found by its name: `GROUP/KIND_VERSION.json`, `KIND_VERSION.json` or `KIND-GROUP-VERSION.json`.
    pub fn json_schema(&self, group: &str, kind: &str, version: &str) -> Result<Option<Value>> {
        let kind = kind.to_lowercase();
        let short_group = group.split('.').next().unwrap_or_default();
        let names = [
            format!("{kind}-{group}-{version}"),
            format!("{kind}-{short_group}-{version}"),
            format!("{kind}_{version}"),
        ];
        let is_it = |name: &String, (stem, path): &(String, PathBuf)| stem == name && !is_of_other_group(path, group);
        let found = names.iter().find_map(|name| self.json_schemas.iter().find(|each| is_it(name, each)));
        let Some((_, path)) = found else { return Ok(None) };
        let schema = text::read(path).and_then(|text| Ok(serde_json::from_str(&text)?));
        schema.map(Some).with_context(|| format!("--schemas: {}", path.display()))
    }
}

fn ends_with_version(stem: &str) -> bool {
    let last = stem.rsplit_once(['_', '-']).unwrap_or_default().1;
    last.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// A catalogue has a folder for each group, and several groups have a kind such as Cluster.
fn is_of_other_group(path: &Path, group: &str) -> bool {
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let is_domain = folder
        .rsplit_once('.')
        .is_some_and(|(start, end)| !start.is_empty() && end.len() > 1 && end.chars().all(|c| c.is_ascii_lowercase()));
    is_domain && folder != group
}
