use foregate_cluster::Lookup;
use foregate_cluster::view::Reader;
use foregate_model::kinds::gateway::Reference;
use foregate_model::values::text::list;
use foregate_model::{FieldPath, Finding, Kind, Object};

use crate::analysis::absence::absent;
use crate::analysis::makers::{is_promised, unless_made};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/backend-tls",
    summary: "A BackendTLSPolicy's target or its CA certificate does not exist",
    documentation: "\
A policy whose Service or port name is absent applies to nothing, so the gateway speaks plain text to a backend that \
expects TLS. Without its CA certificate, which is the key `ca.crt` of a ConfigMap or a Secret, every request to the \
backend fails.

Correct the name, or create the object in the policy's namespace.",
    patches: &[],
    on: &[On::Kind(Kind::BackendTLSPolicy, check)],
};

const KEY: &str = "ca.crt";

fn check(object: &Object, context: &mut Context) {
    let Object::BackendTLSPolicy(policy) = object else { return };
    let view = context.view;
    let namespace = &policy.metadata.namespace;
    for (index, Reference { name, section_name, .. }) in
        policy.spec.target_refs.iter().enumerate().filter(|(_, each)| each.is_core("Service"))
    {
        let finding = |at, fault: String| {
            Finding::waits(
                FieldPath::of("spec.targetRefs").index(index).key(at),
                format!("will apply to nothing: Service {name} {fault}"),
            )
        };
        match view.services().get(namespace, name) {
            Lookup::Absent => {
                context.report(absent(finding("name", "does not exist".to_owned()), view.services(), namespace, name))
            }
            Lookup::Found(service)
                if !section_name.is_empty() && service.spec.ports.iter().all(|port| port.name != *section_name) =>
            {
                context.report(
                    finding("sectionName", format!("has no port named {section_name}"))
                        .key(format!("{name}/{section_name}"))
                        .evidence(format!("it has {}", list(&service.spec.ports)))
                        .fix("use the name of one of its ports, or remove sectionName"),
                )
            }
            _ => {}
        }
    }
    for (index, reference) in
        policy.spec.validation.ca_certificate_refs.iter().enumerate().filter(|(_, each)| each.group.is_empty())
    {
        let field = FieldPath::of("spec.validation.caCertificateRefs").index(index).key("name");
        context.report_all(match reference.kind.as_str() {
            "ConfigMap" => authority(view.config_maps(), |map| map.data.has(KEY), (namespace, &reference.name), field),
            "Secret" => authority(view.secrets(), |secret| secret.data.has(KEY), (namespace, &reference.name), field),
            _ => None,
        });
    }
}

fn authority<T>(
    objects: Reader<T>,
    has_key: fn(&T) -> bool,
    (namespace, name): (&str, &str),
    field: FieldPath,
) -> Option<Finding> {
    let kind = objects.kind;
    let view = objects.view();
    let finding =
        |fault: &str| Finding::waits(field, format!("will fail every request to its backend: {kind} {name} {fault}"));
    let finding = match objects.get(namespace, name) {
        Lookup::Absent if name != "kube-root-ca.crt" => {
            unless_made(absent(finding("does not exist"), objects, namespace, name), kind, namespace, name, view)
        }
        Lookup::Found(object) if !has_key(object) => {
            finding("has no key ca.crt").key(name).fix("put the CA certificate under the key ca.crt")
        }
        _ => return None,
    };
    if kind != Kind::Secret || !is_promised(namespace, name, view) { Some(finding) } else { None }
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    fn policy(target: &str) -> String {
        let validation = "validation: {caCertificateRefs: [{kind: ConfigMap, name: site}]}";
        object(
            VERSION,
            "BackendTLSPolicy",
            "web",
            &format!("spec: {{targetRefs: [{{kind: Service, {target}}}], {validation}}}"),
        )
    }

    #[test]
    fn it_needs_its_service_and_its_authority() {
        let here = service("web", "ports: [{name: https, port: 443}]") + &site(&["ca.crt"]);
        assert_says(&caught(RULE.id, &here, &policy("name: api")), &["Waits Warn", "Service api does not exist"]);
        assert_says(&caught(RULE.id, &here, &policy("name: web, sectionName: '443'")), &["no port named 443"]);
        assert_says(&caught(RULE.id, &here.edit("ca.crt", "ca.pem"), &policy("name: web")), &["no key ca.crt"]);
        assert_says(&caught(RULE.id, &web(), &policy("name: web")), &["ConfigMap site does not exist"]);
        assert_quiet(RULE.id, &here, &policy("name: web, sectionName: https"));
    }
}
