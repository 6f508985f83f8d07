use foregate_model::Object;
use foregate_model::kinds::manifest::Stage;

use super::invalid;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/cel",
    summary: "A custom resource breaks a validation rule of its CRD",
    documentation: "\
A CRD's `x-kubernetes-validations` are expressions in CEL, which the API server evaluates after the schema. A rule \
that compares with `oldSelf`, such as one for a field that cannot be changed, needs the old object: from `--live`, \
from the files of `--cluster`, or from `--base`. A rule that Foregate cannot evaluate exactly, or that could pass its \
limit on work, is listed as skipped under `api/schema`.

Change the object as the rule's message says.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    invalid::report(Stage::Cel, object, context);
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_rule_sees_the_defaults() {
        let schema = "{type: object, properties: {min: {type: integer}, max: {type: integer, default: 3}}, \
                      x-kubernetes-validations: [{rule: self.min <= self.max, message: min may not be above max}]}";
        assert_says(
            &checked_with_schema(RULE.id, schema, "{min: 4}").unwrap(),
            &["Fails Warn", "may not be above max"],
        );
        assert_eq!(checked_with_schema(RULE.id, schema, "{min: 3}"), None);
    }
}
