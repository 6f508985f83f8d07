use foregate_model::Doubt;

use crate::analysis::annotations::syntax::pairs;
use crate::analysis::balancer::{lacks_backend_group, lacks_ip_targets, reserved_tag};
use crate::analysis::nlb::{Nlb, Owner, SECURITY_GROUPS, field};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/controller-flag",
    summary: "A Service asks for something that the controller's flags forbid",
    documentation: "\
The rule reads the flags of the running AWS load balancer controller. It finds:

- one of `additional-resource-tags` that is listed in `--external-managed-tags`;
- managed backend rules beside `security-groups`, under `--enable-backend-security-group=false`;
- the target type `ip` with the feature gate `EnableIPTargetType` off.

Do without the setting, or ask the controller's owner to change the flag.",
    patches: &[],
    on: &[On::Nlb(check)],
};

fn check(nlb: &Nlb, context: &mut Context) {
    const TAGS: &str = "additional-resource-tags";
    const MANAGES: &str = "manage-backend-security-group-rules";
    let Some(controller) = nlb.controller else { return };
    if nlb.owner != Owner::Controller {
        return;
    }
    if let Some(tags) = nlb.annotation(TAGS) {
        context.report_all(reserved_tag(field(TAGS), pairs(tags).map(|(key, _)| key), controller));
    }
    // The gate does not stop the older `type: nlb-ip`.
    if nlb.annotation("nlb-target-type").or_else(|| nlb.flag("--default-target-type")) == Some("ip") {
        context.report_all(lacks_ip_targets(field("nlb-target-type"), controller));
    }
    if nlb.has_own_security_groups() && nlb.gets_security_groups() {
        let unseen = nlb.existing.map(|_| "an NLB that was made without security groups is not checked".to_owned());
        let finding = lacks_backend_group(field(MANAGES), nlb.annotation(MANAGES), controller);
        context.report_all(finding.map(|finding| nlb.since(SECURITY_GROUPS, finding.doubt(Doubt::Unseen, unseen))));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn each_flag_forbids_one_thing() {
        let managing = "security-groups: sg-1\nmanage-backend-security-group-rules: true";
        for (args, wrong, right) in [
            ("--external-managed-tags=Team", "additional-resource-tags: Team=a", "additional-resource-tags: a=Team"),
            ("--feature-gates=EnableIPTargetType=false", "nlb-target-type: ip", "type: nlb-ip"),
            ("--enable-backend-security-group=false", managing, &format!("{managing}\ndisable-nlb-sg: true")),
        ] {
            let cluster = nlb_cluster_at("2.14.1", args);
            assert_says(&caught(RULE.id, &cluster, &nlb(wrong, "")), &["Fails Deny", "runs with"]);
            assert_quiet(RULE.id, &cluster, &nlb(right, ""));
            assert_quiet(RULE.id, &nlb_cluster(), &nlb(wrong, ""));
        }
    }
}
