//! Turns a file's bytes into text.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// The largest file that is read.
const SIZE_LIMIT: u64 = 2 << 30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8WithMark,
    /// What Windows PowerShell's `>` writes.
    Utf16Little,
    Utf16Big,
}

pub fn read(path: &Path) -> Result<String> {
    Ok(read_encoded(path)?.0)
}

pub fn read_encoded(path: &Path) -> Result<(String, Encoding)> {
    let mut bytes = Vec::new();
    if path == Path::new(super::STANDARD_INPUT) {
        std::io::stdin().take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    } else {
        let file = std::fs::File::open(path)?;
        let size = file.metadata()?.len();
        ensure!(size <= SIZE_LIMIT, "the file is over the limit of 2 GiB");
        bytes.try_reserve_exact(usize::try_from(size)? + 1)?;
        file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    }
    ensure!(bytes.len() as u64 <= SIZE_LIMIT, "the input is over the limit of 2 GiB");
    decode(bytes)
}

fn decode(mut bytes: Vec<u8>) -> Result<(String, Encoding)> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = rest.as_chunks();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().filter(|_| odd.is_empty()).context("the file starts as UTF-16 but is not")
    };
    let encoding = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => return Ok((utf16(rest, u16::from_le_bytes)?, Encoding::Utf16Little)),
        [0xfe, 0xff, rest @ ..] => return Ok((utf16(rest, u16::from_be_bytes)?, Encoding::Utf16Big)),
        [0xef, 0xbb, 0xbf, ..] => {
            bytes.drain(..3);
            Encoding::Utf8WithMark
        }
        _ => Encoding::Utf8,
    };
    let text = String::from_utf8(bytes).map_err(|error| {
        let valid = error.as_bytes().get(..error.utf8_error().valid_up_to()).unwrap_or_default();
        anyhow::anyhow!(
            "line {} is not UTF-8; save the file as UTF-8",
            valid.iter().filter(|&&byte| byte == b'\n').count() + 1
        )
    })?;
    Ok((text, encoding))
}
