//! An Ingress that ingress-nginx serves.

use crate::analysis::controller::{Controller, NGINX_CONTROLLER, class_of};
use crate::cluster::{Lookup, View};
use crate::model::config_map::NginxSwitches;
use crate::model::ingress::{CLASS_ANNOTATION, Ingress};
use crate::model::{Kind, ObjectRef};

pub const PREFIX: &str = "nginx.ingress.kubernetes.io/";

pub struct Nginx<'a> {
    pub ingress: &'a Ingress,
    pub controller: Option<Controller<'a>>,
}

impl<'a> Nginx<'a> {
    pub fn of(ingress: &'a Ingress, view: View<'a>) -> Option<Self> {
        let with_flag = |flag, default, value: &str| {
            Controller::of_nginx(view).find(|each| each.flag(flag).unwrap_or(default) == value)
        };
        let annotated = ingress.metadata.annotation(CLASS_ANNOTATION);
        let class =
            annotated.map_or_else(|| class_of(ingress, view), |name| view.ingress_classes().named(name).found());
        let controller = match annotated {
            Some(name) => with_flag("--ingress-class", "nginx", name),
            None => class.and_then(|class| with_flag("--controller-class", NGINX_CONTROLLER, &class.spec.controller)),
        };
        let is_nginx = controller.is_some()
            || class.map_or(ingress.class_name() == Some("nginx"), |class| {
                class.spec.controller.starts_with(NGINX_CONTROLLER)
            });
        let has_own_prefix = controller.is_some_and(|each| each.flag("--annotations-prefix").is_some());
        (is_nginx && !has_own_prefix).then_some(Self { ingress, controller })
    }

    pub fn annotation(&self, name: &str) -> Option<&'a str> {
        annotation(self.ingress, name)
    }

    /// Whether the controller's own webhook refuses what the controller dislikes.
    pub fn has_webhook(&self) -> bool {
        self.controller.is_some_and(|each| each.flag("--validating-webhook-certificate").is_some())
    }

    /// The controller's ConfigMap and what it switches, if both can be seen.
    pub fn switches(&self, view: View) -> Option<(ObjectRef, NginxSwitches)> {
        let controller = self.controller?;
        let (namespace, name) = controller.flag("--configmap")?.split_once('/')?;
        let namespace = if namespace.starts_with('$') { controller.workload.namespace() } else { namespace };
        let switches = match view.config_maps().get(namespace, name) {
            Lookup::Found(map) => map.nginx.clone().unwrap_or_default(),
            Lookup::Absent => NginxSwitches::default(),
            Lookup::Unknown => return None,
        };
        Some((ObjectRef::new(Kind::ConfigMap, namespace, name), switches))
    }
}

pub fn annotation<'a>(ingress: &'a Ingress, name: &str) -> Option<&'a str> {
    ingress.metadata.annotations.below(PREFIX, name)
}
