//! Reads a file as text.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The largest file that is read.
const SIZE_LIMIT: u64 = 2 << 30;

/// UTF-8, or what a byte order mark says. Windows PowerShell's `>` writes UTF-16 with one.
/// Stray bytes become U+FFFD, as they do in kubectl.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let input: Box<dyn Read> = if path == Path::new(crate::STANDARD_INPUT) {
        Box::new(std::io::stdin())
    } else {
        let file = std::fs::File::open(path)?;
        let size = file.metadata()?.len();
        ensure!(size <= SIZE_LIMIT, "the file is over the limit of 2 GiB");
        bytes.try_reserve_exact(usize::try_from(size)? + 1)?;
        Box::new(file)
    };
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    decoded.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= SIZE_LIMIT, "the input is over the limit of 2 GiB");
    Ok(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}
