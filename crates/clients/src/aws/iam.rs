//! The account's IAM roles, and whom their trust policies admit.

use foregate_model::kinds::aws_access::{IamRole, ROLES};
use foregate_model::values::text::glob_matches;
use serde_json::Value;

use super::client::{Client, Read};
use super::query::{Page, Set, answers};

answers! {
    "PascalCase";

    struct Answer {
        list_roles_result: Roles,
    }

    struct Roles {
        roles: Set<Listed>,
        marker: String,
    }

    struct Listed {
        role_name: String,
        assume_role_policy_document: String,
    }
}

impl Page for Answer {
    type Entry = Listed;
    const TOKEN: &str = "Marker";

    fn split(self) -> (Vec<Listed>, String) {
        (self.list_roles_result.roles.item, self.list_roles_result.marker)
    }
}

pub async fn roles(issuer: &str, client: &Client) -> Read<Vec<IamRole>> {
    let listed = client.list::<Answer>(ROLES, &[("MaxItems", "1000")]).await?;
    let read = |each: Listed| {
        let document = percent_encoding::percent_decode_str(&each.assume_role_policy_document).decode_utf8_lossy();
        role(each.role_name, serde_json::from_str(&document).ok().as_ref(), issuer)
    };
    Ok(listed.into_iter().map(read).collect())
}

/// Whatever is not understood admits, and so does every condition but those on the token.
fn role(name: String, policy: Option<&Value>, issuer: &str) -> IamRole {
    let mut role = IamRole { name, ..IamRole::default() };
    let Some(policy) = policy else {
        return IamRole { subject_patterns: vec!["*".to_owned()], trusts_pod_identity: true, ..role };
    };
    for statement in several(&policy["Statement"]).iter().filter(|each| each["Effect"] == "Allow") {
        let principal = &statement["Principal"];
        let allows = |action: &str| {
            statement.get("NotAction").is_some()
                || texts(&statement["Action"]).any(|each| glob_matches(&each.to_lowercase(), action))
        };
        let names = |kind: &str, ending: &str| {
            principal == "*" || texts(&principal[kind]).any(|each| each == "*" || each.ends_with(ending))
        };
        role.trusts_pod_identity |= allows("sts:assumerole")
            && (names("Service", "pods.eks.amazonaws.com") || texts(&principal["AWS"]).any(|each| each == "*"));
        if !allows("sts:assumerolewithwebidentity") || !names("Federated", issuer) {
            continue;
        }
        let required = |operator: &'static str| {
            let blocks = [operator.to_owned(), format!("ForAnyValue:{operator}")].into_iter();
            blocks.filter_map(|name| statement["Condition"].get(name)?.as_object()).flatten()
        };
        let key = format!("{issuer}:sub");
        let on_subject = |operator| {
            required(operator)
                .find(|(name, _)| name.eq_ignore_ascii_case(&key))
                .map(|(_, values)| texts(values).map(str::to_owned))
        };
        // A condition on another issuer's claim never holds.
        let is_foreign = |name: &str| name.ends_with(":sub") && !name.eq_ignore_ascii_case(&key);
        if required("StringEquals").chain(required("StringLike")).any(|(name, _)| is_foreign(name)) {
            continue;
        }
        match (on_subject("StringEquals"), on_subject("StringLike")) {
            (Some(subjects), _) => role.subjects.extend(subjects),
            (None, Some(patterns)) => role.subject_patterns.extend(patterns),
            (None, None) => role.subject_patterns.push("*".to_owned()),
        }
    }
    role
}

/// A policy may give one value in the place of a list.
fn several(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    several(value).iter().filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_conditions_on_this_clusters_subject_narrow_a_role() {
        for (provider, condition, admits) in [
            ("oidc/A", json!({"StringEquals": {"oidc/A:sub": ["s:other", "s:web"]}}), true),
            ("oidc/A", json!({"StringLike": {"oidc/A:sub": "s:*"}}), true),
            ("oidc/A", json!({"StringEquals": {"oidc/A:aud": "sts.amazonaws.com"}}), true),
            ("oidc/A", json!({"StringNotEquals": {"oidc/A:sub": "s:other"}}), true),
            ("oidc/A", json!({"StringEquals": {"oidc/A:sub": "s:*"}}), false),
            ("oidc/A", json!({"StringEquals": {"oidc/B:sub": "s:web"}}), false),
            ("oidc/B", json!({}), false),
        ] {
            let principal = json!({"Federated": format!("arn:aws:iam::1:oidc-provider/{provider}")});
            let policy = json!({"Statement": {"Effect": "Allow", "Action": "sts:Assume*", "Principal": principal, "Condition": condition}});
            assert_eq!(role(String::new(), Some(&policy), "oidc/A").admits("s:web"), admits, "{policy}");
        }
    }
}
