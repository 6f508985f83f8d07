//! What a rule reports.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::platform::Basis;
use super::repair::{Patch, Repair};
use super::sentence::{Evidence, Sentence};
use crate::kinds::source_fault::FileLine;
use crate::values::port::IntOrString;
use crate::{Doubt, FieldPath, Kind, Meta, ObjectRef};

/// How sure a rule is, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Cannot work here as written.
    Fails,
    /// Needs something that is not there now.
    Waits,
    /// Probably a mistake, but it depends on something unseen.
    Suspect,
}

impl Verdict {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Fails => "fails",
            Self::Waits => "waits",
            Self::Suspect => "suspect",
        }
    }
}

/// What will happen, as far as any logic asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A quota or a LimitRange keeps the API server from creating the pods.
    OverQuota,
    /// The API server refuses the pods for another reason.
    PodsRefused,
    /// The API server refuses the object itself, before any validating webhook sees it.
    Refused,
    /// The scheduler finds no node.
    Unschedulable,
    /// A port of a Service evidently misses its pods. This is the one `suspect` that is denied.
    DeadPort,
    /// A Service selects no pods.
    NoEndpoints,
    /// The controller gives up on a load balancer, and on all who share it.
    BalancerRefused,
    /// A node or the AWS account is at fault, for every namespace.
    Infrastructure,
    /// It has happened, as a status or an Event shows. Only an audit finds this, and no webhook acts on it.
    Observed,
    /// It follows from an eviction that `whatif` was asked about.
    Foreseen,
    /// Anything else that is not what was meant.
    Misbehaves,
}

/// What of a pod a finding depends on, and someone else might still change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aspect {
    Placement,
    Tolerations,
    Size,
    Ports,
    Probes,
    Security,
    /// Their images, commands, variables and mounts.
    Containers,
}

/// Another object that has a part in a fault, and that its release may be about to change.
#[derive(Clone, Debug)]
pub struct Counterpart {
    pub object: ObjectRef,
    pub releases: Vec<String>,
    pub created: Option<Timestamp>,
    pub sync_wave: i64,
    /// Its field that has the part, if the rule names one.
    pub field: Option<FieldPath>,
}

impl Counterpart {
    pub fn new(kind: Kind, meta: &Meta) -> Self {
        Self {
            object: ObjectRef::of(kind, meta),
            releases: meta.releases(),
            created: meta.creation_timestamp,
            sync_wave: meta.sync_wave(),
            field: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub verdict: Verdict,
    pub effect: Effect,
    /// Of the pods of the judged workload, and of `peers`.
    pub depends_on: Vec<Aspect>,
    /// For a fault of ports: the one on which nothing is seen to listen.
    pub port: Option<IntOrString>,
    /// The parts of plain Kubernetes that it rests on. A platform that differs in one of them is not denied.
    pub established_on: Vec<Basis>,
    /// Other workloads whose pods could cure it.
    pub peers: Vec<ObjectRef>,
    pub doubts: Vec<Doubt>,
    pub field: FieldPath,
    /// The line to edit, if that is not where `field` is written.
    pub line: Option<Box<FileLine>>,
    /// What will happen, worded to follow the object's name: "will stay Pending: ...".
    pub outcome: Sentence,
    /// The part of `outcome` that says why, where another effect may be put in front of it.
    pub cause: Sentence,
    /// A few words to print under the field.
    pub note: Sentence,
    pub evidence: Vec<Evidence>,
    pub fix: Sentence,
    pub repair: Option<Repair>,
    /// Tells this fault from others of its rule on one object, so that an UPDATE is denied only for new ones.
    /// It is part of the fingerprint in users' baselines, so it never changes for the same fault.
    pub key: String,
    /// Objects that this one contradicts. A contradiction is denied only on CREATE.
    pub contradicts: Vec<Counterpart>,
    /// Nothing that the contradicted object has is evidently meant, so the same apply may be about to add it.
    pub may_be_on_its_way: bool,
    /// NodePools and quotas whose change would cure the fault.
    pub capacity: Vec<Counterpart>,
    /// The same rule reports this fault on the contradicted object too, and a report needs only one of them.
    pub is_echo: bool,
    /// For a fault that a change to another object brings about: that object, and its field.
    pub culprit: Option<Box<(ObjectRef, FieldPath)>>,
    /// No pod will serve, so the Services and Ingresses in front of the workload suffer too.
    pub stops_pods: bool,
    /// The kubelet meets it at each restart of a container, and not only when it starts the pod.
    pub recurs_at_restart: bool,
    /// `why` prefers it to the object's other findings, which are its symptoms.
    pub is_root_cause: bool,
    /// It is about the key that `field` ends in, whatever its value is.
    pub is_about_key: bool,
    /// It only repeats the API server's answer to a dry run.
    pub is_from_dry_run: bool,
    /// It was found in the object's file alone, with any placeholder already taken as unknown.
    pub is_from_validation: bool,
    pub explanation: Option<Box<Explanation>>,
    pub outage: Option<Box<Outage>>,
}

/// What tells whether an outage is only one step of a release's change.
#[derive(Clone, Debug, Default)]
pub struct Outage {
    /// The other objects that the requests pass through before the change.
    pub way: Vec<Counterpart>,
    /// The workloads that get the requests after it, and that want pods.
    pub starting: Vec<Counterpart>,
    /// The host or the path is taken out of its route.
    pub is_removal: bool,
}

/// Which other findings would account for one that was observed.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// Rule ids and families, best first.
    pub rules: &'static [&'static str],
    /// The objects, besides its own, whose findings of those rules count.
    pub related: Vec<ObjectRef>,
    pub weight: Weight,
    /// It does not name a cause, so a fault further down the path is the likelier one.
    pub is_vague: bool,
    /// Its evidence is a controller's raw message. Beside a rule that explains it, that is only a detail.
    pub is_raw: bool,
}

