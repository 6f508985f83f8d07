//! Who makes a Service's load balancer.

use super::annotations::syntax::parse_bool;
use super::controller::{AUTO_MODE_CONTROLLER, Controller};
use crate::cluster::View;
use crate::model::service::Service;
use crate::model::version::Release;
use crate::model::{Doubt, FieldPath, Finding, Kind};

pub const PREFIX: &str = "service.beta.kubernetes.io/aws-load-balancer-";
pub const CONTROLLER_CLASS: &str = "service.k8s.aws/nlb";
pub const AUTO_MODE_CLASS: &str = "eks.amazonaws.com/nlb";
const SERVICE_WEBHOOK: &str = "mservice.elbv2.k8s.aws";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Controller,
    AutoMode,
    /// The provider that is built into EKS's control plane.
    LegacyNlb,
    LegacyClassic,
    /// The type is `external`, and there is no target type that would hand it to the controller.
    Nobody,
}

#[derive(Clone, Copy)]
pub struct Nlb<'a> {
    pub service: &'a Service,
    pub owner: Owner,
    pub controller: Option<Controller<'a>>,
    /// Another owner is possible.
    pub is_assumed: bool,
}

pub fn field(name: &str) -> FieldPath {
    FieldPath::annotation(&[PREFIX, name].concat())
}

impl<'a> Nlb<'a> {
    pub fn of(service: &'a Service, view: View<'a>) -> Option<Self> {
        let written = |name| service.metadata.annotations.below(PREFIX, name);
        let kind = written("type");
        if !service.is_load_balancer() && !matches!(kind, Some("external" | "nlb-ip")) {
            return None;
        }
        let controllers = || Controller::of_load_balancers(&service.metadata.namespace, view);
        let owned = |owner, is_assumed| Some(Self { service, owner, controller: controllers().next(), is_assumed });
        if let Some(class) = service.spec.load_balancer_class.as_deref() {
            let controller =
                controllers().find(|each| each.flag("--load-balancer-class").unwrap_or(CONTROLLER_CLASS) == class);
            return match class {
                AUTO_MODE_CLASS => Some(Self { service, owner: Owner::AutoMode, controller: None, is_assumed: false }),
                _ => (controller.is_some() || class == CONTROLLER_CLASS).then_some(Self {
                    service,
                    owner: Owner::Controller,
                    controller,
                    is_assumed: false,
                }),
            };
        }
        let is_handed_over = kind == Some("nlb-ip")
            || kind == Some("external") && matches!(written("nlb-target-type"), Some("ip" | "instance"));
        if !service.is_load_balancer() {
            let takes_any_type =
                controllers().next().is_some_and(|each| each.gate("ServiceTypeLoadBalancerOnly") != Some(true));
            return owned(Owner::Controller, false).filter(|_| is_handed_over && takes_any_type);
        }
        if is_auto_mode(view) && controllers().next().is_none() {
            return owned(Owner::AutoMode, true);
        }
        let is_annotated = service.metadata.annotations.keys().any(|key| key.starts_with(PREFIX));
        let provider = view.nodes().next().map(|node| node.spec.provider_id.as_str()).filter(|id| !id.is_empty());
        let is_aws = match provider {
            Some(id) if id.starts_with("aws:") => true,
            // A chart for several clouds has the annotations of each.
            Some(_) if controllers().next().is_none() => return None,
            _ => view
                .nodes()
                .next()
                .is_some_and(|node| node.labels().keys().any(|key| key.starts_with("eks.amazonaws.com/"))),
        };
        // A stored Service has passed the controller's webhook, and would show its class.
        let is_manifest = service.metadata.creation_timestamp.is_none();
        match controllers().next() {
            _ if is_handed_over => owned(Owner::Controller, false),
            _ if is_manifest && has_webhook(view, |name| name == SERVICE_WEBHOOK) => owned(Owner::Controller, false),
            Some(controller)
                if is_manifest
                    && !controller.predates((2, 5, 0))
                    && !has_webhook(view, |name| name.ends_with(".elbv2.k8s.aws")) =>
            {
                owned(Owner::Controller, true)
            }
            _ if !is_aws && !is_annotated => None,
            _ => {
                let owner = match kind {
                    Some("external") => Owner::Nobody,
                    Some("nlb") => Owner::LegacyNlb,
                    _ => Owner::LegacyClassic,
                };
                owned(owner, !is_aws || is_manifest && !view.mutating_webhooks().all().is_complete)
            }
        }
    }

