use foregate_cluster::Lookup;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::service::ServicePort;
use foregate_model::values::port::IntOrString;
use foregate_model::values::text::list;
use foregate_model::{FieldPath, Finding, Kind, Object};

use crate::analysis::absence::absent;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/target-group-binding",
    summary: "A TargetGroupBinding cannot fill its target group",
    documentation: "\
The controller's webhook admits a binding whose Service is absent, whose port is not the Service's own number or \
name, or whose `instance` targets have no node port to register. The target group then stays empty. Without a \
`targetType`, the type comes from AWS and is not judged. The bindings that the controller makes for its own load \
balancers are left to the rules of their Ingress, Service or Gateway.

Use the Service's own port. For `instance` targets, make the Service a NodePort.",
    patches: &[],
    on: &[On::Kind(Kind::TargetGroupBinding, check)],
};

fn check(object: &Object, context: &mut Context) {
    let Object::TargetGroupBinding(binding) = object else { return };
    let view = context.view;
    let namespace = &binding.metadata.namespace;
    let reference = &binding.spec.service_ref;
    let is_controllers = binding.metadata.labels.keys().any(|key| key.contains("k8s.aws") && key.contains("/stack"));
    let Some(wanted) = reference.port.as_ref() else { return };
    if is_controllers {
        return;
    }
    let (name, field) = (&reference.name, |name| FieldPath::of("spec.serviceRef").key(name));
    let empty = |why: String| format!("will leave its target group empty: {why}");
    let service = match view.services().get(namespace, name) {
        Lookup::Found(service) => service,
        Lookup::Absent => {
            return context.report(absent(
                Finding::waits(field("name"), empty(format!("Service {name} does not exist"))),
                view.services(),
                namespace,
                name,
            ));
        }
        Lookup::Unknown => return,
    };
    let ports = &service.spec.ports;
    let is_named =
        |port: &&ServicePort| *wanted == IntOrString::Int(port.port) || *wanted == IntOrString::Text(port.name.clone());
    let finding = match ports.iter().find(is_named) {
        None => {
            let meant = ports.iter().find(|port| port.target() == *wanted || ports.len() == 1);
            Finding::fails(field("port"), empty(format!("{} has no port {wanted}", service.id())))
                .evidence(format!("it has {}, and a binding names the Service's own port, not the pod's", list(ports)))
                .fix(
                    meant.map_or("use one of the Service's ports".to_owned(), |port| format!("use port {}", port.port)),
                )
                .repair(meant.map(|port| Repair::suggest(field("port"), port.port)))
        }
        Some(port) if binding.spec.target_type == "instance" && !service.has_node_port(port) => {
            let why = format!(
                "instance targets need a node port, and {} is {} without one",
                service.id(),
                service.type_name()
            );
            Finding::fails(FieldPath::of("spec.targetType"), empty(why))
                .fix("make the Service `type: NodePort`, or bind a target group of type ip")
        }
        Some(_) => return,
    };
    context.report(finding.contradicts(Kind::Service, &service.metadata));
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    fn binding(target_type: &str, service: &str) -> String {
        object(
            "elbv2.k8s.aws/v1beta1",
            "TargetGroupBinding",
            "web",
            &format!("spec: {{targetType: {target_type}, serviceRef: {{{service}}}}}"),
        )
    }

    #[test]
    fn it_needs_a_port_that_its_targets_can_reach() {
        assert_says(&caught(RULE.id, &web(), &binding("ip", "name: web, port: 8080")), &["Fails Deny", "use port 80"]);
        assert_says(
            &caught(RULE.id, &web(), &binding("instance", "name: web, port: 80")),
            &["Fails Deny", "is ClusterIP"],
        );
        assert_says(&caught(RULE.id, "", &binding("ip", "name: web, port: 80")), &["Waits Warn"]);
        assert_quiet(RULE.id, &web(), &binding("ip", "name: web, port: 80"));
        assert_quiet(
            RULE.id,
            &service("web", "type: NodePort, ports: [{name: http, port: 80}]"),
            &binding("instance", "name: web, port: http"),
        );
        let own = binding("ip", "name: web, port: 80")
            .edit("{name: web}", "{name: web, labels: {ingress.k8s.aws/stack: shop}}");
        assert_quiet(RULE.id, "", &own);
    }
}
