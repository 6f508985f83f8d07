//! The part of the configuration that changes what rules find.

use std::collections::BTreeSet;

use foregate_model::Aspect;
use foregate_model::findings::repair::Patch;
use foregate_model::values::text::glob_matches;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Taint keys for which a pinned pod may be given a toleration.
    pub(crate) tolerable_taints: Vec<String>,
    /// Patterns for the names of mutating webhooks and policies, each with what of a pod it can cure.
    pub mutators: Vec<(String, Vec<Aspect>)>,
    pub(crate) disabled_patches: BTreeSet<Patch>,
}

impl Settings {
    pub fn allows(&self, patch: Patch) -> bool {
        !self.disabled_patches.contains(&patch)
    }

    /// What the configuration says that a mutator with one of these names can cure.
    pub(crate) fn configured_reach(&self, names: &[&str]) -> Option<&[Aspect]> {
        let is_its = |pattern: &str| names.iter().any(|name| glob_matches(pattern, name));
        self.mutators.iter().find(|(pattern, _)| is_its(pattern)).map(|(_, aspects)| aspects.as_slice())
    }
}
