use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::list;
use foregate_model::{FieldPath, Kind, Object, Weight};

use super::symptom::seen;
use crate::analysis::chain;
use crate::analysis::health::endpoints::Endpoints;
use crate::analysis::health::{Health, PATIENCE};
use crate::analysis::route::Route;
use crate::analysis::scaling::Scaling;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/no-endpoints",
    summary: "A Service that takes traffic has no ready endpoint",
    documentation: "\
An Ingress, a route or a load balancer leads to the Service, and nothing stands behind it: its workloads are at zero \
replicas, it has selected no pod for five minutes, or none of its hand-written endpoints is ready. Where its pods are \
failing or starting, only they are reported. A workload that KEDA scales to zero is left alone.

Scale the workload up, or remove the route.",
    patches: &[],
    on: &[On::Status(&[Kind::Service], check)],
};

const CAUSES: &[&str] = rule_names![
    "service/selector",
    "service/named-port",
    "service/target-port",
    "service/no-selector",
    "reference/endpoint-slice",
];

fn check(object: &Object, context: &mut Context) {
    let (Object::Service(service), view) = (object, context.view) else { return };
    let meta = &service.metadata;
    let routes = Route::to(service, view);
    let is_needed = service.is_load_balancer() || !routes.is_empty();
    if !is_needed || service.is_external_name() || meta.creation_timestamp.is_none() {
        return;
    }
    let used = || service.spec.ports.iter().filter(|port| routes.iter().any(|route| route.port.matches(port)));
    let endpoints = used()
        .map(|port| Endpoints::of(service, Some(port), view))
        .min()
        .unwrap_or_else(|| Endpoints::of(service, None, view));
    if endpoints.is_some_and(|each| each.ready > 0) {
        return;
    }
    let selected = if service.selects_pods() {
        Some(view.workloads_matching(&meta.namespace, &service.spec.selector))
    } else {
        None
    };
    let is_all = selected.as_ref().is_none_or(|each| each.is_complete);
    let workloads: Vec<Health> = selected
        .into_iter()
        .flatten()
        .filter(|each| each.serves() || each.kind == Kind::Pod)
        .map(|each| Health::counted(each, view))
        .collect();
    let is_settled = endpoints.is_some() && view.clock().since(meta.creation_timestamp) >= PATIENCE;
    let (why, fix, weight) = match workloads.as_slice() {
        [] if !service.selects_pods() => {
            let has_some = endpoints.is_some_and(|each| each.all > 0);
            let why = if has_some { "none of its own is ready" } else { "none was given to it" };
            (
                why.to_owned(),
                "give it an EndpointSlice with a ready address".to_owned(),
                if has_some { Weight::Fault } else { Weight::Confirms },
            )
        }
        [] if endpoints.is_some_and(|each| each.all == 0) => {
            let why = format!("no pod has the labels {}", service.spec.selector);
            (
                why,
                "correct the selector, or deploy its workload".to_owned(),
                if is_settled { Weight::Fault } else { Weight::Confirms },
            )
        }
        [_, ..] if is_all && workloads.iter().all(|each| each.wanted == 0 && each.ready == 0) => {
            let wakes =
                |each: &Workload| Scaling::all_of(each, view).iter().any(|scaler| scaler.kind == Kind::ScaledObject);
            if workloads.iter().any(|each| wakes(each.workload)) {
                return;
            }
            let names = list(workloads.iter().map(|each| each.workload.id()));
            (
                format!("{names} is at zero replicas"),
                format!("scale {names} up, or remove what routes to it"),
                Weight::Fault,
            )
        }
        all if endpoints.is_some_and(|each| each.all == 0) && all.iter().any(|each| each.ready > 0) => {
            ("its ready pods are not listed for the port".to_owned(), String::new(), Weight::Confirms)
        }
        _ => return,
    };
    let finding = seen(FieldPath::of("spec.selector"), format!("has no ready endpoint: {why}")).fix(fix).weight(weight);
    context.report(finding.all_evidence(chain::routes_to_empty(service, view)).explained_by(CAUSES));
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::testing::status::*;
    use crate::rules::testing::{assert_says, object, scaled_object, service};

    fn front(spec: &str) -> String {
        made("11:00", &service("api", &format!("type: LoadBalancer, ports: [{{port: 80}}], {spec}")))
            .edit_first("metadata", "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}, metadata")
    }

    #[test]
    fn zero_replicas_are_a_fault_unless_nothing_leads_there_or_keda_wakes_them() {
        let idle = front("selector: {app: api}") + &app("", "").edit("replicas: 1", "replicas: 0");
        assert_says(
            &observed(RULE.id, &idle),
            &["Service default/api has no ready endpoint: Deployment default/api is at zero replicas"],
        );
        assert_no_symptom(&idle.edit("LoadBalancer,", "ClusterIP,"));
        assert_no_symptom(&(idle + &scaled_object("")));
        assert_no_symptom(
            &(front("selector: {app: api}") + &app("", "") + &young(&pod("a", &waiting("ContainerCreating", "")))),
        );
    }

    #[test]
    fn hand_written_endpoints_must_be_ready() {
        let slice = |ready| {
            let name = "api-1, labels: {kubernetes.io/service-name: api}";
            front("")
                + &object(
                    "discovery.k8s.io/v1",
                    "EndpointSlice",
                    name,
                    &format!("endpoints: [{{conditions: {{ready: {ready}}}}}]"),
                )
        };
        assert_says(&observed(RULE.id, &slice(false)), &["none of its own is ready"]);
        assert_no_symptom(&slice(true));
    }
}
