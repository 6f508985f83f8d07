//! The images that a node has.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};

use super::reference::Parts;

/// The images that a node reports, as hashes: their names would be most of the node's size.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Listed>")]
pub struct Images(Box<[u32]>);

#[derive(Deserialize)]
#[serde(untagged)]
enum Listed {
    Hashed(u32),
    Named { names: Option<Vec<String>> },
}

impl From<Vec<Listed>> for Images {
    fn from(listed: Vec<Listed>) -> Self {
        let hashes = |image| match image {
            Listed::Hashed(hash) => vec![hash],
            Listed::Named { names } => names.iter().flatten().map(|name| hash(name)).collect(),
        };
        Self(listed.into_iter().flat_map(hashes).collect())
    }
}

impl Images {
    pub fn has(&self, image: &str) -> bool {
        self.0.contains(&hash(image))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Snapshots store it. The registry is left out, since runtimes complete a short name in different ways.
fn hash(image: &str) -> u32 {
    let Parts { repository, tag, digest, .. } = Parts::of(image);
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(repository.trim_start_matches("library/").as_bytes());
    hasher.write(digest.or(tag).unwrap_or("latest").as_bytes());
    hasher.finish() as u32
}
