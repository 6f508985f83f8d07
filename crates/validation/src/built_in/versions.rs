//! Pairs of `apiVersion` and `kind` that Kubernetes does not serve, or no longer does.

use std::cmp::Reverse;

use foregate_model::FieldPath;
use foregate_model::kinds::kind::group_of;
use foregate_model::kinds::manifest::{Correction, Invalid, Removal, Stage};
use foregate_model::values::text::nearest;
use foregate_model::values::version::Minors;

use super::types::{self, BuiltIn};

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

/// A type that no version of Kubernetes serves, and that cannot be a custom resource. An absent `apiVersion` is empty.
pub fn unknown_type(api_version: &str, kind: &str) -> Option<Invalid> {
    if BuiltIn::find(api_version, kind).is_some() || removal(api_version, kind).is_some() {
        return None;
    }
    // Any other group may be anyone's, and may reuse a built-in kind's name.
    let group = group_of(api_version);
    let may_be_meant = |known: &&BuiltIn| !group.contains('.') || group_of(known.api_version) == group;
    let refusal = |field: &str, cause: String, correction: Correction| {
        let field = FieldPath::of(field);
        Invalid {
            stage: Stage::Version,
            field,
            cause,
            correction: Some(correction),
            is_absent: false,
            minors: Minors::ALL,
        }
    };
    // The newest stable version is the best to name.
    let rank = |known: &&BuiltIn| (known.minors.last, Reverse(known.minors.first), known.api_version);
    if let Some(known) = types::versions_of(kind).iter().filter(may_be_meant).max_by_key(rank) {
        let cause = format!("must be {} for a {kind}", known.api_version);
        return Some(refusal("apiVersion", cause, Correction::Guess(known.api_version.to_owned())));
    }
    let bare = kind.trim_matches(|c: char| !c.is_alphanumeric());
    let candidates = || types::all().filter(may_be_meant);
    if let Some(known) = candidates().find(|known| known.kind.eq_ignore_ascii_case(bare)) {
        return Some(refusal(
            "kind",
            format!("must be written {}", known.kind),
            Correction::Case(known.kind.to_owned()),
        ));
    }
    if !kind.is_ascii() && !api_version.is_empty() {
        let ascii = kind.replace(|c: char| !c.is_ascii(), "");
        let meant = nearest(&ascii, candidates().map(|known| known.kind)).map_or(ascii, str::to_owned);
        return Some(refusal("kind", "must be in ASCII".to_owned(), Correction::Guess(meant)));
    }
    // `v1` is also the version of a kubeconfig and of many other files.
    let of_its_version = candidates().filter(|known| known.api_version == api_version).map(|known| known.kind);
    let meant = nearest(kind, of_its_version).filter(|_| !kind.ends_with("List"))?;
    Some(refusal("kind", format!("is not a kind of {api_version}"), Correction::Guess(meant.to_owned())))
}

/// For the versions of Kubernetes that do not have a type yet, or no longer do.
pub(super) fn not_served(built_in: &BuiltIn) -> impl Iterator<Item = Invalid> {
    built_in.minors.others().map(|minors| {
        let cause = if minors.last < built_in.minors.first {
            format!("is served for a {} only from Kubernetes 1.{}", built_in.kind, built_in.minors.first)
        } else {
            format!("is served for a {} only up to Kubernetes 1.{}", built_in.kind, built_in.minors.last)
        };
        let field = FieldPath::of("apiVersion");
        Invalid { stage: Stage::Version, field, cause, correction: None, is_absent: false, minors }
    })
}
