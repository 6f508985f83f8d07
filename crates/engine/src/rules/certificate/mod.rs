//! Certificates that cert-manager cannot get from an ACME server.

mod challenge;
mod order;
mod solver;

use crate::rules::Rule;

pub const RULES: &[&Rule] = &[&solver::RULE, &challenge::RULE];
