//! Renders roots, and then the applications that they declare, as far as those go.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use foregate_cluster::unread::UnrenderedPart;
use foregate_model::{FieldPath, hash_of};

use super::catalogue::{Catalogue, Declared, Surroundings, declared_in, may_deploy};
use super::kustomization::folder_of;
use super::loose::Group;
use super::recipe::{Renderer, Source};
use super::scan::Found;
use super::usage::{Use, folders_named};
use super::{Options, RenderError, RenderResult, Root, RootFile, application_set, argo, flux, flux_release, threads};
use crate::{Problem, Unchecked};

/// Charts that render applications could go on making new ones.
const DEPTH_LIMIT: usize = 12;

/// Where a root comes from.
#[derive(Clone)]
struct Ancestry {
    /// The file, kustomization or chart at which its line begins.
    entry: PathBuf,
    environment: usize,
    /// The folders and files of that line, by which it is mapped to a cluster.
    paths: Vec<PathBuf>,
    depth: usize,
    is_under_flux: bool,
}

struct AppNode {
    root: Root,
    ancestry: Ancestry,
    used_paths: Vec<PathBuf>,
    /// Equal for roots that render the same.
    contents: u64,
}

struct Job {
    declared: Declared,
    ancestry: Ancestry,
    /// The root that a HelmRelease joins, since the objects beside it are there for its chart.
    joins: Option<usize>,
}

pub struct UsedPaths(HashSet<PathBuf>);

impl UsedPaths {
    pub fn cover(&self, path: &Path) -> bool {
        path.ancestors().any(|each| self.0.contains(each))
    }
}

pub struct AppGraph<'a> {
    options: &'a Options<'a>,
    follows_applications: bool,
    renderer: Renderer<'a>,
    catalogue: Catalogue,
    environments: usize,
    apps: Vec<AppNode>,
    pending: Vec<Job>,
    /// Each entry's declarations, so that one that deploys itself ends.
    followed: HashSet<(PathBuf, u64)>,
    added_files: HashSet<PathBuf>,
}

impl<'a> AppGraph<'a> {
    pub fn new(options: &'a Options<'a>, follows_applications: bool) -> Self {
        let renderer = Renderer::new(options);
        let catalogue = Catalogue::default();
        let (apps, pending, followed, added_files) = Default::default();
        Self {
            options,
            follows_applications,
            renderer,
            catalogue,
            environments: 0,
            apps,
            pending,
            followed,
            added_files,
        }
    }

    fn ancestry(&mut self, entry: &Path) -> Ancestry {
        self.environments += 1;
        Ancestry {
            entry: entry.to_owned(),
            environment: self.environments,
            paths: vec![entry.to_owned()],
            depth: 0,
            is_under_flux: false,
        }
    }

    /// Follows the applications in plain files. The files of one folder see each other's sources and variables.
    pub fn add_declarations(&mut self, files: &[Found]) {
        let mut by_folder: BTreeMap<&Path, Vec<&Found>> = BTreeMap::new();
        for found in files.iter() {
            by_folder.entry(folder_of(&found.path)).or_default().push(found);
        }
        let deploys = |found: &&Found| found.root_file.file.as_ref().is_ok_and(|file| may_deploy(&file.text));
        for files in by_folder.values().filter(|files| files.iter().any(deploys)) {
            let shared = self.ancestry(Path::new(""));
            for found in files {
                let ancestry =
                    Ancestry { entry: found.path.clone(), paths: vec![found.path.clone()], ..shared.clone() };
                let declared = self.counted(declared_in(std::slice::from_ref(&found.root_file), true));
                self.enqueue(declared, &ancestry, None, true);
            }
        }
        self.resolve();
    }

