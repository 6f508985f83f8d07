//! The git checkout that is being read: its bounds, its remotes, and its state at another commit.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, ensure};
use walkdir::WalkDir;

use super::bounds::{Bounds, leads_out};
use super::helm::CHART_FILE;
use super::program::Failure;
use super::scratch::Scratch;
use super::tracked::{TrackedFiles, not_tracked};
use super::{RenderError, RenderResult, kustomization, program, scan};

pub struct Checkout {
    /// That of the first given path. Canonical, like all paths here.
    pub top: PathBuf,
    is_git: bool,
    /// That of each given path.
    tops: Vec<Top>,
    working_directory: PathBuf,
    remotes: OnceLock<Result<Vec<String>, String>>,
    listing: OnceLock<Vec<Listed>>,
    /// Holds the files of another commit.
    copy: Option<Scratch>,
}

#[derive(Clone)]
struct Top {
    path: PathBuf,
    is_git: bool,
    /// `None` where git cannot say.
    tracked: OnceLock<Option<Arc<TrackedFiles>>>,
}

pub(super) struct Listed {
    pub path: PathBuf,
    pub is_file: bool,
}

impl Top {
    /// Without git, it is the working directory if the path is in that, or else the path itself.
    fn of(path: &Path, working_directory: &Path) -> Self {
        if let Some(top) = top_of(path) {
            return Self { path: top.to_owned(), is_git: true, tracked: OnceLock::new() };
        }
        let top = if path.starts_with(working_directory) && !holds_home(working_directory) {
            working_directory
        } else if kustomization::is_one(path) || path.ends_with(CHART_FILE) {
            kustomization::folder_of(path)
        } else {
            path
        };
        Self { path: top.to_owned(), is_git: false, tracked: None.into() }
    }

    fn tracked(&self) -> Option<Arc<TrackedFiles>> {
        let list = || {
            let mut command = program::command("git", ["ls-files", "-z", "--recurse-submodules"]);
            let listing = program::run(command.current_dir(&self.path)).ok()?;
            // A repository without any file yet has no pull request either.
            if listing.is_empty() {
                return None;
            }
            Some(Arc::new(TrackedFiles::new(&self.path, &listing)))
        };
        self.tracked.get_or_init(list).clone()
    }
}

/// A container starts in `/` and a shell at home. Neither is a repository, and both hold logins.
fn holds_home(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    home.unwrap_or_else(|| "/".into()).starts_with(folder)
}

fn top_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// A file's path as a code host knows it.
pub fn in_repository(file: &str) -> String {
    let path = Path::new(file);
    let folder =
        path.parent().and_then(|folder| Path::new(".").join(folder).canonicalize().ok()).filter(|_| path.exists());
    let relative = folder.and_then(|folder| Some(folder.strip_prefix(top_of(&folder)?).ok()?.join(path.file_name()?)));
    match relative {
        Some(path) => path.display().to_string(),
        None => file.trim_start_matches("./").to_owned(),
    }
}

