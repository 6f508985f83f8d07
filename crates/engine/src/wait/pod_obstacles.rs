//! How much patience each trouble of a workload's pods deserves.

use foregate_cluster::indexes::IndexKey;
use foregate_cluster::{Cluster, View};
use foregate_model::kinds::needs::needs;
use foregate_model::kinds::node::Node;
use foregate_model::values::remark::Cause;
use foregate_model::{Doubt, Effect, FieldPath, Finding, Kind, Verdict};

use super::crashes::{self, Crashes};
use super::obstacle::{Obstacle, Patience};
use super::rollout;
use crate::analysis::health::conditions::failure_of;
use crate::analysis::health::problem::{PodProblem, PodProblemKind};
use crate::analysis::health::refusal::refusal_of;
use crate::analysis::health::{Health, PATIENCE, node_pools, state_of};
use crate::analysis::makers::{has_installer, has_unknown_maker, is_awaited, is_promised, unless_made};
use crate::analysis::rights::has_named_writer;
use crate::{Judged, rules};

/// With these Events, Karpenter and the cluster autoscaler say that they are adding a node for a pod.
const NODE_IS_COMING: [&str; 2] = ["Nominated", "TriggeredScaleUp"];
/// With these codes, a program shows that it did not merely miss something on the network. `status/crash-loop` explains them.
const OWN_FAULTS: [i32; 5] = [0, 126, 127, 132, 139];

/// A workload that is not done, with the findings of all rules on it.
pub struct Examined<'a> {
    pub health: &'a Health<'a>,
    pub findings: &'a [Judged],
    pub cluster: &'a Cluster,
    pub view: View<'a>,
}

/// Whether the webhook would deny it, but for who sends the object and where.
pub fn is_certain(judged: &Judged) -> bool {
    let finding = &judged.finding;
    (finding.verdict == Verdict::Fails || finding.effect == Effect::DeadPort) && is_undoubted(judged)
}

/// Whether a rule says of the spec that it fails, or needs something that is not there.
pub fn is_undoubted(judged: &Judged) -> bool {
    let finding = &judged.finding;
    let is_sure = finding.verdict != Verdict::Suspect || finding.effect == Effect::DeadPort;
    is_sure && finding.doubts.is_empty() && finding.effect != Effect::Observed && !judged.is_lowered()
}

