//! Which findings rest on a placeholder.
//!
//! The view records which objects a rule read, but not which fields. So the placeholders in those objects are given
//! values in turn. A finding that one of the values cures depends on that placeholder.

use std::collections::BTreeMap;

use foregate_cluster::Cluster;
use foregate_cluster::record::ReadScope;
use foregate_cluster::work_limit::WorkLimit;
use foregate_model::findings::repair::{Edit, Repair};
use foregate_model::kinds::mutation::write::PodWrite;
use foregate_model::kinds::unfinished::{Form, Placeholder, UnfinishedObject};
use foregate_model::values::placeholder;
use foregate_model::values::placeholder::could_be;
use foregate_model::{Aspect, Doubt, Effect, Finding, Kind, Object, ObjectRef};

use super::candidates::Candidates;
use super::fields;
use crate::Judged;
use crate::change::Change;
use crate::review::Review;

/// What one trial costs, so that an object gets 5,000 at most. Past that, its findings are withheld.
const TRIAL: usize = WorkLimit::FULL / 5_000;

/// Up to this many objects all get every trial. Beyond it, only those that are close to the finding do.
const FEW_OBJECTS: usize = 8;

/// One text with placeholders. It gets the same value wherever it stands.
struct Variable<'a> {
    /// Its first place, by which reports name it.
    object: &'a UnfinishedObject,
    placeholder: &'a Placeholder,
    values: Vec<String>,
}

/// For each finding, why it is withheld, if it is. It also drops the repairs that rest on a placeholder.
pub fn reasons_to_withhold(
    unfinished: &[UnfinishedObject],
    review: Review,
    object: &Object,
    findings: &mut [Judged],
) -> Vec<Option<String>> {
    let work_limit = WorkLimit::new(WorkLimit::FULL);
    let mut reasons = Vec::new();
    for judged in findings.iter() {
        let read: Vec<&UnfinishedObject> = unfinished.iter().filter(|each| was_read(&each.id, judged)).collect();
        let trials = Trials { review, subject: object, judged, all: findings, read: &read, work_limit: &work_limit };
        let reason = trials.deciding_placeholder();
        reasons.push(reason.map(|(id, each)| format!("{} of {id} is still a placeholder", each.field)));
    }
    let id = object.id();
    let own = unfinished.iter().find(|each| each.id == id).map(|each| each.placeholders.as_slice());
    for judged in findings {
        judged.finding.repair.take_if(|repair| touches(repair, own.unwrap_or_default()));
    }
    reasons
}

struct Trials<'a> {
    review: Review<'a>,
    subject: &'a Object,
    judged: &'a Judged,
    /// All the subject's findings.
    all: &'a [Judged],
    /// The objects with placeholders that the finding's rule has read.
    read: &'a [&'a UnfinishedObject],
    work_limit: &'a WorkLimit,
}

impl<'a> Trials<'a> {
    fn deciding_placeholder(&self) -> Option<(&'a ObjectRef, &'a Placeholder)> {
        if self.read.is_empty() || self.judged.finding.is_from_validation {
            return None;
        }
        for object in self.read {
            if let Some(placeholder) = object.placeholders.iter().find(|each| self.decides_without_trial(object, each))
            {
                return Some((&object.id, placeholder));
            }
        }
        let variables = self.variables();
        let variable = self.one_that_cures(&variables).or_else(|| self.several_that_cure(&variables))?;
        Some((&variable.object.id, variable.placeholder))
    }

    fn gets_every_trial(&self, object: &UnfinishedObject) -> bool {
        self.read.len() <= FEW_OBJECTS || is_close(&object.id, self.judged)
    }

