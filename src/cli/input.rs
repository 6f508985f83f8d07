//! The manifests that `check` and `fix` are given, laid over the cluster.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::Global;
use super::source::SourceArgs;
use crate::cluster::Cluster;
use crate::engine::change::Change;
use crate::model::meta::{HELM_NAMESPACE, HELM_RELEASE};
use crate::model::{Object, ObjectRef};
use crate::sources::manifests::location::Origin;
use crate::sources::manifests::{self, Entry, File, Problem, Reading};

#[derive(Args)]
pub struct InputArgs {
    /// Files or directories of manifests; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
    /// Read the cluster of the current kubeconfig context
    #[arg(long)]
    live: bool,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default")]
    namespace: String,
    /// The Helm release that the manifests replace
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
}

#[derive(Default)]
pub struct Input {
    /// In the order read. Of several objects with one identity, the last counts, as it would in an apply.
    pub change: Change,
    pub origins: HashMap<ObjectRef, Origin>,
    pub problems: Vec<Problem>,
    /// Objects that a placeholder keeps from being known at all.
    pub unknown: Vec<Problem>,
    /// What was left out, such as an object that a later one replaced.
    pub notes: Vec<String>,
    /// Objects of kinds that no rule reads.
    pub others: usize,
    pub not_kubernetes: usize,
    pub cluster: Cluster,
}

impl InputArgs {
    pub fn cluster(&self, global: &Global) -> Result<Cluster> {
        self.source.load(global, self.live || self.source.kubeconfig.is_some())
    }

    pub fn files(&self) -> impl Iterator<Item = File> {
        manifests::files(&self.paths)
    }

    pub fn read(&self, files: impl Iterator<Item = File>, cluster: Cluster) -> Result<Input> {
        let mut input = Input { cluster, ..Input::default() };
        let (mut objects, mut positions) = (Vec::new(), HashMap::new());
        let mut found = |entry| match entry {
            Entry::Object(mut object, origin) => {
                self.stamp(&mut object);
                let file = origin.document.file.clone();
                let earlier =
                    input.origins.insert(object.id(), origin).map(|earlier| earlier.document.file.name.clone());
                if let Some(earlier) = earlier.filter(|earlier| *earlier != file.name) {
                    input.notes.push(format!(
                        "{} in {earlier} was not checked: {} replaces it",
                        object.id(),
                        file.name
                    ));
                }
                let position = *positions.entry(object.id()).or_insert(objects.len());
                match objects.get_mut(position) {
                    Some(earlier) => *earlier = object,
                    None => objects.push(object),
                }
            }
            Entry::Custom { namespace, name } => {
                input.change.custom_resources.insert((namespace, name));
                input.others += 1;
            }
            Entry::Snapshot(_) => {}
            Entry::Other => input.others += 1,
            Entry::NotKubernetes => input.not_kubernetes += 1,
            Entry::Unknown(object) => {
                input.notes.push(object.to_string());
                input.unknown.push(object);
                input.others += 1;
            }
            Entry::Note(note) => input.notes.push(note),
            Entry::Problem(problem) => input.problems.push(problem),
        };
        let mut reading = Reading::of_manifests(&self.namespace);
        files.for_each(|file| reading.read(file, &mut found));
        ensure!(objects.len() + input.others + input.problems.len() > 0, "no Kubernetes object was found in the input");
        input.change = Change {
            written: Change::creating(objects).written,
            removed: self.replaced(&input.cluster),
            ..input.change
        };
        Ok(input)
    }

    /// Helm adds its release annotations as it installs, so `helm template` does not show them.
    fn stamp(&self, object: &mut Object) {
        if let Some(release) = self.release.as_ref().filter(|_| !object.meta().is_hook()) {
            let annotations = &mut object.meta_mut().annotations;
            annotations.insert(HELM_RELEASE, release);
            annotations.insert(HELM_NAMESPACE, &self.namespace);
        }
    }

    /// An upgrade deletes what the release no longer has.
    fn replaced(&self, cluster: &Cluster) -> Vec<ObjectRef> {
        let Some(release) = self.release.as_deref() else { return Vec::new() };
        let is_replaced = |object: &Object| {
            let says = |key, value| object.meta().annotation(key) == Some(value);
            says(HELM_RELEASE, release)
                && says(HELM_NAMESPACE, &self.namespace)
                && !says("helm.sh/resource-policy", "keep")
                && object.meta().owner().is_none()
        };
        cluster.objects("").filter(is_replaced).map(|object| object.id()).collect()
    }
}
