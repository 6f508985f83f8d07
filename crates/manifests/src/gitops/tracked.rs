//! Tells a checkout's own files from others that lie in it. CI writes credentials into the workspace, and a
//! stranger's chart or kustomization could name them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::helm::CHART_FILE;
use super::{RenderError, kustomization};

/// Stands for a value that is not read.
pub const UNREAD_VALUE: &str = "${NOT_IN_GIT}";

pub struct TrackedFiles {
    top: PathBuf,
    files: HashSet<PathBuf>,
    /// The folders of the tracked charts and kustomizations.
    roots: HashSet<PathBuf>,
}

impl TrackedFiles {
    /// `listing` is what `git ls-files -z` prints in `top`.
    pub fn new(top: &Path, listing: &str) -> Self {
        let files: HashSet<PathBuf> = listing.split_terminator('\0').map(|file| top.join(file)).collect();
        let root_files = files.iter().filter(|file| has_name_of_root(file));
        let roots = root_files.map(|file| kustomization::folder_of(file).to_owned()).collect();
        Self { top: top.to_owned(), files, roots }
    }

    /// True if git tracks the file, or if it is plainly new work that is not yet added. The path is canonical.
    pub fn is_own(&self, file: &Path) -> bool {
        if self.files.contains(file) {
            return true;
        }
        for folder in file.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.top)) {
            if self.is_new_root(folder) || is_read_by_helm(file, folder) {
                return true;
            }
        }
        is_manifest_without_secret(file)
    }

    /// A pull request cannot bring an untracked chart or kustomization, so such a folder is the user's.
    fn is_new_root(&self, folder: &Path) -> bool {
        !self.roots.contains(folder) && (kustomization::find(folder).is_some() || folder.join(CHART_FILE).is_file())
    }
}

/// Some file systems ignore case.
fn has_name_of_root(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
    kustomization::FILE_NAMES.iter().chain(&[CHART_FILE]).any(|known| known.to_uppercase() == name)
}

/// A template or CRD of the chart in `folder`, or an archive that `helm dependency build` put there.
fn is_read_by_helm(file: &Path, folder: &Path) -> bool {
    let Ok(relative) = file.strip_prefix(folder) else { return false };
    let is_dependency = relative.starts_with("charts") && relative.extension().is_some_and(|end| end == "tgz");
    let is_of_chart = is_dependency || relative.starts_with("templates") || relative.starts_with("crds");
    is_of_chart && folder.join(CHART_FILE).is_file()
}

/// A kubeconfig has a kind too, but no metadata.
fn is_manifest_without_secret(file: &Path) -> bool {
    let Ok(text) = crate::text::read(file) else { return false };
    let is_plain = |object: &serde_json::Value| {
        object["kind"].is_string() && object["kind"] != "Secret" && object["metadata"]["name"].is_string()
    };
    match kustomization::documents(&text) {
        Ok(objects) => !objects.is_empty() && objects.iter().all(is_plain),
        Err(_) => false,
    }
}

/// An env file's names, each with a placeholder for its value.
pub fn without_values(env_file: &str) -> String {
    let mut lines = String::new();
    for line in env_file.lines() {
        let Some((name, value)) = line.trim_start().split_once('=') else { continue };
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
        // A key in base64 ends in `=` as well.
        let is_padding = value.chars().all(|c| c == '=') && name.chars().any(|c| c.is_ascii_lowercase());
        if is_name && !is_padding {
            lines.push_str(&format!("{name}={UNREAD_VALUE}\n"));
        }
    }
    lines
}

pub fn not_tracked(written: &str) -> RenderError {
    RenderError::new(
        format!("git does not track {written}, so it may hold credentials and is not read"),
        "`git add` it, or pipe what it renders to `foregate check -`",
    )
}
