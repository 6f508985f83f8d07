use foregate_cluster::View;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::ingress::{CLASS_ANNOTATION, Ingress};
use foregate_model::values::text::{list, nearest};
use foregate_model::{Doubt, FieldPath, Finding, Kind};

use crate::analysis::controller::{
    ALB_CONTROLLER, AUTO_MODE_CONTROLLER, Controller, NGINX_CONTROLLER, class_of, is_class_unserved,
};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "ingress/class",
    summary: "No controller will take an Ingress",
    documentation: "\
A controller serves only the Ingresses of its class, and ignores the others without an event. The Ingress then never gets \
an address. This happens when `ingressClassName` names no IngressClass, when there is no class and no IngressClass is the \
default, or when the old `kubernetes.io/ingress.class` annotation names a controller that does not run. Two default \
classes stall the AWS load balancer controller. A controller also ignores the namespaces that it does not watch.

The rule is quiet if the Ingress has an address, and about an Ingress without a class wherever some controller may \
take those.

Set `spec.ingressClassName` to one of the cluster's classes.",
    patches: &[],
    on: &[On::Ingress(check)],
};

fn check(ingress: &Ingress, context: &mut Context) {
    let view = context.view;
    if let Some(name) =
        ingress.spec.ingress_class_name.as_ref().filter(|name| view.is_deleted(Kind::IngressClass, "", name))
    {
        let finding = Finding::waits(
            FieldPath::of("spec.ingressClassName"),
            format!("will lose its controller: IngressClass {name} is deleted"),
        );
        return context.report(finding.key("class").fix("move it to another class first"));
    } else if ingress.status.is_served() || !view.ingress_classes().all().is_complete {
        return;
    }
    context.report_all(unwatched(ingress, view));
    let field = || FieldPath::of("spec.ingressClassName");
    let finding = match (ingress.metadata.annotation(CLASS_ANNOTATION), &ingress.spec.ingress_class_name) {
        (Some(name), _) if is_class_unserved(name, &ingress.metadata.namespace, view) => Finding::suspect(
            FieldPath::annotation(CLASS_ANNOTATION),
            format!("will get no address: no controller serves the ingress class {name}"),
        ),
        (None, Some(name)) if class_of(ingress, view).is_none() => {
            Finding::waits(field(), format!("will get no address: IngressClass {name} does not exist"))
        }
        (None, None) => {
            let defaults: Vec<_> = view.ingress_classes().all().filter(|class| class.is_default()).collect();
            if defaults.len() > 1 && defaults.iter().any(|class| class.spec.controller == ALB_CONTROLLER) {
                let names = list(defaults.iter().map(|class| &class.metadata.name));
                Finding::suspect(
                    field(),
                    format!(
                        "has no ingressClassName, and both {names} are the default, so the wrong controller or none may take it"
                    ),
                )
            } else if defaults.is_empty() && !may_serve_classless(ingress, view) {
                let unseen = if view.ingress_classes().is_empty() {
                    Some("a controller without an IngressClass may still take it".to_owned())
                } else {
                    None
                };
                Finding::waits(
                    field(),
                    "will get no address: it has no ingressClassName, and no IngressClass is the default",
                )
                .doubt(Doubt::Unseen, unseen)
            } else {
                return;
            }
        }
        _ => return,
    };
    context.report(with_choices(finding, ingress, view).key("class"));
}

/// A controller can run under another image name, so those that are seen prove nothing.
fn unwatched(ingress: &Ingress, view: View) -> Option<Finding> {
    let class = class_of(ingress, view)?;
    let namespace = &ingress.metadata.namespace;
    let controllers: Vec<Controller> = match class.spec.controller.as_str() {
        _ if ingress.metadata.annotations.has(CLASS_ANNOTATION) => return None,
        ALB_CONTROLLER => Controller::all_of_load_balancers(view).collect(),
        name => Controller::all_of_nginx(view)
            .filter(|each| each.flag("--controller-class").unwrap_or(NGINX_CONTROLLER) == name)
            .collect(),
    };
    let first = controllers.first()?;
    if controllers.iter().any(|each| each.watches(namespace, view)) {
        return None;
    }
    let outcome = format!("will get no address: {} does not watch namespace {namespace}", first.describe());
    Some(
        Finding::suspect(FieldPath::of("metadata.namespace"), outcome)
            .fix("move the Ingress to a namespace that the controller watches, or widen its --watch-namespace"),
    )
}

