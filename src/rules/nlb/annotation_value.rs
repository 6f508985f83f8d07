use super::table;
use crate::analysis::annotations::values::Type;
use crate::analysis::nlb::{Nlb, PREFIX};
use crate::model::Doubt;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/annotation-value",
    summary: "An NLB annotation has a value that the controller or AWS refuses",
    documentation: "\
The AWS load balancer controller parses a Service's annotations as strictly as an Ingress's: `internal: 0.0.0.0/0`, a \
`proxy-protocol` other than `*`, or a threshold outside 2 to 10 leave the Service `<pending>`. A target type other than \
`ip` or `instance` silently means instance, which warns, as does a value that is read only in some set-ups.

Write the value that the finding gives.",
    patches: &[],
    on: &[On::Nlb(check)],
};

const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

fn check(nlb: &Nlb, context: &mut Context) {
    for (key, value) in nlb.service.metadata.annotations.iter().filter(|_| nlb.is_modern()) {
        let name = key.strip_prefix(PREFIX).unwrap_or(key);
        let expected = match table::find(name) {
            Some(row)
                if name != key
                    && !nlb.predates(row.since)
                    && (name != "internal" || nlb.annotation("scheme").is_none()) =>
            {
                row.value
            }
            None if key == SOURCE_RANGES && nlb.service.spec.load_balancer_source_ranges.is_empty() => {
                Type::Lenient(&Type::Cidrs)
            }
            _ => continue,
        };
        let doubt = || is_conditional(name, nlb).then(|| "it is read only in some set-ups".to_owned());
        context.report_all(expected.problem(value).map(|problem| problem.finding(key).doubt(Doubt::Unseen, doubt())));
    }
}

fn is_conditional(name: &str, nlb: &Nlb) -> bool {
    match name {
        "alpn-policy" => nlb.annotation("ssl-cert").is_none(),
        "manage-backend-security-group-rules" => nlb.annotation("security-groups").is_none(),
        "target-node-labels" => nlb.has_ip_targets(),
        "healthcheck-timeout" => nlb.predates((2, 4, 6)),
        _ => name.contains('.'),
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn values_are_parsed_as_the_controller_does() {
        for (wrong, says, right) in [
            ("internal: 0.0.0.0/0", "Fails Deny", "internal: 0.0.0.0/0\nscheme: internal"),
            ("proxy-protocol: true", "Fails Deny", "proxy-protocol: *"),
            ("healthcheck-protocol: udp", "Fails Deny", "healthcheck-protocol: Http"),
            ("nlb-target-type: IP", "Suspect Warn", "nlb-target-type: ip"),
            (
                "target-group-attributes: stickiness.type=lb_cookie",
                "source_ip",
                "target-group-attributes: stickiness.type=source_ip",
            ),
        ] {
            assert_says(&caught(RULE.id, &nlb_cluster(), &nlb(wrong, "")), &[says]);
            assert_quiet(RULE.id, &nlb_cluster(), &nlb(right, ""));
        }
        assert_quiet(RULE.id, &nlb_cluster(), &classless("internal: 0.0.0.0/0", ""));
    }
}
