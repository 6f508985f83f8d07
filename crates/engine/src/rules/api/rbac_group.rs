use foregate_model::findings::repair::Repair;
use foregate_model::kinds::manifest::Ignored;
use foregate_model::{Finding, Object};

use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/rbac-group",
    summary: "A role names an API group with its version, and so grants nothing",
    documentation: "\
`apiGroups` holds groups, such as `apps`, and the core group is the empty text. The API server accepts `apps/v1` and \
`v1`, which match no request. The program then gets \"forbidden\" for what the rule was meant to allow.

Write the group without its version. `foregate fix --unsafe` does that, which grants the rights.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    for ignored in object.meta().manifest.iter().flat_map(|manifest| &manifest.ignored) {
        if let Ignored::GroupWithVersion { field, group } = ignored {
            let finding =
                Finding::suspect(field.clone(), format!("grants nothing with {field}: an API group has no version"))
                    .key(group.as_str())
                    .fix(format!("write {group:?}"))
                    .repair(Repair::suggest(field.clone(), group.as_str()));
            context.report(Finding { is_from_validation: true, ..finding });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_group_has_no_version() {
        let role = |groups: &str| {
            let rules = format!("rules: [{{apiGroups: [{groups}], resources: [pods], verbs: [get]}}]");
            object("rbac.authorization.k8s.io/v1", "Role", "reader", &rules)
        };
        assert_says(&checked(RULE.id, "", &role("apps/v1")).unwrap(), &["Suspect Warn", "write \"apps\""]);
        assert_says(&checked(RULE.id, "", &role("v1")).unwrap(), &["write \"\""]);
        assert_eq!(checked(RULE.id, "", &role("apps, velero.io")), None);
        assert_eq!(checked(RULE.id, "", &role("apps/v1, apps")), None);
    }
}