impl Examined<'_> {
    pub fn obstacles(&self, crashes: &mut Crashes) -> Vec<Obstacle> {
        let mut all: Vec<Obstacle> = self.health.problems.iter().map(|each| self.of_problem(each, crashes)).collect();
        all.extend(self.of_missing_pods());
        all.extend(self.of_spec());
        // Each pod that becomes ready shows progress.
        for obstacle in &mut all {
            obstacle.key += &format!(" with {} ready", self.health.ready);
        }
        all
    }

    fn symptoms(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().map(|judged| &judged.finding).filter(|finding| finding.effect == Effect::Observed)
    }

    /// The findings about the spec that account for a symptom.
    fn explanations(&self) -> impl Iterator<Item = &Judged> {
        let explains = |judged: &&Judged| {
            let mut names = self.symptoms().flat_map(|symptom| &symptom.explanation).flat_map(|each| each.rules);
            names.any(|name| rules::is_named(judged.rule, name))
        };
        self.findings.iter().filter(explains)
    }

    /// `otherwise` is for a symptom that no rule explains.
    fn by_explanation(&self, otherwise: Patience) -> Patience {
        let patience = |judged| if is_undoubted(judged) { Patience::Short } else { Patience::Medium };
        self.explanations().map(patience).fold(otherwise, Patience::min)
    }

    fn of_problem(&self, problem: &PodProblem, crashes: &mut Crashes) -> Obstacle {
        let workload = self.health.workload;
        let pod = &problem.pod.id;
        let patience = self.patience_with(problem, crashes);
        let key = format!("{:?} {}", problem.kind, problem.container_name());
        let state = state_of(problem.pod, problem.container);
        if rollout::is_in_the_way(problem.pod, workload, self.cluster) {
            let what =
                format!("cannot roll out: pod {} of an earlier revision {state}, and must be ready first", pod.name);
            let cure = format!(
                "run `kubectl delete pod -n {} {}`, so that it is made from the new template",
                pod.namespace, pod.name
            );
            return Obstacle { is_cause: true, ..Obstacle::new(key, patience, what, cure) };
        }
        let said = if problem.said.is_empty() { String::new() } else { format!(": {}", problem.said) };
        let cure = match problem.kind {
            PodProblemKind::Unschedulable => problem.cure_from_scheduler().to_owned(),
            _ => format!("start with `kubectl describe pod -n {} {}` and its log", pod.namespace, pod.name),
        };
        Obstacle::new(key, patience, format!("waits for pod {}, which {state}{said}", pod.name), cure)
    }

    fn patience_with(&self, problem: &PodProblem, crashes: &mut Crashes) -> Patience {
        let has_any = |causes: &[Cause]| causes.iter().any(|cause| problem.has(*cause));
        match problem.kind {
            _ if crashes::is_crash(problem) => self.with_crash(problem, crashes),
            _ if problem.has(Cause::AbsentSetting) => self.with_absent_setting(problem),
            PodProblemKind::ImagePull => self.with_image(problem),
            PodProblemKind::CannotStart => {
                let restarts = problem.container.map_or(0, |each| each.restart_count);
                let is_final = restarts >= 2 || has_any(&[Cause::BadCommand, Cause::RunsAsRoot, Cause::BadVariable]);
                self.by_explanation(if is_final { Patience::Short } else { Patience::Medium })
            }
            // The other node may need six minutes to let go of the disk.
            PodProblemKind::Mount if problem.has(Cause::MultiAttach) => self.by_explanation(Patience::UntilTimeout),
            PodProblemKind::Mount | PodProblemKind::Sandbox | PodProblemKind::Claim => {
                self.by_explanation(Patience::Long)
            }
            PodProblemKind::Rejected
                if problem.pods >= 3 && self.view.clock().since(problem.pod.created).as_secs() < 30 =>
            {
                Patience::Moment
            }
            PodProblemKind::Unschedulable => self.with_no_node(problem),
            PodProblemKind::Probe if has_any(&[Cause::ProbeErrored, Cause::ExecFailed]) => {
                self.by_explanation(Patience::Medium)
            }
            // A program that is starting refuses connections, and may answer 404 or 503.
            _ => Patience::UntilTimeout,
        }
    }

    fn with_crash(&self, problem: &PodProblem, crashes: &mut Crashes) -> Patience {
        let workload = self.health.workload;
        let Some(container) = problem.container else { return Patience::UntilTimeout };
        let runs = crashes::ended_runs(container);
        if runs >= 2 && self.explanations().any(is_certain) {
            return Patience::Moment;
        }
        // A Job says itself how often it may fail.
        if workload.runs_to_its_end() && workload.kind != Kind::Pod {
            return Patience::UntilTimeout;
        }
        let is_own_fault = problem.kind != PodProblemKind::CrashLoop
            || self.explanations().next().is_some()
            || container.last_end().is_some_and(|end| OWN_FAULTS.contains(&end.exit_code));
        let has_had_its_chance = crashes.has_had_its_chance(workload, self.cluster, self.view);
        if has_had_its_chance && runs >= if is_own_fault { 3 } else { 4 } {
            Patience::Moment
        } else {
            Patience::UntilTimeout
        }
    }

    /// The kubelet's message names the Secret or the ConfigMap, so this needs no right to read it.
    fn with_absent_setting(&self, problem: &PodProblem) -> Patience {
        let workload = self.health.workload;
        let namespace = workload.namespace();
        let view = self.view;
        let sure = || self.explanations().filter(|judged| is_undoubted(judged));
        let mut patience = Patience::Short;
        for kind in [Kind::Secret, Kind::ConfigMap] {
            let is_named = |name: &str| problem.names(name);
            for need in
                needs(workload, kind).iter().filter(|need| is_named(need.name) || need.key.is_some_and(is_named))
            {
                let name = need.name;
                let maker = view.maker_of(kind, namespace, name);
                let may_be_made = unless_made(Finding::waits(FieldPath::default(), ""), kind, namespace, name, view);
                patience = patience.max(match maker {
                    Some(maker) if failure_of(maker, view).is_some() => Patience::Medium,
                    // A rule has seen that the maker leaves the key out, or that a like name is there.
                    _ if sure().any(|judged| maker.is_some() || judged.finding.repair.is_some()) => Patience::Short,
                    Some(_) => Patience::UntilTimeout,
                    None if kind == Kind::Secret && is_promised(namespace, name, view) => Patience::UntilTimeout,
                    None if is_awaited(kind, namespace, name, &workload.metadata, view) => Patience::UntilTimeout,
                    None if has_installer(kind, name, workload, view) => Patience::UntilTimeout,
                    None if has_named_writer(kind.resource(), namespace, name, view) => Patience::Long,
                    None if may_be_made.doubts.contains(&Doubt::MayBeMade) => Patience::Long,
                    None if has_unknown_maker(kind, view) => Patience::Medium,
                    None => Patience::Short,
                });
            }
        }
        patience
    }

    fn with_image(&self, problem: &PodProblem) -> Patience {
        let workload = self.health.workload;
        let is_absent = [Cause::NotFound, Cause::UnknownManifest, Cause::WrongPlatform, Cause::UnusableImage];
        if is_absent.iter().any(|cause| problem.has(*cause)) {
            return Patience::Short;
        }
        if !problem.has(Cause::Unauthorized) && !problem.has(Cause::Denied) {
            return self.by_explanation(Patience::Long);
        }
        let mut logins = workload.pod().image_pull_secrets.iter();
        let is_coming = logins.any(|login| is_promised(workload.namespace(), &login.name, self.view));
        if is_coming { Patience::Long } else { Patience::Short }
    }

    fn with_no_node(&self, problem: &PodProblem) -> Patience {
        let workload = self.health.workload;
        let view = self.view;
        let pools = node_pools::suitable_for(workload, view);
        if !pools.is_empty() && pools.iter().all(|pool| node_pools::failed_part(pool, view).is_some()) {
            return Patience::Medium;
        }
        let id = &problem.pod.id;
        let mut events =
            view.events().indexed_in(&id.namespace, IndexKey::new(id.kind.name(), &id.namespace, &id.name));
        if events.any(|event| NODE_IS_COMING.contains(&event.reason.as_str())) {
            return Patience::UntilTimeout;
        }
        if self.explanations().any(is_certain) {
            return Patience::Short;
        }
        let is_joining = |node: &Node| {
            let is_new = view.clock().is_within(node.metadata.creation_timestamp, PATIENCE);
            is_new && (node.not_ready().is_some() || !node.spec.taints.is_empty())
        };
        // Jobs queue for room as a matter of course.
        if workload.is_like_a_job() || self.has_leaving_pods() || view.nodes().any(is_joining) {
            Patience::UntilTimeout
        } else if self.explanations().any(is_undoubted) || !self.cluster.knowledge.knows(Kind::Node) {
            Patience::Medium
        } else if self.explanations().next().is_some() {
            Patience::Long
        } else {
            // The model finds a node, or a pool that will add one.
            Patience::UntilTimeout
        }
    }

    /// They will free room on their nodes and in the quota.
    fn has_leaving_pods(&self) -> bool {
        self.view.pods_in(self.health.workload.namespace()).any(|group| group.pod_info.terminating)
    }

    /// The API server refuses the pods, so none is there to have a problem.
    fn of_missing_pods(&self) -> Option<Obstacle> {
        let refusal = refusal_of(self.health, self.view)?;
        let is_over_quota =
            self.explanations().any(|judged| judged.finding.effect == Effect::OverQuota && !is_certain(judged));
        let patience = if self.has_leaving_pods() || is_over_quota && self.health.workload.is_like_a_job() {
            Patience::UntilTimeout
        } else {
            self.by_explanation(Patience::Medium)
        };
        Some(Obstacle::new(
            "refused",
            patience,
            format!("cannot create its pods: {refusal}"),
            "correct what the refusal names",
        ))
    }

    /// A fault that looks like a slow start, such as a probe on a port that the program does not open.
    fn of_spec(&self) -> Option<Obstacle> {
        let stops_pods = |judged: &&Judged| {
            let finding = &judged.finding;
            // The scheduler has the last word on those, and a patch may have cured the pods.
            is_certain(judged)
                && finding.stops_pods
                && finding.effect != Effect::Unschedulable
                && judged.patch().is_none()
        };
        let finding = &self.findings.iter().find(stops_pods)?.finding;
        if rollout::has_ready_new_pod(self.health.workload, self.cluster) {
            return None;
        }
        Some(Obstacle::new("spec", Patience::Short, finding.outcome.to_string(), finding.fix.to_string()))
    }
}
