//! An Ingress that ingress-nginx serves.

use foregate_cluster::{Lookup, View};
use foregate_model::kinds::config_map::NginxSwitches;
use foregate_model::kinds::ingress::{CLASS_ANNOTATION, Ingress};
use foregate_model::{Doubt, Finding, Kind, ObjectRef};

use crate::analysis::controller::{Controller, NGINX_CONTROLLER, class_of};
use crate::analysis::route::Route;

pub const PREFIX: &str = "nginx.ingress.kubernetes.io/";

pub struct Nginx<'a> {
    pub ingress: &'a Ingress,
    pub controller: Option<Controller<'a>>,
    /// Another controller takes it too, and may be set up otherwise.
    pub is_shared: bool,
}

impl<'a> Nginx<'a> {
    pub fn of(ingress: &'a Ingress, view: View<'a>) -> Option<Self> {
        // Unlike AWS's controller, it prefers the field to the annotation.
        let annotated =
            ingress.metadata.annotation(CLASS_ANNOTATION).filter(|_| ingress.spec.ingress_class_name.is_none());
        let class = match annotated {
            Some(name) => view.ingress_classes().named(name).found(),
            None => class_of(ingress, view),
        };
        let mut controllers = Controller::of_nginx(&ingress.metadata.namespace, view).filter(|each| {
            let own_name = each.flag("--ingress-class").unwrap_or("nginx");
            match (annotated, class) {
                (Some(name), _) => name == own_name,
                (None, Some(class)) => {
                    each.flag("--controller-class").unwrap_or(NGINX_CONTROLLER) == class.spec.controller
                        || each.switch("--ingress-class-by-name") == Some(true) && class.metadata.name == own_name
                }
                (None, None) => {
                    ingress.class_name().is_none() && each.switch("--watch-ingress-without-class") == Some(true)
                }
            }
        });
        let controller = controllers.next();
        let is_shared = controllers.next().is_some();
        let is_nginx = controller.is_some()
            || class.map_or(ingress.class_name() == Some("nginx"), |class| {
                class.spec.controller.starts_with(NGINX_CONTROLLER)
            });
        let has_own_prefix = controller.is_some_and(|each| {
            each.flag("--annotations-prefix").is_some_and(|own| own != PREFIX.trim_end_matches('/'))
        });
        if !is_nginx || has_own_prefix {
            return None;
        }
        Some(Self { ingress, controller, is_shared })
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

/// Drops or doubts a finding about a route's backend, where ingress-nginx answers without one or may do so.
pub fn unless_answered(finding: Finding, route: Route, view: View) -> Option<Finding> {
    let Some((ingress, path)) = route.in_ingress() else { return Some(finding) };
    let has = |name: &&str| annotation(ingress, name).is_some();
    let redirect = ["permanent-redirect", "temporal-redirect"].into_iter().find(has);
    let root = Some("app-root").filter(|name| has(name) && path.path == "/");
    let other = || ["default-backend", "configuration-snippet", "server-snippet"].into_iter().find(has).or(root);
    let Some(name) = redirect.or_else(other) else { return Some(finding) };
    if route.alb(view).is_some() {
        return Some(finding);
    }
    // A default backend does not always take the Ingress's redirect.
    let is_redirected = redirect.is_some() && path.position.is_some() && Nginx::of(ingress, view).is_some();
    let why = format!("with {PREFIX}{name}, ingress-nginx may answer these requests without the backend");
    if !is_redirected { Some(finding.doubt(Doubt::Unseen, Some(why))) } else { None }
}
