use foregate_model::Object;
use foregate_model::kinds::manifest::Stage;

use super::invalid;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/schema",
    summary: "A custom resource does not fit the schema of its CRD",
    documentation: "\
The API server fills in the CRD's defaults, and then checks types, required fields, allowed values, patterns, formats, \
ranges and the keys of lists. `check` does the same with a CRD from the checked files, from the repository, from the \
cluster or its snapshot, or from `--schemas`. The report names the kinds that had none. A field that the schema does \
not have is a finding of `api/field`.

Change the field that the finding names, or update the CRD.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    invalid::report(Stage::Schema, object, context);
    let parts = object.meta().manifest.iter().flat_map(|manifest| &manifest.unchecked_parts);
    context.skip(parts.map(|why| format!("{}: {why}", object.id().kind_name())));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_value_is_held_to_its_schema() {
        let schema = "{type: object, properties: {mode: {type: string, enum: [Fast, Safe]}}}";
        let told = checked_with_schema(RULE.id, schema, "{mode: Quick}").unwrap();
        assert_says(&told, &["Fails Warn", "Worker default/mail", "spec.mode must be Fast or Safe"]);
        assert_eq!(checked_with_schema(RULE.id, schema, "{mode: Fast}"), None);
    }
}
