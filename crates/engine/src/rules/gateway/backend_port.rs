use foregate_cluster::View;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::service::Service;
use foregate_model::values::port::Protocol;
use foregate_model::values::text::list;
use foregate_model::{Doubt, FieldPath, Finding, Kind};

use crate::analysis::gateway::attachment::Attached;
use crate::analysis::gateway::backends::BackendRef;
use crate::analysis::route::Route;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/backend-port",
    summary: "A route names no port of its Service, or one that the Service does not have",
    documentation: "\
A backend's `port` is the Service's own `port`, never the pod's, and may not be left out. With any other, its \
requests get a 500. A Service that is created after its route gets a warning. A port that is there only for the \
other of TCP and UDP is `suspect`, since some controllers dial the pod all the same.

Use one of the Service's own ports in the route.",
    patches: &[],
    on: &[On::Attached(of_route), On::Service(of_service)],
};

fn of_route(route: &Attached, context: &mut Context) {
    let view = context.view;
    for backend in BackendRef::all_of(route.kind, route.route).filter(|each| each.target.is_core("Service")) {
        let way = Route::of_backend(backend);
        let service = backend.service(view).found();
        let finding = match (backend.target.port, service) {
            (None, _) => Finding::fails(
                backend.field(""),
                format!("{}: its backend {} has no port", backend.effect(), way.service),
            )
            .key(format!("{}/none", way.service))
            .fix("add the Service's port to the backend"),
            (Some(port), Some(service)) if view.spend(service.spec.ports.len()) && way.names_no_port_of(service) => {
                let finding = Finding::fails(
                    way.port_field(),
                    format!("{}: {} has no port {port}", backend.effect(), service.id()),
                );
                explained(finding, way, service, view)
                    .note("not a port of the Service")
                    .on_its_way_unless(way.has_evident_port(service, view))
                    .contradicts(Kind::Service, &service.metadata)
            }
            (Some(port), Some(service)) => {
                context.report_all(of_other_protocol(backend, port, service));
                continue;
            }
            _ => continue,
        };
        let meant =
            service.filter(|each| view.may_tell_of(&each.metadata.namespace)).and_then(|service| way.meant(service));
        let finding = finding.repair(meant.map(|port| Repair::suggest(way.port_field(), port.port)));
        context.report_once(backend.qualified(finding.doubted_if(route.is_foreign(), Doubt::Unproven)));
    }
}

fn of_service(service: &Service, context: &mut Context) {
    let view = context.view;
    let mut routes = Route::to(service, view);
    routes.retain(|way| {
        way.kind != Kind::Ingress
            && way.port.number != 0
            && view.spend(service.spec.ports.len())
            && way.names_no_port_of(service)
    });
    for way in routes {
        let outcome = format!("has no port {}, to which {} routes", way.port, view.name_of(&way.id()));
        let finding = explained(Finding::fails(FieldPath::of("spec.ports"), outcome), way, service, view);
        context.report_once(finding.doubted(Doubt::Elsewhere).contradicts(way.kind, way.metadata).echo());
    }
}

fn explained(finding: Finding, way: Route, service: &Service, view: View) -> Finding {
    let wanted = way.port;
    let ports = &service.spec.ports;
    let finding = finding.key(format!("{}/{}/{wanted}", way.metadata.name, service.metadata.name));
    let general = format!("use one of the Service's ports in the route, or add {wanted} to the Service");
    if !view.may_tell_of(&service.metadata.namespace) {
        return finding.fix(general);
    }
    finding
        .evidence(format!(
            "{} has {}",
            service.id(),
            if ports.is_empty() { "no ports".to_owned() } else { list(ports) }
        ))
        .all_evidence(
            way.by_target(service)
                .map(|_| format!("{wanted} is the Service's targetPort; a route names the Service's own port")),
        )
        .fix(way.meant(service).map_or(general, |port| format!("use port {} in the route", port.port)))
}

fn of_other_protocol(backend: BackendRef, number: i32, service: &Service) -> Option<Finding> {
    let needed = if backend.kind == Kind::UDPRoute { Protocol::Udp } else { Protocol::Tcp };
    let mut numbered = service.spec.ports.iter().filter(|port| port.port == number).peekable();
    if numbered.peek().is_none() || !numbered.all(|port| port.protocol != needed) {
        return None;
    }
    Some(
        Finding::suspect(
            backend.field("port"),
            format!("{}: port {number} of {} is not for {needed}", backend.effect(), service.id()),
        )
        .key(format!("{}/{number}/{needed}", service.metadata.name))
        .fix(format!("give the Service a port {number} with protocol: {needed}")),
    )
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    fn to(port: &str) -> String {
        ruled(&format!("backendRefs: [{{name: web, {port}}}]"))
    }

    #[test]
    fn it_is_the_services_own_port() {
        assert_says(
            &caught(RULE.id, &web(), &to("port: 8080")),
            &["Fails Deny", "the Service's targetPort", "use port 80"],
        );
        assert_says(&caught(RULE.id, &web(), &to("")), &["Fails Deny", "has no port"]);
        assert_says(&caught(RULE.id, &web(), &to("port: 81, weight: 0")), &["Suspect Warn"]);
        assert_quiet(RULE.id, &web(), &to("port: 80"));
        assert_quiet(RULE.id, &service("web", "type: ExternalName"), &to("port: 443"));
    }

    #[test]
    fn a_service_that_comes_later_is_warned() {
        assert_says(&caught(RULE.id, &to("port: 8080"), &web()), &["Fails Warn", "HTTPRoute default/shop routes"]);
        assert_quiet(RULE.id, &to("port: 80"), &web());
    }

    #[test]
    fn a_port_has_one_protocol() {
        assert_says(
            &caught(RULE.id, &web(), &route("UDPRoute", "name: front", TO_WEB)),
            &["Suspect Warn", "not for UDP"],
        );
        assert_quiet(RULE.id, &web(), &route("TCPRoute", "name: front", TO_WEB));
    }

    #[test]
    fn every_chain_names_the_route() {
        let broken = deployment("web", "command: [httpd -f]", "");
        let told = caught("container/joined-command", &(web() + &to("port: 80")), &broken);
        assert_says(&told, &["so HTTPRoute default/shop will answer 503 for /"]);
    }
}
