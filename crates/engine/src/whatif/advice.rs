//! Answers the simulation's questions from the rules.

use std::sync::Arc;

use foregate_cluster::Cluster;
use foregate_cluster::scheduler::eviction::Advisor;
use foregate_cluster::scheduler::filters::node::untolerated;
use foregate_cluster::scheduler::pending_pod::PendingPod;
use foregate_cluster::scheduler::placement::FitError;
use foregate_model::kinds::pod::Toleration;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Aspect, Effect, Finding, Object, Verdict};

use crate::analysis::mutators;
use crate::analysis::placement::describe;
use crate::change::Write;
use crate::rules::{is_named, rule_names};
use crate::{Engine, Judged};

pub struct Advice<'a> {
    pub engine: &'a Engine,
    pub cluster: &'a Cluster,
}

impl Advisor for Advice<'_> {
    /// Running pods disprove any other fault, but not what has gone or been forbidden since they started.
    fn refusal(&self, workload: &Arc<Workload>) -> Option<String> {
        let write = Write { object: Object::Workload(workload.clone()), replaces: None };
        let outcome = self.engine.forecast(&write, self.cluster);
        // An exception or a rule that is off hides a finding. The pod fails all the same.
        let mut findings = outcome.findings.iter().chain(outcome.suppressed.iter().map(|each| &each.judged));
        let refusal = findings.find(|judged| stops_only_new_pods(judged))?;
        Some(format!("it {} [{}]", refusal.finding.outcome, refusal.rule))
    }

    /// Pods that run under a taint which their template does not tolerate were given the toleration, if anything can give it.
    fn tolerations(&self, pod: &PendingPod) -> Vec<Toleration> {
        let cluster = self.cluster;
        let workload = pod.workload;
        let nodes = cluster
            .pods
            .groups_of(workload)
            .flat_map(|group| &group.nodes)
            .take(8)
            .filter_map(|name| cluster.pods.node_info(name));
        let taints = nodes.flat_map(|(node, _)| untolerated(pod, node)).filter(|(_, taint)| !taint.is_transient());
        let added: Vec<Toleration> = taints.map(|(_, taint)| Toleration::of(taint)).collect();
        let can_be_given = || {
            cluster.is_patched_by_foregate(workload.namespace())
                || cluster.with_view(|view| {
                    let tainted =
                        Finding::fails(workload.field("spec.tolerations"), "").depends_on(Aspect::Tolerations);
                    mutators::hold(&tainted, &[workload], false, view, &self.engine.config.settings).is_some()
                })
        };
        if added.is_empty() || can_be_given() { added } else { Vec::new() }
    }

    fn explain(&self, fit_error: &FitError, pod: &PendingPod) -> Vec<String> {
        self.cluster.with_view(|view| describe::rejections(fit_error, pod, view))
    }
}

fn stops_only_new_pods(judged: &Judged) -> bool {
    const REFERENCES: &[&str] = rule_names!["reference"];
    let finding = &judged.finding;
    let came_later = matches!(finding.effect, Effect::OverQuota | Effect::PodsRefused)
        || REFERENCES.iter().any(|name| is_named(judged.rule, name));
    finding.stops_pods && finding.verdict != Verdict::Suspect && came_later
}