    /// Neither a guess about the owner nor Auto Mode, whose source is closed, leads to a denial.
    pub fn qualified(&self, finding: Finding, view: View) -> Finding {
        let is_unseen = self.is_assumed && !view.has_tried(Kind::Node);
        finding.doubted_if(self.is_assumed || self.owner == Owner::AutoMode, Doubt::Unproven).doubt(
            Doubt::Unseen,
            is_unseen
                .then(|| "with the AWS load balancer controller's Service webhook, other rules would apply".to_owned()),
        )
    }

    pub fn annotation(&self, name: &str) -> Option<&'a str> {
        self.service.metadata.annotations.below(PREFIX, name)
    }

    pub fn is_legacy(&self) -> bool {
        matches!(self.owner, Owner::LegacyNlb | Owner::LegacyClassic)
    }

    /// Whether the controller's rules apply, which Auto Mode shares.
    pub fn is_modern(&self) -> bool {
        matches!(self.owner, Owner::Controller | Owner::AutoMode)
    }

    pub fn flag(&self, name: &str) -> Option<&'a str> {
        self.controller?.flag(name)
    }

    pub fn predates(&self, release: Release) -> bool {
        self.controller.is_some_and(|controller| controller.predates(release))
    }

    pub fn has_ip_targets(&self) -> bool {
        let default = if self.owner == Owner::AutoMode { Some("ip") } else { self.flag("--default-target-type") };
        self.is_modern()
            && (self.annotation("type") == Some("nlb-ip")
                || self.annotation("nlb-target-type").or(default) == Some("ip"))
    }

    /// The scheme that the annotations ask for, as the owner reads them.
    pub fn is_written_public(&self) -> Option<bool> {
        let internal = self.annotation("internal");
        if self.is_legacy() {
            return Some(matches!(internal, None | Some("" | "false")));
        }
        let by_scheme = self.annotation("scheme").map(|scheme| scheme == "internet-facing");
        by_scheme.or_else(|| Some(!parse_bool(internal?)?))
    }

    /// The scheme of a new load balancer. One that exists keeps its own unless a scheme is written.
    pub fn is_public(&self) -> bool {
        self.is_written_public()
            .unwrap_or_else(|| self.flag("--default-load-balancer-scheme") == Some("internet-facing"))
    }
}

fn has_webhook(view: View, is_named: impl Fn(&str) -> bool) -> bool {
    view.mutating_webhooks().all().flat_map(|each| &each.webhooks).any(|hook| is_named(&hook.name))
}

pub fn is_auto_mode(view: View) -> bool {
    !view.auto_node_classes().is_empty()
        || view.eks_configs().all().any(|config| config.auto_mode_config.enabled)
        || view.ingress_classes().all().any(|class| class.spec.controller == AUTO_MODE_CONTROLLER)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::budget::Budget;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    fn owner(cluster_yaml: &str, service: &str) -> Option<Owner> {
        let crate::model::Object::Service(service) = parse(service).remove(0) else { panic!() };
        let (cluster, record, budget) = (cluster(cluster_yaml), Default::default(), Budget::new(Budget::FULL));
        Nlb::of(&service, View::new(&cluster, &record, &budget)).map(|nlb| nlb.owner)
    }

    #[test]
    fn only_a_manifest_can_still_be_given_the_class() {
        let stored = classless("type: nlb", "");
        let manifest = stored.replace("creationTimestamp: '1970-01-01T00:00:00Z', ", "");
        assert!(owner(&nlb_cluster(), &stored) == Some(Owner::LegacyNlb));
        assert!(owner(&nlb_cluster(), &manifest) == Some(Owner::Controller));
        assert!(owner(&legacy_cluster(), &manifest) == Some(Owner::LegacyNlb));
        assert!(owner(&legacy_cluster().replace("aws:", "gce:"), &manifest).is_none());
    }
}
