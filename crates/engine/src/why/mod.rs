//! Follows a URL or an object down to what it rests on, and finds the link that is broken.

mod aws;
mod controllers;
mod custom_routes;
mod entrance;
mod groups;
mod link;
mod platform;
mod probe;
mod routes;
mod service;
mod start;
#[cfg(test)]
mod tests;
mod trace;
mod troubles;
mod unseen;
mod workload;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foregate_cluster::record::Record;
use foregate_cluster::work_limit::WorkLimit;
use foregate_cluster::{Cluster, View};
use foregate_model::kinds::aws::TargetGroup;
use foregate_model::values::reply::ProxyRequest;
use foregate_model::values::text::list;
use foregate_model::{Doubt, Kind, Object, ObjectRef, Verdict};

use self::link::Precision;
pub use self::link::{Link, State};
use self::trace::Trace;
pub use self::troubles::CrashedContainer;
pub use crate::analysis::request::Request;
use crate::batch::Batch;
use crate::decision::Observation;
use crate::{Engine, Judged, Outcome};

pub enum Question {
    /// `namespace` is empty for all, and `own` is the user's.
    Url {
        request: Request,
        namespace: String,
        own: String,
    },
    Object(ObjectRef),
    /// What `wait` was waiting for.
    Awaited(Vec<ObjectRef>),
}

impl std::fmt::Display for Question {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Url { request, .. } => request.fmt(out),
            Self::Object(id) => id.fmt(out),
            Self::Awaited(ids) => out.write_str(&list(ids)),
        }
    }
}

/// The way as far as the cluster is known.
pub struct Path {
    /// The error says what was not found.
    links: Result<Vec<Link>, String>,
    /// Each kind that the way or its rules need, in a namespace or (if that is empty) in all.
    pub wanted: BTreeSet<(Kind, String)>,
    /// The requests that `--probe` has yet to send.
    pub unsent: BTreeSet<ProxyRequest>,
    is_cut_short: bool,
}

pub struct Answer {
    /// Each before those below it.
    pub links: Vec<Link>,
    /// Only those on the way.
    pub batch: Batch,
    pub cause: Option<Cause>,
    /// That of the cause.
    precision: Option<Precision>,
    /// What could not be seen.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub object: ObjectRef,
    pub rule: Option<&'static str>,
    pub message: String,
    pub fix: String,
}

impl Answer {
    /// Whether the cause accounts for the fault, and is no mere symptom.
    pub fn is_cause_precise(&self) -> bool {
        self.precision == Some(Precision::Cause)
    }

    /// Drops a cause that only says that something follows from another fault.
    pub(crate) fn forget_mere_consequence(&mut self) {
        if self.precision == Some(Precision::Consequence) {
            self.cause = None;
        }
    }
}

impl Path {
    pub fn objects(&self, cluster: &Cluster) -> Vec<Object> {
        self.links.iter().flat_map(|links| judged_objects(links, cluster)).collect()
    }

    pub fn passes(&self, group: &TargetGroup) -> bool {
        self.links.iter().flatten().any(|link| link.object == ObjectRef::outside(aws::TARGET_GROUP, &group.name))
    }
}

impl Engine {
    /// A cluster that is read bit by bit is followed again until nothing more is wanted of it.
    pub fn follow(&self, question: &Question, cluster: &Cluster) -> Path {
        let record = Record::default();
        let work_limit = WorkLimit::new(WorkLimit::FULL);
        let mut trace = Trace::new(cluster, View::new(cluster, &record, &work_limit));
        let start = match question {
            Question::Url { request, namespace, own } => trace.start_at_url(request, namespace, own),
            Question::Object(id) => trace.start_at_object(id),
            Question::Awaited(ids) => {
                trace.start_at_awaited(ids);
                Ok(())
            }
        };
        for object in judged_objects(&trace.links, cluster) {
            trace.need(&unknown_kinds(&object, &self.examine(&object, cluster)), &object.meta().namespace);
        }
        Path {
            links: start.map(|()| trace.links),
            wanted: trace.wanted,
            unsent: trace.unsent,
            is_cut_short: trace.is_cut_short || work_limit.is_spent(),
        }
    }

