//! The one way in which a file is written: all of it or nothing.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::io::{BufWriter, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

/// As many as Linux follows.
const LINK_LIMIT: usize = 40;

/// Puts what `fill` writes at `path` in one step, keeping the mode, the owner and any symbolic link that leads there.
/// A pipe, a device or an open descriptor cannot be replaced, and is written to.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        fill(&mut out).and_then(|()| out.flush())
    };
    let old = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let Some(target) = behind_links(path)?.filter(|_| old.as_ref().is_none_or(Metadata::is_file)) else {
        return Ok(fill(&File::options().append(true).open(path)?)?);
    };
    // The umask narrows a new file's mode. One that replaces another is private until it has that one's owner.
    let mode = Permissions::from_mode(if old.is_some() { 0o600 } else { 0o666 });
    let draft = tempfile::Builder::new().prefix(".foregate").permissions(mode).tempfile_in(folder_of(&target));
    let draft = draft.context("cannot make a file in its directory")?;
    fill(draft.as_file())?;
    old.map_or(Ok(()), |old| inherit(draft.as_file(), &old))?;
    draft.as_file().sync_all()?;
    draft.persist(&target).map(drop).map_err(|failure| failure.error.into())
}

/// Where the file is or would be. `None` for a descriptor such as `/dev/stdout`, whatever it is open on.
fn behind_links(path: &Path) -> Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..=LINK_LIMIT {
        let folder = folder_of(&path).canonicalize().context("cannot find its directory")?;
        if folder == Path::new("/dev/fd") || folder.starts_with("/proc") {
            return Ok(None);
        } else if !path.is_symlink() {
            return Ok(Some(path));
        }
        path = folder.join(path.read_link()?);
    }
    bail!("it is behind too many links")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

fn inherit(draft: &File, old: &Metadata) -> io::Result<()> {
    // Only root may give a file away. The rights of a group that cannot be kept must not pass to another.
    let group = fchown(draft, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(draft, None, Some(old.gid())));
    draft.set_permissions(Permissions::from_mode(if group.is_ok() { old.mode() } else { old.mode() & !0o070 }))
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{chown, symlink};

    use super::*;

    fn new(out: &mut dyn Write) -> io::Result<()> {
        out.write_all(b"new")
    }

    #[test]
    fn a_file_behind_links_keeps_its_mode_and_owner_and_survives_a_failure() {
        let folder = tempfile::tempdir().unwrap();
        let [file, near, far] = ["file", "near", "far"].map(|name| folder.path().join(name));
        symlink("file", &near).and_then(|()| symlink(&near, &far)).unwrap();
        write(&far, |out| out.write_all(b"old")).unwrap();
        // Only root can, and then the owner is another.
        let _ = chown(&file, Some(1234), Some(1234));
        for (path, mode) in [(&far, 0o600), (&file, 0o664)] {
            std::fs::write(&file, "old").unwrap();
            std::fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
            let access = || file.metadata().map(|file| (file.mode(), file.uid(), file.gid())).unwrap();
            let before = access();
            let failure = write(path, |out| out.write_all(&[0; 100_000]).and(Err(ErrorKind::StorageFull.into())));
            assert!(failure.is_err() && std::fs::read(&file).unwrap() == b"old");
            write(path, new).unwrap();
            assert_eq!((access(), std::fs::read_to_string(&file).unwrap().as_str()), (before, "new"));
        }
        assert!(near.is_symlink() && far.is_symlink() && std::fs::read_dir(&folder).unwrap().count() == 3);
    }

    #[test]
    fn a_descriptor_is_written_to_whether_it_is_a_pipe_or_a_file() {
        let (reader, writer) = io::pipe().unwrap();
        write(Path::new(&format!("/dev/fd/{}", writer.as_raw_fd())), new).unwrap();
        drop(writer);
        assert_eq!(io::read_to_string(reader).unwrap(), "new");

        let mut log = tempfile::NamedTempFile::new().unwrap();
        log.write_all(b"old ").unwrap();
        write(Path::new(&format!("/dev/fd/{}", log.as_raw_fd())), new).unwrap();
        assert_eq!(std::fs::read_to_string(&log).unwrap(), "old new");
    }
}
