use foregate_model::kinds::ingress::{CLASS_ANNOTATION, GROUP_ANNOTATION};
use foregate_model::{Doubt, FieldPath, Finding, Kind, Meta};

use super::sides::unless_redirected;
use crate::analysis::alb::owner::{Alb, PREFIX, field};
use crate::analysis::alb::targets::{Target, target_groups};
use crate::analysis::annotations::syntax::pairs;
use crate::analysis::balancer::{lacks_backend_group, lacks_ip_targets, lacks_weights, reserved_tag};
use crate::analysis::controller::Controller;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/controller-flag",
    summary: "An Ingress asks for something that the controller's flags forbid",
    documentation: "\
The rule reads the flags of the running AWS load balancer controller. It finds:

- a tag, on the Ingress, a backend Service or the class's parameters, that is listed in `--external-managed-tags`;
- managed backend rules beside `security-groups`, under `--enable-backend-security-group=false`;
- `ip` targets with the feature gate `EnableIPTargetType` off;
- an action with several target groups, with the feature gate `WeightedTargetGroups` off;
- a new use of `kubernetes.io/ingress.class` or `group.name` where a `--disable-ingress-` flag forbids it. The \
controller's own webhook has the last word there, so this warns.

Do without the setting, or ask the controller's owner to change the flag.",
    patches: &[],
    on: &[On::Targets(check)],
};

fn check(alb: &Alb, targets: &[Target], context: &mut Context) {
    let Some(controller) = alb.controller else { return };
    let with_ip_targets = targets.iter().find(|target| alb.has_ip_targets(target.service));
    context.report_all(with_ip_targets.and_then(|target| {
        Some(target.involved_by(&["target-type"], lacks_ip_targets(field("target-type"), controller)?))
    }));
    if controller.gate("WeightedTargetGroups").is_some() {
        let actions = alb.ingress.paths().filter(|route| route.service.port.is_action());
        context.report_all(actions.filter_map(|route| {
            let groups = target_groups(&alb.action(&route.service.name)?).len();
            lacks_weights(field(&format!("actions.{}", route.service.name)), groups, controller)
        }));
    }
    unless_redirected(alb, context);
    context.report_all(tags(alb, targets, controller));
    const MANAGES: &str = "manage-backend-security-group-rules";
    if controller.switch("--enable-backend-security-group") == Some(false)
        && (alb.annotation(MANAGES).is_some() || alb.annotation("security-groups").is_some())
    {
        let group = Some(alb.group(context.view)).filter(|group| group.has_own_security_groups());
        let finding = group.and_then(|group| lacks_backend_group(field(MANAGES), group.setting(MANAGES), controller));
        // Another member may come and switch the management off.
        let may_be_cured = alb.group_name().is_some() && alb.annotation(MANAGES).is_none();
        context.report_all(finding.map(|finding| finding.doubted_if(may_be_cured, Doubt::Elsewhere)));
    }
    for (flag, key, instead) in [
        ("--disable-ingress-class-annotation", CLASS_ANNOTATION, "name the class in spec.ingressClassName"),
        (
            "--disable-ingress-group-name-annotation",
            GROUP_ANNOTATION,
            "use a class whose IngressClassParams set the group",
        ),
    ] {
        if controller.switch(flag) == Some(true) && is_new_use(key, alb, context) {
            let outcome = format!("will be refused by the AWS load balancer controller: new use of {key} is forbidden");
            context.report(
                Finding::fails(FieldPath::annotation(key), outcome)
                    .doubted(Doubt::Elsewhere)
                    .evidence(format!("{} runs with {flag}", controller.describe()))
                    .fix(format!("remove the annotation, and {instead}")),
            );
        }
    }
}

