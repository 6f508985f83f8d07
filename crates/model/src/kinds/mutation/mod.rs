//! What a policy engine's object does to pods: which ones it matches, and which fields it writes.
//!
//! The values that it writes may be secrets, and are not kept.

pub(crate) mod cel;
mod gatekeeper;
mod kyverno;
pub mod write;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::gatekeeper::GatekeeperMutator;
pub use self::kyverno::{CelPolicy, RulePolicy};
use self::write::PodWrite;
use crate::Meta;
use crate::values::selector::Selector;

/// One rule of a policy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Mutation {
    /// An object must match one of these.
    pub any: Vec<Filter>,
    /// And all of these.
    pub all: Vec<Filter>,
    /// And none of these.
    pub exclude: Vec<Filter>,
    /// `None` if the rule could not be understood, so that it may write anything.
    pub writes: Option<Vec<PodWrite>>,
    /// It also changes workloads after they are stored.
    pub changes_existing: bool,
    /// It looks at who sends the request, or at whether that is a dry run.
    pub reads_request: bool,
}

/// An empty field matches everything. Names may have the wildcards `*` and `?`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Filter {
    pub kinds: Vec<String>,
    pub namespaces: Vec<String>,
    pub names: Vec<String>,
    pub selector: Selector,
    pub namespace_selector: Selector,
}

/// A policy as its author wrote it, or as a snapshot has it. No shape of `spec` is an error.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PolicyInput {
    metadata: Meta,
    spec: Value,
    mutations: Vec<Mutation>,
}

impl PolicyInput {
    /// A snapshot has the mutations in place of the spec.
    fn into_parts(self, read_spec: fn(&Value) -> Vec<Mutation>) -> (Meta, Vec<Mutation>) {
        if self.spec.is_null() {
            return (self.metadata, self.mutations);
        }
        (self.metadata, read_spec(&self.spec))
    }
}

/// Whether a rule or an expression tells one sender from another, or a dry run from a real write.
pub fn reads_request(text: &str) -> bool {
    const WORDS: [&str; 7] =
        ["userInfo", "dryRun", "authorizer", "\"subjects\"", "\"roles\"", "\"clusterRoles\"", "{{serviceAccount"];
    WORDS.iter().any(|word| text.contains(word))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The texts of a list, or the one text that stands in its place.
fn texts(value: &Value) -> Vec<String> {
    if let Some(text) = value.as_str() {
        return vec![text.to_owned()];
    }
    items(value).iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// `None` if it is absent or odd, or has Kyverno's wildcards.
fn exact_selector(value: &Value) -> Option<Selector> {
    if value.to_string().contains(['*', '?']) {
        return None;
    }
    Selector::deserialize(value).ok()
}