    /// The error says what was not found.
    pub fn why(&self, question: &Question, cluster: &Cluster) -> Result<Answer, String> {
        let path = self.follow(question, cluster);
        let unread = unseen::unread(&path.wanted, cluster);
        let mut links = path.links.map_err(|why| [vec![why], unread.clone()].concat().join(". "))?;
        let mut batch = self.audit(judged_objects(&links, cluster).into_iter(), cluster);
        blame(&mut links, &batch);
        let mut causes = Vec::new();
        batch.findings.retain_mut(|judged| {
            let Some(rank) = place(judged, &mut links) else { return false };
            if judged.is_error() {
                causes.push((rank, cause_of(judged)));
            }
            true
        });
        links.retain(|link| !link.is_optional);
        causes.extend(links.iter().filter_map(|link| {
            let (precision, fix) = link.cure.clone()?;
            let message = format!("{} {}", link.object, link.detail);
            Some((
                rank_of(link, precision, Verdict::Suspect),
                Cause { object: link.object.clone(), rule: None, message, fix },
            ))
        }));
        unseen::leave_out_what_was_not_wanted(&mut batch);
        let (rank, cause) = causes.into_iter().min_by_key(|(rank, _)| *rank).unzip();
        let precision = rank.map(|(precision, ..)| precision);
        let has_cause = precision.is_some_and(|precision| precision != Precision::Consequence);
        let notes = [unread, unseen::limits(&links, path.is_cut_short, has_cause, cluster)].concat();
        Ok(Answer { links, batch, cause, precision, notes })
    }
}

/// What the rules need to know besides, to judge an object. They are wanted in its namespace.
pub(crate) fn unknown_kinds(object: &Object, outcome: &Outcome) -> Vec<Kind> {
    let unknown = outcome.unknown.iter().flat_map(|(_, kinds)| kinds.iter());
    unknown.filter(|kind| !object.meta().namespace.is_empty() || !kind.is_namespaced()).collect()
}

fn judged_objects(links: &[Link], cluster: &Cluster) -> Vec<Object> {
    let stored = |id: &ObjectRef| match id.kind {
        Kind::Node => cluster.pods.node_info(&id.name).map(|(node, _)| Object::Node(node.clone())),
        kind => cluster.stored(kind, &id.namespace, &id.name).cloned(),
    };
    let judged =
        links.iter().filter(|link| link.part.is_some()).filter_map(|link| Some((&link.object, stored(&link.object)?)));
    judged.collect::<BTreeMap<_, _>>().into_values().collect()
}

/// Settles the links that are at fault only if a rule says so. A node that is not is no part of the way.
fn blame(links: &mut Vec<Link>, batch: &Batch) {
    let mut above: Vec<ObjectRef> = Vec::new();
    links.retain_mut(|link| {
        above.truncate(link.depth);
        let blames = |judged: &Judged| {
            judged.is_error() && above.last() == Some(&judged.object) && link.blamed_by.contains(&judged.rule)
        };
        if batch.findings.iter().any(blames) {
            link.state = State::Broken;
        }
        above.push(link.object.clone());
        link.blamed_by.is_empty() || link.state == State::Broken || link.object.kind != Kind::Node
    });
}

/// The likeliest root is least: a cause before a symptom, then what others depend on, then the deepest.
type Rank = (Precision, bool, Reverse<usize>, Verdict);

fn rank_of(link: &Link, precision: Precision, verdict: Verdict) -> Rank {
    (precision, !link.is_dependency, Reverse(link.depth), verdict)
}

/// Marks the link that a finding is about. `None` if it concerns no part of the way.
fn place(judged: &mut Judged, links: &mut [Link]) -> Option<Rank> {
    let finding = &judged.finding;
    let own = links
        .iter()
        .position(|link| link.object == judged.object && link.part.as_ref().is_some_and(|part| part.holds(finding)))?;
    let policy =
        finding.contradicts.first().map(|other| &other.object).filter(|other| other.kind == Kind::NetworkPolicy);
    // An audit does not know that a path is needed, but this one was asked about.
    if policy.is_some() && !finding.doubts.contains(&Doubt::Unseen) {
        judged.observation = Some(Observation::Confirmed);
    }
    let at = links.iter().position(|link| Some(&link.object) == policy).unwrap_or(own);
    let link = links.get_mut(at)?;
    if std::mem::take(&mut link.is_optional) {
        link.state = State::Unknown;
    }
    if at != own {
        link.state = link.state.max(State::Unknown);
        link.detail = format!("cuts a path of {}", judged.object);
    }
    if judged.is_error() {
        link.state = State::Broken;
    }
    let is_vague = finding.explanation.as_ref().is_some_and(|each| each.is_vague);
    let verdict = if finding.is_root_cause { Verdict::Fails } else { finding.verdict };
    Some(rank_of(link, if is_vague { Precision::Symptom } else { Precision::Cause }, verdict))
}

pub(crate) fn cause_of(judged: &Judged) -> Cause {
    Cause {
        object: judged.object.clone(),
        rule: Some(judged.rule),
        message: judged.message(),
        fix: judged.finding.fix.to_string(),
    }
}