fn may_serve_classless(ingress: &Ingress, view: View) -> bool {
    let is_strict = |controller: &str| [ALB_CONTROLLER, AUTO_MODE_CONTROLLER, NGINX_CONTROLLER].contains(&controller);
    view.version().is_some_and(|version| version.contains("-gke."))
        || view.ingress_classes().all().any(|class| !is_strict(&class.spec.controller))
        || Controller::of_nginx(&ingress.metadata.namespace, view)
            .any(|each| each.switch("--watch-ingress-without-class") == Some(true))
        || Controller::of_load_balancers(&ingress.metadata.namespace, view)
            .any(|each| each.flag("--ingress-class") == Some(""))
}

fn with_choices(finding: Finding, ingress: &Ingress, view: View) -> Finding {
    let names: Vec<&str> = view.ingress_classes().all().map(|class| class.metadata.name.as_str()).collect();
    if names.is_empty() {
        return finding
            .evidence("the cluster has no IngressClass")
            .fix("install an ingress controller, and name its class in spec.ingressClassName");
    }
    let alike = ingress.class_name().and_then(|written| nearest(written, names.iter().copied()));
    let meant = alike.or(names.first().copied().filter(|_| names.len() == 1));
    let repair = meant.map(|name| Repair::suggest(finding.field.clone(), name));
    let fix = format!("set {} to {}", finding.field, meant.unwrap_or("one of those"));
    finding.evidence(format!("the cluster has IngressClass {}", list(&names))).fix(fix).repair(repair)
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    fn of_class(name: &str, written: &str) -> String {
        ingress("door", name, written, "Prefix / web:80")
    }

    #[test]
    fn the_class_must_exist() {
        assert_says(
            &caught(RULE.id, &alb_cluster(), &of_class("nginx", "")),
            &["Waits Warn", "IngressClass nginx does not exist", "to alb"],
        );
        assert_quiet(RULE.id, &alb_cluster(), &of_class("alb", ""));
        assert_says(
            &caught(RULE.id, &alb_cluster(), &of_class("", "kubernetes.io/ingress.class: nginx")),
            &["Suspect"],
        );
        assert_quiet(RULE.id, &alb_cluster(), &of_class("", "kubernetes.io/ingress.class: gce"));
    }

    #[test]
    fn without_a_class_somebody_must_take_it() {
        let classless = of_class("", "");
        assert_says(&caught(RULE.id, &alb_cluster(), &classless), &["Waits", "no IngressClass is the default"]);
        let default = |name| {
            class(
                &format!("{name}, annotations: {{ingressclass.kubernetes.io/is-default-class: 'true'}}"),
                "controller: ingress.k8s.aws/alb",
            )
        };
        assert_quiet(RULE.id, &default("a"), &classless);
        assert_says(&caught(RULE.id, &(default("a") + &default("b")), &classless), &["both a and b"]);
        assert_quiet(RULE.id, &class("traefik", "controller: traefik.io/ingress-controller"), &classless);
    }

    #[test]
    fn the_controller_must_watch_the_namespace() {
        let watching = |namespace: &str| alb_cluster_at("2.14.1", &format!("--watch-namespace={namespace}"));
        assert_says(
            &caught(RULE.id, &watching("bank"), &alb("")),
            &["Suspect Warn", "does not watch namespace default"],
        );
        assert_quiet(RULE.id, &watching("default"), &alb(""));
    }
}
