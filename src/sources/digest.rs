//! Names that stay the same from one run and release to the next.

/// 128 bits of SHA-256, in hexadecimal.
pub fn digest(text: &str) -> String {
    let hash = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    hash.as_ref().iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}
