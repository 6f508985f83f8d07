use foregate_model::Finding;
use foregate_model::findings::repair::Repair;

use crate::analysis::nlb::{Nlb, Owner, PREFIX, field};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/scheme",
    summary: "A load balancer will be public where it was meant to be internal, or the reverse",
    documentation: "\
The legacy provider is internet-facing by default and does not read `aws-load-balancer-scheme`, so `scheme: internal` \
alone exposes the Service. The AWS load balancer controller is internal by default, and its webhook takes over every new \
Service, so a manifest written for the legacy provider, with `type: nlb` and no scheme, cannot be reached from outside. \
Either load balancer works, so the verdict is `suspect`.

Add `aws-load-balancer-internal: \"true\"` for the legacy provider, or a scheme for the controller.",
    patches: &[],
    on: &[On::Nlb(check)],
};

fn check(nlb: &Nlb, context: &mut Context) {
    if nlb.is_legacy() && nlb.annotation("scheme") == Some("internal") && nlb.is_public() {
        context.report(
            Finding::suspect(field("scheme"), "will get a public load balancer: the legacy provider owns it, and does not read the scheme annotation")
                .note("not read")
                .fix(format!("add {PREFIX}internal: \"true\", or hand the Service to the AWS load balancer controller with type: external"))
                .repair(Repair::suggest(field("internal"), "true")),
        );
    }
    let is_taken_over = nlb.owner == Owner::Controller && !nlb.is_assumed && nlb.annotation("type") == Some("nlb");
    if is_taken_over && nlb.is_written_public().is_none() && !nlb.is_public() && nlb.existing.is_none() {
        context.report(
            Finding::suspect(field("type"), "will get an internal load balancer: type nlb is the legacy provider's, but the controller takes it, and is internal by default")
                .fix(format!("say which is meant with {PREFIX}scheme: internet-facing or internal")),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn the_two_owners_have_opposite_defaults() {
        assert_says(
            &caught(RULE.id, &legacy_cluster(), &classless("type: nlb\nscheme: internal", "")),
            &["Suspect Warn", "public"],
        );
        assert_quiet(RULE.id, &legacy_cluster(), &classless("type: nlb\nscheme: internal\ninternal: true", ""));
        assert_says(&caught(RULE.id, &nlb_cluster(), &nlb("type: nlb", "")), &["an internal load balancer"]);
        assert_quiet(RULE.id, &nlb_cluster(), &nlb("type: nlb\nscheme: internal", ""));
    }
}
