//! Judges what already exists, with its pods as evidence.

use std::collections::HashSet;

use super::batch::{Batch, Severity};
use super::review::Review;
use super::{Engine, Judged};
use super::{Outcome, diagnosis};
use crate::cluster::Cluster;
use crate::model::repair::Patch;
use crate::model::text::count;
use crate::model::workload::Workload;
use crate::model::{Doubt, Effect, Kind, Object, ObjectRef, Verdict};

impl Engine {
    /// Judges objects that the cluster holds. An action is what the webhook would do if the object were created again.
    pub fn audit(&self, objects: impl Iterator<Item = Object>, cluster: &Cluster) -> Batch {
        let mut batch = Batch::default();
        let mut audited: HashSet<ObjectRef> = HashSet::new();
        for object in objects {
            let start = batch.findings.len();
            self.collect(&object, self.examine(&object, cluster), cluster, &mut batch);
            if let Some(workload) = object.as_workload().filter(|_| batch.findings.len() > start) {
                let findings = batch.findings.split_off(start);
                let mut evidence = Evidence::of(workload, cluster);
                // A container is ready for a moment between two crashes.
                evidence.works &= !findings.iter().any(|(severity, judged)| {
                    *severity == Severity::Error && judged.finding.effect == Effect::Observed
                });
                batch.findings.extend(evidence.weigh(findings));
            }
            audited.insert(object.id());
        }
        batch.drop_echoes(|id| audited.contains(id));
        let stored = audited.iter().filter_map(|id| cluster.stored(id.kind, &id.namespace, &id.name));
        self.note_weakened(stored.filter_map(Object::as_workload), false, cluster, &mut batch);
        diagnosis::put_causes_for_symptoms(&mut batch.findings);
        batch
    }

    pub(super) fn examine(&self, object: &Object, cluster: &Cluster) -> Outcome {
        Review { is_audit: true, ..self.forecast(cluster) }.judge(object, None)
    }
}

/// What a workload's pods show.
struct Evidence {
    /// Pods that have no node.
    pending: usize,
    has_pods: bool,
    /// Every wanted pod exists, has the current template and has a node.
    is_placed: bool,
    /// And is ready.
    works: bool,
}

impl Evidence {
    fn of(workload: &Workload, cluster: &Cluster) -> Self {
        let (mut pending, mut placed, mut ready) = (0, 0, 0);
        for group in cluster.pods.groups_of(workload).filter(|group| !group.shape.terminating) {
            let waiting = group.nodes.iter().filter(|node| node.is_empty()).count();
            pending += waiting;
            placed += group.nodes.len() - waiting;
            ready += if group.shape.ready { group.nodes.len() } else { 0 };
        }
        let status = &workload.status;
        let number = |count: i32| usize::try_from(count).unwrap_or(0);
        let replicas = workload.replicas() as usize;
        // The pods of an earlier template say nothing of this one, and only the status tells them apart.
        let (wanted, updated, reported_ready) = match workload.kind {
            Kind::DaemonSet if status.desired_number_scheduled > 0 => {
                (number(status.desired_number_scheduled), number(status.updated_number_scheduled), status.number_ready)
            }
            Kind::Deployment | Kind::StatefulSet | Kind::Rollout if status.replicas > 0 => {
                (replicas, number(status.updated_replicas), status.ready_replicas)
            }
            _ => (replicas, replicas, status.ready_replicas),
        };
        let has_pods = pending + placed > 0;
        let (all, ready) = if has_pods {
            (placed, ready)
        } else {
            (number(status.replicas.max(reported_ready)), number(reported_ready))
        };
        let is_current = wanted > 0 && updated >= wanted && pending == 0;
        let works = is_current && ready >= wanted.max(all);
        Self { pending, has_pods, is_placed: works || (is_current && placed >= wanted), works }
    }

    fn weigh(&self, findings: Vec<(Severity, Judged)>) -> impl Iterator<Item = (Severity, Judged)> {
        let has_other_obstacle = findings
            .iter()
            .any(|(_, judged)| judged.finding.effect == Effect::Unschedulable && !adds_toleration(judged));
        findings.into_iter().filter_map(move |(severity, judged)| match adds_toleration(&judged) {
            true if self.pending > 0 && !has_other_obstacle => Some((Severity::Error, self.missed_patch(judged))),
            true if self.has_pods || self.works => None,
            // Its pods have passed every webhook, and are stuck all the same.
            _ if self.pending > 0
                && judged.finding.effect == Effect::Unschedulable
                && judged.finding.doubts == [Doubt::Mutated] =>
            {
                Some((Severity::Error, judged))
            }
            _ => self.soften(severity, judged),
        })
    }

