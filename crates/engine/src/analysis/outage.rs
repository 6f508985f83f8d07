//! The hosts and paths that have ready endpoints before one object changes, and none after it.

use std::collections::BTreeSet;

use foregate_cluster::View;
use foregate_cluster::indexes::IndexKey;
use foregate_model::kinds::kind::Trait;
use foregate_model::kinds::service::Service;
use foregate_model::{Kind, Object, ObjectRef};

use super::route::Route;
use super::serving::{Endpoints, Entry};

pub struct Loss<'a> {
    /// As it was before the change.
    pub entry: Entry<'a>,
    /// What takes its requests after it.
    pub successor: Option<Entry<'a>>,
    pub cause: Cause,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// No route has it any more, while its Service stays.
    Unrouted,
    /// With why.
    NoEndpoints(String),
    /// Only a shorter path takes it, to this other Service.
    Diverted(ObjectRef),
    /// The route that takes it over lacks its rewrite.
    Unrewritten(ObjectRef),
}

/// The cluster before and after a change.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub before: View<'a>,
    pub after: View<'a>,
}

pub fn is_route(kind: Kind) -> bool {
    kind == Kind::Ingress || kind.is_gateway_route() || kind.has(Trait::CustomRoute)
}

/// Whether the update or the deletion of such an object can take a host down.
pub fn is_on_the_way(kind: Kind) -> bool {
    is_route(kind) || kind.has(Trait::Serving) || matches!(kind, Kind::Service | Kind::Gateway)
}

impl<'a> Sides<'a> {
    pub fn losses(self, changed: &ObjectRef) -> Vec<Loss<'a>> {
        let Some(old) = self.before.object(changed).found() else { return Vec::new() };
        let mut losses = Vec::new();
        for id in self.routes_through(old) {
            let Some(route) = self.before.object(&id).found() else { continue };
            let entries = Entry::all_of(route, self.before);
            let stored = self.after.object(&id).found();
            let own = stored.map(|route| Entry::all_of(route, self.after)).unwrap_or_default();
            for entry in entries.into_iter().take_while(|_| self.after.spend(own.len())) {
                losses.extend(self.loss_of(entry, &own, stored.is_some(), id == *changed));
            }
        }
        losses
    }

    fn routes_through(self, object: &'a Object) -> BTreeSet<ObjectRef> {
        let view = self.before;
        let meta = object.meta();
        let of_service =
            |service: &'a Service| Route::to(service, view).into_iter().map(Route::id).chain([service.id()]);
        match (object, object.as_workload()) {
            (Object::Service(service), _) => of_service(service).collect(),
            (Object::Gateway(_), _) => {
                let routes =
                    view.gateway_routes_under(IndexKey::of_reference(Kind::Gateway, &meta.namespace, &meta.name));
                routes.into_iter().map(|(kind, route)| ObjectRef::of(kind, &route.metadata)).collect()
            }
            (_, Some(workload)) => {
                view.services_selecting(&meta.namespace, workload.pod_labels()).flat_map(of_service).collect()
            }
            _ => BTreeSet::from([object.id()]),
        }
    }

    /// `own` are the entries that its route has after the change.
    fn loss_of(self, entry: Entry<'a>, own: &[Entry<'a>], route_stays: bool, is_changed: bool) -> Option<Loss<'a>> {
        let Endpoints::Ready(ports) = entry.endpoints(None, self.before) else { return None };
        let why_down = |other: &Entry<'a>| match other.endpoints(Some(&ports), self.after) {
            Endpoints::None(why) => Some(why),
            _ => None,
        };
        let is_same_path = |other: &&Entry| other.url.takes_host_of(&entry.url) && other.url.path == entry.url.path;
        // Nearly every change ends here, before any other route is read.
        if own.iter().filter(is_same_path).any(|other| why_down(other).is_none()) {
            return None;
        }
        let others = self.other_entries(&entry);
        let same_path: Vec<&Entry> = own.iter().chain(&others).filter(is_same_path).collect();
        if let Some(heir) = same_path.iter().find(|other| why_down(other).is_none()) {
            let lacks_rewrite =
                entry.rewrites && !entry.url.path.is_empty() && !heir.rewrites && heir.kind.is_gateway_route();
            let cause = Cause::Unrewritten(heir.id());
            return if lacks_rewrite && is_changed { Some(Loss { entry, successor: None, cause }) } else { None };
        }
        if let Some(first) = same_path.first() {
            let cause = Cause::NoEndpoints(why_down(first)?);
            return Some(Loss { successor: Some((*first).clone()), entry, cause });
        }
        // A rule of a custom route may have more hosts than its first, and may answer without a Service.
        if !is_changed || route_stays && entry.kind.has(Trait::CustomRoute) {
            return None;
        }
        let cause =
            self.cause_of_removal(&entry, own.iter().chain(&others).filter(|other| why_down(other).is_none()))?;
        Some(Loss { entry, successor: None, cause })
    }

    /// `None` if its Service goes too, or is still reached.
    fn cause_of_removal<'e>(self, entry: &Entry<'a>, working: impl Iterator<Item = &'e Entry<'a>>) -> Option<Cause>
    where
        'a: 'e,
    {
        let backend = entry.backend?;
        let service = backend.id();
        let stays = match entry.kind {
            Kind::Service => {
                backend.workloads(self.before).iter().any(|each| !self.after.object(&each.id()).is_absent())
            }
            _ => self.after.object(&service).found().is_some(),
        };
        if !stays {
            return None;
        }
        let mut diverted = None;
        for other in working {
            let takes_it = other.url.takes_host_of(&entry.url) && other.url.takes_path_of(&entry.url);
            match other.backend.map(|backend| backend.id()) {
                Some(theirs) if theirs == service && (takes_it || other.kind.has(Trait::CustomRoute)) => return None,
                Some(theirs) if takes_it => diverted = Some(theirs),
                None if takes_it => return None,
                _ => {}
            }
        }
        Some(diverted.map_or(Cause::Unrouted, Cause::Diverted))
    }

    /// Those of all other routes that may have its host.
    fn other_entries(self, entry: &Entry<'a>) -> Vec<Entry<'a>> {
        let view = self.after;
        let mut all = Vec::new();
        if entry.kind == Kind::Service {
            return all;
        }
        for kind in
            Kind::ALL.iter().copied().filter(|kind| is_route(*kind) && view.holds_any(*kind) || *kind == entry.kind)
        {
            // Only the route's own namespace is read again before a denial.
            let near = view.routes_for_host(kind, &entry.owner.namespace, &entry.url.host);
            let mut far = view.hints().routes_for_host(kind, "", &entry.url.host);
            far.retain(|each| each.meta().namespace != entry.owner.namespace);
            for object in near.into_iter().chain(far).filter(|each| each.id() != entry.id()) {
                let is_near = object.meta().namespace == entry.owner.namespace;
                let entries = Entry::all_of(object, view.hints()).into_iter();
                // A route of another team that has no host is a fallback, and no successor.
                let may_have_it = |other: &Entry| match other.url.host.as_str() {
                    "" => is_near,
                    _ => other.url.takes_host_of(&entry.url) || is_near && kind.has(Trait::CustomRoute),
                };
                all.extend(entries.filter(may_have_it));
            }
        }
        all
    }
}
