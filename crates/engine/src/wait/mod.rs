//! Decides, from one picture of a cluster after another, whether a deployment is done, has failed or needs more time.

mod crashes;
mod ending;
mod obstacle;
mod other_kinds;
mod pod_obstacles;
mod rollout;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use foregate_cluster::{Cluster, Lookup, View};
use foregate_model::{Kind, Object, ObjectRef};
use jiff::{SignedDuration, Timestamp};

use self::crashes::Crashes;
use self::obstacle::{Obstacle, Patience};
pub use self::other_kinds::has_something_to_wait_for;
use self::pod_obstacles::Examined;
use crate::analysis::health::Health;
pub use crate::analysis::health::unfinished::Unfinished;
use crate::why::{Question, unknown_kinds};
use crate::{Engine, Outcome};

/// A workload that takes longer is examined with all that its rules read. Most need far less to be watched.
const USUAL_START: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Awaited {
    pub id: ObjectRef,
    /// It was asked for by name, or a route leads to it. Any other Service may be one that nothing uses.
    pub is_needed: bool,
    /// A hook, or a Job that is deleted when it has ended.
    pub may_be_gone: bool,
}

/// How one object stands.
pub struct Line {
    pub object: ObjectRef,
    pub is_done: bool,
    /// It is done, but has not been so for long enough.
    is_proving: bool,
    /// Worded to follow the object's name.
    pub text: String,
    /// With the time for which it has been there.
    obstacles: Vec<(Obstacle, SignedDuration)>,
}

/// What one picture of the cluster shows.
pub struct Round {
    pub lines: Vec<Line>,
    /// The kinds to watch, each in a namespace or (if that is empty) in all.
    pub wanted: BTreeSet<(Kind, String)>,
    /// The picture without the troubles of pods that are being replaced.
    pub cluster: Cluster,
}

/// What the kind of an object makes of it.
struct Standing {
    text: String,
    /// `None` while it is not done. Otherwise, for how long it must stay so.
    must_hold_for: Option<SignedDuration>,
    obstacles: Vec<Obstacle>,
    /// Other objects that must be done too.
    rests_on: Vec<ObjectRef>,
}

impl Standing {
    fn waiting(text: impl Into<String>) -> Self {
        Self { text: text.into(), must_hold_for: None, obstacles: Vec::new(), rests_on: Vec::new() }
    }

    fn done(text: impl Into<String>) -> Self {
        Self { must_hold_for: Some(SignedDuration::ZERO), ..Self::waiting(text) }
    }

    fn blocked(text: impl Into<String>, patience: Patience, cure: impl Into<String>) -> Self {
        let text = text.into();
        Self { obstacles: vec![Obstacle::new("standing", patience, text.clone(), cure)], ..Self::waiting(text) }
    }
}

pub struct Waiter<'a> {
    engine: &'a Engine,
    awaited: Vec<Awaited>,
    /// Since when each object has been done, waiting, or held up by an obstacle.
    since: BTreeMap<(ObjectRef, String), Timestamp>,
    /// The Jobs that were seen to complete, which may be deleted afterwards.
    completed: BTreeSet<ObjectRef>,
    crashes: Crashes,
}

impl<'a> Waiter<'a> {
    pub fn new(engine: &'a Engine, awaited: Vec<Awaited>) -> Self {
        Self { engine, awaited, since: BTreeMap::new(), completed: BTreeSet::new(), crashes: Crashes::default() }
    }

    /// Time during which the cluster could not be seen proves nothing.
    pub fn forget_times(&mut self) {
        self.since.clear();
    }

    /// The cluster's `as_of` is the present time.
    pub fn look_at(&mut self, mut cluster: Cluster) -> Round {
        let earlier = std::mem::take(&mut self.since);
        let mut queue = self.awaited.clone();
        let mut lines = Vec::new();
        let mut wanted = BTreeSet::new();
        let mut position = 0;
        while let Some(awaited) = queue.get(position).cloned() {
            position += 1;
            rollout::forget_replaced_pods(&awaited.id, &mut cluster);
            let waited = earlier.get(&(awaited.id.clone(), WAITING.to_owned()));
            let is_slow = waited.is_some_and(|since| cluster.as_of.duration_since(*since) >= USUAL_START);
            let standing = cluster.with_view(|view| self.standing_of(&awaited, is_slow, &cluster, view, &mut wanted));
            for id in &standing.rests_on {
                match queue.iter_mut().find(|each| each.id == *id) {
                    Some(known) => known.is_needed = true,
                    None => queue.push(Awaited { id: id.clone(), is_needed: true, may_be_gone: false }),
                }
            }
            lines.push(self.line_of(awaited.id, standing, &earlier, cluster.as_of));
        }
        // A Service may come before the route that needs it.
        for (awaited, queued) in self.awaited.iter_mut().zip(&queue) {
            awaited.is_needed = queued.is_needed;
        }
        Round { lines, wanted, cluster }
    }

