//! Budgets that keep nodes from being drained, or protect nothing, and what a drain, a roll or a loss would do.

mod bare_pod;
mod blocked;
mod dark;
mod drain_blocked;
mod gap;
mod local_data;
mod overlap;
mod selector;
mod stranded;
mod uncounted;
use crate::rules::Rule;

pub const RULES: &[&Rule] = &[
    &blocked::RULE,
    &selector::RULE,
    &overlap::RULE,
    &uncounted::RULE,
    &drain_blocked::RULE,
    &stranded::RULE,
    &bare_pod::RULE,
    &local_data::RULE,
    &gap::RULE,
    &dark::RULE,
];
