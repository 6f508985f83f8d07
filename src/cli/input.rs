//! The objects of each root, ready to be laid over a cluster.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::survey::Survey;
use crate::cluster::Cluster;
use crate::engine::change::Change;
use crate::model::custom_resource::CustomResource;
use crate::model::meta::{HELM_NAMESPACE, HELM_RELEASE};
use crate::model::{Object, ObjectRef};
use crate::sources::gitops::Piece;
use crate::sources::gitops::{Root, scan};
use crate::sources::manifests::location::Origin;
use crate::sources::manifests::{Entry, Problem, Reading, Unchecked};

#[derive(Default)]
pub struct Input {
    pub root: Root,
    /// In the order read. Of several objects with one identity, the last counts, as it would in an apply.
    pub change: Change,
    pub origins: HashMap<ObjectRef, Origin>,
    pub problems: Vec<Problem>,
    /// Objects that a placeholder keeps from being known at all.
    pub unknown: Vec<Problem>,
    /// What was left out, such as an object that a later one replaced.
    pub notes: Vec<String>,
    /// Besides the root's own.
    pub unchecked: Vec<Unchecked>,
    /// Objects of kinds that no rule reads.
    pub others: usize,
    pub not_kubernetes: usize,
    /// Every object in the order read. Kept only for a dry run.
    pub documents: Vec<Document>,
    pub cluster: Cluster,
}

pub struct Document {
    pub origin: Origin,
    /// For an object that names none.
    pub namespace: String,
    /// Of the object in `change`, if it is there.
    pub id: Option<ObjectRef>,
}

pub fn read(roots: Vec<Root>, survey: &Survey) -> Vec<Input> {
    // One reading for all, so that they share its limits.
    let mut reading = Reading::of_manifests();
    let read_root = |root: Root| {
        let (mut input, mut positions) = (Input::default(), HashMap::new());
        for piece in &root.pieces {
            reading.read(piece.file.clone(), &piece.namespace, &mut |entry| {
                if survey.is_dry_run {
                    input.documents.extend(document_of(&entry, &piece.namespace));
                }
                match entry {
                    Entry::Object(object, origin) => {
                        input.write(stamped(object, piece, survey), origin, &mut positions)
                    }
                    other => input.note(other, piece.is_meant),
                }
            });
        }
        Input { root, ..input }
    };
    roots.into_iter().map(read_root).collect()
}

fn document_of(entry: &Entry, namespace: &str) -> Option<Document> {
    let (origin, id) = match entry {
        Entry::Object(object, origin) => (origin, Some(object.id())),
        Entry::Custom { origin, .. } | Entry::Other(origin) => (origin, None),
        _ => return None,
    };
    Some(Document { origin: origin.clone(), namespace: namespace.to_owned(), id })
}

/// A run that finds nothing at all must not pass.
pub fn expect_objects(inputs: &[Input], unchecked: &[Unchecked]) -> Result<()> {
    let has_something = |input: &Input| {
        input.objects()
            + input.problems.len()
            + input.change.removed.len()
            + input.unchecked.len()
            + input.root.unchecked.len()
            > 0
    };
    ensure!(inputs.iter().any(has_something) || !unchecked.is_empty(), "no Kubernetes object was found in the input");
    Ok(())
}

impl Input {
    pub fn objects(&self) -> usize {
        self.change.written.len() + self.others
    }

    fn write(&mut self, object: Object, origin: Origin, positions: &mut HashMap<ObjectRef, usize>) {
        let (id, file) = (object.id(), origin.document.file.clone());
        self.change.custom_resources.extend(id.kind.is_opaque().then(|| CustomResource::of_id(&id)));
        if object.meta().manifest.as_ref().is_some_and(|manifest| manifest.removal.is_some()) {
            self.unknown.push(Problem::hiding(&origin));
        }
        let earlier = self.origins.insert(id.clone(), origin);
        if let Some(earlier) = earlier.filter(|earlier| earlier.document.file.name != file.name) {
            let (name, line) =
                (&earlier.document.file.name, earlier.document.file.position(earlier.document.range.start).0);
            let (what, why) = (format!("{id} in {name}"), format!("{} replaces it", file.name));
            let replaced =
                Unchecked { what, why, fix: "check that file by itself".to_owned(), place: Some((name.clone(), line)) };
            self.notes.push(replaced.to_string());
            self.unchecked.extend(id.kind.holds_pods_or_routes().then_some(replaced));
        }
        let written = &mut self.change.written;
        let position = *positions.entry(id).or_insert(written.len());
        match written.get_mut(position) {
            Some(earlier) => earlier.object = object,
            None => written.extend(Change::creating([object]).written),
        }
    }

