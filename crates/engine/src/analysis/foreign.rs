//! What becomes of a finding on a platform that differs in something that the finding rests on.

use foregate_cluster::View;
use foregate_model::findings::platform::{Basis, ForeignPlatform};
use foregate_model::kinds::node::OS;
use foregate_model::values::selector::NodeTerm;
use foregate_model::{Doubt, Finding, Labels};

use super::pods::Pods;

/// How a platform differs from plain Kubernetes.
struct Difference {
    platform: ForeignPlatform,
    bases: &'static [Basis],
    /// Why the finding only warns there. `None` if it is no fault at all there.
    why: Option<&'static str>,
}

const DIFFERENCES: &[Difference] = &[
    Difference { platform: ForeignPlatform::Windows, bases: &[Basis::Linux], why: None },
    // Its SecurityContextConstraints fill in the user and the security context, before Pod Security looks.
    Difference { platform: ForeignPlatform::OpenShift, bases: &[Basis::SecurityAsWritten], why: None },
    Difference {
        platform: ForeignPlatform::OpenShift,
        bases: &[Basis::ImageAsWritten],
        why: Some("on OpenShift, an ImageStream or a trigger may replace the image"),
    },
    Difference {
        platform: ForeignPlatform::VCluster,
        bases: &[Basis::Scheduler, Basis::Kubelet],
        why: Some("vCluster makes these nodes up, and the host cluster runs the pod on nodes that cannot be seen"),
    },
    Difference {
        platform: ForeignPlatform::VirtualKubelet,
        bases: &[Basis::Kubelet],
        why: Some("it may run on a virtual node, which starts pods in its own way"),
    },
    Difference {
        platform: ForeignPlatform::CriO,
        bases: &[Basis::Runc],
        why: Some("this is known of runc, and CRI-O starts containers with crun"),
    },
];

/// The finding as it holds where these pods run, or `None` if it is no fault there.
pub(crate) fn on_their_platform(mut finding: Finding, pods: &Pods, view: View) -> Option<Finding> {
    for difference in DIFFERENCES {
        let rests_on_it = difference.bases.iter().any(|basis| finding.established_on.contains(basis));
        if rests_on_it && applies(difference.platform, pods, view) {
            finding = finding.doubt(Doubt::Unseen, Some(difference.why?.to_owned()));
        }
    }
    // A sandbox such as gVisor or Kata sets up its mounts in its own way.
    let class = &pods.spec.runtime_class_name;
    if finding.established_on.contains(&Basis::Runc) && !class.is_empty() {
        let why = format!("the runtime of RuntimeClass {class} may behave otherwise");
        finding = finding.doubt(Doubt::Unproven, Some(why));
    }
    Some(finding)
}

fn applies(platform: ForeignPlatform, pods: &Pods, view: View) -> bool {
    match platform {
        ForeignPlatform::Windows => are_for_windows(pods, view),
        // These are the whole cluster's.
        ForeignPlatform::OpenShift | ForeignPlatform::VCluster => view.has_nodes_of(platform),
        ForeignPlatform::VirtualKubelet | ForeignPlatform::CriO => {
            view.has_nodes_of(platform) && pods.eligible_nodes().nodes.iter().any(|node| platform.runs_on(node))
        }
    }
}

/// Whether the pods can run only on Windows: by their own word, their RuntimeClass, their affinity or the nodes' labels.
pub(crate) fn are_for_windows(pods: &Pods, view: View) -> bool {
    let spec = pods.spec;
    if let Some(os) = &spec.os {
        return os.name == "windows";
    }
    let class = view.runtime_classes().named(&spec.runtime_class_name).found();
    if selects_windows(&spec.node_selector)
        || class.is_some_and(|class| selects_windows(&class.scheduling.node_selector))
    {
        return true;
    }
    let terms = spec.affinity.node_affinity.required.as_ref().map_or(&[][..], |required| &required.node_selector_terms);
    if !terms.is_empty() && terms.iter().all(rules_out_linux) {
        return true;
    }
    if !view.has_nodes_of(ForeignPlatform::Windows) {
        return false;
    }
    let nodes = &pods.eligible_nodes().nodes;
    !nodes.is_empty() && nodes.iter().all(|node| ForeignPlatform::Windows.runs_on(node))
}

