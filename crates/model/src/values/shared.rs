//! Parts that alike objects have in common, and that are copied only when one of them changes.

use std::any::Any;
use std::fmt;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, Weak};

use serde::{Deserialize, Serialize};

use crate::hash_of;

/// Lists come sorted by name, so alike objects arrive close together and a small table finds them.
const SLOTS: usize = 4096;

static RECENT: Mutex<[Option<Weak<dyn Any + Send + Sync>>; SLOTS]> = Mutex::new([const { None }; SLOTS]);

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Shared<T: Eq>(Arc<T>);

impl<T: Eq + Hash + Clone + Send + Sync + 'static> Shared<T> {
    /// Gives way to an equal value that was interned lately, or else drops its spare capacity.
    pub fn intern(&mut self) {
        let at = hash_of(&self.0) as usize % SLOTS;
        let Ok(mut recent) = RECENT.lock() else { return };
        let Some(slot) = recent.get_mut(at) else { return };
        let known = slot.as_ref().and_then(Weak::upgrade).and_then(|known| known.downcast::<T>().ok());
        self.0 = known.filter(|known| *known == self.0).unwrap_or_else(|| Arc::new(T::clone(&self.0)));
        *slot = Some(Arc::<T>::downgrade(&self.0));
    }
}

impl<T: Eq + fmt::Debug> fmt::Debug for Shared<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl<T: Eq> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T: Eq> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Eq + Clone> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_to_one_leaves_its_twin_alone() {
        let [mut one, mut other] = [(); 2].map(|()| Shared::from(vec![7_u8; 3]));
        // Other tests use the table too, and may take the slot in between.
        let is_shared = (0..100).any(|_| {
            [&mut one, &mut other].into_iter().for_each(Shared::intern);
            Arc::ptr_eq(&one.0, &other.0)
        });
        assert!(is_shared);
        one.push(8);
        assert_eq!((one.len(), other.len()), (4, 3));
    }
}
