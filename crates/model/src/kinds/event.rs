//! What kubelets and controllers complain of.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Meta;
use crate::values::remark::Remark;

/// The reasons with which the AWS controller, or the legacy provider, gives up on an object.
const OF_BALANCERS: &[&str] = &[
    "FailedBuildModel",
    "FailedDeployModel",
    "FailedLoadGroupID",
    "FailedNetworkReconcile",
    "FailedReconcile",
    "SyncLoadBalancerFailed",
];
pub const OF_MOUNTS: &[&str] = &["FailedMount", "FailedAttachVolume", "FailedMapVolume"];
pub const OF_SANDBOXES: &[&str] = &["FailedCreatePodSandBox", "FailedCreatePodContainer", "NetworkNotReady"];
pub const OF_CLAIMS: &[&str] = &["ProvisioningFailed", "FailedBinding", "VolumeMismatch"];

/// How the kubelet's own words about a probe begin. Anything else is the output of the probe's command.
const OF_THE_KUBELET: [&str; 7] =
    ["HTTP probe failed", "Get \"", "dial tcp", "timeout", "service unhealthy", "OCI runtime exec", "rpc error"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "EventInput", rename_all = "camelCase")]
pub struct Event {
    pub metadata: Meta,
    pub involved_object: Involved,
    pub reason: String,
    /// Empty unless a rule reads its reason.
    pub message: Remark,
    pub count: u32,
    pub first_timestamp: Option<Timestamp>,
    pub last_timestamp: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EventInput {
    metadata: Meta,
    involved_object: Involved,
    reason: String,
    message: String,
    count: u32,
    first_timestamp: Option<Timestamp>,
    last_timestamp: Option<Timestamp>,
    /// These two take the place of the three above in an Event that came through `events.k8s.io`.
    event_time: Option<Timestamp>,
    series: Series,
}

impl From<EventInput> for Event {
    fn from(written: EventInput) -> Self {
        let EventInput { metadata, involved_object, reason, message, series, .. } = written;
        let first_timestamp = written.first_timestamp.or(written.event_time);
        Self {
            message: Remark::of(kept_of(&involved_object.kind, &reason, &message)),
            metadata,
            involved_object,
            reason,
            count: written.count.max(series.count).max(1),
            first_timestamp,
            last_timestamp: series.last_observed_time.or(written.last_timestamp).or(first_timestamp),
        }
    }
}

/// The part of a message that is searched for facts. A program's output could pass for the kubelet's words.
fn kept_of<'a>(kind: &str, reason: &str, message: &'a str) -> &'a str {
    let message = message.trim_start_matches("(combined from similar events): ");
    match (kind, reason) {
        ("Pod", "Unhealthy") => match message.split_once(": ") {
            Some((head, rest))
                if head.ends_with("probe failed") && !OF_THE_KUBELET.iter().any(|start| rest.starts_with(start)) =>
            {
                head
            }
            // The body of an answer follows its status.
            _ => message.lines().next().unwrap_or_default(),
        },
        // Older kubelets quote the hook's command and its output.
        ("Pod", "FailedPostStartHook") => "PostStartHook failed",
        ("Pod", "Failed" | "InspectFailed" | "FailedScheduling") | (_, "FailedCreate") => message,
        ("Pod", _) if OF_MOUNTS.contains(&reason) || OF_SANDBOXES.contains(&reason) => message,
        ("PersistentVolumeClaim", _) if OF_CLAIMS.contains(&reason) => message,
        ("Ingress" | "Service" | "TargetGroupBinding" | "Gateway", _) if OF_BALANCERS.contains(&reason) => message,
        _ => "",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Involved {
    pub kind: String,
    pub name: String,
    /// Such as `spec.containers{web}`.
    pub field_path: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Series {
    pub count: u32,
    pub last_observed_time: Option<Timestamp>,
}

impl Event {
    /// Whether it is about this container, or names none.
    pub fn concerns(&self, container: &str) -> bool {
        self.involved_object.field_path.split(['{', '}']).nth(1).is_none_or(|name| name == container)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Event, kept_of};

    #[test]
    fn a_failed_probe_reads_back_the_same_from_a_snapshot() {
        for cause in [
            r#"Get "http://10.0.0.1:80/up": dial tcp 10.0.0.1:80: connect: connection refused"#,
            r#"timeout: failed to connect service "10.0.0.1:80" within 1s: context deadline exceeded"#,
            "HTTP probe failed with statuscode: 503",
            "rpc error: code = Unavailable desc = connection reset by peer",
        ] {
            let message = format!("Readiness probe failed: {cause}");
            let written = json!({"involvedObject": {"kind": "Pod"}, "reason": "Unhealthy", "message": message});
            let event: Event = serde_json::from_value(written).unwrap();
            assert_eq!(serde_json::from_value::<Event>(json!(event)).unwrap(), event);
        }
    }

    #[test]
    fn a_programs_output_is_not_kept() {
        let refused = "Readiness probe failed: dial tcp 10.0.0.1:80: connect: connection refused";
        assert_eq!(kept_of("Pod", "Unhealthy", refused), refused);
        assert_eq!(kept_of("Pod", "Unhealthy", "Liveness probe failed: bad password hunter2"), "Liveness probe failed");
        assert_eq!(
            kept_of("Pod", "FailedPostStartHook", "Exec lifecycle hook ([login hunter2])"),
            "PostStartHook failed"
        );
        assert_eq!(kept_of("Pod", "Chatter", "hunter2"), "");
    }
}
