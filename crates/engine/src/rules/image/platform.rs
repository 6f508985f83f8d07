use std::collections::BTreeSet;

use foregate_cluster::View;
use foregate_model::findings::repair::{Edit, Patch, Repair};
use foregate_model::kinds::image::facts::Platform;
use foregate_model::kinds::node::{ARCH, OS};
use foregate_model::values::text::list;
use foregate_model::{Aspect, Doubt, Finding, Kind};

use crate::analysis::images::Pulled;
use crate::analysis::kubelet::by_runtime;
use crate::analysis::platforms;
use crate::analysis::platforms::Place;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "image/platform",
    summary: "A pod can be placed on a node that its image is not built for",
    documentation: "\
The scheduler does not look at images. A node that finds no build for its system and architecture in an image's index \
leaves the pod in `ImagePullBackOff`. The rule looks at every node, NodePool and node group that the pod may land on, \
and at Fargate, which is linux/amd64. One that does not suit is enough to deny, since the pod then fails by chance.

It only warns of an image with a single build. The runtime starts that anywhere, and it nearly always crashes with \
\"exec format error\"; but its label can be wrong, and a node can have an emulator. It also only warns of a DaemonSet \
that suits some of its nodes, and of a NodePool that names no architecture.

Build the image for those platforms too, or keep the pod off them. `foregate fix` adds the `nodeSelector`. The webhook \
does not, since the selector would outlast the image that needed it.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let built = || pods.images().iter().filter(|pulled| !pulled.image.builds.is_empty());
    let suits_all = |platform: &Platform| built().all(|pulled| pulled.image.runs_on(platform));
    if built().next().is_none() {
        return;
    }
    let places = platforms::unless_all_suit(pods, suits_all, context.view);
    let repair = selector(&places, &suits_all, pods);
    for pulled in built() {
        let (suiting, others): (Vec<&Place>, Vec<&Place>) =
            places.iter().partition(|place| pulled.image.runs_on(&place.platform));
        if !others.is_empty() {
            context.report(finding(pulled, &others, !suiting.is_empty(), pods, context.view).repair(repair.clone()));
        }
    }
}

fn finding(pulled: &Pulled, faulty: &[&Place], has_other: bool, pods: &Pods, view: View) -> Finding {
    let name = &pulled.container.name;
    let image = pulled.image;
    let built = list(BTreeSet::from_iter(image.builds.iter().map(|build| &build.platform)));
    let lacking = list(BTreeSet::from_iter(faulty.iter().map(|place| &place.platform)));
    let effect = if image.is_index { "stay in ImagePullBackOff" } else { "crash with \"exec format error\"" };
    let will = if has_other { "may" } else { "will" };
    let outcome =
        format!("{will} {effect}: the image of container {name} is for {built}, and it can be placed on {lacking}");
    let cure = if has_other { "keep the pod off them with a nodeSelector" } else { "give the pod nodes that suit it" };
    let because = |holds: bool, why: &str| if holds { Some(why.to_owned()) } else { None };
    let is_running = view
        .workload(pods.workload.kind, pods.workload.namespace(), &pods.workload.metadata.name)
        .found()
        .is_some_and(|stored| {
            stored.is_up() && stored.pod().all_containers().any(|(_, each)| each.image == pulled.container.image)
        });
    let finding = Finding::fails(pods.workload.container_field(pulled.at, "image"), outcome)
        .note(format!("only for {built}"))
        .key(name)
        .all_evidence(faulty.iter().take(4).map(|place| format!("{}: {}", place.name, place.platform)))
        .fix(format!("build the image for {lacking} too, or {cure}"))
        .doubt(
            Doubt::Unseen,
            because(
                faulty.iter().all(|place| !place.is_sure),
                "no architecture is named for those new nodes, and their machine image may allow only one",
            ),
        )
        .doubt(
            Doubt::Unseen,
            because(
                !pods.pending_pod().is_on_fargate() && !pods.pending_pod().has_default_scheduler(),
                "its own scheduler may choose other nodes",
            ),
        )
        .doubt(
            Doubt::Harmless,
            because(is_running && !has_other, "its pods are ready with this image, so those nodes seem able to run it"),
        )
        .doubt(
            Doubt::Unproven,
            because(!image.is_index, "an image with a single build can be mislabelled, or run under an emulator"),
        )
        .doubt(
            Doubt::Partial,
            because(has_other && pods.workload.kind == Kind::DaemonSet, "its pods on the other nodes will run"),
        );
    let finding = Finding { stops_pods: !has_other, ..finding }.depends_on(Aspect::Placement);
    by_runtime(pulled.unless_other(finding, view), view)
}

