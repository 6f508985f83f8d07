use foregate_cluster::View;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::kind::group_of;
use foregate_model::values::text::nearest;
use foregate_model::{Doubt, Finding, Kind, Verdict};

use crate::analysis::absence::{may_be_hand_written, similar_name};
use crate::analysis::makers::operator_of;
use crate::analysis::scaling::Scaling;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "scaling/target",
    summary: "An autoscaler's target does not exist, or cannot be scaled",
    documentation: "\
An HPA, a ScaledObject or a VPA finds its target by group, kind and name, in its own namespace. With any of them \
wrong it shows `<unknown>` and does nothing. A kind that is misspelt or in the wrong group is denied, and so is a \
DaemonSet, a Job or a Pod under an HPA. An absent target `waits`. Another project's kind is left alone.

Correct the reference, or move the autoscaler to its target's namespace.",
    patches: &[],
    on: &[On::Scaling(check)],
};

fn check(scaling: Scaling, context: &mut Context) {
    let view = context.view;
    let reference = &scaling.scaler.spec.scale_target_ref;
    let finding = |verdict, field: &str, why: String| {
        Finding::new(verdict, scaling.target_field(field), format!("will scale nothing: {why}"))
    };
    let Some(kind) = scaling.target_kind() else {
        let written = scaling.scaler.target_kind();
        let group = group_of(&reference.api_version);
        let meant = Kind::WORKLOADS
            .into_iter()
            .find(|kind| kind.name().eq_ignore_ascii_case(written) || nearest(written, [kind.name()]).is_some());
        let Some(meant) = meant.filter(|meant| !group.contains('.') || group == meant.group()) else { return };
        let (field, value, why) = if meant.name() == written {
            (
                "apiVersion",
                meant.api_version(),
                format!("a {meant} is not in the API version {:?}", reference.api_version),
            )
        } else {
            ("kind", meant.name(), format!("there is no kind {written}"))
        };
        // A VPA knows the built-in kinds by name alone.
        if scaling.is_horizontal() || field == "kind" {
            let repair = Repair::suggest(scaling.target_field(field), value);
            context.report(finding(Verdict::Fails, field, why).fix(format!("write {field}: {value}")).repair(repair));
        }
        return;
    };
    let namespace = &scaling.scaler.metadata.namespace;
    let name = &reference.name;
    if scaling.is_horizontal() && matches!(kind, Kind::DaemonSet | Kind::Job | Kind::CronJob | Kind::Pod) {
        context.report(
            finding(Verdict::Fails, "kind", format!("a {kind} has no replicas to scale"))
                .fix("name a Deployment or a StatefulSet"),
        );
    } else if scaling.target(view).is_absent() {
        let absent = finding(Verdict::Waits, "name", format!("{kind} {name} does not exist"))
            .fix(format!("create {kind} {name} in namespace {namespace}, or correct the name"));
        let with_hint = with_similar_target(absent.clone(), scaling, kind, view);
        let is_undescribed = may_be_hand_written(view)
            && view.namespaces().named(namespace).found().is_none()
            && view.workloads_in(namespace).next().is_none();
        if with_hint.is_some() || !is_undescribed {
            context
                .report(with_hint.unwrap_or(absent).doubt(Doubt::MayBeMade, operator_of(kind, namespace, name, view)));
        }
    }
}

/// The finding with a better cure, if something like the target is there.
fn with_similar_target(finding: Finding, scaling: Scaling, kind: Kind, view: View) -> Option<Finding> {
    const SEARCHED: usize = 50;
    let hints = view.hints();
    let namespace = &scaling.scaler.metadata.namespace;
    let name = &scaling.scaler.spec.scale_target_ref.name;
    let of_other_kind =
        Kind::SERVING.into_iter().find(|other| hints.workload(*other, namespace, name).found().is_some());
    let neighbours: Vec<&str> = hints
        .workloads_around(kind, namespace, name, SEARCHED)
        .filter(|each| each.kind == kind)
        .map(|each| each.metadata.name.as_str())
        .collect();
    let mut namespaces = hints.namespaces_with_workloads(name).take(SEARCHED);
    let elsewhere =
        namespaces.find(|other| view.may_tell_of(other) && hints.workload(kind, other, name).found().is_some());
    Some(match (of_other_kind, similar_name(name, neighbours.iter().copied()), elsewhere) {
        (Some(other), ..) => {
            finding.fix(format!("{name} is a {other}: write kind: {other} and apiVersion: {}", other.api_version()))
        }
        (_, Some(meant), _) => {
            finding.fix(format!("did you mean {meant}?")).repair(Repair::suggest(scaling.target_field("name"), meant))
        }
        (.., Some(other)) => finding.fix(format!("move it to namespace {other}, which has a {kind} {name}")),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn the_target_is_named_exactly() {
        let (api, scaler) = (deployment("api", "", ""), hpa(""));
        assert_says(
            &caught(RULE.id, &api, &scaler.edit("Deployment", "Deployments")),
            &["Fails Deny", "write kind: Deployment"],
        );
        assert_says(
            &caught(RULE.id, &api, &scaler.edit("apps/v1", "extensions/v1beta1")),
            &["Fails Deny", "apiVersion: apps/v1"],
        );
        assert_says(&caught(RULE.id, &api, &scaler.edit("Deployment", "DaemonSet")), &["no replicas to scale"]);
        assert_quiet(RULE.id, &api, &scaler);
        assert_quiet(RULE.id, &api, &scaler.edit("Deployment", "deployment"));
        assert_quiet(RULE.id, &api, &scaler.edit("autoscaling/v2", "autoscaling/v1"));
        assert_quiet(RULE.id, &api, &scaled_object(""));
        assert_quiet(RULE.id, "", &scaler.edit("apps/v1", "apps.kruise.io/v1").edit("Deployment", "StatefulSet"));
    }

    #[test]
    fn an_absent_one_is_looked_for() {
        let told = |cluster: String| caught(RULE.id, &cluster, &hpa(""));
        assert_says(
            &caught(RULE.id, &deployment("cart", "", ""), &hpa("").edit("autoscaling/v2", "autoscaling/v1")),
            &["create Deployment api"],
        );
        assert_says(&told(deployment("shop-api", "", "")), &["Waits Warn", "did you mean shop-api?"]);
        assert_says(&told(deployment("api", "", "").edit("Deployment", "StatefulSet")), &["write kind: StatefulSet"]);
        assert_says(&told(within("shop", &deployment("api", "", ""))), &["move it to namespace shop"]);
    }
}
