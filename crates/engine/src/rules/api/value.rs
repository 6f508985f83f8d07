use foregate_model::Object;
use foregate_model::kinds::manifest::Stage;

use super::invalid;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/value",
    summary: "The API server's validation refuses a value",
    documentation: "\
This rule repeats the checks that the API server makes of built-in kinds, and of every object's metadata: required \
fields, allowed values, names, ranges, duplicates and fields that exclude each other. It needs no cluster. A check \
that only some versions of Kubernetes make counts if the cluster's version, or `--kubernetes-version`, is one of them.

A plain file that is evidently a patch is not validated. What helm or kustomize has rendered always is.

Change the field that the finding names. `foregate fix` corrects the case of a word, such as `always` for `Always`.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    invalid::report(Stage::Value, object, context);
    if object.meta().manifest.as_ref().is_some_and(|manifest| manifest.is_patch) {
        context.skip([format!("{} lacks required fields, and is taken to be a patch", object.id())]);
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn on(version: &str) -> String {
        object("eksctl.io/v1alpha5", "ClusterConfig", &format!("a, version: '{version}'"), "")
    }

    fn app(container: &str) -> String {
        deployment("api", container, "").edit("replicas", "selector: {matchLabels: {app: api}}, replicas")
    }

    #[test]
    fn a_value_is_refused_with_its_nearest_valid_one() {
        let told = |container: &str| checked(RULE.id, "", &app(container));
        assert_says(
            &told("imagePullPolicy: always").unwrap(),
            &["Fails Warn", "IfNotPresent or Never", "write Always"],
        );
        assert_says(&told("ports: [{containerPort: 80800}]").unwrap(), &["must be from 1 to 65535"]);
        assert_says(&told("ports: [{containerPort: 80, name: Web_UI}]").unwrap(), &["did you mean web-ui?"]);
        assert_eq!(told("imagePullPolicy: Always, ports: [{containerPort: 8080, name: web-ui}]"), None);
    }

    #[test]
    fn a_check_of_some_versions_needs_the_version() {
        let named = app("env: [{name: 'a:b', value: c}]");
        assert_says(&checked(RULE.id, &on("1.31"), &named).unwrap(), &["Fails Warn", "before Kubernetes 1.32"]);
        assert_eq!(checked(RULE.id, &on("1.32"), &named), None);
        assert_eq!(checked(RULE.id, "", &named), None);
        assert_says(&checked(RULE.id, &on("1.99"), &app("imagePullPolicy: Daily")).unwrap(), &["Suspect Warn"]);
    }

    #[test]
    fn a_stateful_set_was_once_accepted_with_any_template() {
        let set = app("imagePullPolicy: Daily").edit("Deployment", "StatefulSet");
        assert_says(&checked(RULE.id, &on("1.33"), &set).unwrap(), &["Fails Warn", "will get no pods"]);
        assert_says(&checked(RULE.id, &on("1.34"), &set).unwrap(), &["Fails Warn", "will be refused"]);
    }

    #[test]
    fn a_stored_object_may_keep_what_a_later_version_refuses() {
        let set = app("").edit("Deployment", "StatefulSet").edit("replicas", "serviceName: a.b, replicas");
        assert_says(&checked(RULE.id, &on("1.34"), &set).unwrap(), &["Fails Warn", "spec.serviceName"]);
        assert_says(&checked(RULE.id, &(on("1.34") + &set), &set).unwrap(), &["Suspect Warn"]);
    }
}