    /// Kustomizations and charts that stand alone, by their files.
    pub fn add_sources(&mut self, mut sources: Vec<(PathBuf, Source)>) {
        sources.retain(|(file, _)| self.added_files.insert(file.clone()));
        let checkout = self.options.checkout;
        let ancestries: Vec<Ancestry> = sources.iter().map(|(file, _)| self.ancestry(file)).collect();
        let each: Vec<_> = sources.iter().zip(ancestries).collect();
        let rendered_apps = threads::map(&each, |((file, source), ancestry)| {
            let [name, place] = [folder_of(file), file].map(|path| checkout.shown(path).display().to_string());
            let root = Root { name, identity: checkout.relative(file).display().to_string(), ..Root::default() };
            let app = self.render(root, &[Ok(source)], ancestry.clone(), &|| (place.clone(), 1));
            let declared = self.counted(declared_in(&app.root.root_files, false));
            (app, declared)
        });
        for (app, declared) in rendered_apps {
            self.add(app, declared, None);
        }
        self.resolve();
    }

    /// Their applications have been followed already.
    pub fn add_groups(&mut self, groups: Vec<Group>) {
        for Group { folder, cluster, files, .. } in groups {
            let checkout = self.options.checkout;
            let name = match folder.as_ref() {
                Some(folder) => checkout.shown(folder).display().to_string(),
                None => "the given files".to_owned(),
            };
            let identity =
                format!("files in {:?} for {cluster:?}", folder.as_ref().map(|folder| checkout.relative(folder)));
            let ancestry = Ancestry { paths: Vec::new(), ..self.ancestry(&folder.unwrap_or_default()) };
            let root_files: Vec<RootFile> = files.into_iter().map(|(_, found)| found.root_file).collect();
            self.enqueue(declared_in(&root_files, false), &ancestry, Some(self.apps.len()), false);
            let root = Root { name, identity, cluster, root_files, ..Root::default() };
            self.apps.push(AppNode { contents: hash_of(&root.identity), root, ancestry, used_paths: Vec::new() });
        }
        self.resolve();
    }

    /// Counts the applications among them. Past a limit there are none, so the forest stops growing.
    fn counted(&self, declared: Vec<Declared>) -> Vec<Declared> {
        let applications = declared.iter().filter(|each| self.follows_applications && each.is_deployer());
        if self.renderer.limits.applications.spend(applications.count()).is_ok() { declared } else { Vec::new() }
    }

    /// If the repository went over a limit, a root that holds only that problem.
    pub fn refusal(&self) -> Option<Root> {
        let RenderError { why, fix, .. } = self.renderer.limits.check().err()?;
        let name = self.options.checkout.as_typed(&self.options.checkout.top).display().to_string();
        let problem = Problem::of(name.clone(), format!("{why}; {fix}"));
        Some(Root { name, root_files: vec![RootFile::failed(problem)], ..Root::default() })
    }

    fn add(&mut self, app: AppNode, declared: Vec<Declared>, joins: Option<usize>) {
        self.enqueue(declared, &app.ancestry, Some(joins.unwrap_or(self.apps.len())), true);
        match joins.and_then(|at| self.apps.get_mut(at)) {
            Some(host) => {
                host.root.root_files.extend(app.root.root_files);
                host.root.unchecked.extend(app.root.unchecked);
                host.root.unrendered.extend(app.root.unrendered);
                host.root.uses.extend(app.root.uses);
                host.used_paths.extend(app.used_paths);
                host.contents = hash_of((host.contents, app.contents));
            }
            None => self.apps.push(app),
        }
    }

    /// HelmReleases are followed only if they have a `host`.
    fn enqueue(&mut self, all: Vec<Declared>, ancestry: &Ancestry, host: Option<usize>, with_applications: bool) {
        for declared in all.into_iter().filter(|_| self.follows_applications) {
            let is_release = declared.kind() == "HelmRelease";
            let mut is_new =
                || self.followed.insert((ancestry.entry.clone(), hash_of((declared.title(), declared.spec()))));
            if !declared.is_deployer() {
                self.catalogue.add(ancestry.environment, declared);
            } else if if is_release { host.is_some() } else { with_applications && is_new() } {
                self.pending.push(Job { declared, ancestry: ancestry.clone(), joins: host.filter(|_| is_release) });
            }
        }
    }

