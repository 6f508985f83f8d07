//! An Ingress that ingress-nginx serves.

use crate::analysis::controller::{Controller, NGINX_CONTROLLER, class_of};
use crate::cluster::Cluster;
use crate::model::config_map::NginxSwitches;
use crate::model::ingress::{CLASS_ANNOTATION, Ingress};
use crate::model::{Basis, Kind};

pub const PREFIX: &str = "nginx.ingress.kubernetes.io/";

pub struct Nginx<'a> {
    pub ingress: &'a Ingress,
    pub controller: Option<Controller<'a>>,
}

impl<'a> Nginx<'a> {
    pub fn of(ingress: &'a Ingress, cluster: &'a Cluster) -> Option<Self> {
        let with_flag = |flag, default, value: &str| {
            Controller::of_nginx(cluster).find(|each| each.flag(flag).unwrap_or(default) == value)
        };
        let annotated = ingress.metadata.annotation(CLASS_ANNOTATION);
        let class = annotated.map_or_else(|| class_of(ingress, cluster), |name| cluster.ingress_classes().named(name));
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
    pub fn switches(&self, cluster: &Cluster) -> Option<(Basis, NginxSwitches)> {
        let controller = self.controller?;
        let (namespace, name) = controller.flag("--configmap")?.split_once('/')?;
        let namespace = if namespace.starts_with('$') { controller.workload.namespace() } else { namespace };
        let map = cluster.config_maps().get(namespace, name);
        (map.is_some() || cluster.knows(Kind::ConfigMap)).then(|| {
            (Basis::named(Kind::ConfigMap, namespace, name), map.and_then(|map| map.nginx.clone()).unwrap_or_default())
        })
    }
}

pub fn annotation<'a>(ingress: &'a Ingress, name: &str) -> Option<&'a str> {
    ingress.metadata.annotations.below(PREFIX, name)
}
