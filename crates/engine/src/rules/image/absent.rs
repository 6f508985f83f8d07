use foregate_model::findings::platform::Basis;
use foregate_model::kinds::image::facts::Absence;
use foregate_model::kinds::image::reference::Parts;
use foregate_model::values::text::list;
use foregate_model::{Aspect, Doubt, Finding, Kind};

use crate::analysis::images::Pulled;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "image/absent",
    summary: "The registry does not have an image's repository, tag or digest",
    documentation: "\
The pod stays in `ImagePullBackOff`. A name without a tag means `latest`, which many repositories lack. The image may \
be pushed a moment later, so the verdict is `waits`. It is `suspect` if some nodes still have the image, or if the \
registry may hide the repository from those who are not logged in. The rule is quiet if every node that the pod can \
have lists the image, and would not pull it again.

Push the image, or name one that exists. An image that could not be looked up is listed under this rule as skipped.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let view = context.view;
    if !view.has_tried(Kind::Image) {
        return;
    }
    let was_looked_up = |at| pods.images().iter().any(|pulled| pulled.at == at);
    let others = pods.spec.all_containers().filter(|(at, _)| !was_looked_up(*at)).filter_map(|(_, each)| each.pulls());
    context.skip(others.map(|reference| format!("the snapshot does not tell of {reference}; add --images")));
    for pulled in pods.images() {
        context.skip(pulled.image.unread.clone());
        let Some(absence) = &pulled.image.absence else { continue };
        let eligible_nodes = pods.eligible_nodes();
        let keeping = eligible_nodes.nodes.iter().filter(|node| pulled.is_kept_on(node)).count();
        if keeping > 0 && keeping == eligible_nodes.nodes.len() && eligible_nodes.new_nodes.is_empty() {
            continue;
        }
        let kept = if keeping > 0 {
            Some("some nodes still have the image, and only pods on others will be stuck")
        } else {
            None
        };
        let hidden = if absence.may_be_hidden {
            Some("the registry may show it only to a login that Foregate lacks")
        } else {
            None
        };
        let finding = finding(pulled, absence, pods).doubt(Doubt::Unseen, kept.or(hidden).map(str::to_owned));
        let finding = Finding { stops_pods: keeping == 0, ..finding }
            .depends_on(Aspect::Containers)
            .established_on(Basis::ImageAsWritten);
        context.report(pulled.unless_other(finding, view));
    }
}

fn finding(pulled: &Pulled, absence: &Absence, pods: &Pods) -> Finding {
    let reference = &pulled.reference;
    let name = &pulled.container.name;
    let registry = &reference.registry;
    let repository = &reference.repository;
    let version = &reference.version;
    let (lack, fix) = if absence.lacks_repository {
        (format!("{registry} has no repository {repository}"), "correct the repository's name, or push the image")
    } else if reference.is_pinned() {
        (format!("{registry}/{repository} does not have the digest"), "pin a digest that exists, or push the image")
    } else {
        (format!("{registry}/{repository} has no tag {version}"), "use a tag that exists, or push this one")
    };
    let is_implied = !reference.is_pinned() && Parts::of(&pulled.container.image).tag.is_none();
    let tags = absence.nearest_tags.as_deref().filter(|tags| !tags.is_empty());
    let outcome = format!("will stay in ImagePullBackOff: {lack} for container {name}");
    Finding::waits(pods.workload.container_field(pulled.at, "image"), outcome)
        .note("not in the registry")
        .key(format!("{name}/{reference}"))
        .all_evidence((is_implied && !absence.lacks_repository).then(|| "a name without a tag means latest".to_owned()))
        .all_evidence(tags.map(|tags| format!("the nearest tags: {}", list(tags))))
        .fix(fix)
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::*;
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn the_registry_must_have_it() {
        let app = deployment("api", "", "");
        let lacks_tag = image("absence: {nearestTags: [v1, v2]}");
        assert_says(&caught(RULE.id, &lacks_tag, &app), &["Waits Warn", "no tag latest", "v1 and v2", "means latest"]);
        assert_says(&caught(RULE.id, &image("absence: {lacksRepository: true}"), &app), &["no repository library/api"]);
        assert_says(&caught(RULE.id, &image("absence: {mayBeHidden: true}"), &app), &["Suspect Warn"]);
        assert_quiet(RULE.id, &configured(""), &app);
        assert_quiet(RULE.id, &image("unread: docker.io did not answer"), &app);
        assert_quiet(RULE.id, &lacks_tag, &deployment("api", "imagePullPolicy: Never", ""));
    }

    #[test]
    fn a_node_that_has_it_needs_no_registry() {
        let having = image("absence: {}") + &node_with("a", "images: [{names: ['docker.io/library/api:latest']}]");
        let app = |policy| deployment("api", &format!("imagePullPolicy: {policy}"), "");
        assert_quiet(RULE.id, &having, &app("IfNotPresent"));
        assert_says(&caught(RULE.id, &having, &app("Always")), &["Waits Warn"]);
        let mixed = having + &node("b", "", "");
        assert_says(&caught(RULE.id, &mixed, &app("IfNotPresent")), &["Suspect Warn", "some nodes still have"]);
    }
}
