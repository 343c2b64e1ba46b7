//! Per-stream arenas: how slabs and free ranges move between streams and the upstream resource.
//!
//! Each stream has an arena of ranges, cut from slabs. The last use of a free range is already queued on its arena's
//! stream, so the same stream can have it again at once, with no driver call. A range changes arena only when its stream
//! is idle, or once the new stream has been made to wait for the old.

use std::collections::HashMap;
use std::sync::Mutex;

use super::ranges::Ranges;
use crate::memory::per_stream::PerStream;
use crate::memory::{Block, GPU_ALIGN};
use crate::{DeviceChoice, Error, Result, fork, lock};

/// The driver maps memory in pages of this size, so a slab that ends inside one wastes the rest.
pub(super) const PAGE: usize = 2 << 20;
/// A stream keeps its first slab, or busy threads would pass one slab back and forth. Small slabs waste their ends, and
/// large steps overshoot: under the benchmark's load these sizes hold 1.3 times the peak, and 8 MiB alone up to 1.5.
pub(super) const FIRST_SLAB: usize = 32 << 20;
const MIN_SLAB: usize = 8 << 20;
/// The most that a slab is enlarged to, beyond the request, to save later calls to the driver.
pub(super) const MAX_SLAB: usize = 512 << 20;
/// A new slab adds this fraction to its arena.
const GROWTH_FRACTION: usize = 12;
/// An arena that must grow while it has more than this in unused slabs gives them back first. That waits for the
/// stream, so the allowance is generous.
pub(super) const MAX_UNUSED: usize = 2 << 30;

/// The streams and the upstream resource, as the pool sees them. The tests put a model of the driver here.
///
/// The methods mean what those of [`Stream`](crate::memory::Stream) and
/// [`MemoryResource`](crate::memory::MemoryResource) do.
pub(super) trait Backing {
    type Stream: Copy;

    fn index(stream: Self::Stream) -> usize;
    fn device(stream: Self::Stream) -> DeviceChoice;
    fn is_idle(&self, stream: Self::Stream) -> Result<bool>;
    fn follow(&self, stream: Self::Stream, other: Self::Stream) -> Result<()>;
    fn allocate_slab(&self, bytes: usize, stream: Self::Stream) -> Result<Block>;

    /// # Safety
    /// As for [`MemoryResource::deallocate`](crate::memory::MemoryResource::deallocate).
    unsafe fn release_slab(&self, slab: Block, stream: Self::Stream);
}

struct Arena<S> {
    /// Set before the arena has any range.
    stream: Option<S>,
    ranges: Ranges,
    /// The bytes of slabs that this arena has added, which sets the size of its next.
    grown: usize,
}

impl<S> Default for Arena<S> {
    fn default() -> Self {
        Self { stream: None, ranges: Ranges::default(), grown: 0 }
    }
}

struct Slabs<S> {
    /// Each with the stream that it was allocated on.
    by_address: HashMap<u64, (Block, S)>,
    held: usize,
    /// Whether a slab may have parts in several arenas.
    scattered: bool,
}

impl<S> Slabs<S> {
    fn unused_in(&self, arena: &Arena<S>) -> Vec<Block> {
        let is_slab = |range: &Block| self.by_address.get(&range.address).is_some_and(|s| s.0.bytes == range.bytes);
        arena.ranges.free().filter(is_slab).collect()
    }
}

pub(super) struct Arenas<B: Backing> {
    pub backing: B,
    pub ceiling: usize,
    arenas: PerStream<Arena<B::Stream>>,
    /// Locked for the whole of a refill, and before any arena. No thread holds two arenas at once.
    slabs: Mutex<Slabs<B::Stream>>,
}

impl<B: Backing> Arenas<B> {
    pub fn new(backing: B) -> Self {
        let slabs = Mutex::new(Slabs { by_address: HashMap::new(), held: 0, scattered: false });
        Self { backing, ceiling: usize::MAX, arenas: PerStream::default(), slabs }
    }

    pub fn held(&self) -> usize {
        lock(&self.slabs).held
    }

    #[inline]
    pub fn allocate(&self, bytes: usize, stream: B::Stream) -> Result<Block> {
        if isize::try_from(bytes).is_err() {
            return Err(Error::exhausted(bytes));
        }
        let padded = bytes.max(1).next_multiple_of(GPU_ALIGN);
        let cached = self.arenas.lock(B::index(stream)).ranges.allocate(padded);
        let block = match cached {
            Some(block) => block,
            None => self.refill(padded, stream).map_err(|error| error.wanting(bytes))?,
        };
        Ok(Block { bytes, ..block })
    }

    /// # Safety
    /// As for [`MemoryResource::deallocate`](crate::memory::MemoryResource::deallocate).
    #[inline]
    pub unsafe fn deallocate(&self, block: Block, stream: B::Stream) {
        self.arenas.lock(B::index(stream)).ranges.deallocate(block.tag);
    }

    /// Gives back every slab that has no live block.
    pub fn trim(&self) -> Result<()> {
        let slabs = &mut *lock(&self.slabs);
        let streams: Vec<_> = self.arenas.each().filter_map(|arena| arena.stream).collect();
        streams.iter().try_for_each(|&stream| self.release_unused(slabs, 0, stream))?;
        if let Some(&(_, stream)) = slabs.by_address.values().next().filter(|_| slabs.scattered) {
            self.gather_free_ranges(slabs, stream)?;
            self.release_unused(slabs, 0, stream)?;
        }
        slabs.scattered &= slabs.held > 0;
        Ok(())
    }

