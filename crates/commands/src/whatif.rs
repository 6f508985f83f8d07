//! `foregate whatif`.

use anyhow::{Context, Result, bail, ensure};
use foregate_cluster::Cluster;
use foregate_engine::whatif::Scenario;
use foregate_model::kinds::node::{Node, ZONE};
use foregate_model::values::selector::Selector;
use foregate_model::{Kind, ObjectRef};
use foregate_report::Report;

use crate::images::Images;
use crate::node_names::nodes_called;
use crate::source::ClusterSource;
use crate::{GlobalOptions, names, upgrade};

pub struct Whatif {
    /// Each names nodes, in one of the ways of `node_names`.
    pub drain: Vec<String>,
    pub roll: Vec<String>,
    pub lose: Vec<String>,
    /// Each is `KIND/NAME`.
    pub delete: Vec<String>,
    /// A minor version of Kubernetes.
    pub upgrade: Option<u32>,
    pub source: ClusterSource,
    pub namespace: Option<String>,
}

impl Whatif {
    pub fn run(&self, global: &GlobalOptions) -> Result<Report> {
        let engine = global.engine()?;
        let reading = global.feedback.begin("Reading the cluster");
        let mut cluster = self.source.load(global, &engine.config.kinds, self.source.is_live())?;
        let own = match &self.namespace {
            Some(name) => name.clone(),
            None if self.source.is_live() => self.source.namespace(global)?,
            None => "default".to_owned(),
        };
        if self.source.is_live() {
            self.source.load_within(global, std::slice::from_ref(&own), &mut cluster)?;
        }
        if let Some(namespace) = &self.namespace {
            expect_namespace(namespace, &cluster)?;
        }
        let scenario = self.scenario(&own, &cluster)?;
        if let Some(images) = Images::if_wanted(global, &engine.config)? {
            images.add_all("", &self.source, global, &mut cluster)?;
        }
        let namespace = self.namespace.as_deref().unwrap_or_default();
        let forecast = match self.upgrade {
            Some(minor) => {
                let upgrade = upgrade::read(minor, namespace, &cluster, &self.source, global)?;
                engine.upgrade(&upgrade, namespace, &cluster)
            }
            None => engine.whatif(&scenario, namespace, &cluster),
        };
        drop(reading);
        let mut report = Report::of_forecast(forecast, &cluster.knowledge);
        report.subject = format!("{} · {}", self.changes().join(", "), self.source.describe(&cluster));
        report.notes.extend(cluster.knowledge.confinement());
        report.notes.extend(
            Kind::served()
                .filter(|kind| kind.holds_pods_or_routes())
                .filter_map(|kind| cluster.knowledge.why_unknown(kind)),
        );
        Ok(report)
    }

    /// Such as "drain node-1".
    fn changes(&self) -> Vec<String> {
        let mut changes = Vec::new();
        for (verb, targets) in
            [("drain", &self.drain), ("roll", &self.roll), ("lose", &self.lose), ("delete", &self.delete)]
        {
            changes.extend(targets.iter().map(|target| format!("{verb} {target}")));
        }
        changes.extend(self.upgrade.map(|minor| format!("upgrade to 1.{minor}")));
        changes
    }

    fn scenario(&self, namespace: &str, cluster: &Cluster) -> Result<Scenario> {
        let mut scenario = Scenario::default();
        let name = |node: &&Node| node.name().to_owned();
        for text in &self.drain {
            scenario.eviction.drained.extend(nodes_called(text, cluster)?.iter().map(name));
        }
        for text in &self.roll {
            scenario.eviction.rolled.extend(nodes_called(text, cluster)?.iter().map(name));
        }
        for text in &self.lose {
            let lost = nodes_called(text, cluster)?;
            // A selector on zones alone means the zones themselves, and not only their present nodes.
            let is_zonal = text.parse::<Selector>().is_ok_and(|selector| {
                selector
                    .match_expressions
                    .iter()
                    .all(|each| each.key.ends_with("/zone") || each.key.ends_with("/zone-id"))
            });
            let zones = lost.iter().filter(|_| is_zonal).filter_map(|node| node.labels().value(ZONE));
            scenario.eviction.lost_zones.extend(zones.map(str::to_owned));
            scenario.eviction.lost.extend(lost.iter().map(name));
        }
        scenario.eviction.lost_zones.sort();
        scenario.eviction.lost_zones.dedup();
        for text in &self.delete {
            let (kind, name) = text
                .split_once('/')
                .with_context(|| format!("--delete takes KIND/NAME, such as configmap/settings, and not {text}"))?;
            let id = names::object_called(kind, name, namespace, &cluster.kinds)?;
            // A Secret may be named by pods although it cannot be listed.
            ensure!(
                cluster.ids(id.kind).contains(&id) || !cluster.knowledge.knows_in(id.kind, &id.namespace),
                "{}",
                cluster.why_absent(&id)
            );
            let top = cluster.top_of(&id);
            ensure!(id.kind == Kind::Pod || top == id, "{id} belongs to {top}; ask about that");
            scenario.deleted.push(id);
        }
        Ok(scenario)
    }
}

/// A misspelt namespace would have no evictions, and so look safe.
fn expect_namespace(name: &str, cluster: &Cluster) -> Result<()> {
    let has_objects = cluster.objects(name).next().is_some() || cluster.pods.namespaces().any(|each| each == name);
    if name.is_empty() || has_objects || cluster.namespaces().named(name).is_some() {
        return Ok(());
    }
    if let Some(why) = cluster.knowledge.why_unknown(Kind::Namespace) {
        bail!("nothing was found in namespace {name}, and it may not exist: {why}");
    }
    bail!("{}", cluster.why_absent(&ObjectRef::new(Kind::Namespace, "", name)))
}
