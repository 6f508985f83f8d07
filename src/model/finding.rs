//! What a rule reports.

use jiff::Timestamp;
use serde::Serialize;

use super::repair::Repair;
use super::{FieldPath, Kind, Meta, ObjectRef};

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

/// Objects that a finding rests on, which the webhook reads again before it acts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Basis {
    pub kind: Kind,
    /// Empty for a kind without namespaces, or for every namespace.
    pub namespace: String,
    /// `None` for every object of the kind.
    pub name: Option<String>,
}

impl Basis {
    pub fn all(kind: Kind, namespace: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: None }
    }

    pub fn named(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: Some(name.to_owned()) }
    }

    /// Every workload that a Service in `namespace` could select.
    pub fn workloads(namespace: &str) -> [Self; 5] {
        Kind::SERVING.map(|kind| Self::all(kind, namespace))
    }
}

/// Another object that has a part in a fault, and that its release may be about to change.
#[derive(Clone, Debug)]
pub struct Counterpart {
    pub object: ObjectRef,
    pub releases: Vec<String>,
    pub created: Option<Timestamp>,
}

impl Counterpart {
    fn new(kind: Kind, meta: &Meta) -> Self {
        Self { object: ObjectRef::of(kind, meta), releases: meta.releases(), created: meta.creation_timestamp }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub verdict: Verdict,
    /// Whether the webhook denies it when nothing is configured and no safeguard applies.
    pub denies: bool,
    pub field: FieldPath,
    /// What will happen, worded to follow the object's name: "will stay Pending: ...".
    pub outcome: String,
    /// A few words to print under the field.
    pub note: String,
    pub evidence: Vec<String>,
    pub fix: String,
    pub repair: Option<Repair>,
    /// Tells this fault from others of its rule on one object, so that an UPDATE is denied only for new ones.
    pub key: String,
    pub basis: Vec<Basis>,
    /// Objects that this one contradicts. A contradiction is denied only on CREATE.
    pub contradicts: Vec<Counterpart>,
    /// NodePools and quotas whose change would cure the fault.
    pub capacity: Vec<Counterpart>,
    /// The same rule reports this fault on the contradicted object too, and a report needs only one of them.
    pub is_echo: bool,
    /// No pod will serve, so the Services and Ingresses in front of the workload suffer too.
    pub stops_pods: bool,
}

impl Finding {
    pub fn new(verdict: Verdict, field: FieldPath, outcome: impl Into<String>) -> Self {
        Self {
            verdict,
            denies: verdict == Verdict::Fails,
            key: field.shape().to_string(),
            field,
            outcome: outcome.into(),
            note: String::new(),
            evidence: Vec::new(),
            fix: String::new(),
            repair: None,
            basis: Vec::new(),
            contradicts: Vec::new(),
            capacity: Vec::new(),
            is_echo: false,
            stops_pods: false,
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

    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub fn evidence(mut self, line: impl Into<String>) -> Self {
        self.evidence.push(line.into());
        self
    }

    pub fn all_evidence(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    pub fn repair(self, repair: impl Into<Option<Repair>>) -> Self {
        Self { repair: repair.into(), ..self }
    }

    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: key.into(), ..self }
    }

    pub fn rests_on(mut self, basis: impl IntoIterator<Item = Basis>) -> Self {
        self.basis.extend(basis);
        self
    }

    /// Records the object that this one disagrees with. The finding then rests on it too.
    pub fn contradicts(mut self, kind: Kind, other: &Meta) -> Self {
        self.contradicts.push(Counterpart::new(kind, other));
        self.rests_on([Basis::named(kind, &other.namespace, &other.name)])
    }

    pub fn limited_by(mut self, kind: Kind, other: &Meta) -> Self {
        self.capacity.push(Counterpart::new(kind, other));
        self
    }

    pub fn echo(self) -> Self {
        Self { is_echo: true, ..self }
    }

    pub fn stops_pods(self) -> Self {
        Self { stops_pods: true, ..self }
    }

    /// Overrides whether the verdict leads to a denial.
    pub fn denies(self, denies: bool) -> Self {
        Self { denies, ..self }
    }

    /// Lowers the finding to `suspect`, if there is a reason to doubt it.
    pub fn doubted(self, reason: Option<String>) -> Self {
        match reason {
            Some(reason) => Self { verdict: Verdict::Suspect, denies: false, ..self }.evidence(reason),
            None => self,
        }
    }
}
