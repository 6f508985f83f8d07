//! An object on which `wait` has given up.

use foregate_model::ObjectRef;

#[derive(Clone, Debug)]
pub struct Unfinished {
    pub object: ObjectRef,
    /// Worded to follow the object's name.
    pub outcome: String,
    pub evidence: Vec<String>,
    pub cure: String,
    /// It accounts for the failure better than any other finding does.
    pub is_cause: bool,
}
