//! A stale cache never denies: what a finding rests on is read again, and the object is judged again.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use foregate_clients::live::SharedCluster;
use foregate_clients::live::fresh::FreshReads;
use foregate_cluster::Cluster;
use foregate_cluster::record::{Read, ReadScope};
use foregate_engine::{Action, Outcome};
use foregate_model::Kind;
use foregate_model::kinds::kind::When;
use jiff::SignedDuration;

use super::context::AdmissionContext;
use super::dry_runs::DryRuns;
use super::images::ImageLookups;

/// How long all the reads of one review may take.
const DEADLINE: Duration = Duration::from_millis(1500);
/// Fresh objects can bring out findings that rest on others, but not for ever.
const ROUNDS: usize = 3;
/// A review may cause this many reads.
const READ_LIMIT: usize = 64;
/// More objects than this of one kind and namespace are read as a set.
const NAMED_LIMIT: usize = 8;
/// Facts from AWS cannot be read during a review, so they must be this recent.
const AWS_FACTS_LIFETIME: SignedDuration = SignedDuration::from_secs(60);

/// Judges until the findings rest only on fresh reads, and on a dry run where one would settle them.
pub async fn judge(
    context: &AdmissionContext,
    fresh: Option<&FreshReads>,
    mut images: Option<&mut ImageLookups<'_>>,
    dry_runs: Option<DryRuns<'_, '_>>,
    shared: &SharedCluster,
    arrived: Instant,
) -> Outcome {
    let mut cluster = Cow::Borrowed(context.cluster.as_ref());
    if cluster.aws_read_at.is_some_and(|read| jiff::Timestamp::now().duration_since(read) > AWS_FACTS_LIFETIME) {
        cluster.to_mut().knowledge.mark_lost(Kind::ClusterConfig, "the facts from AWS are over a minute old");
    }
    if let Some(images) = &mut images {
        images.open(context, &mut cluster).await;
    }
    let mut confirmation = Confirmation { context, shared, arrived, done: BTreeSet::new(), round: 0 };
    loop {
        let outcome = context.judge(&cluster).await;
        if outcome.findings.is_empty() {
            return outcome;
        }
        if let Some(images) = &mut images
            && images.confirm(context, &outcome, &mut cluster).await
        {
            continue;
        }
        if let Some(fresh) = fresh
            && confirmation.read_again(fresh, &outcome, &mut cluster).await
        {
            continue;
        }
        if let Some(dry_runs) = &dry_runs
            && dry_runs.send(&outcome, arrived + DEADLINE, &mut cluster).await
        {
            continue;
        }
        return outcome;
    }
}

/// The reads of one review.
struct Confirmation<'a> {
    context: &'a AdmissionContext,
    shared: &'a SharedCluster,
    arrived: Instant,
    done: BTreeSet<Read>,
    round: usize,
}

impl Confirmation<'_> {
    /// Returns whether the cluster has changed. A kind that cannot be had fresh is stale for this review.
    async fn read_again(&mut self, fresh: &FreshReads, outcome: &Outcome, cluster: &mut Cow<'_, Cluster>) -> bool {
        // While the first reads are under way, a watch may bring the first object of a kind that was passed over.
        for _ in 0..2 {
            let latest = self.shared.current();
            let needed = unconfirmed(outcome, cluster, |read| is_in_use(read, fresh, &latest), &mut self.done);
            if needed.is_empty() {
                break;
            }
            if self.read(fresh, &needed, cluster).await {
                return true;
            }
        }
        false
    }

    async fn read(&mut self, fresh: &FreshReads, needed: &[Read], cluster: &mut Cow<'_, Cluster>) -> bool {
        self.round += 1;
        if self.round > ROUNDS || self.done.len() > READ_LIMIT {
            let knowledge = &mut cluster.to_mut().knowledge;
            for read in needed.iter() {
                knowledge.mark_lost(read.kind, "it rests on too many objects");
            }
            return true;
        }
        let has_changed = fresh.refresh(needed, self.arrived, self.arrived + DEADLINE, cluster).await;
        // Few findings read the mutating webhooks again, but the other reads have given their watch time to catch up.
        let hooks = Kind::MutatingWebhookConfiguration;
        let has_new_hooks = cluster.knowledge.is_current(hooks)
            && !self.done.iter().any(|read| read.kind == hooks)
            && !self.shared.current().mutating_webhooks().all().eq(self.context.cluster.mutating_webhooks().all());
        if has_new_hooks {
            cluster.to_mut().knowledge.mark_lost(hooks, "one has just changed");
        }
        has_changed || has_new_hooks
    }
}

/// False where an apply is very unlikely to have just brought an object: its CRD is absent, or it would be the first
/// ReplicaSet or ReplicationController that someone writes by hand in its namespace.
fn is_in_use(read: &Read, fresh: &FreshReads, latest: &Cluster) -> bool {
    match (read.kind, &read.scope) {
        (Kind::ReplicaSet | Kind::ReplicationController, ReadScope::Namespace(namespace)) => {
            latest.stored_in(read.kind, namespace).any(|object| object.meta().owner().is_none())
        }
        (kind, ReadScope::Namespace(_)) => fresh.is_served(kind),
        _ => true,
    }
}

/// The reads that are still needed, which are added to `done`. A denial or a patch needs all that it rests on, and a
/// warning only those that `is_in_use` accepts.
fn unconfirmed(
    outcome: &Outcome,
    cluster: &Cluster,
    is_in_use: impl Fn(&Read) -> bool,
    done: &mut BTreeSet<Read>,
) -> Vec<Read> {
    let is_confirmable = |read: &&Read| {
        // Their sets are too busy, but a victim that has just been deleted must not be warned of.
        let is_one_job = matches!((read.kind, &read.scope), (Kind::Job | Kind::CronJob, ReadScope::Named(..)));
        (is_one_job || matches!(read.kind.when(), When::Confirmed | When::IfAllowed))
            && read.scope != ReadScope::Anywhere
            && cluster.knowledge.is_current(read.kind)
    };
    let mut wanted = BTreeSet::new();
    let mut for_warnings = BTreeSet::new();
    for judged in &outcome.findings {
        let reads = if judged.enforced() == Action::Warn { &mut for_warnings } else { &mut wanted };
        reads.extend(judged.reads.iter().filter(is_confirmable));
    }
    wanted.extend(for_warnings.into_iter().filter(|read| is_in_use(read)));
    let set_of = |read: &Read| match &read.scope {
        ReadScope::Named(namespace, _) => Read { kind: read.kind, scope: ReadScope::Namespace(namespace.clone()) },
        _ => read.clone(),
    };
    let mut needed = Vec::new();
    // A set sorts before its single objects, and so covers them.
    for alike in Vec::from_iter(wanted).chunk_by(|a, b| set_of(a) == set_of(b)) {
        for read in alike {
            let set = set_of(read);
            let is_covered = done.contains(&set);
            let read = if alike.len() > NAMED_LIMIT { set } else { Read::clone(read) };
            if !is_covered && done.insert(read.clone()) {
                needed.push(read);
            }
        }
    }
    needed
}
