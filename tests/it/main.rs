//! Tests of the built program, most of them against a real Kubernetes control plane. One binary keeps the build lean.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod admission;
mod cli;
mod protocol;
mod support;
