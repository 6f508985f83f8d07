use foregate_model::values::text::list;
use foregate_model::{Doubt, Finding, Kind, Verdict};

use crate::analysis::scaling::Scaling;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "scaling/conflict",
    summary: "Two autoscalers work on one workload",
    documentation: "\
Two HPAs on one workload both stop, with `AmbiguousSelector`. A ScaledObject makes an HPA of its own, so it counts \
as one, unless it is told to take the other over. A VPA that changes the requests by which an HPA measures \
utilisation makes the two chase each other, and of two VPAs only one is used; those are `suspect`. One scaler may be \
about to replace the other, so this is never denied.

Keep one autoscaler with all the metrics. Beside an HPA, set the VPA's `updateMode` to `Off`, or limit its \
`controlledResources`.",
    patches: &[],
    on: &[On::Scaling(check)],
};

fn check(scaling: Scaling, context: &mut Context) {
    let Some(workload) = scaling.target(context.view).found() else { return };
    let others = Scaling::all_of(workload, context.view).into_iter().filter(|other| other.id() != scaling.id());
    for other in others.filter(|other| !takes_over(scaling, *other) && !takes_over(*other, scaling)) {
        let (verdict, effect, fix) = match (scaling.is_horizontal(), other.is_horizontal()) {
            (true, true) => (Verdict::Fails, "both will stop", "keep one of the two, with all the metrics"),
            (false, false) if is_active(scaling) && is_active(other) => {
                (Verdict::Suspect, "only one will be used", "keep one of the two")
            }
            _ if chases(scaling, other) || chases(other, scaling) => (
                Verdict::Suspect,
                "one changes the requests by which the other measures",
                "set the VPA's updateMode to Off, or limit its controlledResources",
            ),
            _ => continue,
        };
        let mut pair = [scaling.id(), other.id()];
        pair.sort();
        let finding = Finding::new(
            verdict,
            scaling.target_field("name"),
            format!("shares {} with {}, and {effect}", workload.id(), other.id()),
        )
        .key(list(&pair))
        .fix(fix)
        .contradicts(other.kind, &other.scaler.metadata)
        .doubted(Doubt::Elsewhere);
        context.report(if pair.first() == Some(&scaling.id()) { finding } else { finding.echo() });
    }
}

fn takes_over(scaled: Scaling, other: Scaling) -> bool {
    let own = &scaled.scaler.spec.advanced.horizontal_pod_autoscaler_config.name;
    scaled.kind == Kind::ScaledObject
        && [own.clone(), format!("keda-hpa-{}", scaled.scaler.metadata.name)].contains(&other.scaler.metadata.name)
}

fn is_active(vertical: Scaling) -> bool {
    !vertical.is_horizontal() && vertical.scaler.spec.update_policy.update_mode != "Off"
}

fn chases(vertical: Scaling, horizontal: Scaling) -> bool {
    let policies = &vertical.scaler.spec.resource_policy.container_policies;
    let changes = |resource: &str| {
        policies.is_empty()
            || policies.iter().any(|each| {
                each.mode != "Off"
                    && each.controlled_resources.as_ref().is_none_or(|names| names.iter().any(|name| name == resource))
            })
    };
    is_active(vertical)
        && horizontal.scaler.usages(horizontal.kind).any(|(_, usage)| usage.is_share && changes(usage.resource))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn vpa(spec: &str) -> String {
        object(
            "autoscaling.k8s.io/v1",
            "VerticalPodAutoscaler",
            "sizer",
            &format!("spec: {{targetRef: {{apiVersion: apps/v1, kind: Deployment, name: api}}, {spec}}}"),
        )
    }

    #[test]
    fn one_horizontal_scaler_is_enough() {
        let scaled = deployment("api", "", "") + &hpa("");
        assert_says(&caught(RULE.id, &scaled, &scaled_object("")), &["Fails Warn", "both will stop"]);
        assert_quiet(RULE.id, &scaled, &scaled_object("advanced: {horizontalPodAutoscalerConfig: {name: scaler}}"));
        assert_quiet(RULE.id, &scaled, &hpa(""));
    }

    #[test]
    fn a_vertical_one_leaves_the_measured_resource_alone() {
        let scaled = deployment("api", "", "") + &hpa("");
        assert_says(&caught(RULE.id, &scaled, &vpa("")), &["Suspect Warn", "updateMode"]);
        assert_quiet(RULE.id, &scaled, &vpa("updatePolicy: {updateMode: 'Off'}"));
        assert_quiet(RULE.id, &scaled, &vpa("resourcePolicy: {containerPolicies: [{controlledResources: [memory]}]}"));
    }
}
