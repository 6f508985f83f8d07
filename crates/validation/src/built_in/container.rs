//! Containers, with their ports, mounts, probes and hooks.

use super::{amounts, environment, security};
use crate::field::Field;
use crate::formats::{DNS_LABEL, Format, NO_PARENT_STEP, PORT_NAME, RELATIVE_PATH, is_made_of};

pub const PROTOCOLS: &[&str] = &["TCP", "UDP", "SCTP"];
const RESTART_POLICIES: &[&str] = &["Always", "OnFailure", "Never"];
const HEADER_NAME: Format = Format::new("made of letters, digits and dashes", |text| is_made_of(text, "-"));

pub fn regular(container: Field) {
    container.with_all(&[common, probes_and_hooks]);
    container.get("restartPolicy").one_of(RESTART_POLICIES).since(28).until(34).forbidden("before Kubernetes 1.35");
}

pub fn init(container: Field) {
    container.with(common);
    let policy = container.get("restartPolicy").one_of(RESTART_POLICIES);
    if policy.text() == "Always" {
        return probes_and_hooks(container);
    }
    if RESTART_POLICIES.contains(&policy.text()) {
        policy.since(29).until(34).one_of(&["Always"]);
    }
    for key in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
        container.get(key).forbidden("in an init container, unless its restartPolicy is Always");
    }
}

fn common(container: Field) {
    container.get("name").required().is(DNS_LABEL);
    container.get("image").required();
    container.get("imagePullPolicy").optional().one_of(&["Always", "IfNotPresent", "Never"]);
    container.get("terminationMessagePolicy").optional().one_of(&["File", "FallbackToLogsOnError"]);
    container.get("ports").each(port).unique_by("name");
    container.get("env").each(environment::variable);
    container.get("envFrom").each(environment::source);
    container.get("resources").if_set(amounts::requirements);
    container.get("securityContext").if_set(security::container);
    container.get("volumeMounts").each(|each| mount(each, container)).unique_by("mountPath");
    container.get("volumeDevices").unique_by("name").unique_by("devicePath").each(|device| {
        device.get("name").required();
        device.get("devicePath").required().is(NO_PARENT_STEP);
    });
    container.get("resizePolicy").since(33).unique_by("resourceName").each(|policy| {
        policy.get("resourceName").required().one_of(&["cpu", "memory"]);
        policy.get("restartPolicy").required().one_of(&["NotRequired", "RestartContainer"]);
    });
}

fn port(port: Field) {
    port.get("name").optional().is(PORT_NAME);
    port.get("containerPort").required().with(port_number);
    port.get("hostPort").optional().with(port_number);
    port.get("protocol").optional().one_of(PROTOCOLS);
}

pub fn port_number(port: Field) {
    port.between(1, 65535);
}

pub fn port_number_or_name(port: Field) {
    match port.known().and_then(|value| value.as_str()).and_then(|text| text.parse::<u16>().ok()) {
        Some(number) => port.refuse_quoted("must be a number without quotes, or a port's name", number.into()),
        None => port_number(port.is(PORT_NAME)),
    }
}

fn mount(mount: Field, container: Field) {
    mount.get("name").required();
    mount.get("mountPath").required();
    mount.at_most_one_of(&["subPath", "subPathExpr"]);
    mount.get("subPath").is(RELATIVE_PATH);
    mount.get("subPathExpr").is(RELATIVE_PATH);
    mount.get("recursiveReadOnly").since(31).one_of(&["Disabled", "IfPossible", "Enabled"]).with(|mode| {
        if matches!(mode.text(), "IfPossible" | "Enabled") && !mount.get("readOnly").is_true() {
            mode.refuse("needs readOnly to be true");
        }
    });
    let propagation = mount.get("mountPropagation").one_of(&["None", "HostToContainer", "Bidirectional"]);
    if propagation.text() == "Bidirectional" && !container.get("securityContext").get("privileged").is_true() {
        propagation.refuse("may be Bidirectional only in a privileged container");
    }
}

fn probes_and_hooks(container: Field) {
    for key in ["livenessProbe", "startupProbe"] {
        let success_threshold = container.get(key).if_set(probe).get("successThreshold");
        success_threshold.with(|threshold| {
            if threshold.integer().is_some_and(|count| count > 1) {
                threshold.refuse("must be 1");
            }
        });
        container.get(key).get("terminationGracePeriodSeconds").at_least(1);
    }
    container
        .get("readinessProbe")
        .if_set(probe)
        .get("terminationGracePeriodSeconds")
        .forbidden("in a readiness probe");
    for key in ["postStart", "preStop"] {
        container.get("lifecycle").get(key).if_set(|hook| {
            hook.exactly_one_of(&["exec", "httpGet", "tcpSocket", "sleep"]).with(action);
            hook.get("sleep").get("seconds").at_least(0);
        });
    }
}

fn probe(probe: Field) {
    probe.exactly_one_of(&["exec", "httpGet", "tcpSocket", "grpc"]).with(action);
    probe.get("grpc").if_set(|grpc| port_number(grpc.get("port").required()));
    for key in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"] {
        probe.get(key).at_least(0);
    }
}

fn action(action: Field) {
    action.get("exec").if_set(|exec| {
        exec.get("command").required();
    });
    action.get("tcpSocket").if_set(|socket| port_number_or_name(socket.get("port").required()));
    action.get("httpGet").if_set(|request| {
        request.get("port").required().with(port_number_or_name);
        request.get("scheme").optional().one_of(&["HTTP", "HTTPS"]);
        request.get("httpHeaders").each(|header| {
            header.get("name").required().is(HEADER_NAME);
        });
    });
}
