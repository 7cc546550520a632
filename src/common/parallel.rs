//! Mapping over a slice on several threads, for work that waits for the disk or the network.

use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Debug, Clone, Copy)]
pub enum Threads {
    /// For requests to brokers, so that several brokers that are down cost only one time-out.
    OnePerItem,
    /// At most this many, and at most one for every two items, because starting a thread has a cost.
    UpTo(usize),
}

/// Returns the results in the order of `items`. The calling thread counts as one of the threads, and
/// does all the work if the OS cannot start others.
pub fn map_on_threads<T: Sync, R: Send>(
    items: &[T],
    threads: Threads,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let thread_count = match threads {
        Threads::OnePerItem => items.len(),
        Threads::UpTo(max) => max.min(items.len().div_ceil(2)),
    };
    let next = AtomicUsize::new(0);
    let run_worker = || -> Vec<(usize, R)> {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indexes.map_while(|index| Some((index, work(items.get(index)?)))).collect()
    };
    let mut results = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, run_worker).ok();
        let workers = Vec::from_iter((1..thread_count).map_while(spawn));
        let mut results = run_worker();
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[test]
fn results_keep_their_order_and_the_limit_on_threads_holds() {
    let items = Vec::from_iter(0..1000);
    let results = map_on_threads(&items, Threads::UpTo(3), |item| (*item, std::thread::current().id()));
    let (order, threads): (Vec<i32>, std::collections::HashSet<_>) = results.into_iter().unzip();
    assert_eq!(order, items);
    assert!(threads.len() <= 3);
}
