//! Finds out which of a Service's `targetPort`s the user left out. The webhook sees them already defaulted.

use std::sync::Arc;

use foregate_model::Object;
use foregate_model::findings::repair::Patch;
use foregate_model::kinds::service::ServicePort;
use foregate_model::values::port::IntOrString;
use serde_json::{Value, json};

use super::mutation;
use super::mutation::PATCHED_ANNOTATION;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Takes the default off each `targetPort` that is known to have been left out.
pub fn undo_defaults<'a>(object: &mut Object, json: impl FnOnce() -> &'a str, old: Option<&Object>) {
    let Object::Service(service) = object else { return };
    // With several ports nothing is patched, so there is nothing to find out.
    let [port] = service.spec.ports.as_slice() else { return };
    if port.target_port != Some(IntOrString::Int(port.port)) {
        return;
    }
    let Ok(written) = serde_json::from_str::<Value>(json()) else { return };
    // `kubectl replace` leaves no record of what was written, but it drops our annotation along with our value.
    let was_replaced = old.is_some_and(|old| mutation::recorded(old).any(|patch| patch == Patch::TargetPort))
        && !service.metadata.annotations.has(PATCHED_ANNOTATION);
    let is_omitted = match old {
        None => is_omitted(port, &written["metadata"]) == Some(true),
        Some(_) => was_replaced && is_omitted(port, &written["metadata"]) != Some(false),
    };
    if is_omitted {
        for port in Arc::make_mut(service).spec.ports.iter_mut() {
            port.target_port = None;
        }
    }
}

/// What server-side or client-side apply recorded of a port, if either did.
fn is_omitted(port: &ServicePort, metadata: &Value) -> Option<bool> {
    let is_this = |written: &Value| {
        written["port"] == port.port && written.get("protocol").is_none_or(|protocol| *protocol == json!(port.protocol))
    };
    let applied =
        metadata["managedFields"].as_array().into_iter().flatten().filter(|entry| entry["operation"] == "Apply");
    let owned = applied.filter_map(|entry| entry["fieldsV1"]["f:spec"]["f:ports"].as_object()).flatten();
    let server_side = owned
        .filter(|(key, _)| {
            key.strip_prefix("k:").and_then(|key| serde_json::from_str(key).ok()).is_some_and(|key| is_this(&key))
        })
        .map(|(_, fields)| fields.get("f:targetPort").is_none());
    let last_applied: Option<Value> =
        metadata["annotations"][LAST_APPLIED].as_str().and_then(|text| serde_json::from_str(text).ok());
    let ports = last_applied.iter().filter_map(|applied| applied["spec"]["ports"].as_array()).flatten();
    server_side
        .chain(ports.filter(|written| is_this(written)).map(|written| written["targetPort"].is_null()))
        .reduce(|one, other| one && other)
}
