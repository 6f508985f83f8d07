use std::collections::BTreeSet;

use foregate_cluster::Lookup;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::ingress::IngressPath;
use foregate_model::values::text::{closest, list};
use foregate_model::{Doubt, Finding, Kind};
use serde_json::Value;

use super::sides::unless_redirected;
use crate::analysis::absence::absent;
use crate::analysis::alb::owner::{Alb, PREFIX, field};
use crate::analysis::alb::targets::forwards;
use crate::analysis::annotations::json;
use crate::analysis::annotations::json::{Checked, ensure};
use crate::analysis::balancer::refused;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/action",
    summary: "A use-annotation backend has no action, or a malformed one",
    documentation: "\
A backend with the port name `use-annotation` takes its action from the annotation `actions.NAME`, where NAME is the \
backend's service name. Without it the path answers a fixed 503; the other paths work, so this only warns unless the \
controller is set not to tolerate it. A malformed action, or a forward to a port that the Service lacks, stops the whole \
load balancer from being updated.

Field names match in any case, as they do in the controller. An action that no backend names is never parsed, and gets no \
finding.

Make the two names equal, or correct the JSON as the finding says.",
    patches: &[],
    on: &[On::Alb(check)],
};

fn check(alb: &Alb, context: &mut Context) {
    let mut seen = BTreeSet::new();
    for route in alb.ingress.paths().filter(|route| route.service.port.is_action() && seen.insert(&route.service.name))
    {
        if context.is_full() {
            return;
        }
        let name = format!("actions.{}", route.service.name);
        let Some(written) = alb.annotation(&name) else {
            context.report(missing(alb, &route));
            continue;
        };
        match json::parse(written).and_then(|action| validate(&action).map(|()| action)) {
            Ok(action) => check_services(alb, &name, &action, context),
            Err(why) => {
                let finding = refused(field(&name), format!("{PREFIX}{name} {why}"))
                    .note("invalid action")
                    .fix("correct the action's JSON");
                context.report(finding);
            }
        }
    }
    unless_redirected(alb, context);
}

fn missing(alb: &Alb, route: &IngressPath) -> Finding {
    let name = &route.service.name;
    let defined =
        alb.ingress.metadata.annotations.keys().filter_map(|key| key.strip_prefix(PREFIX)?.strip_prefix("actions."));
    let unused: Vec<&str> =
        defined.filter(|action| alb.ingress.paths().all(|route| route.service.name != *action)).take(50).collect();
    let meant = closest(name, unused.iter().copied());
    let why =
        format!("its backend {name} has the port use-annotation, and there is no annotation {PREFIX}actions.{name}");
    let finding = match alb.flag("--tolerate-non-existent-backend-action") {
        Some("false") => refused(route.field("name"), why),
        _ => Finding::fails(route.field("name"), format!("will answer 503 for {route}: {why}")).doubted(Doubt::Partial),
    };
    // Naming a malformed action would turn one dead path into a load balancer that takes no changes.
    let is_valid = |action: &&str| {
        alb.annotation(&format!("actions.{action}"))
            .is_some_and(|text| json::parse(text).and_then(|action| validate(&action)).is_ok())
    };
    finding
        .note("no action of this name")
        .key(name)
        .all_evidence(meant.map(|_| format!("no backend uses the action {}", list(&unused))))
        .fix(meant.map_or_else(
            || "add that annotation, or give the backend a port of its Service".to_owned(),
            |meant| format!("rename actions.{meant} to actions.{name}"),
        ))
        .repair(meant.filter(is_valid).map(|meant| Repair::suggest(route.field("name"), meant)))
}

fn check_services(alb: &Alb, annotation: &str, action: &Value, context: &mut Context) {
    let services = context.view.services();
    for (name, port) in forwards(action) {
        match services.get(alb.namespace(), name) {
            Lookup::Found(service) if service.spec.ports.iter().any(|each| port.matches(each)) => {}
            Lookup::Found(service) => context.report(
                refused(
                    field(annotation),
                    format!("{annotation} forwards to port {port}, which {} does not have", service.id()),
                )
                .key(format!("{name}/{port}"))
                .evidence(format!("{} has {}", service.id(), list(&service.spec.ports)))
                .fix("set servicePort to one of the Service's own ports")
                .contradicts(Kind::Service, &service.metadata),
            ),
            Lookup::Absent => {
                let effect = if forwards(action).count() > 1 {
                    "will get no changes to its load balancer"
                } else {
                    "will answer 503"
                };
                let finding = Finding::waits(
                    field(annotation),
                    format!("{effect}: {annotation} forwards to Service {name}, which does not exist"),
                );
                context.report(absent(finding, services, alb.namespace(), name).repair(None));
            }
            Lookup::Unknown => {}
        }
    }
}

fn validate(action: &Value) -> Checked {
    ensure(action.is_object(), || "is not a JSON object".to_owned())?;
    match json::required_text(action, "type")? {
        "fixed-response" => validate_response(json::required(action, "fixedResponseConfig")?),
        "redirect" => validate_redirect(json::required(action, "redirectConfig")?),
        "forward" => match (names_target_group(action), json::get(action, "forwardConfig")) {
            (true, None) => Ok(()),
            (false, Some(config)) => validate_forward(config),
            _ => Err("needs exactly one of targetGroupARN and forwardConfig".to_owned()),
        },
        other => json::one_of("type", other, &["fixed-response", "redirect", "forward"]),
    }
}

