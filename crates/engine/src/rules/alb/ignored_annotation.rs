use foregate_model::kinds::service::Service;
use foregate_model::values::text::nearest;

use super::table;
use super::table::{ANNOTATIONS, Scope};
use crate::analysis::alb::owner::{Alb, PREFIX};
use crate::analysis::annotations::ignored::{ignored, unknown};
use crate::analysis::annotations::syntax::parse_bool;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/ignored-annotation",
    summary: "The controller will ignore an ALB annotation",
    documentation: "\
The controller skips an annotation that it does not know without any message, so a slip silently gives the default. The \
rule finds names and prefixes that do not exist, with the nearest that does; annotations newer than the running \
controller; those that Auto Mode does not support; those that need, or are cancelled by, another; those that the class's \
IngressClassParams override with another value; and load balancer settings put on a Service.

Rename or remove the annotation.",
    patches: &[],
    on: &[On::Alb(check), On::Service(check_service)],
};

const NOT_IN_AUTO_MODE: &[&str] = &["group.name", "waf-acl-id", "web-acl-id", "shield-advanced-protection"];

fn names() -> impl Iterator<Item = &'static str> + Clone {
    ANNOTATIONS.iter().map(|row| row.name)
}

fn check(alb: &Alb, context: &mut Context) {
    for (key, value) in alb.ingress.metadata.annotations.iter() {
        let Some(name) = key.strip_prefix(PREFIX) else {
            let slip = key.split_once('/').filter(|(prefix, _)| {
                prefix.starts_with("alb.") || nearest(prefix, [PREFIX.trim_end_matches('/')]).is_some()
            });
            if let Some((_, name)) = slip.filter(|(_, name)| table::find(name).is_some()) {
                context.report(
                    ignored(key, format!("the prefix must be {PREFIX}")).fix(format!("rename it to {PREFIX}{name}")),
                );
            }
            continue;
        };
        let Some(row) = table::find(name) else {
            let finding = unknown(key, PREFIX, name, names());
            context.report(match name {
                "is-default-class" => finding.fix(
                    "remove it; a default is set on the IngressClass, with ingressclass.kubernetes.io/is-default-class",
                ),
                _ => finding,
            });
            continue;
        };
        let overriding = alb
            .params
            // Lists may be written in any order.
            .filter(|_| !matches!(name, "certificate-arn" | "inbound-cidrs" | "security-group-prefix-lists"))
            .and_then(|params| Some((params, params.spec.value(name)?)));
        context.report(if let Some(controller) = alb.controller.filter(|controller| controller.predates(row.since)) {
            let (major, minor, patch) = row.since;
            let patch = if patch == 0 { String::new() } else { format!(".{patch}") };
            ignored(key, format!("it needs version {major}.{minor}{patch} of the controller"))
                .evidence(format!("the cluster runs {}", controller.describe()))
                .fix("upgrade the controller")
        } else if let Some((params, instead)) = overriding.filter(|(_, instead)| instead != value) {
            ignored(key, format!("IngressClassParams {} sets {instead}, which wins", params.metadata.name))
                .fix("use another IngressClass, or remove the annotation")
        } else if alb.is_auto_mode && NOT_IN_AUTO_MODE.contains(&name) && overriding.is_none() {
            ignored(key, "EKS Auto Mode does not support it")
                .fix("remove it; a group is set in the class's IngressClassParams")
        } else if name == "create-acm-cert" && parse_bool(value) == Some(true) && !alb.creates_certificate() {
            ignored(key, "the controller's feature gate EnableCertificateManagement is off")
                .fix("switch the feature gate on, or set certificate-arn")
        } else if let Some(why) = row.idleness(|other| alb.annotation(other))
            && is_worth_telling(name, alb)
        {
            ignored(key, why)
        } else {
            continue;
        });
    }
}

/// Only where the user counts on a protection that is not there, and no Service or other member can supply the rest.
fn is_worth_telling(name: &str, alb: &Alb) -> bool {
    matches!(name, "inbound-cidrs" | "security-group-prefix-lists")
        && alb.annotation("security-groups").is_some_and(|groups| !groups.trim().is_empty())
        && alb.annotation(name).is_some_and(|value| !value.contains("0.0.0.0/0"))
        || name.starts_with("auth-idp-") && alb.annotation("auth-type").is_none()
        || name.starts_with("frontend-nlb-") && alb.group_name().is_none()
}

fn check_service(service: &Service, context: &mut Context) {
    for (key, name) in service.metadata.annotations.keys().filter_map(|key| Some((key, key.strip_prefix(PREFIX)?))) {
        match table::find(name) {
            None => context.report(unknown(key, PREFIX, name, names())),
            Some(row) if row.is_read_from_services() => {}
            Some(row) => {
                let instead = service.is_load_balancer() && row.scope == Scope::Group;
                let fix = if instead {
                    "use the service.beta.kubernetes.io/aws-load-balancer- annotation instead"
                } else {
                    "move it to the Ingress"
                };
                context.report(ignored(key, "the controller reads it only from an Ingress").fix(fix));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn what_is_ignored_is_named() {
        for (wrong, says, right) in [
            ("listenPorts: []", "did you mean listen-ports?", "listen-ports: []"),
            ("action.moved: {}", "did you mean actions.moved?", "actions.moved: {}"),
            ("healthcheck-interval: 9", "healthcheck-interval-seconds?", "healthcheck-interval-seconds: 9"),
            ("is-default-class: true", "set on the IngressClass", "dry-run-plan: x"),
            ("alb.ingress.k8s.io/scheme: internal", "the prefix must be", "scheme: internal"),
            ("jwt-validation: {}", "needs version 2.15", "wafv2-acl-name: shop"),
            (
                "security-groups: sg-1\ninbound-cidrs: 10.0.0.0/8",
                "only the rules of those groups",
                "inbound-cidrs: 10.0.0.0/8",
            ),
        ] {
            assert_says(&caught(RULE.id, &alb_cluster(), &alb(wrong)), &["Suspect Warn", says]);
            assert_quiet(RULE.id, &alb_cluster(), &alb(right));
        }
    }

    #[test]
    fn auto_mode_and_services_take_fewer() {
        assert_says(
            &caught(RULE.id, &class("alb", "controller: eks.amazonaws.com/alb"), &alb("group.name: shop")),
            &["Auto Mode"],
        );
        let annotated = |name: &str| service(&format!("web, annotations: {{alb.ingress.kubernetes.io/{name}: x}}"), "");
        assert_says(&caught(RULE.id, "", &annotated("scheme")), &["move it to the Ingress"]);
        assert_quiet(RULE.id, "", &annotated("healthcheck-path"));
    }

    #[test]
    fn a_certificate_is_made_only_under_its_feature_gate() {
        let asking = alb("create-acm-cert: true");
        assert_says(&caught(RULE.id, &alb_cluster_at("3.3.0", ""), &asking), &["EnableCertificateManagement is off"]);
        assert_quiet(RULE.id, &alb_cluster_at("3.3.0", "--feature-gates=EnableCertificateManagement=true"), &asking);
    }
}
