//! What the tests of all crates share. The product does not use it.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod assertions;
mod editing;
pub mod golden;
mod objects;
mod reading;
mod splicing;
pub mod statuses;

use std::path::Path;

pub use self::assertions::*;
pub use self::editing::EditText;
pub use self::objects::*;
pub use self::reading::*;
pub use self::splicing::spliced;

/// The top of the repository.
pub fn top() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}
