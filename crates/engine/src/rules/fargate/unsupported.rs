use foregate_cluster::View;
use foregate_model::values::quantity::is_extended;
use foregate_model::values::text::list;
use foregate_model::{Doubt, FieldPath, Finding};

use super::claims::{OR_EC2, if_claimed, pending};
use crate::analysis::pods::Pods;
use crate::rules::{On, Rule};

pub const RULE: Rule = Rule {
    id: "fargate/unsupported",
    summary: "A pod that Fargate takes asks for something that Fargate refuses",
    documentation: "\
Fargate admits the pod and leaves it Pending with \"Pod not supported on Fargate\", even if an EC2 node is free. It refuses \
`hostNetwork`, `hostPID`, `hostIPC`, `hostPort`, `hostIP`, privileged containers, added capabilities beyond the runtime's \
default set, GPUs and other devices, and Windows. `allowPrivilegeEscalation: true` has been reported as refused too, but \
not lately, so it is never denied.

Remove the setting, or keep the pod out of the profile.",
    patches: &[],
    on: &[On::Workload(|pods, context| if_claimed(pods, context, faults))],
};

/// A container has these anyway, so adding one asks for nothing.
const DEFAULT_CAPABILITIES: &str = "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_CHROOT";

pub fn faults(pods: &Pods, _: View) -> Vec<Finding> {
    let workload = pods.workload;
    let spec = pods.spec;
    let refused = |field: FieldPath, what: &str| {
        pending(field, format!("Fargate does not support {what}"))
            .note("not on Fargate")
            .fix(format!("remove it, {OR_EC2}"))
    };
    let is_windows = spec.os.as_ref().is_some_and(|os| os.name == "windows");
    let of_pod = [(spec.host_network, "hostNetwork"), (spec.host_pid, "hostPID"), (spec.host_ipc, "hostIPC")];
    let mut found: Vec<Finding> = of_pod
        .iter()
        .filter(|(is_set, _)| *is_set)
        .map(|(_, name)| refused(workload.field("spec").key(name), name))
        .collect();
    if is_windows {
        found.push(refused(workload.field("spec.os.name"), "Windows"));
    }
    for (at, container) in spec.all_containers() {
        let in_container = |field: &str, what: &str| {
            refused(workload.container_field(at, field), &format!("{what} (container {})", container.name))
        };
        if !spec.host_network && container.ports.iter().any(|port| port.host_port != 0 || !port.host_ip.is_empty()) {
            found.push(in_container("ports", "hostPort or hostIP"));
        }
        let asked = container.resources.limits.keys().chain(container.resources.requests.keys());
        // EKS adds its own to pods that have security groups, which Fargate does support.
        found.extend(
            asked
                .filter(|name| is_extended(name) && !name.starts_with("vpc.amazonaws.com/"))
                .take(1)
                .map(|name| in_container("resources", name)),
        );
        let Some(security) = &container.security_context else { continue };
        if security.privileged == Some(true) {
            found.push(in_container("securityContext.privileged", "privileged containers"));
        } else if security.allow_privilege_escalation == Some(true) {
            found.push(
                in_container("securityContext.allowPrivilegeEscalation", "allowPrivilegeEscalation: true")
                    .doubted(Doubt::Unproven),
            );
        }
        let mut added = security
            .capabilities
            .add
            .iter()
            .filter(|name| DEFAULT_CAPABILITIES.split(' ').all(|each| !each.eq_ignore_ascii_case(name)))
            .peekable();
        if added.peek().is_some() {
            found.push(in_container(
                "securityContext.capabilities.add",
                &format!("the added capability {}", list(added)),
            ));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::fargate::*;
    use crate::rules::testing::*;

    #[test]
    fn only_a_claimed_pod_is_refused() {
        for (container, pod, says) in [
            ("securityContext: {privileged: true}", "", "privileged"),
            ("securityContext: {capabilities: {add: [CHOWN, NET_ADMIN]}}", "", "capability NET_ADMIN"),
            ("ports: [{containerPort: 80, hostPort: 80}]", "", "hostPort"),
            ("resources: {limits: {nvidia.com/gpu: 1}}", "", "nvidia.com/gpu"),
            ("", "hostNetwork: true", "hostNetwork"),
        ] {
            let api = deployment("api", container, pod);
            assert_says(
                &caught(RULE.id, &claiming(), &api),
                &["Fails Deny", says, "Fargate profile apps takes the pod"],
            );
            assert_quiet(RULE.id, &claiming().edit("default", "shop"), &api);
        }
        assert_quiet(
            RULE.id,
            &claiming(),
            &deployment("api", "securityContext: {privileged: false, capabilities: {add: [NET_BIND_SERVICE]}}", ""),
        );
    }

    #[test]
    fn a_pod_that_the_webhook_has_claimed_needs_no_profiles() {
        caught(RULE.id, "", &deployment("api", "", "schedulerName: fargate-scheduler, hostPID: true"));
    }
}
