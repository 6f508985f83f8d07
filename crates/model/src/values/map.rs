//! A small sorted map, for labels and resource lists.

use std::fmt;
use std::marker::PhantomData;

use compact_str::CompactString;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Quantity, Shared};

/// Entries sorted by key in one list, since a tree's nodes would cost several times the data. `None` if it has none.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Map<V: Eq>(Option<Shared<Vec<(CompactString, V)>>>);

pub type Labels = Map<String>;
pub type Resources = Map<Quantity>;
/// The keys of a map whose values are dropped unread.
pub type Keys = Map<Dropped>;

impl<V: Eq> Default for Map<V> {
    fn default() -> Self {
        Self(None)
    }
}

/// Without its wrappers, since the allowance for aliases takes the length of this for its size.
impl<V: Eq + fmt::Debug> fmt::Debug for Map<V> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self.iter()).finish()
    }
}

impl<V: Eq> Map<V> {
    pub fn get(&self, key: &str) -> Option<&V> {
        // Comparing for equality is cheaper than for order, since it looks at the length first.
        let entry = match self.entries() {
            few if few.len() <= 32 => few.iter().find(|(candidate, _)| candidate.as_str() == key),
            many => many.get(self.position(key).ok()?),
        };
        entry.map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &V)> + Clone {
        self.entries().iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub fn len(&self) -> usize {
        self.entries().len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn entries(&self) -> &[(CompactString, V)] {
        self.0.as_ref().map_or(&[], |entries| entries)
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.entries().binary_search_by(|(candidate, _)| candidate.as_str().cmp(key))
    }
}

impl<V: Eq + Clone> Map<V> {
    pub fn insert(&mut self, key: impl AsRef<str>, value: V) {
        let position = self.position(key.as_ref());
        let entries = self.0.get_or_insert_default();
        match position {
            Ok(at) => entries[at].1 = value,
            Err(at) => entries.insert(at, (key.as_ref().into(), value)),
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut V) -> bool) {
        self.0.take_if(|entries| {
            entries.retain_mut(|(key, value)| keep(key, value));
            entries.is_empty()
        });
    }

    pub fn intern(&mut self)
    where
        V: std::hash::Hash + Send + Sync + 'static,
    {
        self.0.iter_mut().for_each(Shared::intern);
    }
}

impl Labels {
    pub fn value(&self, key: &str) -> Option<&str> {
        self.get(key).map(String::as_str)
    }

    /// Whether every pair of `selector` is here.
    pub fn includes(&self, selector: &Labels) -> bool {
        selector.iter().all(|(key, value)| self.get(key) == Some(value))
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (key, value)) in self.iter().enumerate() {
            write!(out, "{}{key}={value}", if index == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

impl Resources {
    /// The amount of a resource; one that is not listed is zero.
    pub fn amount(&self, name: &str) -> Quantity {
        self.get(name).copied().unwrap_or_default()
    }

    pub fn add(&mut self, other: &Resources) {
        self.combine(other, |mine, theirs| mine + theirs);
    }

    pub fn subtract(&mut self, other: &Resources) {
        self.combine(other, |mine, theirs| mine - theirs);
    }

    pub fn raise_to(&mut self, other: &Resources) {
        self.combine(other, Quantity::max);
    }

    /// Takes from `defaults` each resource that is not listed here.
    pub fn fill_from(&mut self, defaults: &Resources) {
        if defaults.keys().any(|name| !self.has(name)) {
            self.combine(defaults, |mine, _| mine);
        }
    }

    fn combine(&mut self, other: &Resources, merge: impl Fn(Quantity, Quantity) -> Quantity) {
        if self.is_empty() || other.is_empty() {
            self.0 = self.0.take().or_else(|| other.0.clone());
            return;
        }
        let entries: &mut Vec<_> = self.0.get_or_insert_default();
        for (name, theirs) in other.entries() {
            match entries.binary_search_by(|(own, _)| own.cmp(name)) {
                Ok(at) => entries[at].1 = merge(entries[at].1, *theirs),
                Err(at) => entries.insert(at, (name.clone(), *theirs)),
            }
        }
    }
}

impl<K: Into<CompactString>, V: Eq> FromIterator<(K, V)> for Map<V> {
    /// The last of several entries with one key wins.
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut entries: Vec<(CompactString, V)> = pairs.into_iter().map(|(key, value)| (key.into(), value)).collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Self((!entries.is_empty()).then(|| entries.into()))
    }
}

impl<V: Eq + Serialize> Serialize for Map<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de, V: Eq + Deserialize<'de>> Deserialize<'de> for Map<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries<V>(PhantomData<V>);
        impl<'de, V: Eq + Deserialize<'de>> Visitor<'de> for Entries<V> {
            type Value = Map<V>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Map<V>, A::Error> {
                let mut entries: Vec<(CompactString, V)> = Vec::new();
                while let Some(entry) = access.next_entry()? {
                    entries.push(entry);
                }
                Ok(entries.into_iter().collect())
            }
        }
        deserializer.deserialize_map(Entries(PhantomData))
    }
}

/// A value of any shape that is skipped on input. Only its presence is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dropped;

impl<'de> Deserialize<'de> for Dropped {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Dropped)
    }
}

impl Serialize for Dropped {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str("")
    }
}
