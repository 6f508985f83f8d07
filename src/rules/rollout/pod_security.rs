use super::security_standards::violations;
use crate::analysis::pods::Pods;
use crate::analysis::skew;
use crate::model::text::count;
use crate::model::version::minor;
use crate::model::{Aspect, Doubt, Effect, Finding, Kind};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "rollout/pod-security",
    summary: "A pod breaks the Pod Security level that its namespace enforces",
    documentation: "\
The label `pod-security.kubernetes.io/enforce` applies to Pods only. The workload is accepted, and its controller is then \
refused every pod. The rule checks the `baseline` and `restricted` levels in the version that the namespace pins.

Exemptions in the API server's own configuration cannot be seen, so a pod with a RuntimeClass only gets a warning.

Make the changes that the finding lists, or lower the namespace's level.",
    patches: &[],
    on: &[On::Workload(check)],
};

/// How many violations a finding spells out.
const LISTED: usize = 12;

fn check(pods: &Pods, context: &mut Context) {
    let (workload, view) = (pods.workload, context.view);

    let Some(namespace) = view.namespaces().named(workload.namespace()).found() else { return };
    let labels = &namespace.metadata.labels;
    let Some(level @ ("baseline" | "restricted")) =
        labels.value("pod-security.kubernetes.io/enforce").filter(|_| !pods.is_past())
    else {
        return;
    };
    let pinned = labels.value("pod-security.kubernetes.io/enforce-version").and_then(minor);
    let version = pinned.into_iter().chain(skew::control_plane(view)).min().unwrap_or(u32::MAX);
    let found = violations(workload, level == "restricted", version);
    let Some(first) = found.first() else { return };
    let outcome = format!(
        "will get no pods: namespace {} enforces the {level} Pod Security level, which it breaks in {}",
        workload.namespace(),
        count(found.len(), "place")
    );
    let exempt = (!pods.spec.runtime_class_name.is_empty())
        .then(|| "the API server may exempt the pod's RuntimeClass".to_owned());
    let finding = (Finding::fails(first.field.clone(), outcome).key(level).note(first.cure.as_str()))
        .all_evidence(found.iter().take(LISTED).map(|violation| format!("{}: {}", violation.field, violation.cure)))
        .fix(format!("make each change that is listed, starting with {}: {}", first.field, first.cure))
        .limited_by(Kind::Namespace, &namespace.metadata);
    context.report(
        finding.effect(Effect::PodsRefused).depends_on(Aspect::Security).stops_pods().doubt(Doubt::Unseen, exempt),
    );
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn enforcing(level: &str) -> String {
        format!(
            "---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: default, labels: {{pod-security.kubernetes.io/enforce: {level}}}}}}}\n"
        )
    }

    #[test]
    fn each_level_refuses_its_own_things() {
        let (plain, privileged) =
            (deployment("api", "", ""), deployment("api", "securityContext: {privileged: true}", ""));
        assert_says(
            &caught(RULE.id, &enforcing("baseline"), &privileged),
            &["Fails Deny", "securityContext.privileged: remove it"],
        );
        assert_quiet(RULE.id, &enforcing("baseline"), &plain);
        assert_quiet(RULE.id, &enforcing("privileged"), &privileged);
        assert_says(
            &caught(RULE.id, &enforcing("restricted"), &plain),
            &["4 places", "capabilities.drop: set it to [ALL]"],
        );
        let locked = "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}";
        assert_quiet(
            RULE.id,
            &enforcing("restricted"),
            &deployment("api", locked, "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}"),
        );
    }
}
