use crate::analysis::mutators::gets_sidecar;
use crate::analysis::pods::Pods;
use crate::model::container::{Container, Dial, Handler};
use crate::model::port::IntOrString;
use crate::model::repair::Repair;
use crate::model::text::{list, nearest};
use crate::model::{Aspect, Finding, Kind, Verdict};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "probe/port",
    summary: "A probe or hook dials a port that its container does not have",
    documentation: "\
The kubelet looks up a port's name in the probe's own container, not in the rest of the pod. With an unknown name, a \
readiness or startup probe never passes and a `postStart` hook kills the container, so these are denied. A liveness \
probe or `preStop` hook with an unknown name never runs, which only warns, as does a Job's readiness probe.

A number is `suspect` if the container declares ports and nothing in the pod declares that one or names it on a command \
line. The rule is quiet about the usual health ports of controllers and proxies, which are seldom declared.

Point the probe at the port that the program listens on, or declare that port.",
    patches: &[],
    on: &[On::Workload(check)],
};

/// Ports on which well-known programs serve their health, apart from their traffic.
const HEALTH_PORTS: &[i32] = &[8181, 9440, 9808, 9901, 10254, 13133, 15020, 15021, 61779];

fn handlers(container: &Container) -> impl Iterator<Item = (&'static str, &Handler)> {
    let hooks = container
        .lifecycle
        .iter()
        .flat_map(|hooks| [("lifecycle.postStart", &hooks.post_start), ("lifecycle.preStop", &hooks.pre_stop)]);
    container.probes().chain(hooks.filter_map(|(field, hook)| Some((field, hook.as_ref()?))))
}

fn check(pods: &Pods, context: &mut Context) {
    for (at, container) in pods.spec.all_containers() {
        let mut reported = Vec::new();
        let mut dials: Vec<_> =
            handlers(container).filter_map(|(role, handler)| Some((role, handler.dial()?))).collect();
        // One wrong port is reported once, where it does most harm.
        dials.sort_by_key(|(role, _)| matches!(*role, "livenessProbe" | "lifecycle.preStop"));
        for (role, (method, dial)) in dials {
            let is_named = matches!(dial.port, IntOrString::Text(_));
            let is_sound = match &dial.port {
                IntOrString::Text(name) => {
                    container.ports.iter().any(|port| port.name == *name) || name.parse::<u16>().is_ok()
                }
                IntOrString::Int(number) => {
                    may_listen(*number, dial, container, pods) || gets_sidecar(pods.workload, context.view)
                }
            };
            if is_sound || context.is_full() || reported.contains(&&dial.port) {
                continue;
            }
            reported.push(&dial.port);
            let (symptom, stops) = match role {
                "readinessProbe" => {
                    ("will never become ready", !matches!(pods.workload.kind, Kind::Job | Kind::CronJob))
                }
                "startupProbe" => ("will never finish starting", true),
                "livenessProbe" if is_named => ("will never be checked for liveness", false),
                "lifecycle.preStop" => ("will stop without its hook", false),
                _ => ("will be restarted again and again", true),
            };
            let (port, name) = (&dial.port, &container.name);
            let field = pods.workload.container_field(at, role).key(method).key("port");
            let verdict = if is_named && stops { Verdict::Fails } else { Verdict::Suspect };
            let outcome = format!(
                "{symptom}: the {role} of container {name} dials port {port}, which the container does not have"
            );
            let declares = if container.ports.is_empty() { "no port".to_owned() } else { list(&container.ports) };
            let owner = pods
                .spec
                .running_containers()
                .find(|other| is_named && other.ports.iter().any(|each| each.name == port.to_string()));
            let meant = meant(port, container);
            let mut finding = Finding::new(verdict, field.clone(), outcome)
                .note("not a port of this container")
                .key(format!("{name}/{port}"))
                .evidence(format!("container {name} declares {declares}"))
                .all_evidence(owner.map(|other| {
                    format!("{port} is a port of container {}, and names do not reach across containers", other.name)
                }))
                .fix(match &meant {
                    Some(meant) => format!(
                        "dial port {meant}; or, if the program does listen on {port}, declare it in this container"
                    ),
                    None => {
                        format!("dial the number that the program listens on, or declare port {port} in this container")
                    }
                })
                .repair(meant.map(|meant| Repair::suggest(field, serde_json::json!(meant))));
            finding.stops_pods = stops;
            context.report(finding.depends_on((verdict == Verdict::Fails).then_some(Aspect::Probes)));
        }
    }
}

/// The containers of a pod share one network, so any of them may be the listener.
fn may_listen(number: i32, dial: &Dial, container: &Container, pods: &Pods) -> bool {
    let is_for_machines = |name: &str| ["metrics", "webhook", "prom"].iter().any(|word| name.contains(word));
    let is_controller = number == 8081 && matches!(dial.path.as_str(), "/healthz" | "/readyz" | "/livez");
    let is_actuator = dial.path.starts_with("/actuator/") && number % 10 == 1;
    !matches!(dial.host.as_str(), "" | "localhost" | "127.0.0.1")
        || pods.spec.ports().any(|port| port.container_port == number)
        || container.ports.iter().all(|port| is_for_machines(&port.name))
        || pods.spec.running_containers().any(|each| each.is_told_to_listen_on(number))
        || HEALTH_PORTS.contains(&number)
        || is_controller
        || is_actuator
}

fn meant(written: &IntOrString, container: &Container) -> Option<IntOrString> {
    let alike = nearest(&written.to_string(), container.ports.iter().map(|port| port.name.as_str()));
    match (alike, container.ports.as_slice()) {
        (Some(name), _) if !name.is_empty() => Some(IntOrString::Text(name.to_owned())),
        (_, [only]) => Some(IntOrString::Int(only.container_port)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn probed(probe: &str, port: &str) -> String {
        deployment(
            "api",
            &format!("ports: [{{name: web, containerPort: 8080}}], {probe}: {{httpGet: {{port: {port}}}}}"),
            "",
        )
    }

    #[test]
    fn an_unknown_name_is_denied_where_it_stops_the_pod() {
        assert_says(
            &caught(RULE.id, "", &probed("readinessProbe", "http")),
            &["Fails Deny", "never become ready", "dial port 8080"],
        );
        assert_says(&caught(RULE.id, "", &probed("livenessProbe", "http")), &["Suspect Warn"]);
        assert_quiet(RULE.id, "", &probed("readinessProbe", "web"));
    }

    #[test]
    fn an_undeclared_number_only_warns() {
        assert_says(
            &caught(RULE.id, "", &probed("livenessProbe", "80")),
            &["Suspect Warn", "restarted", "declares 8080 (web)"],
        );
        assert_quiet(RULE.id, "", &probed("livenessProbe", "8080"));
        assert_quiet(RULE.id, "", &probed("args: ['--health-port=90'], livenessProbe", "90"));
        assert_quiet(RULE.id, "", &deployment("api", "livenessProbe: {tcpSocket: {port: 80}}", ""));
    }

    #[test]
    fn a_name_does_not_reach_into_another_container() {
        let proxy =
            "initContainers: [{name: proxy, restartPolicy: Always, ports: [{name: admin, containerPort: 9000}]}]";
        let hooked =
            |port| deployment("api", &format!("lifecycle: {{postStart: {{httpGet: {{port: {port}}}}}}}"), proxy);
        assert_says(&caught(RULE.id, "", &hooked("admin")), &["Fails Deny", "a port of container proxy"]);
        assert_quiet(RULE.id, "", &hooked("9000"));
    }
}
