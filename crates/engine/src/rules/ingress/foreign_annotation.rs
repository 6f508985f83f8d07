use foregate_model::kinds::ingress::Ingress;
use foregate_model::values::text::list;
use foregate_model::{FieldPath, Finding};

use super::nginx;
use super::nginx::Nginx;
use crate::analysis::alb::owner;
use crate::analysis::alb::owner::Alb;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "ingress/foreign-annotation",
    summary: "An Ingress has annotations that are meant for another controller",
    documentation: "\
Each controller reads only its own prefix. A rewrite, a redirect or an allow-list that was copied from another \
controller's example is ignored without a word. The rule applies to Ingresses of ingress-nginx and of AWS's controllers.

Use the serving controller's own annotation, or remove the line.",
    patches: &[],
    on: &[On::Ingress(check)],
};

const READERS: &[(&str, &str)] = &[
    (owner::PREFIX, "the AWS load balancer controller"),
    (nginx::PREFIX, "ingress-nginx"),
    ("nginx.org/", "F5's NGINX Ingress Controller"),
    ("traefik.ingress.kubernetes.io/", "Traefik"),
    ("appgw.ingress.kubernetes.io/", "Azure's Application Gateway"),
    ("service.beta.kubernetes.io/aws-load-balancer-", "a Service of type LoadBalancer"),
];

/// What an ALB has in place of the commonest annotations of ingress-nginx.
const ON_AN_ALB: &[(&str, &str)] = &[
    ("rewrite-target", "transforms.SERVICE"),
    ("ssl-redirect", "ssl-redirect"),
    ("force-ssl-redirect", "ssl-redirect"),
    ("whitelist-source-range", "inbound-cidrs"),
    ("backend-protocol", "backend-protocol"),
    ("affinity", "target-group-attributes"),
];

fn check(ingress: &Ingress, context: &mut Context) {
    let view = context.view;
    let own = match Alb::of(ingress, view) {
        Some(alb) if ingress.class_name().is_some() || !alb.is_assumed => owner::PREFIX,
        _ if Nginx::of(ingress, view).is_some() => nginx::PREFIX,
        _ => return,
    };
    // F5's controller also calls its class nginx.
    let may_be_f5 = own == nginx::PREFIX && view.ingress_classes().is_empty();
    for (prefix, reader) in
        READERS.iter().filter(|(prefix, _)| *prefix != own && !(may_be_f5 && *prefix == "nginx.org/"))
    {
        let keys = ingress.metadata.annotations.keys().filter(|key| key.starts_with(prefix));
        let Some(first) = keys.clone().next() else { continue };
        let serves = READERS.iter().find(|(prefix, _)| *prefix == own).map_or("", |(_, name)| name);
        let instead = ON_AN_ALB.iter().filter(|(name, _)| {
            own == owner::PREFIX && nginx::annotation(ingress, name).is_some() && *prefix == nginx::PREFIX
        });
        context.report(
            Finding::suspect(
                FieldPath::annotation(first),
                format!("will ignore {}: {serves} serves it, and that is for {reader}", list(keys)),
            )
            .about_key()
            .note("for another controller")
            .key(*prefix)
            .all_evidence(instead.map(|(name, ours)| format!("on an ALB, {own}{ours} does the work of {name}")))
            .fix(format!("use the {own} annotation that does the same, or remove it")),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn each_controller_reads_only_its_own() {
        let rewrite = "nginx.ingress.kubernetes.io/rewrite-target: /";
        assert_says(
            &caught(RULE.id, &alb_cluster(), &alb(rewrite)),
            &["Suspect Warn", "that is for ingress-nginx", "transforms"],
        );
        let on_nginx = |written| ingress("door", "nginx", written, "Prefix / web:80");
        assert_says(
            &caught(RULE.id, &nginx_cluster("1.12.0", ""), &on_nginx("alb.ingress.kubernetes.io/scheme: internal")),
            &["scheme"],
        );
        assert_quiet(RULE.id, &nginx_cluster("1.12.0", ""), &on_nginx(rewrite));
    }
}
