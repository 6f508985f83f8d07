//! `foregate snapshot`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use foregate_clients::live;
use foregate_clients::registry::wanted::Pull;
use foregate_cluster::Cluster;
use foregate_engine::rules::redaction::redacted;
use foregate_manifests::rewrite::save;
use foregate_manifests::snapshot::{Header, Items};
use foregate_model::kinds::image::Image;
use foregate_model::values::text::{count, list};
use foregate_model::{Kind, Object};
use parking_lot::Mutex;

use crate::images::Images;
use crate::source::ClusterSource;
use crate::{GlobalOptions, source};

pub struct Snapshot {
    pub source: ClusterSource,
}

pub struct SnapshotFile {
    header: Header,
    items: Items,
}

impl SnapshotFile {
    pub fn write(self, out: &mut dyn Write) -> io::Result<()> {
        self.items.write(&self.header, out)
    }

    /// What it holds, for the person who saves it to `path`.
    pub fn summary(&self, path: &Path) -> [String; 2] {
        let mut counts = Vec::from_iter(self.items.counts());
        counts.sort_by_key(|(_, number)| Reverse(*number));
        let objects = count(counts.iter().map(|(_, number)| number).sum(), "object");
        let cluster = self.header.cluster.as_deref().unwrap_or_default();
        let kinds = list(counts.iter().map(|(kind, number)| format!("{kind} ({number})")));
        [
            format!("Saved {objects} of cluster {cluster} to {}, without secret values.", path.display()),
            format!("Kinds: {kinds}."),
        ]
    }

    /// Replaces a file only when the new one is whole.
    pub fn save(self, path: &Path) -> Result<()> {
        save::write(path, |out| self.write(out)).with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Snapshot {
    pub fn run(&self, global: &GlobalOptions) -> Result<SnapshotFile> {
        ensure!(self.source.is_live(), "a snapshot is taken of a live cluster; give --kubeconfig instead of --cluster");
        let (outline, items, name) = live::block_on(self.read(global))?;
        ensure!(
            Kind::served().any(|kind| (kind.shows_access() || kind == Kind::Node) && outline.knowledge.knows(kind)),
            "nothing can be saved: {}",
            outline.knowledge.why_unknown(Kind::Node).unwrap_or_default()
        );
        for why in outline.kinds.listed().filter_map(|kind| outline.knowledge.why_unknown(kind)) {
            global.feedback.warn(&why);
        }
        for unparsed in outline.knowledge.set_aside() {
            global.feedback.warn(&unparsed.to_string());
        }
        let header = Header::of(&outline).taken_of(&name, jiff::Timestamp::now(), &items);
        Ok(SnapshotFile { header, items })
    }

    /// A cluster that records only how reading went, the objects, and its name.
    async fn read(&self, global: &GlobalOptions) -> Result<(Cluster, Items, String)> {
        let config = global.engine()?.config;
        let images = Images::if_wanted(global, &config)?;
        let reading = global.feedback.begin("Reading the cluster");
        let (mut outline, _) = self.source.read_outside(global, &config.kinds, true).await?;
        source::read_target_health(global, &mut outline, |_| true).await?;
        let items = Mutex::new(Items::default());
        for object in outline.objects("") {
            items.lock().add(&object);
        }
        let api = self.source.connect(global).await?;
        outline.version = Some(api.version().await?.into());
        let unparsed = Mutex::new(Vec::new());
        let pullers = Mutex::new(Cluster::default());
        let keep = |read: Result<Object, _>| match read {
            Ok(object) => {
                let pulls =
                    object.kind() == Kind::ServiceAccount || object.workloads().iter().any(|each| !each.is_derived());
                if pulls && images.is_some() {
                    pullers.lock().insert(object.clone());
                }
                items.lock().add(&redacted(object));
            }
            Err(set_aside) => unparsed.lock().push(set_aside),
        };
        for (kind, read) in live::read_all(&api, config.kinds.listed(), &keep).await {
            outline.knowledge.mark(kind, read);
        }
        for set_aside in unparsed.into_inner() {
            outline.put(Err(set_aside));
        }
        let mut items = items.into_inner();
        if let Err(why) = live::custom::list_crds(&api, &mut |crd| items.add_crd(&crd)).await {
            global.feedback.warn(&format!("cannot list customresourcedefinitions: {why}; the snapshot has no schemas"));
        }
        drop(reading);
        let name = api.cluster_name.clone();
        let mut pullers = pullers.into_inner();
        if let Some(images) = images {
            images.add(Pull::all_of(pullers.workloads().all(), &pullers), Some(api.into()), &mut pullers).await;
            outline.knowledge.mark_known(Kind::Image);
            for why in BTreeSet::from_iter(pullers.images().all().flat_map(|image| &image.unread)) {
                global.feedback.warn(why);
            }
            // The checked files may bring another Secret of the same name.
            let lasting = |image: &Image| Object::Image(Image { refused: Vec::new(), ..image.clone() }.into());
            for image in pullers.images().all() {
                items.add(&lasting(image));
            }
        }
        Ok((outline, items, name))
    }
}
