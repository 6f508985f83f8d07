//! The scheduler's answer as one rule sees it.

use crate::analysis::placement::describe;
use crate::analysis::pods::{Pods, dormancy, is_final};
use crate::model::{Basis, FieldPath, Finding, Kind, Quantity, Verdict};
use crate::rules::Context;
use crate::scheduler::candidate::Candidate;
use crate::scheduler::filters::volumes::reaches;
use crate::scheduler::miss::{Miss, Source};
use crate::scheduler::placement::Stuck;
use crate::scheduler::reason::{Obstacle, Reason};

/// The nearest miss, as one rule sees it.
pub struct Blocked<'a> {
    pub stuck: &'a Stuck,
    pub miss: &'a Miss,
    pub reason: &'a Reason,
}

/// The nearest miss, if one of `obstacles` is the thing to tell the user about it.
pub fn blocked_by<'a>(obstacles: &[Obstacle], pods: &'a Pods, context: &mut Context) -> Option<Blocked<'a>> {
    context.knows(Kind::Node);
    let stuck = pods.outlook().stuck.as_ref()?;
    let miss = stuck.nearest()?;
    let reason = miss
        .reasons
        .iter()
        .filter(|reason| obstacles.contains(&reason.obstacle))
        .min_by_key(|reason| reason.obstacle)?;
    // Every permanent fault is listed at once. Of the passing ones, the first stands for all.
    let matters = match miss.is_permanent() {
        true => reason.obstacle.is_permanent(),
        false => dormancy(pods).is_none() && miss.reasons.iter().all(|other| other.obstacle >= reason.obstacle),
    };
    matters.then_some(Blocked { stuck, miss, reason })
}

impl Blocked<'_> {
    /// A finding that says how many pods stay Pending and why, with the nodes grouped by reason as evidence.
    pub fn finding(&self, field: FieldPath, because: &str, pods: &Pods, context: &Context) -> Finding {
        let (stuck, cluster) = (self.stuck, context.cluster);
        let outcome = match (stuck.wanted, stuck.placed) {
            (0, _) => format!("will run no pods: {because}"),
            (_, 0) => format!("will stay Pending: {because}"),
            (wanted, placed) => format!("has room for only {placed} of its {wanted} pods: {because}"),
        };
        let awaits_volume = self.reason.obstacle == Obstacle::Volume
            && reaches(pods.candidate(), cluster).get(self.reason.index).is_some_and(|reach| reach.awaits_volume);
        let verdict = if stuck.is_permanent() && !awaits_volume { Verdict::Fails } else { Verdict::Waits };
        let mut finding = Finding::new(verdict, field, outcome).key("").all_evidence(describe::misses(
            stuck,
            pods.candidate(),
            cluster,
        ));
        for miss in &stuck.misses {
            let Source::Pool(id) = &miss.source else { continue };
            let Some(pool) = cluster.node_pools().named(&id.name) else { continue };
            let class = &pool.spec.template.spec.node_class_ref;
            let kind = if class.kind == "NodeClass" { Kind::NodeClass } else { Kind::EC2NodeClass };
            finding =
                finding.limited_by(Kind::NodePool, &pool.metadata).rests_on([Basis::named(kind, "", &class.name)]);
        }
        let finding = pods.outlook().qualified(finding, pods);
        let doubt = (finding.verdict != Verdict::Suspect).then(|| self.unseen_change(pods, context)).flatten();
        finding.doubted(doubt)
    }

    /// What could still change the pod or take it elsewhere between now and the scheduler.
    fn unseen_change(&self, pods: &Pods, context: &Context) -> Option<String> {
        let cluster = context.cluster;
        if !cluster.knows(Kind::ClusterConfig) && could_run_on_fargate(pods.candidate()) {
            // Fargate's webhook is on every cluster that ever had a profile, so alone it excuses only a size.
            let has_webhook =
                || cluster.mutating_webhooks().all().any(|each| each.metadata.name.contains("eks-fargate"));
            if pods.outlook().uses_fargate || (self.reason.obstacle == Obstacle::TooLarge && has_webhook()) {
                return Some(
                    "the cluster uses Fargate and its profiles are unknown, so one of them may take the pod".to_owned(),
                );
            }
        }
        let runtime = &pods.spec.runtime_class_name;
        if self.miss.has(Obstacle::Taint) && !runtime.is_empty() && cluster.runtime_classes().named(runtime).is_none() {
            return Some(format!("RuntimeClass {runtime} is not there to see, and may add tolerations"));
        }
        self.stuck.misses.iter().any(only_tainted).then(|| added_toleration(pods, context)).flatten()
    }
}

fn only_tainted(miss: &Miss) -> bool {
    miss.has(Obstacle::Taint)
        && miss.reasons.iter().all(|reason| reason.obstacle == Obstacle::Taint || !reason.obstacle.is_permanent())
}

/// Who might give the pod a toleration that its template lacks.
fn added_toleration(pods: &Pods, context: &Context) -> Option<String> {
    let (workload, cluster) = (pods.workload, context.cluster);
    if is_final(workload) {
        return None;
    }
    let namespace = cluster.namespaces().named(workload.namespace());
    if namespace.is_some_and(|each| each.metadata.annotations.has("scheduler.alpha.kubernetes.io/defaultTolerations")) {
        return Some(format!("namespace {} has default tolerations, which may cover the taint", workload.namespace()));
    }
    match context.foreign_mutator(workload) {
        Some(hook) => Some(format!("the mutating webhook {hook} sees these pods, and may add a toleration")),
        None => cluster.why_unknown(Kind::MutatingWebhookConfiguration),
    }
}

/// Whether nothing about the pod's size or node constraints rules Fargate out.
fn could_run_on_fargate(pod: &Candidate) -> bool {
    let is_on_its_nodes = |key: &str| {
        key.contains("kubernetes.io/") && !key.contains("instance-type") && !key.contains("node-role")
            || key.ends_with("/compute-type")
    };
    let terms = pod.spec.affinity.node_affinity.required.as_ref().map(|required| &required.node_selector_terms);
    let fits = |name: &str, amount: Quantity| match name {
        "cpu" => amount <= Quantity::from_units(16),
        "memory" => amount <= Quantity::from_mebibytes(120 << 10),
        "ephemeral-storage" => amount <= Quantity::from_mebibytes(175 << 10),
        name => name == "pods",
    };
    pod.workload.kind != Kind::DaemonSet
        && pod.shape.requests.iter().all(|(name, amount)| fits(name, *amount))
        && pod.node_selector.keys().all(is_on_its_nodes)
        && terms.is_none_or(|terms| {
            terms
                .iter()
                .any(|term| term.match_expressions.iter().all(|each| is_on_its_nodes(&each.key) || each.allows(None)))
        })
}
