//! Requests and limits that cannot be what was meant.

mod unit_slip;

use crate::rules::Rule;

pub const RULES: &[&Rule] = &[&unit_slip::RULE];
