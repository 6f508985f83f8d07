//! Reads the cluster against which each root is judged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};

use super::Global;
use super::images::Images;
use super::input::Input;
use super::source::{EksArgs, SourceArgs};
use super::survey::Survey;
use crate::cluster::Cluster;
use crate::engine::config::{ClusterPaths, Config};
use crate::model::Kind;
use crate::sources::live::{self, pull_secrets::LivePullSecrets};

/// By their positions in the configuration. `None` is the one of the command line.
pub struct Clusters {
    read: BTreeMap<Option<usize>, Cluster>,
    /// How to reach those that are live.
    live: BTreeMap<Option<usize>, (SourceArgs, Global)>,
    images: Option<Images>,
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
        let images = Images::if_wanted(global, config)?;
        let mut clusters = Self { read: BTreeMap::new(), live: BTreeMap::new(), images, notes: Vec::new() };
        for (position, mut names) in namespaces {
            names.extend(names.is_empty().then_some(survey.namespace.as_str()));
            let names: Vec<String> = names.into_iter().map(str::to_owned).collect();
            let own = position.and_then(|at| config.clusters.get(at));
            let (mut source, global, is_live) = match own {
                Some(own) => clusters.source_of(own, survey, global),
                None => (survey.args.source.clone(), global.clone(), survey.args.is_live()),
            };
            source.is_offline = survey.args.offline;
            let cluster = load(&source, &global, is_live, &names).map_err(|error| match own {
                Some(own) => error.context(format!("the cluster of {}", own.paths.join(", "))),
                None => error,
            })?;
            clusters.live.extend(is_live.then_some((position, (source, global))));
            clusters.notes.extend(cluster.knowledge.confinement());
            clusters.read.insert(position, cluster);
        }
        Ok(clusters)
    }

    /// No cluster is contacted without `--live`, whatever the configuration says.
    fn source_of(&mut self, own: &ClusterPaths, survey: &Survey, global: &Global) -> (SourceArgs, Global, bool) {
        let is_live = survey.args.is_live() && own.context.is_some();
        let folder = global.config.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let snapshot = own.snapshot.as_ref().filter(|_| !is_live).map(|file| folder.join(file));
        if !is_live && snapshot.is_none() {
            self.notes
                .push(format!("{} was checked without its cluster, whose context needs --live", own.paths.join(", ")));
        }
        let source = SourceArgs { cluster: Vec::from_iter(snapshot), ..survey.args.source.clone() };
        (source, Global { context: own.context.clone(), eks: EksArgs::default(), ..global.clone() }, is_live)
    }

    pub fn lay_under(&self, inputs: &mut [Input], survey: &Survey) -> Result<()> {
        for input in inputs.iter_mut() {
            self.read.get(&input.root.cluster).into_iter().for_each(|cluster| input.lay_over(cluster, survey));
        }
        let Some(images) = &self.images else { return Ok(()) };
        live::block_on(async {
            let mut secrets = BTreeMap::new();
            for (position, (source, global)) in &self.live {
                secrets.insert(*position, LivePullSecrets::new(source.connect(global).await?.into()));
            }
            images.add_to_roots(inputs, |input| secrets.get(&input.root.cluster)).await;
            Ok(())
        })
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
