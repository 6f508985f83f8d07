//! Chooses the schemas against which a custom resource is validated, and reads each once.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use foregate_manifests::custom::{Crd, Resource};
use foregate_manifests::schema_files::SchemaFiles;
use foregate_model::hash_of;
use foregate_validation::custom::Definition;

use super::{GroupKind, group_kind};

/// Where a CRD stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// With its position among the inputs, and that of its cluster in the configuration.
    Root {
        position: usize,
        cluster: Option<usize>,
    },
    Cluster(Option<usize>),
    /// In the files of `--schemas`.
    Given,
}

pub struct Catalogue<'a> {
    files: &'a SchemaFiles,
    /// Each with a hash of its text, since many roots render the same one.
    crds: HashMap<GroupKind, Vec<(Source, u64, Crd)>>,
    /// By that hash, and the version.
    read: HashMap<(u64, String), Option<Arc<Definition>>>,
}

impl<'a> Catalogue<'a> {
    /// It keeps only the CRDs of these kinds.
    pub fn new(kinds: &[GroupKind], files: &'a SchemaFiles) -> Self {
        Self { files, crds: kinds.iter().map(|kind| (kind.clone(), Vec::new())).collect(), read: HashMap::new() }
    }

    pub fn add(&mut self, source: Source, crds: &[Crd]) {
        for crd in crds {
            if let Some(known) = self.crds.get_mut(&(crd.group.clone(), crd.kind.clone())) {
                known.push((source, hash_of((crd.origin.document.text(), &crd.origin.within)), crd.clone()));
            }
        }
    }

    /// A root's own CRD is applied with it, and so decides alone. Of the others any may be the one in force, so the
    /// resource need fit only one. `--schemas` is for kinds that have neither.
    pub fn definitions(
        &mut self,
        resource: &Resource,
        position: usize,
        cluster: Option<usize>,
    ) -> Result<Vec<Arc<Definition>>> {
        let preferences: [&dyn Fn(Source) -> bool; 4] = [
            &|source| source == Source::Root { position, cluster },
            &|source| matches!(source, Source::Root { cluster: own, .. } | Source::Cluster(own) if own == cluster),
            &|source| source == Source::Given,
            &|source| matches!(source, Source::Root { .. }),
        ];
        for is_wanted in preferences {
            let found = self.of_crds(resource, is_wanted);
            if !found.is_empty() {
                return Ok(found);
            }
        }
        let key = (hash_of(group_kind(resource)), resource.version().to_owned());
        if !self.read.contains_key(&key) {
            let schema = self.files.json_schema(resource.group(), &resource.kind, resource.version())?;
            self.read.insert(key.clone(), schema.map(|schema| Arc::new(Definition::from_json_schema(&schema))));
        }
        Ok(self.read.get(&key).into_iter().flatten().cloned().collect())
    }

    fn of_crds(&mut self, resource: &Resource, is_wanted: &dyn Fn(Source) -> bool) -> Vec<Arc<Definition>> {
        let mut found: Vec<Arc<Definition>> = Vec::new();
        let crds = self.crds.get(&group_kind(resource)).into_iter().flatten();
        for (_, hash, crd) in crds.filter(|(source, ..)| is_wanted(*source)) {
            let read = || Definition::from_crd(&crd.origin.value(), resource.version()).map(Arc::new);
            if let Some(definition) = self.read.entry((*hash, resource.version().to_owned())).or_insert_with(read)
                && !found.iter().any(|earlier| Arc::ptr_eq(earlier, definition))
            {
                found.push(definition.clone());
            }
        }
        found
    }
}
