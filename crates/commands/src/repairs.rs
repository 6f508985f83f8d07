//! Decides where each repair is to be written, and drafts the edited files.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use foregate_engine::Judged;
use foregate_engine::batch::Batch;
use foregate_manifests::gitops::Drafts;
use foregate_manifests::gitops::usage::real_path;
use foregate_manifests::location::{Origin, SourceFile};
use foregate_manifests::rewrite;
use foregate_manifests::trace::Trace;
use foregate_model::findings::repair::{Edit, Repair};
use serde_json::Value;

use crate::input::Input;

pub struct Job<'a> {
    pub judged: &'a Judged,
    /// The document to edit, the real path of its file, and the repair as that document needs it.
    pub origin: &'a Origin,
    pub path: PathBuf,
    pub repair: Repair,
    /// Each finding that asks for this edit.
    pub cures: Vec<Cure<'a>>,
    /// Why the edit must not be tried, if it must not.
    pub doubt: Option<&'static str>,
}

/// A finding, with its object and its repair as they are in one root.
pub struct Cure<'a> {
    /// A position in the inputs.
    pub root: usize,
    pub judged: &'a Judged,
    pub origin: &'a Origin,
    pub repair: Repair,
}

impl Job<'_> {
    pub fn file(&self) -> &SourceFile {
        &self.origin.document.file
    }
}

/// `given` are the real paths of the command line.
pub fn jobs<'a>(inputs: &'a [Input], batches: &'a [Batch], given: &[PathBuf]) -> Vec<Job<'a>> {
    let mut all: Vec<Job> = Vec::new();
    let mut positions = HashMap::new();
    let is_all_read = inputs.iter().all(|input| input.problems.is_empty());
    for (root, (input, batch)) in inputs.iter().zip(batches).enumerate() {
        for judged in &batch.findings {
            let Some(repair) = &judged.finding.repair else { continue };
            let Some(read) = input.origins.get(&judged.object) else { continue };
            let source = in_source(read, repair, input);
            let is_located = source.is_some();
            let (origin, own) = source.unwrap_or((read, repair.clone()));
            let own = as_spelt(own, origin);
            let path = real_path(&origin.document.file);
            let is_rendered = read.document.file.trace.is_some();
            let doubt = if !is_located {
                Some("it is rendered, and no one line is certain to be its source")
            } else if is_signed(origin) {
                Some("SOPS has signed its file, and would no longer decrypt it; edit it with `sops`")
            } else if is_rendered && !is_all_read {
                Some("a root that could not be read may use the same file")
            } else if is_rendered && !given.iter().any(|each| path.starts_with(each)) {
                Some("its source lies outside the given paths, where others may use it")
            } else {
                None
            };
            let edit = (path.clone(), origin.document.range.start, origin.within.clone(), format!("{:?}", own.edits));
            let position = *positions.entry((edit, doubt)).or_insert(all.len());
            let cure = Cure { root, judged, origin: read, repair: as_spelt(repair.clone(), read) };
            match all.get_mut(position) {
                Some(same) => same.cures.push(cure),
                None => all.push(Job { judged, origin, path, repair: own, cures: vec![cure], doubt }),
            }
        }
    }
    all
}

/// Gives each `Quote` the text that its document has.
fn as_spelt(mut repair: Repair, origin: &Origin) -> Repair {
    for edit in &mut repair.edits {
        if let Edit::Quote(field) = edit
            && let Some(text) = origin.spelling(field)
        {
            *edit = Edit::Set(field.clone(), text.into());
        }
    }
    repair
}

/// The signature covers every value of the file, also those that are not encrypted.
fn is_signed(origin: &Origin) -> bool {
    let file = &origin.document.file;
    file.text.contains("sops")
        && Origin::documents_in(file, |text| text.contains("sops"))
            .iter()
            .any(|(_, value)| !value["sops"]["mac"].is_null())
}

