//! Webhook configurations and admission policies.

use super::container::port_number;
use crate::cel::EXPRESSION;
use crate::field::Field;
use crate::formats::{DNS_LABEL, DNS_SUBDOMAIN, Format, LABEL_KEY, PATH_SEGMENT, STARTS_WITH_LETTER, is_dns_subdomain};
use crate::metadata;

const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];
const WEBHOOK_NAME: Format = Format::new("a domain of at least three parts, such as check.example.com", |text| {
    is_dns_subdomain(text) && text.split('.').count() >= 3
});
const URL: Format = Format::new("an https URL without a user, a query or a fragment", |text| {
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    let host = rest.split('/').next().unwrap_or_default();
    let has_more = rest.trim_end_matches(['?', '#']).contains(['?', '#']);
    scheme.eq_ignore_ascii_case("https") && !host.is_empty() && !host.contains(['@', ' ']) && !has_more
});
const SERVICE_PATH: Format = Format::new("a path that begins with `/`, in lower case and without `_`", |path| {
    let steps = path.strip_prefix('/').map(|rest| rest.strip_suffix('/').unwrap_or(rest));
    path == "/" || steps.is_some_and(|steps| steps.split('/').all(is_dns_subdomain))
});

pub fn webhook_configuration(configuration: Field) {
    configuration.get("webhooks").unique_by("name").each(|webhook| {
        webhook.get("name").required().is(WEBHOOK_NAME);
        webhook.get("sideEffects").required().one_of(&["None", "NoneOnDryRun"]);
        webhook.get("failurePolicy").one_of(FAILURE_POLICIES);
        webhook.get("reinvocationPolicy").one_of(&["Never", "IfNeeded"]);
        webhook.get("timeoutSeconds").between(1, 30);
        webhook.get("rules").each(rule);
        webhook.get("matchConditions").since(28).with(match_conditions);
        webhook.get("clientConfig").required().if_set(client_config);
        webhook.get("admissionReviewVersions").required().if_set(review_versions);
        selectors(webhook);
    });
}

fn client_config(config: Field) {
    config.exactly_one_of(&["url", "service"]);
    config.get("url").is(URL);
    config.get("service").if_set(service_reference).get("path").optional().is(SERVICE_PATH);
}

pub fn service_reference(service: Field) {
    service.get("name").required();
    service.get("namespace").required();
    port_number(service.get("port"));
}

fn review_versions(versions: Field) {
    versions.unique_items().all_are(DNS_LABEL).all_are(STARTS_WITH_LETTER);
    if !versions.contains("v1") && !versions.contains("v1beta1") {
        versions.refuse("must have v1 or v1beta1");
    }
}

fn selectors(owner: Field) {
    owner.get("matchPolicy").one_of(&["Exact", "Equivalent"]);
    owner.get("namespaceSelector").if_set(metadata::selector);
    owner.get("objectSelector").if_set(metadata::selector);
}

fn rule(rule: Field) {
    const NOT_EMPTY: Format = Format::new("more than an empty text", |text| !text.is_empty());
    rule.get("scope").one_of(&["Cluster", "Namespaced", "*"]);
    rule.get("operations").all_one_of(&["CREATE", "UPDATE", "DELETE", "CONNECT", "*"]);
    rule.get("apiVersions").all_are(NOT_EMPTY);
    for key in ["operations", "apiGroups", "apiVersions"] {
        rule.get(key).required().if_set(|list| {
            if list.len() > 1 && list.contains("*") {
                list.refuse("may have nothing else beside `*`");
            }
        });
    }
    let resources = rule.get("resources").required().all_are(NOT_EMPTY);
    // The server looks only at the last item without a subresource.
    let last_plain = resources.items().map(Field::text).filter(|name| !name.contains('/')).last();
    let has_more_than_all = resources.contains("*") && last_plain != Some("*");
    if has_more_than_all || resources.len() > 1 && resources.contains("*/*") {
        resources.refuse("may not name what its `*` already covers");
    }
}

fn match_conditions(conditions: Field) {
    conditions.at_most_items(64).unique_by("name").each(|condition| {
        condition.get("name").required().is(LABEL_KEY);
        condition.get("expression").required().is(EXPRESSION);
    });
}

fn match_resources(resources: Field) {
    selectors(resources);
    for key in ["resourceRules", "excludeResourceRules"] {
        resources.get(key).each(rule).each(|rule| {
            rule.get("resourceNames").unique_items().all_are(PATH_SEGMENT);
        });
    }
}

/// Its expressions are parsed, but their types are not checked.
pub fn policy(policy: Field) {
    let spec = policy.get("spec");
    spec.get("failurePolicy").one_of(FAILURE_POLICIES);
    spec.get("matchConditions").with(match_conditions);
    spec.get("matchConstraints").required().if_set(match_resources).if_set(|constraints| {
        constraints.get("resourceRules").required();
    });
    spec.get("paramKind").if_set(|kind| {
        kind.get("apiVersion").required();
        kind.get("kind").required();
    });
    spec.get("variables").each(|variable| {
        variable.get("name").required();
        variable.get("expression").required().is(EXPRESSION);
    });
    spec.get("auditAnnotations").unique_by("key").each(|annotation| {
        annotation.get("key").required();
        annotation.get("valueExpression").required().is(EXPRESSION);
    });
    spec.get("validations").each(|validation| {
        validation.get("expression").required().is(EXPRESSION);
        validation.get("messageExpression").optional().is(EXPRESSION);
        validation.get("reason").one_of(&["Unauthorized", "Forbidden", "Invalid", "RequestEntityTooLarge"]);
    });
    if spec.get("auditAnnotations").is_empty() {
        spec.get("validations").required_when(" when there are no auditAnnotations");
    }
}

pub fn policy_binding(binding: Field) {
    let spec = binding.get("spec");
    spec.get("policyName").required().is(DNS_SUBDOMAIN);
    spec.get("matchResources").if_set(match_resources);
    spec.get("paramRef").if_set(|parameters| {
        parameters.exactly_one_of(&["name", "selector"]).get("selector").if_set(metadata::selector);
        parameters.get("name").is(PATH_SEGMENT);
        parameters.get("parameterNotFoundAction").required().one_of(&["Allow", "Deny"]);
    });
    let actions = spec.get("validationActions").required().unique_items().all_one_of(&["Deny", "Warn", "Audit"]);
    if actions.contains("Deny") && actions.contains("Warn") {
        actions.refuse("may not have both Deny and Warn");
    }
}
