use foregate_model::findings::repair::Repair;
use foregate_model::kinds::service::ServicePort;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::port::IntOrString;
use foregate_model::values::text::list;
use foregate_model::{FieldPath, Finding, Kind};

use crate::analysis::backends::{Backends, leads_to};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "service/stray-pods",
    summary: "A Service also selects pods that do not serve its port",
    documentation: "\
With a numeric `targetPort`, every selected pod that is ready gets its share of the connections. If the selector also \
catches a worker or a CronJob that listens on none of the Service's ports, that share is refused, so requests fail now \
and then. A port need not be declared, so the verdict is `suspect`.

Headless Services and named target ports get no finding: a pod without the name gets no endpoint.

Add to the selector a label that only the serving pods have.",
    patches: &[],
    on: &[On::Backends(check)],
};

fn listens(workload: &Workload, port: &ServicePort) -> bool {
    match port.target() {
        IntOrString::Int(number) => workload.pod().listens_on(number, port.protocol),
        IntOrString::Text(name) => workload.pod().named_port(&name, port.protocol).is_some(),
    }
}

fn check(backends: &Backends, context: &mut Context) {
    let service = backends.service;
    if service.is_headless() || backends.selected().nth(1).is_none() {
        return;
    }
    let mut numeric = service.spec.ports.iter().filter(|port| matches!(port.target(), IntOrString::Int(_)));
    let Some((port, server)) =
        numeric.find_map(|port| Some((port, *backends.workloads.iter().find(|each| listens(each, port))?)))
    else {
        return;
    };
    if backends.is_uniform && server.pod().ports().any(|declared| leads_to(port, declared)) {
        return;
    }
    let is_stray = |each: &&Workload| {
        (each.serves() || each.kind == Kind::CronJob)
            && each.replicas() > 0
            && !service.spec.ports.iter().any(|port| listens(each, port))
    };
    let strays: Vec<&Workload> = backends.selected().filter(is_stray).collect();
    let is_involved =
        |seen: &Workload| std::ptr::eq(seen, server) || strays.iter().any(|stray| std::ptr::eq(seen, *stray));
    if strays.is_empty() || !backends.seen_from.is_none_or(is_involved) || backends.may_hide_listeners(context.view) {
        return;
    }
    let names = list(strays.iter().map(|each| each.id()));
    let target = port.target();
    let servers = || backends.workloads.iter().filter(|each| !is_stray(each));
    let telling = server.pod_labels().iter().find(|(key, value)| {
        let has = |each: &&Workload| each.pod_labels().get(key) == Some(value);
        servers().all(has) && !strays.iter().any(has)
    });
    let finding = match backends.seen_from {
        Some(workload) => Finding::suspect(
            workload.field("metadata.labels"),
            format!(
                "is behind {}, which will refuse some connections: it selects {names}, where nothing serves port {target}",
                service.id()
            ),
        ),
        None => Finding::suspect(
            FieldPath::of("spec.selector"),
            format!("will refuse some connections: it also selects {names}, where nothing serves port {target}"),
        )
        .note("selects too much")
        .repair(telling.map(|(key, value)| Repair::suggest(FieldPath::of("spec.selector").key(key), value.as_str()))),
    };
    let fix = match telling {
        Some((key, value)) => format!("add `{key}: {value}` to the Service's selector"),
        None => format!("give the pods of {} a label of their own, and add it to the Service's selector", server.id()),
    };
    context.report(backends.disagreement(
        finding.key(&service.metadata.name).all_evidence(backends.declarations()).fix(fix),
        context.view,
    ));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn part(name: &str, container: &str) -> String {
        deployment(name, container, "").edit("labels: {", "labels: {team: shop, ")
    }

    #[test]
    fn a_worker_behind_the_service_warns_from_both_sides() {
        let (api, worker) = (part("api", "ports: [{name: http, containerPort: 80}]"), part("worker", ""));
        let front = |port: &str| {
            service("shop", &format!("selector: {{team: shop}}, ports: [{{port: 80, targetPort: {port}}}]"))
        };
        let both = api.clone() + &worker;
        assert_says(
            &caught(RULE.id, &both, &front("80")),
            &["Suspect Warn", "also selects Deployment default/worker", "add `app: api`"],
        );
        assert_says(&caught(RULE.id, &(api.clone() + &front("80")), &worker), &["is behind Service default/shop"]);
        assert_quiet(RULE.id, &both, &front("http"));
        assert_quiet(RULE.id, &(api + &part("canary", "ports: [{containerPort: 80}]")), &front("80"));
    }
}
