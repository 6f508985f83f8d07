//! Budgets that keep nodes from being drained, or protect nothing.

mod blocked;
mod covered;
mod overlap;
mod selector;
use crate::rules::Rule;

pub const RULES: &[&Rule] = &[&blocked::RULE, &selector::RULE, &overlap::RULE];