const WINDOWS_BUILD: &str = "node.kubernetes.io/windows-build";

fn is_os_label(key: &str) -> bool {
    key == OS || key == "beta.kubernetes.io/os"
}

fn selects_windows(selector: &Labels) -> bool {
    selector.iter().any(|(key, value)| is_os_label(key) && value == "windows" || key == WINDOWS_BUILD)
}

fn rules_out_linux(term: &NodeTerm) -> bool {
    term.match_expressions.iter().any(|each| {
        is_os_label(&each.key) && !each.allows(Some("linux")) || each.key == WINDOWS_BUILD && !each.allows(None)
    })
}

#[cfg(test)]
mod tests {
    use crate::rules::testing::*;

    const SCRIPT: &str = "container/script";

    fn running_script(pod: &str) -> String {
        let container = "command: [/s/run.cmd], volumeMounts: [{name: s, mountPath: /s}]";
        deployment("api", container, &format!("volumes: [{{name: s, configMap: {{name: site}}}}], {pod}"))
    }

    #[test]
    fn a_pod_may_be_kept_on_windows_in_many_ways() {
        let class = "scheduling: {nodeSelector: {kubernetes.io/os: windows}}";
        let stored = site(&["run.cmd"])
            + &node("a", "kubernetes.io/os: linux", "")
            + &node("b", "kubernetes.io/os: windows, pool: iis", "")
            + &object("node.k8s.io/v1", "RuntimeClass", "win", class);
        let affinity = |operator: &str, os: &str| {
            let term =
                format!("{{matchExpressions: [{{key: kubernetes.io/os, operator: {operator}, values: [{os}]}}]}}");
            format!(
                "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}}}}}"
            )
        };
        for pod in [
            "runtimeClassName: win",
            "nodeSelector: {pool: iis}",
            &affinity("In", "windows"),
            &affinity("NotIn", "linux"),
        ] {
            assert_quiet(SCRIPT, &stored, &running_script(pod));
        }
        assert_says(&caught(SCRIPT, &stored, &running_script(&affinity("In", "linux, windows"))), &["Fails Deny"]);
    }

    #[test]
    fn openshift_fills_in_the_security_context_and_may_replace_the_image() {
        let restricted =
            object("v1", "Namespace", "default, labels: {pod-security.kubernetes.io/enforce: restricted}", "");
        let openshift = node("a", "node.openshift.io/os_id: rhcos", "") + &restricted;
        assert_quiet("rollout/pod-security", &openshift, &deployment("api", "", ""));
        let on_the_host = deployment("api", "", "hostNetwork: true");
        assert_says(&caught("rollout/pod-security", &openshift, &on_the_host), &["Fails Deny"]);
        let triggered = deployment("api", "", "").edit("image: api", "image: FROM_STREAM");
        assert_says(&caught("container/image-name", &openshift, &triggered), &["Suspect Warn", "ImageStream"]);
    }

    #[test]
    fn made_up_nodes_prove_nothing() {
        let large = deployment("api", "resources: {requests: {cpu: 24}}", "");
        let fake = node("a", "vcluster.loft.sh/fake-node: 'true'", "");
        assert_says(&caught("schedule/too-large", &fake, &large), &["Suspect Warn", "vCluster"]);
    }

    #[test]
    fn another_runtime_counts_only_where_the_pod_may_land() {
        let over_etc = mounting("{name: site, mountPath: /etc}", "{name: site, configMap: {name: site}}");
        let crio = node_with("b", "nodeInfo: {containerRuntimeVersion: 'cri-o://1.34.1'}");
        let stored = site(&["page"]) + &node("a", "", "");
        assert_says(&caught("container/mount-path", &(stored.clone() + &crio), &over_etc), &["Suspect Warn", "crun"]);
        let tainted = crio.edit("spec: {", "spec: {taints: [{key: other, effect: NoSchedule}]");
        assert_says(&caught("container/mount-path", &(stored + &tainted), &over_etc), &["Fails Deny"]);
    }
}
