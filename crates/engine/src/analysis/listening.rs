//! What a pod's spec proves about the ports that it does not listen on. A declaration alone proves nothing, since
//! healthy programs listen on ports that they never declare.

use foregate_cluster::View;
use foregate_model::kinds::container::{Container, ContainerPort};
use foregate_model::kinds::pod::PodSpec;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::port::IntOrString;

use super::images::Pulled;

/// Whether a port's name says that it is for monitoring or management, and so beside the one that serves.
pub(crate) fn is_side_port(name: &str) -> bool {
    const PARTS: [&str; 14] = [
        "metric",
        "prom",
        "export",
        "monitor",
        "telemetry",
        "stat",
        "health",
        "probe",
        "live",
        "ready",
        "admin",
        "debug",
        "pprof",
        "jmx",
    ];
    PARTS.iter().any(|part| name.contains(part))
}

/// The declared ports that serve traffic, if every container declares some. One that declares none may serve any.
pub(crate) fn ways_in(pod: &PodSpec) -> Vec<&ContainerPort> {
    let all_declare = pod.running_containers().all(|container| !container.ports.is_empty());
    pod.ports().filter(|port| all_declare && !is_side_port(&port.name)).collect()
}

/// The port of a pod that declares one number in all.
pub(crate) fn only_way_in(pod: &PodSpec) -> Option<&ContainerPort> {
    let first = *ways_in(pod).first()?;
    if !pod.ports().all(|port| port.container_port == first.container_port) {
        return None;
    }
    Some(first)
}

/// Whether a number stands anywhere in the pod as a port, apart from the ports that probes dial.
pub(crate) fn is_mentioned(number: i32, workload: &Workload) -> bool {
    let pod = workload.pod();
    let annotations = &workload.spec.template.metadata.annotations;
    pod.all_containers().any(|(_, container)| container.mentions(number))
        || pod.ports().any(|port| port.container_port == number || port.host_port == number)
        || annotations.iter().any(|(_, value)| value.parse() == Ok(number))
}

/// Whether one of the pod's images exposes a port, or names it in its command or its variables.
pub(crate) fn is_in_an_image(number: i32, pod: &PodSpec, view: View) -> bool {
    Pulled::all_of(pod, view).any(|pulled| pulled.image.configs().any(|config| config.names_port(number)))
}

/// Whether a probe dials a declared port, so that the declaration is true of every ready pod.
pub fn is_confirmed(port: &ContainerPort, pod: &PodSpec) -> bool {
    pod.running_containers().flat_map(Container::probes).filter_map(|(_, probe)| probe.dial()).any(|(_, dial)| {
        match &dial.port {
            IntOrString::Int(number) => *number == port.container_port,
            IntOrString::Text(name) => *name == port.name,
        }
    })
}

/// Whether files or variables that the spec does not show could tell the program where to listen.
pub(crate) fn takes_outside_configuration(pod: &PodSpec) -> bool {
    let takes_variables = |container: &Container| {
        let mut sources = container.env.iter().filter_map(|variable| variable.value_from.as_ref());
        !container.env_from.is_empty()
            || sources.any(|from| from.config_map_key_ref.is_some() || from.secret_key_ref.is_some())
    };
    // The API server and EKS give every pod volumes of tokens.
    let is_platforms = |name: &str| name.starts_with("kube-api-access-") || name.ends_with("-token");
    let is_filled =
        |type_name: &str| type_name != "downwardAPI" && (type_name != "emptyDir" || !pod.init_containers.is_empty());
    pod.running_containers().any(takes_variables)
        || pod
            .volumes
            .iter()
            .any(|volume| is_filled(volume.type_name()) && !(volume.projected.is_some() && is_platforms(&volume.name)))
}
