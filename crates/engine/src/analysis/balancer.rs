//! What the controller does with an Ingress or a Service that it cannot build.

use foregate_model::values::version::Release;
use foregate_model::{Doubt, Effect, FieldPath, Finding, Verdict};

use super::annotations::syntax::parse_bool;
use super::controller::Controller;

/// Earlier releases do not run on any supported Kubernetes, so a controller of unseen version is at least this.
const OLDEST: Release = (2, 4, 0);
/// The releases whose source the rules follow.
const FAMILIAR: std::ops::Range<Release> = (2, 0, 0)..(3, 6, 0);

/// A fault on which the controller, or AWS, gives up: no ALB is made, and an existing one is not changed.
pub fn refused(field: FieldPath, why: impl std::fmt::Display) -> Finding {
    Finding::fails(field, format!("will not reach its load balancer: {why}")).effect(Effect::BalancerRefused)
}

/// Doubts a fault that holds only from a release on, unless the controller is seen to be that new.
pub fn since(release: Release, controller: Option<Controller>, finding: Finding) -> Finding {
    let (major, minor, patch) = release;
    let why = |rest: &str| Some(format!("this holds since version {major}.{minor}.{patch} of the controller, {rest}"));
    match controller.and_then(|controller| controller.version()) {
        _ if finding.verdict == Verdict::Suspect => finding,
        None if release > OLDEST => finding.doubt(Doubt::Unproven, why("whose version cannot be seen")),
        Some(version) if version < release => finding.doubt(Doubt::Unseen, why("and the cluster runs an older one")),
        _ => finding,
    }
}

/// Doubts a refusal where the controller's release may have other rules than those that we know.
pub(crate) fn unless_unfamiliar(controller: Option<Controller>, finding: Finding) -> Finding {
    let is_refusal = finding.effect == Effect::BalancerRefused && finding.verdict == Verdict::Fails;
    let unfamiliar =
        controller.filter(|each| is_refusal && each.version().is_some_and(|version| !FAMILIAR.contains(&version)));
    let why = unfamiliar.map(|each| format!("Foregate does not know the release of {}", each.describe()));
    finding.doubt(Doubt::Unproven, why)
}

/// A refusal that one of the controller's flags brings about.
pub(crate) fn refused_by_flag(
    field: FieldPath,
    why: impl std::fmt::Display,
    flag: &str,
    controller: Controller,
) -> Finding {
    refused(field, why)
        .evidence(format!("{} runs with {flag}", controller.describe()))
        .contradicts(controller.workload.kind, &controller.workload.metadata)
}

/// The refusal of a tag that the controller is told to leave to others.
pub(crate) fn reserved_tag<'k>(
    field: FieldPath,
    mut keys: impl Iterator<Item = &'k str>,
    controller: Controller,
) -> Option<Finding> {
    let key = keys.find(|key| controller.list("--external-managed-tags").any(|reserved| reserved == *key))?;
    let why = format!("the tag {key} is managed outside the controller, and may not be set");
    Some(
        refused_by_flag(field, why, &format!("{key} in --external-managed-tags"), controller)
            .key("tag")
            .fix(format!("remove the tag {key}")),
    )
}

/// For a load balancer with security groups of its own. `manages` is the value of the annotation at `field`.
pub(crate) fn lacks_backend_group(field: FieldPath, manages: Option<&str>, controller: Controller) -> Option<Finding> {
    let manages = manages.map_or_else(|| controller.switch("--enable-manage-backend-security-group-rules"), parse_bool);
    if manages != Some(true) || controller.switch("--enable-backend-security-group") != Some(false) {
        return None;
    }
    let why = "with security-groups of its own, the backends' rules can be managed only through the shared backend security group, which is off";
    let fix = format!("set {field} to \"false\", and open the backends to the load balancer yourself");
    Some(refused_by_flag(field, why, "--enable-backend-security-group=false", controller).key("backend-group").fix(fix))
}

/// The refusal of `ip` targets, if the controller has them switched off.
pub(crate) fn lacks_ip_targets(field: FieldPath, controller: Controller) -> Option<Finding> {
    if controller.gate("EnableIPTargetType") != Some(false) {
        return None;
    }
    let fix = format!("set {field} to instance, with a node port on the Service; or switch the feature gate on");
    Some(
        refused_by_flag(field, "ip targets are switched off", "the feature gate EnableIPTargetType=false", controller)
            .key("ip-targets")
            .fix(fix),
    )
}

/// The refusal of an action with several target groups, if the controller has weights switched off.
pub(crate) fn lacks_weights(field: FieldPath, groups: usize, controller: Controller) -> Option<Finding> {
    if groups <= 1 || controller.gate("WeightedTargetGroups") != Some(false) {
        return None;
    }
    let why = format!("{field} forwards to {groups} target groups, and weights are switched off");
    Some(
        refused_by_flag(field, why, "the feature gate WeightedTargetGroups=false", controller)
            .fix("forward to one target group, or switch the feature gate on"),
    )
}
