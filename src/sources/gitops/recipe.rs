//! How one source of a root becomes text. Equal recipes are rendered once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::chart_cache::ChartCache;
use super::helm::{self, Install};
use super::kustomize::Build;
use super::substitution::Variables;
use super::{Obstacle, Options, Piece, Rendering};
use crate::sources::manifests::location::SourceFile;
use crate::sources::manifests::read_file;
use crate::sources::manifests::trace::{Layer, Trace};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Recipe {
    Files(PathBuf, Vec<PathBuf>),
    Kustomize(Build, Option<Variables>),
    Helm(Box<Install>),
    /// A folder that only the repository's own code can render, and why.
    Foreign(PathBuf, &'static str),
}

/// A recipe, and what declares it.
pub struct Source {
    pub recipe: Recipe,
    pub namespace: String,
    pub creates_namespace: bool,
    pub reset_by: Option<&'static str>,
    pub start: Layer,
    /// The declaration's own patches and values, the ones that win first.
    pub patches: Vec<Layer>,
    pub values: Vec<Layer>,
}

impl Source {
    pub fn new(recipe: Recipe, namespace: &str, start: Layer) -> Self {
        Self {
            recipe,
            namespace: namespace.to_owned(),
            creates_namespace: false,
            reset_by: None,
            start,
            patches: Vec::new(),
            values: Vec::new(),
        }
    }

    /// The paths by which it is excluded, or mapped to a cluster.
    pub fn paths(&self) -> Vec<PathBuf> {
        match &self.recipe {
            Recipe::Files(folder, _) | Recipe::Foreign(folder, _) | Recipe::Kustomize(Build { folder, .. }, _) => {
                vec![folder.clone()]
            }
            Recipe::Helm(install) => {
                let values = install.value_files.iter().filter(|file| file.is_absolute()).cloned();
                install.local().map(Path::to_owned).into_iter().chain(values).collect()
            }
        }
    }
}

pub struct Rendered {
    pub pieces: Rendering<Vec<Piece>>,
    /// The files and whole folders that it uses, which are then not checked alone.
    pub claims: Vec<PathBuf>,
}

pub struct Renderer<'a> {
    pub options: &'a Options<'a>,
    pub charts: ChartCache,
    done: Mutex<HashMap<Recipe, Arc<OnceLock<Rendering<String>>>>>,
}

impl<'a> Renderer<'a> {
    pub fn new(options: &'a Options<'a>) -> Self {
        Self { options, charts: ChartCache::new(options.is_offline), done: Mutex::default() }
    }

    pub fn render(&self, source: &Source) -> Rendered {
        let (checkout, namespace) = (self.options.checkout, &source.namespace);
        let piece = |file, is_meant| Piece {
            file,
            namespace: namespace.clone(),
            is_meant,
            creates_namespace: source.creates_namespace,
            reset_by: source.reset_by,
        };
        let once = |name: String, trace: Trace, work: &dyn Fn() -> Rendering<String>| {
            let slot = self.done.lock().entry(source.recipe.clone()).or_default().clone();
            let mut file = SourceFile::new(name, slot.get_or_init(work).clone()?);
            file.trace = Some(trace.into());
            Ok(vec![piece(Ok(Arc::new(file)), true)])
        };
        match &source.recipe {
            Recipe::Files(_, files) => {
                let wanted = files.iter().filter(|file| !self.options.excludes(file));
                Rendered {
                    pieces: Ok(wanted.map(|file| piece(read_file(&checkout.shown(file)), false)).collect()),
                    claims: files.clone(),
                }
            }
            Recipe::Foreign(folder, why) => Rendered {
                pieces: Err(Obstacle::new(*why, "pipe `argocd app manifests` to `foregate check -`")),
                claims: Vec::from_iter((*folder != checkout.top).then(|| folder.clone())),
            },
            Recipe::Kustomize(build, variables) => {
                let inputs = build.inputs(self.options);
                let own = inputs
                    .files
                    .iter()
                    .map(|(path, target)| Layer::File { path: checkout.shown(path), target: target.clone() });
                // Any of its files may hold the values of `helmCharts`.
                let values = source.values.iter().cloned().chain(own.clone().filter(|_| !inputs.charts.is_empty()));
                let trace = Trace::new(source.start.clone(), source.patches.iter().cloned().chain(own).collect())
                    .with_chart(None, values.collect());
                let work = || {
                    let built = build.run(self.options, &self.charts)?;
                    Ok(variables.as_ref().map(|variables| variables.substitute(&built)).unwrap_or(built))
                };
                let pieces =
                    once(format!("<kustomize build {}>", checkout.shown(&build.folder).display()), trace, &work);
                Rendered { pieces, claims: inputs.claims() }
            }
            Recipe::Helm(install) => {
                let in_chart = install.local().map(|chart| chart.join("values.yaml"));
                let files = install.value_files.iter().rev().filter(|file| file.is_absolute()).chain(&in_chart);
                let values = source.values.iter().cloned().chain(files.map(|file| Layer::file(checkout.shown(file))));
                let trace = Trace::new(source.start.clone(), source.patches.clone())
                    .with_chart(install.local().map(|chart| checkout.shown(chart)), values.collect());
                let pieces = once(format!("<helm template {}>", install.release), trace, &|| {
                    install.run(self.options, &self.charts)
                });
                let charts = install
                    .local()
                    .into_iter()
                    .flat_map(|chart| helm::local_dependencies(chart).into_iter().chain([chart.to_owned()]));
                Rendered {
                    pieces,
                    claims: charts
                        .map(|chart| chart.join(helm::CHART_FILE))
                        .chain(install.value_files.clone())
                        .collect(),
                }
            }
        }
    }
}
