use foregate_model::kinds::pod::PodSpec;
use foregate_model::values::sysctl;
use foregate_model::values::sysctl::Namespace;
use foregate_model::{Aspect, Finding, Verdict};

use crate::analysis::kubelet::by_kubelet;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/sysctl",
    summary: "The kubelet does not allow a sysctl of a pod",
    documentation: "\
The kubelet rejects such a pod with `SysctlForbidden`, and its controller makes new ones without end.

- A sysctl of the whole node, such as `vm.max_map_count`, can never be set by a pod. Neither can a network or IPC \
sysctl of a pod that shares that namespace with the node. These are denied.
- Any other that is not on the safe list of the cluster's version needs the kubelet's `allowedUnsafeSysctls`. That \
cannot be seen, so the verdict is `suspect`, and the rule is quiet if the workload already runs with the sysctl.

Set a node's sysctl in the node's own configuration, or allow an unsafe one on the nodes that run the pod.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let spec = pods.spec;
    let view = context.view;
    for (index, written) in names(spec).enumerate() {
        let name = sysctl::dotted(written);
        let finding = |verdict, why: &str| {
            let field = pods.workload.field("spec.securityContext.sysctls").index(index).key("name");
            Finding::new(verdict, field, format!("will be rejected with SysctlForbidden: {name} {why}")).key(&name)
        };
        let shared = |switch: &str| {
            finding(Verdict::Fails, &format!("would change the node, since the pod has {switch}"))
                .fix(format!("remove the sysctl or {switch}"))
        };
        let has_run = || context.running(pods.workload).is_some_and(|old| names(old.pod()).any(|each| each == written));
        let finding = match sysctl::namespace_of(&name) {
            None => finding(Verdict::Fails, "belongs to the whole node, and no pod can set it")
                .fix("set it in the node's configuration, or from a privileged init container"),
            Some(Namespace::Network) if spec.host_network => shared("hostNetwork"),
            Some(Namespace::Ipc) if spec.host_ipc => shared("hostIPC"),
            _ if sysctl::is_safe(&name, *view.possible_versions().end()) || has_run() => continue,
            _ => finding(Verdict::Suspect, "is not on the kubelet's safe list")
                .evidence("a kubelet allows it only if its allowedUnsafeSysctls has it, which cannot be seen from here")
                .fix(format!("add {name} to allowedUnsafeSysctls on the nodes that run the pod, or remove it")),
        };
        context.report(by_kubelet(finding.stops_pods(), Aspect::Security, view));
    }
}

fn names(spec: &PodSpec) -> impl Iterator<Item = &str> {
    spec.security_context.iter().flat_map(|security| &security.sysctls).map(|each| each.name.as_str())
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn setting(name: &str, pod: &str) -> String {
        deployment("api", "", &format!("securityContext: {{sysctls: [{{name: {name}, value: '1'}}]}}, {pod}"))
    }

    #[test]
    fn what_would_change_the_node_is_denied() {
        assert_says(&caught(RULE.id, "", &setting("vm.max_map_count", "")), &["Fails Deny", "whole node"]);
        let safe = "net/ipv4/tcp_syncookies";
        assert_says(&caught(RULE.id, "", &setting(safe, "hostNetwork: true")), &["Fails Deny", "hostNetwork"]);
        assert_quiet(RULE.id, "", &setting(safe, "hostIPC: true"));
        assert_says(&caught(RULE.id, "", &setting("kernel.shm_rmid_forced", "hostIPC: true")), &["hostIPC"]);
    }

    #[test]
    fn an_unsafe_one_warns_until_it_is_seen_to_run() {
        let tuned = setting("net.core.somaxconn", "");
        assert_says(&caught(RULE.id, &tuned, &tuned), &["Suspect Warn", "allowedUnsafeSysctls"]);
        assert_quiet(RULE.id, &ready(&tuned), &tuned);
    }

    #[test]
    fn the_safe_list_is_that_of_the_version() {
        let tuned = setting("net.ipv4.tcp_rmem", "");
        assert_says(&caught(RULE.id, &node_with("a", "nodeInfo: {kubeletVersion: v1.28.1}"), &tuned), &["Suspect"]);
        assert_quiet(RULE.id, &node_with("a", "nodeInfo: {kubeletVersion: v1.32.1}"), &tuned);
    }
}
