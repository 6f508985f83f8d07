//! Turns an edited text back into the bytes of its file.

use anyhow::{Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16LE};

const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;

/// `new` as the file `original`, which was read as `old`, would hold it: with its mark, encoding and stray bytes.
pub fn like(original: &[u8], old: &str, new: &str) -> Result<Vec<u8>> {
    let (encoding, mark) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let (mark, body) = original.split_at(mark);
    // The library has no encoder for UTF-16.
    let unit = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    let encode = |text: &str| -> Vec<u8> {
        if encoding == UTF_8 { text.into() } else { text.encode_utf16().flat_map(unit).collect() }
    };
    // Each U+FFFD of the old text stands for the bytes at that place of the file.
    let mut rest = body;
    let mut strays = Vec::new();
    for (index, piece) in old.split(REPLACEMENT).enumerate() {
        if index > 0 {
            let stray = rest.get(..4).unwrap_or(rest).utf8_chunks().next().filter(|chunk| chunk.valid().is_empty());
            let length =
                if encoding == UTF_8 { stray.map_or(REPLACEMENT.len_utf8(), |chunk| chunk.invalid().len()) } else { 2 };
            strays.extend(rest.split_off(..length.min(rest.len())));
        }
        let piece = encode(piece);
        ensure!(rest.split_off(..piece.len()) == Some(&piece), "it was changed while it was being checked");
    }
    ensure!(rest.is_empty(), "it was changed while it was being checked");
    ensure!(
        new.matches(REPLACEMENT).count() == strays.len(),
        "a repair touches bytes that are not {}",
        encoding.name()
    );
    let mut bytes = mark.to_vec();
    for (index, piece) in new.split(REPLACEMENT).enumerate() {
        bytes.extend(encode(piece));
        bytes.extend(strays.get(index).copied().unwrap_or_default());
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::*;

    #[test]
    fn stray_bytes_and_marks_stay() {
        let original = b"\xef\xbb\xbf# \xe9\xe2\x82 \xef\xbf\xbd\na: 1 # \xff";
        let old = String::from_utf8_lossy(&original[3..]);
        let new = like(original, &old, &old.edit("1", "22")).unwrap();
        assert_eq!(new, b"\xef\xbb\xbf# \xe9\xe2\x82 \xef\xbf\xbd\na: 22 # \xff");
        assert_eq!(like(b"\xff\xfea\0\0\xd8b\0", "a\u{fffd}b", "a\u{fffd}c").unwrap(), b"\xff\xfea\0\0\xd8c\0");
    }

    #[test]
    fn a_file_that_is_no_longer_what_was_read_is_refused() {
        for now in ["a: 2\n", "a: 1\nb: 2\n", ""] {
            assert!(like(now.as_bytes(), "a: 1\n", "a: 3\n").unwrap_err().to_string().contains("was changed"));
        }
    }
}
