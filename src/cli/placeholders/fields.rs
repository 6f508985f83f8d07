//! Which rules a field can sway, besides those that report on the field itself.
//!
//! A rule is named by any part of its id.

pub type Rules = &'static [&'static str];

const PLACEMENT: Rules = &[
    "schedule/",
    "fargate",
    "rollout/s",
    "node/",
    "container/os",
    "image/platform",
    "runtime-",
    "csi-driver",
    "device-plugin",
    "api/priority",
];
const PORTS: Rules = &["port", "probe/", "health-check", "stray-pods", "network", "listener", "backend-protocol"];
const CONTROLLER: Rules = &["ingress/class", "duplicate", "foreign", "nginx", "alb/", "nlb/", "aws/"];
pub const SIZE: Rules =
    &["too-large", "no-room", "pool-limit", "-resource", "quota/", "surge", "billed", "pinned", "api/resources"];
/// What depends on whether an object replaces one that is there already.
pub const REPLACING: Rules =
    &["anti-affinity", "no-room", "host-port", "topology", "pool-limit", "exceeded", "duplicate"];
/// What comes of looking for an object in vain.
pub const SEEKING: Rules = &[
    "reference/",
    "service/selector",
    "stateful-set",
    "backend-service",
    "tls-secret",
    "class",
    "api/namespace",
    "gateway/parent",
    "scaling/target",
    "disruption/selector",
    "network/address",
    "rollout/service",
    "gateway/grant",
    "gateway/certificate",
    "extension-filter",
    "backend-tls",
    "listener-set",
    "no-selector",
];
/// What a port in a command line or a variable can change.
pub const LISTENING: Rules = &["target-port", "probe/port", "image/port", "health-check", "stray-pods"];

/// The fields of workloads, Services and Ingresses.
const FIELDS: &[(&str, Rules)] = &[
    ("optional", &[]),
    ("image", &["image/access"]),
    ("imagePullSecrets serviceAccountName", &["image/a"]),
    ("imagePullPolicy stdin tty", &["image/"]),
    ("volumeMounts", &["container/", "volume-name"]),
    ("hostname subdomain serviceName", &["hostname", "stateful-set"]),
    ("envFrom", &["variable", "sub-path"]),
    ("affinity nodeSelector tolerations topologySpreadConstraints nodeName os", PLACEMENT),
    ("schedulerName schedulingGates runtimeClassName priorityClassName priority", PLACEMENT),
    ("resources overhead", SIZE),
    (
        "replicas parallelism completions strategy",
        &[
            "no-room",
            "pool-limit",
            "exceeded",
            "rollout/s",
            "anti-affinity",
            "topology",
            "host-port",
            "scaling/",
            "disruption/",
            "job/",
        ],
    ),
    ("ports port hostNetwork", PORTS),
    ("livenessProbe readinessProbe startupProbe lifecycle", LISTENING),
    ("securityContext", &["security", "unsupported", "container/", "image/user"]),
    ("persistentVolumeClaim ephemeral volumeClaimTemplates", &["volume", "shared-disk", "quota/", "csi-driver"]),
    ("selector", &["service/", "api/selector", "health-check", "target-type", "aws/"]),
    ("type clusterIP loadBalancerClass externalTrafficPolicy", &["service/s", "nlb/", "target-type", "aws/"]),
    ("ingressClassName", CONTROLLER),
    ("host hosts", &["duplicate", "shadowed"]),
    ("path pathType", &["path", "rewrite"]),
];

/// Parts of the keys of annotations that steer how others are read.
const ANNOTATIONS: &[(&str, Rules)] = &[
    ("ingress.class load-balancer-type", CONTROLLER),
    ("/group.", &["group-conflict", "shadowed", "duplicate", "listener"]),
    ("target-type", &["target-type", "health-check", "local-traffic", "aws/"]),
    ("scheme internal subnets address-type", &["scheme", "addresses", "aws/"]),
    ("listen-ports ssl-redirect ssl-ports", &["listener", "auth", "shadowed"]),
    ("auth-type", &["auth"]),
    ("backend-protocol", &["backend-protocol", "health-check"]),
    ("healthcheck", &["health-check"]),
    ("use-regex rewrite-target canary /conditions. /actions.", &["path", "rewrite"]),
    ("is-default-class", &["class", "claim", "volume"]),
    ("replicate-to reflection /sync cert-manager.io/ tls-acme", &["secret", "config-map"]),
];

/// `keys` lead to the field, and the outermost that is known decides.
pub fn swayed_by_field(keys: &[&str]) -> Option<Rules> {
    let rules_of = |key: &&str| FIELDS.iter().find(|(names, _)| names.split(' ').any(|name| name == *key));
    keys.iter().find_map(rules_of).map(|(_, rules)| *rules)
}

pub fn swayed_by_annotation(key: &str) -> Rules {
    let entry = ANNOTATIONS.iter().find(|(parts, _)| parts.split(' ').any(|part| key.contains(part)));
    entry.map_or(&[], |(_, rules)| rules)
}
