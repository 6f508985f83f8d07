//! Decides where each repair is to be written, and whether that is certain.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::input::Input;
use crate::engine::Judged;
use crate::engine::batch::Batch;
use crate::model::repair::Repair;
use crate::rewrite;
use crate::sources::manifests::location::Origin;

pub struct Job<'a> {
    pub judged: &'a Judged,
    /// The document to edit, the real path of its file, and the repair as that document needs it.
    pub origin: &'a Origin,
    pub path: PathBuf,
    pub repair: Repair,
    /// The object and the repair in each root that has them.
    pub as_read: Vec<(&'a Origin, &'a Repair)>,
    /// Why the edit is not certain, if it is not.
    pub doubt: Option<&'static str>,
}

pub fn jobs<'a>(inputs: &'a [Input], batches: &'a [Batch], given: &[PathBuf]) -> Vec<Job<'a>> {
    let (mut all, mut positions) = (Vec::<(Job, HashSet<usize>)>::new(), HashMap::new());
    let mut planned = Vec::new();
    for (root, (input, batch)) in inputs.iter().zip(batches).enumerate() {
        for (_, judged) in &batch.findings {
            let Some((repair, read)) = judged.finding.repair.as_ref().zip(input.origins.get(&judged.object)) else {
                continue;
            };
            let job = |origin: &'a Origin, own: Repair| Job {
                judged,
                origin,
                path: real(Path::new(&origin.document.file.name)),
                repair: own,
                as_read: vec![(read, repair)],
                doubt: None,
            };
            let Some(job) = in_source(read, repair).map(|(origin, own)| job(origin, own)) else {
                let doubt = Some("it is rendered, and no one line is certain to be its source");
                planned.push(Job { doubt, ..job(read, repair.clone()) });
                continue;
            };
            let place = (
                job.path.clone(),
                job.origin.document.range.start,
                job.origin.within.clone(),
                format!("{:?}", job.repair.edits),
            );
            let position = *positions.entry(place).or_insert(all.len());
            match all.get_mut(position) {
                Some((same, roots)) => {
                    same.as_read.extend(job.as_read);
                    roots.insert(root);
                }
                None => all.push((job, [root].into())),
            }
        }
    }
    let (users, given) = (
        if all.is_empty() { HashMap::new() } else { users(inputs) },
        Vec::from_iter(given.iter().map(|path| real(path))),
    );
    planned.extend(all.into_iter().map(|(job, roots)| {
        let is_traced = job.as_read.iter().any(|(origin, _)| origin.document.file.trace.is_some());
        let doubt = match users.get(&job.path) {
            Some(users) if *users > roots.len() => Some("another root uses the same file, and does not need this edit"),
            _ if is_traced && inputs.iter().any(|input| !input.problems.is_empty()) => {
                Some("a root that could not be read may use the same file")
            }
            _ if is_traced && !given.iter().any(|path| job.path.starts_with(path)) => {
                Some("its source lies outside the given paths, where others may use it")
            }
            _ => None,
        };
        Job { doubt, ..job }
    }));
    planned
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// All of a repair's edits must lead to one document.
fn in_source<'a>(read: &'a Origin, repair: &Repair) -> Option<(&'a Origin, Repair)> {
    let Some(trace) = &read.document.file.trace else { return Some((read, repair.clone())) };
    let (mut source, mut edits) = (None::<&Origin>, Vec::new());
    for edit in &repair.edits {
        let (origin, field) = trace.source_of(read, edit.field())?;
        if !std::ptr::eq(*source.get_or_insert(origin), origin) {
            return None;
        }
        edits.push(edit.at(field));
    }
    Some((source?, Repair { edits, ..repair.clone() }))
}

/// How many roots read each file.
fn users(inputs: &[Input]) -> HashMap<PathBuf, usize> {
    let mut users = HashMap::new();
    for input in inputs {
        let files = input.root.pieces.iter().filter_map(|piece| piece.file.as_ref().ok());
        let paths = files.flat_map(|file| file.path.iter().chain(file.trace.iter().flat_map(|trace| trace.files())));
        paths
            .map(|path| real(path))
            .collect::<HashSet<_>>()
            .into_iter()
            .for_each(|path| *users.entry(path).or_default() += 1);
    }
    users
}

/// The text with the repairs, and how each went.
pub fn applied(text: &str, repairs: &[(&Origin, &Repair)]) -> (String, Vec<rewrite::Applied>) {
    let mut order: Vec<_> = repairs.iter().enumerate().collect();
    order.sort_by_key(|(_, (origin, _))| origin.document.range.start);
    let (mut edited, mut copied, mut results) = (String::new(), 0, vec![Ok(()); repairs.len()]);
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