    /// Finds `bytes` that the stream's arena does not have at hand, trying the cheapest way first.
    #[cold]
    fn refill(&self, bytes: usize, stream: B::Stream) -> Result<Block> {
        let slabs = &mut *lock(&self.slabs);
        let arena = || self.arenas.lock(B::index(stream));
        let served = slabs.by_address.values().next().map(|&(_, stream)| B::device(stream));
        if let Some(served) = served.filter(|&served| served != B::device(stream)) {
            let problem = format!("is {}, but its pool serves {served}; give each its own", B::device(stream));
            return Err(Error::invalid("device", problem));
        }
        arena().stream = Some(stream);
        if let Some(block) = arena().ranges.search(bytes) {
            return Ok(block);
        }
        if let Some(slab) = self.adopt_idle_slab(slabs, bytes)? {
            return Ok(arena().ranges.add_slab(slab, bytes));
        }
        self.release_unused(slabs, MAX_UNUSED, stream)?;
        let grown = arena().grown;
        let step = if grown < FIRST_SLAB { FIRST_SLAB } else { (grown / GROWTH_FRACTION).clamp(MIN_SLAB, MAX_SLAB) };
        let room = self.ceiling.saturating_sub(slabs.held) / GPU_ALIGN * GPU_ALIGN;
        match self.grow(slabs, step.max(bytes).next_multiple_of(PAGE).min(room).max(bytes), bytes, stream) {
            Err(Error::OutOfMemory { .. }) => {}
            outcome => return outcome,
        }
        self.gather_free_ranges(slabs, stream)?;
        if let Some(block) = arena().ranges.search(bytes) {
            return Ok(block);
        }
        self.release_unused(slabs, 0, stream)?;
        self.grow(slabs, bytes, bytes, stream)
    }

    /// Takes an unused slab from a stream that has nothing queued, so that neither stream waits.
    fn adopt_idle_slab(&self, slabs: &Slabs<B::Stream>, bytes: usize) -> Result<Option<Block>> {
        if bytes <= FIRST_SLAB {
            return Ok(None);
        }
        for mut arena in self.arenas.each() {
            let fitting = slabs.unused_in(&arena).into_iter().filter(|slab| slab.bytes >= bytes);
            if let (Some(slab), Some(owner)) = (fitting.min_by_key(|slab| slab.bytes), arena.stream)
                && self.backing.is_idle(owner)?
            {
                arena.grown = arena.grown.saturating_sub(slab.bytes);
                arena.ranges.remove(slab);
                return Ok(Some(slab));
            }
        }
        Ok(None)
    }

    /// Adds a slab of `slab_bytes`, and returns its first `bytes`.
    fn grow(&self, slabs: &mut Slabs<B::Stream>, slab_bytes: usize, bytes: usize, stream: B::Stream) -> Result<Block> {
        if slab_bytes > self.ceiling.saturating_sub(slabs.held) {
            return Err(Error::OutOfMemory { wanted: bytes, used: slabs.held, limit: Some(self.ceiling) });
        }
        let _span = tracing::debug_span!("grow_pool", bytes = slab_bytes, held = slabs.held).entered();
        let slab = self.backing.allocate_slab(slab_bytes, stream)?;
        slabs.by_address.insert(slab.address, (slab, stream));
        slabs.held += slab_bytes;
        let mut arena = self.arenas.lock(B::index(stream));
        arena.grown += slab_bytes;
        Ok(arena.ranges.add_slab(slab, bytes))
    }

    /// Moves every other arena's free ranges into this stream's.
    fn gather_free_ranges(&self, slabs: &mut Slabs<B::Stream>, stream: B::Stream) -> Result<()> {
        let mut gathered = Vec::new();
        let outcome = self.arenas.each().try_for_each(|mut arena| {
            let Some(other) = arena.stream.filter(|&other| B::index(other) != B::index(stream)) else { return Ok(()) };
            let free: Vec<_> = arena.ranges.free().collect();
            if !free.is_empty() {
                // The arena stays locked, so no range can enter it with a use later than this wait covers.
                self.backing.follow(stream, other)?;
                free.iter().for_each(|&range| arena.ranges.remove(range));
                arena.grown = arena.grown.saturating_sub(free.iter().map(Block::bytes).sum());
                gathered.extend(free);
            }
            Ok(())
        });
        slabs.scattered |= !gathered.is_empty();
        self.arenas.lock(B::index(stream)).ranges.absorb(&gathered, |address| slabs.by_address.contains_key(&address));
        outcome
    }

    /// Gives the arena's unused slabs back, if they come to more than `allowance` bytes.
    fn release_unused(&self, slabs: &mut Slabs<B::Stream>, allowance: usize, stream: B::Stream) -> Result<()> {
        let mut arena = self.arenas.lock(B::index(stream));
        let unused = slabs.unused_in(&arena);
        let bytes: usize = unused.iter().map(Block::bytes).sum();
        if bytes <= allowance {
            return Ok(());
        }
        // A slab goes back on the stream that it came on.
        unused.iter().try_for_each(|slab| self.backing.follow(slabs.by_address[&slab.address].1, stream))?;
        unused.iter().for_each(|&slab| arena.ranges.remove(slab));
        arena.grown = arena.grown.saturating_sub(bytes);
        drop(arena);
        let _span = tracing::debug_span!("shrink_pool", bytes, held = slabs.held).entered();
        slabs.held -= bytes;
        for (slab, home) in unused.iter().filter_map(|slab| slabs.by_address.remove(&slab.address)) {
            // SAFETY: The whole slab was free in this stream's arena, and its own stream now follows this one.
            unsafe { self.backing.release_slab(slab, home) };
        }
        Ok(())
    }
}

impl<B: Backing> Drop for Arenas<B> {
    fn drop(&mut self) {
        // This fails only if the GPU is lost, and its memory with it, or in a forked child.
        let _ = fork::check().and_then(|()| self.trim());
    }
}
