//! Does the same work for many items at once.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Does the work on a new thread, which has no async runtime yet and whose confinement ends with it.
pub(super) fn alone<Done: Send>(work: impl FnOnce() -> Done + Send) -> Done {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap_or_else(|bug| std::panic::resume_unwind(bug)))
}

/// The results are in the items' order.
pub fn map<Item: Sync, Done: Send>(items: &[Item], work: impl Fn(&Item) -> Done + Sync) -> Vec<Done> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    // More than the cores, since much of the work waits for a program or the network.
    let threads = (2 * std::thread::available_parallelism().map_or(1, usize::from)).min(16).min(items.len());
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).and_then(|at| Some((at, work(items.get(at)?))));
    let mut done: Vec<(usize, Done)> = std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..threads).map(|_| scope.spawn(|| std::iter::from_fn(take).collect::<Vec<_>>())).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|bug| std::panic::resume_unwind(bug)))
            .collect()
    });
    done.sort_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, result)| result).collect()
}
