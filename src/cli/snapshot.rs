//! `foregate snapshot`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use parking_lot::Mutex;

use super::images::Images;
use super::source::{self, SourceArgs};
use super::{Global, output, progress};
use crate::cluster::Cluster;
use crate::model::image::Image;
use crate::model::text::printable;
use crate::model::{Kind, Object};
use crate::rewrite::save;
use crate::rules::redaction::redacted;
use crate::sources::live;
use crate::sources::registry::wanted::Pull;
use crate::sources::snapshot::{Header, Items};

#[derive(Args)]
#[command(mut_arg("cluster", |cluster| cluster.hide(true)))]
pub struct Snapshot {
    #[command(flatten)]
    source: SourceArgs,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Snapshot {
    pub fn run(&self, global: &Global) -> Result<ExitCode> {
        ensure!(self.source.is_live(), "a snapshot is taken of a live cluster; give --kubeconfig instead of --cluster");
        let (outline, items, name) = live::block_on(self.read(global))?;
        ensure!(
            Kind::served().any(|kind| (kind.shows_access() || kind == Kind::Node) && outline.knowledge.knows(kind)),
            "nothing can be saved: {}",
            outline.knowledge.why_unknown(Kind::Node).unwrap_or_default()
        );
        Kind::served().filter_map(|kind| outline.knowledge.why_unknown(kind)).for_each(|why| output::warn(&why));
        outline.knowledge.set_aside().for_each(|odd| output::warn(&odd.to_string()));
        let header = Header::of(&outline).taken_of(&name, jiff::Timestamp::now(), &items);
        let write = |out: &mut dyn Write| items.write(&header, out);
        match self.output.as_deref().filter(|path| *path != Path::new("-")) {
            Some(path) => save::write(path, write).with_context(|| format!("cannot write {}", path.display()))?,
            None => output::to_stdout(write)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    /// A cluster that records only how reading went, the objects, and its name.
    async fn read(&self, global: &Global) -> Result<(Cluster, Items, String)> {
        let images = if global.images { Images::if_wanted(global, &global.engine()?.config)? } else { None };
        let reading = progress::spinner("Reading the cluster");
        let mut outline = self.source.read_outside(global, true).await?;
        source::read_target_health(global, &mut outline, |_| true).await?;
        let items = Mutex::new(Items::default());
        outline.objects("").for_each(|object| items.lock().add(&object));
        let api = self.source.connect(global).await?;
        outline.version = Some(api.version().await?.into());
        let (odd, pullers) = (Mutex::new(Vec::new()), Mutex::new(Cluster::default()));
        let keep = |read: Result<Object, _>| match read {
            Ok(object) => {
                let pulls = object.kind() == Kind::ServiceAccount
                    || object.as_workload().is_some_and(|each| !each.is_derived());
                if pulls && images.is_some() {
                    pullers.lock().insert(object.clone());
                }
                items.lock().add(&redacted(object));
            }
            Err(set_aside) => odd.lock().push(set_aside),
        };
        live::read_all(&api, &keep).await.into_iter().for_each(|(kind, read)| outline.knowledge.mark(kind, read));
        odd.into_inner().into_iter().for_each(|set_aside| outline.put(Err(set_aside)));
        reading.finish_and_clear();
        let (mut items, name, mut pullers) = (items.into_inner(), api.cluster_name.clone(), pullers.into_inner());
        if let Some(images) = images {
            images.add(Pull::all_of(pullers.workloads().all(), &pullers), Some(api.into()), &mut pullers).await;
            outline.knowledge.mark_known(Kind::Image);
            BTreeSet::from_iter(pullers.images().all().flat_map(|image| &image.unread))
                .into_iter()
                .for_each(|why| output::warn(&printable(why)));
            // The checked files may bring another Secret of the same name.
            let lasting = |image: &Image| Object::Image(Image { refused: Vec::new(), ..image.clone() }.into());
            pullers.images().all().for_each(|image| items.add(&lasting(image)));
        }
        Ok((outline, items, name))
    }
}
