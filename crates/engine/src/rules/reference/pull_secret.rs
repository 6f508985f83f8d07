use foregate_cluster::Lookup;
use foregate_model::kinds::secret::Secret;
use foregate_model::{Finding, Kind};

use crate::analysis::absence::absent;
use crate::analysis::makers::{is_promised, unless_made};
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/pull-secret",
    summary: "An image pull Secret does not exist, or is of the wrong type",
    documentation: "\
The kubelet skips a pull Secret that is absent, or whose type is not `kubernetes.io/dockerconfigjson` or \
`kubernetes.io/dockercfg`, and pulls without it. A private image then ends in ImagePullBackOff. The image may be public, \
or the node may have credentials of its own, so the verdict is `suspect`. A pod that names no pull Secret gets those of its \
ServiceAccount.

Create the Secret in the pod's namespace with `kubectl create secret docker-registry`, or remove the reference.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    let namespace = workload.namespace();
    // A pod that names none is given those of its ServiceAccount.
    let inherits = pods.spec.image_pull_secrets.is_empty() && !workload.is_final();
    let account = if inherits { view.service_accounts().get(namespace, pods.spec.account()).found() } else { None };
    let secrets = account.map_or(&pods.spec.image_pull_secrets, |account| &account.image_pull_secrets);
    let whose = account.map(|each| format!(" of ServiceAccount {}", each.metadata.name)).unwrap_or_default();
    for (index, named) in secrets.iter().enumerate().filter(|(_, each)| !each.name.is_empty()) {
        let name = named.name.as_str();
        let finding = |fault: &str| {
            let field = match account {
                Some(_) => workload.field("spec.serviceAccountName"),
                None => workload.field("spec.imagePullSecrets").index(index).key("name"),
            };
            Finding::suspect(
                field,
                format!("cannot pull private images (ImagePullBackOff): pull Secret {name}{whose} {fault}"),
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
                let finding = if account.is_some() { finding.repair(None) } else { finding };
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

    #[test]
    fn a_pod_without_any_has_those_of_its_account() {
        let account = object("v1", "ServiceAccount", "default", "imagePullSecrets: [{name: login}]");
        let with = |secret_type| account.clone() + &object("v1", "Secret", "login", &format!("type: {secret_type}"));
        let app = deployment("api", "", "");
        assert_says(&caught(RULE.id, &with("Opaque"), &app), &["login of ServiceAccount default", "type Opaque"]);
        assert_quiet(RULE.id, &with("kubernetes.io/dockerconfigjson"), &app);
    }
}
