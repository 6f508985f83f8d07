//! The scheduler's answer for a workload, and how far it can be trusted.

use super::describe;
use super::toleration_patch::TolerationPatch;
use crate::cluster::Cluster;
use crate::model::{Basis, FieldPath, Finding, Kind, Quantity, Verdict};
use crate::rules::context::is_final;
use crate::rules::{Context, Pods, Settings};
use crate::scheduler::candidate::Candidate;
use crate::scheduler::filters::volumes::reaches;
use crate::scheduler::placement::{Miss, Source, Stuck, place};
use crate::scheduler::reason::{Obstacle, Reason};

#[derive(Default)]
pub struct Outlook {
    /// The tolerations that our own webhook would add.
    pub patch: Option<TolerationPatch>,
    /// What is still wrong once it has.
    pub stuck: Option<Stuck>,
    /// Whether any pod can go to Fargate.
    uses_fargate: bool,
}

/// The nearest miss, as one rule sees it.
pub struct Blocked<'a> {
    pub stuck: &'a Stuck,
    pub miss: &'a Miss,
    pub reason: &'a Reason,
}

impl Outlook {
    pub fn of(pod: &Candidate, cluster: &Cluster, settings: &Settings) -> Self {
        if !pod.has_default_scheduler() || !pod.spec.node_name.is_empty() || !cluster.knows(Kind::Node) {
            return Self::default();
        }
        let Some(stuck) = place(pod, cluster) else { return Self::default() };
        let uses_fargate =
            cluster.fargate_profiles().next().is_some() || cluster.pods.hosts().any(|(_, host)| host.is_fargate);
        let Some(patch) = TolerationPatch::find(pod, &stuck, settings) else {
            return Self { patch: None, stuck: Some(stuck), uses_fargate };
        };
        let mut patched = pod.clone();
        patched.tolerations.extend_from_slice(&patch.tolerations);
        Self { stuck: place(&patched, cluster), patch: Some(patch), uses_fargate }
    }

    /// Whether Fargate is the cluster's only capacity, and does not take the pod.
    pub fn has_only_fargate(&self) -> bool {
        self.uses_fargate && self.stuck.as_ref().is_some_and(|stuck| stuck.misses.is_empty())
    }

    /// Adds to a finding what it rests on, and lowers it where the pods are not wanted yet or capacity may be hidden.
    pub fn qualified(&self, finding: Finding, pods: &Pods) -> Finding {
        let namespace = pods.workload.namespace();
        let mut finding = finding.rests_on([Basis::all(Kind::NodePool, "")]);
        if pods.spec.all_containers().zip(&pods.candidate().containers).any(|((_, written), filled)| {
            filled
                .requests
                .keys()
                .any(|name| !written.resources.requests.has(name) && !written.resources.limits.has(name))
        }) {
            finding = finding.rests_on([Basis::all(Kind::LimitRange, namespace)]);
        }
        if !pods.spec.runtime_class_name.is_empty() {
            finding = finding.rests_on([Basis::named(Kind::RuntimeClass, "", &pods.spec.runtime_class_name)]);
        }
        let stuck = self.stuck.as_ref();
        finding.stops_pods = stuck.is_none_or(|stuck| stuck.placed == 0);
        finding.doubted(dormancy(pods).or_else(|| stuck?.doubt.clone()))
    }
}

/// Why a workload makes no pod for the scheduler just now.
pub fn dormancy(pods: &Pods) -> Option<String> {
    let why = match pods.workload {
        workload if workload.spec.suspend => "it is suspended, so nothing is stuck yet",
        workload if workload.replicas() == 0 => "it has no replicas, so nothing is stuck yet",
        _ if !pods.spec.scheduling_gates.is_empty() => "its pods are gated, and whoever lifts the gate may change them",
        _ => return None,
    };
    Some(why.to_owned())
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
            let Some(pool) = cluster.node_pools.named(&id.name) else { continue };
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
            let has_webhook = || cluster.mutating_webhooks.all().any(|each| each.metadata.name.contains("eks-fargate"));
            if pods.outlook().uses_fargate || (self.reason.obstacle == Obstacle::TooLarge && has_webhook()) {
                return Some(
                    "the cluster uses Fargate and its profiles are unknown, so one of them may take the pod".to_owned(),
                );
            }
        }
        let runtime = &pods.spec.runtime_class_name;
        if self.miss.has(Obstacle::Taint) && !runtime.is_empty() && cluster.runtime_classes.named(runtime).is_none() {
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
    let namespace = cluster.namespaces.named(workload.namespace());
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
