use foregate_model::values::address;
use foregate_model::{Aspect, Finding};

use crate::analysis::pods::Pods;
use crate::analysis::symptom::{self, Failure};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "probe/service-host",
    summary: "A probe's `host` is the name of a Service",
    documentation: "\
The kubelet looks up `host` on the node, which does not ask the cluster's DNS. A few installers make it do so, so the \
verdict is `suspect`. Even there, a pod that probes its own Service never becomes ready, since a Service leads only \
to ready pods.

Remove `host`. To send a name to the program, set the header `Host` in `httpHeaders`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    for (at, container) in pods.spec.all_containers() {
        for (role, handler) in container.handlers() {
            let Some((method, dial)) = handler.dial().filter(|(_, dial)| !dial.host.is_empty()) else { continue };
            let Some(address) = address::in_value("host", &dial.host).next() else { continue };
            let service = || context.view.services().get(address.namespace_or(workload.namespace()), &address.service);
            if !address.is_qualified && service().found().is_none() {
                continue;
            }
            let name = &container.name;
            let symptom = symptom::of(role, Failure::Fails, container, workload);
            let outcome = format!(
                "{}: the {role} of container {name} dials {}, a name that the node cannot look up",
                symptom.text, dial.host
            );
            let finding = Finding::suspect(workload.container_field(at, role).key(method).key("host"), outcome)
                .key(format!("{name}/{role}"))
                .evidence("the kubelet runs it from the node, and only pods know the names of Services")
                .fix("remove host; to send that name to the program, set the header Host in httpHeaders")
                .depends_on(Aspect::Probes);
            context.report(Finding { stops_pods: symptom.stops_pods, ..finding });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn the_node_does_not_know_a_services_name() {
        let app =
            |host: &str| deployment("api", &format!("readinessProbe: {{httpGet: {{host: {host}, port: 80}}}}"), "");
        let front = service("api", "selector: {app: api}, ports: [{port: 80}]");
        assert_says(&caught(RULE.id, &front, &app("api")), &["Suspect Warn", "never become ready"]);
        assert_says(&caught(RULE.id, "", &app("db.data.svc.cluster.local")), &["cannot look up"]);
        assert_quiet(RULE.id, &front, &app("api.example.com"));
        assert_quiet(RULE.id, "", &app("api"));
    }
}
