//! How far each kind, and each set-aside object, is known.

use std::fmt;
use std::sync::Arc;

use foregate_model::values::text::list;
use foregate_model::{Kind, KindSet, Labels, ObjectRef};
use imbl::{OrdMap, OrdSet};

/// An object that exists, but whose projection could not be read.
#[derive(Clone, Debug, PartialEq)]
pub struct SetAside {
    pub id: ObjectRef,
    /// Those of its pod template, if it has one.
    pub pod_labels: Labels,
    pub problem: String,
}

impl fmt::Display for SetAside {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} was set aside, since its shape is unexpected: {}", self.id, self.problem)
    }
}

/// The file that a cluster was read from, and what it says of itself.
#[derive(Clone, PartialEq, serde::Serialize)]
pub struct Snapshot {
    pub file: String,
    pub cluster: Option<String>,
    pub taken: Option<jiff::Timestamp>,
}

#[derive(Clone, Default)]
pub struct Knowledge {
    pub snapshot: Option<Snapshot>,
    /// The kubeconfig's name for a cluster that was read live.
    pub live_name: Option<String>,
    /// The snapshot was taken before the statuses of containers, endpoints and routes were read.
    pub lacks_statuses: bool,
    /// Read in full, though perhaps a while ago.
    pub(crate) known: KindSet,
    /// Known, but perhaps out of date.
    pub(crate) stale: KindSet,
    /// Asked for, with or without success.
    pub(crate) tried: KindSet,
    /// Known only in the namespaces of `read_in`.
    pub(crate) confined: KindSet,
    read_in: OrdMap<String, KindSet>,
    /// Absent even if their kind is unknown, since the change deletes them.
    pub(crate) deleted: OrdSet<ObjectRef>,
    /// Why each kind is unreadable or stale.
    troubles: OrdMap<Kind, Arc<str>>,
    pub(crate) set_aside: OrdMap<ObjectRef, Arc<SetAside>>,
}

impl Knowledge {
    /// Whether a kind was read in full, so that what is not here did not exist then.
    pub fn knows(&self, kind: Kind) -> bool {
        self.known.has(kind)
    }

    pub fn is_current(&self, kind: Kind) -> bool {
        self.known.has(kind) && !self.stale.has(kind)
    }

    pub fn has_tried(&self, kind: Kind) -> bool {
        self.tried.has(kind)
    }

    pub fn has_tried_all(&self, kinds: &KindSet) -> bool {
        (kinds - &self.tried).is_empty()
    }

    /// The kinds that were asked for in vain.
    pub fn unreadable(&self) -> KindSet {
        &self.tried - &self.known
    }

    /// The bare reason for which a kind is unreadable or stale.
    pub fn trouble(&self, kind: Kind) -> Option<&str> {
        self.troubles.get(&kind).map(Arc::as_ref)
    }

    pub fn set_aside(&self) -> impl Iterator<Item = &SetAside> {
        // Nearly every read asks, and even an empty map's iterator allocates.
        (!self.set_aside.is_empty()).then(|| self.set_aside.values()).into_iter().flatten().map(Arc::as_ref)
    }

    pub fn why_unknown(&self, kind: Kind) -> Option<String> {
        if !self.knows(kind) { Some(self.why_unsure(kind)) } else { None }
    }

    /// Why some answer about a kind was unknown or stale.
    pub fn why_unsure(&self, kind: Kind) -> String {
        let plural = kind.plural();
        match (self.knows(kind), self.trouble(kind), kind) {
            (true, Some(why), Kind::ClusterConfig) => format!("Fargate profiles may be out of date: {why}"),
            (true, Some(why), _) => format!("{plural} may be out of date: {why}"),
            (true, None, _) if self.confined.has(kind) => self.confinement().unwrap_or_default(),
            (true, None, _) => format!("one of the {plural} has an unexpected shape"),
            (false, Some(why), Kind::ClusterConfig) => format!("Fargate profiles are unknown: {why}"),
            (false, Some(why), _) => format!("{plural} could not be read: {why}"),
            (false, None, Kind::ClusterConfig) => {
                "Fargate profiles and node groups are unknown without an eksctl file or --eks-cluster".to_owned()
            }
            (false, None, Kind::AwsNetwork | Kind::AwsAccess) => {
                "the AWS account is not read without --eks-cluster".to_owned()
            }
            (false, None, Kind::Declared(_)) if !self.known.is_empty() => format!("{plural} were not read"),
            (false, None, Kind::Image) => "registries are not read without --images".to_owned(),
            (false, None, _) => "no cluster was given".to_owned(),
        }
    }

    pub fn why_no_statuses(&self) -> Option<String> {
        if !self.lacks_statuses {
            return None;
        }
        Some("the snapshot was taken by a Foregate that did not read what has happened to pods and routes".to_owned())
    }

    pub fn confinement(&self) -> Option<String> {
        if self.confined.is_empty() {
            return None;
        }
        Some(format!("namespaced objects could be read only in {}", list(self.read_in.keys())))
    }

    /// For a kind that is not known everywhere.
    pub fn mark_known_in(&mut self, kind: Kind, namespace: &str) {
        self.mark_known(kind);
        self.confined.insert(kind);
        self.read_in.entry(namespace.to_owned()).or_default().insert(kind);
    }

    pub(crate) fn read_in(&self, namespace: &str) -> KindSet {
        self.read_in.get(namespace).cloned().unwrap_or_default()
    }

    /// Whether a kind was read in a namespace or, if that is empty, in all.
    pub fn knows_in(&self, kind: Kind, namespace: &str) -> bool {
        self.known.has(kind) && (!self.confined.has(kind) || self.read_in(namespace).has(kind))
    }

    pub fn mark_deleted(&mut self, id: &ObjectRef) {
        self.deleted.insert(id.clone());
    }

    pub fn mark_known(&mut self, kind: Kind) {
        self.known.insert(kind);
        self.tried.insert(kind);
        self.stale.remove(kind);
        self.confined.remove(kind);
        self.troubles.remove(&kind);
    }

    pub fn mark_unreadable(&mut self, kind: Kind, why: &str) {
        self.known.remove(kind);
        self.stale.remove(kind);
        self.tried.insert(kind);
        self.troubles.insert(kind, why.into());
    }

    /// A kind that was known becomes stale, and any other unreadable.
    pub fn mark_lost(&mut self, kind: Kind, why: &str) {
        if self.knows(kind) {
            self.stale.insert(kind);
        }
        self.tried.insert(kind);
        self.troubles.insert(kind, why.into());
    }

    /// As if nobody had asked for it.
    pub fn forget(&mut self, kind: Kind) {
        self.mark_known(kind);
        self.known.remove(kind);
        self.tried.remove(kind);
    }

    pub fn mark(&mut self, kind: Kind, read: Result<(), String>) {
        match read {
            Ok(()) => self.mark_known(kind),
            Err(why) => self.mark_unreadable(kind, &why),
        }
    }
}
