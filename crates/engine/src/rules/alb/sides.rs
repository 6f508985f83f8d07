//! Runs a check on each target group of an ALB, from its Ingress or from a Service behind it.

use std::cell::LazyCell;

use foregate_cluster::View;
use foregate_model::kinds::service::{Service, ServicePort};
use foregate_model::{Doubt, Finding, Kind, Sentence, Verdict};

use crate::analysis::alb::owner::Alb;
use crate::analysis::alb::targets::Target;
use crate::rules::Context;

/// Judges one target group. The finding's field is on the Ingress.
pub type Judge = fn(&Alb, Target, View) -> Option<Finding>;

pub fn from_ingress(alb: &Alb, targets: &[Target], context: &mut Context, judge: Judge) {
    let view = context.view;
    context.report_all(targets.iter().filter_map(|target| judge(alb, *target, view)));
    unless_redirected(alb, context);
}

/// Doubts what the rule has found so far, if that lies in rules which the controller does not build.
pub fn unless_redirected(alb: &Alb, context: &mut Context) {
    let why = LazyCell::new(|| alb.why_no_rules());
    context.qualify(|finding| match (finding.verdict == Verdict::Fails).then(|| why.clone()).flatten() {
        Some(why) => finding.repair(None).doubt(Doubt::Harmless, Some(why)),
        None => finding,
    });
}

/// A Service that arrives after its Ingress is warned of the faults in which it has a part, and never refused.
pub fn from_service(service: &Service, alb: &Alb, context: &mut Context, judge: Judge) {
    let view = context.view;
    let ingress = alb.ingress;
    let is_routed = |port: &&ServicePort| {
        ingress.paths().any(|route| route.service.name == service.metadata.name && route.service.port.matches(port))
    };
    let found =
        service.spec.ports.iter().filter(is_routed).filter_map(|port| judge(alb, Target { service, port }, view));
    for mut finding in found.filter(|finding| !finding.contradicts.is_empty()) {
        finding.outcome = Sentence::new(format!("is a backend of {}, which {}", ingress.id(), finding.outcome));
        finding.field = foregate_model::FieldPath::of("spec");
        finding.contradicts.clear();
        context.report(
            finding.doubted(Doubt::Elsewhere).repair(None).contradicts(Kind::Ingress, &ingress.metadata).echo(),
        );
    }
}
