//! Pairs of `apiVersion` and `kind` that Kubernetes does not serve, or no longer does.

use foregate_model::Kind;
use foregate_model::kinds::kind::{KindSource, group_of};
use foregate_model::kinds::manifest::Removal;

/// A version, the kinds that left it (none for all), the minor release that removed them, and what replaces it.
const REMOVED: &[(&str, &[&str], u32, &str)] = &[
    ("extensions/v1beta1", &["Deployment", "DaemonSet", "ReplicaSet"], 16, "apps/v1"),
    ("extensions/v1beta1", &["NetworkPolicy"], 16, "networking.k8s.io/v1"),
    ("extensions/v1beta1", &["PodSecurityPolicy"], 16, "Pod Security Admission"),
    ("extensions/v1beta1", &["Ingress"], 22, "networking.k8s.io/v1"),
    ("apps/v1beta1", &[], 16, "apps/v1"),
    ("apps/v1beta2", &[], 16, "apps/v1"),
    ("networking.k8s.io/v1beta1", &["Ingress", "IngressClass"], 22, "networking.k8s.io/v1"),
    ("rbac.authorization.k8s.io/v1beta1", &[], 22, "rbac.authorization.k8s.io/v1"),
    ("apiextensions.k8s.io/v1beta1", &[], 22, "apiextensions.k8s.io/v1"),
    ("apiregistration.k8s.io/v1beta1", &[], 22, "apiregistration.k8s.io/v1"),
    (
        "admissionregistration.k8s.io/v1beta1",
        &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
        22,
        "admissionregistration.k8s.io/v1",
    ),
    ("certificates.k8s.io/v1beta1", &["CertificateSigningRequest"], 22, "certificates.k8s.io/v1"),
    ("coordination.k8s.io/v1beta1", &["Lease"], 22, "coordination.k8s.io/v1"),
    ("scheduling.k8s.io/v1beta1", &["PriorityClass"], 22, "scheduling.k8s.io/v1"),
    ("storage.k8s.io/v1beta1", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"], 22, "storage.k8s.io/v1"),
    ("storage.k8s.io/v1beta1", &["CSIStorageCapacity"], 27, "storage.k8s.io/v1"),
    ("batch/v1beta1", &[], 25, "batch/v1"),
    ("policy/v1beta1", &["PodDisruptionBudget"], 25, "policy/v1"),
    ("policy/v1beta1", &["PodSecurityPolicy"], 25, "Pod Security Admission"),
    ("discovery.k8s.io/v1beta1", &[], 25, "discovery.k8s.io/v1"),
    ("events.k8s.io/v1beta1", &[], 25, "events.k8s.io/v1"),
    ("node.k8s.io/v1beta1", &[], 25, "node.k8s.io/v1"),
    ("autoscaling/v2beta1", &[], 25, "autoscaling/v2"),
    ("autoscaling/v2beta2", &[], 26, "autoscaling/v2"),
    ("flowcontrol.apiserver.k8s.io/v1beta1", &[], 26, "flowcontrol.apiserver.k8s.io/v1"),
    ("flowcontrol.apiserver.k8s.io/v1beta2", &[], 29, "flowcontrol.apiserver.k8s.io/v1"),
    ("flowcontrol.apiserver.k8s.io/v1beta3", &[], 32, "flowcontrol.apiserver.k8s.io/v1"),
];

pub fn removal(api_version: &str, kind: &str) -> Option<Removal> {
    let removed =
        REMOVED.iter().find(|(old, kinds, ..)| *old == api_version && (kinds.is_empty() || kinds.contains(&kind)));
    removed.map(|&(_, _, minor, instead)| Removal { minor, instead })
}

/// Why the API server would not know a type, if that is certain. An absent `apiVersion` is empty.
pub fn why_not_served(api_version: &str, kind: &str) -> Option<String> {
    if let Some(Removal { minor, instead }) = removal(api_version, kind) {
        return Some(format!("{kind} in {api_version} was removed in Kubernetes 1.{minor}; use {instead}"));
    }
    // Any other group may be anyone's, and may reuse a built-in kind's name.
    let group = group_of(api_version);
    let is_meant = |known: &&Kind| {
        known.origin() == KindSource::Core
            && (!group.contains('.') || group == known.group())
            && known.name().eq_ignore_ascii_case(kind.trim_matches(|c: char| !c.is_alphanumeric()))
    };
    match Kind::ALL.iter().find(is_meant) {
        // The only built-in kind that is served in two versions.
        Some(Kind::HorizontalPodAutoscaler) if (api_version, kind) == ("autoscaling/v1", "HorizontalPodAutoscaler") => {
            None
        }
        Some(known) if known.name() != kind => Some(format!("there is no kind `{kind}`; write `kind: {known}`")),
        Some(known) if group != known.group() || !group.contains('.') && known.api_version() != api_version => {
            Some(format!("{kind} needs `apiVersion: {}`", known.api_version()))
        }
        _ => {
            if !kind.is_ascii() && !api_version.is_empty() {
                Some(format!("there is no kind `{kind}`; a kind is in ASCII"))
            } else {
                None
            }
        }
    }
}
