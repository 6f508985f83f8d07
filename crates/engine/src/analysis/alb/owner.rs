//! Whether an Ingress becomes an ALB, who makes it, and with which settings.

use foregate_cluster::View;
use foregate_model::kinds::ingress::{CLASS_ANNOTATION, Ingress};
use foregate_model::kinds::ingress_class::{ClassParams, IngressClass};
use foregate_model::kinds::service::Service;
use foregate_model::values::version::Release;
use foregate_model::{Doubt, Effect, FieldPath, Finding, Verdict};

use crate::analysis::balancer;
use crate::analysis::controller::{ALB_CONTROLLER, AUTO_MODE_CONTROLLER, Controller, class_of};

pub(crate) const PREFIX: &str = "alb.ingress.kubernetes.io/";

#[derive(Clone, Copy)]
pub struct Alb<'a> {
    pub ingress: &'a Ingress,
    /// `None` under the class annotation, where neither a class nor its parameters apply.
    pub class: Option<&'a IngressClass>,
    pub params: Option<&'a ClassParams>,
    pub controller: Option<Controller<'a>>,
    pub(crate) is_auto_mode: bool,
    /// Only the name of its class, or its annotations, say so.
    pub(crate) is_assumed: bool,
    pub(super) view: View<'a>,
}

pub fn field(name: &str) -> FieldPath {
    FieldPath::annotation(&[PREFIX, name].concat())
}

impl<'a> Alb<'a> {
    pub fn of(ingress: &'a Ingress, view: View<'a>) -> Option<Self> {
        let controllers = || Controller::of_load_balancers(&ingress.metadata.namespace, view);
        let answering = |name: &str| {
            controllers().find(|each| match each.flag("--ingress-class") {
                None => name == "alb",
                Some(flag) => flag == name || flag.is_empty() && name == "alb",
            })
        };
        let plain =
            Self { ingress, class: None, params: None, controller: None, is_auto_mode: false, is_assumed: false, view };
        if let Some(name) = ingress.metadata.annotation(CLASS_ANNOTATION) {
            let controller = answering(name);
            let is_assumed = controller.is_none();
            return if !is_assumed || name == "alb" { Some(Self { controller, is_assumed, ..plain }) } else { None };
        }
        let Some(class) = class_of(ingress, view) else {
            let is_annotated = || ingress.metadata.annotations.keys().any(|key| key.starts_with(PREFIX));
            let is_assumed = match ingress.class_name() {
                Some(name) => name == "alb" || name.contains("alb") && is_annotated(),
                None => is_annotated() && !view.ingress_classes().all().is_complete,
            };
            return if is_assumed { Some(Self { is_assumed, ..plain }) } else { None };
        };
        let is_auto_mode = class.spec.controller == AUTO_MODE_CONTROLLER;
        if is_auto_mode || class.spec.controller == ALB_CONTROLLER {
            let controller =
                if !is_auto_mode { answering(&class.metadata.name).or_else(|| controllers().next()) } else { None };
            Some(Self { class: Some(class), params: params_of(class, view), controller, is_auto_mode, ..plain })
        } else {
            None
        }
    }

