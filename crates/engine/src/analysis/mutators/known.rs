//! The webhooks whose work is known, by the name of the webhook or of its configuration.

use foregate_model::Aspect::{Containers, Placement, Ports, Probes, Security, Size, Tolerations};
use foregate_model::kinds::mutator::MutatingWebhookConfiguration;
use foregate_model::values::text::glob_matches;
use foregate_model::{Aspect, Kind};

use self::Known::Cures;

/// A webhook that does only what the objects of some kinds tell it to.
pub struct PolicyEngine {
    pub name: &'static str,
    patterns: &'static [&'static str],
    pub kinds: &'static [Kind],
}

pub static ENGINES: [PolicyEngine; 2] = [
    PolicyEngine {
        name: "Kyverno",
        patterns: &["*.kyverno.svc*", "kyverno-*-mutating-webhook-cfg*"],
        kinds: &[Kind::ClusterPolicy, Kind::Policy, Kind::MutatingPolicy, Kind::NamespacedMutatingPolicy],
    },
    PolicyEngine {
        name: "Gatekeeper",
        patterns: &["mutation.gatekeeper.sh"],
        kinds: &[Kind::Assign, Kind::AssignMetadata, Kind::AssignImage, Kind::ModifySet],
    },
];

impl PolicyEngine {
    pub fn owns(&self, names: &[&str]) -> bool {
        self.patterns.iter().any(|pattern| matches_any(pattern, names))
    }

    pub fn owns_any_of(&self, configuration: &MutatingWebhookConfiguration) -> bool {
        self.owns(&[&configuration.metadata.name]) || configuration.webhooks.iter().any(|hook| self.owns(&[&hook.name]))
    }
}

#[derive(Clone, Copy)]
pub enum Known {
    Cures(&'static [Aspect]),
    VerticalPodAutoscaler,
    Istio,
}

/// The first match counts. An injector that adds a sidecar only when a label or an annotation asks for one needs no
/// `Ports` here, since `sidecar.rs` reads that switch.
const WEBHOOKS: &[(&str, Known)] = &[
    ("*foregate.dev", Cures(&[])),
    // EKS and its add-ons.
    ("pod-identity-webhook", Cures(&[])),
    ("iam-for-pods.amazonaws.com", Cures(&[])),
    ("vpc-resource-mutating-webhook", Cures(&[])),
    ("*.vpc.k8s.aws", Cures(&[])),
    ("*-amazon-eks-fargate-*", Cures(&[])),
    ("aws-load-balancer-webhook", Cures(&[])),
    ("eks-load-balancing-webhook", Cures(&[])),
    ("*.elbv2.k8s.aws", Cures(&[])),
    ("amazon-cloudwatch-observability-*", Cures(&[])),
    // Meshes.
    ("*sidecar-injector.istio.io", Known::Istio),
    ("istio-sidecar-injector*", Known::Istio),
    ("linkerd-proxy-injector*", Cures(&[])),
    ("tap-injector.linkerd.io", Cures(&[])),
    ("*-connect-injector.consul.hashicorp.com", Cures(&[Ports])),
    ("*-kuma-injector.kuma.io", Cures(&[Ports, Probes])),
    ("mpod.appmesh.k8s.aws", Cures(&[Ports, Security])),
    ("osm-inject.k8s.io", Cures(&[Ports, Probes])),
    ("sidecar-injector.dapr.io", Cures(&[])),
    // Secrets and identities. Those that wrap a container's command may change how it starts.
    ("vault.hashicorp.com", Cures(&[])),
    ("*vault-agent-injector*", Cures(&[])),
    ("pods.*.admission.banzaicloud.com", Cures(&[Containers])),
    ("secrets-injector.1password.com", Cures(&[Containers])),
    ("org.infisical.com", Cures(&[])),
    ("mutation.azure-workload-identity.io", Cures(&[])),
    // Monitoring.
    ("*opentelemetry-operator*", Cures(&[])),
    ("*.opentelemetry.io", Cures(&[])),
    ("datadog.webhook.autoscaling", Cures(&[Size])),
    ("datadog.webhook.*", Cures(&[])),
    ("*.datadoghq.com", Cures(&[])),
    ("webhook.pod.dynatrace.com", Cures(&[])),
    ("metadata-injection.newrelic.com", Cures(&[])),
    ("*k8s-agents-operator-mutation", Cures(&[])),
    ("deployment.sidecar-injector.jaegertracing.io", Cures(&[])),
    // Images and volumes.
    ("k8s-image-swapper.github.io", Cures(&[Containers])),
    ("*kube-image-keeper-mutating-webhook", Cures(&[Containers])),
    ("policy.sigstore.dev", Cures(&[])),
    ("admission-controller.k8tz.io", Cures(&[Containers])),
    ("sidecar.inject*.juicefs.com", Cures(&[Containers, Placement])),
    ("gcsfuse-sidecar-injector.csi.storage.gke.io", Cures(&[])),
    ("annotation.kubearmor.com", Cures(&[Security])),
    // Sizing and scheduling.
    ("*vpa.k8s.io", Known::VerticalPodAutoscaler),
    ("kueue-mutating-webhook-configuration", Cures(&[Placement, Tolerations])),
    // Operators that change only the pods that they make.
    ("jobset-mutating-webhook-configuration", Cures(&[Placement])),
    ("lws-mutating-webhook-configuration", Cures(&[Placement, Containers])),
    ("inferenceservice.kserve-webhook-server.pod-mutator", Cures(&[Placement, Ports, Containers])),
    ("mutate-runner-pod.webhook.actions.summerwind.dev", Cures(&[])),
];

pub fn find(names: &[&str]) -> Option<Known> {
    WEBHOOKS.iter().find(|(pattern, _)| matches_any(pattern, names)).map(|(_, known)| *known)
}

fn matches_any(pattern: &str, names: &[&str]) -> bool {
    names.iter().any(|name| glob_matches(pattern, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_charts_list_of_known_mutators_is_current() {
        let of_engines = ENGINES.iter().flat_map(|engine| engine.patterns.iter().copied());
        let patterns = of_engines.chain(WEBHOOKS.iter().map(|(pattern, _)| *pattern));
        let head = "# The mutating webhooks whose work Foregate knows. Generated by scripts/update-generated.sh.\n";
        let lines: String = patterns.map(|pattern| format!("- {pattern:?}\n")).collect();
        crate::rules::testing::assert_generated("deploy/chart/mutators.yaml", &format!("{head}{lines}"));
    }
}
