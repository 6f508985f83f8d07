use foregate_cluster::View;
use foregate_cluster::indexes::IndexKey;
use foregate_model::kinds::aws::{INTERFACES, SECURITY_GROUPS};
use foregate_model::kinds::event::Event;
use foregate_model::kinds::gateway_aws::name_prefix;
use foregate_model::kinds::ingress::Ingress;
use foregate_model::kinds::service::Service;
use foregate_model::values::remark::Cause;
use foregate_model::{Doubt, FieldPath, Kind, Meta};

use super::fault;
use crate::analysis::alb::owner::Alb;
use crate::analysis::health::warnings::RECENT;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/controller-event",
    summary: "The load balancer's controller reports that AWS stands in its way",
    documentation: "\
When the controller, or the legacy provider, gives up, it says why in a Warning event, often on a TargetGroupBinding where \
nobody looks. `audit` relays the latest to the Ingress or Service that suffers, which needs no access to AWS. Complaints \
about the manifest are left to the rules that explain them, and the one about security group tags to \
`aws/security-group-tag` when AWS was read.

The controller tries again at least every 17 minutes, so an older event is only `suspect`. The webhook and `check` do not \
use events.

Cure what the event names; `--eks-cluster` gives the ids and the command.",
    patches: &[],
    on: &[On::Ingress(check_ingress), On::Service(check_service)],
};

const ABOUT_AWS: [Cause; 3] = [Cause::AwsAccount, Cause::SecurityGroupTags, Cause::Unauthorized];

fn check_ingress(ingress: &Ingress, context: &mut Context) {
    if let Some(alb) = is_audit(context).then(|| Alb::of(ingress, context.view)).flatten() {
        let targets = alb.targets(context.view);
        relay(Kind::Ingress, &ingress.metadata, targets.iter().map(|target| target.service), context);
    }
}

fn check_service(service: &Service, context: &mut Context) {
    if service.is_load_balancer() && is_audit(context) {
        relay(Kind::Service, &service.metadata, std::iter::once(service), context);
    }
}

/// An event is about the object that is stored, not about a file that may cure it.
fn is_audit(context: &Context) -> bool {
    !context.is_checking_files() && !context.view.events().is_empty()
}

fn on_bindings<'a>(service: &Service, view: View<'a>) -> Vec<&'a Event> {
    let namespace = &service.metadata.namespace;
    let name = &service.metadata.name;
    let mut bindings =
        view.target_group_bindings().indexed(IndexKey::of_reference(Kind::Service, namespace, name)).peekable();
    if bindings.peek().is_some() {
        let events = bindings.flat_map(|binding| {
            view.events().indexed(IndexKey::new("TargetGroupBinding", namespace, &binding.metadata.name))
        });
        return events.collect();
    }
    // Where the bindings cannot be read, the controller's way of naming them still tells.
    let prefix = name_prefix(namespace, name);
    let is_its = |event: &&Event| {
        event.involved_object.name.starts_with(&prefix)
            && view.target_group_bindings().get(namespace, &event.involved_object.name).found().is_none()
    };
    view.events().around(namespace, &prefix, 32).filter(is_its).collect()
}

fn relay<'a>(kind: Kind, meta: &Meta, backends: impl Iterator<Item = &'a Service>, context: &mut Context) {
    let view = context.view;
    let knows_groups = view
        .aws_networks()
        .all()
        .any(|network| !network.unread.has(SECURITY_GROUPS) && !network.unread.has(INTERFACES));
    let is_about_tags = |event: &Event| event.message.has(Cause::SecurityGroupTags);
    let is_news = |event: &&Event| {
        let is_about_manifest = matches!(event.reason.as_str(), "FailedBuildModel" | "FailedLoadGroupID")
            && !event.message.has_any(&ABOUT_AWS);
        !(event.message.is_empty() || is_about_manifest || knows_groups && is_about_tags(event))
    };
    let own = view.events().indexed(IndexKey::new(kind.name(), &meta.namespace, &meta.name));
    let events = own.chain(backends.flat_map(|service| on_bindings(service, view))).filter(is_news);
    let Some(event) = events.max_by_key(|event| (event.last_timestamp, &event.metadata.name)) else { return };
    let fix = if is_about_tags(event) {
        "leave the cluster's tag on exactly one of the interface's security groups, and untag the one that is not EKS's own eks-cluster-sg"
    } else {
        "cure what the event names; with --eks-cluster, Foregate looks at the account itself"
    };
    let old = event.last_timestamp.filter(|seen| !view.clock().is_within(Some(*seen), RECENT));
    let message = &event.message;
    let on = &event.involved_object;
    context.report(
        fault(FieldPath::of("spec"), format!("is stuck, as its controller reports: {message}"))
            .evidence(format!("from the Warning event {} on {} {}", event.reason, on.kind, on.name))
            .fix(fix)
            .doubt(
                Doubt::Harmless,
                old.map(|seen| format!("it was last seen at {seen}, so it may have been cured since")),
            ),
    );
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::aws::fixtures::*;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    fn event(on: &str, reason: &str, message: &str) -> String {
        alb_cluster()
            + &object(
                "v1",
                "Event",
                "k8s-default-web-1.a",
                &format!("involvedObject: {{{on}}}, reason: {reason}, message: '{message}'"),
            )
    }

    #[test]
    fn a_bindings_warning_reaches_its_ingress_unless_aws_was_read() {
        let tags = event(
            "kind: TargetGroupBinding, name: k8s-default-web-1",
            "FailedNetworkReconcile",
            "expected exactly one securityGroup for eni eni-1",
        );
        assert_says(&caught(RULE.id, &tags, &alb("")), &["Fails Warn", "eni-1", "untag"]);
        assert_quiet(RULE.id, &(tags + &vpc("")), &alb(""));
    }

    #[test]
    fn complaints_about_the_manifest_are_left_to_its_rules() {
        let building = |message| event("kind: Ingress, name: door", "FailedBuildModel", message);
        caught(RULE.id, &building("unable to resolve at least one subnet"), &alb(""));
        assert_quiet(RULE.id, &building("unknown scheme"), &alb(""));
    }
}
