use foregate_model::kinds::ingress::CLASS_ANNOTATION;
use foregate_model::{FieldPath, Finding};

use crate::analysis::alb::owner::{Alb, params_of};
use crate::analysis::controller::AUTO_MODE_CONTROLLER;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/class-params",
    summary: "An Ingress cannot use the parameters of its class",
    documentation: "\
The controller reports `invalid ingress class` and leaves an Ingress out when the class's IngressClassParams do not exist, \
are of another group or kind, or have a `namespaceSelector` that excludes the Ingress's namespace.

With the old `kubernetes.io/ingress.class` annotation no parameters apply at all, and Auto Mode does not take the Ingress.

Create the parameters or label the namespace, and name the class in `spec.ingressClassName`.",
    patches: &[],
    on: &[On::Alb(check)],
};

fn check(alb: &Alb, context: &mut Context) {
    let Some(class) = alb.class else { return check_annotation(alb, context) };
    let Some(named) = &class.spec.parameters else { return };
    let all_params = if alb.is_auto_mode { context.view.auto_class_params() } else { context.view.class_params() };
    let kind = all_params.kind;
    let invalid = |why: String| {
        Finding::waits(
            FieldPath::of("spec.ingressClassName"),
            format!("will get no load balancer: IngressClass {} {why}", class.metadata.name),
        )
    };
    let finding = match alb.params.map(|params| &params.spec.namespace_selector) {
        _ if named.api_group != kind.group() || named.kind != kind.name() => {
            invalid(format!("has parameters of the kind {}.{}", named.kind, named.api_group))
                .fix(format!("give them the apiGroup {} and the kind {kind}", kind.group()))
        }
        None if all_params.named(&named.name).is_absent() => {
            invalid(format!("names IngressClassParams {}, which does not exist", named.name))
                .fix("create the parameters, or remove them from the class")
        }
        Some(Some(selector)) if context.view.namespace_matches(alb.namespace(), selector) == Some(false) => {
            invalid(format!(
                "is only for namespaces with {selector}, by the namespaceSelector of IngressClassParams {}",
                named.name
            ))
            .fix(format!("label namespace {}, or use another class", alb.namespace()))
        }
        _ => return,
    };
    context.report(finding);
}

fn check_annotation(alb: &Alb, context: &mut Context) {
    let Some(name) = alb.ingress.metadata.annotation(CLASS_ANNOTATION) else { return };
    let Some(class) = context.view.ingress_classes().named(name).found() else { return };
    let is_empty = |params: &foregate_model::kinds::ingress_class::ClassParams| params.spec == Default::default();
    let outcome = if class.spec.controller == AUTO_MODE_CONTROLLER && alb.controller.is_none() {
        format!("will get no load balancer: EKS Auto Mode does not read {CLASS_ANNOTATION}")
    } else if params_of(class, context.view).is_some_and(|params| !is_empty(params)) {
        format!("will not get the parameters of IngressClass {name}: they do not apply with {CLASS_ANNOTATION}")
    } else {
        return;
    };
    context.report(
        Finding::suspect(FieldPath::annotation(CLASS_ANNOTATION), outcome)
            .fix(format!("replace the annotation with spec.ingressClassName: {name}")),
    );
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn the_parameters_must_exist_and_admit_the_namespace() {
        let absent = with_params("").edit("metadata: {name: shared}", "metadata: {name: other}");
        assert_says(&caught(RULE.id, &absent, &alb("")), &["Waits Warn", "shared, which does not exist"]);
        assert_says(
            &caught(RULE.id, &with_params("namespaceSelector: {matchLabels: {team: a}}"), &alb("")),
            &["namespaces with team=a"],
        );
        assert_quiet(RULE.id, &with_params("namespaceSelector: {}"), &alb(""));
        assert_says(
            &caught(RULE.id, &with_params("scheme: internal"), &alb("kubernetes.io/ingress.class: alb")),
            &["do not apply"],
        );
    }

    #[test]
    fn parameters_beat_annotations_and_form_groups() {
        let cluster_ip = with_params("targetType: ip, scheme: internal").edit("type: NodePort, ", "");
        let found = judge_with("", &cluster(&cluster_ip), &alb("scheme: nonsense"));
        assert_eq!(found.iter().map(|each| each.rule).collect::<Vec<_>>(), ["alb/ignored-annotation"]);
        let group = with_params("group: {name: all}") + &ingress("a", "alb", "subnets: a", "Prefix /a web:80");
        caught("alb/group-conflict", &group, &alb("subnets: b"));
    }
}
