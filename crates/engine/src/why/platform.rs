//! The links of what the platform brings for a pod: a node from a NodePool, and a Secret from its maker.

use foregate_cluster::Lookup;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, Object, ObjectRef};

use super::link::{Link, Part, Precision, State};
use super::trace::{SHOWN, Trace};
use crate::analysis::health::conditions::{failure_of, has_succeeded};
use crate::analysis::health::{node_pools, secrets};

pub const RIGHTS: [Kind; 4] = [Kind::Role, Kind::RoleBinding, Kind::ClusterRole, Kind::ClusterRoleBinding];

impl<'a> Trace<'a> {
    /// Asks for all that may make a Secret or a ConfigMap. Rules look among these without saying that they need them.
    pub fn need_makers(&mut self, namespace: &str) {
        let is_maker = |kind: &Kind| kind.row().is_some_and(|row| !row.makes.is_empty());
        let makers: Vec<Kind> = self.cluster.kinds.listed().filter(is_maker).collect();
        self.need(&[&makers[..], &RIGHTS, &[Kind::Ingress, Kind::Gateway]].concat(), namespace);
    }

    /// For a workload with pods that have no node. One pool that works is enough, so the others are then left out.
    pub fn pools_of(&mut self, workload: &'a Workload) {
        self.need(&node_pools::KINDS, "");
        let mut pools = node_pools::suitable_for(workload, self.view);
        if let Some(working) = pools.iter().find(|pool| node_pools::failed_part(pool, self.view).is_none()) {
            pools = vec![working];
        }
        for pool in pools.into_iter().take(SHOWN) {
            self.node_pool(pool);
        }
    }

    pub fn node_pool(&mut self, object: &'a Object) {
        let Object::NodePool(pool) = object else { return };
        if !self.visit(object.id(), 0) {
            return;
        }
        self.need(&node_pools::KINDS, "");
        self.under(self.link_by_conditions(object), |trace| {
            if let Some(id) = pool.class() {
                match trace.view.object(&id) {
                    Lookup::Found(class) => trace.add(trace.link_by_conditions(class)),
                    Lookup::Absent => trace.add(Link::new(id, State::Unknown, "does not exist")),
                    Lookup::Unknown => trace.add(Link::unseen(id)),
                }
            }
            for claim in node_pools::open_claims(pool, trace.view).into_iter().take(SHOWN) {
                trace.add(trace.link_by_conditions(claim));
            }
        });
    }

    /// Adds links only if something is to make the Secret, and has not.
    pub fn late_secret(&mut self, namespace: &str, name: &str) {
        self.need(&secrets::MAKERS, namespace);
        let id = ObjectRef::new(Kind::Secret, namespace, name);
        if self.view.maker_of(Kind::Secret, namespace, name).is_some() {
            self.need(&[Kind::Secret], namespace);
        }
        if let Some(maker) = secrets::late_maker(namespace, name, self.view)
            && self.visit(id.clone(), 0)
        {
            let state = if failure_of(maker, self.view).is_some() { State::Broken } else { State::Unknown };
            let link = self.link_by_conditions(maker);
            self.under(Link::new(id, state, "has not been made"), |trace| trace.add(link));
        }
    }

    /// A rule tells why it has failed, and decides whether that breaks anything.
    pub fn link_by_conditions(&self, object: &Object) -> Link {
        let id = object.id();
        let unready = object.conditions().iter().find(|each| each.name == "Ready" && !each.reason.is_empty());
        let link = match failure_of(object, self.view) {
            Some(failure) if object.kind() == Kind::NodePool => {
                let detail = format!("is not ready: {}", failure.words());
                Link::broken(id, detail, Precision::Consequence, "correct what its conditions name")
            }
            Some(failure) => Link::new(id, State::Unknown, format!("is not ready: {}", failure.reason)),
            None if has_succeeded(object) => Link::new(id, State::Ok, "is ready"),
            None => match unready {
                Some(ready) => Link::new(id, State::Unknown, format!("is not ready yet: {}", ready.reason)),
                None => Link::new(id, State::Unknown, "has no status that says whether it is ready"),
            },
        };
        link.judged(Part::default())
    }
}
