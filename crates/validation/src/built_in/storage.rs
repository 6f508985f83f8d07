//! Claims, PersistentVolumes, their classes and their drivers.

use super::{amounts, scheduling, volume};
use crate::field::Field;
use crate::formats::{ANNOTATION_KEY, DNS_LABEL, DNS_SUBDOMAIN, Format, LABEL_KEY, NO_PARENT_STEP, is_dns_subdomain};
use crate::metadata;

pub const DRIVER_NAME: Format = Format::new("a domain of at most 63 characters, such as ebs.csi.aws.com", |text| {
    text.len() <= 63 && is_dns_subdomain(&text.to_lowercase())
});

/// What a claim and a volume share.
fn shared(spec: Field) {
    spec.get("storageClassName").optional().is(DNS_SUBDOMAIN);
    spec.get("volumeMode").one_of(&["Filesystem", "Block"]);
    let modes = spec.get("accessModes").required();
    modes.all_one_of(&["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]);
    if modes.contains("ReadWriteOncePod") && modes.items().any(|mode| mode.text() != "ReadWriteOncePod") {
        modes.refuse("may not have ReadWriteOncePod together with another mode");
    }
}

pub fn claim(claim: Field) {
    claim.get("spec").required().if_set(claim_spec);
}

pub fn claim_spec(spec: Field) {
    spec.with(shared);
    spec.get("selector").if_set(metadata::selector);
    spec.get("resources").get("requests").get("storage").required().with(amounts::positive);
    spec.get("dataSourceRef").if_set(|source| {
        source.get("name").required();
        let kind = source.get("kind").required();
        if source.get("apiGroup").optional().since(29).is(DNS_SUBDOMAIN).is_empty() {
            kind.one_of(&["PersistentVolumeClaim"]);
        }
    });
}

pub fn persistent_volume(volume: Field) {
    let spec = volume.get("spec").with(shared);
    spec.get("capacity").get("storage").required().with(amounts::positive);
    spec.get("capacity").if_set(|capacity| {
        for (_, other) in capacity.entries().filter(|(name, _)| *name != "storage") {
            other.refuse("may not be set; a volume has only storage");
        }
    });
    spec.get("persistentVolumeReclaimPolicy").optional().one_of(&["Retain", "Delete", "Recycle"]);
    spec.get("nodeAffinity").if_set(|affinity| {
        affinity.get("required").required().if_set(scheduling::node_selector);
    });
    spec.get("local").if_set(|local| {
        local.get("path").is(NO_PARENT_STEP);
        spec.get("nodeAffinity").required_when(" for a local volume");
    });
    spec.get("csi").if_set(|csi| {
        csi.get("volumeHandle").required();
        // The server does not look at nodeStageSecretRef.
        for key in ["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef"] {
            csi.get(key).if_set(|secret| {
                secret.get("name").required().is(DNS_SUBDOMAIN);
                secret.get("namespace").required().is(DNS_LABEL);
            });
        }
    });
    spec.with(|spec| {
        if volume::sources(spec).is_empty() {
            spec.refuse_as_absent("must have a source, such as csi, nfs or local");
        }
    });
}

pub fn storage_class(class: Field) {
    class.get("provisioner").required().is(ANNOTATION_KEY);
    class.get("reclaimPolicy").optional().one_of(&["Delete", "Retain"]);
    class.get("volumeBindingMode").one_of(&["Immediate", "WaitForFirstConsumer"]);
    class.get("parameters").keys_are(Format::new("at least one character long", |key| !key.is_empty()));
    class.get("allowedTopologies").each(|term| {
        term.get("matchLabelExpressions").required().unique_by("key").each(|expression| {
            expression.get("key").required().is(LABEL_KEY);
            expression.get("values").required().unique_items();
        });
    });
}

pub fn csi_driver(driver: Field) {
    let spec = driver.get("spec");
    spec.get("fsGroupPolicy").one_of(&["ReadWriteOnceWithFSType", "File", "None"]);
    spec.get("volumeLifecycleModes").all_one_of(&["Persistent", "Ephemeral"]);
    spec.get("tokenRequests").unique_by("audience").each(|request| {
        request.get("expirationSeconds").between(600, 1 << 32);
    });
}
