//! Replaces a file in one step.

use std::io::Write;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

/// Writes `new` in place of `old`, keeping the file's encoding, permissions and any link to it.
pub fn replace(path: &Path, old: &str, new: &str) -> Result<()> {
    let target = path.canonicalize()?;
    let metadata = target.metadata()?;
    ensure!(metadata.is_file() && !metadata.permissions().readonly(), "it is not a writable file");
    let mut temporary =
        tempfile::Builder::new().prefix(".foregate").tempfile_in(target.parent().context("it has no directory")?)?;
    let marked = Encoding::for_bom(&std::fs::read(&target)?).map(|(encoding, _)| encoding);
    temporary.write_all(&encode(new, marked))?;
    // Only root may give a file away, and only root needs to.
    let _ = fchown(temporary.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    temporary.as_file().set_permissions(metadata.permissions())?;
    temporary.as_file().sync_all()?;
    ensure!(std::fs::read(&target)? == encode(old, marked), "it was changed while it was being checked");
    temporary.persist(&target)?;
    Ok(())
}

/// `marked` is what the file's byte order mark says. The library has no encoder for UTF-16.
fn encode(text: &str, marked: Option<&Encoding>) -> Vec<u8> {
    let text = if marked.is_some() { format!("\u{feff}{text}") } else { text.to_owned() };
    match marked {
        Some(encoding) if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Some(encoding) if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into(),
    }
}
