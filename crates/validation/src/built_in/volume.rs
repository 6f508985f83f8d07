//! A pod's volumes, and the sources that a PersistentVolume has too.

use foregate_model::values::quantity::Quantity;

use super::{amounts, environment, storage};
use crate::field::{Field, unique};
use crate::formats::{ABSOLUTE_PATH, DNS_LABEL, FILE_PATH, NO_PARENT_STEP};
use crate::metadata;

/// Each source, with the fields that it requires.
const SOURCES: &[(&str, &[&str])] = &[
    ("awsElasticBlockStore", &["volumeID"]),
    ("azureDisk", &["diskName", "diskURI"]),
    ("azureFile", &["secretName", "shareName"]),
    ("cephfs", &["monitors"]),
    ("cinder", &["volumeID"]),
    ("configMap", &["name"]),
    ("csi", &["driver"]),
    ("downwardAPI", &[]),
    ("emptyDir", &[]),
    ("ephemeral", &["volumeClaimTemplate"]),
    ("fc", &[]),
    ("flexVolume", &["driver"]),
    ("flocker", &[]),
    ("gcePersistentDisk", &["pdName"]),
    ("gitRepo", &["repository"]),
    ("glusterfs", &["endpoints", "path"]),
    ("hostPath", &["path"]),
    ("image", &[]),
    ("iscsi", &["targetPortal", "iqn"]),
    ("local", &["path"]),
    ("nfs", &["server", "path"]),
    ("persistentVolumeClaim", &["claimName"]),
    ("photonPersistentDisk", &["pdID"]),
    ("portworxVolume", &["volumeID"]),
    ("projected", &[]),
    ("quobyte", &["registry", "volume"]),
    ("rbd", &["monitors", "image"]),
    ("scaleIO", &["gateway", "system"]),
    ("secret", &["secretName"]),
    ("storageos", &["volumeName"]),
    ("vsphereVolume", &["volumePath"]),
];
const HOST_PATH_TYPES: &[&str] =
    &["DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"];
const POD_FIELDS: &[&str] =
    &["metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations"];

/// Checks the sources that are written, and gives their names.
pub fn sources(owner: Field) -> Vec<&'static str> {
    let mut names = Vec::new();
    for (key, source) in owner.entries().filter(|(_, source)| !source.is_null()) {
        let Some((name, required)) = SOURCES.iter().find(|(name, _)| *name == key) else { continue };
        names.push(*name);
        for key in *required {
            source.get(key).required();
        }
    }
    owner.at_most_one_of(&names);
    owner.get("hostPath").get("path").is(NO_PARENT_STEP);
    owner.get("hostPath").get("type").optional().one_of(HOST_PATH_TYPES);
    owner.get("nfs").get("path").optional().is(ABSOLUTE_PATH);
    owner.get("csi").get("driver").optional().is(storage::DRIVER_NAME);
    names
}

/// One without a source is an `emptyDir`.
pub fn volume(volume: Field) {
    volume.get("name").required().is(DNS_LABEL);
    sources(volume);
    let size = volume.get("emptyDir").get("sizeLimit");
    if amounts::quantity(size).is_some_and(|size| size < Quantity::default()) {
        size.refuse("must be 0 or more");
    }
    volume.get("ephemeral").get("volumeClaimTemplate").if_set(|template| {
        template.get("metadata").with(metadata::labels_and_annotations);
        template.get("metadata").get("name").optional().forbidden("in this template");
        template.get("spec").required().if_set(storage::claim_spec);
    });
    volume.get("projected").if_set(projected);
    files(volume);
    for key in ["configMap", "secret", "downwardAPI", "projected"] {
        mode(volume.get(key).get("defaultMode"));
    }
}

fn mode(mode: Field) {
    mode.with(|mode| {
        if mode.integer().is_some_and(|bits| !(0..=0o777).contains(&bits)) {
            mode.refuse("must be from 0 to 0777, which is 511; write an octal mode with its leading 0");
        }
    });
}

/// The items of a volume, or of one source of a projected volume.
fn files(owner: Field) {
    let file = |item: Field| {
        item.get("path").required().is(FILE_PATH);
        mode(item.get("mode"));
    };
    for key in ["configMap", "secret"] {
        owner.get(key).get("items").each(file).each(|item| {
            item.get("key").required();
        });
    }
    owner.get("downwardAPI").get("items").each(file).each(|item| {
        item.exactly_one_of(&["fieldRef", "resourceFieldRef"]);
        item.get("fieldRef").if_set(|reference| environment::field_reference(reference, POD_FIELDS));
        item.get("resourceFieldRef").if_set(environment::resource_reference).if_set(|reference| {
            reference.get("containerName").required();
        });
    });
}

fn projected(volume: Field) {
    const WITH_ITEMS: [&str; 3] = ["configMap", "secret", "downwardAPI"];
    let sources = volume.get("sources").each(|source| {
        source.at_most_one_of(&["configMap", "secret", "downwardAPI", "serviceAccountToken"]).with(files);
        for key in ["configMap", "secret"] {
            source.get(key).if_set(|object| {
                object.get("name").required();
            });
        }
        source.get("serviceAccountToken").if_set(|token| {
            token.get("path").required().since(30).is(FILE_PATH);
            token.get("expirationSeconds").between(600, 1 << 32);
        });
    });
    let lists = sources.items().flat_map(|source| WITH_ITEMS.map(|key| source.get(key).get("items")));
    unique(lists.flat_map(Field::items).map(|item| item.get("path")));
}
