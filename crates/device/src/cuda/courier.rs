//! Large transfers between ordinary host memory and the GPU.
//!
//! The bus can only reach pinned memory, and is several times as fast as one thread can fill that. So several threads
//! each take a courier, which is two pinned chunks, and copy to or from one chunk while the other is on the bus.

use std::mem::MaybeUninit;
use std::ptr::{copy_nonoverlapping, with_exposed_provenance_mut};
use std::sync::Mutex;
use std::thread;

use super::memory::allocate_pinned;
use super::{Context, Lane, Marker};
use crate::{Result, lock};

const CHUNK_BYTES: usize = 2 << 20;
/// Starting a thread and pinning its chunks must pay for themselves.
const MIN_BYTES_PER_THREAD: usize = 4 << 20;
const MAX_THREADS: usize = 8;
/// Couriers are never freed. Past this many, a transfer gets no helpers but those whose couriers are spare.
const MAX_COURIERS: usize = 2 * MAX_THREADS;

struct Chunk {
    address: u64,
    /// Follows the last copy over the bus that used this chunk.
    copied: Marker,
}

impl Chunk {
    fn start(&self) -> *mut u8 {
        with_exposed_provenance_mut(self.address as usize)
    }
}

/// No copy uses a courier's chunks while it is spare.
type Courier = [Chunk; 2];

#[derive(Default)]
pub(super) struct Couriers {
    spare: Vec<Courier>,
    made: usize,
}

impl Context {
    fn courier(&'static self, is_helper: bool) -> Result<Option<Courier>> {
        let mut couriers = lock(&self.couriers);
        if !couriers.spare.is_empty() || (is_helper && couriers.made >= MAX_COURIERS) {
            return Ok(couriers.spare.pop());
        }
        couriers.made += 1;
        drop(couriers);
        let make = || {
            let [first, second] = [Marker::for_ordering(self)?, Marker::for_ordering(self)?];
            let address = allocate_pinned(self, 2 * CHUNK_BYTES)?.address;
            Ok(Some([
                Chunk { address, copied: first },
                Chunk { address: address + CHUNK_BYTES as u64, copied: second },
            ]))
        };
        make().inspect_err(|_| lock(&self.couriers).made -= 1)
    }
}

impl Lane {
    /// # Safety
    /// `to` must start `from.len()` bytes of device memory that this lane may write.
    pub(super) unsafe fn upload_in_chunks(&self, to: u64, from: &[u8]) -> Result<()> {
        let pieces = Mutex::new(from.chunks(CHUNK_BYTES).zip((to..).step_by(CHUNK_BYTES)));
        self.share_out(from.len(), |courier| {
            for chunk in courier.iter().cycle() {
                let Some((piece, to)) = lock(&pieces).next() else { break };
                chunk.copied.synchronize()?;
                // SAFETY: The piece fits the chunk, whose last copy has finished. The caller vouches for `to`.
                unsafe {
                    copy_nonoverlapping(piece.as_ptr(), chunk.start(), piece.len());
                    self.queue_upload(to, chunk.start(), piece.len())?;
                }
                self.record(&chunk.copied)?;
            }
            courier.iter().try_for_each(|chunk| chunk.copied.synchronize())
        })
    }

    /// # Safety
    /// `from` must start `to.len()` bytes of device memory that this lane may read.
    pub(super) unsafe fn download_in_chunks(&self, to: &mut [MaybeUninit<u8>], from: u64) -> Result<()> {
        let bytes = to.len();
        let pieces = Mutex::new(to.chunks_mut(CHUNK_BYTES).zip((from..).step_by(CHUNK_BYTES)));
        self.share_out(bytes, |courier| {
            let fetch = |chunk: &Chunk| -> Result<_> {
                let Some((piece, from)) = lock(&pieces).next() else { return Ok(None) };
                // SAFETY: The piece fits the chunk, which has been emptied. The caller vouches for `from`.
                unsafe { self.queue_download(chunk.start(), from, piece.len()) }?;
                self.record(&chunk.copied).map(|()| Some(piece))
            };
            let [mut chunk, mut other] = courier.each_ref();
            let mut arriving = fetch(chunk)?;
            while let Some(piece) = arriving {
                arriving = fetch(other)?;
                chunk.copied.synchronize()?;
                // SAFETY: The finished copy wrote this many bytes of the chunk.
                unsafe { copy_nonoverlapping(chunk.start(), piece.as_mut_ptr().cast(), piece.len()) };
                (chunk, other) = (other, chunk);
            }
            Ok(())
        })
    }

    /// Runs `work` on this thread, and on as many helpers as `bytes` is worth and as can be had.
    fn share_out(&self, bytes: usize, work: impl Fn(&Courier) -> Result<()> + Sync) -> Result<()> {
        let threads = (bytes / MIN_BYTES_PER_THREAD).min(MAX_THREADS).min(rayon::current_num_threads());
        let run = |courier: Option<Courier>| {
            let Some(courier) = courier else { return Ok(()) };
            let outcome = work(&courier);
            if outcome.is_ok() || self.synchronize().is_ok() {
                lock(&self.context.couriers).spare.push(courier);
            }
            outcome
        };
        let own = self.context.courier(false)?;
        thread::scope(|scope| {
            let help = || run(self.context.courier(true).unwrap_or(None));
            let helpers: Vec<_> = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, help)).collect();
            let outcome = run(own);
            let join =
                |helper: thread::ScopedJoinHandle<_>| helper.join().unwrap_or_else(|p| std::panic::resume_unwind(p));
            helpers.into_iter().map(join).fold(outcome, Result::and)
        })
    }
}
