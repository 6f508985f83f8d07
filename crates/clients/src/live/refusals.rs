//! Turns the API server's refusal into messages at fields, without the object's values.

use foregate_model::kinds::manifest::Refusal;
use foregate_model::values::field::Step;
use foregate_model::values::private::is_private;
use foregate_model::{FieldPath, Kind};
use kube::core::Status;
use serde::de::IgnoredAny;
use serde_json::Value;

/// How many are kept of one object, and how many bytes of each.
const KEPT: usize = 10;
const LONGEST: usize = 600;
/// Shorter values are in every sentence.
const SHORTEST_SECRET: usize = 4;

pub fn of(status: &Status, object: &Value) -> Vec<Refusal> {
    let causes = status.details.iter().flat_map(|details| &details.causes).filter(|cause| !cause.field.is_empty());
    let mut found: Vec<(FieldPath, String)> =
        causes.map(|cause| (path(&cause.field), without_value(&cause.message))).collect();
    let unknown = status.message.split("unknown field \"").skip(1).filter_map(|rest| Some(rest.split_once('"')?.0));
    found.extend(unknown.map(|field| (path(field), "the kind has no such field".to_owned())));
    if found.is_empty() {
        found.push((FieldPath::default(), status.message.clone()));
    }

    let text = |key: &str| object[key].as_str().unwrap_or_default();
    let is_read = Kind::find(text("apiVersion"), text("kind")).is_some_and(|kind| !kind.is_opaque());
    let mut secrets = Vec::new();
    collect_secrets(object, &mut Vec::new(), is_read, &mut secrets);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let refusal = |(field, message): (FieldPath, String)| {
        let mut message = secrets.iter().fold(message, |message, secret| message.replace(secret, "…"));
        message.truncate(message.floor_char_boundary(LONGEST));
        Refusal { field, message }
    };
    found.into_iter().take(KEPT).map(refusal).collect()
}

/// Reads `spec.ports[0].name` or `data[tls.key]`.
fn path(written: &str) -> FieldPath {
    let steps = written.split(']').flat_map(|part| {
        let (dotted, inside) = part.split_once('[').map_or((part, None), |(dotted, inside)| (dotted, Some(inside)));
        let keys = dotted.split('.').filter(|key| !matches!(*key, "" | "<nil>")).map(|key| Step::Key(key.to_owned()));
        keys.chain(inside.map(|inside| inside.parse().map_or_else(|_| Step::Key(inside.to_owned()), Step::Index)))
    });
    steps.collect()
}

/// A cause reads `Invalid value: VALUE: why`, where the value can be a whole spec, as JSON or as Go prints it.
fn without_value(cause: &str) -> String {
    let quoting = ["Invalid value", "Unsupported value", "Duplicate value", "Not found"];
    let Some((sort, rest)) = cause.split_once(": ").filter(|(sort, _)| quoting.contains(sort)) else {
        return cause.to_owned();
    };
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
    let why = match values.next() {
        Some(Ok(_)) => rest.get(values.byte_offset()..).and_then(|after| after.strip_prefix(": ")),
        _ => rest
            .rsplit_once("}: ")
            .or(rest.rsplit_once(": "))
            .map(|(_, why)| why)
            .filter(|why| !why.contains(['{', '}'])),
    };
    match why {
        Some(why) => format!("{sort}: {why}"),
        None => sort.to_owned(),
    }
}

/// A webhook may quote any value. Of a kind that no rule reads, all but the metadata may be secret.
fn collect_secrets<'a>(value: &'a Value, keys: &mut Vec<&'a str>, is_read: bool, secrets: &mut Vec<&'a str>) {
    match value {
        Value::String(text) if text.len() >= SHORTEST_SECRET => {
            let is_unread = !is_read && !matches!(keys.first(), Some(&("apiVersion" | "kind" | "metadata")));
            if is_unread || is_private(keys) {
                secrets.push(text.as_str());
            }
        }
        Value::Array(items) => {
            for item in items.iter() {
                collect_secrets(item, keys, is_read, secrets);
            }
        }
        Value::Object(fields) => {
            for (key, inner) in fields {
                keys.push(key);
                collect_secrets(inner, keys, is_read, secrets);
                keys.pop();
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_left_out_however_it_is_printed() {
        for (cause, told) in [
            (r#"Invalid value: "a: \"hunter2\"": must be short"#, "Invalid value: must be short"),
            (r#"Invalid value: {"env":"hunter2"}: field is immutable"#, "Invalid value: field is immutable"),
            (r#"Invalid value: core.Env{Value:"a: hunter2"}: field is immutable"#, "Invalid value: field is immutable"),
            (r#"Duplicate value: core.Env{Value:"a: hunter2"}"#, "Duplicate value"),
            ("Required value: must name one", "Required value: must name one"),
        ] {
            assert_eq!(without_value(cause), told);
        }
    }

    #[test]
    fn a_key_in_brackets_may_have_dots() {
        assert_eq!(path("spec.ports[0].labels[a.b/c]").to_string(), r#"spec.ports[0].labels["a.b/c"]"#);
    }
}
