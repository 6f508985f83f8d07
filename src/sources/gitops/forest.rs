//! Renders roots, and then the applications that they declare, as far as those go.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::catalogue::{Catalogue, Declared, Surroundings, declared_in, may_deploy};
use super::kustomization::folder_of;
use super::loose::Group;
use super::recipe::{Renderer, Source};
use super::scan::Found;
use super::usage::{Use, folders_named};
use super::{Obstacle, Options, Piece, Rendering, Root, application_set, argo, flux, flux_release, threads};
use crate::cluster::unread::UnrenderedPart;
use crate::model::{FieldPath, hash_of};
use crate::sources::manifests::{Problem, Unchecked};

/// Charts that render applications could go on making new ones.
const DEPTH_LIMIT: usize = 12;

/// Where a root comes from.
#[derive(Clone)]
struct Descent {
    /// The file, kustomization or chart at which its line begins.
    entry: PathBuf,
    environment: usize,
    /// The folders and files of that line, by which it is mapped to a cluster.
    paths: Vec<PathBuf>,
    depth: usize,
    is_under_flux: bool,
}

struct Tree {
    root: Root,
    descent: Descent,
    claims: Vec<PathBuf>,
    /// Equal for roots that render the same.
    contents: u64,
}

struct Job {
    declared: Declared,
    descent: Descent,
    /// The root that a HelmRelease joins, since the objects beside it are there for its chart.
    joins: Option<usize>,
}

pub struct Claims(HashSet<PathBuf>);

impl Claims {
    pub fn cover(&self, path: &Path) -> bool {
        path.ancestors().any(|each| self.0.contains(each))
    }
}

pub struct Forest<'a> {
    options: &'a Options<'a>,
    follows_applications: bool,
    renderer: Renderer<'a>,
    catalogue: Catalogue,
    environments: usize,
    trees: Vec<Tree>,
    pending: Vec<Job>,
    /// Each entry's declarations, so that one that deploys itself ends.
    followed: HashSet<(PathBuf, u64)>,
    planted: HashSet<PathBuf>,
}

impl<'a> Forest<'a> {
    pub fn new(options: &'a Options<'a>, follows_applications: bool) -> Self {
        let (renderer, catalogue) = (Renderer::new(options), Catalogue::default());
        let (trees, pending, followed, planted) = Default::default();
        Self { options, follows_applications, renderer, catalogue, environments: 0, trees, pending, followed, planted }
    }

    fn descent(&mut self, entry: &Path) -> Descent {
        self.environments += 1;
        Descent {
            entry: entry.to_owned(),
            environment: self.environments,
            paths: vec![entry.to_owned()],
            depth: 0,
            is_under_flux: false,
        }
    }

    /// Follows the applications in plain files. The files of one folder see each other's sources and variables.
    pub fn plant_declarations(&mut self, files: &[Found]) {
        let mut by_folder: BTreeMap<&Path, Vec<&Found>> = BTreeMap::new();
        files.iter().for_each(|found| by_folder.entry(folder_of(&found.path)).or_default().push(found));
        let deploys = |found: &&Found| found.piece.file.as_ref().is_ok_and(|file| may_deploy(&file.text));
        for files in by_folder.values().filter(|files| files.iter().any(deploys)) {
            let shared = self.descent(Path::new(""));
            for found in files {
                let descent = Descent { entry: found.path.clone(), paths: vec![found.path.clone()], ..shared.clone() };
                let declared = self.counted(declared_in(std::slice::from_ref(&found.piece), true));
                self.take_up(declared, &descent, None, true);
            }
        }
        self.grow();
    }

    /// Kustomizations and charts that stand alone, by their files.
    pub fn plant(&mut self, mut sources: Vec<(PathBuf, Source)>) {
        sources.retain(|(file, _)| self.planted.insert(file.clone()));
        let checkout = self.options.checkout;
        let descents: Vec<Descent> = sources.iter().map(|(file, _)| self.descent(file)).collect();
        let each: Vec<_> = sources.iter().zip(descents).collect();
        let grown = threads::map(&each, |((file, source), descent)| {
            let [name, place] = [folder_of(file), file].map(|path| checkout.shown(path).display().to_string());
            let root = Root { name, identity: checkout.relative(file).display().to_string(), ..Root::default() };
            let tree = self.render(root, &[Ok(source)], descent.clone(), &|| (place.clone(), 1));
            let declared = self.counted(declared_in(&tree.root.pieces, false));
            (tree, declared)
        });
        grown.into_iter().for_each(|(tree, declared)| self.add(tree, declared, None));
        self.grow();
    }

