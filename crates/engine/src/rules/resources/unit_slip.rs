use foregate_model::findings::repair::{Edit, Repair};
use foregate_model::{Aspect, FieldPath, Finding, Quantity, Verdict};

use crate::analysis::placement::requests::unit_slip;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "resources/unit-slip",
    summary: "A request or limit has the wrong unit, or none",
    documentation: "\
`m` means thousandths, so `memory: 512m` is half a byte, and a bare `memory: 512` is 512 bytes. Under such a limit no \
container can start. As a request it only makes the pod the first to be evicted, so it warns.

`cpu: 500` is 500 cores. As a request it is reported by `schedule/too-large` where the nodes are known, and here \
otherwise. As a limit it limits nothing.

Write `512Mi` and `500m`.",
    patches: &[],
    on: &[On::Workload(check)],
};

/// No container runtime can start a process in less memory than this.
const TOO_LITTLE_TO_START: Quantity = Quantity::from_units(128 << 10);
/// Above the core count of ordinary machines.
const IMPLAUSIBLE_CPU: Quantity = Quantity::from_units(200);

fn check(pods: &Pods, context: &mut Context) {
    let own = pods.spec.resources.iter().map(|own| (None, own));
    for (at, resources) in pods.spec.all_containers().map(|(at, container)| (Some(at), &container.resources)).chain(own)
    {
        for (list, amounts) in [("limits", &resources.limits), ("requests", &resources.requests)] {
            for (resource, &amount) in amounts.iter() {
                let field = |list| {
                    at.map_or_else(
                        || pods.workload.field("spec.resources"),
                        |at| pods.workload.container_field(at, "resources"),
                    )
                    .key(list)
                    .key(resource)
                };
                let finding = match resource {
                    "memory" | "ephemeral-storage" if amount.is_positive() && amount < Quantity::from_mebibytes(1) => {
                        // One finding and one repair serve where the request only repeats the limit's slip.
                        let is_repeated = resources.limits.get(resource) == resources.requests.get(resource);
                        let mut finding = if list == "limits" || !is_repeated {
                            Some(tiny(field(list), resource, list, amount))
                        } else {
                            None
                        };
                        if let Some(repair) = finding.as_mut().and_then(|finding| finding.repair.as_mut())
                            && is_repeated
                        {
                            repeat_at(field("requests"), repair);
                        }
                        finding
                    }
                    "cpu" if amount >= IMPLAUSIBLE_CPU => {
                        let is_request = list == "requests" || !resources.requests.has(resource);
                        let is_left_to_scheduling = is_request && context.view.nodes().is_complete;
                        unit_slip(resource, amount).filter(|_| !is_left_to_scheduling).map(|meant| {
                            cured(
                                Finding::suspect(
                                    field(list),
                                    format!(
                                        "has a cpu {} of {} whole cores",
                                        list.trim_end_matches('s'),
                                        amount.of(resource)
                                    ),
                                ),
                                meant,
                            )
                        })
                    }
                    _ => None,
                };
                context.report_all(finding);
            }
        }
    }
}

fn tiny(field: FieldPath, resource: &str, list: &str, amount: Quantity) -> Finding {
    let written = amount.of(resource);
    let bytes = amount.milli() as f64 / 1000.0;
    let meant = match amount.units() {
        _ if !amount.is_whole() => format!("{}Mi", amount.milli()),
        // The API server stores 2000m as 2.
        units @ ..=32 => format!("{units}Gi"),
        units if units % 1024 == 0 && units > 8192 => format!("{}Mi", units / 1024),
        units if units % 1000 == 0 && units > 8192 => format!("{}M", units / 1000),
        units => format!("{units}Mi"),
    };
    let mut finding = match (resource, list) {
        ("memory", "limits") => {
            let verdict = if amount < TOO_LITTLE_TO_START { Verdict::Fails } else { Verdict::Suspect };
            Finding::new(verdict, field, format!("will never start: its memory limit {written} is {bytes} bytes"))
                .depends_on((verdict == Verdict::Fails).then_some(Aspect::Size))
                .stops_pods()
        }
        (_, "limits") => Finding::suspect(
            field,
            format!("will be evicted at its first write: its {resource} limit {written} is {bytes} bytes"),
        ),
        _ => Finding::suspect(field, format!("reserves next to no {resource}: its request {written} is {bytes} bytes")),
    };
    if !amount.is_whole() {
        finding = finding.evidence("the suffix m means thousandths; mebibytes are Mi");
    }
    cured(finding, meant)
}

fn repeat_at(field: FieldPath, repair: &mut Repair) {
    if let Some(Edit::Set(_, value)) = repair.edits.first() {
        repair.edits.push(Edit::Set(field, value.clone()));
    }
}

fn cured(finding: Finding, meant: String) -> Finding {
    let repair = Repair::suggest(finding.field.clone(), meant.as_str());
    finding.note(format!("probably {meant}")).fix(format!("write {meant}")).repair(repair)
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn with(resources: &str) -> String {
        deployment("api", &format!("resources: {{{resources}}}"), "")
    }

    #[test]
    fn a_memory_limit_in_thousandths_is_denied() {
        insta::assert_snapshot!(caught(RULE.id, "", &with("limits: {memory: 512m}")), @r"
        Fails Deny: Deployment default/api will never start: its memory limit 512m is 0.512 bytes
        the suffix m means thousandths; mebibytes are Mi
        fix: write 512Mi
        ");
        assert_says(&caught(RULE.id, "", &with("limits: {memory: 256}")), &["Fails Deny", "write 256Mi"]);
        assert_says(&caught(RULE.id, "", &with("requests: {memory: 512m}")), &["Suspect Warn"]);
        assert_quiet(RULE.id, "", &with("limits: {memory: 0.1Gi}, requests: {memory: 0, cpu: 512m}"));
    }

    #[test]
    fn cpu_without_its_unit_is_named() {
        assert_says(
            &caught(RULE.id, "", &with("requests: {cpu: 100m}, limits: {cpu: 500}")),
            &["Suspect Warn", "write 500m"],
        );
        assert_says(
            &describe(&judge_with("", &Default::default(), &with("requests: {cpu: 500}"))[0]),
            &["cpu request of 500 whole cores"],
        );
        assert_quiet(RULE.id, "", &with("requests: {cpu: 100m}, limits: {cpu: 64}"));
    }
}
