//! A stream-ordered pool.
//!
//! Each stream has an arena of free ranges, cut from slabs. The last use of a range in an arena is already queued on
//! that arena's stream, so the same stream can have it again at once, with no driver call. A range changes arena only
//! when its stream is idle, or once the new stream has been made to wait for the old.

use std::collections::HashMap;
use std::sync::Mutex;

use dashmap::DashMap;
use dashmap::mapref::one::RefMut;

use super::free_list::FreeList;
use super::{Block, MemoryResource};
use crate::{Error, Result, lock};

const ALIGN: usize = 256;
/// The driver maps memory in pages of this size, so a slab that ends inside one wastes the rest.
const PAGE: usize = 2 << 20;
const MIN_SLAB: usize = 16 << 20;
/// The most that a slab is enlarged to, beyond the request, to save later calls to the driver.
const MAX_SLAB: usize = 512 << 20;
/// An arena that must grow while it has more than this in unused slabs gives them back first. That waits for the
/// stream, so the allowance is generous.
const MAX_UNUSED: usize = 2 << 30;

/// A stream, and the driver behind it, as the pool sees them.
///
/// # Safety
/// Slabs must be 256-byte aligned and disjoint, ids must never be reused, and the ordering methods must do as they say.
pub(crate) unsafe trait SlabSource: Clone + Send + Sync {
    fn id(&self) -> u64;

    /// Returns `None` if there is no room.
    fn allocate_slab(&self, bytes: usize) -> Result<Option<u64>>;

    /// # Safety
    /// `address` must be a live slab whose every use has finished.
    unsafe fn release_slab(&self, address: u64);

    /// Whether all the work queued so far has finished.
    fn is_idle(&self) -> Result<bool>;

    /// Makes later work on this stream wait for the work queued on `other` so far.
    fn follow(&self, other: &Self) -> Result<()>;

    /// Waits for all the work queued so far.
    fn finish(&self) -> Result<()>;
}

/// The size of each slab, by its address.
type Slabs = HashMap<u64, usize>;

struct Arena<S> {
    stream: S,
    free: FreeList,
    /// The bytes of slabs that this arena has added, which sets the size of its next.
    grown: usize,
}

impl<S> Arena<S> {
    fn unused_slabs(&self, slabs: &Slabs) -> Vec<Block> {
        self.free.ranges().filter(|range| slabs.get(&range.address) == Some(&range.bytes)).collect()
    }
}

pub(crate) struct Pool<S> {
    arenas: DashMap<u64, Arena<S>>,
    /// Locked for the whole of a refill, and before any arena. No thread holds two arenas at once.
    slabs: Mutex<Slabs>,
}

impl<S: SlabSource> Pool<S> {
    pub fn new() -> Self {
        Self { arenas: DashMap::new(), slabs: Mutex::default() }
    }

