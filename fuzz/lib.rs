//! What the fuzz targets run.

#[path = "../tests/it/robustness/exercise.rs"]
pub mod exercise;
