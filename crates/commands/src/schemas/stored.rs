//! The CRDs and the custom resources that a cluster holds.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use foregate_clients::live;
use foregate_clients::live::dry_run::CONCURRENT_REQUESTS;
use foregate_manifests::custom::{Crd, Documents, Resource};
use foregate_manifests::location::{Document, Origin, SourceFile};
use futures::StreamExt;
use parking_lot::Mutex;
use serde_json::Value;

use super::{GroupKind, identity};
use crate::GlobalOptions;
use crate::source::ClusterSource;

pub enum Stored {
    InFiles(Documents),
    Live(Box<Live>),
}

pub struct Live {
    source: ClusterSource,
    global: GlobalOptions,
    /// Each that was asked for, with its plural. `fix` and `--base` ask again.
    crds: Mutex<HashMap<GroupKind, Option<(Crd, String)>>>,
}

impl Stored {
    pub fn in_files(documents: Documents) -> Self {
        Self::InFiles(documents)
    }

    pub fn live(source: ClusterSource, global: GlobalOptions) -> Self {
        Self::Live(Box::new(Live { source, global, crds: Mutex::default() }))
    }

    /// A live cluster is asked only for those of these kinds.
    pub fn crds(&self, kinds: &[GroupKind]) -> Result<Vec<Crd>> {
        match self {
            Self::InFiles(documents) => Ok(documents.crds.clone()),
            Self::Live(live) => live.crds(kinds),
        }
    }

    /// For each resource, the object of the same name. Each has its namespace, which is empty if its kind has none.
    pub fn objects(&self, wanted: &[(&Resource, &str)]) -> Result<Vec<Option<Value>>> {
        match self {
            Self::InFiles(documents) => Ok(find_in(&documents.resources, wanted)),
            Self::Live(live) => live.objects(wanted),
        }
    }
}

pub fn find_in(resources: &[Resource], wanted: &[(&Resource, &str)]) -> Vec<Option<Value>> {
    let mut by_identity = HashMap::new();
    for resource in resources.iter().filter(|_| !wanted.is_empty()) {
        by_identity.insert(identity(resource, &resource.namespace), resource);
        by_identity.insert(identity(resource, ""), resource);
    }
    let find = |(resource, namespace): &(&Resource, &str)| {
        Some(by_identity.get(&identity(resource, namespace))?.origin.value())
    };
    wanted.iter().map(find).collect()
}

impl Live {
    fn crds(&self, kinds: &[GroupKind]) -> Result<Vec<Crd>> {
        let new: Vec<&GroupKind> = kinds.iter().filter(|kind| !self.crds.lock().contains_key(kind)).collect();
        if !new.is_empty() {
            let answers: Vec<_> = live::block_on(async {
                let api = self.source.connect(&self.global).await?;
                let ask = async |(group, kind): &&GroupKind| live::custom::crd(&api, group, kind).await;
                Ok(futures::stream::iter(&new).map(ask).buffered(CONCURRENT_REQUESTS).collect().await)
            })?;
            if let Some(why) = answers.iter().find_map(|answer| answer.as_ref().err()) {
                self.global.feedback.warn(&format!("cannot get customresourcedefinitions: {why}"));
            }
            let crds = answers.into_iter().map(|answer| as_document(&answer.ok()??));
            self.crds.lock().extend(new.into_iter().cloned().zip(crds));
        }
        Ok(self.crds.lock().values().flatten().map(|(crd, _)| crd.clone()).collect())
    }

    /// One that cannot be read counts as absent, which leaves only its transition rules unchecked.
    fn objects(&self, wanted: &[(&Resource, &str)]) -> Result<Vec<Option<Value>>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        live::block_on(async {
            let api = self.source.connect(&self.global).await?;
            let get = async |(resource, namespace): &(&Resource, &str)| {
                let (_, plural) = self.crds.lock().get(&super::group_kind(resource))?.clone()?;
                if resource.name.is_empty() {
                    return None;
                }
                live::custom::object(&api, &resource.api_version, &plural, namespace, &resource.name).await.ok()?
            };
            Ok(futures::stream::iter(wanted).map(get).buffered(CONCURRENT_REQUESTS).collect().await)
        })
    }
}

fn as_document(crd: &Value) -> Option<(Crd, String)> {
    let text = foregate_validation::custom::without_prose(crd).to_string();
    let range = 0..text.len();
    let origin = Origin::of(Document::new(&Arc::new(SourceFile::new(String::new(), text)), range));
    Some((Crd::of(crd, &origin)?, crd["spec"]["names"]["plural"].as_str()?.to_owned()))
}