    fn surroundings<'s>(&'s self, ancestry: &'s Ancestry) -> Surroundings<'s> {
        let near = ancestry.paths.last().unwrap_or(&ancestry.entry);
        Surroundings {
            catalogue: &self.catalogue,
            environment: ancestry.environment,
            checkout: self.options.checkout,
            near,
        }
    }

    /// What needs sources, variables or values waits for all that may bring them.
    fn resolve(&mut self) {
        loop {
            let turn = |job: &Job| {
                (job.joins.is_some(), flux::waits_for_variables(&job.declared, self.surroundings(&job.ancestry)))
            };
            let turns: Vec<(bool, bool)> = self.pending.iter().map(turn).collect();
            let Some(first) = turns.iter().min().copied() else { return };
            let mut turns = turns.into_iter();
            let jobs: Vec<Job> = self.pending.extract_if(.., |_| turns.next() == Some(first)).collect();
            for (job, followed) in jobs.iter().zip(threads::map(&jobs, |job| self.follow(job))) {
                let Some((app, declared)) = followed else { return };
                self.add(app, declared, job.joins);
            }
        }
    }

    /// `None` once the repository is over a limit.
    fn follow(&self, Job { declared, ancestry, .. }: &Job) -> Option<(AppNode, Vec<Declared>)> {
        let limits = &self.renderer.limits;
        limits.check().ok()?;
        let around = self.surroundings(ancestry);
        let mut generated = Vec::new();
        let sources = match declared.kind() {
            _ if ancestry.depth >= DEPTH_LIMIT => {
                vec![Err(RenderError::new(
                    format!("applications go over the limit of {DEPTH_LIMIT} deep"),
                    "check its folder by itself",
                ))]
            }
            "Application" => argo::sources(declared, self.options),
            "Kustomization" => vec![flux::source(declared, around, self.options.namespace)],
            "HelmRelease" => vec![flux_release::source(declared, around)],
            _ => {
                let each =
                    application_set::applications(declared, self.options.checkout, &limits.generators).into_iter();
                each.filter_map(|made| made.map(|all| generated.extend(all)).err()).map(Err).collect()
            }
        };
        let checkout = self.options.checkout;
        let identity = format!("{} from {}", declared.title(), checkout.relative(&ancestry.entry).display());
        let mut ancestry = Ancestry {
            depth: ancestry.depth + 1,
            is_under_flux: ancestry.is_under_flux || declared.kind() == "Kustomization",
            ..ancestry.clone()
        };
        ancestry.paths.extend(declared.origin.document.file.path.as_ref().and_then(|path| path.canonicalize().ok()));
        let place = || {
            let at = declared.origin.locate(&FieldPath::of("metadata.name"));
            (at.file, at.line)
        };
        let sources: Vec<RenderResult<&Source>> =
            sources.iter().map(|source| source.as_ref().map_err(RenderError::clone)).collect();
        let mut app =
            self.render(Root { name: declared.title(), identity, ..Root::default() }, &sources, ancestry, &place);
        if declared.kind() == "HelmRelease" {
            for part in &mut app.root.unrendered {
                part.namespace = Some(flux_release::target_namespace(declared).to_owned());
            }
        }
        if sources.iter().any(Result::is_err) {
            let followed: Vec<PathBuf> = sources.iter().flatten().flat_map(|source| source.paths()).collect();
            let missed = folders_named(declared, checkout).into_iter().filter(|folder| !followed.contains(folder));
            app.root.uses.extend(missed.map(|folder| Use::unfollowed(&declared.title(), folder)));
        }
        // Each cluster has a Kustomization of the same name.
        if let Some(folder) = app.ancestry.paths.last()
            && declared.kind() == "Kustomization"
            && sources.iter().all(Result::is_ok)
        {
            app.root.name += &format!(" ({})", checkout.relative(folder).display());
        }
        generated.extend(declared_in(&app.root.root_files, app.ancestry.is_under_flux));
        Some((app, self.counted(generated)))
    }

