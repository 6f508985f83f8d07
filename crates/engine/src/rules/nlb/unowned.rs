use foregate_cluster::View;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::service::Service;
use foregate_model::values::text::nearest;
use foregate_model::{FieldPath, Finding};

use crate::analysis::controller::{ALB_CONTROLLER, Controller};
use crate::analysis::nlb::{AUTO_MODE_CLASS, CONTROLLER_CLASS, Nlb, Owner, PREFIX, field, is_auto_mode};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/unowned",
    summary: "A Service asks for a load balancer that nobody here makes",
    documentation: "\
A Service that is handed to the AWS load balancer controller or to Auto Mode stays `<pending>` where that is not \
installed, does not watch its namespace or has Services switched off, and so does one with a misspelt `loadBalancerClass`. A type other than `nlb`, `nlb-ip` and `external`, such as \
`alb` or `NLB`, silently gives a Classic load balancer. A controller can run under another image name, so the verdict is \
`suspect`. A Service that has an address gets no finding.

Install the controller, or correct the class or the type. An ALB comes from an Ingress.",
    patches: &[],
    on: &[On::Service(check)],
};

fn check(service: &Service, context: &mut Context) {
    let view = context.view;
    if !service.is_load_balancer() || service.status.is_served() {
        return;
    }
    let class = || FieldPath::of("spec.loadBalancerClass");
    let pending = |at, why: &str| Finding::suspect(at, format!("will stay <pending>: {why}"));
    let finding = match Nlb::of(service, view, context.stored()) {
        Some(Nlb { existing: Some(_), .. }) => return,
        None => {
            let Some(written) = service.spec.load_balancer_class.as_deref() else { return };
            let Some(meant) = nearest(written, [CONTROLLER_CLASS, AUTO_MODE_CLASS]) else { return };
            pending(class(), &format!("no controller has the class {written}"))
                .fix(format!("write {meant}"))
                .repair(Repair::suggest(class(), meant))
        }
        Some(Nlb { owner: Owner::Controller, controller: None, .. }) if !has_trace_of_controller(view) => pending(
            service.spec.load_balancer_class.as_ref().map_or_else(|| field("type"), |_| class()),
            "it is for the AWS load balancer controller, which is not installed",
        )
        .fix(format!("install the controller, or set {PREFIX}type: nlb for the legacy provider")),
        Some(nlb @ Nlb { owner: Owner::Controller, .. }) if !is_auto_mode(view) => {
            let Some((why, fix)) = inattention(&nlb, view) else { return };
            pending(service.spec.load_balancer_class.as_ref().map_or_else(|| field("type"), |_| class()), &why).fix(fix)
        }
        Some(Nlb { owner: Owner::AutoMode, .. })
            if !is_auto_mode(view) && view.auto_node_classes().all().is_complete =>
        {
            pending(class(), "its class is that of EKS Auto Mode, which is not enabled")
                .fix(format!("enable Auto Mode, or use the class {CONTROLLER_CLASS}"))
        }
        Some(nlb @ Nlb { owner: Owner::LegacyClassic, .. }) => {
            let Some(written) = nlb.annotation("type").filter(|kind| !matches!(*kind, "" | "elb" | "clb" | "classic"))
            else {
                return;
            };
            Finding::suspect(
                field("type"),
                format!("will get a Classic load balancer: {written:?} is not a load balancer type"),
            )
            .fix("write external with an nlb-target-type, or nlb; an ALB comes from an Ingress")
        }
        Some(_) => return,
    };
    context.report(finding);
}

/// Why a controller that is installed does not look at the Service, and the cure.
fn inattention(nlb: &Nlb, view: View) -> Option<(String, &'static str)> {
    let namespace = &nlb.service.metadata.namespace;
    let mut watching = Controller::of_load_balancers(namespace, view).peekable();
    let Some(&first) = watching.peek() else {
        let other = Controller::all_of_load_balancers(view).next()?;
        let why = format!("{} does not watch namespace {namespace}", other.describe());
        return Some((why, "move the Service to the namespace in the controller's --watch-namespace, or widen that"));
    };
    if !watching.all(|each| each.gate("EnableServiceController") == Some(false)) {
        return None;
    }
    let why = format!("{} has the feature gate EnableServiceController off", first.describe());
    Some((why, "switch the feature gate on, or leave the Service to the legacy provider"))
}

fn has_trace_of_controller(view: View) -> bool {
    !view.workloads_running("aws-load-balancer-controller").is_complete
        || is_auto_mode(view)
        || view.ingress_classes().all().any(|class| class.spec.controller == ALB_CONTROLLER)
        || view
            .mutating_webhooks()
            .all()
            .flat_map(|each| &each.webhooks)
            .any(|hook| hook.name.ends_with(".elbv2.k8s.aws"))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn somebody_must_take_the_service() {
        assert_says(&caught(RULE.id, &legacy_cluster(), &nlb("", "")), &["Suspect Warn", "not installed"]);
        assert_quiet(RULE.id, &nlb_cluster(), &nlb("", ""));
        assert_says(
            &caught(RULE.id, &nlb_cluster(), &nlb("", "").edit("k8s.aws/nlb", "k8s.aws/alb")),
            &["write service.k8s.aws/nlb"],
        );
        assert_quiet(RULE.id, &nlb_cluster(), &classless("", "loadBalancerClass: tailscale"));
        assert_says(&caught(RULE.id, &legacy_cluster(), &classless("type: alb", "")), &["Classic"]);
        assert_quiet(RULE.id, &legacy_cluster(), &classless("type: nlb", ""));
    }

    #[test]
    fn the_controller_must_look_at_the_service() {
        let installed =
            |args| nlb_cluster_at("2.14.1", args) + &ingress::class("alb", "controller: ingress.k8s.aws/alb");
        for (wrong, says, right) in [
            ("--watch-namespace=bank", "does not watch namespace default", "--watch-namespace=default"),
            (
                "--feature-gates=EnableServiceController=false",
                "feature gate",
                "--feature-gates=EnableServiceController=true",
            ),
        ] {
            assert_says(&caught(RULE.id, &installed(wrong), &nlb("", "")), &["Suspect Warn", says]);
            assert_quiet(RULE.id, &installed(right), &nlb("", ""));
        }
    }
}
