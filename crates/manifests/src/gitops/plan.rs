//! Decides which kustomizations, charts and files are roots: those that nothing else uses.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::app_graph::AppGraph;
use super::catalogue::may_deploy;
use super::helm::{Chart, Install};
use super::kustomization::folder_of;
use super::kustomize::Build;
use super::recipe::{Recipe, Source};
use super::scan::{Found, Scan};
use super::{Deployed, Options, loose, scan, threads};
use crate::trace::Layer;
use crate::{Unchecked, text};

pub fn deployed(scan: Scan, options: &Options) -> Deployed {
    plan(scan, AppGraph::new(options, true), options)
}

pub fn without_applications(scan: Scan, options: &Options) -> Deployed {
    plan(scan, AppGraph::new(options, false), options)
}

fn plan(scan: Scan, mut app_graph: AppGraph, options: &Options) -> Deployed {
    let Scan { kustomizations, charts, named, files, foreign, .. } = scan;
    let inputs =
        threads::map(&kustomizations, |file| Build::plain(folder_of(file).to_owned()).inputs(options).used_paths());
    // A base is checked through the overlays that use it, since it is never applied as it stands.
    let mut parts: HashSet<&PathBuf> = kustomizations
        .iter()
        .zip(&inputs)
        .flat_map(|(own, used)| used.iter().filter(move |path| *path != own))
        .collect();
    // Bases in a circle would otherwise all wait for each other, and kustomize says what is wrong with them.
    let is_root = |file: &PathBuf| !parts.contains(file);
    let reached: HashSet<&PathBuf> =
        kustomizations.iter().zip(&inputs).filter(|(own, _)| is_root(own)).flat_map(|(_, used)| used).collect();
    for file in kustomizations.iter().filter(|file| !reached.contains(file)) {
        parts.remove(file);
    }
    let is_free = |path: &PathBuf| named.contains(path) || !parts.contains(path);

    let reads_as_deploying = |path: &Path| text::read(path).is_ok_and(|text| may_deploy(&text));
    let mut deploying = Vec::new();
    let mut plain = Vec::new();
    let mut components = Vec::new();
    for (file, used) in kustomizations.iter().zip(&inputs).filter(|(file, _)| is_free(file)) {
        match options.checkout.yaml(file)["kind"] == "Component" && !named.contains(file) {
            true => components.push((file, used)),
            false if used.iter().any(|path| reads_as_deploying(path)) => deploying.push(file.clone()),
            false => plain.push(file.clone()),
        }
    }
    let is_deploying = |chart: &PathBuf| {
        scan::entries(&folder_of(chart).join("templates"), usize::MAX, options.checkout)
            .is_ok_and(|templates| templates.iter().any(|each| reads_as_deploying(each.path())))
    };
    let installable =
        charts.into_iter().filter(|file| is_free(file) && options.checkout.yaml(file)["type"] != "library");
    let (deploying_charts, plain_charts): (Vec<PathBuf>, Vec<PathBuf>) = installable.partition(is_deploying);
    deploying.extend(deploying_charts);

    let files = files.into_iter().filter(|found| found.root_file.is_meant || is_free(&found.path));
    let (orphans, mut loose): (Vec<Found>, Vec<Found>) = files.partition(|found| found.owner.is_some());

    // What declares applications goes first, so that what those use is not rendered alone as well.
    let add_sources = |app_graph: &mut AppGraph, files: &[PathBuf]| {
        let used_paths = app_graph.used_paths();
        let wanted = files.iter().filter(|file| named.contains(*file) || !used_paths.cover(file));
        app_graph.add_sources(wanted.map(|file| (file.clone(), alone(file, options))).collect());
    };
    app_graph.add_declarations(&loose);
    add_sources(&mut app_graph, &deploying);
    app_graph.prune();
    add_sources(&mut app_graph, &[deploying, plain].concat());
    let used_paths = app_graph.used_paths();
    loose.retain(|found| found.root_file.is_meant || !used_paths.cover(&found.path));
    app_graph.add_groups(loose::groups(loose, options));
    add_sources(&mut app_graph, &plain_charts);

    if let Some(refusal) = app_graph.refusal() {
        return Deployed { roots: vec![refusal], unchecked: Vec::new() };
    }
    let used_paths = app_graph.used_paths();
    let orphans =
        orphans.iter().filter(|found| !used_paths.cover(&found.path)).filter_map(|found| orphan(found, options));
    let has_workloads = |used: &[PathBuf]| {
        used.iter().any(|path| text::read(path).is_ok_and(|text| scan::mentions_workload_or_route(&text)))
    };
    let unused = components.into_iter().filter(|(file, used)| !used_paths.cover(file) && has_workloads(used)).map(
        |(file, _)| {
            let what = options.checkout.shown(file).display().to_string();
            let why = "no kustomization here uses this component".into();
            let fix = "check one that does, or leave it out with --exclude".into();
            Unchecked { place: Some((what.clone(), 1)), what, why, fix }
        },
    );
    let foreign = foreign.into_iter().filter(|(path, _)| !used_paths.cover(path)).map(|(_, unchecked)| unchecked);
    let unchecked = orphans.chain(unused).chain(foreign).collect();
    Deployed { roots: app_graph.into_roots(), unchecked }
}

/// A kustomization as it stands, or a chart with its default values.
fn alone(file: &Path, options: &Options) -> Source {
    let folder = folder_of(file).to_owned();
    let recipe = if file.ends_with(super::helm::CHART_FILE) {
        let chart = options.checkout.yaml(file);
        let release = options.release.or(chart["name"].as_str()).unwrap_or("release");
        Recipe::Helm(Install::new(Chart::Local(folder), release, options.namespace).into())
    } else {
        Recipe::Kustomize(Build::plain(folder), None)
    };
    Source::new(recipe, options.namespace, Layer::file(options.checkout.shown(file)))
}

/// A file that its kustomization or chart leaves out may be a patch, so it cannot be judged alone.
fn orphan(found: &Found, options: &Options) -> Option<Unchecked> {
    let file = found
        .root_file
        .file
        .as_ref()
        .ok()
        .filter(|file| scan::looks_like_manifest(&file.text) && scan::mentions_workload_or_route(&file.text))?;
    Some(Unchecked {
        what: file.name.clone(),
        why: format!("{} does not include it", options.checkout.shown(found.owner.as_ref()?).display()),
        fix: "if it is applied by itself, give its path to the check too; otherwise leave it out with --exclude"
            .to_owned(),
        place: Some((file.name.clone(), 1)),
    })
}