    /// No list of values can stand for all that is valid in a field, or for all that a list or a map may hold.
    fn decides_without_trial(&self, object: &UnfinishedObject, placeholder: &Placeholder) -> bool {
        let finding = &self.judged.finding;
        let is_among_few = self.gets_every_trial(object);
        if is_among_few && fields::is_computed_with(object.id.kind, placeholder, self.judged.rule) {
            return true;
        }
        if object.id == self.judged.object {
            if finding.field.steps().starts_with(placeholder.field.steps()) {
                return !finding.is_about_key || placeholder.form == Form::Key;
            }
        } else if object.runs_a_controller && fields::is_argument(placeholder) {
            return true;
        }
        if fields::has_listed_values(placeholder) {
            return false;
        }
        if !object.id.kind.is_workload() {
            return placeholder.form == Form::ListOrMap || is_among_few;
        }
        let write = PodWrite::at_field(&placeholder.field);
        if object.id == self.judged.object && write.touches(&PodWrite::at_field(&finding.field).field) {
            return true;
        }
        if !is_close(&object.id, self.judged) {
            // It may turn out to be what the rule looked for.
            return [
                "metadata.labels",
                "spec.volumes",
                "spec.containers.volumeMounts",
                "spec.containers.image",
                "spec.nodeSelector",
            ]
            .iter()
            .any(|field| write.touches(field));
        }
        // A DaemonSet may be the driver or the agent that the subject needs.
        let may_be_an_agent = object.id.kind == Kind::DaemonSet && object.id != self.judged.object;
        may_be_an_agent || finding.depends_on.is_empty() || !write.has_known_effect() || may_cure(&write, finding)
    }

    fn variables(&self) -> Vec<Variable<'a>> {
        let candidates = Candidates::around(self.subject, self.judged, self.review.cluster);
        let mut variables: BTreeMap<&str, Variable> = BTreeMap::new();
        for object in self.read {
            let gets_every_trial = self.gets_every_trial(object);
            for placeholder in object.placeholders.iter().filter(|each| fields::has_listed_values(each)) {
                let variable = variables.entry(&placeholder.written).or_insert(Variable {
                    object,
                    placeholder,
                    values: Vec::new(),
                });
                for value in candidates.for_placeholder(placeholder, gets_every_trial) {
                    if !variable.values.contains(&value) {
                        variable.values.push(value);
                    }
                }
            }
        }
        variables.into_values().filter(|variable| !variable.values.is_empty()).collect()
    }

    fn one_that_cures<'v>(&self, variables: &'v [Variable<'a>]) -> Option<&'v Variable<'a>> {
        variables.iter().find(|variable| {
            let written = variable.placeholder.written.as_str();
            variable.values.iter().any(|value| self.is_cured_by(&BTreeMap::from([(written, value.as_str())])))
        })
    }

    /// Two labels may both have to match a selector. The likeliest values come first, so they are tried together.
    fn several_that_cure<'v>(&self, variables: &'v [Variable<'a>]) -> Option<&'v Variable<'a>> {
        const ROUNDS: usize = 3;
        if variables.len() < 2 {
            return None;
        }
        for round in 0..ROUNDS {
            let value_of =
                |each: &'v Variable| Some((each.placeholder.written.as_str(), each.values.get(round)?.as_str()));
            if self.is_cured_by(&variables.iter().filter_map(value_of).collect()) {
                return variables.first();
            }
        }
        None
    }

    fn is_cured_by(&self, values: &BTreeMap<&str, &str>) -> bool {
        if !self.work_limit.spend(TRIAL) {
            return true;
        }
        let Some((subject, cluster)) = self.completed(values) else { return false };
        let outcome = Review { cluster: &cluster, ..self.review }.judge(&subject, None);
        let mut found = outcome.findings.iter().chain(outcome.suppressed.iter().map(|each| &each.judged));
        let finding = &self.judged.finding;
        let must_read_alike = !self.may_change_wording(values);
        !found.any(|other| {
            let is_reworded = other.is_same_fault(self.judged) && other.finding.outcome != finding.outcome;
            !(must_read_alike && is_reworded) && self.is_still_found(other)
        })
    }

    /// A finding that quotes a text is about that text, unless it only says where the fault is.
    fn may_change_wording(&self, values: &BTreeMap<&str, &str>) -> bool {
        let all = self.read.iter().flat_map(|object| &object.placeholders);
        let mut changed = all.filter(|each| values.contains_key(each.written.as_str()));
        changed.any(|each| each.form != Form::Text || fields::is_only_quoted(each))
    }

    /// Whether `other`, a finding of a trial, shows that the fault is still there.
    fn is_still_found(&self, other: &Judged) -> bool {
        let finding = &self.judged.finding;
        if other.finding.verdict > finding.verdict && !other.finding.doubts.contains(&Doubt::Dormant) {
            return false;
        }
        if self.judged.is_same_fault(other) {
            return true;
        }
        // Only the worst obstacle of a pod is reported, so a value that brings a worse one has cured nothing.
        let is_obstacle = matches!(finding.effect, Effect::Unschedulable | Effect::OverQuota);
        if is_obstacle && finding.effect == other.finding.effect {
            return !self.all.iter().any(|known| known.is_same_fault(other));
        }
        // The key may hold a name that has just got its value.
        self.judged.rule == other.rule && finding.field == other.finding.field && placeholder::is_in(&finding.key)
    }

    /// The subject and the cluster with these values. `None` if a value does not fit its field.
    fn completed(&self, values: &BTreeMap<&str, &str>) -> Option<(Object, Cluster)> {
        let cluster = self.review.cluster;
        let mut subject = self.subject.clone();
        let mut written = Vec::new();
        let mut removed = Vec::new();
        for unfinished in self.read {
            if !unfinished.placeholders.iter().any(|each| values.contains_key(each.written.as_str())) {
                continue;
            }
            let id = &unfinished.id;
            let object = unfinished.completed(values)?;
            if *id == self.judged.object {
                subject = object.clone();
                if cluster.stored(id.kind, &id.namespace, &id.name) != Some(self.subject) {
                    continue;
                }
            }
            if object.id() != *id {
                removed.push(id.clone());
            }
            written.push(object);
        }
        Some((subject, Change { removed, ..Change::creating(written) }.applied_to(cluster)))
    }
}

