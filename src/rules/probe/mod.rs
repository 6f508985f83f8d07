//! Probes, hooks and the ports of a pod's containers.

mod port;
mod shared_port;

use crate::rules::Rule;

pub const RULES: &[&Rule] = &[&port::RULE, &shared_port::RULE];