fn tags<'a>(alb: &Alb<'a>, targets: &[Target<'a>], controller: Controller) -> Option<Finding> {
    controller.flag("--external-managed-tags")?;
    let written = |meta: &'a Meta| {
        let keys = pairs(meta.annotations.below(PREFIX, "tags")?).map(|(key, _)| key);
        reserved_tag(field("tags"), keys, controller)
    };
    let of_params = || {
        let params = alb.params?;
        let keys = params.spec.tags.iter().map(|tag| tag.key.as_str());
        let finding = reserved_tag(FieldPath::of("spec.ingressClassName"), keys, controller)?;
        let source = format!("the tag comes from IngressClassParams {}", params.metadata.name);
        Some(finding.evidence(source).contradicts(Kind::IngressClassParams, &params.metadata))
    };
    let of_backend = |target: &Target<'a>| Some(target.involved_by(&["tags"], written(&target.service.metadata)?));
    written(&alb.ingress.metadata).or_else(|| targets.iter().find_map(of_backend)).or_else(of_params)
}

/// An Ingress that is stored with the annotation may keep it.
fn is_new_use(key: &str, alb: &Alb, context: &Context) -> bool {
    let meta = &alb.ingress.metadata;
    let is_stored = || {
        let stored = context.before().ingresses().get(&meta.namespace, &meta.name).found();
        stored.is_some_and(|stored| stored.metadata.annotation(key) == meta.annotation(key))
    };
    meta.annotations.has(key) && meta.creation_timestamp.is_none() && !(context.is_checking_files() && is_stored())
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn each_flag_forbids_one_thing() {
        let acting = |groups: &str| {
            let action =
                format!(r#"actions.mix: {{"type": "forward", "forwardConfig": {{"targetGroups": [{groups}]}}}}"#);
            ingress("door", "alb", &action, "Prefix / mix:use-annotation")
        };
        let managing =
            |value: &str| alb(&format!("security-groups: sg-1\nmanage-backend-security-group-rules: {value}"));
        for (args, wrong, says, right) in [
            ("'--external-managed-tags=Cost,Team'", alb("tags: Team=a"), "Fails Deny", alb("tags: team=a")),
            ("--enable-backend-security-group=false", managing("true"), "Fails Deny", managing("false")),
            (
                "--enable-backend-security-group=false, --enable-manage-backend-security-group-rules",
                alb("security-groups: sg-1"),
                "Fails Deny",
                alb("manage-backend-security-group-rules: true"),
            ),
            ("--feature-gates=EnableIPTargetType=false", alb("target-type: ip"), "Fails Deny", alb("")),
            ("--feature-gates=WeightedTargetGroups=false", acting("{}, {}"), "Fails Deny", acting("{}")),
            ("--disable-ingress-group-name-annotation", alb("group.name: shop"), "Fails Warn", alb("")),
            ("--disable-ingress-class-annotation=true", alb("kubernetes.io/ingress.class: alb"), "Fails Warn", alb("")),
        ] {
            let cluster = alb_cluster_at("2.14.1", args);
            assert_says(&caught(RULE.id, &cluster, &wrong), &[says, "Deployment default/lbc (v2.14.1) runs with"]);
            assert_quiet(RULE.id, &cluster, &right);
            assert_quiet(RULE.id, &alb_cluster(), &wrong);
        }
    }

    #[test]
    fn a_reserved_tag_may_come_from_the_service_or_the_class() {
        let cluster = alb_cluster_at("2.14.1", "--external-managed-tags=Team");
        let web = service("web, annotations: {alb.ingress.kubernetes.io/tags: Team=a}", "ports: [{port: 80}]");
        assert_says(&caught(RULE.id, &(cluster.clone() + &web), &alb("")), &["comes from Service default/web"]);
        let params = class_with_params("alb", "shared", "tags: [{key: Team, value: a}]");
        assert_says(&caught(RULE.id, &(cluster + &params), &alb("")), &["comes from IngressClassParams shared"]);
    }

    #[test]
    fn a_tenants_lookalike_of_the_controller_speaks_for_nobody_else() {
        let theirs =
            alb_cluster_at("2.14.1", "--external-managed-tags=Team").edit("name: lbc}", "name: lbc, namespace: bank}");
        let granted_to = |namespace: &str| {
            let subjects = format!("subjects: [{{kind: ServiceAccount, name: default, namespace: {namespace}}}]");
            theirs.clone() + &object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "cluster-admin", &subjects)
        };
        assert_says(&caught(RULE.id, &granted_to("bank"), &alb("tags: Team=a")), &["Fails Deny", "bank/lbc"]);
        assert_quiet(RULE.id, &granted_to("kube-system"), &alb("tags: Team=a"));
    }
}
