use crate::analysis::makers::{is_promised, unless_made};
use crate::analysis::pods::Pods;
use crate::analysis::whereabouts::absent;
use crate::cluster::Lookup;
use crate::model::secret::Secret;
use crate::model::{Finding, Kind};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/pull-secret",
    summary: "An image pull Secret does not exist, or is of the wrong type",
    documentation: "\
The kubelet skips a pull Secret that is absent, or whose type is not `kubernetes.io/dockerconfigjson` or \
`kubernetes.io/dockercfg`, and pulls without it. A private image then ends in ImagePullBackOff. The image may be public, \
or the node may have credentials of its own, so the verdict is `suspect`.

Create the Secret in the pod's namespace with `kubectl create secret docker-registry`, or remove the reference.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let (workload, view) = (pods.workload, context.view);
    let namespace = workload.namespace();
    for (index, named) in pods.spec.image_pull_secrets.iter().enumerate().filter(|(_, each)| !each.name.is_empty()) {
        let name = named.name.as_str();
        let finding = |fault: &str| {
            let field = workload.field("spec.imagePullSecrets").index(index).key("name");
            Finding::suspect(
                field,
                format!("cannot pull private images (ImagePullBackOff): pull Secret {name} {fault}"),
            )
        };
        match view.secrets().get(namespace, name) {
            Lookup::Found(secret) if holds_credentials(secret) => {}
            Lookup::Found(secret) => {
                let written = if secret.secret_type.is_empty() { "Opaque" } else { &secret.secret_type };
                context.report(
                    finding(&format!("has the type {written}, which the kubelet ignores"))
                        .key(name)
                        .fix("make it again with `kubectl create secret docker-registry`, which gives the type kubernetes.io/dockerconfigjson"),
                );
            }
            Lookup::Absent if !is_promised(namespace, name, view) => {
                let finding = absent(finding("does not exist"), view.secrets(), namespace, name);
                context.report(unless_made(finding, Kind::Secret, namespace, name, view));
            }
            _ => {}
        }
    }
}

fn holds_credentials(secret: &Secret) -> bool {
    matches!(secret.secret_type.as_str(), "kubernetes.io/dockerconfigjson" | "kubernetes.io/dockercfg")
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn the_secret_must_exist_and_hold_registry_credentials() {
        let api = deployment("api", "", "imagePullSecrets: [{name: registry}]");
        let secret = |rest| object("v1", "Secret", "registry", rest);
        assert_says(&caught(RULE.id, "", &api), &["Suspect Warn", "pull Secret registry does not exist"]);
        assert_says(&caught(RULE.id, &secret(""), &api), &["has the type Opaque"]);
        assert_quiet(RULE.id, &secret("type: kubernetes.io/dockerconfigjson"), &api);
    }
}
