use foregate_model::kinds::ingress::Ingress;
use foregate_model::values::text::count;
use foregate_model::{FieldPath, Finding};

use super::nginx::{Nginx, PREFIX};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "ingress/nginx-rewrite",
    summary: "rewrite-target throws away the rest of the path",
    documentation: "\
`rewrite-target` replaces the whole path, and only captured groups carry over. `/$2` is empty unless the path has two \
groups, and a bare `/` sends every request to `/`, so pages load but their scripts and styles do not. It applies to all \
paths of the Ingress. An application with one URL works all the same, so the verdict is `suspect`.

Capture the rest, as in the path `/app(/|$)(.*)` with the target `/$2`, or remove the annotation.",
    patches: &[],
    on: &[On::Ingress(check)],
};

fn check(ingress: &Ingress, context: &mut Context) {
    let Some(target) = super::nginx::annotation(ingress, "rewrite-target") else { return };
    if Nginx::of(ingress, context.view).is_none() {
        return;
    }
    let used =
        target.split('$').skip(1).filter_map(|rest| rest.chars().next()?.to_digit(10)).max().unwrap_or(0) as usize;
    let groups = |path: &str| path.matches('(').count() - path.matches("(?:").count();
    let mut routes = ingress.paths().filter(|route| route.position.is_some() && route.path_type != "Exact");
    // The controller skips a rewrite whose target equals the path.
    let Some(route) =
        routes.find(|route| groups(route.path) < used || target == "/" && !matches!(route.path, "" | "/"))
    else {
        return;
    };
    let (field, why) = match used {
        0 => (FieldPath::annotation(&format!("{PREFIX}rewrite-target")), "rewrite-target is a bare /".to_owned()),
        _ => (
            route.entry_field("path"),
            format!("rewrite-target uses ${used}, and the path has {}", count(groups(route.path), "capture group")),
        ),
    };
    let stem = route.path.split(['(', '*']).next().unwrap_or_default().trim_end_matches(['/', '.']);
    context.report(
        Finding::suspect(field, format!("will send every request below {route} to one URL: {why}"))
            .fix(format!("use the path {stem}(/|$)(.*) with pathType ImplementationSpecific and rewrite-target /$2, or remove the annotation")),
    );
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn only_captured_groups_carry_over() {
        let door = |target: &str, path: &str| {
            ingress("door", "nginx", &format!("rewrite-target: {target}"), &format!("Specific {path} web:80"))
        };
        assert_says(
            &caught(RULE.id, "", &door("/$2", "/app/(.*)")),
            &["uses $2, and the path has 1 capture group", "/app(/|$)(.*)"],
        );
        assert_says(&caught(RULE.id, "", &door("/", "/app")), &["a bare /"]);
        assert_quiet(RULE.id, "", &door("/$2", "/app(/|$)(.*)"));
        assert_quiet(RULE.id, "", &door("/", "/"));
    }
}
