//! What the fuzz targets run.
#![allow(dead_code, unused_imports)]

#[path = "../src/analysis/mod.rs"]
mod analysis;
#[path = "../src/cluster/mod.rs"]
mod cluster;
#[path = "../src/engine/mod.rs"]
mod engine;
#[path = "../src/model/mod.rs"]
mod model;
#[path = "../src/parallel.rs"]
mod parallel;
#[path = "../src/rewrite/mod.rs"]
mod rewrite;
#[path = "../src/rules/mod.rs"]
mod rules;
#[path = "../src/scheduler/mod.rs"]
mod scheduler;
#[path = "../src/sources"]
mod sources {
    pub mod files;
    pub mod manifests;
    pub mod snapshot;
}

#[path = "../src/robustness/exercise.rs"]
pub mod exercise;