    fn standing_of(
        &mut self,
        awaited: &Awaited,
        is_slow: bool,
        cluster: &Cluster,
        view: View,
        wanted: &mut BTreeSet<(Kind, String)>,
    ) -> Standing {
        let id = &awaited.id;
        let mut want = |kinds: &[Kind]| {
            let place = |kind: &Kind| if kind.is_namespaced() { id.namespace.clone() } else { String::new() };
            wanted.extend(kinds.iter().map(|kind| (*kind, place(kind))));
        };
        want(&[id.kind]);
        let object = match view.object(id) {
            Lookup::Found(object) if !object.meta().is_terminating() => object,
            _ if self.completed.contains(id) => return Standing::done("has completed"),
            Lookup::Unknown => {
                return Standing::waiting(format!("is out of sight: {}", cluster.knowledge.why_unsure(id.kind)));
            }
            _ if awaited.may_be_gone => return Standing::done("is gone, so how it ended is not known"),
            Lookup::Found(_) => {
                return Standing::blocked("is being deleted", Patience::Medium, "apply it again once it is gone");
            }
            Lookup::Absent => {
                return Standing::blocked(
                    "does not exist",
                    Patience::Short,
                    "apply it first, and check its name and namespace",
                );
            }
        };
        let Object::Workload(workload) = object else {
            want(&other_kinds::needed_for(object));
            let outcome = self.examine(object, cluster);
            want(&unknown_kinds(object, &outcome));
            return other_kinds::standing_of(object, awaited.is_needed, &outcome.findings, view);
        };

        want(&rollout::needed_for(workload));
        let health = Health::of(workload, view);
        let mut standing = rollout::standing_of(&health, cluster, view);
        if workload.kind == Kind::Job && standing.must_hold_for.is_some() {
            self.completed.insert(id.clone());
        }
        if standing.must_hold_for.is_none() && workload.is_observed() && (is_slow || !health.problems.is_empty()) {
            wanted.extend(self.engine.follow(&Question::Awaited(vec![id.clone()]), cluster).wanted);
            let findings = self.examine(object, cluster).findings;
            let examined = Examined { health: &health, findings: &findings, cluster, view };
            standing.obstacles.extend(examined.obstacles(&mut self.crashes));
        }
        standing
    }

    /// Other namespaces are left unread on purpose, so only a kind that cannot be read at all casts a doubt.
    fn examine(&self, object: &Object, cluster: &Cluster) -> Outcome {
        let mut outcome = self.engine.examine(object, cluster);
        let unreadable = cluster.knowledge.unreadable();
        for judged in &mut outcome.findings {
            if !judged.reads.iter().any(|read| unreadable.has(read.kind)) {
                judged.finding.doubts.retain(|doubt| !doubt.is_our_trouble());
            }
        }
        outcome
    }

    /// Also notes since when each part of the standing has held.
    fn line_of(
        &mut self,
        object: ObjectRef,
        standing: Standing,
        earlier: &BTreeMap<(ObjectRef, String), Timestamp>,
        now: Timestamp,
    ) -> Line {
        let mut age_of = |key: &str| {
            let key = (object.clone(), key.to_owned());
            let since = earlier.get(&key).copied().unwrap_or(now);
            self.since.insert(key, since);
            now.duration_since(since)
        };
        let mut text = standing.text;
        let mut is_done = false;
        match standing.must_hold_for {
            Some(least) if age_of(DONE) >= least => is_done = true,
            Some(_) => text += "; watching that it stays so",
            None => drop(age_of(WAITING)),
        }
        let aged = |obstacle: Obstacle| {
            let age = age_of(&format!("{} {:?}", obstacle.key, obstacle.patience));
            (obstacle, age)
        };
        let obstacles = standing.obstacles.into_iter().map(aged).collect();
        Line { object, is_done, is_proving: !is_done && standing.must_hold_for.is_some(), text, obstacles }
    }
}

const DONE: &str = "done";
const WAITING: &str = "waiting";
