//! What a check was given but could not read. The view answers `Unknown` for whatever it may hold.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use foregate_model::kinds::kind::KindSource;
use foregate_model::values::placeholder;
use foregate_model::values::placeholder::could_be;
use foregate_model::{Kind, KindSet, ObjectRef};

use crate::record::ReadScope;

#[derive(Clone, Default)]
pub struct UnreadInput {
    pub documents: Vec<UnreadDocument>,
    pub unrendered: Vec<UnrenderedPart>,
    /// Objects that have a placeholder in their name or namespace.
    pub unnamed: Vec<ObjectRef>,
    /// All the roots of the check, and the position of this one.
    pub roots: Arc<Roots>,
    pub position: usize,
}

/// A document that is broken, or that is still a template.
#[derive(Clone)]
pub struct UnreadDocument {
    kinds: KindSet,
    /// `None` if it may hold any name.
    text: Option<Arc<str>>,
}

/// A chart or an application of the root that could not be rendered.
#[derive(Clone)]
pub struct UnrenderedPart {
    pub name: String,
    /// Where it puts its objects, if that is known.
    pub namespace: Option<String>,
}

/// Which objects each root has.
#[derive(Default)]
pub struct Roots {
    all: Vec<RootObjects>,
    positions: HashMap<ObjectRef, Vec<usize>>,
}

pub struct RootObjects {
    pub name: String,
    /// Equal for the roots of one cluster.
    pub cluster: Option<usize>,
    pub objects: HashSet<ObjectRef>,
}

impl UnreadDocument {
    /// `text` is `None` if not even that could be read.
    pub fn new(text: Option<&str>) -> Self {
        let all = Kind::ALL.iter().copied();
        let Some(text) = text.filter(|text| text.contains("kind")) else {
            return Self { kinds: all.filter(|kind| kind.is_namespaced()).collect(), text: None };
        };
        let kinds = all.filter(|kind| text.contains(kind.name())).collect();
        Self { kinds, text: if placeholder::is_in(text) { None } else { Some(text.into()) } }
    }

    fn may_hold(&self, kind: Kind, name: Option<&str>) -> bool {
        match (&self.text, name) {
            (Some(text), Some(name)) => self.kinds.has(kind) && text.contains(name),
            _ => self.kinds.has(kind),
        }
    }
}

impl UnrenderedPart {
    fn may_hold(&self, kind: Kind, namespace: &str) -> bool {
        if kind == Kind::Node || kind.origin() == KindSource::Outside {
            return false;
        }
        namespace.is_empty() || self.namespace.as_ref().is_none_or(|own| could_be(own, namespace))
    }
}

impl Roots {
    pub fn new(all: Vec<RootObjects>) -> Self {
        let mut positions: HashMap<ObjectRef, Vec<usize>> = HashMap::new();
        for (position, root) in all.iter().enumerate() {
            for id in &root.objects {
                positions.entry(id.clone()).or_default().push(position);
            }
        }
        Self { all, positions }
    }

    /// Another root of the same cluster that has the object.
    fn neighbour_with(&self, id: &ObjectRef, own: usize) -> Option<&str> {
        let own = self.all.get(own)?;
        for other in self.positions.get(id)?.iter().filter_map(|position| self.all.get(*position)) {
            // Roots that share a workload or a route are two environments, such as staging and production.
            let shares = |id: &ObjectRef| id.kind.is_admitted() && own.objects.contains(id);
            if other.cluster == own.cluster && !std::ptr::eq(other, own) && !other.objects.iter().any(shares) {
                return Some(&other.name);
            }
        }
        None
    }
}

impl UnreadInput {
    pub fn is_empty(&self) -> bool {
        self.documents.is_empty() && self.unrendered.is_empty() && self.unnamed.is_empty() && self.roots.all.len() < 2
    }

    /// Whether the root's own files have the object, and it was read.
    pub fn has_read(&self, id: &ObjectRef) -> bool {
        self.roots.all.get(self.position).is_some_and(|own| own.objects.contains(id))
    }

    /// Whether a document that could not be read may hold such an object, or a new version of one.
    pub fn may_be_in_a_document(&self, kind: Kind, scope: ReadScope<&str>) -> bool {
        let name = match scope {
            ReadScope::Anywhere => return false,
            ReadScope::Namespace(_) => None,
            ReadScope::Named(namespace, name) if self.has_read(&ObjectRef::new(kind, namespace, name)) => return false,
            ReadScope::Named(_, name) => Some(name),
        };
        self.documents.iter().any(|document| document.may_hold(kind, name))
    }

    /// Why such an object may be there, although it is not in the cluster.
    pub fn why_unknown(&self, kind: Kind, scope: ReadScope<&str>) -> Option<String> {
        let (ReadScope::Namespace(namespace) | ReadScope::Named(namespace, _)) = scope else { return None };
        if placeholder::is_in(namespace) {
            return Some(format!("the namespace {namespace} is still a placeholder"));
        }
        if let ReadScope::Named(_, name) = scope {
            let is_it =
                |id: &&ObjectRef| id.kind == kind && could_be(&id.namespace, namespace) && could_be(&id.name, name);
            if let Some(id) = self.unnamed.iter().find(is_it) {
                return Some(format!("the name of {id} is still a placeholder"));
            }
            let id = ObjectRef::new(kind, namespace, name);
            if let Some(root) = self.roots.neighbour_with(&id, self.position) {
                return Some(format!("{id} comes from {root}, which is checked apart"));
            }
        }
        if self.may_be_in_a_document(kind, scope) {
            return Some(IN_A_DOCUMENT.to_owned());
        }
        let part = self.unrendered.iter().find(|part| part.may_hold(kind, namespace))?;
        Some(format!("what it needs may come from {}", part.name))
    }
}

pub const IN_A_DOCUMENT: &str = "what it needs may be in the input that could not be read";
