use foregate_model::findings::platform::Basis;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::image;
use foregate_model::{Aspect, Finding};

use crate::analysis::kubelet::by_kubelet;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/image-name",
    summary: "An image's name cannot be parsed",
    documentation: "\
The API server takes any text for an image, and the kubelet then leaves the pod in `InvalidImageName`. The usual \
causes are two tags, an empty tag, capital letters in the repository, `https://` in front, and a shortened digest. \
`check` leaves alone the `ko://` names that ko replaces.

Write the image as `REGISTRY/REPOSITORY:TAG` or `REGISTRY/REPOSITORY@sha256:DIGEST`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    for (at, container) in pods.spec.all_containers() {
        let name = container.image.as_str();
        // A blank one is filled in by a trigger or an overlay.
        let is_filled_in = name.trim().is_empty() || name.starts_with("ko://") && context.is_checking_files();
        let Some(fault) = image::fault(name) else { continue };
        if is_filled_in {
            continue;
        }
        let field = pods.workload.container_field(at, "image");
        let plain = name.trim().trim_start_matches("https://").trim_start_matches("http://");
        let repair = if image::fault(plain).is_none() { Some(Repair::suggest(field.clone(), plain)) } else { None };
        let outcome = format!(
            "will stay in InvalidImageName: the image of container {} cannot be parsed, since {fault}",
            container.name
        );
        let finding = Finding::fails(field, outcome)
            .key(&container.name)
            .fix("write it as REGISTRY/REPOSITORY:TAG or REGISTRY/REPOSITORY@sha256:DIGEST")
            .repair(repair);
        context.report(by_kubelet(
            finding.stops_pods().established_on(Basis::ImageAsWritten),
            Aspect::Containers,
            context.view,
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn the_kubelet_must_be_able_to_parse_it() {
        let app = |image: &str| deployment("api", "", "").edit("image: api", &format!("image: '{image}'"));
        assert_says(&caught(RULE.id, "", &app("shop/api:1.2:latest")), &["Fails Deny", "two tags"]);
        assert_says(&caught(RULE.id, "", &app("https://registry.example/api")), &["a scheme"]);
        assert_quiet(RULE.id, "", &app("localhost:5000/team/web_app:V1"));
        assert_quiet(RULE.id, "", &app(" "));
    }
}
