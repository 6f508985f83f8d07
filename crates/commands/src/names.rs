//! Objects as kubectl lets one spell them.

use anyhow::{Context, Result};
use foregate_model::values::text::closest;
use foregate_model::{Kind, ObjectRef};

/// `deploy`, `Deployment`, `deployments.apps` or `deployments.v1.apps`.
pub fn kind_called(word: &str) -> Option<Kind> {
    let word = word.to_lowercase();
    let (name, group) = word.split_once('.').unwrap_or((&word, ""));
    Kind::served().find(|kind| {
        let version = kind.api_version().rsplit('/').next().unwrap_or_default();
        (kind.name().eq_ignore_ascii_case(name) || kind.resource() == name || kind.short_name() == Some(name))
            && ["", kind.group(), &format!("{version}.{}", kind.group())].contains(&group)
    })
}

pub fn object_called(kind: &str, name: &str, namespace: &str) -> Result<ObjectRef> {
    let kind = kind_called(kind).with_context(|| {
        let meant = closest(&kind.to_lowercase(), Kind::served().map(Kind::resource)).unwrap_or_default();
        format!("{kind} is no kind that Foregate reads; did you mean {meant}?")
    })?;
    Ok(ObjectRef::new(kind, if kind.is_namespaced() { namespace } else { "" }, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectls_spellings_are_taken_and_a_host_is_no_kind() {
        for word in ["deploy", "Deployment", "deployments", "deployment.apps", "deployments.v1.apps"] {
            assert_eq!(kind_called(word), Some(Kind::Deployment), "{word}");
        }
        assert_eq!(kind_called("services.example.com"), None);
        assert!(object_called("deploymnt", "a", "b").unwrap_err().to_string().contains("did you mean deployments"));
    }
}
