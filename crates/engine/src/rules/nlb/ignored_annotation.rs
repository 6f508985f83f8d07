use super::table;
use super::table::{ANNOTATIONS, Reader};
use crate::analysis::annotations::ignored::{ignored, unknown};
use crate::analysis::nlb::{Nlb, Owner, PREFIX};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/ignored-annotation",
    summary: "A Service's load balancer annotation will be ignored",
    documentation: "\
The legacy provider, the AWS load balancer controller and Auto Mode share one prefix, but each reads only some of the \
annotations and skips the rest without a message. The rule works out who owns the Service. It finds names that do not \
exist, with the nearest that does; annotations of another owner; and those newer than the running controller.

Rename or remove the annotation, or hand the Service to the controller with `aws-load-balancer-type: external`.",
    patches: &[],
    on: &[On::Nlb(check)],
};

const NOT_IN_AUTO_MODE: &[&str] = &[
    "internal",
    "proxy-protocol",
    "access-log-enabled",
    "access-log-s3-bucket-name",
    "access-log-s3-bucket-prefix",
    "cross-zone-load-balancing-enabled",
];

/// What the legacy provider reads for only one of its two sorts of load balancer.
const ONLY_FOR_CLASSIC: &[&str] = &["proxy-protocol", "connection-idle-timeout", "access-log-emit-interval"];
const ONLY_FOR_NLB: &[&str] = &["eip-allocations", "private-ipv4-addresses"];

fn check(nlb: &Nlb, context: &mut Context) {
    for (key, value) in nlb.service.metadata.annotations.iter() {
        let Some(name) = key.strip_prefix(PREFIX) else {
            let misplaced =
                key.split_once("aws-load-balancer-").map(|(_, name)| name).filter(|name| table::find(name).is_some());
            if let Some(name) = misplaced {
                context.report(
                    ignored(key, format!("the prefix must be {PREFIX}")).fix(format!("rename it to {PREFIX}{name}")),
                );
            }
            continue;
        };
        let Some(row) = table::find(name) else {
            context.report(match name {
                "target-type" => ignored(key, "there is no such annotation; did you mean nlb-target-type?")
                    .fix(format!("rename it to {PREFIX}nlb-target-type")),
                _ => unknown(key, PREFIX, name, ANNOTATIONS.iter().map(|row| row.name)),
            });
            continue;
        };
        let is_harmless =
            matches!((name, value.as_str()), ("nlb-target-type", "instance") | ("ip-address-type", "ipv4"))
                || name.starts_with("connection-draining-");
        context.report(match (nlb.owner, row.reader) {
            // The scheme has a rule of its own, and without a cluster the owner is anybody's guess.
            _ if is_harmless || name == "scheme" || nlb.is_assumed && nlb.is_legacy() && !context.view.has_tried(foregate_model::Kind::Node) => continue,
            (Owner::LegacyNlb | Owner::LegacyClassic, Reader::Controller) => ignored(key, "the legacy provider owns this Service, and does not read it")
                .fix(format!("hand a new Service to the AWS load balancer controller with {PREFIX}type: external and an nlb-target-type")),
            (Owner::LegacyNlb, _) if ONLY_FOR_CLASSIC.contains(&name) => ignored(key, "the legacy provider reads it only for a Classic load balancer")
                .fix(format!("remove it, or hand a new Service to the AWS load balancer controller with {PREFIX}type: external")),
            (Owner::LegacyClassic, _) if ONLY_FOR_NLB.contains(&name) => ignored(key, "a Classic load balancer has no fixed addresses")
                .fix(format!("make the Service again with {PREFIX}type: nlb, or remove the annotation")),
            (Owner::Controller | Owner::AutoMode, Reader::Legacy) => ignored(key, "only the legacy provider reads it"),
            (Owner::AutoMode, _) if NOT_IN_AUTO_MODE.contains(&name) => {
                ignored(key, "EKS Auto Mode does not support it").fix("use scheme, attributes or target-group-attributes instead")
            }
            (Owner::Controller, _) if nlb.predates(row.since) && !row.name.ends_with('.') => {
                ignored(key, format!("it needs version {}.{} of the controller", row.since.0, row.since.1)).fix("upgrade the controller")
            }
            _ => continue,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn each_owner_reads_its_own() {
        assert_says(&caught(RULE.id, &nlb_cluster(), &nlb("target-type: ip", "")), &["did you mean nlb-target-type?"]);
        assert_says(
            &caught(RULE.id, &nlb_cluster(), &nlb("connection-idle-timeout: 60", "")),
            &["only the legacy provider"],
        );
        assert_says(
            &caught(RULE.id, &nlb_cluster(), &classless("type: nlb\nnlb-target-type: ip", "")),
            &["Suspect Warn", "legacy provider owns"],
        );
        assert_quiet(RULE.id, &nlb_cluster(), &nlb("type: nlb\nnlb-target-type: ip", ""));
        assert_quiet(RULE.id, &nlb_cluster(), &classless("connection-idle-timeout: 60", ""));
    }

    #[test]
    fn the_legacy_provider_reads_some_for_one_sort_only() {
        for (wrong, says, right) in [
            ("type: nlb\nip-address-type: dualstack", "does not read it", "type: nlb\nip-address-type: ipv4"),
            ("type: nlb\nproxy-protocol: *", "only for a Classic", "proxy-protocol: *"),
            ("eip-allocations: a", "no fixed addresses", "type: nlb\neip-allocations: a"),
        ] {
            assert_says(&caught(RULE.id, &legacy_cluster(), &classless(wrong, "")), &["Suspect Warn", says]);
            assert_quiet(RULE.id, &legacy_cluster(), &classless(right, ""));
        }
    }
}
