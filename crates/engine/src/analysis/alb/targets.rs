//! The Service ports to which an ALB forwards, directly or through an action.

use foregate_cluster::View;
use foregate_model::kinds::ingress::{BackendPort, IngressPath};
use foregate_model::kinds::service::{Service, ServicePort};
use foregate_model::{Finding, Kind};
use serde_json::Value;

use super::owner::{Alb, PREFIX, field};
use crate::analysis::annotations::json;

/// What becomes one target group.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub service: &'a Service,
    pub port: &'a ServicePort,
}

/// The entries of a forward action's `targetGroups`.
pub(crate) fn target_groups(action: &Value) -> &[Value] {
    let config = json::get(action, "forwardConfig").filter(|_| json::text(action, "type") == Ok(Some("forward")));
    config.and_then(|config| json::array(config, "targetGroups").ok()).unwrap_or_default()
}

/// The Services that a forward action names, with their ports.
pub(crate) fn forwards(action: &Value) -> impl Iterator<Item = (&str, BackendPort)> {
    target_groups(action).iter().filter_map(|group| {
        let written = json::get(group, "servicePort")?;
        let port = match written.as_i64().or_else(|| written.as_str()?.parse().ok()) {
            Some(number) => BackendPort { number: number.try_into().ok()?, name: String::new() },
            None => BackendPort { number: 0, name: written.as_str()?.to_owned() },
        };
        Some((json::get(group, "serviceName")?.as_str()?, port))
    })
}

impl<'a> Alb<'a> {
    /// The annotation `KIND.NAME`, such as the actions or conditions of a backend.
    pub(crate) fn for_backend(&self, kind: &str, name: &str) -> Option<&'a str> {
        let names = |key: &str| {
            key.strip_prefix(PREFIX).and_then(|rest| rest.strip_prefix(kind)?.strip_prefix('.')) == Some(name)
        };
        self.paid_for(
            self.ingress.metadata.annotations.iter().find(|(key, _)| names(key)).map(|(_, value)| value.as_str()),
        )
    }

    pub fn action(&self, name: &str) -> Option<Value> {
        json::parse(self.for_backend("actions", name)?).ok()
    }

    /// The Services to which a path forwards, with their ports as it writes them.
    pub(crate) fn backends_of(&self, route: &IngressPath) -> Vec<(String, BackendPort)> {
        if !route.service.port.is_action() {
            return vec![(route.service.name.clone(), route.service.port.clone())];
        }
        let action = self.action(&route.service.name);
        action.iter().flat_map(forwards).map(|(name, port)| (name.to_owned(), port)).collect()
    }

    /// The Service whose `auth-` annotations count for a path: its one target group, if it has no other.
    pub(crate) fn sole_backend(&self, route: &IngressPath) -> Option<String> {
        if !route.service.port.is_action() {
            return Some(route.service.name.clone());
        }
        let action = self.action(&route.service.name).filter(|action| target_groups(action).len() == 1)?;
        forwards(&action).next().map(|(name, _)| name.to_owned())
    }

    /// The names of the `target-control-port` annotations that a Service's target groups are looked up under.
    pub(crate) fn control_port_names(&self, service: &str) -> Vec<(String, BackendPort)> {
        let own = self.ingress.paths().flat_map(|route| self.backends_of(&route)).filter(|(name, _)| name == service);
        own.map(|(name, port)| (format!("target-control-port.{name}.{port}"), port)).collect()
    }

    /// Each once, in a stable order. Absent Services and ports are other rules' matter.
    pub fn targets(&self, view: View<'a>) -> Vec<Target<'a>> {
        let find = |name: &str, wanted: &BackendPort| {
            let service = view.services().get(self.namespace(), name).found()?;
            Some(Target {
                service,
                port: service.spec.ports.iter().take_while(|_| view.spend(1)).find(|port| wanted.matches(port))?,
            })
        };
        let mut targets = Vec::new();
        for route in self.ingress.paths() {
            if !route.service.port.is_action() {
                targets.extend(find(&route.service.name, &route.service.port));
            } else if let Some(action) = self.action(&route.service.name) {
                targets.extend(forwards(&action).filter_map(|(name, port)| find(name, &port)));
            }
        }
        targets.sort_by_key(|target| (&target.service.metadata.name, target.port.port));
        targets.dedup_by(|a, b| std::ptr::eq(a.port, b.port));
        targets
    }
}

impl Target<'_> {
    /// Records the Service's part in a fault.
    pub(crate) fn involved(&self, finding: Finding) -> Finding {
        finding.contradicts(Kind::Service, &self.service.metadata)
    }

    /// Records the Service's part in a fault of these annotations, if it has any of them.
    pub(crate) fn involved_by(&self, names: &[&str], finding: Finding) -> Finding {
        let meta = &self.service.metadata;
        match names.iter().find(|name| meta.annotations.below(PREFIX, name).is_some()) {
            Some(name) => self.involved(finding.evidence(format!(
                "{} comes from {}, whose annotations win",
                field(name),
                self.service.id()
            ))),
            None => finding,
        }
    }
}
