//! What only a file shows of an object, since the API server would refuse or drop it.

use serde::{Deserialize, Serialize};

use crate::{FieldPath, Meta};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Manifest {
    pub unknown_fields: Vec<UnknownField>,
    pub removal: Option<Removal>,
    /// What a dry run was answered.
    pub refusals: Vec<Refusal>,
    /// The tool of the repository that keeps putting its `replicas` back.
    pub reset_by: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UnknownField {
    pub field: FieldPath,
    pub meant: Option<Meant>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Meant {
    /// A field of the same place, with a like name, that is not written.
    Spelling(&'static str),
    /// The name is right, and belongs below this field.
    Place(FieldPath),
}

/// The end of an API version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Removal {
    /// The first minor release without it.
    pub minor: u32,
    pub instead: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Refusal {
    pub field: FieldPath,
    /// Without the values that may be secrets.
    pub message: String,
}

/// An object in a file whose kind, or version, has no projection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Other {
    pub metadata: Meta,
    pub written_type: std::sync::Arc<WrittenType>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WrittenType {
    pub api_version: String,
    pub kind: String,
}
