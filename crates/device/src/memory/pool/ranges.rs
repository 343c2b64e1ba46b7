//! One stream's free lists: a two-level segregated fit (TLSF), which allocates and frees in constant time.
//!
//! Free ranges are listed in bins by size, and a bitmap finds the smallest bin that
//! will do. Each range is also linked to its neighbours in memory, so that it joins them as soon as both are free.

use crate::memory::{Block, Contents, GPU_ALIGN};

/// Each power of two is divided into `1 << BIN_BITS` bins.
const BIN_BITS: u32 = 4;
const BINS: usize = 64 << BIN_BITS;

/// A position in the table of ranges.
type Id = u32;
/// A range of no bytes that is never free. Links to nothing point at it, and what is written to it is never read.
const NONE: Id = 0;

#[derive(Clone, Copy, Default)]
struct Range {
    address: u64,
    /// 0 marks a vacant place in the table.
    bytes: usize,
    /// The neighbours in memory.
    below: Id,
    above: Id,
    /// The neighbours in the bin, while the range is free. `next` also links the vacant places.
    previous: Id,
    next: Id,
    is_free: bool,
    contents: Contents,
}

impl Range {
    fn block(&self, id: Id) -> Block {
        Block { address: self.address, bytes: self.bytes, tag: id.into(), contents: self.contents }
    }
}

pub(super) struct Ranges {
    table: Vec<Range>,
    vacant: Id,
    /// The first range in each bin.
    bins: [Id; BINS],
    /// A bit for each bin that has a range, and a bit for each word of those that is not 0.
    filled_bins: [u64; BINS / 64],
    filled_words: u64,
}

fn bin_of(bytes: usize) -> usize {
    let units = bytes / GPU_ALIGN;
    let shift = (units | 1 << BIN_BITS).ilog2() - BIN_BITS;
    (((shift as usize) << BIN_BITS) + (units >> shift)) % BINS
}

impl Default for Ranges {
    fn default() -> Self {
        let (filled_bins, filled_words) = Default::default();
        Self { table: vec![Range::default()], vacant: NONE, bins: [NONE; BINS], filled_bins, filled_words }
    }
}

impl Ranges {
    /// Cuts `bytes`, a positive multiple of the alignment, from a free range. The block's tag is for freeing it.
    ///
    /// This may overlook a range that is only just large enough.
    #[inline]
    pub fn allocate(&mut self, bytes: usize) -> Option<Block> {
        let bin = bin_of(bytes);
        let first = self.bins[bin];
        let id = if self.at(first).bytes >= bytes { first } else { self.bins[self.filled_bin_from(bin + 1)?] };
        Some(self.cut(id, bytes))
    }

    /// As [`allocate`](Self::allocate), but overlooks nothing.
    pub fn search(&mut self, bytes: usize) -> Option<Block> {
        let mut id = self.bins[bin_of(bytes)];
        while id != NONE && self.at(id).bytes < bytes {
            id = self.at(id).next;
        }
        if id == NONE { self.allocate(bytes) } else { Some(self.cut(id, bytes)) }
    }

    /// Frees the block with this tag.
    #[inline]
    pub fn deallocate(&mut self, tag: u64) {
        let mut id = tag as Id;
        let Range { below, above, .. } = *self.at(id);
        if self.at(above).is_free {
            self.unlist(above);
            self.join(id, above);
        }
        if self.at(below).is_free {
            self.unlist(below);
            self.join(below, id);
            id = below;
        }
        self.list(id);
    }

    /// Adds a slab, and returns its first `bytes`.
    pub fn add_slab(&mut self, slab: Block, bytes: usize) -> Block {
        let id = self.add(slab);
        self.cut(id, bytes)
    }

    /// Adds free ranges, and joins them to any that they touch, except where `starts_slab` says that a slab starts.
    pub fn absorb(&mut self, ranges: &[Block], starts_slab: impl Fn(u64) -> bool) {
        for &range in ranges {
            self.add(range);
        }
        let mut ids: Vec<Id> = (0..).zip(&self.table).filter(|(_, range)| range.bytes > 0).map(|(id, _)| id).collect();
        ids.sort_unstable_by_key(|&id| self.table[id as usize].address);
        let mut lower = NONE;
        for id in ids {
            let (below, range) = (*self.at(lower), *self.at(id));
            if lower != NONE && below.address + below.bytes as u64 == range.address && !starts_slab(range.address) {
                (self.at(lower).above, self.at(id).below) = (id, lower);
                if below.is_free && range.is_free {
                    self.unlist(lower);
                    self.unlist(id);
                    self.join(lower, id);
                    self.list(lower);
                    continue;
                }
            }
            lower = id;
        }
    }

