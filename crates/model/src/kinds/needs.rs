//! The ConfigMaps and Secrets that a pod reads, and where its spec says so.

use super::pod::ContainerAt;
use super::volume::{KeySource, Volume};
use super::workload::Workload;
use crate::{FieldPath, Kind};

#[derive(Clone, Copy)]
pub enum Place {
    /// A position in a container's `env`.
    Variable(ContainerAt, usize),
    /// A position in a container's `envFrom`.
    Environment(ContainerAt, usize),
    /// A volume, the position among its projected sources, and the item.
    Volume(usize, Option<usize>, usize),
    /// A volume, whose CSI driver is given the Secret.
    DriverSecret(usize),
}

pub struct Need<'a> {
    pub name: &'a str,
    pub key: Option<&'a str>,
    pub place: Place,
    pub is_optional: bool,
}

/// `kind` is ConfigMap or Secret.
pub fn needs(workload: &Workload, kind: Kind) -> Vec<Need<'_>> {
    let is_secret = kind == Kind::Secret;
    let mut needs = Vec::new();
    for (at, container) in workload.pod().all_containers() {
        for (index, variable) in container.env.iter().enumerate() {
            let Some(from) = &variable.value_from else { continue };
            if let Some(source) = if is_secret { &from.secret_key_ref } else { &from.config_map_key_ref } {
                let place = Place::Variable(at, index);
                needs.push(Need { name: &source.name, key: Some(&source.key), place, is_optional: source.optional });
            }
        }
        for (index, from) in container.env_from.iter().enumerate() {
            if let Some(source) = if is_secret { &from.secret_ref } else { &from.config_map_ref } {
                let place = Place::Environment(at, index);
                needs.push(Need { name: &source.name, key: None, place, is_optional: source.optional });
            }
        }
    }
    for (index, volume) in workload.pod().used_volumes() {
        add_of_volume(volume, index, is_secret, &mut needs);
    }
    needs
}

fn add_of_volume<'a>(volume: &'a Volume, index: usize, is_secret: bool, needs: &mut Vec<Need<'a>>) {
    let mut add = |position: Option<usize>, source: &'a Option<Box<KeySource>>| {
        let Some(source) = source else { return };
        let need = |item: usize, key: Option<&'a str>| Need {
            name: source.object_name(),
            key,
            place: Place::Volume(index, position, item),
            is_optional: source.optional,
        };
        if source.items.is_empty() {
            needs.push(need(0, None));
        }
        needs.extend(source.items.iter().enumerate().map(|(position, item)| need(position, Some(&item.key))));
    };
    for (position, source) in volume.projected.iter().flat_map(|projected| &projected.sources).enumerate() {
        add(Some(position), if is_secret { &source.secret } else { &source.config_map });
    }
    add(None, if is_secret { &volume.secret } else { &volume.config_map });
    if is_secret && let Some(secret) = volume.csi.as_ref().and_then(|csi| csi.node_publish_secret_ref.as_ref()) {
        needs.push(Need { name: &secret.name, key: None, place: Place::DriverSecret(index), is_optional: false });
    }
}

impl Place {
    /// The fields that hold the object's name and the key.
    pub fn fields(self, workload: &Workload, is_secret: bool) -> (FieldPath, FieldPath) {
        let word = if is_secret { "secret" } else { "configMap" };
        let volume = |index| workload.field("spec.volumes").index(index);
        let reference = match self {
            Self::Variable(at, index) => {
                workload.container_field(at, "env").index(index).then(&format!("valueFrom.{word}KeyRef"))
            }
            Self::Environment(at, index) => {
                workload.container_field(at, "envFrom").index(index).key(&format!("{word}Ref"))
            }
            Self::Volume(index, None, _) => volume(index).key(word),
            Self::Volume(index, Some(source), _) => volume(index).then("projected.sources").index(source).key(word),
            Self::DriverSecret(index) => volume(index).then("csi.nodePublishSecretRef"),
        };
        let is_secret_volume = is_secret && matches!(self, Self::Volume(_, None, _));
        let name = reference.clone().key(if is_secret_volume { "secretName" } else { "name" });
        match self {
            Self::Volume(.., item) => (name, reference.key("items").index(item).key("key")),
            _ => (name, reference.key("key")),
        }
    }

    /// What the pod does while the object or the key is absent.
    pub fn symptom(self) -> &'static str {
        match self {
            Self::Variable(..) | Self::Environment(..) => "will stay in CreateContainerConfigError",
            Self::Volume(..) | Self::DriverSecret(_) => "will stay in ContainerCreating",
        }
    }
}
