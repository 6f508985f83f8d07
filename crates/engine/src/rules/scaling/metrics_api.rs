use foregate_model::{Doubt, Finding};

use crate::analysis::absence::may_be_hand_written;
use crate::analysis::scaling::Scaling;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "scaling/metrics-api",
    summary: "Nothing serves the metrics that an autoscaler reads",
    documentation: "\
CPU and memory come from metrics-server, which EKS does not install by itself in every cluster. `Pods` and `Object` \
metrics need an adapter that serves `custom.metrics.k8s.io`, and `External` ones `external.metrics.k8s.io`. Without \
the APIService, the autoscaler shows `<unknown>`. The verdict is `waits`, or `suspect` against a `--cluster` file \
that has no APIService at all.

Install metrics-server, or the adapter.",
    patches: &[],
    on: &[On::Scaling(check)],
};

fn check(scaling: Scaling, context: &mut Context) {
    let view = context.view;
    let spec = &scaling.scaler.spec;
    let of_resources = scaling.scaler.usages(scaling.kind).map(|(at, _)| (at, "metrics.k8s.io", "metrics-server"));
    let of_adapters = spec.metrics.iter().enumerate().filter_map(|(at, metric)| match metric.source.as_str() {
        "Pods" | "Object" => Some((at, "custom.metrics.k8s.io", "a metrics adapter")),
        "External" => Some((at, "external.metrics.k8s.io", "a metrics adapter")),
        _ => None,
    });
    for (index, group, server) in of_resources.chain(of_adapters) {
        let mut served = view.api_services().watched();
        if !served.is_complete
            || served.any(|each| each.spec.group == group)
            || view.workloads_running(server).next().is_some()
        {
            continue;
        }
        let is_untold = may_be_hand_written(view) && view.api_services().watched().next().is_none();
        context.report_once(
            Finding::waits(scaling.metric_field(index), format!("will get no metrics: no APIService serves {group}"))
                .key(group)
                .fix(format!("install {server}"))
                .doubted_if(is_untold, Doubt::Unseen),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn each_sort_of_metric_has_its_api() {
        let serving = |group: &str| {
            object("apiregistration.k8s.io/v1", "APIService", "any", &format!("spec: {{group: {group}}}"))
        };
        assert_says(&caught(RULE.id, &serving("apps"), &hpa("")), &["Waits Warn", "install metrics-server"]);
        assert_says(&caught(RULE.id, "", &hpa("")), &["Suspect Warn"]);
        assert_says(
            &caught(RULE.id, &serving("metrics.k8s.io"), &hpa("metrics: [{type: Pods}]")),
            &["custom.metrics.k8s.io"],
        );
        assert_quiet(RULE.id, &serving("metrics.k8s.io"), &hpa(""));
        assert_quiet(RULE.id, "", &scaled_object("triggers: [{type: kafka}]"));
    }
}
