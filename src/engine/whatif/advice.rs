//! Answers the simulation's questions from the rules.

use std::sync::Arc;

use crate::analysis::mutators;
use crate::analysis::placement::describe;
use crate::cluster::Cluster;
use crate::engine::users::with_view;
use crate::engine::{Engine, Judged};
use crate::model::pod::Toleration;
use crate::model::workload::Workload;
use crate::model::{Aspect, Effect, Finding, Object, Verdict};
use crate::rules::family_of;
use crate::scheduler::candidate::Candidate;
use crate::scheduler::eviction::Advisor;
use crate::scheduler::filters::node::untolerated;
use crate::scheduler::placement::Stuck;

pub struct Advice<'a> {
    pub engine: &'a Engine,
    pub cluster: &'a Cluster,
}

impl Advisor for Advice<'_> {
    /// Running pods disprove any other fault, but not what has gone or been forbidden since they started.
    fn refusal(&self, workload: &Arc<Workload>) -> Option<String> {
        let findings = self.engine.forecast(self.cluster).judge(&Object::Workload(workload.clone()), None).findings;
        let is_refusal = |Judged { rule, finding, .. }: &&Judged| {
            let came_later =
                matches!(finding.effect, Effect::OverQuota | Effect::PodsRefused) || family_of(rule) == "reference";
            finding.stops_pods && finding.verdict != Verdict::Suspect && came_later
        };
        findings.iter().find(is_refusal).map(|judged| format!("it {} [{}]", judged.finding.outcome, judged.rule))
    }

    /// Pods that run under a taint which their template does not tolerate were given the toleration, if anything can give it.
    fn tolerations(&self, pod: &Candidate) -> Vec<Toleration> {
        let (cluster, workload) = (self.cluster, pod.workload);
        let nodes = cluster
            .pods
            .groups_of(workload)
            .flat_map(|group| &group.nodes)
            .take(8)
            .filter_map(|name| cluster.pods.host(name));
        let taints = nodes.flat_map(|(node, _)| untolerated(pod, node)).filter(|(_, taint)| !taint.is_transient());
        let added: Vec<Toleration> = taints.map(|(_, taint)| Toleration::of(taint)).collect();
        let can_be_given = || {
            cluster.is_patched_by_foregate(workload.namespace())
                || with_view(cluster, |view| {
                    let tainted =
                        Finding::fails(workload.field("spec.tolerations"), "").depends_on(Aspect::Tolerations);
                    mutators::hold(&tainted, &[workload], false, view, &self.engine.config.settings).is_some()
                })
        };
        if added.is_empty() || can_be_given() { added } else { Vec::new() }
    }

    fn explain(&self, stuck: &Stuck, pod: &Candidate) -> Vec<String> {
        with_view(self.cluster, |view| describe::misses(stuck, pod, view))
    }
}
