//! The NodePools that a Pending pod is waiting for, and what keeps them from launching a node.

use foregate_cluster::View;
use foregate_model::kinds::karpenter::NodePool;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, Object};

use super::conditions::{failure_of, has_succeeded};
use crate::analysis::placement::scheduling;

pub const KINDS: [Kind; 4] = [Kind::NodePool, Kind::NodeClaim, Kind::EC2NodeClass, Kind::NodeClass];

/// The pools whose nodes would take the workload's pods, whether they can launch one now or not.
pub fn suitable_for<'a>(workload: &'a Workload, view: View<'a>) -> Vec<&'a Object> {
    let ids = scheduling::suitable_pools(&scheduling::pending_pod(workload, view), view);
    ids.iter().filter_map(|id| view.object(id).found()).collect()
}

/// The claims of a pool that have no working node yet, the failed ones first.
pub fn open_claims<'a>(pool: &NodePool, view: View<'a>) -> Vec<&'a Object> {
    let is_its = |each: &&Object| matches!(each, Object::NodeClaim(claim) if claim.pool() == Some(&pool.metadata.name));
    let mut claims: Vec<&Object> = view.objects_in(Kind::NodeClaim, "").filter(is_its).collect();
    claims.retain(|claim| !has_succeeded(claim) && !claim.meta().is_terminating());
    claims.sort_by_key(|claim| failure_of(claim, view).is_none());
    claims
}

/// The class, the pool or the claim that keeps a pool from bringing a node.
pub fn failed_part<'a>(object: &'a Object, view: View<'a>) -> Option<&'a Object> {
    let Object::NodePool(pool) = object else { return None };
    let class = pool.class().and_then(|id| view.object(&id).found());
    // The failed claims come first, so the last has failed only if no node is on its way.
    let last_claim = open_claims(pool, view).pop();
    [class, Some(object), last_claim].into_iter().flatten().find(|part| failure_of(part, view).is_some())
}
