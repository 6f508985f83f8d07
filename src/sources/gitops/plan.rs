//! Decides which kustomizations, charts and files are roots: those that nothing else uses.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::catalogue::may_deploy;
use super::forest::Forest;
use super::helm::{Chart, Install};
use super::kustomization::folder_of;
use super::kustomize::Build;
use super::recipe::{Recipe, Source};
use super::scan::{self, Found, Scan};
use super::{Deployed, Options, loose, threads};
use crate::sources::manifests::trace::Layer;
use crate::sources::manifests::{Unchecked, text};

pub fn deployed(scan: Scan, options: &Options) -> Deployed {
    plan(scan, Forest::new(options, true), options)
}

pub fn without_applications(scan: Scan, options: &Options) -> Deployed {
    plan(scan, Forest::new(options, false), options)
}

fn plan(scan: Scan, mut forest: Forest, options: &Options) -> Deployed {
    let Scan { kustomizations, charts, named, files, foreign, .. } = scan;
    let inputs =
        threads::map(&kustomizations, |file| Build::plain(folder_of(file).to_owned()).inputs(options).claims());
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
    kustomizations.iter().filter(|file| !reached.contains(file)).for_each(|file| _ = parts.remove(file));
    let is_free = |path: &PathBuf| named.contains(path) || !parts.contains(path);

    let reads_as_deploying = |path: &Path| text::read(path).is_ok_and(|text| may_deploy(&text));
    let (mut deploying, mut plain, mut components) = (Vec::new(), Vec::new(), Vec::new());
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

    let files = files.into_iter().filter(|found| found.piece.is_meant || is_free(&found.path));
    let (orphans, mut loose): (Vec<Found>, Vec<Found>) = files.partition(|found| found.owner.is_some());

    // What declares applications goes first, so that what those use is not rendered alone as well.
    let plant = |forest: &mut Forest, files: &[PathBuf]| {
        let claims = forest.claims();
        let wanted = files.iter().filter(|file| named.contains(*file) || !claims.cover(file));
        forest.plant(wanted.map(|file| (file.clone(), alone(file, options))).collect());
    };
    forest.plant_declarations(&loose);
    plant(&mut forest, &deploying);
    forest.prune();
    plant(&mut forest, &[deploying, plain].concat());
    let claims = forest.claims();
    loose.retain(|found| found.piece.is_meant || !claims.cover(&found.path));
    forest.plant_groups(loose::groups(loose, options));
    plant(&mut forest, &plain_charts);

    if let Some(refusal) = forest.refusal() {
        return Deployed { roots: vec![refusal], unchecked: Vec::new() };
    }
    let claims = forest.claims();
    let orphans = orphans.iter().filter(|found| !claims.cover(&found.path)).filter_map(|found| orphan(found, options));
    let has_workloads = |used: &[PathBuf]| {
        used.iter().any(|path| text::read(path).is_ok_and(|text| scan::mentions_workload_or_route(&text)))
    };
    let unused =
        components.into_iter().filter(|(file, used)| !claims.cover(file) && has_workloads(used)).map(|(file, _)| {
            let what = options.checkout.shown(file).display().to_string();
            let (why, fix) = (
                "no kustomization here uses this component".into(),
                "check one that does, or leave it out with --exclude".into(),
            );
            Unchecked { place: Some((what.clone(), 1)), what, why, fix }
        });
    let foreign = foreign.into_iter().filter(|(path, _)| !claims.cover(path)).map(|(_, unchecked)| unchecked);
    let unchecked = orphans.chain(unused).chain(foreign).collect();
    Deployed { roots: forest.into_roots(), unchecked }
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
        .piece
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
