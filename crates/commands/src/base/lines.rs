//! Points a finding at a line that the branch has changed, since that is what its author has at hand.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foregate_engine::Judged;
use foregate_manifests::gitops::Options;
use foregate_manifests::gitops::changes::{ChangedLine, Changes, changed_lines};
use foregate_manifests::gitops::checkout::Checkout;
use foregate_model::findings::sentence::Evidence;
use foregate_model::kinds::source_fault::FileLine;
use foregate_model::values::field::pointer;

use crate::input::Input;

pub struct ChangedLines<'a> {
    /// By paths from the repository's top. A file is compared only when a finding needs it.
    files: BTreeMap<&'a Path, OnceLock<ChangedFile>>,
    branch: &'a Checkout,
    base: &'a Checkout,
}

/// The changed lines of one file, which are split into words once for all findings.
struct ChangedFile {
    /// Each number, with whether it has more than comments.
    lines: Vec<(usize, bool)>,
    /// Places in `lines`.
    by_word: HashMap<String, Vec<usize>>,
}

impl ChangedFile {
    fn new(changed: Vec<ChangedLine>) -> Self {
        let mut file = Self { lines: Vec::new(), by_word: HashMap::new() };
        for (at, line) in changed.into_iter().enumerate() {
            let is_content = line.text.lines().any(|it| !it.trim().is_empty() && !it.trim().starts_with('#'));
            file.lines.push((line.number, is_content));
            for word in words(&line.text).collect::<HashSet<_>>() {
                file.by_word.entry(word).or_default().push(at);
            }
        }
        file
    }

    /// For each line, how many of these words it has.
    fn shared_words(&self, wanted: &HashSet<String>) -> Vec<usize> {
        let mut counts = vec![0; self.lines.len()];
        for at in wanted.iter().filter_map(|word| self.by_word.get(word)).flatten() {
            counts[*at] += 1;
        }
        counts
    }
}

/// Where the report would put a finding.
pub fn line_of(judged: &Judged, input: &Input) -> Option<FileLine> {
    if let Some(line) = &judged.finding.line {
        return Some((**line).clone());
    }
    let culprit = judged.finding.culprit.as_deref().map(|(object, field)| (object, field));
    let mut places = [(&judged.object, &judged.finding.field)].into_iter().chain(culprit);
    let location = places.find_map(|(object, field)| Some(input.origins.get(object)?.locate(field)))?;
    Some(FileLine { file: location.file, number: location.line })
}

impl<'a> ChangedLines<'a> {
    pub fn new(changes: &'a Changes, branch: &'a Checkout, base: &'a Checkout) -> Self {
        Self { files: changes.files.iter().map(|file| (file.as_path(), OnceLock::new())).collect(), branch, base }
    }

    fn of(&self, file: &Path) -> Option<&ChangedFile> {
        let compare = || ChangedFile::new(changed_lines(&self.base.top.join(file), &self.branch.top.join(file)));
        Some(self.files.get(file)?.get_or_init(compare))
    }

    fn file_of(&self, line: &FileLine) -> PathBuf {
        self.branch.relative(&Path::new(&line.file).canonicalize().unwrap_or_default()).to_owned()
    }

    pub fn have(&self, line: &FileLine) -> bool {
        self.of(&self.file_of(line)).is_some_and(|file| file.lines.iter().any(|(number, _)| *number == line.number))
    }

    /// Of the changed lines in the root's files, takes the one that shares the most words with the fault.
    pub fn point_at_cause(&self, judged: &mut Judged, line: Option<FileLine>, input: &Input, options: &Options) {
        let own_file = line.as_ref().map(|line| self.file_of(line));
        let paths = input.root.paths_read(options);
        let is_read = |file: &&Path| paths.iter().any(|path| file.starts_with(self.branch.relative(path)));
        let mut files: Vec<&Path> = self.files.keys().copied().filter(is_read).collect();
        // Its values then come from the application that declares it, or what it needs from another root.
        let is_indirect = files.is_empty();
        if is_indirect {
            files.extend(self.files.keys().filter(|file| is_manifest_or_template(file)));
        }
        let is_alone = files.len() == 1;
        let wanted = words_of_fault(judged, input);
        let mut best = None;
        for file in files {
            let Some(changed) = self.of(file) else { continue };
            let is_own = own_file.as_deref() == Some(file);
            for (&(number, is_content), shared) in changed.lines.iter().zip(changed.shared_words(&wanted)) {
                let score = (is_content, shared, is_own);
                if (shared > 0 || !is_indirect || is_alone)
                    && best.as_ref().is_none_or(|(highest, _, _)| score > *highest)
                {
                    best = Some((score, file, number));
                }
            }
        }
        let Some((_, file, number)) = best else { return };
        let file = self.branch.as_typed(&self.branch.top.join(file)).display().to_string();
        judged.finding.line = Some(Box::new(FileLine { file, number }));
        judged.finding.evidence.extend(line.map(|it| Evidence::fact(format!("it shows at {}:{}", it.file, it.number))));
    }
}

fn is_manifest_or_template(file: &Path) -> bool {
    file.extension().is_some_and(|end| ["yaml", "yml", "json", "tpl", "gotmpl"].iter().any(|known| end == *known))
}

fn words_of_fault(judged: &Judged, input: &Input) -> HashSet<String> {
    let field = &judged.finding.field;
    let object = input.origins.get(&judged.object).map(|origin| origin.value()).unwrap_or_default();
    let value = object.pointer(&pointer(field.steps())).map(ToString::to_string).unwrap_or_default();
    let text = format!("{field} {value} {} {}", judged.finding.key, judged.object.name);
    words(&text).filter(|word| !["spec", "template", "metadata"].contains(&word.as_str())).collect()
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}
