use foregate_cluster::View;
use foregate_model::{Aspect, Finding, Quantity};

use super::claims::{OR_EC2, if_claimed, pending};
use super::sizes::{OVERHEAD, Size, request};
use crate::analysis::pods::Pods;
use crate::rules::{On, Rule};

pub const RULE: Rule = Rule {
    id: "fargate/too-large",
    summary: "A pod is larger than the largest Fargate size",
    documentation: "\
Fargate gives a pod at most 16 vCPU, 120 GB of memory, of which it takes 256 MB for itself, and 175 GiB of ephemeral \
storage. It counts the sum of the containers' requests or the largest init container's, whichever is more. A limit \
without a request counts as the request.

Request less, or keep the pod out of the profile.",
    patches: &[],
    on: &[On::Workload(|pods, context| if_claimed(pods, context, faults))],
};

pub fn faults(pods: &Pods, _: View) -> Vec<Finding> {
    let ceilings = [
        ("cpu", Size::LARGEST.cpu),
        ("memory", Size::LARGEST.memory - OVERHEAD),
        ("ephemeral-storage", Quantity::from_mebibytes(175 << 10)),
    ];
    let over = ceilings.into_iter().filter(|(name, most)| request(pods, name) > *most);
    let finding = |(name, most): (&str, Quantity)| {
        let amounts = pods.spec.all_containers().zip(&pods.pending_pod().containers);
        let largest =
            amounts.max_by_key(|(_, filled)| filled.requests.amount(name)).map_or(("containers", 0), |((at, _), _)| at);
        let why = format!(
            "it requests {} of {name}, and Fargate gives a pod at most {}",
            request(pods, name).of(name),
            most.of(name)
        );
        pending(pods.workload.container_field(largest, "resources.requests").key(name), why)
            .depends_on(Aspect::Size)
            .key(name)
            .evidence(format!("the largest Fargate size is {}, with 256 MB taken by Fargate itself", Size::LARGEST))
            .fix(format!("request at most {}, {OR_EC2}", most.of(name)))
    };
    over.map(finding).collect()
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::fargate::*;
    use crate::rules::testing::*;

    #[test]
    fn the_overhead_counts_against_the_ceiling() {
        let asking = |amounts: &str| deployment("api", &format!("resources: {{requests: {{{amounts}}}}}"), "");
        for over in ["cpu: 17", "memory: 120Gi", "ephemeral-storage: 176Gi"] {
            assert_says(&caught(RULE.id, &claiming(), &asking(over)), &["Fails Deny", "16 vCPU and 120 GB"]);
        }
        assert_quiet(RULE.id, &claiming(), &asking("cpu: 16, memory: 119Gi, ephemeral-storage: 175Gi"));
    }
}