fn names_target_group(object: &Value) -> bool {
    ["targetGroupARN", "targetGroupName"].iter().any(|name| json::get(object, name).is_some())
}

fn validate_response(config: &Value) -> Checked {
    let status = json::required_text(config, "statusCode")?;
    ensure(matches!(status.parse(), Ok(200..300 | 400..600_u16)), || {
        format!("has the statusCode {status:?}, which is not 2xx, 4xx or 5xx")
    })?;
    let types = ["text/plain", "text/css", "text/html", "application/javascript", "application/json"];
    json::text(config, "contentType")?
        .filter(|kind| !kind.is_empty())
        .map_or(Ok(()), |kind| json::one_of("contentType", kind, &types))?;
    ensure(json::text(config, "messageBody")?.is_none_or(|body| body.chars().count() <= 1024), || {
        "has a messageBody of more than 1024 characters".to_owned()
    })
}

fn validate_redirect(config: &Value) -> Checked {
    json::one_of("statusCode", json::required_text(config, "statusCode")?, &["HTTP_301", "HTTP_302"])?;
    json::text(config, "protocol")?
        .map_or(Ok(()), |protocol| json::one_of("protocol", protocol, &["HTTP", "HTTPS", "#{protocol}"]))?;
    let is_port = |port: &str| port == "#{port}" || port.parse::<u16>().is_ok_and(|port| port > 0);
    ensure(json::text(config, "port")?.is_none_or(is_port), || "has a port outside 1 to 65535".to_owned())?;
    ensure(json::text(config, "path")?.is_none_or(|path| path.starts_with('/')), || {
        "has a path that does not begin with /".to_owned()
    })?;
    ["host", "path", "query"].iter().try_for_each(|name| {
        ensure(json::text(config, name)?.is_none_or(|text| text.len() <= 128), || {
            format!("has a {name} of more than 128 characters")
        })
    })
}

fn validate_forward(config: &Value) -> Checked {
    let groups = json::array(config, "targetGroups")?;
    ensure(groups.len() <= 5, || format!("has {} targetGroups, where 5 are allowed", groups.len()))?;
    for group in groups {
        let has_service = json::text(group, "serviceName")?.is_some();
        ensure(has_service != names_target_group(group), || {
            "needs exactly one of serviceName and targetGroupARN in each target group".to_owned()
        })?;
        ensure(!has_service || json::get(group, "servicePort").is_some(), || {
            "has a serviceName without a servicePort".to_owned()
        })?;
        match json::number(group, "weight")? {
            None => ensure(groups.len() == 1, || "has several targetGroups, so each needs a weight".to_owned())?,
            Some(weight) => {
                ensure((0..=999).contains(&weight), || format!("has the weight {weight}, outside 0 to 999"))?
            }
        }
    }
    let Some(sticky) = json::get(config, "targetGroupStickinessConfig") else { return Ok(()) };
    let is_timed = json::number(sticky, "durationSeconds")?.is_some_and(|seconds| (1..=604_800).contains(&seconds));
    ensure(is_timed || json::switch(sticky, "enabled")? != Some(true), || {
        "enables stickiness without a durationSeconds from 1 to 604800".to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    fn acting(json: &str) -> String {
        ingress("door", "alb", &format!("actions.act: {json}"), "Prefix / act:use-annotation")
    }

    #[test]
    fn a_missing_action_is_matched_with_the_unused_one() {
        let door = acting("not even JSON").edit("actions.act", "actions.other");
        assert_says(
            &caught(RULE.id, &alb_cluster(), &door),
            &["Fails Warn", "will answer 503", "rename actions.other to actions.act"],
        );
    }

    #[test]
    fn actions_are_validated_in_any_case() {
        let redirect = |port: &str| {
            format!(r#"{{"Type": "redirect", "RedirectConfig": {{"Port": {port}, "StatusCode": "HTTP_301"}}}}"#)
        };
        let forward =
            |groups: &str| format!(r#"{{"type": "forward", "forwardConfig": {{"targetGroups": [{groups}]}}}}"#);
        let respond =
            |code: &str| format!(r#"{{"type": "fixed-response", "fixedResponseConfig": {{"statusCode": "{code}"}}}}"#);
        let web = |rest: &str| format!(r#"{{"serviceName": "web", "servicePort": {rest}}}"#);
        for (wrong, says, right) in [
            (redirect("443"), "port that is not a string", redirect("\"443\"")),
            (respond("301"), "not 2xx, 4xx or 5xx", respond("404")),
            (forward(&[web("80"), web("80")].join(",")), "each needs a weight", forward(&web(r#""80", "weight": 20"#))),
            (forward(&web("8080")), "port 8080, which Service default/web does not have", forward(&web("\"http\""))),
        ] {
            assert_says(&caught(RULE.id, &alb_cluster(), &acting(&wrong)), &["Fails Deny", says]);
            assert_quiet(RULE.id, &alb_cluster(), &acting(&right));
        }
        assert_says(
            &caught(RULE.id, "", &acting(&forward(&web("80")))),
            &["Waits Warn", "Service web, which does not exist"],
        );
    }
}