/// How much an observation proves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Weight {
    #[default]
    Fault,
    /// No fault by itself, but it turns a rule's suspicion into one.
    Confirms,
    /// It may yet pass, and is only told as the evidence of an error.
    Illustrates,
}

impl Finding {
    pub fn new(verdict: Verdict, field: FieldPath, outcome: impl Into<String>) -> Self {
        Self {
            verdict,
            effect: Effect::Misbehaves,
            depends_on: Vec::new(),
            port: None,
            established_on: Vec::new(),
            may_be_on_its_way: false,
            peers: Vec::new(),
            doubts: Vec::new(),
            cause: Sentence::default(),
            key: field.without_positions().to_string(),
            field,
            line: None,
            outcome: Sentence::new(outcome),
            note: Sentence::default(),
            evidence: Vec::new(),
            fix: Sentence::default(),
            repair: None,
            contradicts: Vec::new(),
            capacity: Vec::new(),
            is_echo: false,
            culprit: None,
            stops_pods: false,
            recurs_at_restart: false,
            is_root_cause: false,
            is_about_key: false,
            is_from_dry_run: false,
            is_from_validation: false,
            explanation: None,
            outage: None,
        }
    }

    pub fn fails(field: FieldPath, outcome: impl Into<String>) -> Self {
        Self::new(Verdict::Fails, field, outcome)
    }

    pub fn waits(field: FieldPath, outcome: impl Into<String>) -> Self {
        Self::new(Verdict::Waits, field, outcome)
    }

    pub fn suspect(field: FieldPath, outcome: impl Into<String>) -> Self {
        Self::new(Verdict::Suspect, field, outcome)
    }

