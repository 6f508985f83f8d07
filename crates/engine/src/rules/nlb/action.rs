use std::cell::LazyCell;

use foregate_cluster::{Lookup, View};
use foregate_model::values::text::list;
use foregate_model::values::version::Release;
use foregate_model::{Doubt, FieldPath, Finding, Kind};
use serde_json::Value;

use super::protocol::listener_names;
use crate::analysis::absence::absent;
use crate::analysis::annotations::ignored::ignored;
use crate::analysis::annotations::json;
use crate::analysis::annotations::json::{Checked, ensure};
use crate::analysis::balancer::{lacks_weights, refused};
use crate::analysis::nlb::{Nlb, PREFIX};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/action",
    summary: "An NLB listener's action is malformed, or leads nowhere",
    documentation: "\
Since version 2.16 of the controller, `service.beta.kubernetes.io/actions.PROTOCOL-PORT` spreads a listener's traffic over \
further target groups. It needs the type `forward` and a `forwardConfig`. Each entry names either a `targetGroupARN`, or a \
Service of the same namespace with one of its ports, and has a weight from 0 to 999 if there are several. A `servicePort` in \
quotes is a port's name. Any fault stops the whole load balancer.

An action whose name is that of no listener is never parsed, which warns. A port with a certificate is `TLS`, not `TCP`.

Correct the JSON or the name as the finding says.",
    patches: &[],
    on: &[On::Nlb(check)],
};

pub const ACTIONS: &str = "service.beta.kubernetes.io/actions.";
const SINCE: Release = (2, 16, 0);

fn check(nlb: &Nlb, context: &mut Context) {
    let view = context.view;
    let listeners = LazyCell::new(|| listener_names(nlb, view));
    for (key, written) in nlb.service.metadata.annotations.iter().filter(|_| nlb.is_modern()) {
        let Some(listener) = key.strip_prefix(ACTIONS) else { continue };
        if context.is_full() || !view.spend(written.len()) {
            return;
        } else if nlb.predates(SINCE) {
            context.report(ignored(key, "it needs version 2.16 of the controller").fix("upgrade the controller"));
        } else if listeners.iter().all(|each| each != listener) {
            let fix = format!("end the name with that of a listener: {}", list(&*listeners));
            context.report(ignored(key, format!("the load balancer has no listener {listener}")).fix(fix));
        } else {
            context.report_all(faults(key, written, nlb, view).into_iter().map(|finding| nlb.since(SINCE, finding)));
        }
    }
}

fn faults(key: &str, written: &str, nlb: &Nlb, view: View) -> Vec<Finding> {
    let at = || FieldPath::annotation(key);
    match json::parse(written).and_then(|action| target_groups(&action).map(<[Value]>::to_vec)) {
        Err(why) => vec![refused(at(), format!("{key} {why}")).note("invalid action").fix("correct the action's JSON")],
        Ok(groups) => {
            // The Service's own target group comes first.
            let unweighted = nlb.controller.and_then(|controller| lacks_weights(at(), groups.len() + 1, controller));
            groups.iter().filter_map(|group| unreachable(key, group, nlb, view)).chain(unweighted).collect()
        }
    }
}

fn target_groups(action: &Value) -> Checked<&[Value]> {
    ensure(action.is_object(), || "is not a JSON object".to_owned())?;
    json::one_of("type", json::required_text(action, "type")?, &["forward"])?;
    let config = json::required(action, "forwardConfig")?;
    let is_weight =
        |weight: i64| ensure((0..=999).contains(&weight), || format!("has the weight {weight}, outside 0 to 999"));
    json::number(config, "baseServiceWeight")?.map_or(Ok(()), is_weight)?;
    let groups = json::array(config, "targetGroups")?;
    for group in groups {
        let has_service = json::text(group, "serviceName")?.is_some();
        ensure(has_service != json::text(group, "targetGroupARN")?.is_some(), || {
            "needs exactly one of serviceName and targetGroupARN in each target group".to_owned()
        })?;
        ensure(!has_service || json::get(group, "servicePort").is_some(), || {
            "has a serviceName without a servicePort".to_owned()
        })?;
        json::switch(group, "decrypt")?;
        match json::number(group, "weight")? {
            Some(weight) => is_weight(weight)?,
            None => ensure(groups.len() == 1, || "has several targetGroups, so each needs a weight".to_owned())?,
        }
    }
    Ok(groups)
}