    /// What demonstrably works is no error, though its next pod may be in trouble.
    fn soften(&self, severity: Severity, mut judged: Judged) -> Option<(Severity, Judged)> {
        let is_about_room = matches!(judged.finding.effect, Effect::Unschedulable | Effect::OverQuota);
        if judged.finding.is_echo
            || judged.finding.effect == Effect::Observed
            || !(self.works || (self.is_placed && is_about_room))
        {
            return Some((severity, judged));
        }
        let is_disproved = match judged.finding.verdict {
            Verdict::Fails => false,
            Verdict::Waits => is_about_room,
            Verdict::Suspect => is_about_room || judged.finding.stops_pods,
        };
        let state = if self.works { "are ready" } else { "have their nodes" };
        judged.finding.evidence.insert(0, format!("its present pods {state}, so this concerns only the next ones"));
        (!is_disproved).then_some((Severity::Warning, judged))
    }

    fn missed_patch(&self, mut judged: Judged) -> Judged {
        let finding = &mut judged.finding;
        finding.outcome = format!("has {} that missed a patch: {}", count(self.pending, "Pending pod"), finding.cause);
        let why = "Foregate adds the toleration as a pod is created, and its webhook was away or not enforcing then";
        finding.evidence.insert(0, why.to_owned());
        finding.fix = format!("delete the Pending pods while the webhook runs, or {}", finding.fix);
        judged
    }
}

fn adds_toleration(judged: &Judged) -> bool {
    judged.patch.is_some_and(Patch::is_toleration)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::config::Config;
    use crate::rules::testing::{assert_says, cluster, deployment, describe, node};

    /// One pod of the Deployment `job`; a ready one if it has a node.
    fn pod(name: &str, node: &str) -> String {
        let ready = if node.is_empty() { "False" } else { "True" };
        format!(
            "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, labels: {{app: job, pod-template-hash: h}}, \
             ownerReferences: [{{apiVersion: apps/v1, kind: ReplicaSet, name: job-h, controller: true}}]}}, \
             spec: {{nodeName: '{node}'}}, status: {{conditions: [{{type: Ready, status: '{ready}'}}]}}}}\n"
        )
    }

    fn audit(config: &str, status: &str, pods: &str) -> String {
        let nodes = node("a", "", "") + &node("b", "pool: batch", "taints: [{key: dedicated, effect: NoSchedule}]");
        let job = deployment("job", "", "nodeSelector: {pool: batch}")
            .replace("kind: Deployment,", &format!("kind: Deployment, status: {{{status}}},"));
        let cluster = cluster(&(nodes + &job + pods));
        let batch = Engine::new(Config::parse(config).unwrap()).audit(cluster.objects("default"), &cluster);
        batch.findings.iter().map(|(severity, judged)| format!("{severity:?} {}\n", describe(judged))).collect()
    }

    #[test]
    fn replicas_share_one_finding() {
        let report = audit("", "", &(pod("p", "") + &pod("q", "")));
        assert_eq!(report.matches("Error Fails Deny").count(), 1, "{report}");
    }

    #[test]
    fn what_runs_is_only_a_warning() {
        assert_says(&audit("", "", &pod("p", "b")), &["Warning Fails Deny", "present pods are ready"]);
        assert_says(&audit("", "replicas: 1, updatedReplicas: 1, readyReplicas: 1", ""), &["Warning Fails Deny"]);
    }

    #[test]
    fn the_pods_of_an_earlier_template_are_no_evidence() {
        assert_says(&audit("", "replicas: 1, readyReplicas: 1", &pod("p", "b")), &["Error Fails Deny"]);
        assert_says(&audit("", "", &(pod("p", "b") + &pod("q", ""))), &["Error Fails Deny"]);
    }

    #[test]
    fn a_toleration_patch_is_reported_only_where_pods_missed_it() {
        let listed = "tolerableTaints: [dedicated]";
        assert_eq!(audit(listed, "", &pod("p", "b")), "");
        assert_says(
            &audit(listed, "", &(pod("p", "b") + &pod("q", ""))),
            &["Error", "1 Pending pod that missed a patch", "delete the Pending pods", "{key: dedicated"],
        );
    }
}