/// The fewest labels that keep the pod to just those places that suit all its images.
fn selector(places: &[Place], suits: &dyn Fn(&Platform) -> bool, pods: &Pods) -> Option<Repair> {
    let good = &places.iter().find(|place| place.is_sure && suits(&place.platform))?.platform;
    let labels = |platform: &Platform| [(ARCH, platform.architecture.clone()), (OS, platform.os.clone())];
    let chosen = [0..1, 1..2, 0..2].into_iter().find_map(|part| {
        let chosen = labels(good).get(part)?.to_vec();
        let is_selected = |place: &Place| chosen.iter().all(|label| labels(&place.platform).contains(label));
        if !places.iter().all(|place| is_selected(place) == suits(&place.platform)) {
            return None;
        }
        Some(chosen.clone())
    })?;
    let is_free = |(key, value): &(&str, String)| !value.is_empty() && !pods.spec.node_selector.has(key);
    let summary =
        format!("added {} to the nodeSelector", list(chosen.iter().map(|(key, value)| format!("{key}: {value}"))));
    let edit = |(key, value): &(&str, String)| {
        Edit::Set(pods.workload.field("spec.nodeSelector").key(key), value.as_str().into())
    };
    if !chosen.iter().all(is_free) {
        return None;
    }
    Some(Repair::patch(Patch::PlatformSelector, summary, chosen.iter().map(edit).collect()))
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::*;
    use super::RULE;
    use crate::rules::testing::*;

    fn machine(name: &str, os: &str, architecture: &str) -> String {
        node(name, &format!("kubernetes.io/os: {os}, kubernetes.io/arch: {architecture}"), "")
    }

    fn repair(cluster: &str, app: &str) -> Option<String> {
        findings(RULE.id, cluster, app).remove(0).finding.repair.map(|repair| repair.summary)
    }

    #[test]
    fn every_node_that_the_pod_can_have_needs_a_build() {
        let (intel, graviton) = (machine("a", "linux", "amd64"), machine("b", "linux", "arm64"));
        let (app, amd64) = (deployment("api", "", ""), built_for(&["linux/amd64"]));
        assert_says(&caught(RULE.id, &(amd64.clone() + &graviton), &app), &["Fails Deny", "will stay in ImagePull"]);
        assert_eq!(repair(&(amd64.clone() + &graviton), &app), None);
        let mixed = amd64.clone() + &intel + &graviton;
        assert_says(&caught(RULE.id, &mixed, &app), &["Fails Deny", "may stay", "node b: linux/arm64"]);
        assert_eq!(repair(&mixed, &app).unwrap(), "added kubernetes.io/arch: amd64 to the nodeSelector");
        assert_quiet(RULE.id, &mixed, &deployment("api", "", "nodeSelector: {kubernetes.io/arch: amd64}"));
        let tainted = graviton.edit("spec: {", "spec: {taints: [{key: arm, effect: NoSchedule}]");
        assert_quiet(RULE.id, &(amd64.clone() + &intel + &tainted), &app);
        assert_quiet(RULE.id, &(built_for(&["linux/386", "linux/arm64"]) + &intel + &graviton), &app);
        assert_quiet(RULE.id, &(amd64.clone() + &node("c", "", "")), &app);
        let with_windows = amd64 + &intel + &machine("w", "windows", "amd64");
        assert_eq!(repair(&with_windows, &app).unwrap(), "added kubernetes.io/os: linux to the nodeSelector");
        let daemon = app.edit("Deployment", "DaemonSet");
        assert_says(&caught(RULE.id, &mixed, &daemon), &["Fails Warn", "other nodes will run"]);
    }

    #[test]
    fn a_single_build_only_warns() {
        let (cluster, app) = (configured("") + &machine("b", "linux", "arm64"), deployment("api", "", ""));
        assert_says(&caught(RULE.id, &cluster, &app), &["Fails Warn", "exec format error", "mislabelled"]);
        assert_says(&caught(RULE.id, &(cluster + &ready(&app)), &app), &["Suspect Warn", "pods are ready"]);
    }

    #[test]
    fn a_pool_counts_with_what_it_could_launch() {
        let with_pool = |key: &str, values: &str| {
            let requirements =
                format!("requirements: [{{key: {key}, operator: In, values: [{values}]}}], nodeClassRef");
            built_for(&["linux/amd64"]) + &any_pool().edit("nodeClassRef", &requirements)
        };
        let app = deployment("api", "", "");
        let both = with_pool("kubernetes.io/arch", "amd64, arm64");
        assert_says(&caught(RULE.id, &both, &app), &["Fails Deny", "NodePool general"]);
        assert!(repair(&both, &app).is_some());
        let family = |families| with_pool("karpenter.k8s.aws/instance-family", families);
        assert_says(&caught(RULE.id, &family("m7g"), &app), &["Fails Deny", "will stay"]);
        assert_says(&caught(RULE.id, &family("m7g, m5"), &app), &["Suspect Warn", "no architecture is named"]);
        assert_quiet(RULE.id, &family("m5"), &app);
        assert_quiet(RULE.id, &with_pool("kubernetes.io/arch", "amd64"), &app);
    }

    #[test]
    fn fargate_is_amd64() {
        let app = deployment("api", "", "schedulerName: fargate-scheduler");
        assert_says(&caught(RULE.id, &built_for(&["linux/arm64"]), &app), &["Fails Deny", "Fargate: linux/amd64"]);
        assert_quiet(RULE.id, &(built_for(&["linux/amd64"]) + &machine("b", "linux", "arm64")), &app);
    }
}
