//! A pod's own fields, in a Pod or in a template.

use foldhash::HashSet;

use super::{amounts, container, scheduling, security, volume};
use crate::field::{Field, unique};
use crate::formats::{DNS_LABEL, DNS_SUBDOMAIN, Format, IP, LABEL_KEY, TRIMMED, is_dns_subdomain};
use crate::metadata;

const SEARCH_DOMAIN: Format = Format::new(DNS_SUBDOMAIN.description, |text| {
    text == "." || is_dns_subdomain(&text.strip_suffix('.').unwrap_or(text).replace('_', "a"))
});
const OLD_SEARCH_DOMAIN: Format =
    Format::new("a domain without `_`, before Kubernetes 1.33", |text| text != "." && !text.contains('_'));

pub fn pod(pod: Field) {
    let spec = pod.get("spec").with(self::spec);
    spec.get("restartPolicy").optional().one_of(&["Always", "OnFailure", "Never"]);
    // A template may have a blank image, for a trigger to replace.
    spec.with(|spec| {
        for container in containers(spec) {
            container.get("image").is(TRIMMED);
        }
    });
    pod.with(annotations);
}

/// The caller checks `restartPolicy`, since each kind allows other values.
pub fn template(template: Field) {
    template.get("metadata").with(metadata::labels_and_annotations);
    template.get("spec").with(spec);
    template.with(annotations);
}

/// Init containers too.
pub fn containers(spec: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    spec.get("containers").items().chain(spec.get("initContainers").items())
}

fn spec(spec: Field) {
    spec.get("containers").required().each(container::regular);
    spec.get("initContainers").each(container::init);
    spec.get("ephemeralContainers").optional().forbidden("in a new pod or a template");
    spec.get("volumes").each(volume::volume).unique_by("name");
    spec.get("activeDeadlineSeconds").between(1, i32::MAX.into());
    spec.get("hostname").optional().is(DNS_LABEL);
    spec.get("subdomain").optional().is(DNS_LABEL);
    spec.get("nodeName").optional().is(DNS_SUBDOMAIN);
    spec.get("priorityClassName").optional().is(DNS_SUBDOMAIN);
    spec.get("runtimeClassName").is(DNS_SUBDOMAIN);
    spec.get("preemptionPolicy").one_of(&["PreemptLowerPriority", "Never"]);
    spec.get("overhead").if_set(amounts::of_container);
    spec.get("os").if_set(|os| {
        os.get("name").required().one_of(&["linux", "windows"]);
    });
    spec.get("readinessGates").each(|gate| {
        gate.get("conditionType").required().is(LABEL_KEY);
    });
    spec.get("hostAliases").each(|alias| {
        alias.get("ip").required().is(IP);
        alias.get("hostnames").all_are(DNS_SUBDOMAIN);
    });
    spec.with_all(&[service_account, container_names, host_ports, sleeps, dns, scheduling::pod, security::pod]);
}

fn service_account(spec: Field) {
    // The old field counts only if the new one is absent.
    let key = if spec.get("serviceAccountName").is_empty() { "serviceAccount" } else { "serviceAccountName" };
    spec.get(key).optional().is(DNS_SUBDOMAIN);
}

fn container_names(spec: Field) {
    unique(containers(spec).map(|container| container.get("name")));
}

fn host_ports(spec: Field) {
    let mut taken = HashSet::default();
    for port in spec.get("containers").items().flat_map(|container| container.get("ports").items()) {
        let host_port = port.get("hostPort").optional();
        let Some(number) = host_port.integer() else { continue };
        if !taken.insert((number, port.get("protocol").text_or("TCP"), port.get("hostIP").text())) {
            host_port.refuse("is already taken by another port of the pod");
        }
        if spec.get("hostNetwork").is_true() && port.get("containerPort").integer().is_some_and(|own| own != number) {
            host_port.refuse("must equal containerPort when hostNetwork is true");
        }
    }
}

fn sleeps(spec: Field) {
    for container in containers(spec) {
        for key in ["postStart", "preStop"] {
            container.get("lifecycle").get(key).get("sleep").get("seconds").since(30).if_set(|seconds| {
                if seconds.integer()
                    > spec.get("terminationGracePeriodSeconds").integer().or(Some(30)).map(|own| own.max(1))
                {
                    seconds.refuse("may not be above terminationGracePeriodSeconds, which is 30 unless it is set");
                }
            });
        }
    }
}

fn dns(spec: Field) {
    let policy = spec.get("dnsPolicy").optional();
    policy.one_of(&["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    let config = spec.get("dnsConfig");
    config.get("nameservers").at_most_items(3).all_are(IP);
    config.get("searches").at_most_items(32).all_are(SEARCH_DOMAIN).until(32).all_are(OLD_SEARCH_DOMAIN);
    config.get("options").each(|option| {
        option.get("name").required();
    });
    if policy.text() == "None" {
        config.get("nameservers").required_when(" when dnsPolicy is None");
    }
}

/// Annotations that the server reads itself.
fn annotations(pod: Field) {
    const APP_ARMOR: Format = Format::new("runtime/default, unconfined or localhost/NAME", |text| {
        matches!(text, "" | "runtime/default" | "unconfined") || text.starts_with("localhost/")
    });
    const SECCOMP: Format = Format::new(APP_ARMOR.description, |text| {
        matches!(text, "runtime/default" | "docker/default" | "unconfined") || text.starts_with("localhost/")
    });
    const COST: Format = Format::new("a whole number", |text| text.parse::<i32>().is_ok());
    for (key, value) in pod.get("metadata").get("annotations").entries() {
        if let Some(name) = key.strip_prefix("container.apparmor.security.beta.kubernetes.io/") {
            value.is(APP_ARMOR).with(|value| {
                if !containers(pod.get("spec")).any(|container| container.get("name").text() == name) {
                    value.refuse("names a container that the pod does not have");
                }
            });
        } else if key == "seccomp.security.alpha.kubernetes.io/pod" {
            value.is(SECCOMP);
        } else if key == "controller.kubernetes.io/pod-deletion-cost" {
            value.is(COST);
        }
    }
}
