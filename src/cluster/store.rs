//! Objects of one kind, by namespace and name, with a secondary index.

use std::ops::Bound;
use std::sync::Arc;

use imbl::OrdMap;

use super::indexes::{Token, alternative_tokens, key, tokens};
use crate::model::{Meta, Object};

/// It holds objects of any kind, so that its code is compiled once.
#[derive(Clone, Default)]
pub struct Store {
    objects: OrdMap<Arc<str>, OrdMap<Arc<str>, Object>>,
    index: OrdMap<Token, Arc<Vec<Object>>>,
}

impl Store {
    pub fn get(&self, namespace: &str, key: &str) -> Option<&Object> {
        self.objects.get(namespace)?.get(key)
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// The objects of a namespace, or of all if it is empty.
    pub fn within<'a>(&'a self, namespace: &str) -> impl Iterator<Item = &'a Object> + use<'a> {
        let everywhere = namespace.is_empty().then(|| self.objects.values());
        let one = self.objects.get(namespace).filter(|_| !namespace.is_empty());
        everywhere.into_iter().flatten().chain(one).flat_map(OrdMap::values)
    }

    pub(super) fn bucket(&self, token: Token) -> &[Object] {
        self.index.get(&token).map_or(&[], |bucket| bucket.as_slice())
    }

    pub fn insert(&mut self, object: Object) {
        let (namespace, key) = (object.meta().namespace.as_str(), key(object.kind(), &object.meta().name));
        self.remove(namespace, &key);
        let mut tokens = tokens(&object);
        tokens.sort_unstable();
        tokens.dedup();
        tokens.extend(alternative_tokens(&object).min_by_key(|token| self.bucket(*token).len()));
        for token in tokens {
            Arc::make_mut(self.index.entry(token).or_default()).push(object.clone());
        }
        self.objects.entry(namespace.into()).or_default().insert(key.as_ref().into(), object.clone());
    }

    pub fn remove(&mut self, namespace: &str, key: &str) {
        let Some(old) = self.get(namespace, key).cloned() else { return };
        if let Some(objects) = self.objects.get_mut(namespace) {
            objects.remove(key);
            if objects.is_empty() {
                self.objects.remove(namespace);
            }
        }
        for token in tokens(&old).into_iter().chain(alternative_tokens(&old)) {
            let Some(at) = self.bucket(token).iter().position(|each| std::ptr::eq(each.meta(), old.meta())) else {
                continue;
            };
            match self.index.get_mut(&token) {
                Some(bucket) if bucket.len() > 1 => drop(Arc::make_mut(bucket).swap_remove(at)),
                _ => drop(self.index.remove(&token)),
            }
        }
    }
}

/// A store whose objects are seen as their projection.
pub struct Shelf<'a, T> {
    pub(super) store: &'a Store,
    pub(super) projection: fn(&'a Object) -> Option<&'a T>,
}

impl<T> Clone for Shelf<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shelf<'_, T> {}

impl<'a, T> Shelf<'a, T> {
    pub fn get(self, namespace: &str, key: &str) -> Option<&'a T> {
        self.store.get(namespace, key).and_then(self.projection)
    }

    /// An object of a kind that has no namespaces.
    pub fn named(self, name: &str) -> Option<&'a T> {
        self.get("", name)
    }

    pub fn all(self) -> impl Iterator<Item = &'a T> + use<'a, T> {
        // Most kinds have no objects, and even an empty map's iterator allocates.
        let namespaces = (!self.is_empty()).then(|| self.store.objects.values());
        namespaces.into_iter().flatten().flat_map(OrdMap::values).filter_map(self.projection)
    }

    pub fn in_namespace(self, namespace: &str) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.store.objects.get(namespace).into_iter().flat_map(OrdMap::values).filter_map(self.projection)
    }

    /// The objects of a namespace whose keys sort nearest to `key`, at most `each_side` before it and after it.
    pub fn around(self, namespace: &str, key: &str, each_side: usize) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let sides = self.store.objects.get(namespace).map(|objects| {
            let before = objects.range::<_, str>((Bound::Unbounded, Bound::Excluded(key))).rev().take(each_side);
            before.chain(objects.range::<_, str>((Bound::Included(key), Bound::Unbounded)).take(each_side))
        });
        sides.into_iter().flatten().map(|(_, object)| object).filter_map(self.projection)
    }

    /// The objects of a name in any namespace, for the kinds that are indexed by it.
    pub fn namesakes<'n>(self, name: &'n str) -> impl Iterator<Item = &'a T> + use<'a, 'n, T> {
        let found = self.store.bucket(Token::new("name", "", name)).iter();
        found.filter(move |each| each.meta().name == name).filter_map(self.projection)
    }

    pub fn namespaces(self) -> impl Iterator<Item = &'a str> + use<'a, T> {
        self.store.objects.keys().map(Arc::as_ref)
    }

    pub fn metadata(self) -> Shelf<'a, Meta> {
        Shelf { store: self.store, projection: |object| Some(object.meta()) }
    }

    pub fn is_empty(self) -> bool {
        self.store.is_empty()
    }

    /// The objects under a token, in no fixed order.
    pub fn indexed(self, token: Token) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.store.bucket(token).iter().filter_map(self.projection)
    }

    pub fn count_under(self, token: Token) -> usize {
        self.store.bucket(token).len()
    }
}
