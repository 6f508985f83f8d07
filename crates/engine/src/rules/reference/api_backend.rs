use foregate_cluster::{Lookup, View};
use foregate_model::kinds::mutator::ServiceRef;
use foregate_model::{Doubt, FieldPath, Finding, Kind, Object};

use crate::analysis::absence::absent_here;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/api-backend",
    summary: "A webhook's or an APIService's Service does not exist, or lacks its port",
    documentation: "\
The API server cannot call such a webhook. With `failurePolicy: Fail`, which is the default, it then refuses \
everything that the webhook covers; with `Ignore` the webhook does nothing, which is `suspect`. An APIService \
without its Service breaks discovery, and no namespace can finish being deleted. The default port is 443. This is \
usually what an uninstalled release has left behind.

Correct the reference, or delete the registration.",
    patches: &[],
    on: &[
        On::Kind(Kind::MutatingWebhookConfiguration, check),
        On::Kind(Kind::ValidatingWebhookConfiguration, check),
        On::Kind(Kind::APIService, check),
    ],
};

fn check(object: &Object, context: &mut Context) {
    let view = context.view;
    let backends = match object {
        Object::MutatingWebhookConfiguration(configuration) => &configuration.backends,
        Object::ValidatingWebhookConfiguration(configuration) => &configuration.backends,
        Object::APIService(api) => {
            let effect = "will break API discovery";
            return context.report_all(
                api.spec
                    .service
                    .as_ref()
                    .and_then(|service| judge(service, FieldPath::of("spec.service"), effect, view)),
            );
        }
        _ => return,
    };
    for backend in backends {
        let field = FieldPath::of("webhooks").index(backend.position).then("clientConfig.service");
        let effect =
            if backend.fails_open { "will never be called" } else { "will make the API server refuse what it covers" };
        if let Some(finding) = judge(&backend.service, field, effect, view) {
            context.report_once(finding.doubted_if(backend.fails_open, Doubt::Harmless));
        }
    }
}

fn judge(
    ServiceRef { namespace, name, port }: &ServiceRef,
    field: FieldPath,
    effect: &str,
    view: View,
) -> Option<Finding> {
    let port = port.unwrap_or(443);
    let services = view.services();
    match services.get(namespace, name) {
        Lookup::Absent if view.may_tell_of(namespace) => {
            let finding =
                Finding::waits(field.key("name"), format!("{effect}: Service {namespace}/{name} does not exist"));
            Some(absent_here(finding, services, namespace, name))
        }
        Lookup::Absent => Some(
            Finding::waits(field.key("name"), format!("{effect}: its Service does not exist"))
                .key(format!("Service/{name}"))
                .fix("create it, or delete this"),
        ),
        Lookup::Found(service)
            if !service.is_external_name() && service.spec.ports.iter().all(|each| each.port != port) =>
        {
            let finding = Finding::fails(field.key("port"), format!("{effect}: {} has no port {port}", service.id()))
                .key(format!("{name}/{port}"));
            Some(finding.fix("use one of the Service's own ports").doubted(Doubt::Elsewhere))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn hook(service: &str, policy: &str) -> String {
        let webhooks = format!(
            "webhooks: [{{name: a.example.com, failurePolicy: {policy}, clientConfig: {{service: {{namespace: default, {service}}}}}}}]"
        );
        object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "checks", &webhooks)
    }

    #[test]
    fn the_service_and_its_port_must_exist() {
        let here = service("checks", "ports: [{port: 9443}]");
        assert_says(&caught(RULE.id, "", &hook("name: checks", "Fail")), &["Waits Warn", "refuse what it covers"]);
        assert_says(&caught(RULE.id, &here, &hook("name: checks", "Ignore")), &["Suspect Warn", "no port 443"]);
        assert_quiet(RULE.id, &here, &hook("name: checks, port: 9443", "Fail"));
        let api = object(
            "apiregistration.k8s.io/v1",
            "APIService",
            "v1.example.com",
            "spec: {service: {namespace: default, name: gone}}",
        );
        assert_says(&caught(RULE.id, &here, &api), &["break API discovery"]);
    }
}
