use foregate_model::kinds::aws_access::{Arn, ROLE_ANNOTATION, ROLES};
use foregate_model::values::text::{list, nearest};
use foregate_model::{FieldPath, Kind, Object};

use super::{access, fault};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/role-trust",
    summary: "A ServiceAccount's IAM role is absent or does not admit it",
    documentation: "\
A pod trades its ServiceAccount's token for the role in `eks.amazonaws.com/role-arn`. STS refuses unless the role's \
trust policy names this cluster's OIDC provider and admits the subject `system:serviceaccount:NAMESPACE:NAME`. \
Wildcards work only under `StringLike`. Roles of other accounts, `Deny` statements and other conditions are not \
judged.

Correct the trust policy, or the account's name.",
    patches: &[],
    on: &[On::Kind(Kind::ServiceAccount, check)],
};

fn check(object: &Object, context: &mut Context) {
    let meta = object.meta();
    let Some(arn) =
        meta.annotations.value(ROLE_ANNOTATION).filter(|arn| !arn.contains('$') && Arn::parse(arn).is_some())
    else {
        return;
    };
    // Pod Identity comes first, and the annotation is then unused.
    let Some(access) =
        access(ROLES, context).filter(|access| access.association(&meta.namespace, &meta.name).is_none())
    else {
        return;
    };
    let field = FieldPath::of("metadata.annotations");
    let subject = format!("system:serviceaccount:{}:{}", meta.namespace, meta.name);
    match access.role(arn) {
        Some((name, None)) => {
            let like = nearest(name, access.roles.iter().map(|role| role.name.as_str()));
            context.report(
                fault(
                    field,
                    format!("will give its pods no AWS credentials: account {} has no role {name}", access.account),
                )
                .fix(like.map_or_else(
                    || format!("create the role {name}"),
                    |like| format!("name the role {like}, or create {name}"),
                )),
            );
        }
        Some((name, Some(role))) if !access.issuer.is_empty() && !role.admits(&subject) => {
            let admitted: Vec<&String> = role.subjects.iter().chain(&role.subject_patterns).collect();
            let evidence = if admitted.is_empty() {
                format!("it admits no token of this cluster, whose OIDC provider is {}", access.issuer)
            } else {
                format!("it admits only {}", list(admitted))
            };
            let is_literal = role.subjects.iter().any(|each| each.contains('*'));
            context.report(
                fault(
                    field,
                    format!("will give its pods no AWS credentials: the trust policy of role {name} does not admit it"),
                )
                .evidence(evidence)
                .all_evidence(is_literal.then(|| "a * is a wildcard only under StringLike".to_owned()))
                .fix(format!("allow sts:AssumeRoleWithWebIdentity where {}:sub is {subject}", access.issuer)),
            );
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::aws::fixtures::*;
    use crate::rules::testing::*;

    #[test]
    fn the_role_must_exist_and_admit_the_account() {
        let aws = account("roles: [{name: web, subjects: ['system:serviceaccount:default:web']}]");
        assert_quiet(RULE.id, &aws, &assuming("web", ROLE));
        assert_says(
            &caught(RULE.id, &aws, &assuming("api", ROLE)),
            &["Warn", "admits only system:serviceaccount:default:web"],
        );
        assert_says(&caught(RULE.id, &aws, &assuming("web", &format!("{ROLE}s"))), &["has no role webs"]);
        assert_quiet(RULE.id, &aws, &assuming("api", &ROLE.edit("1111", "9999")));
        assert_quiet(
            RULE.id,
            &account("associations: [{namespace: default, serviceAccount: api}]"),
            &assuming("api", ROLE),
        );
    }
}
