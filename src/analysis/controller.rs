//! The controllers that run in the cluster, with their versions and flags, and the class that an Ingress has.

use crate::cluster::View;
use crate::cluster::indexes::image_name;
use crate::model::container::Container;
use crate::model::ingress::Ingress;
use crate::model::ingress_class::IngressClass;
use crate::model::version::{self, Release};
use crate::model::workload::Workload;

pub const ALB_CONTROLLER: &str = "ingress.k8s.aws/alb";
pub const AUTO_MODE_CONTROLLER: &str = "eks.amazonaws.com/alb";
pub const NGINX_CONTROLLER: &str = "k8s.io/ingress-nginx";

#[derive(Clone, Copy)]
pub struct Controller<'a> {
    pub workload: &'a Workload,
    container: &'a Container,
}

impl<'a> Controller<'a> {
    /// The AWS load balancer controllers that watch a namespace.
    pub fn of_load_balancers(namespace: &'a str, view: View<'a>) -> impl Iterator<Item = Self> {
        let all = Self::running(&["aws-load-balancer-controller", "aws-alb-ingress-controller"], view);
        all.filter(move |each| {
            each.flag("--watch-namespace").is_none_or(|watched| watched.is_empty() || watched == namespace)
        })
    }

    pub fn of_nginx(view: View<'a>) -> impl Iterator<Item = Self> {
        let all = Self::running(&["controller", "controller-chroot", "nginx-ingress-controller"], view);
        all.filter(|each| each.container.image.contains("nginx"))
    }

    fn running(images: &'static [&'static str], view: View<'a>) -> impl Iterator<Item = Self> {
        images.iter().flat_map(move |image| {
            view.workloads_running(image).filter_map(move |workload| {
                // Its flags decide, so it is read again by name.
                view.workload(workload.kind, workload.namespace(), &workload.metadata.name).found()?;
                let container = workload.pod().containers.iter().find(|each| image_name(&each.image) == *image)?;
                Some(Self { workload, container })
            })
        })
    }

    pub fn flag(&self, name: &str) -> Option<&'a str> {
        self.container.args.flag(name).or_else(|| self.container.command.flag(name))
    }

    /// The setting of a feature gate, if it has one.
    pub fn gate(&self, name: &str) -> Option<bool> {
        let lists =
            self.container.args.values("--feature-gates").chain(self.container.command.values("--feature-gates"));
        lists.flat_map(|list| list.split(',')).find_map(|gate| gate.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    }

    pub fn version(&self) -> Option<Release> {
        version::of_image(&self.container.image)
    }

    /// Whether it is known to be older than a release.
    pub fn predates(&self, release: Release) -> bool {
        self.version().is_some_and(|version| version < release)
    }

    pub fn describe(&self) -> String {
        match self.version() {
            Some((major, minor, patch)) => format!("{} (v{major}.{minor}.{patch})", self.workload.id()),
            None => self.workload.id().to_string(),
        }
    }
}

/// The class that the field names, or else the default. The class annotation is each controller's own matter.
pub fn class_of<'a>(ingress: &Ingress, view: View<'a>) -> Option<&'a IngressClass> {
    match &ingress.spec.ingress_class_name {
        Some(name) => view.ingress_classes().named(name).found(),
        None => view
            .ingress_classes()
            .all()
            .filter(|class| class.is_default())
            .max_by_key(|class| class.metadata.creation_timestamp),
    }
}
