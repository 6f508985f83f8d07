use foregate_model::kinds::scaler::Usage;
use foregate_model::values::text::list;
use foregate_model::{Aspect, Doubt, Finding};

use crate::analysis::mutators::sidecar::gets_sidecar;
use crate::analysis::placement::scheduling::pending_pod;
use crate::analysis::scaling::Scaling;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "scaling/requests",
    summary: "An autoscaler measures utilisation, and the pods have no request to measure it by",
    documentation: "\
Utilisation is a share of the request, so every container that runs must request the resource, sidecars included. \
Otherwise the HPA says \"missing request\", and never scales by that metric. A limit, a LimitRange's default and a \
pod-level request all count. A metric of a container that the pods do not have is reported too. The cure lies in the \
workload, so this is never denied.

Give each container a request, or measure one container with a `ContainerResource` metric.",
    patches: &[],
    on: &[On::Scaling(check)],
};

fn check(scaling: Scaling, context: &mut Context) {
    let view = context.view;
    let Some(workload) = scaling.target(view).found().filter(|each| !each.pod().containers.is_empty()) else { return };
    let pod = pending_pod(workload, view);
    let running = || {
        pod.spec
            .all_containers()
            .zip(&pod.containers)
            .filter(|(((list, _), each), _)| *list == "containers" || each.is_sidecar())
    };
    for (index, Usage { resource, container, is_share }) in scaling.scaler.usages(scaling.kind) {
        let mut measured = running().filter(|((_, each), _)| container.is_empty() || each.name == container).peekable();
        let (why, fix) = match measured.peek() {
            None => (
                format!("has no container {container}"),
                format!("name one of its containers: {}", list(running().map(|((_, each), _)| &each.name))),
            ),
            _ if !is_share || container.is_empty() && pod.pod_level.requests.has(resource) => continue,
            _ => {
                let Some(((_, bare), _)) = measured.find(|(_, amounts)| !amounts.requests.has(resource)) else {
                    continue;
                };
                (
                    format!("requests no {resource} for container {}", bare.name),
                    format!("give container {} a {resource} request", bare.name),
                )
            }
        };
        let mut finding = Finding::fails(
            scaling.metric_field(index),
            format!("will never scale by {resource}: {} {why}", workload.id()),
        )
        .key(format!("{resource}/{container}"))
        .fix(fix)
        .depends_on(Aspect::Size)
        .doubted(Doubt::Elsewhere)
        .doubt(
            Doubt::Sidecar,
            (!container.is_empty() && gets_sidecar(workload, view))
                .then(|| "an injected sidecar may have that name".to_owned()),
        );
        finding.peers = vec![workload.id()];
        context.report(finding);
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    const REQUESTED: &str = "resources: {requests: {cpu: 100m}}";

    #[test]
    fn every_running_container_needs_a_request() {
        let beside = deployment("api", REQUESTED, "initContainers: [{name: proxy, restartPolicy: Always}]");
        assert_says(&caught(RULE.id, &beside, &hpa("")), &["Fails Warn", "no cpu for container proxy"]);
        assert_quiet(RULE.id, &beside.edit(", restartPolicy: Always", ""), &hpa(""));
        assert_quiet(RULE.id, &deployment("api", "resources: {limits: {cpu: 1}}", ""), &hpa(""));
        let of = |name: &str| {
            hpa(&format!(
                "metrics: [{{type: ContainerResource, containerResource: {{name: cpu, container: {name}, target: {{type: Utilization}}}}}}]"
            ))
        };
        assert_quiet(RULE.id, &beside, &of("main"));
        assert_says(&caught(RULE.id, &beside, &of("app")), &["has no container app"]);
    }

    #[test]
    fn an_amount_needs_none() {
        let by = |measure: &str| scaled_object(&format!("triggers: [{{type: memory, metricType: {measure}}}]"));
        assert_says(&caught(RULE.id, &deployment("api", REQUESTED, ""), &by("Utilization")), &["no memory"]);
        assert_quiet(RULE.id, &deployment("api", REQUESTED, ""), &by("AverageValue"));
    }
}
