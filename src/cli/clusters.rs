//! Reads the cluster against which each root is judged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Global;
use super::input::Input;
use super::source::{EksArgs, SourceArgs};
use super::survey::Survey;
use crate::cluster::Cluster;
use crate::engine::config::{ClusterPaths, Config};
use crate::model::Kind;

/// By their positions in the configuration. `None` is the one of the command line.
pub struct Clusters {
    read: BTreeMap<Option<usize>, Cluster>,
    pub notes: Vec<String>,
}

impl Clusters {
    /// Each is read once, and only if some root needs it.
    pub fn read(inputs: &[Input], survey: &Survey, global: &Global, config: &Config) -> Result<Self> {
        let mut namespaces: BTreeMap<Option<usize>, BTreeSet<&str>> = BTreeMap::new();
        for input in inputs {
            let written = input.change.objects().map(|object| object.meta().namespace.as_str());
            let all = written.chain(input.change.removed.iter().map(|id| id.namespace.as_str()));
            namespaces.entry(input.root.cluster).or_default().extend(all.filter(|name| !name.is_empty()));
        }
        let mut clusters = Self { read: BTreeMap::new(), notes: Vec::new() };
        for (position, mut names) in namespaces {
            names.extend(names.is_empty().then_some(survey.namespace.as_str()));
            let names: Vec<String> = names.into_iter().map(str::to_owned).collect();
            let cluster = match position.and_then(|at| config.clusters.get(at)) {
                Some(own) => clusters
                    .read_own(own, &names, survey, global)
                    .with_context(|| format!("the cluster of {}", own.paths.join(", ")))?,
                None => load(&survey.args.source, global, survey.args.is_live(), &names)?,
            };
            clusters.notes.extend(cluster.knowledge.confinement());
            clusters.read.insert(position, cluster);
        }
        Ok(clusters)
    }

    /// No cluster is contacted without `--live`, whatever the configuration says.
    fn read_own(
        &mut self,
        own: &ClusterPaths,
        namespaces: &[String],
        survey: &Survey,
        global: &Global,
    ) -> Result<Cluster> {
        let is_live = survey.args.is_live() && own.context.is_some();
        let folder = global.config.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let snapshot = own.snapshot.as_ref().filter(|_| !is_live).map(|file| folder.join(file));
        if !is_live && snapshot.is_none() {
            self.notes
                .push(format!("{} was checked without its cluster, whose context needs --live", own.paths.join(", ")));
        }
        let source =
            SourceArgs { cluster: Vec::from_iter(snapshot), kubeconfig: survey.args.source.kubeconfig.clone() };
        load(
            &source,
            &Global { context: own.context.clone(), eks: EksArgs::default(), ..global.clone() },
            is_live,
            namespaces,
        )
    }

    pub fn lay_under(&self, inputs: &mut [Input], survey: &Survey) {
        for input in inputs {
            self.read.get(&input.root.cluster).into_iter().for_each(|cluster| input.lay_over(cluster, survey));
        }
    }
}

fn load(source: &SourceArgs, global: &Global, is_live: bool, namespaces: &[String]) -> Result<Cluster> {
    let mut cluster = source.load(global, is_live)?;
    if is_live {
        source.load_within(global, namespaces, &mut cluster)?;
        let knowledge = &cluster.knowledge;

        let has_read = |kind: Kind| knowledge.knows(kind) && (kind.shows_access() || kind == Kind::Node);
        ensure!(
            Kind::served().any(has_read),
            "nothing could be read of the cluster, not even in {}: {}",
            crate::model::text::list(namespaces),
            knowledge.why_unknown(Kind::Deployment).unwrap_or_default()
        );
    }
    Ok(cluster)
}
