//! `foregate snapshot`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use parking_lot::Mutex;

use super::source::{self, SourceArgs};
use super::{Global, output, progress};
use crate::cluster::Cluster;
use crate::model::Kind;
use crate::rewrite::save;
use crate::rules::redaction::redacted;
use crate::sources::live;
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
        let _reading = progress::spinner("Reading the cluster");
        let mut outline = self.source.read_outside(global, true).await?;
        source::read_target_health(global, &mut outline, |_| true).await?;
        let items = Mutex::new(Items::default());
        outline.objects("").for_each(|object| items.lock().add(&object));
        let api = self.source.connect(global).await?;
        outline.version = Some(api.version().await?.into());
        let odd = Mutex::new(Vec::new());
        let keep = |read| match read {
            Ok(object) => items.lock().add(&redacted(object)),
            Err(set_aside) => odd.lock().push(set_aside),
        };
        live::read_all(&api, &keep).await.into_iter().for_each(|(kind, read)| outline.knowledge.mark(kind, read));
        odd.into_inner().into_iter().for_each(|set_aside| outline.put(Err(set_aside)));
        Ok((outline, items.into_inner(), api.cluster_name))
    }
}
