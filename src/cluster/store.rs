//! Objects of one kind, by namespace and name, with a secondary index.

use std::any::Any;
use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::Bound;
use std::sync::Arc;

use imbl::OrdMap;

use crate::model::{Kind, Labels, Meta, hash_of};

/// Something that an object can be looked up by. Tokens are hashes, so a lookup must check what it finds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Token(u64);

impl Token {
    pub fn new(purpose: &str, scope: &str, value: &str) -> Self {
        Self(hash_of((purpose, scope, value)))
    }

    pub fn labels<'a>(namespace: &'a str, labels: &'a Labels) -> impl Iterator<Item = Self> + 'a {
        labels.iter().map(move |(key, value)| Self::new(key, namespace, value))
    }
}

pub trait HasMeta {
    fn meta(&self) -> &Meta;
}

pub trait Stored: HasMeta + Send + Sync + 'static {
    fn key(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.meta().name)
    }

    fn tokens(&self) -> Vec<Token> {
        Vec::new()
    }

    /// Tokens of which only the rarest is indexed, for lookups that present all that the object could have.
    fn alternative_tokens(&self) -> Vec<Token> {
        Vec::new()
    }
}

/// The maps hold values of any type, so that their code is compiled once and not for each of forty kinds.
type Erased = Arc<dyn Any + Send + Sync>;

pub struct Store<T> {
    /// Each value is an `Arc<T>`.
    objects: OrdMap<Arc<str>, OrdMap<Arc<str>, Erased>>,
    /// Each value is a `Vec<Arc<T>>`.
    index: OrdMap<Token, Erased>,
    kind: PhantomData<T>,
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self { objects: OrdMap::new(), index: OrdMap::new(), kind: PhantomData }
    }
}

impl<T> Clone for Store<T> {
    fn clone(&self) -> Self {
        Self { objects: self.objects.clone(), index: self.index.clone(), kind: PhantomData }
    }
}

fn typed<T: 'static>(value: &Erased) -> Option<&T> {
    value.downcast_ref()
}

impl<T: Stored> Store<T> {
    pub fn get(&self, namespace: &str, key: &str) -> Option<&Arc<T>> {
        typed(self.objects.get(namespace)?.get(key)?)
    }

    /// An object of a kind that has no namespaces.
    pub fn named(&self, name: &str) -> Option<&Arc<T>> {
        self.get("", name)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<T>> {
        self.objects.values().flat_map(OrdMap::values).filter_map(typed)
    }

    pub fn in_namespace<'a>(&'a self, namespace: &str) -> impl Iterator<Item = &'a Arc<T>> + use<'a, T> {
        self.objects.get(namespace).into_iter().flat_map(OrdMap::values).filter_map(typed)
    }

    /// The objects of a namespace, or of all if it is empty.
    pub fn within<'a>(&'a self, namespace: &str) -> impl Iterator<Item = &'a Arc<T>> + use<'a, T> {
        let everywhere = namespace.is_empty().then(|| self.all());
        let one = (!namespace.is_empty()).then(|| self.in_namespace(namespace));
        everywhere.into_iter().flatten().chain(one.into_iter().flatten())
    }

    /// The objects of a namespace whose keys sort nearest to `key`, at most `each_side` before it and after it.
    pub fn around<'a>(
        &'a self,
        namespace: &str,
        key: &str,
        each_side: usize,
    ) -> impl Iterator<Item = &'a Arc<T>> + use<'a, T> {
        let sides = self.objects.get(namespace).map(|objects| {
            let before = objects.range::<_, str>((Bound::Unbounded, Bound::Excluded(key))).rev().take(each_side);
            before.chain(objects.range::<_, str>((Bound::Included(key), Bound::Unbounded)).take(each_side))
        });
        sides.into_iter().flatten().filter_map(|(_, object)| typed(object))
    }

    /// The objects of a name in any namespace, for the kinds that are indexed by it.
    pub fn namesakes<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Arc<T>> {
        self.indexed(Token::new("name", "", name)).iter().filter(move |each| each.meta().name == name)
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.objects.keys().map(Arc::as_ref)
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// The objects under a token, in no fixed order.
    pub fn indexed(&self, token: Token) -> &[Arc<T>] {
        self.index.get(&token).and_then(typed::<Vec<Arc<T>>>).map_or(&[], Vec::as_slice)
    }

    /// Changes the objects under a token, after copying them if another version of the store shares them.
    fn change_bucket(&mut self, token: Token, change: impl FnOnce(&mut Vec<Arc<T>>)) {
        let own = self
            .index
            .get_mut(&token)
            .and_then(Arc::get_mut)
            .and_then(|bucket| bucket.downcast_mut())
            .map(std::mem::take);
        let mut bucket = own.unwrap_or_else(|| self.indexed(token).to_vec());
        change(&mut bucket);
        if bucket.is_empty() {
            self.index.remove(&token);
        } else {
            self.index.insert(token, Arc::new(bucket));
        }
    }

    pub(super) fn insert(&mut self, object: Arc<T>) {
        let (namespace, key) = (object.meta().namespace.as_str(), object.key());
        self.remove(namespace, &key);
        let mut tokens = object.tokens();
        tokens.sort_unstable();
        tokens.dedup();
        tokens.extend(object.alternative_tokens().into_iter().min_by_key(|token| self.indexed(*token).len()));
        for token in tokens {
            self.change_bucket(token, |bucket| bucket.push(object.clone()));
        }
        self.objects.entry(namespace.into()).or_default().insert(key.as_ref().into(), Arc::new(object.clone()));
    }

    pub(super) fn remove(&mut self, namespace: &str, key: &str) {
        let Some(old) = self.get(namespace, key).cloned() else { return };
        if let Some(objects) = self.objects.get_mut(namespace) {
            objects.remove(key);
            if objects.is_empty() {
                self.objects.remove(namespace);
            }
        }
        for token in old.tokens().into_iter().chain(old.alternative_tokens()) {
            let Some(at) = self.indexed(token).iter().position(|each| Arc::ptr_eq(each, &old)) else { continue };
            self.change_bucket(token, |bucket| drop(bucket.swap_remove(at)));
        }
    }
}

pub fn workload_key(kind: Kind, name: &str) -> String {
    [kind.name(), "/", name].concat()
}

/// The last part of an image's repository: `controller` for `public.ecr.aws/karpenter/controller:1.5.0`.
pub fn image_name(image: &str) -> &str {
    image.rsplit('/').next().and_then(|name| name.split([':', '@']).next()).unwrap_or(image)
}
