use foregate_model::kinds::manifest::Ignored;
use foregate_model::values::text::count;
use foregate_model::{Finding, Object};

use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/duplicate-key",
    summary: "A key is written twice, so its first value is lost",
    documentation: "\
kubectl and Helm keep only the last value of a key, and so does kustomize in a kustomization. Nothing says so. The \
rule reads manifests, Helm's values files and kustomizations. It is quiet where both values are the same, or the first \
is empty. In rendered output it reports only a lost map or list, since templates often repeat a label to override it.

Merge the two, or remove one.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    for ignored in object.meta().manifest.iter().flat_map(|manifest| &manifest.ignored) {
        if let Ignored::DuplicateKey { field, lines_above } = ignored {
            let place = if *lines_above == 0 {
                "on the same line".to_owned()
            } else {
                format!("{} above", count(*lines_above, "line"))
            };
            let finding = Finding::suspect(field.clone(), format!("has {field} twice, so the first value is lost"))
                .evidence(format!("the first is {place}"))
                .fix("merge the two, or remove one");
            context.report(Finding { is_from_validation: true, ..finding });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn only_a_value_that_is_lost_counts() {
        let with = |first: &str| deployment("api", &format!("args: {first},\n\n args: [b]"), "");
        assert_says(&checked(RULE.id, "", &with("[a]")).unwrap(), &["Suspect Warn", "args twice", "2 lines above"]);
        assert_eq!(checked(RULE.id, "", &with("[b]")), None);
        assert_eq!(checked(RULE.id, "", &with("[]")), None);
    }

    #[test]
    fn a_key_may_override_a_merged_one() {
        let labels = "metadata: {name: a, labels: &all {tier: web}, annotations: {<<: *all, tier: db}}";
        assert_eq!(checked(RULE.id, "", &format!("{{apiVersion: v1, kind: ConfigMap, {labels}}}")), None);
    }
}