    /// Their applications have been followed already.
    pub fn plant_groups(&mut self, groups: Vec<Group>) {
        for Group { folder, cluster, files, .. } in groups {
            let checkout = self.options.checkout;
            let name = folder
                .as_ref()
                .map_or_else(|| "the given files".to_owned(), |folder| checkout.shown(folder).display().to_string());
            let identity =
                format!("files in {:?} for {cluster:?}", folder.as_ref().map(|folder| checkout.relative(folder)));
            let descent = Descent { paths: Vec::new(), ..self.descent(&folder.unwrap_or_default()) };
            let pieces: Vec<Piece> = files.into_iter().map(|(_, found)| found.piece).collect();
            self.take_up(declared_in(&pieces, false), &descent, Some(self.trees.len()), false);
            let root = Root { name, identity, cluster, pieces, ..Root::default() };
            self.trees.push(Tree { contents: hash_of(&root.identity), root, descent, claims: Vec::new() });
        }
        self.grow();
    }

    /// Counts the applications among them. Past a limit there are none, so the forest stops growing.
    fn counted(&self, declared: Vec<Declared>) -> Vec<Declared> {
        let applications = declared.iter().filter(|each| self.follows_applications && each.is_deployer());
        if self.renderer.limits.applications.spend(applications.count()).is_ok() { declared } else { Vec::new() }
    }

    /// If the repository went over a limit, a root that holds only that problem.
    pub fn refusal(&self) -> Option<Root> {
        let Obstacle { why, fix, .. } = self.renderer.limits.check().err()?;
        let name = self.options.checkout.as_typed(&self.options.checkout.top).display().to_string();
        let problem = Problem::of(name.clone(), format!("{why}; {fix}"));
        Some(Root { name, pieces: vec![Piece::failed(problem)], ..Root::default() })
    }

    fn add(&mut self, tree: Tree, declared: Vec<Declared>, joins: Option<usize>) {
        self.take_up(declared, &tree.descent, Some(joins.unwrap_or(self.trees.len())), true);
        match joins.and_then(|at| self.trees.get_mut(at)) {
            Some(host) => {
                host.root.pieces.extend(tree.root.pieces);
                host.root.unchecked.extend(tree.root.unchecked);
                host.root.unrendered.extend(tree.root.unrendered);
                host.root.uses.extend(tree.root.uses);
                host.claims.extend(tree.claims);
                host.contents = hash_of((host.contents, tree.contents));
            }
            None => self.trees.push(tree),
        }
    }

    /// HelmReleases are followed only if they have a `host`.
    fn take_up(&mut self, all: Vec<Declared>, descent: &Descent, host: Option<usize>, with_applications: bool) {
        for declared in all.into_iter().filter(|_| self.follows_applications) {
            let is_release = declared.kind() == "HelmRelease";
            let mut is_new =
                || self.followed.insert((descent.entry.clone(), hash_of((declared.title(), declared.spec()))));
            if !declared.is_deployer() {
                self.catalogue.add(descent.environment, declared);
            } else if if is_release { host.is_some() } else { with_applications && is_new() } {
                self.pending.push(Job { declared, descent: descent.clone(), joins: host.filter(|_| is_release) });
            }
        }
    }

    fn surroundings<'s>(&'s self, descent: &'s Descent) -> Surroundings<'s> {
        let near = descent.paths.last().unwrap_or(&descent.entry);
        Surroundings {
            catalogue: &self.catalogue,
            environment: descent.environment,
            checkout: self.options.checkout,
            near,
        }
    }

    /// What needs sources, variables or values waits for all that may bring them.
    fn grow(&mut self) {
        loop {
            let turn = |job: &Job| {
                (job.joins.is_some(), flux::waits_for_variables(&job.declared, self.surroundings(&job.descent)))
            };
            let turns: Vec<(bool, bool)> = self.pending.iter().map(turn).collect();
            let Some(first) = turns.iter().min().copied() else { return };
            let mut turns = turns.into_iter();
            let jobs: Vec<Job> = self.pending.extract_if(.., |_| turns.next() == Some(first)).collect();
            for (job, followed) in jobs.iter().zip(threads::map(&jobs, |job| self.follow(job))) {
                let Some((tree, declared)) = followed else { return };
                self.add(tree, declared, job.joins);
            }
        }
    }

