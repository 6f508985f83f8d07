use crate::cluster::View;
use crate::model::monitor::{Monitor, Prometheus};
use crate::model::text::list;
use crate::model::workload::Workload;
use crate::model::{FieldPath, Finding, Kind, Object};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/monitor",
    summary: "A ServiceMonitor or a PodMonitor is never scraped",
    documentation: "\
Nothing reports a monitor that leads nowhere; its metrics are just missing. The rule finds:

- one that no Prometheus selects, usually for want of a `release` label;
- one that selects no Service or pod. A ServiceMonitor selects by the Service's own labels, not by those of its \
pods;
- one whose `port` is not the name of any selected port.

Other collectors read monitors too, so the verdict is `suspect`. A monitor of other namespaces is not followed \
there.

Give the monitor the labels that the Prometheus selects, and name the Service's labels and port.",
    patches: &[],
    on: &[On::Kind(Kind::ServiceMonitor, check), On::Kind(Kind::PodMonitor, check)],
};

const SEARCHED: usize = 500;

fn check(object: &Object, context: &mut Context) {
    let (Object::ServiceMonitor(monitor) | Object::PodMonitor(monitor)) = object else { return };
    let of_services = object.kind() == Kind::ServiceMonitor;
    context.report_all(unselected(monitor, of_services, context.view));
    context.report_all(without_targets(monitor, of_services, context.view));
}

fn unselected(monitor: &Monitor, of_services: bool, view: View) -> Option<Finding> {
    let meta = &monitor.metadata;
    let selectors = |Prometheus { spec, .. }: &Prometheus| match of_services {
        true => (spec.service_monitor_selector.clone(), spec.service_monitor_namespace_selector.clone()),
        false => (spec.pod_monitor_selector.clone(), spec.pod_monitor_namespace_selector.clone()),
    };
    let sees_namespace = |server: &Prometheus| {
        selectors(server).1.map_or(server.metadata.namespace == meta.namespace, |selector| {
            view.namespace_matches(&meta.namespace, &selector) != Some(false)
        })
    };
    let servers: Vec<&Prometheus> = view.prometheuses().watched().chain(view.prometheus_agents().watched()).collect();
    if servers.iter().any(|server| {
        sees_namespace(server) && selectors(server).0.is_some_and(|selector| selector.matches(&meta.labels))
    }) {
        return None;
    }
    let nearest = *servers.iter().max_by_key(|server| sees_namespace(server))?;
    let name = if of_services { "serviceMonitor" } else { "podMonitor" };
    let fix = match selectors(nearest).0.filter(|_| sees_namespace(nearest)) {
        _ if !view.may_tell_of(&nearest.metadata.namespace) => {
            format!("give it the labels that the Prometheus's {name}Selector asks for")
        }
        Some(selector) => {
            format!("label it {selector}, as the {name}Selector of Prometheus {} asks", nearest.metadata.name)
        }
        None => format!("widen the {name}Selector and {name}NamespaceSelector of Prometheus {}", nearest.metadata.name),
    };
    Some(Finding::suspect(FieldPath::of("metadata.labels"), "will never be scraped: no Prometheus selects it").fix(fix))
}

fn without_targets(Monitor { metadata, spec }: &Monitor, of_services: bool, view: View) -> Option<Finding> {
    let (namespace, selector) = (&metadata.namespace, &spec.selector);
    let is_local =
        !spec.namespace_selector.any && spec.namespace_selector.match_names.iter().all(|name| name == namespace);
    let (services, workloads) = (view.services().in_namespace(namespace), view.workloads_selected(namespace, selector));
    if !is_local || !services.is_complete || !workloads.is_complete {
        return None;
    }
    let workloads: Vec<&Workload> = workloads.collect();
    let selected: Vec<Vec<&str>> = match of_services {
        true => services
            .filter(|each| selector.matches(&each.metadata.labels))
            .map(|each| each.spec.ports.iter().map(|port| port.name.as_str()).collect())
            .collect(),
        false => workloads
            .iter()
            .take(SEARCHED)
            .map(|each| each.pod().ports().map(|port| port.name.as_str()).collect())
            .collect(),
    };
    if selected.is_empty() {
        // The monitor itself marks its namespace as an operator's, so it takes a near miss to speak.
        let unlabelled = workloads
            .first()
            .map(|each| format!("those are the labels of the pods of {}, and not of a Service", each.id()));
        let namesake = || match of_services {
            true => view
                .services()
                .get(namespace, &metadata.name)
                .found()
                .map(|each| format!("{} has {}", each.id(), each.metadata.labels)),
            false => view
                .workload(Kind::Deployment, namespace, &metadata.name)
                .found()
                .map(|each| format!("the pods of {} have {}", each.id(), each.pod_labels())),
        };
        let what = if of_services { "Service" } else { "pod" };
        let finding =
            Finding::suspect(FieldPath::of("spec.selector"), format!("will scrape nothing: no {what} has {selector}"));
        return Some(
            finding.evidence(unlabelled.or_else(namesake)?).fix(format!("give the selector the labels of the {what}")),
        );
    }
    let names = selected.concat();
    let is_dead = |port: &str| !port.is_empty() && !names.contains(&port);
    let first = spec.endpoints.first().filter(|_| spec.endpoints.iter().all(|each| is_dead(&each.port)))?;
    let field =
        FieldPath::of(if of_services { "spec.endpoints" } else { "spec.podMetricsEndpoints" }).index(0).key("port");
    let named = Some(list(names.iter().filter(|name| !name.is_empty()))).filter(|all| !all.is_empty());
    let finding = Finding::suspect(
        field,
        format!("will scrape nothing: nothing that it selects has a port named {}", first.port),
    );
    Some(
        finding.fix(named.map_or("give the port that name".to_owned(), |all| format!("use the name of a port: {all}"))),
    )
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn monitor(labels: &str, port: &str) -> String {
        let spec = format!("spec: {{selector: {{matchLabels: {{app: api}}}}, endpoints: [{{port: {port}}}]}}");
        object("monitoring.coreos.com/v1", "ServiceMonitor", &format!("any, labels: {{{labels}}}"), &spec)
    }

    fn labelled() -> String {
        service("api, labels: {app: api}", "ports: [{name: metrics, port: 9090}]")
    }

    #[test]
    fn some_prometheus_must_select_it() {
        let here = labelled()
            + &object(
                "monitoring.coreos.com/v1",
                "Prometheus",
                "main",
                "spec: {serviceMonitorSelector: {matchLabels: {release: watch}}}",
            );
        assert_says(&caught(RULE.id, &here, &monitor("", "metrics")), &["Suspect Warn", "label it release=watch"]);
        assert_quiet(RULE.id, &here, &monitor("release: watch", "metrics"));
    }

    #[test]
    fn it_selects_a_services_labels_and_a_ports_name() {
        assert_says(
            &caught(RULE.id, &(deployment("api", "", "") + &service("api", "")), &monitor("", "metrics")),
            &["not of a Service"],
        );
        assert_says(&caught(RULE.id, &labelled(), &monitor("", "'9090'")), &["use the name of a port: metrics"]);
        assert_quiet(RULE.id, &labelled(), &monitor("", "metrics"));
    }
}