    pub fn namespace(&self) -> &'a str {
        &self.ingress.metadata.namespace
    }

    pub fn annotation(&self, name: &str) -> Option<&'a str> {
        self.paid_for(self.ingress.metadata.annotations.below(PREFIX, name))
    }

    /// A value may be long, and is parsed each time that it is read.
    pub(super) fn paid_for(&self, value: Option<&'a str>) -> Option<&'a str> {
        let is_allowed = self.view.spend(self.ingress.metadata.annotations.len() / 4 + value.map_or(0, str::len));
        value.filter(|_| is_allowed)
    }

    pub fn is_replaced(&self, name: &str) -> bool {
        self.params.is_some_and(|params| params.spec.replaces(name))
    }

    /// The value in force: the class's parameters beat the annotation.
    pub(crate) fn setting(&self, name: &str) -> Option<&'a str> {
        if self.is_replaced(name) { self.params?.spec.value(name) } else { self.annotation(name) }
    }

    /// The value in force for one backend, whose own annotation beats the Ingress's.
    pub(crate) fn backend_setting(&self, service: &'a Service, name: &str) -> Option<&'a str> {
        service
            .metadata
            .annotations
            .below(PREFIX, name)
            .filter(|_| !self.is_replaced(name))
            .or_else(|| self.setting(name))
    }

    /// The Ingress's name, as far as it may be told.
    pub fn name(&self) -> String {
        self.view.name_of(&self.ingress.id())
    }

    /// Its `group.order`, as far as that may be told.
    pub(crate) fn told_order(&self) -> String {
        if self.view.may_tell_of(self.namespace()) { self.order().to_string() } else { "that one's".to_owned() }
    }

    pub fn flag(&self, name: &str) -> Option<&'a str> {
        self.controller?.flag(name)
    }

    pub(crate) fn predates(&self, release: Release) -> bool {
        self.controller.is_some_and(|controller| controller.predates(release))
    }

    /// Doubts a fault that the controller has only from a release on.
    pub fn since(&self, release: Release, finding: Finding) -> Finding {
        if self.is_auto_mode { finding } else { balancer::since(release, self.controller, finding) }
    }

    pub(crate) fn gate(&self, name: &str) -> Option<bool> {
        self.controller?.gate(name)
    }

    pub fn target_type(&self, service: &'a Service) -> &'a str {
        let default = if self.is_auto_mode { "ip" } else { "instance" };
        self.backend_setting(service, "target-type").or_else(|| self.flag("--default-target-type")).unwrap_or(default)
    }

    pub(crate) fn has_ip_targets(&self, service: &'a Service) -> bool {
        self.target_type(service) == "ip"
    }

    pub(crate) fn group_name(&self) -> Option<&'a str> {
        self.setting("group.name").filter(|_| !self.is_auto_mode || self.is_replaced("group.name"))
    }

    /// As `LoadBalancer::owner`.
    pub(crate) fn owner_tag(&self) -> String {
        match self.group_name() {
            Some(group) => format!("Ingress {group}"),
            None => self.ingress.id().to_string(),
        }
    }

    /// Why settings that are not on the Ingress may apply to it.
    pub(crate) fn unseen_params(&self) -> Option<String> {
        let names_params = self.class.is_some_and(|class| class.spec.parameters.is_some());
        if names_params && self.params.is_none()
            || self.is_assumed && !self.ingress.metadata.annotations.has(CLASS_ANNOTATION)
        {
            Some("the IngressClassParams of its class cannot be seen, and may supply this".to_owned())
        } else {
            None
        }
    }

    /// Auto Mode's source is closed, so neither it nor a guess about the owner leads to a denial.
    pub(crate) fn qualified(&self, finding: Finding) -> Finding {
        let lacks_params = self.class.is_some_and(|class| class.spec.parameters.is_some()) && self.params.is_none();
        let finding = finding.doubted_if(self.is_auto_mode || self.is_assumed || lacks_params, Doubt::Unproven);
        let finding = balancer::unless_unfamiliar(self.controller, finding);
        let group = self
            .group_name()
            .filter(|_| finding.verdict == Verdict::Fails && finding.effect == Effect::BalancerRefused);
        finding.all_evidence(group.map(|name| {
            format!("it is in IngressGroup {name}, where one bad member freezes every change to the shared ALB")
        }))
    }
}

pub(crate) fn params_of<'a>(class: &IngressClass, view: View<'a>) -> Option<&'a ClassParams> {
    let store =
        if class.spec.controller == AUTO_MODE_CONTROLLER { view.auto_class_params() } else { view.class_params() };
    store.named(&class.spec.parameters.as_ref()?.name).found()
}
