//! Which platforms the nodes show, so that no review has to search the nodes for them.

use foregate_model::findings::platform::ForeignPlatform;
use foregate_model::hash_of;
use foregate_model::kinds::node::Node;
use imbl::OrdSet;

/// Each platform with the hash of a node's name.
#[derive(Clone, Default)]
pub struct ForeignNodes(OrdSet<(ForeignPlatform, u64)>);

impl ForeignNodes {
    pub fn has(&self, platform: ForeignPlatform) -> bool {
        !self.0.is_empty() && self.0.range((platform, 0)..=(platform, u64::MAX)).next().is_some()
    }

    pub(crate) fn insert(&mut self, node: &Node) {
        self.remove(node.name());
        for platform in ForeignPlatform::ALL.into_iter().filter(|platform| platform.runs_on(node)) {
            self.0.insert((platform, hash_of(node.name())));
        }
    }

    pub(crate) fn remove(&mut self, name: &str) {
        for platform in ForeignPlatform::ALL {
            self.0.remove(&(platform, hash_of(name)));
        }
    }
}
