//! `foregate audit`.

use anyhow::{Result, bail, ensure};
use foregate_clients::live;
use foregate_clients::live::probe;
use foregate_cluster::Cluster;
use foregate_cluster::dry_runs::Probe;
use foregate_engine::Engine;
use foregate_model::{Kind, KindTable, Meta, Object};
use foregate_report::{Report, webhooks};

use crate::images::Images;
use crate::installed::Installation;
use crate::source::ClusterSource;
use crate::{GlobalOptions, source};

pub struct Audit {
    pub source: ClusterSource,
    /// The only one to report on.
    pub namespace: Option<String>,
}

impl Audit {
    pub fn run(&self, global: &GlobalOptions) -> Result<Report> {
        let given = global.engine()?;
        let namespace = self.namespace.as_deref().unwrap_or_default();
        let (mut cluster, mut notes) = self.read(global, &given.config.kinds, namespace)?;
        let engine = self.as_installed(given, &cluster, global, &mut notes)?;
        // The installed configuration may declare kinds of its own.
        cluster.kinds = engine.config.kinds.clone();
        if self.source.is_live() && !cluster.kinds.listed().all(|kind| cluster.knowledge.has_tried(kind)) {
            live::block_on(async { live::load(&self.source.connect(global).await?, &mut cluster).await })?;
        }
        let unreadable = cluster.kinds.declared().filter(|kind| cluster.knowledge.has_tried(*kind));
        notes.extend(unreadable.filter_map(|kind| cluster.knowledge.why_unknown(kind)));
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
        let bar = global.feedback.begin_counting("Auditing", objects.len(), "objects");
        let is_counted = |kind: Kind| kind.holds_pods_or_routes() || kind == Kind::Node;
        let total = objects.iter().filter(|object| is_counted(object.kind())).count();
        ensure!(
            total > 0 || self.source.is_live() || !namespace.is_empty(),
            "no workload, Service, Ingress or Node was found in the cluster's files"
        );
        let batch = engine.audit(objects.into_iter().inspect(|_| bar.advance()), &cluster);
        drop(bar);
        let mut report = Report::of_audit(batch, total, &cluster.knowledge);
        report.webhooks = webhooks::states(&cluster, self.probe(global, &cluster)?.as_ref());
        report.notes = notes;
        report.subject = self.source.describe(&cluster);
        if namespace.is_empty() {
            report.weakening.extend(engine.weakening_mutators(&cluster));
        } else {
            report.subject = format!("namespace {namespace} · {}", report.subject);
        }
        Ok(report)
    }

    /// The engine that the cluster's own Foregate runs, unless a configuration is given.
    fn as_installed(
        &self,
        given: Engine,
        cluster: &Cluster,
        global: &GlobalOptions,
        notes: &mut Vec<String>,
    ) -> Result<Engine> {
        let Some(installation) = Installation::find(cluster) else { return Ok(given) };
        let mut engine = given;
        if global.config.is_none() && self.source.is_live() {
            let place = format!("ConfigMap {}/{}", installation.namespace, installation.name);
            match live::block_on(async { installation.read_config(&self.source.connect(global).await?).await }) {
                Ok(Some(config)) => {
                    engine = Engine::new(config);
                    notes.push(format!("The installed configuration was used, from {place}"));
                }
                Ok(None) => {}
                Err(why) => {
                    notes.push(format!("The default configuration was used, since {place} cannot be read: {why:#}"))
                }
            }
        }
        Ok(engine.with_pod_dry_runs(installation.has_pod_dry_runs))
    }

    /// A dry run in a namespace that the webhooks see, if they are registered.
    fn probe(&self, global: &GlobalOptions, cluster: &Cluster) -> Result<Option<Probe>> {
        let is_absent = cluster.own_webhooks().iter().all(|(_, hooks)| hooks.as_ref().is_none_or(Vec::is_empty));
        let others = cluster.namespaces().all().filter(|each| !each.metadata.is_terminating());
        let mut names = (self.namespace.as_deref().into_iter().chain(["default"]))
            .chain(others.map(|each| each.metadata.name.as_str()));
        let is_seen =
            |name: &&str| !cluster.is_kept_from_foregate(&Meta { namespace: (*name).to_owned(), ..Meta::default() });
        let Some(namespace) = names.find(is_seen) else {
            return Ok(None);
        };
        if !self.source.is_live() || is_absent {
            return Ok(None);
        }
        live::block_on(async { Ok(Some(probe::send(&self.source.connect(global).await?, namespace).await)) })
    }

    /// The cluster, and what could not be read of it.
    fn read(&self, global: &GlobalOptions, kinds: &KindTable, namespace: &str) -> Result<(Cluster, Vec<String>)> {
        let _reading = global.feedback.begin("Reading the cluster");
        let mut cluster = self.source.load(global, kinds, self.source.is_live())?;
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
                .filter(|unparsed| namespace.is_empty() || unparsed.id.namespace == namespace)
                .map(ToString::to_string),
        );
        if !Kind::served().any(|kind| kind.shows_access() && cluster.knowledge.knows(kind)) {
            bail!("nothing can be audited: {}", cluster.knowledge.why_unknown(Kind::Deployment).unwrap_or_default());
        }
        Ok((cluster, notes))
    }
}
