use std::collections::BTreeSet;

use foregate_model::kinds::volume::Volume;
use foregate_model::values::quantity::Quantity;
use foregate_model::{Aspect, Finding};

use crate::analysis::kubelet::by_kubelet;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/huge-pages",
    summary: "A volume of huge pages does not match what the pod requests",
    documentation: "\
The kubelet takes the page size of an `emptyDir` with `medium: HugePages` from the pod's requests, so the pod must \
request exactly one size. With `medium: HugePages-2Mi`, it must request that size. Otherwise the volume cannot be \
mounted, and the pod stays in ContainerCreating. The test node has no huge pages, so the cases that request some \
follow the kubelet's `pkg/volume/emptydir/empty_dir.go` alone.

Request the pages under `resources.limits`, and name the size in `medium` if there are several.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    if !pods.spec.volumes.iter().any(|volume| page_size(volume).is_some()) {
        return;
    }
    let pod = pods.pending_pod();
    let lists = pod.containers.iter().chain([&pod.pod_level]).flat_map(|each| [&each.requests, &each.limits]);
    let sizes =
        lists.flat_map(|amounts| amounts.keys()).filter_map(|name| name.strip_prefix("hugepages-")?.parse().ok());
    let requested: BTreeSet<Quantity> = sizes.collect();
    for (index, volume) in pods.spec.used_volumes() {
        let (fault, fix) = match page_size(volume) {
            Some("") if requested.is_empty() => {
                ("the pod requests none".to_owned(), "add a limit such as hugepages-2Mi".to_owned())
            }
            Some("") if requested.len() > 1 => {
                ("the pod requests several sizes".to_owned(), "name the size, as in medium: HugePages-2Mi".to_owned())
            }
            Some(size) if size.parse().is_ok_and(|size| !requested.contains(&size)) => {
                (format!("the pod requests none of {size}"), format!("add a limit for hugepages-{size}"))
            }
            _ => continue,
        };
        let field = pods.workload.field("spec.volumes").index(index).then("emptyDir.medium");
        let outcome = format!("will stay in ContainerCreating: volume {} is of huge pages, and {fault}", volume.name);
        let finding = Finding::fails(field, outcome).key(&volume.name).fix(fix).stops_pods();
        context.report(by_kubelet(finding, Aspect::Size, context.view));
    }
}

/// Empty if the medium names none.
fn page_size(volume: &Volume) -> Option<&str> {
    Some(volume.empty_dir.as_ref()?.medium.strip_prefix("HugePages")?.trim_start_matches('-'))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn paged(medium: &str, limits: &str) -> String {
        let container =
            format!("volumeMounts: [{{name: pages, mountPath: /pages}}], resources: {{limits: {{{limits}}}}}");
        deployment("api", &container, &format!("volumes: [{{name: pages, emptyDir: {{medium: {medium}}}}}]"))
    }

    #[test]
    fn the_medium_must_pick_one_requested_size() {
        let (small, both) = ("hugepages-2Mi: 64Mi", "hugepages-2Mi: 64Mi, hugepages-1Gi: 1Gi");
        assert_says(&caught(RULE.id, "", &paged("HugePages", "")), &["Fails Deny", "requests none"]);
        assert_says(&caught(RULE.id, "", &paged("HugePages", both)), &["several sizes"]);
        assert_says(&caught(RULE.id, "", &paged("HugePages-1Gi", small)), &["none of 1Gi"]);
        assert_quiet(RULE.id, "", &paged("HugePages", small));
        assert_quiet(RULE.id, "", &paged("HugePages-1024Mi", both));
    }
}
