use foregate_cluster::View;
use foregate_model::kinds::gateway::Listener;
use foregate_model::{Doubt, FieldPath, Finding, Kind};

use super::wording::{listener_field, victim};
use crate::analysis::gateway::attachment::Attached;
use crate::analysis::gateway::aws::AwsGateway;
use crate::analysis::gateway::parent::Parent;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/aws-listener",
    summary: "AWS's controller cannot make a listener, or finds no certificate for it",
    documentation: "\
An ALB's Gateway takes HTTP and HTTPS listeners, and an NLB's takes TCP, UDP and TLS. Any other listener is lost, \
and the rest go on working.

The controller never reads `certificateRefs`. It takes certificates from the LoadBalancerConfiguration, or else \
looks in ACM for the hostnames of the port's listeners and routes. With neither, it freezes the whole Gateway as \
soon as a route attaches to that port. Until then the verdict is `suspect`. This follows the controller's source at \
3.5, and was not run against AWS.

Give the listener a `hostname`, or set `defaultCertificate` for its `protocolPort`.",
    patches: &[],
    on: &[On::Listeners(of_listeners), On::Attached(of_route)],
};

const FIX: &str = "give the listener or the route a hostname that a certificate in ACM covers, or set defaultCertificate in the LoadBalancerConfiguration";

fn of_listeners(parent: Parent, context: &mut Context) {
    let view = context.view;
    let Some(aws) = AwsGateway::of(parent, view) else { return };
    for (index, listener) in parent.listeners().iter().enumerate() {
        if !aws.takes_protocol(&listener.protocol) {
            let (balancer, other) = if aws.is_alb { ("an ALB", "nlb") } else { ("an NLB", "alb") };
            context.report(
                Finding::fails(
                    listener_field(index, "protocol"),
                    format!("will lose its listener {listener}: {balancer} does not take that protocol"),
                )
                .key(&listener.name)
                .evidence("only this listener is lost, and the rest of the Gateway goes on working")
                .all_evidence(victim(parent, listener, view))
                .fix(format!("put it on a Gateway whose class has the controller gateway.k8s.aws/{other}"))
                .doubted(Doubt::Partial),
            );
        } else if let Some(has_routes) = lacks_certificate(&aws, parent, listener, view) {
            let latent = if !has_routes {
                Some("no route is attached to that port yet, and one may bring a hostname".to_owned())
            } else {
                None
            };
            let has_references = listener.tls.as_ref().is_some_and(|tls| !tls.certificate_refs.is_empty());
            let finding = uncertified(&aws, listener_field(index, "protocol"), listener)
                .all_evidence(has_references.then(|| "the controller never reads certificateRefs".to_owned()));
            context.report_once(finding.doubt(Doubt::Unseen, latent));
        }
    }
}

fn of_route(route: &Attached, context: &mut Context) {
    let view = context.view;
    for (parent, listeners) in route.accepted().filter(|_| route.route.spec.hostnames.is_empty()) {
        let Some(aws) =
            listeners.iter().any(|each| each.terminates_tls()).then(|| AwsGateway::of(parent, view)).flatten()
        else {
            continue;
        };
        if let Some(listener) = listeners
            .iter()
            .find(|each| aws.takes_protocol(&each.protocol) && lacks_certificate(&aws, parent, each, view).is_some())
        {
            let finding = uncertified(&aws, FieldPath::of("spec.hostnames"), listener);
            context.report(finding.contradicts(parent.kind, &parent.object.metadata).echo());
        }
    }
}

fn uncertified(aws: &AwsGateway, field: FieldPath, listener: &Listener) -> Finding {
    let why = format!("port {} has neither a certificate nor a hostname to find one by", listener.port);
    aws.frozen(field, &why).key(format!("certificate/{}", listener.port)).fix(FIX).doubted(Doubt::Elsewhere)
}

/// If nothing gives the listener's port a certificate, whether it has routes.
fn lacks_certificate<'a>(
    aws: &AwsGateway<'a>,
    parent: Parent<'a>,
    listener: &Listener,
    view: View<'a>,
) -> Option<bool> {
    let is_given = aws
        .listener_configuration(listener)
        .is_some_and(|each| !each.default_certificate.is_empty() || !each.certificates.is_empty());
    if !listener.terminates_tls() || !listener.hostname.is_empty() || is_given {
        return None;
    }
    // The object that is judged may be newer than the stored one.
    let stored =
        [Parent { kind: Kind::Gateway, object: aws.gateway }].into_iter().chain(Parent::sets_of(aws.gateway, view));
    let mut has_routes = false;
    let is_on_port = |other: &Listener| other.port == listener.port;
    for owner in stored.filter(|other| !other.is(parent)).chain([parent]) {
        if owner.listeners().iter().any(|other| is_on_port(other) && !other.hostname.is_empty()) {
            return None;
        }
        for (_, route, _) in
            Attached::all_under(owner, view).filter(|(.., listeners)| listeners.iter().any(|other| is_on_port(other)))
        {
            has_routes = route.spec.hostnames.is_empty().then_some(true)?;
        }
    }
    Some(has_routes)
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    const HTTPS: &str = "{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: keys}]}}";

    #[test]
    fn each_load_balancer_has_its_own_protocols() {
        assert_says(&caught(RULE.id, &aws("nlb", ""), &gateway(HTTP)), &["Fails Warn", "only this listener is lost"]);
        assert_quiet(RULE.id, &aws("alb", ""), &gateway(HTTP));
    }

    #[test]
    fn a_secure_port_needs_a_certificate_or_a_hostname() {
        let (alb, named) = (aws("alb", ""), route("HTTPRoute", "name: front", "hostnames: [shop.test]"));
        assert_says(&caught(RULE.id, &alb, &gateway(HTTPS)), &["Suspect Warn", "never reads certificateRefs"]);
        assert_says(&caught(RULE.id, &(alb.clone() + &ruled("")), &gateway(HTTPS)), &["Fails Warn", "whole Gateway"]);
        assert_says(&caught(RULE.id, &(alb.clone() + &gateway(HTTPS)), &ruled("")), &["Fails Warn", "port 443"]);
        assert_quiet(RULE.id, &(alb.clone() + &named), &gateway(HTTPS));
        let given = settings(
            "LoadBalancerConfiguration",
            "listenerConfigurations: [{protocolPort: 'HTTPS:443', defaultCertificate: arn}]",
        );
        assert_quiet(RULE.id, &(alb + &given + &configured(HTTPS)), &ruled(""));
    }
}
