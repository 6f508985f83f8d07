//! A field of a pod that a policy writes, and what that can cure.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Aspect::{Containers, Placement, Ports, Probes, Security, Size, Tolerations};
use crate::values::field::Step;
use crate::{Aspect, FieldPath};

/// Stands in a path for a part that is only known when the policy runs.
pub const ANY: &str = "*";
/// The name of a container that is appended to the list. No real container can have it.
const NEW_CONTAINER: &str = "-";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodWrite {
    /// Such as `spec.tolerations` or `spec.containers.resources`. Empty for the whole pod.
    pub field: String,
    /// The one label or annotation that is written. Empty for any.
    pub key: String,
    /// The one container that is written, or added. Empty for any.
    pub container: String,
    /// It is written only where the pod has no value.
    pub is_default: bool,
}

/// What a change of each field can cure. A field that is not listed cures only a finding that points at it.
const CURES: &[(&str, &[Aspect])] = &[
    ("spec.tolerations", &[Tolerations]),
    ("spec.nodeSelector", &[Placement]),
    ("spec.affinity.nodeAffinity", &[Placement]),
    ("spec.os", &[Placement]),
    ("spec.priority", &[Placement]),
    ("spec.priorityClassName", &[Placement]),
    ("spec.activeDeadlineSeconds", &[Placement]),
    // With one of these, the default scheduler may never judge the pod as it is written.
    ("spec.nodeName", &[Placement, Tolerations, Size]),
    ("spec.schedulerName", &[Placement, Tolerations, Size]),
    ("spec.schedulingGates", &[Placement, Tolerations, Size]),
    ("spec.runtimeClassName", &[Placement, Tolerations, Size, Security, Containers]),
    ("spec.resources", &[Size]),
    ("spec.overhead", &[Size]),
    ("spec.containers.resources", &[Size]),
    ("spec.securityContext", &[Security]),
    ("spec.hostUsers", &[Security]),
    ("spec.containers.securityContext", &[Security]),
    ("spec.containers.ports", &[Ports, Probes]),
    ("spec.containers.command", &[Containers, Ports]),
    ("spec.containers.args", &[Containers, Ports]),
    ("spec.containers.image", &[Containers]),
    ("spec.containers.imagePullPolicy", &[Containers]),
    ("spec.containers.env", &[Containers]),
    ("spec.containers.envFrom", &[Containers]),
    ("spec.containers.volumeMounts", &[Containers]),
    ("spec.containers.volumeDevices", &[Containers]),
    ("spec.volumes", &[Containers]),
    ("spec.imagePullSecrets", &[Containers]),
    ("spec.serviceAccountName", &[Containers]),
    ("spec.hostname", &[Containers]),
    ("spec.subdomain", &[Containers]),
    ("spec.setHostnameAsFQDN", &[Containers]),
];

impl PodWrite {
    /// `path` starts at a Pod or a workload, and has no list positions.
    pub fn at(path: &[&str]) -> Self {
        let path = match path {
            ["spec", "jobTemplate", "spec", "template", rest @ ..] | ["spec", "template", rest @ ..] => rest,
            ["spec", "jobTemplate"] | ["spec", "jobTemplate", "spec"] => &[],
            _ => path,
        };
        let known: Vec<&str> = path.iter().copied().take_while(|part| *part != ANY).collect();
        let (field, key) = match known.as_slice() {
            ["metadata", map, key, ..] => (format!("metadata.{map}"), *key),
            ["spec", "containers" | "initContainers"] => ("spec.containers".to_owned(), ""),
            ["spec", "containers" | "initContainers", field, ..] => (format!("spec.containers.{field}"), ""),
            ["spec", "affinity", field, ..] => (format!("spec.affinity.{field}"), ""),
            ["spec", field, ..] => (format!("spec.{field}"), ""),
            short => (short.join("."), ""),
        };
        Self { field, key: key.to_owned(), ..Self::default() }
    }

    /// The field that a finding points at, in the same form.
    pub fn at_field(field: &FieldPath) -> Self {
        Self::at(&Vec::from_iter(field.steps().iter().filter_map(Step::key)))
    }

    /// The target of a JSON patch's operation, such as `/spec/containers/0/image`.
    pub(crate) fn at_pointer(pointer: &str) -> Self {
        let mut path: Vec<String> = Vec::new();
        let mut is_new_container = false;
        let mut is_position = false;
        for part in pointer.split('/').skip(1) {
            if is_position {
                is_new_container = part == NEW_CONTAINER;
                is_position = false;
                continue;
            }
            is_position = is_list_of_containers(part);
            path.push(if part.contains(ANY) { ANY.to_owned() } else { part.replace("~1", "/").replace("~0", "~") });
        }
        let container = if is_new_container { NEW_CONTAINER } else { "" };
        Self::at(&Vec::from_iter(path.iter().map(String::as_str))).in_container(container)
    }

    pub fn in_container(self, name: &str) -> Self {
        Self { container: name.to_owned(), ..self }
    }

    /// If it writes a whole map of labels or annotations, one write for each of the keys. Otherwise itself.
    pub(crate) fn for_each_key<'k>(self, keys: impl Iterator<Item = &'k str>) -> Vec<Self> {
        if !self.field.starts_with("metadata.") || !self.key.is_empty() {
            return vec![self];
        }
        let with_key = |key: &str| Self { key: if key.contains(ANY) { "" } else { key }.to_owned(), ..self.clone() };
        keys.map(with_key).collect()
    }

    /// The same for the value of a patch, which need not be a map.
    pub(crate) fn of_value(self, value: &Value) -> Vec<Self> {
        match value.as_object() {
            Some(map) => self.for_each_key(map.keys().map(String::as_str)),
            None => vec![self],
        }
    }

    /// Whether it writes this field, a part of it, or something that holds it.
    pub fn touches(&self, field: &str) -> bool {
        holds(&self.field, field) || holds(field, &self.field)
    }

    /// Whether the table of cures lists the field, or a part of it.
    pub fn has_known_effect(&self) -> bool {
        CURES.iter().any(|(field, _)| holds(field, &self.field))
    }

    pub fn can_cure(&self, aspect: Aspect) -> bool {
        CURES.iter().any(|(field, aspects)| aspects.contains(&aspect) && self.touches(field))
    }

    /// Whether it may write this label or annotation. `map` is `metadata.labels` or `metadata.annotations`.
    pub fn may_write_key(&self, map: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.touches(map) && (self.key.is_empty() || is_wanted(&self.key))
    }
}

pub(crate) fn is_list_of_containers(field: &str) -> bool {
    matches!(field, "containers" | "initContainers")
}

fn holds(outer: &str, inner: &str) -> bool {
    outer.is_empty() || inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Leaves out repeats, since many values lie below one field.
pub fn distinct(writes: Vec<PodWrite>) -> Vec<PodWrite> {
    let mut seen = foldhash::HashSet::default();
    writes.into_iter().filter(|write| seen.insert(write.clone())).collect()
}

/// One word for each write, for tests.
#[cfg(test)]
pub fn described(writes: &Option<Vec<PodWrite>>) -> String {
    let Some(writes) = writes else { return "unknown".to_owned() };
    let word = |PodWrite { field, key, container, is_default }: &PodWrite| {
        let only = [key.as_str(), container].concat();
        let only = if only.is_empty() { only } else { format!("[{only}]") };
        format!("{}{field}{only}", if *is_default { "+" } else { "" })
    };
    Vec::from_iter(writes.iter().map(word)).join(" ")
}
