//! Large transfers between pageable host memory and the GPU, through pinned staging buffers.
//!
//! The bus can only reach pinned memory, and is several times as fast as one thread can fill that. So several threads
//! each take a double buffer of two pinned chunks, and copy to or from one chunk while the other is on the bus.

use std::mem::MaybeUninit;
use std::ptr::{copy_nonoverlapping, with_exposed_provenance_mut};
use std::sync::Mutex;
use std::thread;

use super::memory::allocate_pinned;
use super::{Context, GpuEvent, GpuStream};
use crate::{Result, lock};

const CHUNK_BYTES: usize = 2 << 20;
/// Starting a thread and pinning its chunks must pay for themselves.
const MIN_BYTES_PER_THREAD: usize = 4 << 20;
const MAX_THREADS: usize = 8;
/// Staging buffers are never freed. Past this many, a transfer gets no helpers but those whose buffers are spare.
const MAX_BUFFERS: usize = 2 * MAX_THREADS;

struct Chunk {
    address: u64,
    /// Follows the last copy over the bus that used this chunk.
    copied: GpuEvent,
}

impl Chunk {
    fn start(&self) -> *mut u8 {
        with_exposed_provenance_mut(self.address as usize)
    }
}

/// No copy uses a buffer's chunks while it is spare.
type StagingBuffer = [Chunk; 2];

#[derive(Default)]
pub(super) struct StagingBuffers {
    spare: Vec<StagingBuffer>,
    made: usize,
}

impl Context {
    fn staging_buffer(&'static self, is_helper: bool) -> Result<Option<StagingBuffer>> {
        let mut buffers = lock(&self.staging_buffers);
        if !buffers.spare.is_empty() || (is_helper && buffers.made >= MAX_BUFFERS) {
            return Ok(buffers.spare.pop());
        }
        buffers.made += 1;
        drop(buffers);
        let make = || {
            let [first, second] = [GpuEvent::for_ordering(self)?, GpuEvent::for_ordering(self)?];
            let address = allocate_pinned(self, 2 * CHUNK_BYTES)?.address;
            Ok(Some([
                Chunk { address, copied: first },
                Chunk { address: address + CHUNK_BYTES as u64, copied: second },
            ]))
        };
        make().inspect_err(|_| lock(&self.staging_buffers).made -= 1)
    }
}

impl GpuStream {
    /// # Safety
    /// `to` must start `from.len()` bytes of device memory that this stream may write.
    pub(super) unsafe fn upload_in_chunks(&self, to: u64, from: &[u8]) -> Result<()> {
        let pieces = Mutex::new(from.chunks(CHUNK_BYTES).zip((to..).step_by(CHUNK_BYTES)));
        self.in_parallel(from.len(), |buffer| {
            for chunk in buffer.iter().cycle() {
                let Some((piece, to)) = lock(&pieces).next() else { break };
                chunk.copied.synchronize()?;
                // SAFETY: The piece fits the chunk, whose last copy has finished. The caller vouches for `to`.
                unsafe {
                    copy_nonoverlapping(piece.as_ptr(), chunk.start(), piece.len());
                    self.queue_upload(to, chunk.start(), piece.len())?;
                }
                self.record(&chunk.copied)?;
            }
            buffer.iter().try_for_each(|chunk| chunk.copied.synchronize())
        })
    }

    /// # Safety
    /// `from` must start `to.len()` bytes of device memory that this stream may read.
    pub(super) unsafe fn download_in_chunks(&self, to: &mut [MaybeUninit<u8>], from: u64) -> Result<()> {
        let bytes = to.len();
        let pieces = Mutex::new(to.chunks_mut(CHUNK_BYTES).zip((from..).step_by(CHUNK_BYTES)));
        self.in_parallel(bytes, |buffer| {
            let fetch = |chunk: &Chunk| -> Result<_> {
                let Some((piece, from)) = lock(&pieces).next() else { return Ok(None) };
                // SAFETY: The piece fits the chunk, which has been emptied. The caller vouches for `from`.
                unsafe { self.queue_download(chunk.start(), from, piece.len()) }?;
                self.record(&chunk.copied).map(|()| Some(piece))
            };
            let [mut chunk, mut other] = buffer.each_ref();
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
    fn in_parallel(&self, bytes: usize, work: impl Fn(&StagingBuffer) -> Result<()> + Sync) -> Result<()> {
        let threads = (bytes / MIN_BYTES_PER_THREAD).min(MAX_THREADS).min(rayon::current_num_threads());
        let run = |buffer: Option<StagingBuffer>| {
            let Some(buffer) = buffer else { return Ok(()) };
            let outcome = work(&buffer);
            if outcome.is_ok() || self.synchronize().is_ok() {
                lock(&self.context.staging_buffers).spare.push(buffer);
            }
            outcome
        };
        let own = self.context.staging_buffer(false)?;
        thread::scope(|scope| {
            let help = || run(self.context.staging_buffer(true).unwrap_or(None));
            let helpers: Vec<_> = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, help)).collect();
            let outcome = run(own);
            let join =
                |helper: thread::ScopedJoinHandle<_>| helper.join().unwrap_or_else(|p| std::panic::resume_unwind(p));
            helpers.into_iter().map(join).fold(outcome, Result::and)
        })
    }
}
