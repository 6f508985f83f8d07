//! Runs a check on an ALB, from its Ingress or from a Service behind it.

use crate::analysis::alb::owner::Alb;
use crate::analysis::alb::targets::Target;
use crate::cluster::Cluster;
use crate::model::ingress::Ingress;
use crate::model::service::{Service, ServicePort};
use crate::model::{Finding, Kind};
use crate::rules::Context;

/// Runs a check on an Ingress that becomes an ALB, and qualifies what it finds.
pub fn on_alb(ingress: &Ingress, context: &mut Context, check: fn(&Alb, &mut Context)) {
    if let Some(alb) = Alb::of(ingress, context.cluster) {
        check(&alb, context);
        context.findings =
            std::mem::take(&mut context.findings).into_iter().map(|finding| alb.qualified(finding)).collect();
    }
}

/// Judges one target group. The finding's field is on the Ingress.
pub type Judge = fn(&Alb, Target, &Cluster) -> Option<Finding>;

pub fn from_ingress(alb: &Alb, context: &mut Context, judge: Judge) {
    let cluster = context.cluster;
    context.findings.extend(alb.targets(cluster).into_iter().filter_map(|target| judge(alb, target, cluster)));
}

/// A Service that arrives after its Ingress is warned of the faults in which it has a part, and never refused.
pub fn from_service(service: &Service, context: &mut Context, judge: Judge) {
    let cluster = context.cluster;
    for ingress in cluster.ingresses_routing_to(&service.metadata.namespace, &service.metadata.name).into_iter().take(8)
    {
        let Some(alb) = Alb::of(ingress, cluster) else { continue };
        let is_routed = |port: &&ServicePort| {
            ingress
                .routes()
                .any(|route| route.service.name == service.metadata.name && route.service.port.matches(port))
        };
        let found = service
            .spec
            .ports
            .iter()
            .filter(is_routed)
            .filter_map(|port| judge(&alb, Target { service, port }, cluster));
        for mut finding in found.filter(|finding| !finding.contradicts.is_empty()) {
            finding.outcome = format!("is a backend of {}, which {}", ingress.id(), finding.outcome);
            finding.field = crate::model::FieldPath::of("spec");
            finding.contradicts.clear();
            finding.basis.retain(|basis| basis.kind != Kind::Service);
            context.report(finding.denies(false).repair(None).contradicts(Kind::Ingress, &ingress.metadata).echo());
        }
    }
}
