//! Replaces a file in one step.

use std::io::Write;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::sources::manifests::text::{self, Encoding};

/// Writes `new` in place of `old`, keeping the file's encoding, permissions and any link to it.
pub fn replace(path: &Path, old: &str, new: &str, encoding: Encoding) -> Result<()> {
    let target = path.canonicalize()?;
    let metadata = target.metadata()?;
    ensure!(metadata.is_file() && !metadata.permissions().readonly(), "it is not a writable file");
    let mut temporary =
        tempfile::Builder::new().prefix(".foregate").tempfile_in(target.parent().context("it has no directory")?)?;
    temporary.write_all(&encode(new, encoding))?;
    // Only root may give a file away, and only root needs to.
    let _ = fchown(temporary.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    temporary.as_file().set_permissions(metadata.permissions())?;
    temporary.as_file().sync_all()?;
    ensure!(text::read(&target)? == old, "it was changed while it was being checked");
    temporary.persist(&target)?;
    Ok(())
}

fn encode(text: &str, encoding: Encoding) -> Vec<u8> {
    let units = || [0xfeff].into_iter().chain(text.encode_utf16());
    match encoding {
        Encoding::Utf8 => text.into(),
        Encoding::Utf8WithMark => format!("\u{feff}{text}").into(),
        Encoding::Utf16Little => units().flat_map(u16::to_le_bytes).collect(),
        Encoding::Utf16Big => units().flat_map(u16::to_be_bytes).collect(),
    }
}