impl Checkout {
    pub fn around(paths: &[PathBuf]) -> Self {
        let working_directory = Path::new(".").canonicalize().unwrap_or_default();
        let top_for = |path: &PathBuf| Some(Top::of(&path.canonicalize().ok()?, &working_directory));
        let first = paths.first().and_then(top_for).unwrap_or_else(|| Top::of(&working_directory, &working_directory));
        let mut tops: Vec<Top> = paths.iter().filter_map(top_for).collect();
        // What comes on standard input may name files of the working directory.
        if first.is_git || !holds_home(&first.path) {
            tops.push(first.clone());
        }
        tops.sort_by(|one, other| one.path.cmp(&other.path));
        tops.dedup_by(|one, other| one.path == other.path);
        Self {
            top: first.path,
            is_git: first.is_git,
            tops,
            working_directory,
            remotes: OnceLock::new(),
            listing: OnceLock::new(),
            copy: None,
        }
    }

    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.top).unwrap_or(path)
    }

    /// As the user would type it.
    pub(crate) fn as_typed(&self, path: &Path) -> PathBuf {
        let around = self
            .working_directory
            .ancestors()
            .enumerate()
            .take_while(|(ups, above)| *ups == 0 || above.starts_with(&self.top));
        let from =
            |(ups, above): (usize, &Path)| Some(PathBuf::from("../".repeat(ups)).join(path.strip_prefix(above).ok()?));
        let typed = around.into_iter().find_map(from).unwrap_or_else(|| path.to_owned());
        if typed.as_os_str().is_empty() { ".".into() } else { typed }
    }

    /// Those of all the given paths.
    pub(super) fn tops(&self) -> Vec<PathBuf> {
        self.tops.iter().map(|top| top.path.clone()).collect()
    }

    /// What a file in `folder` may name: its git checkout or, without git, all that was given without git.
    pub(super) fn bounds(&self, folder: &Path) -> Bounds {
        match self.tops.iter().find(|top| top.is_git && folder.starts_with(&top.path)) {
            Some(top) => Bounds { tops: vec![top.path.clone()], tracked: top.tracked() },
            None => {
                let tops = self.tops.iter().filter(|top| !top.is_git).map(|top| top.path.clone()).collect();
                Bounds { tops, tracked: None }
            }
        }
    }

    /// A YAML file's value. Null if it cannot be read, or is a link that leads out.
    pub(super) fn yaml(&self, file: &Path) -> serde_json::Value {
        self.bounds(file).yaml(file)
    }

    pub(super) fn expect_tracked(&self, file: &Path) -> RenderResult<()> {
        if self.bounds(file).is_untracked(&file.canonicalize()?) {
            return Err(not_tracked(&self.as_typed(file).display().to_string()));
        }
        Ok(())
    }

    /// A path that an application names. One that begins with a slash starts at the top.
    pub(super) fn resolve(&self, folder: &Path, written: &str) -> RenderResult<PathBuf> {
        let start = if written.starts_with('/') { &self.top } else { folder };
        let bounds = self.bounds(&self.top);
        match bounds.find(start, written.trim_start_matches('/')) {
            Ok(Some(path)) if bounds.is_untracked(&path) => Err(not_tracked(written)),
            Ok(Some(path)) => Ok(path),
            Ok(None) => {
                let why = format!("{written} is not in this checkout");
                let render_error = RenderError::new(why, "correct the path, or check out the revision that has it");
                Err(RenderError { is_absent_file: true, ..render_error })
            }
            Err(_) => Err(leads_out(written)),
        }
    }

    /// A folder, with the folders and the files with a manifest's name below it. As in git, a link is no folder.
    pub(super) fn listing(&self, folder: &Path) -> &[Listed] {
        let all = self.listing.get_or_init(|| {
            let bounds = self.bounds(&self.top);
            let is_wanted = |entry: &walkdir::DirEntry| scan::is_shown(entry) && bounds.holds(entry.path());
            let mut all = Vec::new();
            for entry in WalkDir::new(&self.top).sort_by_file_name().into_iter().filter_entry(is_wanted).flatten() {
                let path = entry.path();
                let is_inside = !entry.path_is_symlink() || path.canonicalize().is_ok_and(|real| bounds.holds(&real));
                let is_file = is_inside && scan::has_manifest_name(path) && path.is_file();
                if is_file || entry.file_type().is_dir() {
                    all.push(Listed { path: entry.into_path(), is_file });
                }
            }
            all
        });
        // The walk's order is that of paths, so what is below a folder follows it.
        let (_, from_folder) = all.split_at(all.partition_point(|each| each.path.as_path() < folder));
        from_folder.split_at(from_folder.partition_point(|each| each.path.starts_with(folder))).0
    }

    pub(super) fn expect_remote(&self, url: &str) -> RenderResult<()> {
        let shown = without_credentials(url);
        match self.remotes() {
            Ok(remotes) if remotes.contains(&identity(url)) => Ok(()),
            Ok(_) => Err(RenderError::new(
                format!("its source {shown} is none of this checkout's git remotes"),
                "run the check in that repository; if it is this one, add the URL with `git remote add`",
            )),
            Err(why) => Err(RenderError::new(
                format!("its source {shown} cannot be compared with the git remotes: {why}"),
                "run the check in a git checkout",
            )),
        }
    }

    fn remotes(&self) -> &Result<Vec<String>, String> {
        self.remotes.get_or_init(|| {
            // The first applies `insteadOf`, and the second does not.
            let rewritten = self.git(&["remote", "-v"], None).map_err(|error| error.to_string())?;
            let written = self.git(&["config", "--get-regexp", r"^remote\..*\.url$"], None).unwrap_or_default();
            let lines = rewritten.lines().chain(written.lines());
            Ok(lines.filter_map(|line| line.split_whitespace().nth(1)).map(identity).collect())
        })
    }

    fn git(&self, arguments: &[&str], index: Option<&Path>) -> Result<String> {
        ensure!(self.is_git, "{} is not in a git checkout", self.top.display());
        let mut command = program::command("git", arguments);
        command.current_dir(&self.top).env("GIT_LFS_SKIP_SMUDGE", "1").envs(index.map(|file| ("GIT_INDEX_FILE", file)));
        program::run(&mut command).map(|printed| printed.trim().to_owned()).map_err(|failure| match failure {
            Failure::Missing => anyhow!("git is not on the PATH; install it: https://git-scm.com/downloads"),
            Failure::Refused(complaint) => anyhow!("git: {}", complaint.lines().next().unwrap_or("it failed")),
        })
    }

    /// A copy of the commit at which this branch left another, since what came to that one later is not this change.
    pub fn at(&self, revision: &str) -> Result<Self> {
        let named = self.git(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")], None);
        let named =
            named.with_context(|| format!("--base {revision} names no commit here (a shallow clone must fetch it)"))?;
        let commit = self.git(&["merge-base", &named, "HEAD"], None).unwrap_or(named);
        let copy = Scratch::new()?;
        let top = copy.path().join("files");
        let index = copy.path().join("index");
        std::fs::create_dir(&top)?;
        self.git(&["read-tree", &commit], Some(&index))?;
        self.git(&["checkout-index", "--all", &format!("--prefix={}/", top.display())], Some(&index))?;
        let working_directory = top.join(self.working_directory.strip_prefix(&self.top).unwrap_or(Path::new("")));
        Ok(Self {
            tops: vec![Top { path: top.clone(), is_git: true, tracked: None.into() }],
            top,
            is_git: true,
            working_directory,
            remotes: self.remotes().clone().into(),
            listing: OnceLock::new(),
            copy: Some(copy),
        })
    }

    /// The path by which a file is opened and shown. Those of another commit are never shown.
    pub(super) fn shown(&self, path: &Path) -> PathBuf {
        if self.copy.is_some() { path.to_owned() } else { self.as_typed(path) }
    }
}

