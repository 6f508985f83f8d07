//! Which findings rest on input that could not be read.

use std::sync::Arc;

use foregate_cluster::Cluster;
use foregate_cluster::record::{Read, ReadScope};
use foregate_cluster::unread::{IN_A_DOCUMENT, UnreadInput};
use foregate_model::Object;

use crate::Judged;
use crate::review::Review;

/// For each finding, why it is withheld, if it is.
pub fn reasons_to_withhold(
    unread: &Arc<UnreadInput>,
    review: Review,
    object: &Object,
    findings: &[Judged],
) -> Vec<Option<String>> {
    let mut cluster = review.cluster.clone();
    cluster.unread = Some(unread.clone());
    let standing = Review { cluster: &cluster, ..review }.judge(object, None).findings;
    let reason = |judged: &Judged| {
        let others = &judged.finding.contradicts;
        if !others.is_empty() && others.iter().all(|other| unread.has_read(&other.object)) {
            return None;
        }
        // The cluster may still have the old version of an object whose document is broken.
        if judged.reads.iter().any(|read| unread.may_be_in_a_document(read.kind, read.scope.as_str())) {
            return Some(IN_A_DOCUMENT.to_owned());
        }
        if !others.is_empty() || standing.iter().any(|each| each.is_same_fault(judged)) {
            return None;
        }
        why_unknown(unread, &judged.reads, review.cluster)
    };
    findings.iter().map(reason).collect()
}

/// An object that was sought by name and not found says more than a set does.
fn why_unknown(unread: &UnreadInput, reads: &[Read], cluster: &Cluster) -> Option<String> {
    let is_absent = |read: &&Read| match &read.scope {
        ReadScope::Named(namespace, name) => cluster.stored(read.kind, namespace, name).is_none(),
        _ => false,
    };
    let mut absent_first = reads.iter().filter(is_absent).chain(reads);
    absent_first.find_map(|read| unread.why_unknown(read.kind, read.scope.as_str()))
}
