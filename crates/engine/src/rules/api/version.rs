use foregate_model::kinds::manifest::{Removal, Stage};
use foregate_model::{Doubt, FieldPath, Object};

use super::{invalid, refusal};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/version",
    summary: "An object's `apiVersion` or `kind` is one that the cluster does not serve",
    documentation: "\
The API server answers \"no matches for kind\", and whatever the release applied before that stays applied. The rule \
is quiet if the cluster is old enough to serve the version, and `suspect` if its version is not known and it may be. \
It also finds a misspelt built-in kind, a version that is too new for the cluster, and a version of a custom resource \
that its CRD does not serve.

Write the current `apiVersion`, and the fields that it needs.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    invalid::report(Stage::Version, object, context);
    let Some(Removal { minor, instead }) = object.meta().manifest.as_ref().and_then(|manifest| manifest.removal) else {
        return;
    };
    let versions = context.view.possible_versions();
    let id = object.id();
    if *versions.end() >= minor {
        let cause = format!("{} in {} was removed in Kubernetes 1.{minor}", id.kind_name(), id.api_version());
        let why = if *versions.start() < minor { Some("the cluster may be older than that".to_owned()) } else { None };
        context.report(
            refusal::of_object(FieldPath::of("apiVersion"), &cause)
                .fix(format!("use {instead}"))
                .doubt(Doubt::Unseen, why),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_version_is_served_until_its_release() {
        let on = |version| object("eksctl.io/v1alpha5", "ClusterConfig", &format!("a, version: '{version}'"), "");
        let schema = object("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "probes", "");
        assert_says(&checked(RULE.id, &on("1.32"), &schema).unwrap(), &["Fails Warn", "FlowSchema probes", "1.32"]);
        assert_says(&checked(RULE.id, "", &schema).unwrap(), &["Suspect Warn"]);
        assert_eq!(checked(RULE.id, &on("1.31"), &schema), None);
        let ancient = object("batch/v1beta1", "CronJob", "nightly", "");
        assert_says(&checked(RULE.id, "", &ancient).unwrap(), &["Fails Warn", "use batch/v1"]);
    }

    #[test]
    fn a_type_that_never_existed_gets_the_nearest_one() {
        let told = |api_version: &str, kind: &str| checked(RULE.id, "", &object(api_version, kind, "a", ""));
        assert_says(&told("v1", "Deployment").unwrap(), &["Fails Warn", "did you mean apps/v1?"]);
        assert_says(&told("v1", "configMap").unwrap(), &["write ConfigMap"]);
        assert_says(&told("apps/v1", "Deploymnet").unwrap(), &["did you mean Deployment?"]);
        assert_eq!(told("serving.knative.dev/v1", "Service"), None);
        assert_eq!(told("v1", "Config"), None);
    }

    #[test]
    fn a_version_may_be_too_new() {
        let on = |version| object("eksctl.io/v1alpha5", "ClusterConfig", &format!("a, version: '{version}'"), "");
        let schema = object("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "probes", "");
        assert_says(&checked(RULE.id, &on("1.28"), &schema).unwrap(), &["Fails Warn", "only from Kubernetes 1.29"]);
        assert_eq!(checked(RULE.id, &on("1.29"), &schema), None);
    }
}
