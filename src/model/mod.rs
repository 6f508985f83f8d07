//! Projections of Kubernetes objects, and the findings that rules make about them.
//!
//! A projection has the wire shape of its object but only the fields that rules read. Reading one therefore
//! drops secret values, and writing one gives an ordinary manifest that reads back the same.

/// Declares structs that read and write the wire shape, with every field optional on input.
macro_rules! projection {
    ($($(#[$attribute:meta])* pub struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $(#[$attribute])*
        pub struct $name { $($fields)* }
    )*};
}

pub mod access;
pub mod address;
pub mod annotations;
pub mod application;
pub mod autoscaler;
pub mod aws;
pub mod aws_access;
pub mod config_map;
pub mod container;
pub mod custom_resource;
pub mod device;
pub mod disruption;
pub mod doubt;
pub mod eksctl;
pub mod endpoints;
pub mod event;
pub mod field;
pub mod finding;
pub mod gateway;
pub mod gateway_aws;
pub mod gateway_route;
pub mod image;
pub mod ingress;
pub mod ingress_class;
pub mod istio;
pub mod karpenter;
pub mod kind;
pub mod kind_set;
pub mod manifest;
pub mod map;
pub mod meta;
pub mod monitor;
pub mod mutation;
pub mod mutator;
pub mod needs;
pub mod network_policy;
pub mod node;
pub mod object;
pub mod placeholder;
pub mod platform;
pub mod pod;
pub mod pod_labels;
pub mod policy;
pub mod port;
pub mod quantity;
pub mod remark;
pub mod repair;
pub mod scaler;
pub mod secret;
pub mod selector;
pub mod sentence;
pub mod service;
pub mod shared;
pub mod storage;
pub mod sysctl;
pub mod table;
pub mod text;
pub mod unfinished;
pub mod version;
pub mod volume;
pub mod workload;

pub use doubt::Doubt;
pub use field::FieldPath;
pub use finding::{Aspect, Effect, Finding, Verdict, Weight};
pub use kind::Kind;
pub use kind_set::KindSet;
pub use map::{Labels, Map, Resources};
pub use meta::{Meta, ObjectRef};
pub use object::Object;
pub use quantity::Quantity;
pub use sentence::Sentence;
pub use shared::Shared;

/// A fast hash for indexes and fingerprints. It is never stored, since it may differ between builds.
pub fn hash_of(value: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), value)
}
