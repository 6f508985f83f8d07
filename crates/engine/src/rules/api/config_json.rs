use foregate_model::kinds::manifest::Ignored;
use foregate_model::{Finding, Object};

use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/config-json",
    summary: "A ConfigMap's key ends in `.json`, and holds broken JSON",
    documentation: "\
The API server stores any text, so the fault shows only when a program reads the file. The rule is quiet for text \
that does not begin like JSON, for JSON Lines, and for text with comments or a template's actions.

Correct the JSON. The usual slips are a comma after the last item, and a missing one between two.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    for ignored in object.meta().manifest.iter().flat_map(|manifest| &manifest.ignored) {
        if let Ignored::BrokenJson { field, line } = ignored {
            let finding = Finding::suspect(field.clone(), format!("holds broken JSON in {}", field.last_key()))
                .evidence(format!("it cannot be parsed at line {line} of the value"))
                .fix("look for a comma too many or too few, or a bracket that is not closed");
            context.report(Finding { is_from_validation: true, ..finding });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn holding(key: &str, text: &str) -> Option<String> {
        checked(RULE.id, "", &object("v1", "ConfigMap", "site", &format!("data: {{{key}: {text:?}}}")))
    }

    #[test]
    fn a_comma_too_many_breaks_it() {
        assert_says(&holding("a.json", "{\n\"url\": \"http://a\",\n}").unwrap(), &["Suspect Warn", "line 3"]);
        assert_eq!(holding("a.json", "{\"url\": \"http://a\"}"), None);
        assert_eq!(holding("a.txt", "{\"a\": 1,}"), None);
    }

    #[test]
    fn templates_comments_and_lines_are_not_broken() {
        for text in ["{\"a\": ${A}}", "{\"a\": {{ env \"A\" }}}", "{\"a\": 1 // one\n}", "{}\n{}", "", "see b.json"] {
            assert_eq!(holding("a.json", text), None, "{text}");
        }
    }
}
