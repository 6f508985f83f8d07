//! Runs a check on a Service whose load balancer AWS makes.

use crate::analysis::nlb::{Nlb, Owner};
use crate::model::service::Service;
use crate::model::{Finding, Kind};
use crate::rules::Context;

/// Runs a check on a Service that becomes a load balancer on AWS, and qualifies what it finds.
pub fn on_nlb(service: &Service, context: &mut Context, check: fn(&Nlb, &mut Context)) {
    let cluster = context.cluster;
    let Some(nlb) = Nlb::of(service, cluster) else { return };
    check(&nlb, context);
    let is_unseen = nlb.is_assumed && !cluster.has_tried(Kind::Node);
    let qualify = |mut finding: Finding| {
        finding.denies &= !nlb.is_assumed && nlb.owner != Owner::AutoMode;
        finding.doubted(
            is_unseen
                .then(|| "with the AWS load balancer controller's Service webhook, other rules would apply".to_owned()),
        )
    };
    context.findings = std::mem::take(&mut context.findings).into_iter().map(qualify).collect();
}