    /// `None` once the repository is over a limit.
    fn follow(&self, Job { declared, descent, .. }: &Job) -> Option<(Tree, Vec<Declared>)> {
        let limits = &self.renderer.limits;
        limits.check().ok()?;
        let (around, mut generated) = (self.surroundings(descent), Vec::new());
        let sources = match declared.kind() {
            _ if descent.depth >= DEPTH_LIMIT => {
                vec![Err(Obstacle::new(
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
        let identity = format!("{} from {}", declared.title(), checkout.relative(&descent.entry).display());
        let mut descent = Descent {
            depth: descent.depth + 1,
            is_under_flux: descent.is_under_flux || declared.kind() == "Kustomization",
            ..descent.clone()
        };
        descent.paths.extend(declared.origin.document.file.path.as_ref().and_then(|path| path.canonicalize().ok()));
        let place = || {
            let at = declared.origin.locate(&FieldPath::of("metadata.name"));
            (at.file, at.line)
        };
        let sources: Vec<Rendering<&Source>> =
            sources.iter().map(|source| source.as_ref().map_err(Obstacle::clone)).collect();
        let mut tree =
            self.render(Root { name: declared.title(), identity, ..Root::default() }, &sources, descent, &place);
        if declared.kind() == "HelmRelease" {
            for part in &mut tree.root.unrendered {
                part.namespace = Some(flux_release::target_namespace(declared).to_owned());
            }
        }
        if sources.iter().any(Result::is_err) {
            let followed: Vec<PathBuf> = sources.iter().flatten().flat_map(|source| source.paths()).collect();
            let missed = folders_named(declared, checkout).into_iter().filter(|folder| !followed.contains(folder));
            tree.root.uses.extend(missed.map(|folder| Use::unfollowed(&declared.title(), folder)));
        }
        // Each cluster has a Kustomization of the same name.
        if let Some(folder) = tree
            .descent
            .paths
            .last()
            .filter(|_| declared.kind() == "Kustomization" && sources.iter().all(Result::is_ok))
        {
            tree.root.name += &format!(" ({})", checkout.relative(folder).display());
        }
        generated.extend(declared_in(&tree.root.pieces, tree.descent.is_under_flux));
        Some((tree, self.counted(generated)))
    }

    fn render(
        &self,
        mut root: Root,
        sources: &[Rendering<&Source>],
        mut descent: Descent,
        place: &dyn Fn() -> (String, usize),
    ) -> Tree {
        let (mut claims, mut contents) = (Vec::new(), hash_of(&root.name));
        let is_excluded = |source: &&Source| source.paths().iter().any(|path| self.options.excludes(path));
        for source in sources.iter().filter(|source| !source.as_ref().is_ok_and(is_excluded)) {
            let pieces = source.clone().and_then(|source| {
                self.renderer.limits.check()?;
                let rendered = self.renderer.render(source);
                claims.extend(rendered.claims);
                descent.paths.extend(source.paths());
                contents = hash_of((contents, &source.recipe, &source.namespace));
                root.uses.push(Use::of(&root.name, source, &rendered.pieces));
                let pieces = rendered.pieces?;
                let files = pieces.iter().filter_map(|piece| piece.file.as_ref().ok());
                self.renderer.limits.manifests.spend(files.map(|file| file.text.len()).sum())?;
                Ok(pieces)
            });
            match pieces {
                Ok(pieces) => root.pieces.extend(pieces),
                Err(Obstacle { why, fix, is_failure, .. }) => {
                    let (place, what) = (place(), root.name.clone());
                    contents = hash_of((contents, &why, &place));
                    if is_failure {
                        let mut problem = Problem::of(place.0.clone(), format!("{why}; {fix}"));
                        problem.position = (descent.depth > 0).then_some((place.1, 1));
                        root.pieces.push(Piece::failed(problem));
                    }
                    root.unrendered.push(UnrenderedPart { name: what.clone(), namespace: None });
                    root.unchecked.push(Unchecked { what, why, fix, place: Some(place) });
                }
            }
        }
        root.cluster = self.options.cluster_of(&descent.paths);
        Tree { root, descent, claims, contents }
    }

    pub fn claims(&self) -> Claims {
        Claims(self.trees.iter().flat_map(|tree| &tree.claims).cloned().collect())
    }

    /// Drops the line of an entry that an application of another line uses, as that may change it on the way.
    /// An entry that its own line uses only leads there.
    pub fn prune(&mut self) {
        let mut users: BTreeMap<&Path, HashSet<&Path>> = BTreeMap::new();
        for tree in self.trees.iter().filter(|tree| tree.descent.depth > 0) {
            tree.claims.iter().for_each(|path| _ = users.entry(path).or_default().insert(&tree.descent.entry));
        }
        let mut dropped: HashSet<&Path> = HashSet::new();
        for entry in self.trees.iter().map(|tree| tree.descent.entry.as_path()) {
            if users.get(entry).is_some_and(|all| all.iter().any(|user| *user != entry && !dropped.contains(user))) {
                dropped.insert(entry);
            }
        }
        let is_kept = |Tree { descent, .. }: &Tree| {
            !dropped.contains(descent.entry.as_path())
                && (descent.depth > 0 || !users.contains_key(descent.entry.as_path()))
        };
        let mut kept = self.trees.iter().map(is_kept).collect::<Vec<_>>().into_iter();
        self.trees.retain(|_| kept.next() == Some(true));
    }

    /// What several clusters' folders deploy alike is one root, unless it is checked against each.
    pub fn into_roots(self) -> Vec<Root> {
        let mut seen = HashSet::new();
        let has_something = |tree: &Tree| !tree.root.pieces.is_empty() || !tree.root.unchecked.is_empty();
        self.trees
            .into_iter()
            .filter(|tree| has_something(tree) && seen.insert((tree.contents, tree.root.cluster)))
            .map(|tree| tree.root)
            .collect()
    }
}
