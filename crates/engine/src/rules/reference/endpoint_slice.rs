use foregate_cluster::Lookup;
use foregate_model::kinds::endpoints::SERVICE_LABEL;
use foregate_model::values::text::list;
use foregate_model::{Doubt, FieldPath, Finding, Kind, Object};

use crate::analysis::absence::absent;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/endpoint-slice",
    summary: "A hand-written EndpointSlice does not fit its Service",
    documentation: "\
A slice belongs to the Service that its label `kubernetes.io/service-name` names, and its ports are matched with the \
Service's by name alone. With either wrong, the Service has no endpoints, although `kubectl describe` may show them.

Correct the label, and give the ports the names that they have in the Service.",
    patches: &[],
    on: &[On::Kind(Kind::EndpointSlice, check)],
};

fn check(object: &Object, context: &mut Context) {
    let (Object::EndpointSlice(slice), services) = (object, context.view.services()) else { return };
    let meta = &slice.metadata;
    let label = FieldPath::of("metadata.labels").key(SERVICE_LABEL);
    if meta.owner().is_some()
        || meta.labels.value("endpointslice.kubernetes.io/managed-by").is_some_and(|maker| maker.ends_with(".k8s.io"))
    {
        return;
    }
    let Some(name) = meta.labels.value(SERVICE_LABEL) else {
        let finding =
            Finding::suspect(label, format!("will give no Service its endpoints: it lacks the label {SERVICE_LABEL}"));
        return context.report_all(
            (!meta.labels.keys().any(|key| key.ends_with("/service-name")))
                .then(|| finding.fix("label it with its Service's name")),
        );
    };
    match services.get(&meta.namespace, name) {
        Lookup::Absent => {
            let finding =
                Finding::waits(label, format!("will give no Service its endpoints: Service {name} does not exist"));
            context.report(absent(finding, services, &meta.namespace, name));
        }
        Lookup::Found(service)
            if !service.is_headless()
                && !service.spec.ports.is_empty()
                && !slice.ports.is_empty()
                && !slice.ports.iter().any(|own| service.spec.ports.iter().any(|port| port.name == own.name)) =>
        {
            context.report(
                Finding::fails(
                    FieldPath::of("ports").index(0).key("name"),
                    format!(
                        "will give {} no endpoints: none of its ports has the name of one of the Service's",
                        service.id()
                    ),
                )
                .evidence(format!("the Service has {}", list(&service.spec.ports)))
                .fix("give each port the name that it has in the Service")
                .contradicts(Kind::Service, &service.metadata)
                .doubted(Doubt::Elsewhere),
            );
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn it_names_the_service_and_its_port() {
        let here = service("mainframe", "ports: [{name: http, port: 80}]");
        let slice = |label: &str, port: &str| {
            object(
                "discovery.k8s.io/v1",
                "EndpointSlice",
                &format!("one, labels: {{kubernetes.io/service-name: {label}}}"),
                &format!("ports: [{{name: {port}}}]"),
            )
        };
        assert_says(&caught(RULE.id, &here, &slice("main-frame", "http")), &["Waits Warn", "use the name mainframe"]);
        assert_says(&caught(RULE.id, &here, &slice("mainframe", "''")), &["Fails Warn", "80 (http)"]);
        assert_quiet(RULE.id, &here, &slice("mainframe", "http"));
    }
}