fn unreachable(key: &str, group: &Value, nlb: &Nlb, view: View) -> Option<Finding> {
    let name = json::get(group, "serviceName")?.as_str()?;
    let wanted = json::get(group, "servicePort")?;
    let at = FieldPath::annotation(key);
    let namespace = &nlb.service.metadata.namespace;
    let service = match view.services().get(namespace, name) {
        _ if name == nlb.service.metadata.name => nlb.service,
        Lookup::Found(service) => service,
        Lookup::Unknown => return None,
        Lookup::Absent => {
            let outcome = format!(
                "will get no changes to its load balancer: {key} forwards to Service {name}, which does not exist"
            );
            return Some(absent(Finding::waits(at, outcome), view.services(), namespace, name).repair(None));
        }
    };
    let finding = match service.spec.ports.iter().find(|port| *wanted == port.port || *wanted == port.name) {
        None => refused(at, format!("{key} forwards to port {wanted}, which {} does not have", service.id()))
            .evidence(format!("{} has {}", service.id(), list(&service.spec.ports)))
            .fix("set servicePort to one of the Service's own ports: a number without quotes, or a name"),
        Some(port) if !nlb.has_ip_targets() && !service.has_node_port(port) => {
            let unseen = nlb.controller.is_none() && nlb.annotation("nlb-target-type").is_none();
            refused(
                at,
                format!("instance targets need a node port, and {key} forwards to {}, which has none", service.id()),
            )
            .fix(format!("set {PREFIX}nlb-target-type: ip, or make that Service `type: NodePort`"))
            .doubt(
                Doubt::Unseen,
                unseen.then(|| "the controller cannot be seen, and may have another default".to_owned()),
            )
        }
        Some(_) => return None,
    };
    Some(finding.key(format!("{name}/{wanted}")).contradicts(Kind::Service, &service.metadata))
}

#[cfg(test)]
mod tests {
    use super::{ACTIONS, RULE};
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    fn cluster() -> String {
        nlb_cluster_at("2.16.0", "") + &service("next", "ports: [{name: http, port: 80}]")
    }

    fn forward(listener: &str, groups: &str, rest: &str) -> String {
        let action = format!(
            r#"{{"type": "forward", "forwardConfig": {{"baseServiceWeight": 9, "targetGroups": [{groups}]}}}}"#
        );
        nlb(&format!("{ACTIONS}{listener}: {action}\n{rest}"), "")
    }

    #[test]
    fn an_action_is_parsed_and_followed() {
        let to = |groups: &str| forward("TCP-80", groups, "nlb-target-type: ip");
        let next = |rest: &str| format!(r#"{{"serviceName": "next", "servicePort": {rest}}}"#);
        for (wrong, says, right) in [
            ("{".to_owned(), "not valid JSON", r#"{"targetGroupARN": "arn:x"}"#.to_owned()),
            (next(r#"80, "weight": 1000"#), "outside 0 to 999", next(r#"80, "weight": 1"#)),
            ([next("80"), next("80")].join(","), "each needs a weight", next("80")),
            (next(r#""80""#), "Service default/next does not have", next(r#""http""#)),
        ] {
            assert_says(&caught(RULE.id, &cluster(), &to(&wrong)), &["Fails Deny", says]);
            assert_quiet(RULE.id, &cluster(), &to(&right));
        }
        assert_says(&caught(RULE.id, &cluster(), &forward("TCP-80", &next("80"), "")), &["need a node port"]);
        assert_says(
            &caught(RULE.id, &nlb_cluster_at("2.16.0", ""), &to(&next("80"))),
            &["Waits Warn", "does not exist"],
        );
    }

    #[test]
    fn an_action_that_is_never_parsed_warns() {
        assert_says(&caught(RULE.id, &cluster(), &forward("TCP-80", "{", "ssl-cert: arn:x")), &["Suspect", "TLS-80"]);
        assert_quiet(RULE.id, &cluster(), &forward("TLS-80", "", "ssl-cert: arn:x"));
        assert_says(&caught(RULE.id, &nlb_cluster(), &forward("TCP-80", "{", "")), &["Suspect", "version 2.16"]);
    }
}
