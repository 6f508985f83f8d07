//! Names that stay the same from one run and release to the next.

use ring::digest::{Algorithm, SHA256};

/// 128 bits of SHA-256, in hexadecimal.
pub fn digest(text: &str) -> String {
    hexadecimal(&SHA256, text.as_bytes()).chars().take(32).collect()
}

pub fn hexadecimal(algorithm: &'static Algorithm, bytes: &[u8]) -> String {
    ring::digest::digest(algorithm, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
