//! A stale cache never denies: what a finding rests on is read again, and the object is judged again.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use jiff::SignedDuration;

use crate::cluster::Cluster;
use crate::engine::{Action, Outcome};
use crate::model::kind::Origin;
use crate::model::{Basis, Kind};
use crate::sources::live::fresh::FreshReads;

/// How long all the reads of one review may take.
const DEADLINE: Duration = Duration::from_millis(1500);
/// Fresh objects can bring out findings that rest on others, but not for ever.
const ROUNDS: usize = 3;
/// A review may cause this many reads.
const READ_LIMIT: usize = 64;
/// Facts from AWS cannot be read during a review, so they must be this recent.
const AWS_FACTS_LIFETIME: SignedDuration = SignedDuration::from_secs(60);

/// Judges until the findings rest only on fresh reads. If they cannot, they become warnings and the reason is returned.
pub async fn judge(
    reads: Option<&FreshReads>,
    cluster: &Cluster,
    arrived: Instant,
    judge: impl Fn(&Cluster) -> Outcome,
) -> (Outcome, Option<String>) {
    let mut outcome = judge(cluster);
    let mut trouble = None;
    if let Some(reads) = reads.filter(|_| !outcome.findings.is_empty()) {
        let (mut fresh, mut done) = (Cow::Borrowed(cluster), BTreeSet::new());
        for round in 0.. {
            let needed = unread(&outcome, &fresh, &mut done);
            if needed.is_empty() {
                break;
            }
            let result = if round >= ROUNDS || done.len() > READ_LIMIT {
                Err("it rests on too many objects".to_owned())
            } else {
                let read =
                    tokio::time::timeout_at((arrived + DEADLINE).into(), reads.refresh(&needed, arrived, &mut fresh));
                read.await.unwrap_or_else(|_| Err("the API server was too slow".to_owned()))
            };
            match result {
                Ok(true) => outcome = judge(&fresh),
                Ok(false) => break,
                Err(why) => {
                    trouble = lower(&mut outcome, |basis| needed.iter().any(|read| covers(read, basis)), why);
                    break;
                }
            }
        }
    }
    if cluster.aws_read_at.is_some_and(|read| jiff::Timestamp::now().duration_since(read) > AWS_FACTS_LIFETIME) {
        let why = "the facts from AWS are over a minute old".to_owned();
        trouble = trouble.or(lower(&mut outcome, |basis| basis.kind == Kind::ClusterConfig, why));
    }
    (outcome, trouble)
}

fn covers(read: &Basis, wanted: &Basis) -> bool {
    read.kind == wanted.kind && read.namespace == wanted.namespace && (read.name.is_none() || read.name == wanted.name)
}

/// The reads that are still needed, which are added to `done`.
fn unread(outcome: &Outcome, cluster: &Cluster, done: &mut BTreeSet<Basis>) -> Vec<Basis> {
    // An apply does not change Nodes or Pods, and a kind that cannot be watched was treated as unknown already.
    let can_read =
        |kind: Kind| kind.origin() != Origin::Outside && !matches!(kind, Kind::Node | Kind::Pod) && cluster.knows(kind);
    let wanted: BTreeSet<&Basis> =
        outcome.findings.iter().flat_map(|judged| &judged.finding.basis).filter(|basis| can_read(basis.kind)).collect();
    // A whole kind sorts before its single objects, and so covers them.
    let is_new =
        |basis: &&Basis| !done.contains(&Basis::all(basis.kind, &basis.namespace)) && done.insert((*basis).clone());
    wanted.into_iter().filter(is_new).cloned().collect()
}

/// Turns the denials and patches that rest on something stale into warnings, and returns `why` if there were any.
fn lower(outcome: &mut Outcome, is_stale: impl Fn(&Basis) -> bool, why: String) -> Option<String> {
    let mut lowered = false;
    for judged in outcome.findings.iter_mut().filter(|judged| judged.finding.basis.iter().any(&is_stale)) {
        lowered |= judged.action != Action::Warn;
        (judged.action, judged.unpatched) = (Action::Warn, Action::Warn);
    }
    lowered.then_some(why)
}
