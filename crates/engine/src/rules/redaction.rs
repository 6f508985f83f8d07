//! Takes out of the load balancers' annotations what may be a credential, without changing a finding on them.
//!
//! A repair needs the values whole, so this is done only for a snapshot.

use foregate_model::Object;
use serde_json::Value;

use super::{alb, nlb};
use crate::analysis;

const JSON_NAMES: [&str; 5] = ["actions.", "conditions.", "transforms.", "auth-idp-", "jwt-validation"];
/// The fields whose text some rule reads, in lower case.
const READ_FIELDS: [&str; 18] = [
    "contenttype",
    "field",
    "format",
    "host",
    "httpheadername",
    "key",
    "name",
    "path",
    "port",
    "protocol",
    "regex",
    "secretname",
    "servicename",
    "serviceport",
    "statuscode",
    "targetgrouparn",
    "targetgroupname",
    "type",
];
/// And the conditions whose values it reads.
const READ_CONDITIONS: [&str; 4] =
    ["hostheaderconfig", "httprequestmethodconfig", "pathpatternconfig", "sourceipconfig"];
/// Of a text that is longer, the length is kept, since AWS has limits.
const SHORT: usize = 128;

pub fn redacted(mut object: Object) -> Object {
    let annotations = &object.meta().annotations;
    if annotations.keys().any(|key| key.starts_with("alb.") || key.starts_with("service.beta.")) {
        object.meta_mut().annotations.edit(redact);
    }
    object
}

fn redact(key: &str, value: &mut String) {
    let (name, is_read) =
        match (key.strip_prefix(analysis::alb::owner::PREFIX), key.strip_prefix("service.beta.kubernetes.io/")) {
            (Some(name), _) => (name, alb::reads(name)),
            (_, Some(name)) => (name, nlb::reads(key)),
            _ => return,
        };
    if !is_read {
        value.clear();
    } else if JSON_NAMES.iter().any(|start| name.starts_with(start)) {
        // Text that is not JSON stays so.
        *value = serde_json::from_str(value).map_or("…".to_owned(), |mut json| {
            hide(&mut json, &mut Vec::new());
            json.to_string()
        });
    } else if name.ends_with("healthcheck-path") {
        value.truncate(value.find('?').map_or(value.len(), |at| at + 1));
    }
}

/// `seen` holds the texts that were hidden so far, so that equal ones stay equal and others do not become so.
fn hide(json: &mut Value, seen: &mut Vec<String>) {
    match json {
        Value::String(text) if !text.is_empty() && text != "#{query}" => {
            let number = seen.iter().position(|each| each == text).unwrap_or_else(|| {
                seen.push(text.clone());
                seen.len() - 1
            });
            let padding = if text.len() > SHORT { "-".repeat(text.len()) } else { String::new() };
            *text = format!("hidden-{number}{padding}").chars().take(text.len().max(SHORT)).collect();
        }
        Value::Array(items) => {
            for item in items.iter_mut() {
                hide(item, seen);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let name = name.to_ascii_lowercase();
                let is_read = READ_CONDITIONS.contains(&&*name) || field.is_string() && READ_FIELDS.contains(&&*name);
                if !is_read {
                    hide(field, seen);
                }
            }
        }
        _ => {}
    }
}
