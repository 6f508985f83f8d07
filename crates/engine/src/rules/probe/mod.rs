//! Probes, hooks and the ports of a pod's containers.

mod loopback_host;
mod port;
mod readiness_gate;
mod shared_port;
mod tcp_hook;

use crate::rules::Rule;

pub const RULES: &[&Rule] =
    &[&port::RULE, &shared_port::RULE, &tcp_hook::RULE, &readiness_gate::RULE, &loopback_host::RULE];
