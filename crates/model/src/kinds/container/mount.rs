//! Where a container mounts a volume.

use serde::{Deserialize, Serialize};

/// The first snapshots have only the name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeMount {
    pub name: String,
    pub mount_path: String,
    pub read_only: bool,
    pub recursive_read_only: String,
    pub sub_path: String,
    pub sub_path_expr: String,
}

/// The steps of a path, whatever slashes it has at its ends or twice over.
fn steps(path: &str) -> impl Iterator<Item = &str> + Clone {
    path.split('/').filter(|step| !matches!(*step, "" | "."))
}

/// The rest of `path` below `folder`, which is empty if they are the same.
pub fn below(path: &str, folder: &str) -> Option<String> {
    let mut rest = steps(path);
    if !steps(folder).all(|step| rest.next() == Some(step)) {
        return None;
    }
    Some(rest.collect::<Vec<_>>().join("/"))
}

impl VolumeMount {
    /// The way from the mount to an absolute path.
    pub fn holds(&self, path: &str) -> Option<String> {
        below(path, &self.mount_path).filter(|_| path.starts_with('/') && !self.mount_path.is_empty())
    }

    pub fn is_at(&self, path: &str) -> bool {
        !self.mount_path.is_empty() && steps(&self.mount_path).eq(steps(path))
    }

    pub fn is_of_whole_volume(&self) -> bool {
        steps(&self.sub_path).next().is_none() && self.sub_path_expr.is_empty()
    }

    pub fn depth(&self) -> usize {
        steps(&self.mount_path).count()
    }
}