    /// Adds the cause to the outcome: "will get no pods: CAUSE".
    pub fn because(self, cause: impl Into<String>) -> Self {
        let cause = Sentence::new(cause);
        Self { outcome: Sentence::new(format!("{}: {cause}", self.outcome)), cause, ..self }
    }

    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: Sentence::new(note), ..self }
    }

    pub fn evidence(mut self, line: impl Into<String>) -> Self {
        self.evidence.push(Evidence::fact(line));
        self
    }

    pub fn all_evidence(mut self, lines: impl IntoIterator<Item = impl Into<Evidence>>) -> Self {
        self.evidence.extend(lines.into_iter().map(Into::into));
        self
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Sentence::new(fix), ..self }
    }

    pub fn repair(self, repair: impl Into<Option<Repair>>) -> Self {
        Self { repair: repair.into(), ..self }
    }

    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: key.into(), ..self }
    }

    /// Records the object that this one disagrees with.
    pub fn contradicts(mut self, kind: Kind, other: &Meta) -> Self {
        self.contradicts.push(Counterpart::new(kind, other));
        self
    }

    pub fn limited_by(mut self, kind: Kind, other: &Meta) -> Self {
        self.capacity.push(Counterpart::new(kind, other));
        self
    }

    pub fn limited_by_quota(mut self, quota: &Meta, key: &str) -> Self {
        let field = Some(FieldPath::of("spec.hard").key(key));
        self.capacity.push(Counterpart { field, ..Counterpart::new(Kind::ResourceQuota, quota) });
        self
    }

    /// The objects that have a part in the fault.
    pub fn counterparts(&self) -> impl Iterator<Item = &Counterpart> {
        self.contradicts.iter().chain(&self.capacity)
    }

    /// For an echo: the object that has the fault first-hand.
    pub fn echo_of(&self) -> Option<&ObjectRef> {
        if self.is_echo { Some(&self.contradicts.first()?.object) } else { None }
    }

    pub fn effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    pub fn depends_on(mut self, aspect: impl Into<Option<Aspect>>) -> Self {
        self.depends_on.extend(aspect.into().filter(|aspect| !self.depends_on.contains(aspect)));
        self
    }

    pub fn about_port(self, port: IntOrString) -> Self {
        Self { port: Some(port), ..self }
    }

    pub fn established_on(mut self, basis: Basis) -> Self {
        self.established_on.push(basis);
        self
    }

    pub fn on_its_way_unless(self, is_evident: bool) -> Self {
        Self { may_be_on_its_way: !is_evident, ..self }
    }

    pub fn doubted(mut self, doubt: Doubt) -> Self {
        if doubt.lowers_verdict() {
            self.verdict = Verdict::Suspect;
        }
        self.doubts.push(doubt);
        self
    }

    pub fn doubted_if(self, holds: bool, doubt: Doubt) -> Self {
        if holds { self.doubted(doubt) } else { self }
    }

    /// Adds a doubt if there is a reason for it, with the reason as evidence. One reason of each sort is enough.
    pub fn doubt(self, doubt: Doubt, reason: Option<String>) -> Self {
        match reason.filter(|_| !self.doubts.contains(&doubt)) {
            Some(reason) => self.doubted(doubt).evidence(reason),
            None => self,
        }
    }

    /// The patch that cures it. One that turns a Service towards a declared port must be as sure as a denial.
    pub fn patch(&self) -> Option<Patch> {
        let hides_ports = |doubt: &Doubt| matches!(doubt, Doubt::Sidecar | Doubt::Unseen | Doubt::Harmless);
        let is_unsure = self.depends_on.contains(&Aspect::Ports) && self.doubts.iter().any(hides_ports);
        self.repair.as_ref()?.patch.filter(|_| !is_unsure)
    }

    /// For what was observed: the rules that are reported in its place, if they have found something.
    pub fn explained_by(mut self, rules: &'static [&'static str]) -> Self {
        self.explanation.get_or_insert_default().rules = rules;
        self
    }

    pub fn related_to(mut self, objects: impl IntoIterator<Item = ObjectRef>) -> Self {
        self.explanation.get_or_insert_default().related.extend(objects);
        self
    }

    pub fn weight(mut self, weight: Weight) -> Self {
        self.explanation.get_or_insert_default().weight = weight;
        self
    }

    pub fn vague(mut self) -> Self {
        self.explanation.get_or_insert_default().is_vague = true;
        self
    }

    pub fn raw(mut self) -> Self {
        self.explanation.get_or_insert_default().is_raw = true;
        self
    }

    pub fn about_key(self) -> Self {
        Self { is_about_key: true, ..self }
    }

    pub fn echo(self) -> Self {
        Self { is_echo: true, ..self }
    }

    pub fn stops_pods(self) -> Self {
        Self { stops_pods: true, ..self }
    }
}
