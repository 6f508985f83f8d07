use foregate_model::kinds::manifest::{Refusal, Stage};
use foregate_model::{Effect, Finding, Object};

use super::invalid;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/type",
    summary: "A value has the wrong type, or is no quantity",
    documentation: "\
The API server cannot decode such an object. YAML reads `8080`, `1.10`, `true`, `yes` and `off` as numbers and \
switches, so a label or a variable with such a value needs quotes. A number in quotes is text. A quantity's unit has \
one spelling: `300Mi`, and not `300mi` or `300MB`. Other rules read the object only once it can be decoded.

`foregate fix` adds and removes quotes, and keeps the value as it is spelt.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    invalid::report(Stage::Type, object, context);
    if let Some(Refusal { field, message }) = object.meta().manifest.as_ref().and_then(|each| each.misfit.as_ref()) {
        let outcome = format!("will be refused by the API server or by its controller: {field}: {message}");
        let finding = Finding::fails(field.clone(), outcome).effect(Effect::Refused);
        context.report(finding.fix("write the type that `kubectl explain` shows"));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_number_is_no_text_and_text_is_no_number() {
        let with = |value: &str| deployment("api", &format!("env: [{{name: PORT, value: {value}}}]"), "");
        let told = checked(RULE.id, "", &with("8080")).unwrap();
        assert_says(&told, &["Fails Warn", "env[0].value must be text", "put the value in quotes"]);
        assert!(!told.contains("8080"));
        assert_eq!(checked(RULE.id, "", &with("'8080'")), None);
        let quoted = with("a").edit("replicas: 1", "replicas: '1'");
        assert_says(&checked(RULE.id, "", &quoted).unwrap(), &["Deployment default/api", "take the quotes away"]);
    }

    #[test]
    fn a_quantity_gets_its_nearest_spelling() {
        let with = |memory: &str| deployment("api", &format!("resources: {{limits: {{memory: {memory}}}}}"), "");
        assert_says(&checked(RULE.id, "", &with("300mi")).unwrap(), &["must be a quantity", "did you mean 300Mi?"]);
        assert_eq!(checked(RULE.id, "", &with("300Mi")), None);
    }

    #[test]
    fn a_custom_kind_that_rules_read_needs_no_schema_for_this() {
        let route = |port: &str| {
            let spec = format!("spec: {{rules: [{{backendRefs: [{{name: api, port: {port}}}]}}]}}");
            object("gateway.networking.k8s.io/v1", "HTTPRoute", "site", &spec)
        };
        assert_says(
            &checked(RULE.id, "", &route("eighty")).unwrap(),
            &["HTTPRoute default/site", "backendRefs[0].port"],
        );
        assert_eq!(checked(RULE.id, "", &route("80")), None);
        assert_eq!(checked(RULE.id, "", &route("'${PORT}'")), None);
    }
}
