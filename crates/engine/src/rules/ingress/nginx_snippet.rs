use foregate_model::kinds::ingress::Ingress;
use foregate_model::values::version::Release;
use foregate_model::{Doubt, FieldPath, Finding, Kind};

use super::nginx::{Nginx, PREFIX};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "ingress/nginx-snippet",
    summary: "An Ingress has a snippet, and ingress-nginx does not allow them",
    documentation: "\
Since 1.9 ingress-nginx refuses an Ingress with a `*-snippet` annotation unless its ConfigMap has \
`allow-snippet-annotations: \"true\"`. Since 1.12 it also needs `annotations-risk-level: Critical`. The rule reads the \
version and the ConfigMap's name from the workload of the controller that watches the Ingress's namespace, and is quiet where it cannot see them.

Use a dedicated annotation in place of the snippet, or have the controller's owner allow snippets.",
    patches: &[],
    on: &[On::Ingress(check)],
};

/// The first release after those whose source the rule follows.
const UNKNOWN: Release = (1, 16, 0);

fn check(ingress: &Ingress, context: &mut Context) {
    let view = context.view;
    let Some(key) =
        ingress.metadata.annotations.keys().find(|key| key.starts_with(PREFIX) && key.ends_with("-snippet"))
    else {
        return;
    };
    let Some(nginx) = Nginx::of(ingress, view) else { return };
    let (Some(controller), Some((map, switches))) = (nginx.controller, nginx.switches(view)) else { return };
    let is_at_least = |release| controller.version().is_some_and(|version| version >= release);
    let needed = [
        (!switches.allows_snippets.unwrap_or(!is_at_least((1, 9, 1))), "allow-snippet-annotations: \"true\""),
        (!switches.allows_critical_annotations.unwrap_or(!is_at_least((1, 12, 0))), "annotations-risk-level: Critical"),
    ];
    let needed: Vec<&str> = needed.iter().filter(|(lacks, _)| *lacks).map(|(_, setting)| *setting).collect();
    if needed.is_empty() {
        return;
    }
    let name = &map.name;
    let mut finding = Finding::fails(
        FieldPath::annotation(key),
        format!("will be refused by ingress-nginx: it has {key}, and snippets are disabled"),
    )
    .note("snippets are disabled")
    .evidence(format!("{} serves it", controller.describe()))
    .fix(format!(
        "use a dedicated annotation instead, or set {} in {}",
        needed.join(" and "),
        if view.may_tell_of(&map.namespace) { map.to_string() } else { "the controller's ConfigMap".to_owned() }
    ))
    // Without its webhook, what the controller makes of the Ingress depends on its version.
    .doubted_if(!nginx.has_webhook(), Doubt::Unproven)
    .doubt(
        Doubt::Unseen,
        nginx.is_shared.then(|| "another controller takes this class too, and may allow them".to_owned()),
    )
    .doubt(
        Doubt::Unproven,
        is_at_least(UNKNOWN).then(|| "Foregate does not know this release of ingress-nginx".to_owned()),
    );
    if let Some(stored) = view.config_maps().get(&map.namespace, name).found() {
        finding = finding.contradicts(Kind::ConfigMap, &stored.metadata);
    }
    context.report(finding);
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn the_version_and_the_config_map_decide() {
        let door = ingress("door", "nginx", "server-snippet: return 418;", "Prefix / web:80");
        let allowed = "allow-snippet-annotations: 'true'";
        assert_says(
            &caught(RULE.id, &nginx_cluster("1.11.5", ""), &door),
            &["Fails Deny", "allow-snippet-annotations"],
        );
        assert_says(
            &caught(RULE.id, &nginx_cluster("1.12.1", allowed), &door),
            &["set annotations-risk-level: Critical"],
        );
        assert_quiet(RULE.id, &nginx_cluster("1.11.5", allowed), &door);
        assert_quiet(RULE.id, &nginx_cluster("1.8.0", ""), &door);
        assert_quiet(RULE.id, &nginx_cluster("1.12.1", &format!("{allowed}, annotations-risk-level: Critical")), &door);
    }

    #[test]
    fn only_the_controller_that_watches_the_namespace_counts() {
        let door = ingress("door", "nginx", "server-snippet: return 418;", "Prefix / web:80");
        let strict = |flag: &str| nginx_cluster("1.12.1", "").edit("args: [", &format!("args: ['{flag}', "));
        for watching in ["--watch-namespace=default", "--watch-namespace=$(POD_NAMESPACE)"] {
            assert_says(&caught(RULE.id, &strict(watching), &door), &["Fails Deny"]);
        }
        assert_quiet(RULE.id, &strict("--watch-namespace=bank"), &door);
        let labelled = object("v1", "Namespace", "default, labels: {edge: inner}", "");
        assert_quiet(RULE.id, &(strict("--watch-namespace-selector=edge=outer") + &labelled), &door);
        caught(RULE.id, &(strict("--watch-namespace-selector=edge=inner") + &labelled), &door);
        let second = deployment("next", "", "").edit("image: next", "image: 'ingress-nginx/controller:v1.12.1'");
        let shared = nginx_cluster("1.12.1", "") + &second.edit("name: next", "name: other");
        assert_says(&caught(RULE.id, &shared, &door), &["Suspect Warn", "another controller"]);
        assert_says(&caught(RULE.id, &nginx_cluster("2.0.0", ""), &door), &["Fails Warn"]);
    }
}
