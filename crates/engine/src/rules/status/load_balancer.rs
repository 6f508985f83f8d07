use foregate_model::values::text::span;
use foregate_model::{Doubt, FieldPath, Kind, Object, ObjectRef};

use super::symptom::seen;
use crate::analysis::alb::owner::Alb;
use crate::analysis::health::PATIENCE;
use crate::analysis::health::warnings::RecentWarnings;
use crate::analysis::route::Route;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/load-balancer",
    summary: "A load balancer never got an address, or its controller refuses the manifest",
    documentation: "\
A Service of type LoadBalancer, or an Ingress for an ALB, has had no address for five minutes; or the AWS controller \
says in an Event that it cannot build the load balancer. Other Ingresses need no address, since many controllers \
publish none. A load balancer that has an address may have been cured since an Event, so one that is over five minutes \
old is only `suspect`.

Correct what the Event names. Without one, no controller has taken the object.",
    patches: &[],
    on: &[On::Status(&[Kind::Ingress, Kind::Service], check)],
};

const CAUSES: &[&str] = rule_names![
    "aws/subnets",
    "aws/certificate",
    "aws/controller-event",
    "ingress/class",
    "ingress/backend-port",
    "alb/annotation-value",
    "alb/action",
    "alb/auth",
    "alb/class-params",
    "alb/condition",
    "alb/controller-flag",
    "alb/frontend-nlb",
    "alb/group-conflict",
    "alb/listener",
    "alb/path",
    "alb/target-type",
    "nlb/unowned",
    "nlb/action",
    "nlb/addresses",
    "nlb/annotation-value",
    "nlb/controller-flag",
    "nlb/listener",
    "nlb/target-type",
];

fn check(object: &Object, context: &mut Context) {
    let view = context.view;
    let clock = context.view.clock();
    let created = object.meta().creation_timestamp;
    let (has_address, needs_address) = match object {
        Object::Service(service) if service.is_load_balancer() => (service.status.is_served(), true),
        Object::Ingress(ingress) => (ingress.status.is_served(), Alb::of(ingress, view).is_some()),
        _ => return,
    };
    let refusal = RecentWarnings::with_reason(&object.id(), created, view, &["FailedBuildModel", "FailedLoadGroupID"]);
    let field = FieldPath::of("status.loadBalancer");
    let finding = match refusal {
        Some(refusal) => {
            let may_be_cured = has_address && !clock.is_within(refusal.last, PATIENCE);
            seen(field, format!("is refused by its controller: {}", refusal.remark))
                .doubt(Doubt::Harmless, may_be_cured.then(|| "it may have been cured since".to_owned()))
                .fix("correct what the controller names; until then no change reaches the load balancer")
        }
        None if needs_address && !has_address && clock.since(created) >= PATIENCE => {
            seen(field, "has no load balancer")
                .evidence(format!("it has had no address for {}", span(clock.since(created))))
                .fix("check that a controller for its class is installed and running, and read its log")
                .vague()
        }
        None => return,
    };
    let backends =
        Route::all_of(object).map(|route| ObjectRef::new(Kind::Service, &object.meta().namespace, route.service));
    context.report(finding.explained_by(CAUSES).related_to(backends));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::status::*;
    use crate::rules::testing::{assert_says, service};

    #[test]
    fn an_address_has_five_minutes_to_come() {
        let since = |time| made(time, &service("api", "type: LoadBalancer, ports: [{port: 80}]"));
        assert_says(&observed(RULE.id, &since("11:50")), &["has no load balancer", "for 10 minutes"]);
        assert_no_symptom(&since("11:58"));
        assert_no_symptom(&with_status("loadBalancer: {ingress: [{ip: 192.0.2.1}]}", &since("11:50")));
    }

    #[test]
    fn a_refusal_that_no_rule_explains_is_quoted_while_it_is_recent() {
        let served = with_status(
            "loadBalancer: {ingress: [{ip: 192.0.2.1}]}",
            &service("api", "type: LoadBalancer, ports: [{port: 80}]"),
        );
        let refused =
            |last| served.clone() + &event("Service/api", "FailedBuildModel", "unknown scheme", 9, ("11:00", last));
        assert_says(&observed(RULE.id, &refused("11:58")), &["Fails", "refused by its controller: unknown scheme"]);
        assert_says(&observed(RULE.id, &refused("11:50")), &["Suspect"]);
        assert_no_symptom(&refused("11:30"));
    }
}
