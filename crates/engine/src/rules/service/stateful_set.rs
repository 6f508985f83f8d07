use foregate_cluster::Lookup;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::service::Service;
use foregate_model::kinds::workload::Workload;
use foregate_model::{FieldPath, Finding, Kind};

use crate::analysis::backends::Backends;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "service/stateful-set",
    summary: "A StatefulSet's serviceName is not a Service of its pods",
    documentation: "\
A pod of a StatefulSet gets the DNS name `POD.SERVICE` only from the Service that `serviceName` names, and only if that \
Service selects it, headless or not. Otherwise the members of a database cannot find each other. Many StatefulSets never use these names, \
so the verdict is `suspect`, and a single replica gets a finding only if a headless Service of another name selects it.

Name the headless Service in `serviceName`. The field is immutable, so an existing StatefulSet must be made again.",
    patches: &[],
    on: &[On::Workload(check_workload), On::Service(check_service)],
};

fn check_workload(pods: &Pods, context: &mut Context) {
    let set = pods.workload;
    let view = context.view;
    if set.kind != Kind::StatefulSet || set.spec.service_name.is_empty() {
        return;
    }
    let mut selecting = view.services_selecting(set.namespace(), set.pod_labels());
    let headless = selecting.find(|each| each.is_headless() && each.metadata.name != set.spec.service_name);
    let named = view.services().get(set.namespace(), &set.spec.service_name);
    if headless.is_none() && (set.replicas() < 2 || matches!(named, Lookup::Unknown)) {
        return;
    }
    if let Some(fault) = fault(set, named.found()) {
        let field = FieldPath::of("spec.serviceName");
        let repair = headless.map(|each| Repair::suggest(field.clone(), each.metadata.name.as_str()));
        let outcome =
            format!("will have no DNS names for its pods: its serviceName is {}, {fault}", set.spec.service_name);
        context.report(explained(Finding::suspect(field, outcome), set, headless).repair(repair));
    }
}

fn check_service(service: &Service, context: &mut Context) {
    let view = context.view;
    let Some(backends) = service.is_headless().then(|| Backends::of(service, view)).flatten() else { return };
    for set in backends.workloads.iter().filter(|each| each.kind == Kind::StatefulSet) {
        let name = &set.spec.service_name;
        if !name.is_empty()
            && *name != service.metadata.name
            && let Some(fault) = fault(set, view.services().get(set.namespace(), name).found())
        {
            let outcome =
                format!("will give no DNS names to the pods of {}: their serviceName is {name}, {fault}", set.id());
            let finding = explained(Finding::suspect(FieldPath::of("metadata.name"), outcome), set, Some(service));
            context.report(finding.contradicts(Kind::StatefulSet, &set.metadata).echo());
        }
    }
}

fn fault(set: &Workload, named: Option<&Service>) -> Option<&'static str> {
    match named {
        None => Some("and no Service has that name"),

        Some(service) if !set.pod_labels().includes(&service.spec.selector) => Some("which does not select them"),
        Some(_) => None,
    }
}

fn explained(finding: Finding, set: &Workload, headless: Option<&Service>) -> Finding {
    let name = &set.spec.service_name;
    let finding = finding.key(&set.metadata.name);
    match headless {
        Some(service) => finding.evidence(format!("the headless {} selects the pods", service.id())).fix(format!(
            "set serviceName: {}; the field is immutable, so an existing StatefulSet must be made again",
            service.metadata.name
        )),
        None => finding.fix(format!("give Service {name} `clusterIP: None` and the selector {}", set.pod_labels())),
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn set(name: &str, replicas: u32) -> String {
        deployment("db", "", "")
            .edit("Deployment", "StatefulSet")
            .edit("replicas: 1", &format!("replicas: {replicas}, serviceName: {name}"))
    }

    #[test]
    fn the_name_must_be_the_headless_service() {
        let peers = service("peers", "clusterIP: None, selector: {app: db}");
        assert_says(&caught(RULE.id, &peers, &set("db", 1)), &["Suspect Warn", "set serviceName: peers"]);
        assert_says(&caught(RULE.id, &set("db", 1), &peers), &["pods of StatefulSet default/db"]);
        assert_quiet(RULE.id, &peers, &set("peers", 3));
    }

    #[test]
    fn a_single_pod_needs_no_peers() {
        assert_says(&caught(RULE.id, "", &set("db", 3)), &["no Service has that name"]);
        assert_quiet(RULE.id, "", &set("db", 1));
    }

    #[test]
    fn a_service_with_a_cluster_ip_gives_the_names_too() {
        let selecting = |app: &str| service("db", &format!("selector: {{app: {app}}}"));
        assert_quiet(RULE.id, &selecting("db"), &set("db", 3));
        assert_says(&caught(RULE.id, &selecting("web"), &set("db", 3)), &["does not select them"]);
    }
}
