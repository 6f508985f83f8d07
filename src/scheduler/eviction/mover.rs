//! The pods that may have to move, each with the pod that would replace it.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::budgets::{self, Budgets};
use super::room::NewNodes;
use super::{Advisor, Eviction, Fate};
use crate::cluster::Cluster;
use crate::cluster::budget::Budget;
use crate::cluster::pods::Shape;
use crate::model::volume::{ClaimSource, Volume};
use crate::model::workload::Workload;
use crate::model::{Kind, Meta, Object, ObjectRef};
use crate::scheduler::candidate::{Candidate, with_label_keys};

/// Alike pods of one workload.
pub struct Mover {
    pub id: usize,
    /// A position in `Movers::fates`.
    pub fate: usize,
    template: Arc<Workload>,
    pub was_ready: bool,
    /// Of the replacement.
    pub shape: Arc<Shape>,
    pub budgets: Vec<usize>,
    pub new_nodes: OnceCell<NewNodes>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// It is on a node that is being drained.
    Running,
    /// It goes without asking any budget.
    Doomed,
    Unplaced,
}

#[derive(Clone)]
pub struct Pod<'a> {
    pub name: &'a str,
    pub mover: Rc<Mover>,
    pub stage: Stage,
}

pub struct Movers<'a> {
    pub eviction: &'a Eviction,
    pub before: &'a Cluster,
    pub start: &'a Cluster,
    pub advisor: &'a dyn Advisor,
    pub work: &'a Budget,
    pub fates: Vec<Fate>,
    pub budgets: Budgets<'a>,
    pub lowest_priority: i32,
    index: budgets::Index<'a>,
    /// By the address of their shape, and a StatefulSet's by name too.
    known: HashMap<(usize, &'a str), Rc<Mover>>,
    positions: HashMap<ObjectRef, usize>,
}

impl Mover {
    pub fn candidate<'c>(&'c self, cluster: &'c Cluster, work: &'c Budget) -> Candidate<'c> {
        work.restart_clock();
        Candidate { shape: self.shape.clone(), ..Candidate::new(&self.template, cluster, work) }
    }
}

impl<'a> Movers<'a> {
    pub fn new(
        eviction: &'a Eviction,
        before: &'a Cluster,
        start: &'a Cluster,
        advisor: &'a dyn Advisor,
        work: &'a Budget,
    ) -> Self {
        let groups = before.pods.namespaces().flat_map(|namespace| before.pods.groups_in(namespace));
        let (lowest_priority, index) =
            (groups.map(|group| group.shape.priority).min().unwrap_or(0), budgets::Index::of(before));
        let (fates, known, positions) = Default::default();
        Self {
            eviction,
            before,
            start,
            advisor,
            work,
            fates,
            budgets: index.budgets(),
            lowest_priority,
            index,
            known,
            positions,
        }
    }

