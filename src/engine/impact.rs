//! What a change newly breaks in the objects that it leaves as they are.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::change::Change;
use super::{Action, Engine, Judged};
use crate::cluster::Cluster;
use crate::cluster::record::{Read, Scope};
use crate::model::workload::Workload;
use crate::model::{Effect, FieldPath, Finding, Kind, Object, ObjectRef};

pub(super) struct Impact<'a> {
    engine: &'a Engine,
    change: &'a Change,
    /// Both lack the nodes of a NodePool that changes, since Karpenter replaces those.
    before: Cluster,
    after: Cluster,
    /// The cluster in which pods go on running.
    running: &'a Cluster,
}

impl<'a> Impact<'a> {
    pub fn new(engine: &'a Engine, change: &'a Change, before: &Cluster, running: &'a Cluster) -> Self {
        let (mut before, mut after) = (before.clone(), running.clone());
        for object in change.objects() {
            if let Object::NodePool(pool) = object
                && before.node_pools().named(&pool.metadata.name).is_some_and(|old| old.spec != pool.spec)
            {
                empty_pool(&pool.metadata.name, &mut before);
                empty_pool(&pool.metadata.name, &mut after);
            }
        }
        change.removed.iter().filter(|id| id.kind == Kind::NodePool).for_each(|id| empty_pool(&id.name, &mut after));
        Self { engine, change, before, after, running }
    }

    /// The findings after the change, less those before it.
    pub fn on(&self, object: &Object) -> Vec<Judged> {
        let judge = |cluster| self.engine.forecast(cluster).judge(object, None);
        let mut findings = judge(&self.after).findings;
        if findings.is_empty() {
            return findings;
        }
        let earlier = judge(&self.before);
        let running = object.as_workload().filter(|each| self.has_running_pods(each));
        findings.retain(|judged| {
            // A pod that no controller replaces is never scheduled or admitted again.
            let is_past = running.is_some_and(|each| each.kind == Kind::Pod)
                && !["reference/config-map", "reference/secret"].contains(&judged.rule);
            !(is_past && concerns_new_pods(&judged.finding))
                && earlier.over_limit.is_none()
                && !earlier.findings.iter().any(|old| old.is_same_fault(judged))
        });
        for judged in &mut findings {
            judged.finding.culprit = self.culprit(judged).map(Box::new);
            if running.is_some() && concerns_new_pods(&judged.finding) {
                defer(&mut judged.finding);
            }
        }
        findings
    }

    fn has_running_pods(&self, workload: &Workload) -> bool {
        let pods = &self.running.pods;
        let is_doomed = |pool: &str| self.change.removed.iter().any(|id| id.kind == Kind::NodePool && id.name == pool);
        let stays = |node: &Arc<str>| {
            !node.is_empty() && !pods.host(node).and_then(|(node, _)| node.pool()).is_some_and(is_doomed)
        };
        let mut nodes = pods.groups_of(workload).flat_map(|group| &group.nodes).peekable();
        match nodes.peek() {
            Some(_) => nodes.any(stays),
            None => workload.status.ready_replicas.max(workload.status.number_ready) > 0,
        }
    }

    /// The written object that a finding most plainly rests on, and the part of it that matters.
    fn culprit(&self, Judged { finding, reads, .. }: &Judged) -> Option<(ObjectRef, FieldPath)> {
        let counterparts: BTreeSet<&ObjectRef> =
            finding.contradicts.iter().chain(&finding.capacity).map(|each| &each.object).collect();
        let weight = |id: &ObjectRef| {
            let of_read = |read: &Read| match &read.scope {
                Scope::Named(namespace, name) => (*namespace == id.namespace && *name == id.name).then_some(2),
                Scope::Namespace(namespace) => (namespace.is_empty() || *namespace == id.namespace).then_some(1),
                Scope::Anywhere => Some(0),
            };
            let read = reads.iter().filter(|read| read.kind == id.kind).filter_map(of_read).max();
            let read = if counterparts.contains(id) { 3 } else { read? };
            let is_named = [&finding.outcome].into_iter().chain(&finding.evidence).any(|line| line.contains(&id.name));
            (is_named || read > 0).then_some((is_named, read))
        };
        let (most, written) = self
            .change
            .objects()
            .filter_map(|each| Some((weight(&each.id())?, each)))
            .max_by_key(|(weight, _)| *weight)?;
        self.change
            .removed
            .iter()
            .all(|id| weight(id) < Some(most))
            .then(|| (written.id(), decisive_field(written, finding)))
    }
}

impl Judged {
    /// For a finding on an object that is not written.
    pub(super) fn into_warning(self) -> Self {
        Self { action: Action::Warn, enforced: Action::Warn, is_held: false, ..self }
    }
}

fn empty_pool(name: &str, cluster: &mut Cluster) {
    let nodes: Vec<ObjectRef> = cluster
        .pods
        .nodes()
        .filter(|node| node.pool() == Some(name))
        .map(|node| ObjectRef::of(Kind::Node, &node.metadata))
        .collect();
    nodes.iter().for_each(|id| cluster.remove(id));
    if let Some(mut pool) = cluster.node_pools().named(name).cloned() {
        pool.status.resources = Default::default();
        cluster.insert(Object::NodePool(Arc::new(pool)));
    }
}

fn concerns_new_pods(finding: &Finding) -> bool {
    finding.stops_pods || matches!(finding.effect, Effect::OverQuota | Effect::PodsRefused | Effect::Unschedulable)
}

/// Pods that run stay running.
fn defer(finding: &mut Finding) {
    let later = match (finding.effect, finding.outcome.split_once(": ")) {
        (Effect::OverQuota | Effect::PodsRefused, Some((_, cause))) => {
            format!(
                "{} of its pods will be refused: {cause}",
                if finding.stops_pods { "replacements" } else { "some replacements" }
            )
        }
        _ => format!("at its next restart {}", finding.outcome),
    };
    finding.outcome = format!("keeps running, but {later}");
    finding.evidence.retain(|line| !line.starts_with("so "));
}

fn decisive_field(written: &Object, finding: &Finding) -> FieldPath {
    match written {
        Object::ResourceQuota(quota) => {
            let named = quota.spec.hard.keys().filter(|key| finding.outcome.contains(key)).max_by_key(|key| key.len());
            named.into_iter().fold(FieldPath::of("spec.hard"), FieldPath::key)
        }
        Object::LimitRange(_) => FieldPath::of("spec.limits"),
        Object::Namespace(_) if finding.effect == Effect::PodsRefused => {
            FieldPath::of("metadata.labels").key("pod-security.kubernetes.io/enforce")
        }
        Object::Namespace(_) => FieldPath::of("metadata.labels"),
        Object::ConfigMap(_) | Object::Secret(_) => FieldPath::of("data"),
        Object::Service(_) => FieldPath::of("spec.ports"),
        Object::NodePool(_) => FieldPath::of("spec.template.spec"),
        Object::Gateway(_) | Object::ListenerSet(_) => FieldPath::of("spec.listeners"),
        _ => FieldPath::of("spec"),
    }
}