    fn arena(&self, stream: &S) -> RefMut<'_, u64, Arena<S>> {
        let new = || Arena { stream: stream.clone(), free: FreeList::default(), grown: 0 };
        self.arenas.entry(stream.id()).or_insert_with(new)
    }

    /// Finds `bytes` that the stream's arena does not have, trying the cheapest way first.
    #[cold]
    fn refill(&self, bytes: usize, stream: &S) -> Result<Option<Block>> {
        let slabs = &mut *lock(&self.slabs);
        if let Some(slab) = self.adopt_idle_slab(slabs, bytes, stream)? {
            return Ok(Some(self.cut(slab, bytes, stream)));
        }
        self.release_unused(slabs, MAX_UNUSED, stream)?;
        let roomy = (self.arena(stream).grown / 2).clamp(MIN_SLAB, MAX_SLAB).max(bytes).next_multiple_of(PAGE);
        if let Some(slab) = self.grow(slabs, roomy, stream)? {
            return Ok(Some(self.cut(slab, bytes, stream)));
        }
        self.gather_free_ranges(stream)?;
        if let Some(block) = self.arena(stream).free.take(bytes) {
            return Ok(Some(block));
        }
        self.release_unused(slabs, 0, stream)?;
        self.grow(slabs, bytes, stream)
    }

    /// Takes an unused slab from a stream that has nothing queued, so that neither stream waits.
    fn adopt_idle_slab(&self, slabs: &Slabs, bytes: usize, stream: &S) -> Result<Option<Block>> {
        // Each stream keeps a slab for its small blocks, or busy threads would pass one slab back and forth.
        if bytes <= MIN_SLAB {
            return Ok(None);
        }
        for mut arena in self.arenas.iter_mut().filter(|arena| *arena.key() != stream.id()) {
            let fitting = arena.unused_slabs(slabs).into_iter().filter(|slab| slab.bytes >= bytes);
            if let Some(slab) = fitting.min_by_key(|slab| slab.bytes)
                && arena.stream.is_idle()?
            {
                arena.grown = arena.grown.saturating_sub(slab.bytes);
                return Ok(arena.free.remove(slab.address));
            }
        }
        Ok(None)
    }

    fn grow(&self, slabs: &mut Slabs, bytes: usize, stream: &S) -> Result<Option<Block>> {
        let Some(address) = stream.allocate_slab(bytes)? else { return Ok(None) };
        slabs.insert(address, bytes);
        self.arena(stream).grown += bytes;
        Ok(Some(Block { address, bytes, origin: address }))
    }

    /// Returns the first `bytes` of a slab, and leaves the rest in the stream's arena.
    fn cut(&self, slab: Block, bytes: usize, stream: &S) -> Block {
        let block = Block { bytes, ..slab };
        if slab.bytes > bytes {
            self.arena(stream).free.insert(Block { address: block.end(), bytes: slab.bytes - bytes, ..slab });
        }
        block
    }

    /// Moves every other arena's free ranges into this stream's.
    fn gather_free_ranges(&self, stream: &S) -> Result<()> {
        let others: Vec<S> = self.arenas.iter().map(|arena| arena.stream.clone()).collect();
        for other in others.iter().filter(|other| other.id() != stream.id()) {
            let ranges = {
                let mut arena = self.arena(other);
                if arena.free.is_empty() {
                    continue;
                }
                // The arena stays locked, so no range can enter it with a use later than this wait covers.
                stream.follow(other)?;
                std::mem::take(&mut arena.free)
            };
            let mut arena = self.arena(stream);
            ranges.ranges().for_each(|range| arena.free.insert(range));
        }
        Ok(())
    }

    /// Gives the arena's unused slabs back to the driver, if they come to more than `allowance` bytes.
    fn release_unused(&self, slabs: &mut Slabs, allowance: usize, stream: &S) -> Result<()> {
        let mut arena = self.arena(stream);
        let unused = arena.unused_slabs(slabs);
        let total: usize = unused.iter().map(|slab| slab.bytes).sum();
        if total <= allowance {
            return Ok(());
        }
        for slab in &unused {
            arena.free.remove(slab.address);
        }
        arena.grown = arena.grown.saturating_sub(total);
        drop(arena);
        if let Err(error) = stream.finish() {
            unused.into_iter().for_each(|slab| self.arena(stream).free.insert(slab));
            return Err(error);
        }
        for slab in unused {
            slabs.remove(&slab.address);
            // SAFETY: The whole slab was free in this stream's arena, and the stream has finished since.
            unsafe { stream.release_slab(slab.address) };
        }
        Ok(())
    }
}

// SAFETY: Blocks are disjoint multiples of `ALIGN` within slabs. The module's comment gives the ordering.
unsafe impl<S: SlabSource> MemoryResource<S> for Pool<S> {
    fn allocate(&self, bytes: usize, stream: &S) -> Result<Block> {
        if isize::try_from(bytes).is_err() {
            return Err(Error::exhausted(bytes));
        }
        let padded = bytes.next_multiple_of(ALIGN);
        let cached = self.arena(stream).free.take(padded);
        let block = match cached {
            Some(block) => block,
            None => self.refill(padded, stream)?.ok_or(Error::exhausted(bytes))?,
        };
        Ok(Block { bytes, ..block })
    }

    unsafe fn deallocate(&self, block: Block, stream: &S) {
        self.arena(stream).free.insert(Block { bytes: block.bytes.next_multiple_of(ALIGN), ..block });
    }
}

#[cfg(test)]
mod tests;