    fn note(&mut self, entry: Entry, is_meant: bool) {
        let unchecked = |problem: &Problem, why: &str, fix: &str| Unchecked {
            what: problem.file.clone(),
            why: why.to_owned(),
            fix: fix.to_owned(),
            place: Some((problem.file.clone(), problem.line())),
        };
        const EXPAND: &str = "pipe it through what completes it to `foregate check -`, or leave it out with --exclude";
        match entry {
            Entry::Custom { resource, .. } => {
                self.change.custom_resources.insert(resource);
                self.others += 1;
            }
            Entry::Object(..) | Entry::Snapshot(_) => {}
            Entry::Other(_) => self.others += 1,
            Entry::NotKubernetes => self.not_kubernetes += usize::from(is_meant),
            Entry::Unjudged(object) => self.unchecked.push(object),
            Entry::Unknown(object) => {
                self.notes.push(object.to_string());
                self.unchecked.push(unchecked(&object, "an object's type or metadata is a placeholder", EXPAND));
                self.unknown.push(object);
                self.others += 1;
            }
            Entry::Note(note) => self.notes.push(note),
            Entry::Problem(problem) => match problem.text().filter(|_| !is_meant) {
                Some(text) if problem.is_of_syntax && scan::is_template(text) => {
                    if scan::looks_like_manifest(text) && scan::mentions_workload_or_route(text) {
                        self.unchecked.push(unchecked(&problem, "it is a template that has not been rendered", EXPAND));
                        self.unknown.push(problem);
                    }
                }
                Some(text) if problem.is_of_syntax && !scan::looks_like_manifest(text) => {}
                _ => self.problems.push(problem),
            },
        }
    }

    /// Sets the cluster. An upgrade of a release deletes what the release no longer has.
    pub fn lay_over(&mut self, cluster: &Cluster, survey: &Survey) {
        self.cluster = cluster.clone();
        for piece in self.root.pieces.iter().filter(|piece| piece.creates_namespace) {
            self.cluster.add_namespace(&piece.namespace);
        }
        let Some(release) = survey.args.release.as_deref() else { return };
        let is_replaced = |object: &Object| {
            let says = |key, value| object.meta().annotation(key) == Some(value);
            says(HELM_RELEASE, release)
                && says(HELM_NAMESPACE, &survey.namespace)
                && !is_kept(object)
                && object.meta().owner().is_none()
        };
        self.change.removed.extend(cluster.objects("").filter(is_replaced).map(|object| object.id()));
    }
}

/// Whether it is marked to outlive its removal from the manifests.
pub fn is_kept(object: &Object) -> bool {
    let says = |key, word| object.meta().annotation(key).is_some_and(|value| value.contains(word));
    says("helm.sh/resource-policy", "keep")
        || says("argocd.argoproj.io/sync-options", "Prune=false")
        || says("kustomize.toolkit.fluxcd.io/prune", "disabled")
}

/// Helm adds its release annotations as it installs, so `helm template` does not show them.
fn stamped(mut object: Object, piece: &Piece, survey: &Survey) -> Object {
    if piece.reset_by.is_some() && object.as_workload().is_some_and(|workload| workload.spec.replicas.is_some()) {
        object.meta_mut().manifest.get_or_insert_default().reset_by = piece.reset_by;
    }
    if let Some(release) = survey.args.release.as_ref().filter(|_| !object.meta().is_hook()) {
        let annotations = &mut object.meta_mut().annotations;
        annotations.insert(HELM_RELEASE, release);
        annotations.insert(HELM_NAMESPACE, &survey.namespace);
    }
    object
}
