//! Rollouts that cannot start or cannot finish.

mod paused;
mod pod_security;
mod security_standards;
mod shared_disk;
mod surge;
mod update;

use crate::rules::Rule;

pub const RULES: &[&Rule] = &[&surge::RULE, &shared_disk::RULE, &pod_security::RULE, &paused::RULE];