    fn render(
        &self,
        mut root: Root,
        sources: &[RenderResult<&Source>],
        mut ancestry: Ancestry,
        place: &dyn Fn() -> (String, usize),
    ) -> AppNode {
        let mut used_paths = Vec::new();
        let mut contents = hash_of(&root.name);
        let is_excluded = |source: &&Source| source.paths().iter().any(|path| self.options.excludes(path));
        for source in sources.iter().filter(|source| !source.as_ref().is_ok_and(is_excluded)) {
            let root_files = source.clone().and_then(|source| {
                self.renderer.limits.check()?;
                let rendered = self.renderer.render(source);
                used_paths.extend(rendered.used_paths);
                ancestry.paths.extend(source.paths());
                contents = hash_of((contents, &source.recipe, &source.namespace));
                root.uses.push(Use::of(&root.name, source, &rendered.root_files));
                let root_files = rendered.root_files?;
                let files = root_files.iter().filter_map(|root_file| root_file.file.as_ref().ok());
                self.renderer.limits.manifests.spend(files.map(|file| file.text.len()).sum())?;
                Ok(root_files)
            });
            match root_files {
                Ok(root_files) => root.root_files.extend(root_files),
                Err(RenderError { why, fix, is_failure, .. }) => {
                    let place = place();
                    let what = root.name.clone();
                    contents = hash_of((contents, &why, &place));
                    if is_failure {
                        let mut problem = Problem::of(place.0.clone(), format!("{why}; {fix}"));
                        problem.position = if ancestry.depth > 0 { Some((place.1, 1)) } else { None };
                        root.root_files.push(RootFile::failed(problem));
                    }
                    root.unrendered.push(UnrenderedPart { name: what.clone(), namespace: None });
                    root.unchecked.push(Unchecked { what, why, fix, place: Some(place) });
                }
            }
        }
        root.cluster = self.options.cluster_of(&ancestry.paths);
        AppNode { root, ancestry, used_paths, contents }
    }

    pub fn used_paths(&self) -> UsedPaths {
        UsedPaths(self.apps.iter().flat_map(|app| &app.used_paths).cloned().collect())
    }

    /// Drops the line of an entry that an application of another line uses, as that may change it on the way.
    /// An entry that its own line uses only leads there.
    pub fn prune(&mut self) {
        let mut users: BTreeMap<&Path, HashSet<&Path>> = BTreeMap::new();
        for app in self.apps.iter().filter(|app| app.ancestry.depth > 0) {
            for path in app.used_paths.iter() {
                users.entry(path).or_default().insert(&app.ancestry.entry);
            }
        }
        let mut dropped: HashSet<&Path> = HashSet::new();
        for entry in self.apps.iter().map(|app| app.ancestry.entry.as_path()) {
            if users.get(entry).is_some_and(|all| all.iter().any(|user| *user != entry && !dropped.contains(user))) {
                dropped.insert(entry);
            }
        }
        let is_kept = |AppNode { ancestry, .. }: &AppNode| {
            !dropped.contains(ancestry.entry.as_path())
                && (ancestry.depth > 0 || !users.contains_key(ancestry.entry.as_path()))
        };
        let mut kept = self.apps.iter().map(is_kept).collect::<Vec<_>>().into_iter();
        self.apps.retain(|_| kept.next() == Some(true));
    }

    /// What several clusters' folders deploy alike is one root, unless it is checked against each.
    pub fn into_roots(self) -> Vec<Root> {
        let mut seen = HashSet::new();
        let has_something = |app: &AppNode| !app.root.root_files.is_empty() || !app.root.unchecked.is_empty();
        self.apps
            .into_iter()
            .filter(|app| has_something(app) && seen.insert((app.contents, app.root.cluster)))
            .map(|app| app.root)
            .collect()
    }
}
