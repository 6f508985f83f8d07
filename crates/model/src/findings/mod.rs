//! What a rule reports, and the edits that cure it.

pub mod doubt;
pub mod edits;
pub mod finding;
pub mod platform;
pub mod repair;
pub mod sentence;
