//! Judges what already exists, with its pods as evidence.

use std::collections::HashSet;

use foregate_cluster::Cluster;
use foregate_model::findings::repair::Patch;
use foregate_model::findings::sentence::{Evidence, Sentence};
use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::count;
use foregate_model::{Doubt, Effect, Kind, Object, ObjectRef, Verdict};

use crate::batch::Batch;
use crate::command::Command;
use crate::decision::Observation;
use crate::{Engine, Judged, Outcome, diagnosis};

impl Engine {
    /// Judges objects that the cluster holds. An action is what the webhook would do if the object were created again.
    pub fn audit(&self, objects: impl Iterator<Item = Object>, cluster: &Cluster) -> Batch {
        let mut batch = Batch::default();
        let mut audited: HashSet<ObjectRef> = HashSet::new();
        // What an earlier run needed may be gone by now, and its pods show whatever went wrong.
        let objects = objects.filter(|object| object.kind().row().is_none_or(|row| !row.one_run));
        for (object, outcome) in self.judge_all(objects, |object| self.examine(object, cluster)) {
            let start = batch.findings.len();
            self.collect(&object, outcome, cluster, &mut batch);
            if batch.findings.len() > start
                && let Some(workload) = object.workloads().first()
            {
                let findings = batch.findings.split_off(start);
                let mut pods = PodCounts::of(workload, cluster);
                // A container is ready for a moment between two crashes.
                if findings.iter().any(|judged| judged.is_error() && judged.finding.effect == Effect::Observed) {
                    pods.works = false;
                }
                batch.findings.extend(pods.weigh(findings));
            }
            audited.insert(object.id());
        }
        batch.drop_echoes(|id| audited.contains(id));
        let stored = audited.iter().filter_map(|id| cluster.stored(id.kind, &id.namespace, &id.name));
        self.note_weakened(stored.filter_map(Object::as_workload), false, cluster, &mut batch);
        diagnosis::put_causes_for_symptoms(&mut batch.findings);
        batch
    }

    pub(crate) fn examine(&self, object: &Object, cluster: &Cluster) -> Outcome {
        self.review(cluster, Command::Audit).judge(object, None)
    }
}

/// What a workload's pods show.
struct PodCounts {
    /// Pods that have no node.
    pending: usize,
    has_pods: bool,
    /// Every wanted pod exists, has the current template and has a node.
    is_placed: bool,
    /// And is ready.
    works: bool,
}

impl PodCounts {
    fn of(workload: &Workload, cluster: &Cluster) -> Self {
        let mut pending = 0;
        let mut placed = 0;
        let mut ready = 0;
        for group in cluster.pods.groups_of(workload).filter(|group| !group.pod_info.terminating) {
            let waiting = group.nodes.iter().filter(|node| node.is_empty()).count();
            pending += waiting;
            placed += group.nodes.len() - waiting;
            ready += if group.pod_info.ready { group.nodes.len() } else { 0 };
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

    fn weigh(&self, findings: Vec<Judged>) -> impl Iterator<Item = Judged> {
        let has_other_obstacle =
            findings.iter().any(|judged| judged.finding.effect == Effect::Unschedulable && !adds_toleration(judged));
        findings.into_iter().filter_map(move |judged| {
            if adds_toleration(&judged) {
                if self.pending > 0 && !has_other_obstacle {
                    return Some(self.missed_patch(judged));
                }
                if self.has_pods || self.works {
                    return None;
                }
            }
            // Its pods have passed every webhook, and are stuck all the same.
            let finding = &judged.finding;
            if self.pending > 0 && finding.effect == Effect::Unschedulable && finding.doubts == [Doubt::Mutated] {
                return Some(Judged { observation: Some(Observation::Confirmed), ..judged });
            }
            self.soften(judged)
        })
    }

    /// What is seen to work is no error, though its next pod may be in trouble.
    fn soften(&self, mut judged: Judged) -> Option<Judged> {
        let finding = &mut judged.finding;
        let is_about_room = matches!(finding.effect, Effect::Unschedulable | Effect::OverQuota);
        let is_seen_to_work = self.works || self.is_placed && is_about_room;
        if finding.is_echo || finding.effect == Effect::Observed || !is_seen_to_work {
            return Some(judged);
        }
        let is_disproved = match finding.verdict {
            Verdict::Fails => false,
            Verdict::Waits => is_about_room,
            Verdict::Suspect => is_about_room || finding.stops_pods,
        };
        if is_disproved {
            return None;
        }
        let state = if self.works { "are ready" } else { "have their nodes" };
        let line = format!("its present pods {state}, so this concerns only the next ones");
        finding.evidence.insert(0, Evidence::fact(line));
        Some(Judged { observation: Some(Observation::PodsWork), ..judged })
    }

    fn missed_patch(&self, mut judged: Judged) -> Judged {
        let finding = &mut judged.finding;
        let pods = count(self.pending, "Pending pod");
        finding.outcome = Sentence::new(format!("has {pods} that missed a patch: {}", finding.cause));
        let why = "Foregate adds the toleration as a pod is created, and its webhook was away or not enforcing then";
        finding.evidence.insert(0, Evidence::fact(why));
        finding.fix = Sentence::new(format!("delete the Pending pods while the webhook runs, or {}", finding.fix));
        Judged { observation: Some(Observation::Confirmed), ..judged }
    }
}

fn adds_toleration(judged: &Judged) -> bool {
    judged.patch().is_some_and(Patch::is_toleration)
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::*;
    use crate::config::Config;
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
            .edit("kind: Deployment,", &format!("kind: Deployment, status: {{{status}}},"));
        let cluster = cluster(&(nodes + &job + pods));
        let batch = Engine::new(Config::parse(config).unwrap()).audit(cluster.objects("default"), &cluster);
        batch.findings.iter().map(|judged| format!("{:?} {}\n", judged.severity(), describe(judged))).collect()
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
