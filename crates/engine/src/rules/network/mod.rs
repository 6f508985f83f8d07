//! Paths between pods: policies, addresses and name resolution.

mod address;
mod cuts;
mod dns;
mod local_traffic;
mod loopback;
mod policy;
use crate::rules::Rule;

pub const RULES: &[&Rule] = &[&policy::RULE, &address::RULE, &dns::RULE, &local_traffic::RULE, &loopback::RULE];