    /// The pods that must go, and those without a node, which compete with them.
    pub fn displaced(&mut self) -> Vec<Pod<'a>> {
        let (before, eviction, mut all) = (self.before, self.eviction, Vec::new());
        for (name, shape, node) in before.pods.namespaces().flat_map(|namespace| before.pods.named_in(namespace)) {
            let id = || ObjectRef::new(Kind::Pod, &shape.namespace, name);
            let belongs_to_its_node = matches!(shape.workload, Some((Kind::DaemonSet | Kind::Node, _)));
            // The eviction API asks no budget about a pod that has not started.
            let has_started = || before.ailing.get(&id()).is_none_or(|pod| pod.status.phase != "Pending");
            let stage = match node {
                _ if shape.terminating || belongs_to_its_node => continue,
                "" => Stage::Unplaced,
                _ if eviction.lost.contains(node)
                    || !eviction.deleted.is_empty() && eviction.deleted.contains(&id()) =>
                {
                    Stage::Doomed
                }
                _ if !eviction.drained.contains(node) => continue,
                _ if shape.ready || has_started() => Stage::Running,
                _ => Stage::Doomed,
            };
            let mover = self.mover(name, shape, node);
            if let Some(fate) = self.fates.get_mut(mover.fate) {
                fate.pending += usize::from(node.is_empty());
                if fate.node.is_empty() {
                    (fate.node, fate.is_node_lost) = (node.to_owned(), eviction.lost.contains(node));
                }
            }
            all.push(Pod { name, mover, stage });
        }
        all
    }

    /// For a pod that is preempted.
    pub fn named(&mut self, namespace: &str, name: &str) -> Option<Pod<'a>> {
        let (name, shape, node) = self.before.pods.named(namespace, name)?;
        Some(Pod { name, mover: self.mover(name, shape, node), stage: Stage::Doomed })
    }

    fn mover(&mut self, name: &'a str, old: &'a Shape, node: &str) -> Rc<Mover> {
        let has_identity = matches!(old.workload, Some((Kind::StatefulSet, _)));
        let key = (std::ptr::from_ref(old).addr(), if has_identity { name } else { "" });
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let (fate, workload) = self.fate_of(old);
        let mut template = with_own_claims(workload, name);
        self.work.restart_clock();
        let added = self.advisor.tolerations(&Candidate::new(&template, self.before, self.work));
        if template.kind == Kind::Pod || !added.is_empty() {
            let template = Arc::make_mut(&mut template);
            template.spec.template.spec.tolerations.extend(added);
            template.unbind();
        }
        // A pod that is still waiting for a node will be ready if its siblings are.
        let ready = old.ready || node.is_empty() && self.fates.get(fate).is_some_and(|fate| fate.ready_before > 0);
        let shape = Arc::new(replacement(old, ready, &Candidate::new(&template, self.before, self.work)));
        let budgets = self.index.covering(old);
        let mover = Rc::new(Mover {
            id: self.known.len(),
            fate,
            template,
            was_ready: old.ready,
            shape,
            budgets,
            new_nodes: OnceCell::new(),
        });
        self.known.insert(key, mover.clone());
        mover
    }

    fn fate_of(&mut self, pod: &Shape) -> (usize, Arc<Workload>) {
        let (kind, name) = pod.workload.clone().unwrap_or((Kind::Pod, String::new()));
        let id = self.before.top_of(&ObjectRef::new(kind, &pod.namespace, &name));
        if let Some((at, fate)) = self.positions.get(&id).and_then(|at| Some((*at, self.fates.get(*at)?))) {
            return (at, fate.workload.clone());
        }
        let (workload, is_stored) = match self.before.stored(id.kind, &id.namespace, &id.name) {
            Some(Object::Workload(workload)) => (workload.clone(), true),
            _ => (stand_in(&id, pod), false),
        };
        let owner = stand_in(&ObjectRef::new(kind, &pod.namespace, &name), pod);
        let ready = self.before.pods.groups_of(&owner).filter(|group| group.shape.ready && !group.shape.terminating);
        let mut fate = Fate::of(workload.clone(), !is_stored, ready.map(|group| group.nodes.len()).sum());
        fate.refusal = if is_stored { self.advisor.refusal(&workload) } else { None };
        self.positions.insert(id, self.fates.len());
        self.fates.push(fate);
        (self.fates.len() - 1, workload)
    }
}

/// For a controller that cannot be seen.
fn stand_in(id: &ObjectRef, pod: &Shape) -> Arc<Workload> {
    let metadata = Meta { name: id.name.clone(), namespace: id.namespace.clone(), ..Meta::default() };
    let mut workload = Workload::empty(id.kind, metadata);
    workload.spec.template.metadata.labels = pod.labels.clone();
    workload.spec.template.spec.volumes = pod.claims.iter().map(|claim| volume_of(claim, claim.clone())).collect();
    Arc::new(workload)
}

fn volume_of(name: &str, claim_name: String) -> Volume {
    Volume { name: name.to_owned(), persistent_volume_claim: Some(ClaimSource { claim_name }), ..Volume::default() }
}

/// Each pod of a StatefulSet keeps its claims.
fn with_own_claims(mut workload: Arc<Workload>, pod: &str) -> Arc<Workload> {
    if !workload.spec.volume_claim_templates.is_empty() {
        let spec = &mut Arc::make_mut(&mut workload).spec;
        for name in std::mem::take(&mut spec.volume_claim_templates).into_iter().map(|each| each.metadata.name) {
            spec.template.spec.volumes.retain(|volume| volume.name != name);
            spec.template.spec.volumes.push(volume_of(&name, format!("{name}-{pod}")));
        }
    }
    workload
}

/// It has the revision of the pod that it replaces, and the containers that webhooks added to that.
fn replacement(old: &Shape, ready: bool, new: &Candidate) -> Shape {
    let mut shape = Shape { workload: old.workload.clone(), ready, ..Shape::clone(&new.shape) };
    old.labels.iter().for_each(|(key, value)| shape.labels.insert(key, value.clone()));
    shape.requests.raise_to(&old.requests);
    if old.priority != 0 {
        shape.priority = old.priority;
    }
    let terms = &new.spec.affinity.pod_anti_affinity.required;
    shape.anti_affinity = terms.iter().map(|term| with_label_keys(term, &shape.labels)).collect();
    shape
}
