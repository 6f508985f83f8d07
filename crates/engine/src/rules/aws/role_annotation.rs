use foregate_model::kinds::aws_access::{Arn, ROLE_ANNOTATION};
use foregate_model::{FieldPath, Finding, Kind, Object};

use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/role-annotation",
    summary: "An IAM role annotation is misplaced, misspelt or names no role",
    documentation: "\
EKS gives a pod an IAM role when its ServiceAccount has the annotation `eks.amazonaws.com/role-arn`, with the ARN of \
a role. On a workload or its pod template the annotation does nothing. The pod then starts with its node's role, or \
with none, and AWS answers AccessDenied.

Annotate the ServiceAccount that the pod uses, and restart the pods.",
    patches: &[],
    on: &[On::Workload(of_workload), On::Kind(Kind::ServiceAccount, of_account)],
};

fn of_workload(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let name = pods.spec.account();
    let field = if workload.spec.template.metadata.annotations.has(ROLE_ANNOTATION) {
        workload.field("metadata.annotations")
    } else if workload.metadata.annotations.has(ROLE_ANNOTATION) {
        FieldPath::of("metadata.annotations")
    } else {
        return;
    };
    let account = context.view.service_accounts().get(workload.namespace(), name).found();
    // Charts copy one set of annotations to every object.
    let lacks_it = account.map_or(name == "default", |account| !account.metadata.annotations.has(ROLE_ANNOTATION));
    let is_associated =
        || context.view.aws_access().all().any(|access| access.association(workload.namespace(), name).is_some());
    if lacks_it && !is_associated() {
        context.report(
            Finding::suspect(
                field,
                format!("will not get its IAM role: {ROLE_ANNOTATION} is read only on a ServiceAccount"),
            )
            .evidence(format!("its ServiceAccount {name} does not have that annotation"))
            .fix(format!("move the annotation to ServiceAccount {name}")),
        );
    }
}

fn of_account(object: &Object, context: &mut Context) {
    let annotations = &object.meta().annotations;
    let field = FieldPath::of("metadata.annotations");
    match annotations.value(ROLE_ANNOTATION) {
        // An empty value or a variable is filled in later, or means no role.
        Some(value) if value.is_empty() || value.contains(['$', '{', '<']) => {}
        Some(value) if Arn::parse(value).is_some_and(|arn| arn.role_name().is_some()) => {}
        Some(value) => {
            let kind = Arn::parse(value).and_then(|arn| arn.resource.split_once('/')).map(|(kind, _)| kind);
            context.report(
                Finding::suspect(
                    field,
                    format!("will give its pods no IAM role: {ROLE_ANNOTATION} is not the ARN of a role"),
                )
                .all_evidence(kind.map(|kind| format!("it is the ARN of a resource of type {kind}")))
                .fix("write it as arn:aws:iam::ACCOUNT:role/NAME"),
            );
        }
        None => {
            let is_slip = |key: &str| {
                key.split_once('/').is_some_and(|(domain, name)| {
                    domain.ends_with("amazonaws.com") && name.to_lowercase().replace(['-', '_'], "") == "rolearn"
                })
            };
            let Some(key) = annotations.keys().find(|key| is_slip(key)) else { return };
            context.report(
                Finding::suspect(field, format!("will give its pods no IAM role: nothing reads the annotation {key}"))
                    .fix(format!("rename it to {ROLE_ANNOTATION}")),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::aws::fixtures::*;
    use crate::rules::testing::*;

    #[test]
    fn the_annotation_belongs_on_the_account() {
        let web = annotated(&deployment("web", "", ""), &format!("eks.amazonaws.com/role-arn: '{ROLE}'"));
        assert_says(&caught(RULE.id, "", &web), &["Suspect", "move the annotation to ServiceAccount default"]);
        assert_quiet(RULE.id, &assuming("default", ROLE), &web);
    }

    #[test]
    fn it_must_be_spelt_right_and_name_a_role() {
        assert_says(&caught(RULE.id, "", &assuming("web", &ROLE.edit(":role/", ":policy/"))), &["of type policy"]);
        assert_says(&caught(RULE.id, "", &assuming("web", ROLE).edit("role-arn", "role_arn")), &["rename it"]);
        for value in [ROLE, "", "${ROLE_ARN}"] {
            assert_quiet(RULE.id, "", &assuming("web", value));
        }
    }
}
