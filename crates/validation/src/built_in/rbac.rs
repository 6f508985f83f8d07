//! Roles and their bindings.

use crate::field::Field;
use crate::formats::{DNS_SUBDOMAIN, PATH_SEGMENT};
use crate::metadata;

const GROUP: &str = "rbac.authorization.k8s.io";

pub fn role(role: Field) {
    role.get("rules").each(rule).each(|rule| rule.get("nonResourceURLs").optional().forbidden("in a Role"));
}

pub fn cluster_role(role: Field) {
    role.get("rules").each(rule);
    role.get("aggregationRule").if_set(|aggregation| {
        aggregation.get("clusterRoleSelectors").required().each(metadata::workload_selector);
    });
}

fn rule(rule: Field) {
    rule.get("verbs").required();
    if rule.get("nonResourceURLs").is_empty() {
        rule.get("apiGroups").required();
        rule.get("resources").required();
        return;
    }
    for key in ["apiGroups", "resources", "resourceNames"] {
        rule.get(key).optional().forbidden("together with nonResourceURLs");
    }
}

pub fn role_binding(binding: Field) {
    any_binding(binding, &["Role", "ClusterRole"]);
}

pub fn cluster_role_binding(binding: Field) {
    any_binding(binding, &["ClusterRole"]);
    binding.get("subjects").each(|subject| {
        if subject.get("kind").text() == "ServiceAccount" {
            subject.get("namespace").required_when(" for a ServiceAccount");
        }
    });
}

fn any_binding(binding: Field, role_kinds: &[&str]) {
    binding.get("roleRef").required().if_set(|role| {
        role.get("apiGroup").optional().one_of(&[GROUP]);
        role.get("kind").required().one_of(role_kinds);
        role.get("name").required().is(PATH_SEGMENT);
    });
    binding.get("subjects").each(|subject| {
        let name = subject.get("name").required();
        let group = subject.get("apiGroup").optional();
        match subject.get("kind").required().one_of(&["ServiceAccount", "User", "Group"]).text() {
            "ServiceAccount" => {
                name.is(DNS_SUBDOMAIN);
                group.forbidden("for a ServiceAccount");
            }
            "User" | "Group" => {
                group.one_of(&[GROUP]);
            }
            _ => {}
        }
    });
}
