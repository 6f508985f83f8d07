//! What an object must look like before a patch can apply to it, in the CEL of a webhook's `matchConditions`.
//!
//! A condition may hold for too many objects, but never for too few. It must never end in an error, which refuses the
//! write under `failurePolicy: Fail`. So `has` guards every field, and a long list is sent without being searched.
//! Kubernetes 1.29 must understand it. `tests/it/chart/calls.rs` holds the conditions to the rules.

use foregate_model::Kind;
use foregate_model::findings::repair::Patch;
use foregate_model::kinds::kind::KindSource;

const ALB_TARGET_TYPE: &str = "alb.ingress.kubernetes.io/target-type";
/// The API server has already copied the limits to the requests.
const ASKS_FOR_A_DEVICE: &str = "has(c.resources) && has(c.resources.requests) && \
    (size(c.resources.requests) > 16 || c.resources.requests.exists(name, name.contains('/')))";

/// `None` if no object of the kind gets the patch at admission.
pub fn of_patch(patch: Patch, kind: Kind) -> Option<String> {
    let condition = match patch {
        // Tolerations go on Pods. A Pod's labels are those of its template, so it has none to copy.
        _ if patch.is_toleration() != (kind == Kind::Pod) => return None,
        Patch::ExtendedResourceToleration => return Some(asks_for_a_device()),
        Patch::PinnedToleration => return Some(selects_nodes()),
        Patch::FargateLabel => has_label_that_its_pods_lack(kind),
        Patch::TargetType if kind == Kind::Service => {
            format!("{} && object.spec.type == 'LoadBalancer'", has("spec.type"))
        }
        Patch::TargetType => {
            format!("!({} && '{ALB_TARGET_TYPE}' in object.metadata.annotations)", has("metadata.annotations"))
        }
        // The API server has already set a `targetPort` that was left out.
        Patch::TargetPort if kind == Kind::Service => format!(
            "{} && size(object.spec.ports) == 1 && \
             object.spec.ports.all(p, !has(p.port) || !has(p.targetPort) || p.targetPort == p.port)",
            has("spec.ports")
        ),
        Patch::TargetPort => return None,
        Patch::PlatformSelector | Patch::LetterCase | Patch::Quotes | Patch::FieldName => {
            panic!("a rule now offers {} at admission, so it needs a condition here", patch.name())
        }
    };
    // A controller would undo a patch to what it owns.
    Some(format!("!has(object.metadata.ownerReferences) && {condition}"))
}

/// A test for each step of a path. Every object has `metadata`.
fn has(path: &str) -> String {
    let ends = path.match_indices('.').map(|(at, _)| at).chain([path.len()]);
    let steps = ends.map(|end| &path[..end]).filter(|step| *step != "metadata");
    Vec::from_iter(steps.map(|step| format!("has(object.{step})"))).join(" && ")
}

/// A RuntimeClass may add to the requests, and to the node selector. A Pod without containers has `null` for them.
fn asks_for_a_device() -> String {
    let [main, init] = ["object.spec.containers", "object.spec.initContainers"].map(|list| {
        format!("has({list}) && {list} != null && (size({list}) > 64 || {list}.exists(c, {ASKS_FOR_A_DEVICE}))")
    });
    format!("has(object.spec) && (has(object.spec.runtimeClassName) || {main} || {init})")
}

/// A pod that asks only for Linux is not pinned.
fn selects_nodes() -> String {
    format!(
        "{} || {} && object.spec.nodeSelector.exists(key, key != 'kubernetes.io/os') || {}",
        has("spec.runtimeClassName"),
        has("spec.nodeSelector"),
        has("spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution")
    )
}

fn has_label_that_its_pods_lack(kind: Kind) -> String {
    // Nothing guarantees the types in a custom resource's spec.
    if kind.origin() != KindSource::Core {
        return has("metadata.labels");
    }
    let spec = if kind == Kind::CronJob { "spec.jobTemplate.spec" } else { "spec" };
    let of_pods = format!("{spec}.template.metadata.labels");
    format!(
        "has(object.metadata.labels) && (size(object.metadata.labels) > 64 || !({}) || \
         object.metadata.labels.exists(key, !(key in object.{of_pods})))",
        has(&of_pods)
    )
}
