//! A value for each stream, found and locked without writing to any cache line that another stream uses.

use std::sync::{Mutex, OnceLock};

use crossbeam_utils::{Backoff, CachePadded};
use spin::mutex::{SpinMutex, SpinMutexGuard};

use crate::lock;

/// Each bucket is twice as long as the one before, so the table grows without moving a value.
const FIRST_BUCKET: usize = 4;
const BUCKETS: usize = 24;

/// These locks are almost never contended, and a spin lock takes half the atomic operations of a `Mutex`.
type Slot<T> = CachePadded<SpinMutex<T>>;
pub(super) type Guard<'a, T> = SpinMutexGuard<'a, T>;

#[derive(Default)]
pub(super) struct PerStream<T> {
    buckets: [OnceLock<Box<[Slot<T>]>>; BUCKETS],
    growing: Mutex<()>,
}

impl<T: Default> PerStream<T> {
    #[inline]
    pub fn lock(&self, index: usize) -> Guard<'_, T> {
        let position = index + FIRST_BUCKET;
        let bucket = (position / FIRST_BUCKET).ilog2() as usize;
        let slots = self.buckets[bucket].get().map_or_else(|| self.grow(bucket), AsRef::as_ref);
        acquire(&slots[position - (FIRST_BUCKET << bucket)])
    }

    /// Locks the values one after another, as the iterator reaches them.
    pub fn each(&self) -> impl Iterator<Item = Guard<'_, T>> {
        self.buckets.iter().filter_map(OnceLock::get).flatten().map(acquire)
    }

    /// Calls `work` while no stream can use its value, not even a stream that has none yet.
    pub fn all_at_once<R>(&self, work: impl FnOnce(&mut [Guard<'_, T>]) -> R) -> R {
        let _growing = lock(&self.growing);
        work(&mut self.each().collect::<Vec<_>>())
    }

    #[cold]
    fn grow(&self, bucket: usize) -> &[Slot<T>] {
        let _growing = lock(&self.growing);
        self.buckets[bucket].get_or_init(|| (0..FIRST_BUCKET << bucket).map(|_| Slot::default()).collect())
    }
}

/// Spins at first, as most holders are gone in less time than a system call takes, and then yields to the holder.
#[inline]
fn acquire<T>(slot: &Slot<T>) -> Guard<'_, T> {
    let backoff = Backoff::new();
    loop {
        match slot.try_lock() {
            Some(guard) => return guard,
            None => backoff.snooze(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_has_its_own_value() {
        let table = PerStream::<usize>::default();
        (0..100).rev().for_each(|index| *table.lock(index) += index + 1);
        assert!(table.each().map(|value| *value).filter(|&value| value > 0).eq(1..=100));
    }
}
