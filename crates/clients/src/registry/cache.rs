//! Reads that callers share, and that go on when a caller stops waiting.

use std::hash::Hash;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use lru::LruCache;
use parking_lot::Mutex;

/// When a read began, and its answer.
type Entry<V> = (Instant, Shared<BoxFuture<'static, V>>);

pub struct Cache<K: Hash + Eq, V> {
    entries: Mutex<LruCache<K, Entry<V>>>,
    lifetime: fn(&V) -> Duration,
}

pub fn recent<K: Hash + Eq, V>(size: usize) -> Mutex<LruCache<K, V>> {
    let mut entries = LruCache::unbounded();
    entries.resize(NonZeroUsize::new(size).unwrap_or(NonZeroUsize::MIN));
    Mutex::new(entries)
}

impl<K: Hash + Eq + Clone, V: Clone + Send + Sync + 'static> Cache<K, V> {
    pub fn new(size: usize, lifetime: fn(&V) -> Duration) -> Self {
        Self { entries: recent(size), lifetime }
    }

    /// With `since`, only a read that began then or later will do. One key has one read under way at most.
    pub async fn get<F>(&self, key: K, since: Option<Instant>, read: impl Fn() -> F) -> V
    where
        F: Future<Output = V> + Send + 'static,
    {
        let is_fresh = |began: Instant| since.is_none_or(|since| began >= since);
        let stands = |(began, answer): &&Entry<V>| {
            answer.peek().is_none_or(|answer| is_fresh(*began) && began.elapsed() < (self.lifetime)(answer))
        };
        loop {
            let (began, answer) = {
                let mut entries = self.entries.lock();
                entries.get(&key).filter(stands).cloned().unwrap_or_else(|| {
                    let entry = (Instant::now(), read().boxed().shared());
                    tokio::spawn(entry.1.clone());
                    entries.put(key.clone(), entry.clone());
                    entry
                })
            };
            let answer = answer.await;
            if is_fresh(began) {
                return answer;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[tokio::test]
    async fn callers_share_a_read_until_it_is_too_old_or_pushed_out() {
        let (cache, reads) = (Cache::new(2, |read| Duration::from_hours(u64::from(*read != 3))), AtomicU32::new(1));
        let get = |key, since| cache.get(key, since, || std::future::ready(reads.fetch_add(1, Ordering::Relaxed)));
        assert_eq!(tokio::join!(get("a", None), get("a", None)), (1, 1));
        let now = Some(Instant::now());
        assert_eq!(tokio::join!(get("a", now), get("a", now)), (2, 2));
        assert_eq!([get("b", None).await, get("b", None).await, get("b", None).await], [3, 4, 4]);
        assert_eq!([get("c", None).await, get("a", None).await], [5, 6]);
    }
}
