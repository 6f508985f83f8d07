//! A cluster that is described by files.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::manifests::{self, Entry, Reading};
use crate::cluster::Cluster;
use crate::model::Kind;

/// Adds the objects in `paths` to a cluster. A cluster that is only partly read would give wrong answers, so any problem is an error.
pub fn load(paths: &[PathBuf], cluster: &mut Cluster) -> Result<()> {
    let mut reading = Reading::of_cluster("default");
    paths.chunks(1).try_for_each(|path| load_one(path, &mut reading, cluster))
}

fn load_one(path: &[PathBuf], reading: &mut Reading, cluster: &mut Cluster) -> Result<()> {
    let (mut problems, mut outdated) = (Vec::new(), Vec::new());
    let mut found = |entry| match entry {
        Entry::Object(object, _) if outdated.contains(&object.kind()) => {}
        Entry::Object(object, _) => cluster.add(object),
        Entry::Custom { namespace, name } => cluster.operated.add(&namespace, &name),
        Entry::Snapshot(header) => {
            outdated = Kind::ALL.iter().copied().filter(|kind| header.predates(*kind)).collect();
            header.apply(cluster);
        }
        Entry::Problem(problem) | Entry::Unknown(problem) => problems.push(problem.to_string()),
        Entry::Note(left_out) => problems.push(left_out),
        Entry::Other | Entry::NotKubernetes => {}
    };
    manifests::files(path).for_each(|file| reading.read(file, &mut found));
    match problems.first() {
        Some(problem) => bail!("the cluster cannot be read: {problem}"),
        None => Ok(()),
    }
}
