//! Divides plain manifests into roots. Folders are one set, unless they define the same object as environments do.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use foregate_model::{Kind, ObjectRef};

use super::Options;
use super::scan::Found;
use crate::{Entry, Reading};

pub struct Group {
    /// `None` for the files that were given by name, and what joins them.
    pub folder: Option<PathBuf>,
    pub cluster: Option<usize>,
    /// With their places in the order of reading.
    pub files: Vec<(usize, Found)>,
    objects: HashSet<ObjectRef>,
}

pub fn groups(files: Vec<Found>, options: &Options) -> Vec<Group> {
    let mut by_folder: BTreeMap<_, Vec<(usize, Found)>> = BTreeMap::new();
    for (place, found) in files.into_iter().enumerate() {
        let cluster = options.cluster_of(std::slice::from_ref(&found.path));
        by_folder.entry((cluster, found.folders.clone())).or_default().push((place, found));
    }
    let are_several = by_folder.len() > 1;
    let mut reading = Reading::of_manifests();
    let mut by_cluster: BTreeMap<Option<usize>, Vec<(Vec<PathBuf>, Group)>> = BTreeMap::new();
    for ((cluster, folders), files) in by_folder {
        let mut objects = HashSet::new();
        for (_, Found { root_file, .. }) in files.iter().filter(|_| are_several) {
            reading.read(root_file.file.clone(), &root_file.namespace, &mut |entry| match entry {
                // Each application's folder may well repeat it.
                Entry::Object(object, _) if object.kind() != Kind::Namespace => drop(objects.insert(object.id())),
                _ => {}
            });
        }
        let group = Group { folder: folders.last().cloned(), cluster, files, objects };
        by_cluster.entry(cluster).or_default().push((folders, group));
    }
    let mut all: Vec<Group> = by_cluster.into_values().flat_map(|folders| below(None, folders, 0)).collect();
    for group in all.iter_mut() {
        group.files.sort_by_key(|(place, _)| *place);
    }
    all
}

/// The groups of one folder, given the folders at and below it.
fn below(folder: Option<PathBuf>, folders: Vec<(Vec<PathBuf>, Group)>, depth: usize) -> Vec<Group> {
    let mut children: BTreeMap<Option<PathBuf>, Vec<(Vec<PathBuf>, Group)>> = BTreeMap::new();
    for each in folders {
        children.entry(each.0.get(depth).cloned()).or_default().push(each);
    }
    let is_one_path = depth == 0 && children.len() == 1;
    let divide = |(child, within): (Option<PathBuf>, Vec<(Vec<PathBuf>, Group)>)| match child {
        Some(child) => below(Some(child), within, depth + 1),
        None => within.into_iter().map(|(_, group)| group).collect(),
    };
    let parts: Vec<Group> = children.into_iter().flat_map(divide).collect();
    if is_one_path {
        return parts;
    }
    let mut definitions: HashMap<ObjectRef, usize> = HashMap::new();
    for id in parts.iter().flat_map(|part| &part.objects) {
        *definitions.entry(id.clone()).or_default() += 1;
    }
    let (apart, together): (Vec<Group>, Vec<Group>) =
        parts.into_iter().partition(|part| part.objects.iter().any(|id| definitions.get(id) > Some(&1)));
    let joined = together.into_iter().reduce(|mut all, part| {
        all.files.extend(part.files);
        all.objects.extend(part.objects);
        all
    });
    joined.map(|joined| Group { folder, ..joined }).into_iter().chain(apart).collect()
}
