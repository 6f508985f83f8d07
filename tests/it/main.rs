//! Tests of the built program, most of them against a real Kubernetes control plane. One binary keeps the build lean.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod admission;
mod audit;
mod aws;
mod certificates;
mod chart;
mod cli;
mod confirmation;
mod connection;
mod controllers;
mod dry_run;
mod formats;
mod gateway;
mod gitops;
mod input;
mod install;
mod kubectl;
mod kubelet;
mod layers;
mod limits;
mod monitoring;
mod operations;
mod patches;
mod placeholders;
mod protocol;
mod released;
mod rewriting;
mod rollout;
mod safety;
mod scheduler;
mod support;
mod traefik;
mod traffic;
mod unknown;
mod watches;
mod why;
