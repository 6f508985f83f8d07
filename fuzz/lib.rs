//! What the fuzz targets run.

#[path = "../tests/it/robustness/exercise.rs"]
pub mod exercise;
#[path = "../tests/it/robustness/languages.rs"]
pub mod languages;
