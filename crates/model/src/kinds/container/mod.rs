//! A container of a pod.

pub mod behaviour;
mod command_line;
mod controller_flags;
pub mod invocation;
pub mod kubectl;
pub(crate) mod mentions;
pub mod mount;
mod probe_path;
pub mod references;
pub mod script_file;
pub mod start;
pub mod status;
mod variable;

use std::fmt;

pub use command_line::{Arguments, Exec};
pub use controller_flags::ENTRY_POINT_FLAG;
pub use mount::VolumeMount;
pub use probe_path::ProbePath;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub use variable::EnvVar;

use self::behaviour::Environment;
use self::invocation::{Invocation, Surroundings};
use self::start::Start;
use super::image::Reference;
use super::pod::PodSpec;
use crate::Resources;
use crate::values::port::{IntOrString, Protocol};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[serde(remote = "Self")]
pub struct Container {
    pub name: String,
    pub image: String,
    pub image_pull_policy: String,
    pub command: Arguments,
    pub args: Arguments,
    pub invocation: Option<Box<Invocation>>,
    pub working_dir: String,
    pub stdin: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tty: bool,
    /// It does not run its image's own entry point.
    pub has_command: bool,
    #[serde(skip_serializing_if = "Start::is_left_to_image")]
    pub start: Start,
    pub env: Vec<EnvVar>,
    pub env_from: Vec<EnvFrom>,
    pub ports: Vec<ContainerPort>,
    pub resources: Requirements,
    pub restart_policy: String,
    pub volume_mounts: Vec<VolumeMount>,
    pub volume_devices: Vec<super::meta::Named>,
    pub liveness_probe: Option<Box<Handler>>,
    pub readiness_probe: Option<Box<Handler>>,
    pub startup_probe: Option<Box<Handler>>,
    pub lifecycle: Option<Box<Lifecycle>>,
    pub security_context: Option<Box<SecurityContext>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerPort {
    pub name: String,
    pub container_port: i32,
    pub protocol: Protocol,
    pub host_port: i32,
    #[serde(rename = "hostIP")]
    pub host_ip: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Requirements {
    pub requests: Resources,
    pub limits: Resources,
    /// Set where a file gives an amount as null, which one way of applying it drops and another stores as 0.
    #[serde(skip_serializing)]
    pub has_null: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvFrom {
    pub config_map_ref: Option<KeyRef>,
    pub secret_ref: Option<KeyRef>,
    pub prefix: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ValueFrom {
    pub config_map_key_ref: Option<KeyRef>,
    pub secret_key_ref: Option<KeyRef>,
    pub resource_field_ref: Option<ResourceField>,
    pub field_ref: Option<PodField>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodField {
    pub field_path: compact_str::CompactString,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceField {
    pub container_name: String,
}

/// A ConfigMap or Secret, or one key of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KeyRef {
    pub name: String,
    pub key: String,
    pub optional: bool,
}

/// A probe or a lifecycle hook.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Handler {
    pub http_get: Option<Box<Dial>>,
    pub tcp_socket: Option<Box<Dial>>,
    pub grpc: Option<Box<Dial>>,
    pub exec: Option<Box<Exec>>,
    /// These are 0 where a probe leaves them to their defaults.
    pub initial_delay_seconds: i32,
    pub timeout_seconds: i32,
    pub period_seconds: i32,
    pub failure_threshold: i32,
    pub success_threshold: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Dial {
    pub port: IntOrString,
    pub host: String,
    pub path: ProbePath,
    pub scheme: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lifecycle {
    pub post_start: Option<Handler>,
    pub pre_stop: Option<Handler>,
}

/// The security settings of a pod or of a container; each level leaves some unset.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecurityContext {
    pub privileged: Option<bool>,
    pub allow_privilege_escalation: Option<bool>,
    pub read_only_root_filesystem: Option<bool>,
    pub run_as_non_root: Option<bool>,
    pub run_as_user: Option<i64>,
    pub run_as_group: Option<i64>,
    pub fs_group: Option<i64>,
    pub supplemental_groups: Vec<i64>,
    pub proc_mount: Option<String>,
    pub capabilities: Capabilities,
    pub seccomp_profile: Option<Profile>,
    pub app_armor_profile: Option<Profile>,
    pub se_linux_options: Option<SeLinux>,
    pub windows_options: Option<WindowsOptions>,
    pub sysctls: Vec<super::meta::Named>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Capabilities {
    pub add: Vec<String>,
    pub drop: Vec<String>,
}

/// The runtime reads these names in any case.
fn lists(capabilities: &[String], name: &str) -> bool {
    capabilities.iter().map(|each| each.to_ascii_uppercase()).any(|each| each == "ALL" || each.ends_with(name))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Profile {
    #[serde(rename = "type")]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeLinux {
    #[serde(rename = "type")]
    pub name: String,
    pub user: String,
    pub role: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WindowsOptions {
    pub host_process: bool,
}

impl<'de> Deserialize<'de> for Container {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::deserialize(input).map(Self::without_words)
    }
}

impl Serialize for Container {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, out)
    }
}

impl Container {
    /// Puts what the command lines mean in the place of their words. A snapshot has only the meaning.
    fn without_words(mut self) -> Self {
        let mut values = Environment::default();
        let has_words =
            !self.command.is_empty() || !self.args.is_empty() || self.handlers().any(|(_, it)| it.exec.is_some());
        for variable in &mut self.env {
            let value = variable.take_value();
            if has_words {
                values.set(&variable.name, value);
            }
        }
        let around =
            Surroundings { env: &self.env, values: &values, mounts: &self.volume_mounts, folder: &self.working_dir };
        let command = self.command.take_words();
        let args = self.args.take_words();
        self.has_command |= !command.is_empty();
        if self.start.is_left_to_image() {
            self.start = Start::of(&command, &args);
            // A snapshot has the start already. Its words are only the kept flags, and must not be read as a command.
            self.invocation = self.invocation.take().or_else(|| Invocation::of(&command, &args, &around));
        }
        let probes = [&mut self.liveness_probe, &mut self.readiness_probe, &mut self.startup_probe];
        let hooks = self.lifecycle.iter_mut().flat_map(|hooks| [&mut hooks.post_start, &mut hooks.pre_stop]).flatten();
        for exec in probes.into_iter().flatten().map(Box::as_mut).chain(hooks).filter_map(|each| each.exec.as_mut()) {
            let words = exec.command.take_words();
            exec.invocation = exec.invocation.take().or_else(|| Invocation::of(&words, &[], &around));
        }
        self
    }

    /// How the container itself is run, whose role is empty, and how each of its probes and hooks is.
    pub fn invocations(&self) -> impl Iterator<Item = (&'static str, &Invocation)> {
        let of_handlers =
            self.handlers().filter_map(|(role, each)| Some((role, each.exec.as_ref()?.invocation.as_deref()?)));
        self.invocation.as_deref().map(|own| ("", own)).into_iter().chain(of_handlers)
    }

    /// Those in its own variables and its command line.
    pub fn addresses(&self) -> impl Iterator<Item = &crate::values::address::Address> {
        self.env
            .iter()
            .flat_map(|each| &each.clues().addresses)
            .chain(self.invocation.iter().flat_map(|each| &each.addresses))
    }

    pub fn volume_names(&self) -> impl Iterator<Item = &str> {
        let mounted = self.volume_mounts.iter().map(|mount| mount.name.as_str());
        mounted.chain(self.volume_devices.iter().map(|device| device.name.as_str()))
    }

    /// The image that a node may ask a registry for.
    pub fn pulls(&self) -> Option<Reference> {
        Reference::parse(&self.image).filter(|_| self.image_pull_policy != "Never")
    }

    /// A field of its own `securityContext`, or else of the pod's.
    pub fn security<T>(&self, pod: &PodSpec, field: fn(&SecurityContext) -> Option<T>) -> Option<T> {
        [&self.security_context, &pod.security_context].into_iter().flatten().find_map(|level| field(level))
    }

    /// `None` where the image decides.
    pub fn user(&self, pod: &PodSpec) -> Option<i64> {
        self.security(pod, |level| level.run_as_user)
    }

    pub fn is_privileged(&self) -> bool {
        self.security_context.as_ref().is_some_and(|own| own.privileged == Some(true))
    }

    /// `name` is written without `CAP_`.
    pub fn adds_capability(&self, name: &str) -> bool {
        self.is_privileged() || self.security_context.as_ref().is_some_and(|own| lists(&own.capabilities.add, name))
    }

    /// For one that the runtime gives by default.
    pub fn drops_capability(&self, name: &str) -> bool {
        !self.adds_capability(name)
            && self.security_context.as_ref().is_some_and(|own| lists(&own.capabilities.drop, name))
    }

    pub fn forbids_root(&self, pod: &PodSpec) -> bool {
        self.security(pod, |level| level.run_as_non_root) == Some(true)
    }

    /// Whether both leave it to one image what they run, and give it no settings of their own.
    pub fn runs_the_same_as(&self, other: &Self) -> bool {
        self.image == other.image
            && self.start.is_left_to_image()
            && other.start.is_left_to_image()
            && self.env.is_empty()
            && other.env.is_empty()
            && self.env_from == other.env_from
            && self.volume_mounts == other.volume_mounts
    }

    pub fn has_read_only_root(&self) -> bool {
        self.security_context.as_ref().is_some_and(|own| own.read_only_root_filesystem == Some(true))
    }

    /// Whether a shell in it has something to wait on.
    pub fn has_input(&self) -> bool {
        self.stdin || self.tty
    }

    /// Whether an init container keeps running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }

    /// Each probe with the name of its field.
    pub fn probes(&self) -> impl Iterator<Item = (&'static str, &Handler)> {
        [
            ("livenessProbe", &self.liveness_probe),
            ("readinessProbe", &self.readiness_probe),
            ("startupProbe", &self.startup_probe),
        ]
        .into_iter()
        .filter_map(|(field, probe)| Some((field, probe.as_deref()?)))
    }

    /// Each probe and hook with the name of its field.
    pub fn handlers(&self) -> impl Iterator<Item = (&'static str, &Handler)> {
        let hooks = (self.lifecycle.iter())
            .flat_map(|hooks| [("lifecycle.postStart", &hooks.post_start), ("lifecycle.preStop", &hooks.pre_stop)]);
        self.probes().chain(hooks.filter_map(|(field, hook)| Some((field, hook.as_ref()?))))
    }

    /// Whether a command line or a variable names `port`, for whatever purpose.
    pub fn mentions(&self, port: i32) -> bool {
        self.mentioned_ports().any(|named| named == port)
    }

    pub fn mentioned_ports(&self) -> impl Iterator<Item = i32> {
        let commands = self.handlers().filter_map(|(_, handler)| Some(&handler.exec.as_ref()?.command));
        let in_commands = commands.chain([&self.command, &self.args]).flat_map(Arguments::mentions);
        let in_env =
            self.env.iter().map(EnvVar::clues).flat_map(|each| each.listen_port.iter().chain(&each.mentions).copied());
        in_commands.chain(in_env).map(i32::from)
    }

    /// Whether the command line or a variable such as `PORT` tells the program to listen on `port`.
    pub fn is_told_to_listen_on(&self, port: i32) -> bool {
        let from_env = self.env.iter().filter_map(|variable| variable.clues().listen_port);
        self.command.ports().chain(self.args.ports()).chain(from_env).any(|named| i32::from(named) == port)
    }
}

impl Handler {
    pub fn timeout(&self) -> i64 {
        or_default(self.timeout_seconds, 1)
    }

    pub fn period(&self) -> i64 {
        or_default(self.period_seconds, 10)
    }

    /// The latest time after the container's start at which a probe that is refused each time gives up.
    pub fn gives_up_after(&self) -> i64 {
        let tries = self.period() * or_default(self.failure_threshold, 3);
        i64::from(self.initial_delay_seconds) + tries
    }

    /// The earliest time after the container's start at which a probe can count as passed.
    pub fn passes_after(&self) -> i64 {
        let further_tries = or_default(self.success_threshold, 1) - 1;
        i64::from(self.initial_delay_seconds) + further_tries * self.period()
    }

    /// The address that it dials, with the name of its field.
    pub fn dial(&self) -> Option<(&'static str, &Dial)> {
        [("httpGet", &self.http_get), ("tcpSocket", &self.tcp_socket), ("grpc", &self.grpc)]
            .into_iter()
            .find_map(|(field, dial)| Some((field, dial.as_deref()?)))
    }
}

fn or_default(written: i32, default: i64) -> i64 {
    if written > 0 { written.into() } else { default }
}

impl fmt::Display for ContainerPort {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.container_port)?;
        if self.protocol != Protocol::Tcp {
            write!(out, "/{}", self.protocol)?;
        }
        if self.name.is_empty() { Ok(()) } else { write!(out, " ({})", self.name) }
    }
}
