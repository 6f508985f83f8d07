use foregate_model::{Finding, Object};

use super::refusal;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/refused",
    summary: "The API server refuses an object in a dry run",
    documentation: "\
`check --live --dry-run` sends each object to the API server, which validates it, runs its admission plugins and \
webhooks, and stores nothing. This rule reports what is refused, in the server's words and without the object's \
values. It leaves out what another rule has explained, and what comes only from a sibling that is not stored yet, \
such as a namespace, a CustomResourceDefinition or a ServiceAccount.

Correct the field that the message names.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    for refusal in object.meta().manifest.iter().flat_map(|manifest| &manifest.refusals) {
        let field = &refusal.field;
        let message = &refusal.message;
        let cause = if field.steps().is_empty() { message.clone() } else { format!("{field}: {message}") };
        let finding = refusal::of_object(field.clone(), &cause).fix("change what the API server's message names");
        context.report(Finding { is_from_dry_run: true, ..finding });
    }
}

#[cfg(test)]
mod tests {
    use foregate_model::FieldPath;
    use foregate_model::kinds::manifest::Refusal;

    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn each_refusal_is_told_at_its_field() {
        let manifest = service("web", "ports: [{port: 70000}]");
        let mut object = parse(&manifest).remove(0);
        assert_eq!(checked_in(RULE.id, &cluster(""), vec![object.clone()], &manifest), None);
        let (field, message) = (
            FieldPath::of("spec.ports").index(0).key("port"),
            "Invalid value: must be between 1 and 65535, inclusive".to_owned(),
        );
        object.meta_mut().manifest.get_or_insert_default().refusals.push(Refusal { field, message });
        assert_says(
            &checked_in(RULE.id, &cluster(""), vec![object], &manifest).unwrap(),
            &["Fails Warn", "spec.ports[0].port: Invalid"],
        );
    }
}
