//! `--base`: what a change deletes, and which findings were there before it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use foregate_engine::Severity;
use foregate_engine::batch::Batch;
use foregate_manifests::STANDARD_INPUT;
use foregate_manifests::gitops::Root;
use foregate_manifests::gitops::checkout::Checkout;
use foregate_model::{Kind, ObjectRef};

use crate::finder::RootFinder;
use crate::input;
use crate::input::{Input, is_kept};

pub struct Base {
    pub inputs: Vec<Input>,
    /// Its files last as long as this does.
    _checkout: Checkout,
}

impl Base {
    pub fn read(revision: &str, finder: &RootFinder) -> Result<Self> {
        let checkout = finder.checkout.at(revision)?;
        let mut paths = Vec::<PathBuf>::new();
        for path in &finder.args.paths {
            ensure!(path != Path::new(STANDARD_INPUT), "--base needs files in git, and cannot take standard input");
            let real = path.canonicalize().with_context(|| path.display().to_string())?;
            let relative = real
                .strip_prefix(&finder.checkout.top)
                .with_context(|| format!("--base: {} is in another checkout", path.display()))?;
            paths.extend(Some(checkout.top.join(relative)).filter(|path| path.exists()));
        }
        Ok(Self { inputs: input::read(finder.discover_in(&checkout, &paths).roots, finder), _checkout: checkout })
    }

    /// Gives each root the objects that it no longer has, and adds the roots that are gone.
    pub fn mark_removals(&self, inputs: &mut Vec<Input>) {
        let before: HashMap<&str, &Input> =
            self.inputs.iter().map(|input| (input.root.identity.as_str(), input)).collect();
        // Staging has the same objects as production, so only one that a root has gained has moved there.
        let mut moved: HashSet<(Option<usize>, ObjectRef)> = HashSet::new();
        for input in inputs.iter() {
            let is_new = |id: &&ObjectRef| {
                before.get(input.root.identity.as_str()).is_none_or(|old| !old.origins.contains_key(id))
            };
            moved.extend(input.origins.keys().filter(is_new).map(|id| (input.root.cluster, id.clone())));
        }
        let is_whole =
            |input: &Input| input.problems.is_empty() && input.unknown.is_empty() && input.root.unchecked.is_empty();
        // An application that cannot be rendered hides those that it declares.
        let is_all_read = inputs.iter().all(|input| input.problems.is_empty());
        for old in &self.inputs {
            let gone = old
                .change
                .objects()
                .filter(|object| object.kind() != Kind::Other && !is_kept(object) && !object.meta().is_hook())
                .map(|object| object.id());
            let mut gone: Vec<ObjectRef> = gone.filter(|id| !moved.contains(&(old.root.cluster, id.clone()))).collect();
            match inputs.iter_mut().find(|input| input.root.identity == old.root.identity) {
                Some(input) if is_whole(input) => {
                    input.change.removed.extend(gone.into_iter().filter(|id| !input.origins.contains_key(id)))
                }
                None if is_all_read => {
                    gone.retain(|id| {
                        !inputs
                            .iter()
                            .any(|input| input.root.cluster == old.root.cluster && input.origins.contains_key(id))
                    });
                    let emptied = Root {
                        root_files: Vec::new(),
                        unchecked: Vec::new(),
                        unrendered: Vec::new(),
                        ..old.root.clone()
                    };
                    let mut deleted = Input::of_root(emptied);
                    deleted.change.removed = gone;
                    inputs.push(deleted);
                }
                _ => {}
            }
        }
    }

    /// Takes out the findings that `earlier`, the base's own, have too, and counts them. A warning that has become an
    /// error is new.
    pub fn drop_known(&self, earlier: &[Batch], inputs: &[Input], batches: &mut [Batch]) -> usize {
        let mut known: HashMap<_, Vec<(&Root, Severity)>> = HashMap::new();
        for (old, batch) in self.inputs.iter().zip(earlier) {
            for judged in batch.findings.iter() {
                known.entry(judged.fault()).or_default().push((&old.root, judged.severity()));
            }
        }
        let remaining: HashSet<&str> = inputs
            .iter()
            .filter(|input| !input.root.root_files.is_empty())
            .map(|input| input.root.identity.as_str())
            .collect();
        let mut dropped = HashSet::new();
        for (Input { root, .. }, batch) in inputs.iter().zip(batches) {
            // A root that is gone may have been renamed to this one.
            let was_it = |old: &Root| {
                old.identity == root.identity
                    || old.cluster == root.cluster && !remaining.contains(old.identity.as_str())
            };
            batch.findings.retain(|judged| {
                let is_known = known
                    .get(&judged.fault())
                    .is_some_and(|all| all.iter().any(|(old, was)| was_it(old) && *was <= judged.severity()));
                if is_known {
                    dropped.insert(judged.fault());
                }
                !is_known
            });
        }
        dropped.len()
    }
}
