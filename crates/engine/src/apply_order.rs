//! The order in which deployment tools send a release, and so which objects may be about to change.

use foregate_model::findings::finding::Counterpart;
use foregate_model::{Kind, Object};

/// Helm's order, which Argo CD follows within a sync wave. Other kinds come last.
const HELM: &[Kind] = {
    use Kind::*;
    &[
        PriorityClass,
        Namespace,
        NetworkPolicy,
        ResourceQuota,
        LimitRange,
        PodDisruptionBudget,
        ServiceAccount,
        Secret,
        ConfigMap,
        StorageClass,
        PersistentVolume,
        PersistentVolumeClaim,
        Service,
        DaemonSet,
        Pod,
        ReplicationController,
        ReplicaSet,
        Deployment,
        HorizontalPodAutoscaler,
        StatefulSet,
        Job,
        CronJob,
        IngressClass,
        Ingress,
    ]
};

/// kustomize's order, which Flux follows closely. Other kinds come last.
const KUSTOMIZE: &[Kind] = {
    use Kind::*;
    &[
        Namespace,
        ResourceQuota,
        StorageClass,
        ServiceAccount,
        ConfigMap,
        Secret,
        Service,
        LimitRange,
        PriorityClass,
        PersistentVolume,
        PersistentVolumeClaim,
        Deployment,
        StatefulSet,
        CronJob,
        PodDisruptionBudget,
    ]
};

/// Whether some tool would send `other` after `object`, were both in one apply.
pub fn is_sent_later(other: &Counterpart, object: &Object) -> bool {
    let own_wave = object.meta().sync_wave();
    if other.sync_wave != own_wave {
        return other.sync_wave > own_wave;
    }
    [HELM, KUSTOMIZE].iter().any(|order| {
        let rank = |kind: Kind| order.iter().position(|each| *each == kind).unwrap_or(order.len());
        let theirs = (rank(other.object.kind), other.object.kind.name(), &other.object.name);
        theirs > (rank(object.kind()), object.kind().name(), &object.meta().name)
    })
}

/// Whether `helm uninstall` deletes `other` after `kind`, or with it. Helm does not say who it is when it deletes.
pub fn is_removed_later(other: Kind, kind: Kind) -> bool {
    removal_rank(other) >= removal_rank(kind)
}

fn removal_rank(kind: Kind) -> u8 {
    match kind {
        Kind::Ingress => 0,
        Kind::IngressClass => 1,
        Kind::Service => 2,
        _ if kind.is_workload() && kind != Kind::Rollout => 3,
        Kind::PersistentVolumeClaim => 4,
        Kind::StorageClass | Kind::ConfigMap | Kind::Secret | Kind::ServiceAccount => 5,
        _ => 6,
    }
}
