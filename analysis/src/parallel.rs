//! Independent runs, side by side.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Does `work` on up to so many host threads. The results are in the order of `inputs`.
pub fn in_parallel<T: Sync, R: Send + Sync>(
    inputs: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<_> = inputs.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for index in claims.take_while(|&index| index < inputs.len()) {
            results[index].get_or_init(|| work(&inputs[index]));
        }
    };
    let _floats = host::DefaultFloats::enter();
    thread::scope(|scope| {
        for _ in 1..threads.min(inputs.len()) {
            // The others do the work of a thread that the host refuses.
            _ = host::spawn_scoped(scope, "worker", take_turns);
        }
        take_turns();
    });
    results
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect()
}
