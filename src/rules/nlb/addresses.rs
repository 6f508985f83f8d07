use crate::analysis::annotations::syntax::items;
use crate::analysis::balancer::refused;
use crate::analysis::nlb::{Nlb, PREFIX, field};
use crate::model::text::count;
use crate::model::{Doubt, Finding};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/addresses",
    summary: "An NLB's addresses do not fit its scheme, subnets or address type",
    documentation: "\
Elastic IPs are for an internet-facing NLB, and the controller's default is internal; private addresses are for an \
internal one. There must be one for each subnet. An IPv6 Service, IPv6 source ranges and IPv6 addresses need \
`ip-address-type: dualstack`.

An NLB that exists keeps its scheme when none is written, so a Service with an address is judged only by what it writes.

Set the scheme or the address type, or list as many addresses as subnets.",
    patches: &[],
    on: &[On::Nlb(check)],
};

fn check(nlb: &Nlb, context: &mut Context) {
    if nlb.is_modern() {
        context.report_all([scheme(nlb), number(nlb), family(nlb)].into_iter().flatten());
    }
}

fn scheme(nlb: &Nlb) -> Option<Finding> {
    let is_written = nlb.is_written_public().is_some();
    let (name, needed) =
        if nlb.is_public() { ("private-ipv4-addresses", "internal") } else { ("eip-allocations", "internet-facing") };
    nlb.annotation(name).filter(|_| is_written || !nlb.service.status.is_served())?;
    let finding = refused(field(name), format!("{name} is only for an {needed} load balancer"))
        .all_evidence((!is_written).then(|| "no scheme is set, so the controller's default applies".to_owned()))
        .fix(format!("set {PREFIX}scheme: {needed}"));
    Some(
        finding.doubt(
            Doubt::Unseen,
            (!is_written && nlb.controller.is_none())
                .then(|| "the controller cannot be seen, and may have another default".to_owned()),
        ),
    )
}

fn number(nlb: &Nlb) -> Option<Finding> {
    let subnets = items(nlb.annotation("subnets")?).count();
    ["eip-allocations", "private-ipv4-addresses", "ipv6-addresses"].into_iter().find_map(|name| {
        let given = items(nlb.annotation(name)?).count();
        (given != subnets).then(|| {
            refused(field(name), format!("{name} lists {given} for {}", count(subnets, "subnet")))
                .key("number")
                .fix("list exactly one for each subnet")
        })
    })
}

fn family(nlb: &Nlb) -> Option<Finding> {
    let service = nlb.service;
    let (what, is_sure) = if nlb.annotation("ip-address-type").is_some_and(|kind| kind != "ipv4") {
        return None;
    } else if service.has_ipv6() {
        ("the Service has IPv6", true)
    } else if nlb.annotation("ipv6-addresses").is_some() {
        ("it has ipv6-addresses", true)
    } else if service.spec.load_balancer_source_ranges.iter().any(|range| range.contains(':'))
        && nlb.annotation("security-groups").is_none()
    {
        // The ranges are checked only where the controller makes the NLB's security group.
        ("it has an IPv6 source range", false)
    } else {
        return None;
    };
    Some(
        refused(field("ip-address-type"), format!("{what}, and the load balancer is not dual-stack"))
            .doubted_if(!is_sure, Doubt::Unproven)
            .fix(format!("set {PREFIX}ip-address-type: dualstack")),
    )
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn elastic_addresses_need_a_public_scheme_and_one_subnet_each() {
        let fixed = |rest: &str| nlb(&format!("eip-allocations: a, b\n{rest}"), "");
        assert_says(&caught(RULE.id, &nlb_cluster(), &fixed("")), &["Fails Deny", "scheme: internet-facing"]);
        assert_says(
            &caught(RULE.id, &nlb_cluster(), &fixed("scheme: internet-facing\nsubnets: x")),
            &["lists 2 for 1 subnet"],
        );
        assert_quiet(RULE.id, &nlb_cluster(), &fixed("scheme: internet-facing\nsubnets: x, y"));
    }

    #[test]
    fn ipv6_needs_dualstack() {
        assert_says(&caught(RULE.id, &nlb_cluster(), &nlb("", "ipFamilies: [IPv6]")), &["Fails Deny", "dualstack"]);
        assert_quiet(RULE.id, &nlb_cluster(), &nlb("ip-address-type: dualstack", "ipFamilies: [IPv6]"));
    }
}
