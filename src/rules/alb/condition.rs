use serde_json::Value;

use crate::analysis::alb::owner::{Alb, PREFIX, field};
use crate::analysis::alb::paths::patterns;
use crate::analysis::annotations::json::{self, Checked, ensure};
use crate::analysis::balancer::refused;
use crate::model::Finding;
use crate::model::aws::Cidr;
use crate::model::ingress::IngressPath;
use crate::model::text::closest;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/condition",
    summary: "The conditions or transforms of a rule are malformed, or too many",
    documentation: "\
`conditions.NAME` and `transforms.NAME` apply to every path whose backend is called NAME. Malformed ones stop the load \
balancer from being updated. So does a rule with more than five condition values, in which the host counts one and a \
Prefix path other than `/` counts two, or a value that repeats the rule's own host or path.

An unknown `field`, and conditions that no backend names, are skipped silently, so the rule matches more than was meant. \
These warn.

Correct the JSON or the name, or split the rule in two.",
    patches: &[],
    on: &[On::Alb(check)],
};

const CONFIGS: [(&str, &str); 6] = [
    ("host-header", "hostHeaderConfig"),
    ("path-pattern", "pathPatternConfig"),
    ("http-header", "httpHeaderConfig"),
    ("http-request-method", "httpRequestMethodConfig"),
    ("query-string", "queryStringConfig"),
    ("source-ip", "sourceIPConfig"),
];
const VALUE_LIMIT: usize = 5;

fn check(alb: &Alb, context: &mut Context) {
    for (key, written) in alb.ingress.metadata.annotations.iter() {
        let Some(name) = key.strip_prefix(PREFIX) else { continue };
        let Some((kind @ ("conditions" | "transforms"), backend)) = name.split_once('.') else { continue };
        if context.is_full() || !context.view.spend(written.len()) {
            return;
        }
        let routes: Vec<IngressPath> = alb.ingress.paths().filter(|route| route.service.name == backend).collect();
        if routes.is_empty() {
            let meant = closest(backend, alb.ingress.paths().map(|route| route.service.name.as_str()).take(50));
            let fix = meant.map_or_else(
                || "remove the annotation".to_owned(),
                |meant| format!("end the name with a backend's, as in {kind}.{meant}"),
            );
            context.report(
                Finding::suspect(field(name), format!("will ignore {key}: no backend is called {backend}")).fix(fix),
            );
            continue;
        }
        let checked = json::parse(written).and_then(|document| match kind {
            "conditions" => validate_conditions(json::list(&document)?, &routes),
            _ => json::list(&document)?.iter().try_for_each(validate_transform).map(|()| None),
        });
        match checked {
            Err(_) if kind == "transforms" && alb.predates((2, 14, 1)) => {}
            Err(why) => context.report(
                refused(field(name), format!("{key} {why}")).fix("correct the annotation, or split the rule in two"),
            ),
            Ok(Some(unknown)) => context.report(
                Finding::suspect(
                    field(name),
                    format!(
                        "will match more requests than meant: {key} has the unknown field {unknown:?}, which is skipped"
                    ),
                )
                .fix(format!(
                    "use the field {}",
                    closest(&unknown, CONFIGS.map(|(field, _)| field)).unwrap_or_default()
                )),
            ),
            Ok(None) => {}
        }
    }
}

/// Gives the first `field` that the controller would skip.
fn validate_conditions(conditions: &[Value], routes: &[IngressPath]) -> Checked<Option<String>> {
    let (mut unknown, mut values) = (None, Vec::new());
    for condition in conditions {
        let field = json::text(condition, "field")?.unwrap_or_default();
        let Some((_, config)) = CONFIGS.iter().find(|(name, _)| *name == field) else {
            unknown.get_or_insert_with(|| field.to_owned());
            continue;
        };
        let config = json::required(condition, config)?;
        let own = [json::array(config, "values")?, json::array(config, "regexValues")?];
        ensure(own.iter().any(|list| !list.is_empty()), || format!("has a {field} condition without values"))?;
        for value in own.into_iter().flatten() {
            validate_value(field, value)?;
            values.push((field, value));
        }
    }
    for route in routes.iter().filter(|route| route.position.is_some()) {
        let paths = patterns(route);
        let total = values.len() + paths.len() + usize::from(!route.host.is_empty());
        ensure(total <= VALUE_LIMIT, || {
            format!(
                "gives the rule for {route} {total} condition values, with its host and path, where AWS allows {VALUE_LIMIT}"
            )
        })?;
        let repeated = values.iter().find(|(field, value)| match *field {
            "host-header" => *value == route.host,
            "path-pattern" => paths.iter().any(|path| *value == path),
            _ => false,
        });
        repeated.map_or(Ok(()), |(_, value)| {
            Err(format!("repeats {value}, which the rule has already, and AWS wants each value once"))
        })?;
    }
    Ok(unknown)
}

fn validate_value(field: &str, value: &Value) -> Checked {
    match (field, value.as_str()) {
        ("query-string", _) => json::required_text(value, "value").map(drop),
        (_, None) => Err(format!("has a {field} value that is not a string")),
        ("source-ip", Some(text)) => {
            ensure(Cidr::parse(text).is_some(), || format!("has {text:?}, which is not a CIDR block"))
        }
        (_, Some(text)) => ensure(text.len() <= 128, || format!("has a {field} value of more than 128 characters")),
    }
}

fn validate_transform(transform: &Value) -> Checked {
    let kind = json::required_text(transform, "type")?;
    json::one_of("type", kind, &["url-rewrite", "host-header-rewrite"])?;
    let config =
        json::required(transform, if kind == "url-rewrite" { "urlRewriteConfig" } else { "hostHeaderRewriteConfig" })?;
    ensure(!json::array(config, "rewrites")?.is_empty(), || "has no rewrites".to_owned())
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    fn hosts(values: &str, path: &str) -> String {
        let written =
            format!(r#"conditions.web: [{{"field": "host-header", "hostHeaderConfig": {{"values": [{values}]}}}}]"#);
        ingress("door", "alb", &written, &format!("Prefix {path} web:80"))
    }

    #[test]
    fn the_rules_own_host_and_path_count() {
        let three = r#""a.example.com", "b.example.com", "c.example.com""#;
        assert_says(&caught(RULE.id, &alb_cluster(), &hosts(three, "/api")), &["Fails Deny", "6 condition values"]);
        assert_quiet(RULE.id, &alb_cluster(), &hosts(three, "/"));
        assert_says(&caught(RULE.id, &alb_cluster(), &hosts(r#""shop.example.com""#, "/")), &["repeats"]);
        assert_says(&caught(RULE.id, &alb_cluster(), &hosts("", "/")), &["without values"]);
    }

    #[test]
    fn what_is_skipped_warns() {
        assert_says(
            &caught(RULE.id, &alb_cluster(), &alb(r#"conditions.web: [{"field": "sourceIp"}]"#)),
            &["Suspect", "source-ip"],
        );
        assert_says(&caught(RULE.id, &alb_cluster(), &alb("conditions.webb: []")), &["Suspect", "conditions.web"]);
        assert_says(
            &caught(RULE.id, &alb_cluster(), &alb(r#"transforms.web: [{"type": "rewrite"}]"#)),
            &["Fails Deny", "url-rewrite"],
        );
    }
}
