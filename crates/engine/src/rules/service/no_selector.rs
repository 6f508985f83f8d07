use foregate_cluster::indexes::IndexKey;
use foregate_model::kinds::endpoints::SERVICE_LABEL;
use foregate_model::kinds::service::Service;
use foregate_model::values::text::nearest;
use foregate_model::{FieldPath, Finding, Kind};

use crate::analysis::makers::operator_of;
use crate::analysis::route::Route;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "service/no-selector",
    summary: "A route leads to a Service that has neither a selector nor endpoints",
    documentation: "\
Kubernetes gives endpoints only to a Service with a selector. Without one, someone must write an EndpointSlice that \
is labelled with the Service's name. A controller may do that later, so the verdict is `suspect`. The rule speaks \
only of a Service that something routes to, and only in `check` and `audit`, since the webhook does not watch \
EndpointSlices.

Add the selector, or the EndpointSlice.",
    patches: &[],
    on: &[On::Service(check)],
};

fn check(service: &Service, context: &mut Context) {
    let view = context.view;
    let namespace = &service.metadata.namespace;
    let name = &service.metadata.name;
    if !service.spec.selector.is_empty() || service.is_external_name() || service.metadata.owner().is_some() {
        return;
    }
    let mut slices =
        view.endpoint_slices().indexed_in(namespace, IndexKey::of_reference(Kind::Service, namespace, name));
    if !slices.is_complete || slices.next().is_some() || view.endpoints().get(namespace, name).found().is_some() {
        return;
    }
    let Some(route) = Route::to(service, view).into_iter().next() else {
        return;
    };
    if operator_of(Kind::Endpoints, namespace, name, view).is_some() {
        return;
    }
    let labelled = view
        .endpoint_slices()
        .hints()
        .around(namespace, name, 4)
        .filter_map(|slice| slice.metadata.labels.value(SERVICE_LABEL));
    let alike = nearest(name, labelled).map(|other| format!("an EndpointSlice is labelled {SERVICE_LABEL}={other}"));
    context.report(
        Finding::suspect(
            FieldPath::of("spec"),
            "will have no endpoints: it has no selector, and no EndpointSlice names it",
        )
        .all_evidence(alike)
        .evidence(format!("so {} will {}", view.name_of(&route.id()), route.failure()))
        .fix(format!("add a selector, or an EndpointSlice with the label {SERVICE_LABEL}: {name}")),
    );
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn someone_must_write_its_endpoints() {
        let backend = "spec: {defaultBackend: {service: {name: mainframe, port: {number: 80}}}}";
        let routed = object("networking.k8s.io/v1", "Ingress", "web", backend);
        let with = |label: &str| {
            let name = format!("mainframe-1, labels: {{kubernetes.io/service-name: {label}}}");
            routed.clone() + &object("discovery.k8s.io/v1", "EndpointSlice", &name, "")
        };
        let bare = service("mainframe", "ports: [{port: 80}]");
        assert_says(&caught(RULE.id, &with("main-frame"), &bare), &["Suspect Warn", "service-name=main-frame"]);
        assert_quiet(RULE.id, &with("mainframe"), &bare);
        assert_quiet(RULE.id, &(routed.clone() + &object("v1", "Endpoints", "mainframe", "")), &bare);
        assert_quiet(RULE.id, "", &bare);
    }
}
