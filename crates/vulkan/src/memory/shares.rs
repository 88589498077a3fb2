//! Looking through a long range of guest memory on several threads.

use std::ops::Range;
use std::sync::LazyLock;
use std::thread;

use super::PAGE;

/// A thread is worth starting for this many bytes.
const SHARE: u64 = 1 << 20;

/// More threads than this only wait for memory.
static THREADS: LazyLock<u64> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |count| count.get().min(8)) as u64);

/// Whether `range` is worth more than one thread.
#[inline]
pub(super) fn is_long(range: &Range<u64>) -> bool {
    range.end - range.start >= 2 * SHARE
}

/// What `work` gives for each part of a long range, in order. The parts start whole pages apart.
pub(super) fn in_shares<T: Send>(range: Range<u64>, work: impl Fn(Range<u64>) -> T + Sync) -> Vec<T> {
    let size = range.end - range.start;
    let share = size.div_ceil((size / SHARE).clamp(1, *THREADS)).next_multiple_of(PAGE);
    let part = &|start: u64| work(start..range.end.min(start + share));
    thread::scope(|scope| {
        let spawn = |start| (start, thread::Builder::new().spawn_scoped(scope, move || part(start)));
        let others: Vec<_> = range.clone().step_by(share as usize).skip(1).map(spawn).collect();
        let others = others.into_iter().map(|(start, thread)| {
            thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(|| part(start))
        });
        [part(range.start)].into_iter().chain(others).collect()
    })
}
