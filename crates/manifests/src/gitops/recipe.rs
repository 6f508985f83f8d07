//! How one source of a root becomes text. Equal recipes are rendered once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::helm::Install;
use super::kustomize::Build;
use super::limits::Limits;
use super::substitution::Variables;
use super::{Options, RenderError, RenderResult, RootFile, chart_copy, helm, kustomization};
use crate::location::SourceFile;
use crate::read_file;
use crate::trace::{Layer, Trace};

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
    pub root_files: RenderResult<Vec<RootFile>>,
    /// The files and whole folders that it uses, which are then not checked alone.
    pub used_paths: Vec<PathBuf>,
}

pub struct Renderer<'a> {
    pub options: &'a Options<'a>,
    pub limits: Limits,
    done: Mutex<HashMap<Recipe, Arc<OnceLock<RenderResult<String>>>>>,
}

impl<'a> Renderer<'a> {
    pub fn new(options: &'a Options<'a>) -> Self {
        Self { options, limits: Limits::default(), done: Mutex::default() }
    }

    /// What a program prints for a recipe.
    pub fn output(&self, recipe: &Recipe) -> RenderResult<String> {
        let slot = self.done.lock().entry(recipe.clone()).or_default().clone();
        let run = || match recipe {
            Recipe::Kustomize(build, None) => build.run(self.options),
            Recipe::Kustomize(build, Some(variables)) => {
                variables.substitute(&build.run(self.options)?, &self.limits.variables)
            }
            Recipe::Helm(install) => install.run(self.options),
            Recipe::Files(..) | Recipe::Foreign(..) => Ok(String::new()),
        };
        slot.get_or_init(run).clone()
    }

    pub fn render(&self, source: &Source) -> Rendered {
        let checkout = self.options.checkout;
        let namespace = &source.namespace;
        let root_file = |file, is_meant| RootFile {
            file,
            namespace: namespace.clone(),
            is_meant,
            creates_namespace: source.creates_namespace,
            reset_by: source.reset_by,
        };
        let run = |name: String, trace: Trace| {
            let mut file = SourceFile::new(name, self.output(&source.recipe)?);
            file.trace = Some(trace.into());
            Ok(vec![root_file(Ok(Arc::new(file)), true)])
        };
        let settings = |path: &PathBuf| (checkout.shown(path), checkout.relative(path).display().to_string());
        match &source.recipe {
            Recipe::Files(_, files) => {
                let wanted = files.iter().filter(|file| !self.options.excludes(file));
                Rendered {
                    root_files: Ok(wanted.map(|file| root_file(read_file(&checkout.shown(file)), false)).collect()),
                    used_paths: files.clone(),
                }
            }
            Recipe::Foreign(folder, why) => Rendered {
                root_files: Err(RenderError::new(*why, "pipe `argocd app manifests` to `foregate check -`")),
                used_paths: Vec::from_iter((*folder != checkout.top).then(|| folder.clone())),
            },
            Recipe::Kustomize(build, _) => {
                let inputs = build.inputs(self.options);
                let own = inputs
                    .files
                    .iter()
                    .map(|(path, target)| Layer::File { path: checkout.shown(path), target: target.clone() });
                let kustomizations =
                    inputs.files.iter().map(|(path, _)| path).filter(|path| kustomization::is_one(path));
                // Any of its files may hold the values of `helmCharts`.
                let values = source.values.iter().cloned().chain(own.clone().filter(|_| inputs.needs_helm));
                let trace = Trace::new(source.start.clone(), source.patches.iter().cloned().chain(own).collect())
                    .with_chart(None, values.collect())
                    .with_settings(kustomizations.map(settings).collect());
                let root_files = run(format!("<kustomize build {}>", checkout.shown(&build.folder).display()), trace);
                Rendered { root_files, used_paths: inputs.used_paths() }
            }
            Recipe::Helm(install) => {
                let in_chart = install.local().map(|chart| chart.join("values.yaml"));
                let files = install.value_files.iter().rev().filter(|file| file.is_absolute()).chain(&in_chart);
                let values =
                    source.values.iter().cloned().chain(files.clone().map(|file| Layer::file(checkout.shown(file))));
                let trace = Trace::new(source.start.clone(), source.patches.clone())
                    .with_chart(install.local().map(|chart| checkout.shown(chart)), values.collect())
                    .with_settings(files.map(settings).collect());
                let root_files = run(format!("<helm template {}>", install.release), trace);
                let charts = install
                    .local()
                    .into_iter()
                    .flat_map(|chart| chart_copy::with_local_dependencies(chart, &checkout.bounds(chart)));
                Rendered {
                    root_files,
                    used_paths: charts
                        .map(|chart| chart.join(helm::CHART_FILE))
                        .chain(install.value_files.clone())
                        .collect(),
                }
            }
        }
    }
}
