use foregate_model::findings::repair::Repair;
use foregate_model::kinds::ingress::{Ingress, IngressPath};
use foregate_model::{Doubt, Finding};

use super::nginx::Nginx;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "ingress/nginx-path",
    summary: "ingress-nginx will refuse a path, or take its pattern literally",
    documentation: "\
Since 1.12 the webhook of ingress-nginx refuses a Prefix or Exact path with anything but letters, digits and `. _ - /`, \
unless `strict-validate-path-type` is off. Releases 1.12.0 to 1.12.5, 1.13.0 and 1.13.1 refuse the dot too.

A path with `*` or a group is a regular expression only under `use-regex` or `rewrite-target`. Without them it matches \
only those very characters and requests get 404. Another Ingress of the host can switch expressions on, so this is `suspect`.

Use `pathType: ImplementationSpecific` with `use-regex: \"true\"`, or a plain Prefix path.",
    patches: &[],
    on: &[On::Ingress(check)],
};

fn check(ingress: &Ingress, context: &mut Context) {
    let is_plain = |route: &IngressPath| route.path.chars().all(|c| c.is_ascii_alphanumeric() || "_-/".contains(c));
    for route in ingress.paths().filter(|route| !is_plain(route)) {
        let Some(nginx) = Nginx::of(ingress, context.view) else { return };
        if let Some(finding) = refusal(&route, &nginx, context).or_else(|| taken_literally(&route, &nginx)) {
            context.report(finding.key(route.to_string()));
        }
    }
}

fn refusal(route: &IngressPath, nginx: &Nginx, context: &Context) -> Option<Finding> {
    let controller = nginx.controller?;
    if !route.is_literal() || !nginx.has_webhook() {
        return None;
    }
    let version = controller.version()?;
    let (_, switches) = nginx.switches(context.view)?;
    let allows_dot = !(..(1, 12, 6)).contains(&version) && !((1, 13, 0)..(1, 13, 2)).contains(&version);
    let refused =
        route.path.chars().find(|c| !(c.is_ascii_alphanumeric() || "_-/".contains(*c) || *c == '.' && allows_dot))?;
    let field = route.entry_field("pathType");
    if !switches.has_strict_paths.unwrap_or(version >= (1, 12, 0)) {
        return None;
    }
    let outcome = format!(
        "will be refused by ingress-nginx: the path {} has `{refused}`, which cannot be used with pathType {}",
        route.path, route.path_type
    );
    Some(
        Finding::fails(field.clone(), outcome)
            // The controller's own webhook has the last word, and may not be registered.
            .doubted(Doubt::Elsewhere)
            .evidence(format!("{} validates path types strictly", controller.describe()))
            .fix("set pathType: ImplementationSpecific")
            .repair(Repair::suggest(field, "ImplementationSpecific")),
    )
}

fn taken_literally(route: &IngressPath, nginx: &Nginx) -> Option<Finding> {
    let uses_regex = ["use-regex", "rewrite-target", "canary"]
        .iter()
        .any(|name| nginx.annotation(name).is_some_and(|value| value != "false"));
    if uses_regex || !route.path.contains(['*', '(', '[', '|']) {
        return None;
    }
    let fix = match route.path.strip_suffix("/*") {
        Some(stem) => format!("use the path {stem}/ with pathType: Prefix"),
        None => "add nginx.ingress.kubernetes.io/use-regex: \"true\", with pathType: ImplementationSpecific".to_owned(),
    };
    Some(
        Finding::suspect(
            route.entry_field("path"),
            format!("will answer 404 below {route}: without use-regex, ingress-nginx takes the path literally"),
        )
        .note("not a pattern here")
        .fix(fix),
    )
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    fn door(written: &str, path: &str) -> String {
        ingress("door", "nginx", written, &format!("{path} web:80"))
    }

    #[test]
    fn strict_validation_depends_on_the_release() {
        let regex = door("use-regex: true", "Prefix /api/(.*)");
        assert_says(&caught(RULE.id, &nginx_cluster("1.12.0", ""), &regex), &["Fails Warn", "ImplementationSpecific"]);
        assert_quiet(RULE.id, &nginx_cluster("1.11.5", ""), &regex);
        assert_quiet(RULE.id, &nginx_cluster("1.12.0", "strict-validate-path-type: 'false'"), &regex);
        caught(RULE.id, &nginx_cluster("1.13.1", ""), &door("", "Exact /robots.txt"));
        assert_quiet(RULE.id, &nginx_cluster("1.13.2", ""), &door("", "Exact /robots.txt"));
    }

    #[test]
    fn a_pattern_needs_use_regex() {
        assert_says(&caught(RULE.id, "", &door("", "Specific /api/*")), &["Suspect", "use the path /api/"]);
        assert_quiet(RULE.id, "", &door("use-regex: true", "Specific /api/.*"));
    }
}