/// A password may hold `/`, `?` or `@` unescaped, so everything before the last `@` goes, unless a digest follows it.
pub(super) fn without_credentials(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + "://".len()));
    let before_digest = rest.split("@sha256:").next().unwrap_or(rest);
    let place = match before_digest.rsplit_once('@') {
        // This `@` may as well be in the query, with a part of a token after it.
        Some((login, _)) if login.contains('?') => "…",
        Some((login, _)) if !scheme.is_empty() || login.contains(':') => &rest[login.len() + 1..],
        _ => rest,
    };
    format!("{scheme}{}", place.split('?').next().unwrap_or(place))
}

/// The host and path, without what differs between the spellings of one repository.
fn identity(url: &str) -> String {
    let url = without_credentials(url.trim()).to_lowercase();
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').or_else(|| url.split_once('/')).unwrap_or(("", &url)),
    };
    let host = host.rsplit('@').next().unwrap_or(host);
    let (host, port) = host.split_once(':').unwrap_or((host, ""));
    let host = ["www.", "ssh.", "altssh."].iter().fold(host, |host, prefix| host.trim_start_matches(prefix));
    // `ssh://git@host:owner/name` has a part of its path where the port belongs.
    let parts = [port]
        .into_iter()
        .filter(|port| port.parse::<u16>().is_err())
        .chain(path.trim_end_matches('/').trim_end_matches(".git").split('/'));
    // Azure DevOps and Bitbucket Server each have a part that only one protocol uses.
    let parts = parts
        .filter(|part| !part.is_empty())
        .enumerate()
        .filter(|each| !matches!(each, (0, "v3" | "scm") | (_, "_git")));
    parts.fold(host.to_owned(), |all, (_, part)| format!("{all}/{part}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_of_one_repository_are_alike() {
        let same = "https://Example.com/Team/shop.git/ git@example.com:team/shop.git ssh://git@ssh.example.com:443/team/shop \
                    http://me:pw@www.example.com/team/shop ssh://git@example.com:team/shop example.com/team/shop \
                    https://example.com/scm/team/shop.git https://me@example.com/team/_git/shop git@ssh.example.com:v3/team/shop";
        same.split(' ').for_each(|url| assert_eq!(identity(url), "example.com/team/shop", "{url}"));
        for other in ["https://example.com/team/shop2", "https://example.org/team/shop", "git@example.com:fork/shop"] {
            assert_ne!(identity(other), "example.com/team/shop");
        }
        assert_eq!(identity("file:///srv/shop.git"), identity("/srv/shop"));
    }
}
