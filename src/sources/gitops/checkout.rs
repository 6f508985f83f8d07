//! The git checkout that is being read: its bounds, its remotes, and its state at another commit.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;

use super::program::{self, Failure};
use super::{Obstacle, Rendering};

pub struct Checkout {
    /// Canonical, like all paths here. Without git, the working directory or else the checked one.
    pub top: PathBuf,
    is_git: bool,
    working_directory: PathBuf,
    remotes: OnceLock<Result<Vec<String>, String>>,
    /// Holds the files of another commit.
    copy: Option<TempDir>,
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
    relative.map_or_else(|| file.trim_start_matches("./").to_owned(), |path| path.display().to_string())
}

impl Checkout {
    pub fn around(path: &Path) -> Self {
        let working_directory = Path::new(".").canonicalize().unwrap_or_default();
        let path = path.canonicalize().unwrap_or_else(|_| working_directory.clone());
        let folder = if path.starts_with(&working_directory) { &working_directory } else { &path };
        let top = top_of(&path).unwrap_or(folder).to_owned();
        Self { is_git: top_of(&path).is_some(), top, working_directory, remotes: OnceLock::new(), copy: None }
    }

    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.top).unwrap_or(path)
    }

    /// As the user would type it.
    pub fn as_typed(&self, path: &Path) -> PathBuf {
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

    /// Whether a path that something in `folder` names stays in its repository. Without git there are no bounds.
    pub(super) fn holds(&self, folder: &Path, path: &Path) -> bool {
        let top = if self.is_git && folder.starts_with(&self.top) { Some(self.top.as_path()) } else { top_of(folder) };
        top.is_none_or(|top| path.starts_with(top) && !path.starts_with(top.join(".git")))
    }

    /// A path that an application names. One that begins with a slash starts at the top.
    pub(super) fn resolve(&self, folder: &Path, written: &str) -> Rendering<PathBuf> {
        let start = if written.starts_with('/') { &self.top } else { folder };
        match start.join(written.trim_start_matches('/')).canonicalize() {
            Ok(path) if path.starts_with(&self.top) && self.holds(&self.top, &path) => Ok(path),
            Ok(_) => Err(leads_out(written)),
            Err(_) => Err(Obstacle::new(
                format!("{written} is not in this checkout"),
                "correct the path, or check out the revision that has it",
            )),
        }
    }

    pub(super) fn expect_remote(&self, url: &str) -> Rendering<()> {
        let shown = without_credentials(url);
        match self.remotes() {
            Ok(remotes) if remotes.contains(&identity(url)) => Ok(()),
            Ok(_) => Err(Obstacle::new(
                format!("its source {shown} is none of this checkout's git remotes"),
                "run the check in that repository; if it is this one, add the URL with `git remote add`",
            )),
            Err(why) => Err(Obstacle::new(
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
        program::run(&mut command, "").map(|printed| printed.trim().to_owned()).map_err(|failure| match failure {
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
        let copy = tempfile::tempdir()?;
        let (top, index) = (copy.path().canonicalize()?.join("files"), copy.path().join("index"));
        std::fs::create_dir(&top)?;
        self.git(&["read-tree", &commit], Some(&index))?;
        self.git(&["checkout-index", "--all", &format!("--prefix={}/", top.display())], Some(&index))?;
        let working_directory = top.join(self.working_directory.strip_prefix(&self.top).unwrap_or(Path::new("")));
        Ok(Self { top, is_git: true, working_directory, remotes: self.remotes().clone().into(), copy: Some(copy) })
    }

    /// The path by which a file is opened and shown. Those of another commit are never shown.
    pub(super) fn shown(&self, path: &Path) -> PathBuf {
        if self.copy.is_some() { path.to_owned() } else { self.as_typed(path) }
    }
}

pub(super) fn leads_out(written: &str) -> Obstacle {
    Obstacle::new(format!("{written} leads out of the repository"), "move it into the repository")
}

pub(super) fn without_credentials(url: &str) -> String {
    let url = url.split('?').next().unwrap_or(url);
    match url.split_once("://") {
        Some((scheme, rest)) => format!(
            "{scheme}://{}",
            rest.rsplit_once('@').filter(|(user, _)| !user.contains('/')).map_or(rest, |(_, host)| host)
        ),
        None => url.to_owned(),
    }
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
