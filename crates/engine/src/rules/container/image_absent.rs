use foregate_model::Finding;
use foregate_model::kinds::node::Node;
use foregate_model::kinds::workload::Workload;

use crate::analysis::placement::describe::some_nodes;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/image-absent",
    summary: "An image is never pulled, and no node has it",
    documentation: "\
With `imagePullPolicy: Never`, a pod on a node that lacks the image stays in `ErrImageNeverPull`. A node reports \
only its 50 largest images, so the verdict is `suspect`. The rule is quiet if a node that suits the pod lists the image.

Load the image onto the nodes, or let them pull it.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    for (at, container) in pods.spec.all_containers().filter(|(_, each)| each.image_pull_policy == "Never") {
        let nodes = &pods.eligible_nodes().nodes;
        let image = &container.image;
        let may_have = |node: &&Node| !node.tells_of_runtime() || node.status.images.has(image);
        let has_run = |old: &Workload| old.pod().all_containers().any(|(_, each)| each.image == *image);
        if nodes.is_empty()
            || !context.view.spend(nodes.len())
            || nodes.iter().any(may_have)
            || context.running(pods.workload).is_some_and(has_run)
        {
            continue;
        }
        let outcome =
            format!("will stay in ErrImageNeverPull: no node lists the image of container {}", container.name);
        context.report(
            Finding::suspect(pods.workload.container_field(at, "imagePullPolicy"), outcome)
                .key(&container.name)
                .evidence(format!("it can be placed on {}", some_nodes(nodes)))
                .fix("load the image onto the nodes, or write imagePullPolicy: IfNotPresent")
                .stops_pods(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn some_node_must_list_the_image() {
        let having = |image| node_with("a", &format!("images: [{{names: ['docker.io/library/{image}']}}]"));
        let app = deployment("api", "imagePullPolicy: Never", "");
        assert_says(&caught(RULE.id, &having("api:1"), &app), &["Suspect Warn", "node a"]);
        assert_quiet(RULE.id, &having("api:latest"), &app);
        assert_quiet(RULE.id, &node("a", "", ""), &app);
        assert_quiet(RULE.id, &(having("api:1") + &ready(&app)), &app);
    }
}