/// All of a repair's edits must lead to one document.
fn in_source<'a>(read: &'a Origin, repair: &Repair, input: &Input) -> Option<(&'a Origin, Repair)> {
    let Some(trace) = &read.document.file.trace else { return Some((read, repair.clone())) };
    let mut source: Option<&Origin> = None;
    let mut repair = repair.clone();
    for edit in &mut repair.edits {
        let (origin, field) = trace.source_of(read, edit.field())?;
        if !std::ptr::eq(*source.get_or_insert(origin), origin) {
            return None;
        }
        *edit = edit.at(field);
        if let Edit::Set(field, Value::String(value)) = edit
            && is_name_field(&field.to_string())
            && let Some(written) = written_name(value, trace, input)
        {
            repair.summary = repair.summary.replace(value.as_str(), &written);
            *value = written;
        }
    }
    Some((source?, repair))
}

/// Such as `name`, `secretName` and `serviceAccountName`. A label that happens to equal a name is not renamed.
fn is_name_field(field: &str) -> bool {
    field.ends_with(".name") || field.ends_with("Name")
}

/// A source refers to an object by its written name, and kustomize renames the reference along with the object.
fn written_name(rendered: &str, trace: &Trace, input: &Input) -> Option<String> {
    let is_renamed_here =
        |origin: &Origin| origin.document.file.trace.as_deref().is_some_and(|own| std::ptr::eq(own, trace));
    if !input.origins.iter().any(|(id, origin)| id.name == rendered && is_renamed_here(origin)) {
        return None;
    }
    Some(trace.name_as_written(rendered).to_owned())
}

/// The jobs of each file, by its real path.
pub fn by_file<'a, 'b>(jobs: &[&'b Job<'a>]) -> BTreeMap<&'b Path, Vec<&'b Job<'a>>> {
    let mut all: BTreeMap<&Path, Vec<&Job>> = BTreeMap::new();
    for job in jobs {
        all.entry(&job.path).or_default().push(job);
    }
    for jobs in all.values_mut() {
        jobs.sort_by_key(|job| job.origin.document.range.start);
    }
    all
}

/// The edited texts, and the jobs that could not be made in them, with why not.
pub fn draft<'a, 'b>(jobs: &[&'b Job<'a>]) -> (Drafts, Vec<(&'b Job<'a>, &'static str)>) {
    let mut drafts = Drafts::new();
    let mut failed = Vec::new();
    for (path, jobs) in by_file(jobs) {
        let Some(first) = jobs.first() else { continue };
        let repairs: Vec<_> = jobs.iter().map(|job| (job.origin, &job.repair)).collect();
        let (text, results) = applied(&first.file().text, &repairs);
        failed.extend(jobs.iter().zip(results).filter_map(|(job, result)| Some((*job, result.err()?))));
        drafts.insert(path.to_owned(), text);
    }
    (drafts, failed)
}

/// The text with the repairs, and how each went.
fn applied(text: &str, repairs: &[(&Origin, &Repair)]) -> (String, Vec<rewrite::Applied>) {
    let mut order: Vec<_> = repairs.iter().enumerate().collect();
    order.sort_by_key(|(_, (origin, _))| origin.document.range.start);
    let mut edited = String::new();
    let mut copied = 0;
    let mut results = vec![Ok(()); repairs.len()];
    for of_one in order.chunk_by(|(_, (a, _)), (_, (b, _))| a.document.range.start == b.document.range.start) {
        let Some(read_at) = of_one.first().map(|(_, (origin, _))| &origin.document.range) else { continue };
        // No more than the document's last line follows it, so an edit moves little text.
        let line = text.get(read_at.end.max(copied)..).and_then(|rest| rest.split_inclusive('\n').next());
        let end = if copied > read_at.end { copied } else { read_at.end + line.map_or(0, str::len) };
        edited.push_str(text.get(copied..end).unwrap_or_default());
        copied = end;
        let mut range =
            edited.len().saturating_sub(copied - read_at.start)..edited.len().saturating_sub(copied - read_at.end);
        let own: Vec<_> = of_one.iter().map(|(_, (origin, repair))| (&origin.within, *repair)).collect();
        for ((position, _), result) in of_one.iter().zip(rewrite::apply(&mut edited, &mut range, &own)) {
            results[*position] = result;
        }
    }
    (edited + text.get(copied..).unwrap_or_default(), results)
}
