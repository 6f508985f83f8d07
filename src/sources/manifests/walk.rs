//! Decides what there is to read under a path.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{STANDARD_INPUT, kustomize, templates};

pub enum Source {
    File(PathBuf),
    /// The path is that of the kustomization's own file.
    Kustomization(PathBuf),
    Chart(PathBuf),
    Unreadable(PathBuf, String),
}

/// A file itself, whatever its name, or what a directory holds outside hidden directories.
pub fn sources_under(root: &Path) -> Vec<Source> {
    if kustomize::is_kustomization(root) {
        return vec![Source::Kustomization(root.to_owned())];
    } else if !root.is_dir() || root == Path::new(STANDARD_INPUT) {
        return vec![Source::File(root.to_owned())];
    }
    let walk = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let mut walk =
        walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'));
    let mut sources = Vec::new();
    while let Some(entry) = walk.next() {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {
                let chart = || templates::is_chart(entry.path()).then(|| Source::Chart(entry.path().to_owned()));
                if let Some(whole) = kustomize::find(entry.path()).map(Source::Kustomization).or_else(chart) {
                    sources.push(whole);
                    walk.skip_current_dir();
                }
            }
            Ok(entry) if entry.file_type().is_file() && is_manifest(entry.path()) => {
                sources.push(Source::File(entry.into_path()));
            }
            Ok(_) => {}
            Err(error) => sources.push(Source::Unreadable(error.path().unwrap_or(root).to_owned(), error.to_string())),
        }
    }
    without_parts(sources)
}

fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end.eq_ignore_ascii_case(known)))
}

/// A base is checked through the overlays that use it, since it is never applied as it stands.
fn without_parts(mut sources: Vec<Source>) -> Vec<Source> {
    let parts_of =
        |source: &Source| if let Source::Kustomization(path) = source { kustomize::parts(path) } else { Vec::new() };
    let parts: HashSet<PathBuf> = sources.iter().flat_map(parts_of).collect();
    let is_part = |path: &Path| !parts.is_empty() && path.canonicalize().is_ok_and(|path| parts.contains(&path));
    sources.retain(|source| match source {
        Source::File(path) => !is_part(path),
        Source::Kustomization(path) => !is_part(kustomize::folder_of(path)) && !kustomize::is_component(path),
        Source::Chart(_) | Source::Unreadable(..) => true,
    });
    sources
}
