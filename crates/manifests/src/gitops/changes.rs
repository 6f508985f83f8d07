//! The files that a branch has changed since its base.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, TextDiff};

use super::recipe::Outputs;

/// These bear on roots that do not name them.
const EVERYONES: [&str; 3] = [".foregate.yaml", ".sourceignore", ".gitmodules"];
const MODE_OF_A_LINK: &str = "120000";
/// After this, a comparison of two files settles for a longer difference.
const DIFF_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Changes {
    /// From the repository's top, with the deleted and the untracked ones.
    pub files: BTreeSet<PathBuf>,
    /// The folders that hold them.
    folders: HashSet<PathBuf>,
    touch_everything: bool,
    /// The identities of the roots of Flux that are needed, although none of their files has changed.
    pub needed_roots: HashSet<String>,
    /// So that neither the base nor a second search for roots renders a recipe again.
    pub(super) outputs: Outputs,
}

impl Changes {
    /// From what `git diff --raw -z` and `git ls-files -z --others` print.
    pub(super) fn new(diff: &str, untracked: &str) -> Self {
        let mut changes = Self::default();
        let mut fields = diff.split('\0');
        while let (Some(modes), Some(file)) = (fields.next(), fields.next()) {
            // A root knows the files behind its links, and not the links.
            changes.touch_everything |= modes.trim_start_matches(':').split(' ').take(2).any(|it| it == MODE_OF_A_LINK);
            changes.files.insert(file.into());
        }
        changes.files.extend(untracked.split_terminator('\0').map(PathBuf::from));
        for file in &changes.files {
            changes.touch_everything |= EVERYONES.iter().any(|name| file.ends_with(name));
            changes.folders.extend(file.ancestors().skip(1).map(Path::to_owned));
        }
        changes
    }

    /// Whether one of some files or whole folders has changed. `top` is that of their checkout.
    pub(super) fn touch(&self, paths: &[PathBuf], top: &Path) -> bool {
        // A submodule changes as one file.
        let is_changed =
            |path: &Path| self.folders.contains(path) || path.ancestors().any(|it| self.files.contains(it));
        self.touch_everything || paths.iter().filter_map(|path| path.strip_prefix(top).ok()).any(is_changed)
    }
}

/// A line that a branch has written, or the one before which it has removed some.
pub struct ChangedLine {
    pub number: usize,
    /// With the text that it replaces.
    pub text: String,
}

/// `old` need not exist.
pub fn changed_lines(old: &Path, new: &Path) -> Vec<ChangedLine> {
    let read = |file: &Path| if file.is_symlink() { None } else { crate::text::read(file).ok() };
    let Some(new) = read(new) else { return Vec::new() };
    let old = read(old).unwrap_or_default();
    let [old, new]: [Vec<&str>; 2] = [old.lines().collect(), new.lines().collect()];
    let mut lines = Vec::new();
    let deadline = Instant::now().checked_add(DIFF_TIME);
    // Manifests repeat most of their lines, which makes the usual algorithm slow where many documents change.
    for operation in similar::capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline) {
        let (tag, removed, added) = operation.as_tag_tuple();
        let removed = old.get(removed).unwrap_or_default();
        match tag {
            DiffTag::Equal => {}
            DiffTag::Delete => {
                lines.push(ChangedLine { number: (added.start + 1).min(new.len()).max(1), text: removed.join("\n") })
            }
            _ => {
                for (offset, index) in added.enumerate() {
                    let text = [new.get(index), removed.get(offset)].map(|line| line.copied().unwrap_or_default());
                    lines.push(ChangedLine { number: index + 1, text: text.join("\n") });
                }
            }
        }
    }
    lines
}

/// The lines that differ between two texts, with a few around them.
pub fn difference(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    diff.unified_diff().context_radius(3).to_string()
}