/// Whether the finding's rule has read the object, or would have under its final name.
fn was_read(id: &ObjectRef, judged: &Judged) -> bool {
    // The routes of a Gateway are read through an index, which leaves no record.
    let may_be_its_route = id.kind.is_gateway_route() && judged.object.kind == Kind::Gateway;
    *id == judged.object
        || may_be_its_route
        || judged.reads.iter().filter(|read| read.kind == id.kind).any(|read| match &read.scope {
            ReadScope::Anywhere => true,
            ReadScope::Namespace(namespace) => namespace.is_empty() || could_be(&id.namespace, namespace),
            ReadScope::Named(namespace, name) => could_be(&id.namespace, namespace) && could_be(&id.name, name),
        })
}

/// False for a workload or a route that was only one of a set. There are many of those, so they get fewer trials.
fn is_close(id: &ObjectRef, judged: &Judged) -> bool {
    let by_name = ReadScope::Named(id.namespace.as_str(), id.name.as_str());
    let is_common =
        id.kind.is_workload() || id.kind.is_gateway_route() || matches!(id.kind, Kind::Service | Kind::Ingress);
    !is_common
        || id.kind == Kind::DaemonSet
        || *id == judged.object
        || judged.finding.peers.contains(id)
        || judged.finding.counterparts().any(|other| other.object == *id)
        || judged.reads.iter().any(|read| read.kind == id.kind && read.scope.as_str() == by_name)
}

/// Whether some value of a field of a pod can cure the finding.
fn may_cure(write: &PodWrite, finding: &Finding) -> bool {
    let cures = |aspect: Aspect| match aspect {
        // A variable or a mounted file can name a port.
        Aspect::Ports => write.can_cure(aspect) || write.can_cure(Aspect::Containers),
        // A request for a GPU brings its toleration.
        Aspect::Tolerations => write.can_cure(aspect) || write.can_cure(Aspect::Size),
        _ => write.can_cure(aspect),
    };
    // The pod may go to a platform on which the finding does not hold.
    let may_move = !finding.established_on.is_empty() && write.can_cure(Aspect::Placement);
    may_move || finding.depends_on.iter().copied().any(cures)
}

/// Whether a repair would overwrite a placeholder, or copy one.
fn touches(repair: &Repair, placeholders: &[Placeholder]) -> bool {
    repair.edits.iter().any(|edit| match edit {
        Edit::Set(field, value) | Edit::Append(field, value) => {
            placeholders.iter().any(|each| each.field.overlaps(field)) || placeholder::is_in(&value.to_string())
        }
        Edit::Rename(..) | Edit::Quote(_) | Edit::Move(..) => false,
    })
}
