//! Works on many parts on several threads, and passes the results on in the parts' order.

use std::sync::mpsc::sync_channel;

/// How many parts a thread does between hand-overs. Few parts are not worth a thread.
const CHUNK: usize = 128;
const THREAD_LIMIT: usize = 8;

pub type Work<'a, Part, Found> = dyn Fn(&Part, &mut dyn FnMut(Found)) + Sync + 'a;

pub fn in_order<Part: Sync, Found: Send>(parts: &[Part], work: &Work<Part, Found>, found: &mut dyn FnMut(Found)) {
    if parts.len() <= 2 * CHUNK {
        return parts.iter().for_each(|part| work(part, found));
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(THREAD_LIMIT);
    std::thread::scope(|scope| {
        let start = |first: usize| {
            let (sender, receiver) = sync_channel(2);
            scope.spawn(move || {
                parts.chunks(CHUNK).skip(first).step_by(threads).try_for_each(|chunk| {
                    let mut results = Vec::with_capacity(CHUNK);
                    chunk.iter().for_each(|part| work(part, &mut |result| results.push(result)));
                    sender.send(results).ok()
                })
            });
            receiver
        };
        let receivers: Vec<_> = (0..threads).map(start).collect();
        // Chunks were dealt out in turn, so the first thread to run dry marks the end.
        receivers.iter().cycle().map_while(|receiver| receiver.recv().ok()).flatten().for_each(found);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order() {
        let (parts, mut results): (Vec<usize>, Vec<usize>) = ((0..10 * CHUNK + 1).collect(), Vec::new());
        in_order(&parts, &|part, found| found(*part), &mut |result| results.push(result));
        assert_eq!(results, parts);
    }
}
