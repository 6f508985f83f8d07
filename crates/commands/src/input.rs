//! The objects of each root, ready to be laid over a cluster.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, ensure};
use foregate_cluster::Cluster;
use foregate_engine::change::Change;
use foregate_manifests::custom::Documents;
use foregate_manifests::gitops::{Root, RootFile, scan};
use foregate_manifests::location::Origin;
use foregate_manifests::{Entry, Problem, Reading, Unchecked, remarks};
use foregate_model::kinds::custom_resource::CustomResource;
use foregate_model::kinds::manifest::Manifest;
use foregate_model::kinds::meta::{HELM_NAMESPACE, HELM_RELEASE};
use foregate_model::{Kind, Object, ObjectRef};
use serde_json::Value;

use crate::finder::RootFinder;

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
    pub custom: Documents,
    /// Each custom kind, as `KIND (GROUP)`, for which no schema was found.
    pub without_schema: BTreeSet<String>,
    pub cluster: Cluster,
    /// Of each object in `change`.
    positions: HashMap<ObjectRef, usize>,
}

pub struct Document {
    pub origin: Origin,
    /// For an object that names none.
    pub namespace: String,
    /// Of the object in `change`, if it is there.
    pub id: Option<ObjectRef>,
}

pub fn read(roots: Vec<Root>, finder: &RootFinder) -> Vec<Input> {
    // One reading for all, so that they share its limits.
    let mut reading = Reading::of_manifests();
    // Many roots share a base or a chart.
    let mut settings = HashMap::new();
    let read_root = |root: Root| {
        let mut input = Input::default();
        for root_file in &root.root_files {
            reading.read(root_file.file.clone(), &root_file.namespace, &mut |entry| {
                if finder.is_dry_run {
                    input.documents.extend(document_of(&entry, &root_file.namespace));
                }
                match entry {
                    Entry::Object(object, origin) => input.write(with_release_marks(object, root_file, finder), origin),
                    other => input.note(other, root_file.is_meant),
                }
            });
            let traces = root_file.file.iter().filter_map(|file| file.trace.as_deref());
            for (path, name) in traces.flat_map(|trace| &trace.settings) {
                let found = settings.entry(path.clone()).or_insert_with(|| remarks::of_settings(path, name));
                if let Some((object, origin)) = found.clone() {
                    input.write(object, origin);
                }
            }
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
    pub fn of_root(root: Root) -> Self {
        Self { root, ..Self::default() }
    }

    pub fn objects(&self) -> usize {
        let is_file = |object: &&Object| object.kind() == Kind::Other && object.id().kind_name() == remarks::FILE;
        self.change.objects().filter(|object| !is_file(object)).count() + self.others
    }

    /// What the file shows of an object in `change`.
    pub fn manifest_of(&mut self, id: &ObjectRef) -> Option<&mut Manifest> {
        let write = self.change.written.get_mut(*self.positions.get(id)?)?;
        Some(write.object.meta_mut().manifest.get_or_insert_default())
    }

    /// Adds one for an object that has been counted among the `others`, unless it has one already. Gives its id.
    pub fn add_stand_in(&mut self, object: &Value, namespace: &str, origin: &Origin) -> ObjectRef {
        let stand_in = remarks::stand_in(object, namespace, Manifest::default());
        let id = stand_in.id();
        if !self.positions.contains_key(&id) {
            self.others = self.others.saturating_sub(1);
            self.write(stand_in, origin.clone());
        }
        id
    }

    fn write(&mut self, object: Object, origin: Origin) {
        let id = object.id();
        let file = origin.document.file.clone();
        if id.kind.is_opaque() {
            self.change.custom_resources.insert(CustomResource::of_id(&id));
        }
        if object.meta().manifest.as_ref().is_some_and(|manifest| manifest.hides_object) {
            self.unknown.push(Problem::hiding(&origin));
        }
        let earlier = self.origins.insert(id.clone(), origin);
        if let Some(earlier) = &earlier {
            self.keep_refusals(&id, earlier);
        }
        if let Some(earlier) = earlier.filter(|earlier| earlier.document.file.name != file.name) {
            let name = &earlier.document.file.name;
            let line = earlier.document.file.position(earlier.document.range.start).0;
            let what = format!("{id} in {name}");
            let why = format!("{} replaces it", file.name);
            let replaced =
                Unchecked { what, why, fix: "check that file by itself".to_owned(), place: Some((name.clone(), line)) };
            self.notes.push(replaced.to_string());
            if id.kind.holds_pods_or_routes() {
                self.unchecked.push(replaced);
            }
        }
        let written = &mut self.change.written;
        let position = *self.positions.entry(id).or_insert(written.len());
        match written.get_mut(position) {
            Some(earlier) => earlier.object = object,
            None => written.extend(Change::creating([object]).written),
        }
    }

    /// An apply sends both objects of one name, so what the API server refuses in the first still stops it.
    fn keep_refusals(&mut self, id: &ObjectRef, origin: &Origin) {
        let is_refused = |manifest: &&mut Manifest| !manifest.invalid.is_empty() || !manifest.unknown_fields.is_empty();
        if id.kind != Kind::Other
            && let Some(manifest) = self.manifest_of(id).filter(is_refused).map(std::mem::take)
        {
            self.write(remarks::stand_in(&origin.value(), &id.namespace, manifest), origin.clone());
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
            Entry::NeedsSchema(_) | Entry::Crd(_) => self.custom.add(entry),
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
    pub fn set_cluster(&mut self, cluster: &Cluster, finder: &RootFinder) {
        self.cluster = cluster.clone();
        if let Some(version) = &finder.args.kubernetes_version {
            self.cluster.version = Some(version.as_str().into());
        }
        for root_file in self.root.root_files.iter().filter(|root_file| root_file.creates_namespace) {
            self.cluster.add_namespace(&root_file.namespace);
        }
        let Some(release) = finder.args.release.as_deref() else { return };
        let is_replaced = |object: &Object| {
            let says = |key, value| object.meta().annotation(key) == Some(value);
            says(HELM_RELEASE, release)
                && says(HELM_NAMESPACE, &finder.namespace)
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
fn with_release_marks(mut object: Object, root_file: &RootFile, finder: &RootFinder) -> Object {
    if root_file.reset_by.is_some() && object.as_workload().is_some_and(|workload| workload.spec.replicas.is_some()) {
        object.meta_mut().manifest.get_or_insert_default().reset_by = root_file.reset_by;
    }
    if let Some(release) = finder.args.release.as_ref()
        && !object.meta().is_hook()
    {
        let annotations = &mut object.meta_mut().annotations;
        annotations.insert(HELM_RELEASE, release);
        annotations.insert(HELM_NAMESPACE, &finder.namespace);
    }
    object
}
