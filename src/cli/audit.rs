//! `foregate audit`.

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::Args;
use indicatif::ProgressIterator;

use super::images::Images;
use super::output::OutputArgs;
use super::source::{self, SourceArgs};
use super::{Global, progress};
use crate::cluster::Cluster;
use crate::model::{Kind, Meta, Object};
use crate::report::{Report, webhooks};
use crate::sources::live;
use crate::sources::live::probe::{self, Probe};

#[derive(Args)]
pub struct Audit {
    #[command(flatten)]
    source: SourceArgs,
    /// Report on one namespace only
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
}

impl Audit {
    pub fn run(&self, global: &Global) -> Result<ExitCode> {
        let engine = global.engine()?;
        let namespace = self.namespace.as_deref().unwrap_or_default();
        let (mut cluster, notes) = self.read(global, namespace)?;
        if let Some(images) = Images::if_wanted(global, &engine.config)? {
            images.add_all(namespace, &self.source, global, &mut cluster)?;
        }
        let objects: Vec<Object> = cluster.objects(namespace).collect();
        ensure!(
            !objects.is_empty()
                || !cluster.knowledge.knows(Kind::Namespace)
                || cluster.namespaces().named(namespace).is_some(),
            "namespace {namespace} does not exist"
        );
        let bar = progress::bar("Auditing", objects.len(), "objects");
        let is_counted = |kind: Kind| kind.holds_pods_or_routes() || kind == Kind::Node;
        let total = objects.iter().filter(|object| is_counted(object.kind())).count();
        ensure!(
            total > 0 || self.source.is_live() || !namespace.is_empty(),
            "no workload, Service, Ingress or Node was found in the cluster's files"
        );
        let batch = engine.audit(objects.into_iter().progress_with(bar), &cluster);
        let mut report = Report::of_audit(batch, total, &cluster.knowledge);
        report.webhooks = webhooks::states(&cluster, self.probe(global, &cluster)?.as_ref());
        report.notes = [notes, engine.unknown_mutators(&cluster)].concat();
        self.output.finish(report)
    }

    /// A dry run in a namespace that the webhooks see, if they are registered.
    fn probe(&self, global: &Global, cluster: &Cluster) -> Result<Option<Probe>> {
        let is_absent = cluster.own_webhooks().iter().all(|(_, hooks)| hooks.as_ref().is_none_or(Vec::is_empty));
        let others = cluster.namespaces().all().filter(|each| !each.metadata.is_terminating());
        let mut names = (self.namespace.as_deref().into_iter().chain(["default"]))
            .chain(others.map(|each| each.metadata.name.as_str()));
        let is_seen =
            |name: &&str| !cluster.is_kept_from_foregate(&Meta { namespace: (*name).to_owned(), ..Meta::default() });
        let Some(namespace) = names.find(is_seen).filter(|_| self.source.is_live() && !is_absent) else {
            return Ok(None);
        };
        live::block_on(async { Ok(Some(probe::send(&self.source.connect(global).await?, namespace).await)) })
    }

    /// The cluster, and what could not be read of it.
    fn read(&self, global: &Global, namespace: &str) -> Result<(Cluster, Vec<String>)> {
        let _reading = progress::spinner("Reading the cluster");
        let mut cluster = self.source.load(global, self.source.is_live())?;
        live::block_on(source::read_target_health(global, &mut cluster, |_| true))?;
        let mut notes = Vec::from_iter(cluster.knowledge.why_no_statuses());
        if self.source.is_live() && !namespace.is_empty() {
            self.source.load_within(global, &[namespace.to_owned()], &mut cluster)?;
            notes.extend(cluster.knowledge.confinement());
        }
        notes.extend(Kind::served().filter_map(|kind| cluster.knowledge.why_unknown(kind)));
        notes.extend(
            cluster
                .knowledge
                .set_aside()
                .filter(|odd| namespace.is_empty() || odd.id.namespace == namespace)
                .map(ToString::to_string),
        );
        if !Kind::served().any(|kind| kind.shows_access() && cluster.knowledge.knows(kind)) {
            bail!("nothing can be audited: {}", cluster.knowledge.why_unknown(Kind::Deployment).unwrap_or_default());
        }
        Ok((cluster, notes))
    }
}
