//! The phrases that are kept of a message. To explain a new kind of fault, add its fixed words to `explanations.txt`.
//!
//! A hole such as `<name>` keeps one word of that form; `pattern.rs` defines the forms. Put a hole only where the
//! sender writes the name of an object or a field, and never where it quotes a command, a URL or a value.

/// What a rule can ask of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    ReadinessProbe,
    LivenessProbe,
    StartupProbe,
    /// The kubelet could not run the probe at all.
    ProbeErrored,
    /// The runtime could not start the command of a probe.
    ExecFailed,
    Http404,
    /// Another status from 400 to 409.
    Http40x,
    ConnectionRefused,
    Unreachable,
    PullFailed,
    WrongPlatform,
    NotFound,
    UnknownManifest,
    Unauthorized,
    /// A registry refuses the pull.
    Denied,
    RateLimited,
    /// The runtime cannot find or run the program.
    BadCommand,
    RunsAsRoot,
    BadVariable,
    PostStartHook,
    MultiAttach,
    NoIpAddress,
    NetworkPlugin,
    /// Something in the AWS account, and not in the manifest.
    AwsAccount,
    SecurityGroupTags,
    /// A Secret, a ConfigMap or one of their keys.
    AbsentSetting,
    /// The kubelet will never pull the image.
    UnusableImage,
    /// The scheduler's reasons.
    NoRoom,
    Untolerated,
    Unselected,
}

impl Cause {
    pub(super) fn bit(self) -> u64 {
        1 << self as u8
    }
}

/// After a phrase with these words, the sender quotes a command, a value or the output of another program.
pub const BEFORE_FOREIGN_TEXT: &[&str] = &[
    " probe",
    "exec:",
    "environment variable",
    "denied the request",
    "denied request",
    "Invalid value",
    "Duplicate value",
    "Unsupported value",
    "mount failed",
];

/// The programs that are named when the runtime cannot find them. Any other first word of a command may be a secret.
pub const TOOLS: &[&str] =
    &["bash", "cat", "curl", "grpc_health_probe", "java", "node", "npm", "python", "python3", "sh", "sleep", "wget"];

pub const READ_BY_RULES: &[(Cause, &[&str])] = &[
    (Cause::ReadinessProbe, &["Readiness probe", "Readiness probe failed"]),
    (Cause::LivenessProbe, &["Liveness probe", "Liveness probe failed"]),
    (Cause::StartupProbe, &["Startup probe", "Startup probe failed"]),
    (Cause::ProbeErrored, &["errored", "errored and resulted in unknown state"]),
    (Cause::ExecFailed, &["OCI runtime exec", "OCI runtime exec failed"]),
    (Cause::Http404, &["HTTP probe failed with statuscode: 404"]),
    (
        Cause::Http40x,
        &[
            "HTTP probe failed with statuscode: 400",
            "HTTP probe failed with statuscode: 401",
            "HTTP probe failed with statuscode: 402",
            "HTTP probe failed with statuscode: 403",
            "HTTP probe failed with statuscode: 405",
            "HTTP probe failed with statuscode: 406",
            "HTTP probe failed with statuscode: 407",
            "HTTP probe failed with statuscode: 408",
            "HTTP probe failed with statuscode: 409",
        ],
    ),
    (Cause::ConnectionRefused, &["connection refused", "connect: connection refused"]),
    (Cause::Unreachable, &["timeout", "i/o timeout", "TLS handshake timeout", "no such host"]),
    (Cause::PullFailed, &["Failed to pull", "Failed to pull image", r#"Failed to pull image "<image>""#]),
    (Cause::WrongPlatform, &["no match for platform", "no match for platform in manifest", "no matching manifest"]),
    (Cause::NotFound, &["not found"]),
    (Cause::UnknownManifest, &["manifest unknown"]),
    (Cause::Unauthorized, &["Unauthorized", "401 Unauthorized", "UnauthorizedOperation"]),
    (
        Cause::Denied,
        &[
            "unauthorized",
            "denied",
            "pull access denied",
            "403 Forbidden",
            "no basic auth",
            "no basic auth credentials",
            "authorization failed",
        ],
    ),
    (Cause::RateLimited, &["Too Many Requests", "429 Too Many Requests", "toomanyrequests"]),
    (Cause::BadCommand, &["exec:", r#"exec: "<tool>""#]),
    (
        Cause::RunsAsRoot,
        &[
            "runAsNonRoot",
            "container has runAsNonRoot and image will run as root",
            "container has runAsNonRoot and image has non-numeric user",
            "container has runAsNonRoot and image has non-numeric user (<name>), cannot verify user is non-root",
        ],
    ),
    (
        Cause::BadVariable,
        &[
            "invalid environment variable",
            r#"invalid environment variable "<name>""#,
            "setenv: invalid argument",
            "string field contains invalid UTF-8",
        ],
    ),
    (Cause::PostStartHook, &["PostStartHook failed"]),
    (Cause::MultiAttach, &["Multi-Attach", r#"Multi-Attach error for volume "<name>""#]),
    (
        Cause::NoIpAddress,
        &["IP address", "IP addresses", "failed to assign an IP address to container", "no IP addresses available"],
    ),
    (
        Cause::NetworkPlugin,
        &[
            "network",
            "networkPlugin",
            "failed to setup network for sandbox",
            "failed to create pod network sandbox",
            "network is not ready",
            "container runtime network not ready",
            "NetworkPluginNotReady",
            "cni",
            "cni config uninitialized",
            "cni plugin not initialized",
        ],
    ),
    (
        Cause::AwsAccount,
        &[
            "subnet",
            "subnets",
            "subnet-<name>",
            "unable to resolve at least one subnet",
            "couldn't auto-discover subnets",
            "unable to discover at least one subnet",
            "subnets count less than minimal required count",
            "multiple subnets in same Availability Zone",
            "could not find any suitable subnets",
            "certificate found",
            "no certificate found for host: <name>",
            "securityGroup",
            "securityGroups",
            "SecurityGroup",
            "SecurityGroups",
            "couldn't find all securityGroups",
            "RulesPerSecurityGroupLimitExceeded",
            "AccessDenied",
            "AccessDeniedException",
        ],
    ),
    (
        Cause::AbsentSetting,
        &[
            r#"secret "<name>" not found"#,
            r#"configmap "<name>" not found"#,
            "couldn't find key <name> in ConfigMap <name>",
            "couldn't find key <name> in Secret <name>",
            "references non-existent config key: <name>",
            "references non-existent secret key: <name>",
        ],
    ),
    (
        Cause::UnusableImage,
        &[
            r#"Container image "<image>" is not present with pull policy of Never"#,
            "invalid reference format",
            "couldn't parse image name",
        ],
    ),
    (Cause::NoRoom, &["<number> Insufficient <name>", "<number> Too many pods"]),
    (
        Cause::Untolerated,
        &[
            "<number> node(s) had untolerated taint",
            "<number> node(s) had untolerated taint(s)",
            "<number> node(s) had untolerated taint {<name>: }",
            "<number> node(s) had untolerated taint {<name>: <name>}",
        ],
    ),
    (Cause::Unselected, &["<number> node(s) didn't match Pod's node affinity/selector"]),
    (
        Cause::SecurityGroupTags,
        &[
            "exactly one securityGroup",
            "expected exactly one securityGroup",
            "expected exactly one securityGroup tagged with <name>",
            "tagged security groups",
            "Multiple tagged security groups found for instance <name>",
        ],
    ),
];

/// The phrases that no rule reads.
pub fn explanations() -> impl Iterator<Item = &'static str> {
    include_str!("explanations.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}