    pub fn free(&self) -> impl Iterator<Item = Block> {
        (0..).zip(&self.table).filter(|(_, range)| range.is_free).map(|(id, range)| range.block(id))
    }

    /// Forgets a range that [`free`](Self::free) listed.
    pub fn remove(&mut self, range: Block) {
        let id = range.tag as Id;
        self.unlist(id);
        let Range { below, above, .. } = *self.at(id);
        self.at(below).above = NONE;
        self.at(above).below = NONE;
        self.vacate(id);
    }

    fn at(&mut self, id: Id) -> &mut Range {
        &mut self.table[id as usize]
    }

    fn filled_bin_from(&self, bin: usize) -> Option<usize> {
        let word = bin / 64;
        let here = self.filled_bins.get(word)? >> (bin % 64);
        if here != 0 {
            return Some(bin + here.trailing_zeros() as usize);
        }
        let word = word + 1 + (self.filled_words >> (word + 1)).trailing_zeros() as usize;
        Some(word * 64 + self.filled_bins.get(word)?.trailing_zeros() as usize)
    }

    fn add(&mut self, Block { address, bytes, contents, .. }: Block) -> Id {
        let id = self.place(Range { address, bytes, contents: contents.used(), ..Range::default() });
        self.list(id);
        id
    }

    #[inline(always)]
    fn cut(&mut self, id: Id, bytes: usize) -> Block {
        self.unlist(id);
        let range = *self.at(id);
        if range.bytes > bytes {
            let address = range.address + bytes as u64;
            let rest = self.place(Range { address, bytes: range.bytes - bytes, below: id, ..range });
            self.at(range.above).below = rest;
            (self.at(id).above, self.at(id).bytes) = (rest, bytes);
            self.list(rest);
        }
        Block { bytes, ..range.block(id) }
    }

    #[inline(always)]
    fn join(&mut self, lower: Id, upper: Id) {
        let Range { bytes, above, .. } = *self.at(upper);
        self.at(lower).bytes += bytes;
        self.at(lower).above = above;
        self.at(above).below = lower;
        self.vacate(upper);
    }

    #[inline(always)]
    fn list(&mut self, id: Id) {
        let bin = bin_of(self.at(id).bytes);
        let next = std::mem::replace(&mut self.bins[bin], id);
        let range = self.at(id);
        (range.is_free, range.previous, range.next) = (true, NONE, next);
        self.at(next).previous = id;
        self.filled_bins[bin / 64] |= 1 << (bin % 64);
        self.filled_words |= 1 << (bin / 64);
    }

    /// Has no branches, as they would be as good as random.
    #[inline(always)]
    fn unlist(&mut self, id: Id) {
        let Range { bytes, previous, next, .. } = *self.at(id);
        self.at(id).is_free = false;
        self.at(previous).next = next;
        self.at(next).previous = previous;
        let bin = bin_of(bytes);
        let first = std::hint::select_unpredictable(previous == NONE, next, self.bins[bin]);
        self.bins[bin] = first;
        self.filled_bins[bin / 64] &= !(u64::from(first == NONE) << (bin % 64));
        self.filled_words &= !(u64::from(self.filled_bins[bin / 64] == 0) << (bin / 64));
    }

    #[inline(always)]
    fn place(&mut self, range: Range) -> Id {
        if self.vacant == NONE {
            self.vacant = self.table.len() as Id;
            self.table.push(Range::default());
        }
        let id = self.vacant;
        self.vacant = std::mem::replace(self.at(id), range).next;
        id
    }

    fn vacate(&mut self, id: Id) {
        let next = std::mem::replace(&mut self.vacant, id);
        (self.at(id).bytes, self.at(id).next) = (0, next);
    }
}
