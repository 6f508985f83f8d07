//! Tests of the built program, most of them against a real Kubernetes control plane. One binary keeps the build lean.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod admission;
mod audit;
mod aws;
mod cli;
mod formats;
mod input;
mod limits;
mod patches;
mod protocol;
mod scheduler;
mod support;
mod traffic;
