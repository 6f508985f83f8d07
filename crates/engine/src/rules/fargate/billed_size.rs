use foregate_cluster::View;
use foregate_model::Finding;

use super::claims::if_claimed;
use super::sizes::{OVERHEAD, Size, request};
use crate::analysis::pods::Pods;
use crate::rules::{On, Rule};

pub const RULE: Rule = Rule {
    id: "fargate/billed-size",
    summary: "Fargate's own 256 MB tips a pod into the next number of vCPUs",
    documentation: "\
Fargate adds 256 MB to a pod's memory and rounds up to a size that it has. Each number of vCPUs has a most memory, so 1 \
vCPU with 8Gi is billed as 2 vCPU with 9 GB. The pod runs, so this only warns. A step in memory alone, which nearly every \
round request causes, gets no finding.

Request 256Mi less.",
    patches: &[],
    on: &[On::Workload(|pods, context| if_claimed(pods, context, |pods, view| tipped(pods, view).into_iter().collect()))],
};

fn tipped(pods: &Pods, _: View) -> Option<Finding> {
    let cpu = request(pods, "cpu");
    let memory = request(pods, "memory");
    let expected = Size::smallest_for(cpu, memory)?;
    let billed = Size::smallest_for(cpu, memory + OVERHEAD)?;
    if billed.cpu <= expected.cpu {
        return None;
    }
    let outcome = format!("will be billed as {billed}: Fargate adds 256 MB to its {} of memory", memory.of("memory"));
    Some(Finding::suspect(pods.workload.container_field(("containers", 0), "resources.requests.memory"), outcome).fix(
        format!("request at most {} in all, to be billed as {expected}", (expected.memory - OVERHEAD).of("memory")),
    ))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::fargate::*;
    use crate::rules::testing::*;

    #[test]
    fn the_next_size_is_named() {
        let asking =
            |memory: &str| deployment("api", &format!("resources: {{requests: {{cpu: 1, memory: {memory}}}}}"), "");
        assert_says(
            &caught(RULE.id, &claiming(), &asking("8Gi")),
            &["Suspect Warn", "2 vCPU and 9 GB", "at most 7936Mi"],
        );
        assert_quiet(RULE.id, &claiming(), &asking("7936Mi"));
        assert_quiet(RULE.id, &claiming(), &asking("4Gi"));
    }
}
