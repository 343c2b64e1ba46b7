//! The statistics and limiting adaptor: exact counts of live and peak bytes, and an exact limit, with no counter that
//! every allocation must write. Only a limit costs each allocation a shared lock.
//!
//! The gap between the peak and the bytes in use is *credit*. An allocation paid for with credit sets no new peak, and so
//! passes no limit. A stream earns credit by freeing, and spends its own; only a surplus or a shortfall goes through the
//! common balance. When that is empty too, all credit is recalled, which gives the exact count at that moment.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};

use crossbeam_utils::CachePadded;

use super::per_stream::PerStream;
use super::{Block, MemoryResource, Stream};
use crate::{Error, Result};

/// Between them, streams keep about this fraction of the peak as credit. More makes recalls frequent, and less makes
/// visits to the common balance so. Under the benchmark's load, 1 pair in 22 makes a visit, and 1 in 1,600 a recall.
const KEPT_FRACTION: usize = 8;

#[derive(Default)]
struct Account {
    credit: usize,
    used: usize,
    total: u64,
}

pub(crate) struct Statistics<R> {
    inner: R,
    pub limit: Option<usize>,
    accounts: PerStream<Account>,
    /// The credit that a stream keeps after a visit to the common balance. It may hold twice as much.
    keep: AtomicUsize,
    /// Credit that any stream may take, while it has its account locked.
    common: CachePadded<AtomicUsize>,
    peak: CachePadded<AtomicUsize>,
    /// Held from a recall until its allocation has succeeded or failed, so that a failure is never counted.
    /// Under a limit, allocations on credit share it, so that one about to fail cannot have another refused.
    recalling: CachePadded<RwLock<()>>,
}

impl<R: MemoryResource> Statistics<R> {
    pub fn new(inner: R, limit: Option<usize>) -> Self {
        let (accounts, keep, common, peak, recalling) = Default::default();
        Self { inner, limit, accounts, keep, common, peak, recalling }
    }

    pub fn used(&self) -> usize {
        self.accounts.all_at_once(|accounts| accounts.iter().map(|account| account.used).sum())
    }

    pub fn total(&self) -> u64 {
        self.accounts.each().fold(0, |total, account| total.wrapping_add(account.total))
    }

    pub fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    #[inline]
    fn pay_with_credit(&self, bytes: usize, stream: Stream) -> bool {
        let mut account = self.accounts.lock(stream.index());
        if account.credit < bytes {
            let shortfall = bytes - account.credit;
            let wish = shortfall.saturating_add(self.keep.load(Relaxed));
            let withdraw = |common: usize| (common >= shortfall).then(|| common.saturating_sub(wish));
            let Ok(common) = self.common.fetch_update(Relaxed, Relaxed, withdraw) else { return false };
            account.credit += common.min(wish);
        }
        account.credit -= bytes;
        account.add(bytes);
        true
    }

    #[inline]
    fn earn_credit(&self, bytes: usize, stream: Stream) {
        let keep = self.keep.load(Relaxed);
        let mut account = self.accounts.lock(stream.index());
        account.used -= bytes;
        account.credit += bytes;
        if account.credit / 2 > keep {
            self.common.fetch_add(account.credit - keep, Relaxed);
            account.credit = keep;
        }
    }

    #[cold]
    #[track_caller]
    fn allocate_after_recall(&self, bytes: usize, stream: Stream) -> Result<Block> {
        let _recalling = self.recalling.write().unwrap_or_else(PoisonError::into_inner);
        let is_new = self.accounts.lock(stream.index()).total == 0;
        let (credit, streams) = self.accounts.all_at_once(|accounts| {
            let credit: usize = accounts.iter_mut().map(|account| std::mem::take(&mut account.credit)).sum();
            let streams = accounts.iter().filter(|account| account.total > 0).count() + usize::from(is_new);
            (credit + self.common.swap(0, Relaxed), streams)
        });
        let used = self.peak() - credit;
        let outcome = match self.limit {
            Some(limit) if bytes > limit - used => Err(Error::OutOfMemory { wanted: bytes, used, limit: Some(limit) }),
            _ => self.inner.allocate(bytes, stream),
        };
        let spent = if outcome.is_ok() { bytes } else { 0 };
        self.accounts.lock(stream.index()).add(spent);
        let peak = self.peak().max(used + spent);
        self.peak.store(peak, Relaxed);
        self.keep.store(if streams > 1 { peak / (KEPT_FRACTION * streams) } else { usize::MAX }, Relaxed);
        self.common.fetch_add(credit.saturating_sub(spent), Relaxed);
        outcome.map_err(|error| with_use(error, used))
    }

    #[cold]
    fn refund(&self, bytes: usize, stream: Stream, error: Error) -> Error {
        self.earn_credit(bytes, stream);
        let mut account = self.accounts.lock(stream.index());
        account.total = account.total.wrapping_sub(bytes as u64);
        drop(account);
        with_use(error, self.used())
    }
}

impl Account {
    fn add(&mut self, bytes: usize) {
        self.used += bytes;
        self.total = self.total.wrapping_add(bytes as u64);
    }
}

/// A resource that runs out does not know how much its callers hold.
fn with_use(error: Error, used: usize) -> Error {
    match error {
        Error::OutOfMemory { wanted, limit: None, .. } => Error::OutOfMemory { wanted, used, limit: None },
        other => other,
    }
}

// SAFETY: Blocks pass to and from the inner resource unchanged.
unsafe impl<R: MemoryResource> MemoryResource for Statistics<R> {
    #[inline]
    fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
        let in_flight = self.limit.map(|_| self.recalling.read().unwrap_or_else(PoisonError::into_inner));
        if !self.pay_with_credit(bytes, stream) {
            drop(in_flight);
            return self.allocate_after_recall(bytes, stream);
        }
        self.inner.allocate(bytes, stream).map_err(|error| self.refund(bytes, stream, error))
    }

    #[inline]
    unsafe fn deallocate(&self, block: Block, stream: Stream) {
        // SAFETY: The block came from the inner resource, and the caller vouches for the rest.
        unsafe { self.inner.deallocate(block, stream) };
        self.earn_credit(block.bytes, stream);
    }
}
