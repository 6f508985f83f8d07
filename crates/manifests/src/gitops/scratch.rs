//! Private folders and child processes, which must not outlive Foregate even when a signal ends it.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use parking_lot::RwLock;
use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio::process::{Child, Command};

struct InUse {
    folders: Vec<PathBuf>,
    groups: Vec<Pid>,
}

static IN_USE: RwLock<InUse> = RwLock::new(InUse { folders: Vec::new(), groups: Vec::new() });

/// From now on, SIGTERM and SIGINT end the children and remove the folders before they end the process.
pub fn clean_up_on_signals() -> io::Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT])?;
    std::thread::Builder::new().spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        // The lock is never given back, so no other thread starts or writes anything more.
        let in_use = IN_USE.write();
        for group in &in_use.groups {
            let _ = kill_process_group(*group, Signal::KILL);
        }
        for folder in &in_use.folders {
            // A child that is being killed may still add a file.
            for _ in 0..10 {
                if std::fs::remove_dir_all(folder).is_ok() {
                    break;
                }
            }
        }
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        // In a container the first process is spared by the default action.
        std::process::exit(128 + signal);
    })?;
    Ok(())
}

/// A folder that only this user can enter. It is removed when it is dropped.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        Self::inside(&std::env::temp_dir())
    }

    pub(crate) fn inside(parent: &Path) -> io::Result<Self> {
        let parent = parent.canonicalize()?;
        let mut in_use = IN_USE.write();
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("foregate-").permissions(private).tempdir_in(parent)?.keep();
        in_use.folders.push(folder.clone());
        Ok(Self(folder))
    }

    /// It is canonical.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Writes a new file, with the folders above it, and returns its path.
    pub fn write(&self, relative: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
        let _no_clean_up_meanwhile = IN_USE.read();
        let file = self.0.join(relative);
        std::fs::create_dir_all(file.parent().unwrap_or(&self.0))?;
        io::Write::write_all(&mut std::fs::File::create_new(&file)?, bytes)?;
        Ok(file)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
        IN_USE.write().folders.retain(|folder| *folder != self.0);
    }
}

/// A child and all that it starts, as kustomize starts helm.
pub struct ProcessGroup(pub Pid);

impl ProcessGroup {
    pub fn start(command: &mut Command) -> io::Result<(Child, Self)> {
        let mut in_use = IN_USE.write();
        let child = command.process_group(0).spawn()?;
        let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let id = id.ok_or_else(|| io::Error::other("it has no process id"))?;
        in_use.groups.push(id);
        Ok((child, Self(id)))
    }

    pub(crate) fn kill(&self) {
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        IN_USE.write().groups.retain(|group| *group != self.0);
    }
}
