use super::symptom::of_pods;
use crate::analysis::health::Health;
use crate::analysis::health::problem::PodProblemKind;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/claim",
    summary: "A pod's claim gets no volume",
    documentation: "\
The pod stays Pending, since the provisioner of its claim keeps failing, or the claim's volume is gone. The finding \
quotes the claim's Event.

On EKS the usual cause is a CSI controller whose role may not create volumes.",
    patches: &[],
    on: &[On::Running(check)],
};

const CAUSES: &[&str] = rule_names![
    "reference/storage-class",
    "reference/claim-binding",
    "reference/csi-driver",
    "quota/storage",
    "schedule/volume"
];

fn check(health: &Health, context: &mut Context) {
    for problem in health.with(PodProblemKind::Claim) {
        let finding = of_pods(health, problem, "waits for a volume".to_owned()).evidence(&problem.said);
        context.report(
            finding
                .fix("correct what the claim's Event names, in the claim, its class or its driver")
                .explained_by(CAUSES),
        );
    }
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::testing::assert_says;
    use crate::rules::testing::status::*;

    #[test]
    fn a_provisioner_that_keeps_failing_is_quoted() {
        let volumes = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], ";
        let pending = young(&pod("a", "phase: Pending")).edit("nodeName: a, ", volumes);
        let claim = crate::rules::testing::object("v1", "PersistentVolumeClaim", "data", "status: {phase: Pending}");
        let failed = |count, first| {
            app("", "")
                + &pending
                + &claim
                + &event(
                    "PersistentVolumeClaim/data",
                    "ProvisioningFailed",
                    "UnauthorizedOperation",
                    count,
                    (first, "11:59"),
                )
        };
        assert_says(&observed(RULE.id, &failed(7, "11:58")), &["default/data gets no volume: UnauthorizedOperation"]);
        assert_no_symptom(&failed(1, "11:59"));
    }
}
